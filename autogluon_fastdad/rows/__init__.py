"""Python's values and tables as cells of text, for ``load_onnx`` and every wheel.

All but ``spellings`` are copied into each wheel. So they import each other by relative names, need only the standard
library, and import little of that until it is needed.
"""
