"""Whole jobs: from data and a space file to a run folder, predictions or a comparison."""
