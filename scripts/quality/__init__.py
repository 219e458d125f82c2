"""The sections of benchmark_search.py."""
