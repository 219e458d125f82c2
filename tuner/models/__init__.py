"""What is searched: an estimator with its ranges, from a space file or from the user."""
