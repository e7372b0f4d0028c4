"""The back end that compiles the C into a Python package."""
