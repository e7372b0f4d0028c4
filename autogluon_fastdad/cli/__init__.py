"""The ``fastdad`` command, a thin layer over the library."""
