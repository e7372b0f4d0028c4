"""The back end that writes C: a model's arrays, and then the fixed code of ``runtime/``."""
