"""Probabilities from margins, by Platt's logistic curve."""

import numpy as np
from scipy.special import expit

from tuner.scoring.predictions import ABSENT, Predictions

_MOST_STEPS = 100


def fit_curve(predictions: Predictions, truth: np.ndarray) -> list[float]:
    """The slope and intercept, from margins on rows that the model did not train on.

    All classes share one curve: with five photos of a person, one curve each would be noise.
    """
    margins, is_true = predictions.margins, truth[:, None] == predictions.classes
    if len(predictions.classes) == 2:  # the first column only mirrors the second
        margins, is_true = margins[:, 1], is_true[:, 1]
    is_known = margins > ABSENT
    margins, is_true = margins[is_known], is_true[is_known]
    spread, n_true = float(margins.std()) or 1.0, np.count_nonzero(is_true)
    # Platt's softened targets keep the slope finite when the folds made no mistake.
    targets = np.where(is_true, (n_true + 1) / (n_true + 2), 1 / (len(margins) - n_true + 2))
    slope, intercept = _logistic_fit(margins / spread, targets)
    return [max(slope, 1e-6) / spread, intercept]  # more evidence never means less probable


def _logistic_fit(x: np.ndarray, targets: np.ndarray) -> list[float]:
    """By Newton's method. scikit-learn's set-up alone takes longer than a small trial."""
    design = np.stack([x, np.ones(len(x))])
    curve, step, last_slope = np.zeros(2), np.zeros(2), 0.0
    for _ in range(_MOST_STEPS):
        probabilities = 0.5 + 0.5 * np.tanh(0.5 * (curve + step) @ design)
        gradient = design @ (targets - probabilities)
        if gradient @ step < -0.5 * last_slope:  # the step went far past the optimum along it
            step, last_slope = step / 2, last_slope / 2
            continue
        curve = curve + step
        hessian = (design * (probabilities * (1 - probabilities))) @ design.T
        step = np.linalg.solve(hessian + 1e-9 * np.eye(2), gradient)
        if (last_slope := gradient @ step) < 1e-7:
            break
    return (curve + step).tolist()


def calibrated(predictions: Predictions, curve: list[float]) -> Predictions:
    """The same record, with the probabilities that a curve gives its margins."""
    shares = memberships(predictions.margins, curve)
    return predictions._replace(probabilities=shares / shares.sum(axis=1, keepdims=True))


def memberships(margins: np.ndarray, curve: list[float]) -> np.ndarray:
    """Each class's probability from its own margin alone."""
    slope, intercept = curve
    logits = slope * margins + intercept
    if logits.shape[1] == 2:
        logits[:, 0] = -logits[:, 1]
    return expit(logits.clip(-700, None))  # so that a row never adds up to nothing
