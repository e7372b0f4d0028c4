"""What the benchmarks share: tables, teachers, measurements and records."""
