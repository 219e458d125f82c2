"""The sections of benchmark_speed.py."""
