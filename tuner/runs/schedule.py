"""How many rows score the trials, and how many of those are promoted to more.

All of it follows from the sizes of the data and of the budget, so every run agrees on it.
"""

from typing import NamedTuple

import numpy as np

from tuner.runs.options import Options
from tuner.runs.problem import Problem

SAMPLE_ROWS, _ROWS_PER_CLASS = 2500, 20
_WORTH_SAMPLING = 1.6  # times the sample
_GROWTH = 8  # from one sample to the next
_ROWS_BY_CANDIDATES, _FEWEST, _MOST = 200_000, 4, 12
_TRIALS_PER_PROMOTION = 4
_ENOUGH_ROWS = 80_000  # to choose by; only the final fit gets more
_VALIDATED_ROWS = 8000  # tell two good candidates apart, so further folds are left out


class Round(NamedTuple):
    """So many candidates are scored on so many training rows, in so many folds."""

    n_candidates: int
    n_rows: int
    n_folds: int

    @property
    def work(self) -> int:
        return self.n_candidates * self.n_rows * self.n_folds


def schedule(problem: Problem, options: Options) -> list[Round]:
    """The search's own round, and then those of promotion."""
    n_rows, n_folds, n_trials = len(problem.train), len(problem.splits), options.stops().n_trials
    rounds = [Round(n_trials, _first_size(problem, options.sample), n_folds)]
    validated_share = np.mean([len(rows) for _, rows in problem.splits]) / n_rows
    last = min(n_rows, max(_ENOUGH_ROWS, _GROWTH * rounds[0].n_rows))
    while (size := rounds[-1].n_rows) < last:
        size = size * _GROWTH if 2 * size * _GROWTH < last else last
        count = np.clip(_ROWS_BY_CANDIDATES // size, _FEWEST, _MOST)
        count = min(count * (1 if options.ensemble == 1 else 1.5), n_trials / _TRIALS_PER_PROMOTION)
        folds = np.clip(round(_VALIDATED_ROWS / (validated_share * size)), 2, n_folds)
        rounds.append(Round(int(np.ceil(count)), size, int(folds)))
    return rounds


def _first_size(problem: Problem, asked: int | str | None) -> int:
    n_rows = len(problem.train)
    if asked is not None:
        return n_rows if asked == "all" else min(int(asked), n_rows)
    size = max(SAMPLE_ROWS, _ROWS_PER_CLASS * len(problem.train.schema.classes or ()))
    return size if n_rows > _WORTH_SAMPLING * size else n_rows
