"""Benchmarks of the sampler's speed and of the quality of its rows."""
