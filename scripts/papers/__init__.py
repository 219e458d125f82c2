"""The experiments of reproduce_papers.py."""
