"""Which of the user's columns matter: how much the held-out score suffers when one is shuffled."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tuner.model import TunedModel
from tuner.scoring.intervals import HeldOut
from tuner.scoring.predictions import Predictions

# The budget: so many rows are predicted in all, and they hold at most so many values.
_ROWS, _VALUES = 20_000, 20_000_000
_LEAST_ROWS = 100  # for one column, or one block of them
_MOST_SHUFFLES = 10
MOST_COLUMNS = 2000


def column_importance(
    model: TunedModel,
    X: pd.DataFrame,
    features: dict[str, list[str]],
    held_out: HeldOut,
    predictions: Predictions,
) -> dict[str, float]:
    """By column, the greatest loss first. `features` has each column's features in `X`.

    If the columns are too many for the budget, half of it goes to blocks of them, and the rest
    to the columns of the blocks that matter most. The others are then left out.
    """
    budget, names = min(_ROWS, _VALUES // X.shape[1]), list(features)
    n_tests = budget // min(_LEAST_ROWS, len(X))

    def losses(blocks: Sequence[Sequence[str]], n_rows: int) -> np.ndarray:
        shuffled = [[own for name in block for own in features[name]] for block in blocks]
        return _losses(model, X, shuffled, held_out, predictions, n_rows)

    if len(names) > n_tests:
        budget, size = budget // 2, math.ceil(2 * len(names) / n_tests)
        blocks = [names[first : first + size] for first in range(0, len(names), size)]
        order = np.argsort(-losses(blocks, budget // len(blocks)), kind="stable")
        names = [name for position in order for name in blocks[position]][: n_tests // 2]
    found = pd.Series(losses([[name] for name in names], budget // len(names)), names)
    return found.dropna().sort_values(ascending=False, kind="stable").to_dict()


def _losses(
    model: TunedModel,
    X: pd.DataFrame,
    blocks: list[list[str]],
    held_out: HeldOut,
    predictions: Predictions,
    n_rows: int,
) -> np.ndarray:
    """For each block of features. All are tried on the same rows, and predicted in one call."""
    random = np.random.default_rng(0)
    n_shuffles = min(_MOST_SHUFFLES, max(1, n_rows // len(X)))
    rows = np.tile(random.permutation(len(X))[:n_rows], n_shuffles)
    donors = np.concatenate([random.permutation(len(X))[:n_rows] for _ in range(n_shuffles)])
    block_of = {feature: n for n, block in enumerate(blocks) for feature in block}
    columns = {}
    for feature, column in X.items():
        sources = np.tile(rows, (len(blocks), 1))
        if feature in block_of:
            sources[block_of[feature]] = donors
        columns[feature] = column.array.take(sources.ravel())
    shuffled = model.predict_read(pd.DataFrame(columns))
    stacked = held_out._replace(truth=np.tile(held_out.truth[rows], len(blocks)))
    parts = np.arange(len(blocks) * len(rows)).reshape(len(blocks), -1)
    scores = np.array([stacked.score(shuffled, part) for part in parts])
    return held_out.metric.sign * (held_out.score(predictions, rows) - scores) + 0.0
