"""A front end for each library: each reads its fitted model into the plain form of ``export.spec``."""
