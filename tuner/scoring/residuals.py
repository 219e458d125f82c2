"""A 90% interval around a predicted number, from errors on rows that the model did not train on."""

import math

import numpy as np

COVERAGE = 0.9
_ROWS_PER_BAND, _MOST_BANDS = 150, 8


def fit_bands(predicted: np.ndarray, truth: np.ndarray) -> list[list[float]]:
    """For each band of predictions: its median, and the least and greatest error to allow there.

    Errors often grow with the prediction, so one width for all would mislead at both ends.
    """
    order = np.argsort(predicted, kind="stable")
    bands: list[list[float]] = []
    for rows in np.array_split(order, np.clip(len(order) // _ROWS_PER_BAND, 1, _MOST_BANDS)):
        errors = np.sort(truth[rows] - predicted[rows])
        # Of n errors and a new one, the new one is as likely to take any of the n + 1 places.
        rank = max(1, math.floor((len(rows) + 1) * (1 - COVERAGE) / 2 + 1e-9))
        bands.append(
            [float(np.median(predicted[rows])), float(errors[rank - 1]), float(errors[-rank])]
        )
    return bands


def interval(bands: list[list[float]], predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The low and high ends, which always hold the prediction."""
    centres, least, greatest = np.array(bands).T
    below, above = (np.interp(predicted, centres, errors) for errors in (least, greatest))
    return predicted + np.minimum(below, 0), predicted + np.maximum(above, 0)
