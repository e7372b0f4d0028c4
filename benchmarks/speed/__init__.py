"""Speed beside an earlier checkout, and through every interface."""
