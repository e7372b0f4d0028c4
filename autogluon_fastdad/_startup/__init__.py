"""Files that are installed at the top of site-packages, so that plugins load with AutoGluon."""
