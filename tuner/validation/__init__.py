"""Scoring a candidate on folds, with the work that candidates share done once."""
