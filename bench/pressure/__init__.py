"""The benchmarks of a proxy that gets more than it can take."""
