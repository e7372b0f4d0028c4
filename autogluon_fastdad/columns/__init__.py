"""What kind each column is, and frames to arrays and back."""
