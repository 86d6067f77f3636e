"""The Stan programs of the benchmarks, and their simulated data."""
