"""Probabilities from margins, by Platt's logistic curve."""

import numpy as np
from scipy.special import log_expit, softmax

from tuner.scoring.predictions import ABSENT, Predictions


def fit_curve(predictions: Predictions, truth: np.ndarray) -> list[float]:
    """The slope and intercept, from margins on rows that the model did not train on.

    All classes share one curve: with five photos of a person, one curve each would be noise.
    """
    from sklearn.linear_model import LogisticRegression

    margins, is_true = predictions.margins, truth[:, None] == predictions.classes
    if len(predictions.classes) == 2:  # the first column only mirrors the second
        margins, is_true = margins[:, 1], is_true[:, 1]
    margins, is_true = margins[margins > ABSENT], is_true[margins > ABSENT]
    spread = float(margins.std()) or 1.0
    # Platt's softened targets keep the slope finite when the folds made no mistake.
    n_true, n_false = is_true.sum(), (~is_true).sum()
    targets = np.where(is_true, (n_true + 1) / (n_true + 2), 1 / (n_false + 2))
    curve = LogisticRegression(C=1e6, tol=1e-6).fit(
        np.tile(margins / spread, 2)[:, None],
        np.repeat([1, 0], len(margins)),
        sample_weight=np.concatenate([targets, 1 - targets]),
    )
    slope = max(float(curve.coef_[0, 0]), 1e-6)  # more evidence never means less probable
    return [slope / spread, float(curve.intercept_[0])]


def calibrated(predictions: Predictions, curve: list[float]) -> Predictions:
    """The same record, with the probabilities that a curve gives its margins."""
    slope, intercept = curve
    logits = slope * predictions.margins + intercept
    if logits.shape[1] == 2:
        logits[:, 0] = -logits[:, 1]
    return predictions._replace(probabilities=softmax(log_expit(logits), axis=1))
