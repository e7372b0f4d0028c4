"""Ways to map a function over chunks of work."""
