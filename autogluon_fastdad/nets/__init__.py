"""The networks and their one training loop, in plain torch."""
