"""From a table, or from any model, to a student in one call."""
