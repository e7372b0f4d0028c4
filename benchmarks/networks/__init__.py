"""Benchmarks of the networks, alone and in AutoGluon's ensembles."""
