"""The objective of a model search: a candidate's mean score over the folds."""

import math
import time
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from tuner import stopping
from tuner.errors import TunerWarning, describe
from tuner.models.model_space import ModelSpace
from tuner.optimizers import Outcome
from tuner.scoring.calibration import calibrated, fit_curve
from tuner.scoring.metrics import Metric
from tuner.scoring.predictions import EVERYTHING, Predictions, joined, predictions_of
from tuner.space import Params
from tuner.svm import KernelSVC
from tuner.svm.base import KernelMachine
from tuner.validation import components
from tuner.validation.cache import Cache
from tuner.validation.fitting import FoldFitter, FoldModel
from tuner.validation.folds import Folds, Split
from tuner.validation.rows import private_copy, take
from tuner.validation.steps import steps_of

_PREDICTIONS_SIZE = 128  # megabytes


class _FoldResult(NamedTuple):
    #: Scores and times, under the names that `cv_results_` gives them.
    numbers: dict[str, float]
    tie_break: float
    cap_message: str
    n_support: int | None


class CrossValidation:
    """Scores candidates as `cross_val_score` would, but does their shared work once.

    It is picklable, and safe to call from several threads. `metrics` maps a label to each metric,
    and `goal` is the label that the search follows. With `allows_cells`, our SVMs are fitted in
    cells on a large fold.
    """

    def __init__(
        self,
        model: ModelSpace,
        X: Any,
        y: Any,
        splits: Sequence[Split],
        metrics: Mapping[str, Metric],
        goal: str = "score",
        *,
        fit_params: Mapping[str, Any] | None = None,
        train_scores: bool = False,
        details: bool = False,
        allows_cells: bool = False,
    ) -> None:
        self.model, self._metrics, self._goal = model, metrics, goal
        self._parts, self._details = ("test", "train") if train_scores else ("test",), details
        self._config = sklearn.get_config()
        estimator = model.estimator
        *leading, self.model_step = steps_of(model, fit_params or {})
        self._step_names = [step.name for step in (*leading, self.model_step)]
        has_tags = hasattr(estimator, "__sklearn_tags__")
        self.folds = Folds(
            X, y, splits, [part for step in leading for part in components.sliced(step, model)],
            fit_params or {},
            is_pairwise=has_tags and get_tags(estimator).input_tags.pairwise,
            keeps_fitted=bool(leading) and any(m.needs_pipeline for m in metrics.values()),
        )  # fmt: skip
        self._fitter = FoldFitter(self.folds, self.model_step, metrics[goal], allows_cells)
        self._cold = list(range(len(splits)))
        #: Whether trials leave their predictions for `out_of_fold` to find.
        self.keeps_predictions = False
        self._predictions = Cache(_PREDICTIONS_SIZE)  # apart, or large folds would crowd them out

    @property
    def prefers(self) -> str:
        """Our solver releases the GIL and shares one cache. Other models may do neither."""
        return "threads" if isinstance(self.model_step.template, KernelMachine) else "processes"

    def configured(self) -> Any:
        """scikit-learn's settings belong to a thread, so the caller's are carried over."""
        is_same = sklearn.get_config() == self._config
        return nullcontext() if is_same else sklearn.config_context(**self._config)

    def warm_up(self) -> None:
        with self.configured():
            self._fit_shared()
        if self.prefers == "threads":
            KernelSVC.warm_up()

    def _fit_shared(self) -> None:
        """Each thread takes different folds, instead of all waiting for the same one."""
        while self._cold:
            with suppress(Exception):  # the trial will meet the same error, and report it
                self.folds.after(self._cold.pop(0), {}, self.folds.n_shared)

    def __call__(self, params: Params, bar: Sequence[float] = ()) -> Outcome:
        results: list[_FoldResult] = []
        scores: list[float] = []
        with self.configured():
            self._fit_shared()
            settings = self.model.translate(params)
            kept = []
            for fold, fitted in enumerate(self._fit_each(settings)):
                if self.keeps_predictions:
                    fitted = self._with_predictions(fitted, fold, settings)
                    kept.append(fitted)
                results.append(self._score_fold(fitted, fold, settings))
                # A scorer that returns a dict is followed by its first entry, unless one is named.
                numbers = results[-1].numbers
                is_named = f"test_{self._goal}" in numbers or self._goal != "score"
                scores.append(numbers[f"test_{self._goal}" if is_named else next(iter(numbers))])
                if shortfall := _hopeless_by(scores, bar, self._metrics[self._goal].sign):
                    reason = (
                        f"{shortfall:.3g} behind the leaders after {fold + 1} of {len(bar)} folds"
                    )
                    return Outcome(math.nan, tuple(scores), -shortfall, "pruned", reason)
                stopping.check()
        if kept:
            self._predictions.get(
                self._key(settings), lambda: joined(self._held_back(kept, settings))
            )
        cap_message = max(result.cap_message for result in results)
        sizes = [result.n_support for result in results if result.n_support is not None]
        details = (
            {name: [r.numbers.get(name, math.nan) for r in results] for name in numbers}
            if self._details
            else None
        )
        return Outcome(
            # Exactly rounded, so that the same fold scores in another order are a true tie.
            math.fsum(scores) / len(scores) if all(map(math.isfinite, scores)) else math.nan,
            tuple(scores),
            sum(result.tie_break for result in results) / len(results),
            "capped" if cap_message else "ok",
            cap_message,
            details,
            extras={"support_vectors": round(sum(sizes) / len(sizes))} if sizes else None,
        )

    def _fit_each(self, settings: Params) -> Iterable[FoldModel]:
        """If a metric needs probabilities that the model lacks, they are made from its margins.

        Each fold's curve is then fitted to the other folds, and never to the rows that it scores.
        """
        models = self._fitter.fit_each(settings)
        needs_probabilities = self._metrics[self._goal].needs == "probabilities"
        if not needs_probabilities or hasattr(self.model_step.build(settings), "predict_proba"):
            return models
        fitted = list(models)
        parts = self._held_back(fitted, settings)
        for fold, part in enumerate(parts):
            others = [n for n in range(len(parts)) if n != fold]
            truth = np.concatenate([self._truths[n] for n in others])
            curve = fit_curve(joined([parts[n] for n in others]), truth)
            fitted[fold] = fitted[fold]._replace(predictions=calibrated(part, curve))
        return fitted

    def out_of_fold(self, params: Params) -> Predictions:
        """A candidate's predictions for the validation rows of one fold after another."""
        settings = self.model.translate(params)
        predictions = self._predictions.get(
            self._key(settings),
            lambda: joined(self._held_back(self._fitter.fit_each(settings), settings)),
        )
        has_own = hasattr(self.model_step.build(settings), "predict_proba")
        return predictions if has_own else predictions._replace(probabilities=None)

    def _key(self, settings: Params) -> Hashable:
        leading = self.folds.signature(settings, len(self.folds.steps))
        return "predictions", leading, self.model_step.signature(settings)

    def _with_predictions(self, fitted: FoldModel, fold: int, settings: Params) -> FoldModel:
        if fitted.predictions is not None:
            return fitted
        return fitted._replace(
            predictions=self._predict(fitted, fold, settings, "test", EVERYTHING)
        )

    def _held_back(self, models: Iterable[FoldModel], settings: Params) -> list[Predictions]:
        """Each fold's predictions, with a column for every class."""
        parts: list[Any] = [
            self._with_predictions(m, fold, settings).predictions for fold, m in enumerate(models)
        ]
        return (
            parts
            if parts[0].classes is None
            else [part.for_classes(self._classes) for part in parts]
        )

    @cached_property
    def _truths(self) -> list[Any]:
        return [take(self.folds.y, rows) for _, rows in self.folds.splits]

    @cached_property
    def _classes(self) -> np.ndarray:
        return np.unique(self.folds.y)

    def refit_settings(self, params: Params) -> Params:
        """A candidate's settings, and those that make a refit as exact as its folds were."""
        settings = self.model.translate(params)
        for depth, step in enumerate(self.folds.steps):
            if isinstance(step, components.WholePCA) and hasattr(step.template, "svd_solver"):
                settings |= step.exact_settings(self.folds.after(0, settings, depth).train)
        return settings

    def _predict(
        self, fitted: FoldModel, fold: int, settings: Params, part: str, needs: Any
    ) -> Predictions:
        data = self.folds.after(fold, settings)
        model = fitted.estimator(data.train)
        if data.fitted is not None:
            model = Pipeline(list(zip(self._step_names, (*data.fitted, model), strict=True)))
            data = self.folds.after(fold, settings, 0)
        return predictions_of(
            model, private_copy(data.validation if part == "test" else data.train), needs
        )

    def _score_fold(self, fitted: FoldModel, fold: int, settings: Params) -> _FoldResult:
        numbers: dict[str, float] = {}
        for part, rows in zip(self._parts, reversed(self.folds.splits[fold]), strict=False):
            truth = self._truths[fold] if part == "test" else take(self.folds.y, rows)
            for label, metric in self._metrics.items():
                try:
                    predictions = fitted.predictions
                    if predictions is None or part == "train" or metric.needs == "source":
                        predictions = self._predict(fitted, fold, settings, part, [metric.needs])
                    value = metric(truth, predictions, **self.folds.cut(metric.params, rows))
                except Exception as error:
                    if (part, label) == ("test", self._goal):
                        raise
                    warnings.warn(f"{part}_{label} failed: {describe(error)}", TunerWarning, 1)
                    value = math.nan
                named = value if isinstance(value, Mapping) else {label: value}
                numbers |= {f"{part}_{name}": float(score) for name, score in named.items()}
        numbers["fit_time"] = fitted.seconds
        numbers["score_time"] = time.perf_counter() - fitted.started - fitted.seconds
        return _FoldResult(numbers, fitted.tie_break, fitted.cap_message, fitted.n_support)


def _hopeless_by(scores: Sequence[float], bar: Sequence[float], sign: int) -> float:
    """How far some of the folds are behind the bar's, if further than its folds differ; else 0."""
    if len(scores) >= len(bar):
        return 0.0
    shortfall = sign * float(np.mean(bar[: len(scores)]) - np.mean(scores))
    return shortfall if shortfall > 2 * np.std(bar, ddof=1) / math.sqrt(len(scores)) else 0.0
