"""Benchmarks of jitsne. docs/performance.md says how to run them."""
