"""Benchmarks of the exports: their speed, their answers and their explanations."""
