"""Rewritings of a model that are quicker to run. Each gives arrays, and knows nothing of a back end's language."""
