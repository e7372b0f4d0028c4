"""Benchmarks of a distillation: its students, its stated scores, the gate, its time and its scale."""
