"""Sharing a time limit among the phases of a search."""

import math
import time
from collections.abc import Sequence

from tuner.runs.schedule import Round
from tuner.study.trials import Trial

# Shares of the limit.
_FOR_SAVING = 0.06  # the held-out predictions, the files and the report
_LEAST_FOR_FITS, _MOST_FOR_FITS, _MOST_FOR_PROMOTIONS = 0.06, 0.5, 0.2
_LEFT_AFTER_SELECTION, _LEFT_AFTER_REFITS = 1 / 2, 1 / 3  # of the time for fits
_REPORT_SECONDS = 1.0
_FOR_BASELINES = 1.5  # fits; they share the cores with the model's own


class Clock:
    """Each phase leaves those after it the time that the trials suggest they will need."""

    def __init__(self, limit: float | None) -> None:
        self._start, self.limit = time.monotonic(), limit
        self._has_score = False
        self._n_trials, self._first_seconds, self._all_seconds = 0, 0.0, 0.0
        # Their work, counted in trials.
        self._promotions = self._fits = 0.0

    def expect(self, rounds: Sequence[Round], n_models: int, n_rows: int) -> None:
        """Learn what will follow the trials: the later rounds, and so many fits of so many rows."""
        trial = rounds[0].work / rounds[0].n_candidates
        self._promotions = sum(round_.work for round_ in rounds[1:]) / trial
        self._fits = (n_models + _FOR_BASELINES) * n_rows / trial

    def hear(self, trial: Trial) -> None:
        self._has_score |= not math.isnan(trial.score)
        self._n_trials += 1
        self._first_seconds = self._first_seconds or trial.seconds
        self._all_seconds += trial.seconds

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def left_for_fits(self) -> float:
        if self.limit is None:
            return math.inf
        return (1 - _FOR_SAVING) * self.limit - _REPORT_SECONDS - self.elapsed

    def ends_trials(self) -> bool:
        """Never before one has a score, or there would be no model."""
        for_promotions = self._reserve(self._promotions, 0, _MOST_FOR_PROMOTIONS)
        return self._has_score and self.left_for_fits < self._for_fits + for_promotions

    def ends_promotions(self) -> bool:
        return self.left_for_fits < self._for_fits

    def ends_selection(self) -> bool:
        """It is mostly answered from the cache, so it may go on a little after a round."""
        return self.left_for_fits < _LEFT_AFTER_SELECTION * self._for_fits

    def ends_refits(self) -> bool:
        """The last moment for the predictions without which a round is of no use."""
        return self.left_for_fits < _LEFT_AFTER_REFITS * self._for_fits

    def ends_fits(self) -> bool:
        return self.left_for_fits < 0

    @property
    def _for_fits(self) -> float:
        return self._reserve(self._fits, _LEAST_FOR_FITS, _MOST_FOR_FITS)

    def _reserve(self, work: float, least: float, most: float) -> float:
        # The first trial also fits the leading steps, as each later phase must.
        pace = max(self._first_seconds, self._all_seconds / max(1, self._n_trials))
        limit = self.limit or 0.0
        return min(max(work * pace, least * limit), most * limit)
