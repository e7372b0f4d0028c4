"""A front end for each library: each reads its fitted model into the model form of ``form/spec.py``."""
