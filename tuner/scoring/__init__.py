"""What a model says of some rows, and what that is worth: for folds, held-out rows and new data."""
