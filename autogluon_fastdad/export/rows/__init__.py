"""The rules for a user's raw values, which ``load_onnx`` and every wheel share.

These files are copied into each wheel. So they import each other by relative names, and need only the standard library.
"""
