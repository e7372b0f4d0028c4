"""The model form that every back end reads: its types, its arithmetic in NumPy, and the passes over it."""
