"""The rule for raw values, in Python: which number, level or time a value means."""
