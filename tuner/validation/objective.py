"""The objective of a model search: a candidate's mean score over the folds."""

import math
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline

from tuner.errors import TunerWarning, describe
from tuner.optimizers import Outcome
from tuner.space import Params, Space
from tuner.svm import KernelSVC
from tuner.svm.base import KernelMachine
from tuner.validation.folds import FoldData, Folds, Split, is_pairwise
from tuner.validation.rows import private_copy, take
from tuner.validation.steps import steps_of
from tuner.validation.svm_folds import DIRECT_METRICS, SvmFolds

#: Megabytes of transformed folds that each worker process may keep.
CACHE_SIZE = 512

_STANDARD_SCORER = type(get_scorer("accuracy"))


class Metric(NamedTuple):
    """A scorer and its extra arguments. `name` is scikit-learn's for it, if it has one."""

    scorer: Callable[..., Any]
    name: str | None = None
    params: Mapping[str, Any] = {}

    @property
    def needs_pipeline(self) -> bool:
        """A scorer of the user's own may look at the whole model, not just its predictions."""
        return self.name is None and type(self.scorer) is not _STANDARD_SCORER


class _FoldResult(NamedTuple):
    numbers: dict[str, float]
    margin_score: float = 0.0
    cap_message: str = ""


class CrossValidation:
    """Scores candidates as `cross_val_score` would, but does their shared work once.

    It is picklable, and safe to call from several threads. `metrics` maps a label to each metric,
    and `goal` is the label that the search maximises.
    """

    def __init__(
        self,
        estimator: Any,
        space: Space,
        X: Any,
        y: Any,
        splits: Sequence[Split],
        metrics: Mapping[str, Metric],
        goal: str = "score",
        *,
        fit_params: Mapping[str, Any] | None = None,
        train_scores: bool = False,
        details: bool = False,
        cache_size: float = CACHE_SIZE,
    ) -> None:
        self._metrics, self._goal = metrics, goal
        self._train_scores, self._details = train_scores, details
        self._config = sklearn.get_config()
        fit_params = fit_params or {}
        # Unless every fit parameter names its step, only the pipeline knows where each one goes.
        prefixes = tuple(f"{name}__" for name, _ in getattr(estimator, "steps", ()))
        divisible = all(name.startswith(prefixes) for name in fit_params)
        *leading, self.model_step = steps_of(estimator, space.names, divisible=divisible)
        self._needs_pipeline = bool(leading) and any(m.needs_pipeline for m in metrics.values())
        self.folds = Folds(
            X, y, splits, leading, space, fit_params=fit_params, is_pairwise=is_pairwise(estimator),
            keep_fitted=self._needs_pipeline, cache_size=cache_size,
        )  # fmt: skip
        main = metrics[goal]
        self._svm = SvmFolds(
            self.folds, self.model_step, main.name, main.params.get("sample_weight")
        )
        self._is_direct = main.name in DIRECT_METRICS and len(metrics) == 1 and not train_scores
        self._cold = list(range(len(splits)))

    @property
    def prefers(self) -> str:
        """Our solver releases the GIL and shares one cache. Other models may do neither."""
        return "threads" if isinstance(self.model_step.template, KernelMachine) else "processes"

    def _configured(self) -> Any:
        """scikit-learn's settings belong to a thread, so the caller's are carried over."""
        is_same = sklearn.get_config() == self._config
        return nullcontext() if is_same else sklearn.config_context(**self._config)

    def warm_up(self) -> None:
        with self._configured():
            self._fit_shared()
        if self.prefers == "threads":
            KernelSVC.warm_up()

    def _fit_shared(self) -> None:
        """Each thread takes different folds, instead of all waiting for the same one."""
        while self._cold:
            with suppress(Exception):  # the trial will meet the same error, and report it
                self.folds.fit_shared(self._cold.pop(0))

    def __call__(self, params: Params, bar: Sequence[float] = ()) -> Outcome:
        results: list[_FoldResult] = []
        scores: list[float] = []
        with self._configured():
            self._fit_shared()
            svm = self._svm.build(params)
            for fold in range(len(self.folds.splits)):
                if bar and (shortfall := _hopeless_by(scores, bar)):
                    reason = f"{shortfall:.3g} behind the leaders after {fold} of {len(bar)} folds"
                    return Outcome(math.nan, tuple(scores), -shortfall, "pruned", reason)
                results.append(
                    self._svm_fold(svm, fold, params) if svm else self._fold(fold, params)
                )
                # A scorer that returns a dict is followed by its first entry, unless one is named.
                numbers = results[-1].numbers
                is_named = f"test_{self._goal}" in numbers or self._goal != "score"
                scores.append(numbers[f"test_{self._goal}" if is_named else next(iter(numbers))])
        cap_message = max(result.cap_message for result in results)
        return Outcome(
            # Exactly rounded, so that the same fold scores in another order are a true tie.
            math.fsum(scores) / len(scores) if all(map(math.isfinite, scores)) else math.nan,
            tuple(scores),
            sum(result.margin_score for result in results) / len(results),
            "capped" if cap_message else "ok",
            cap_message,
            _by_name(results) if self._details else None,
        )

    def fitted_folds(self, params: Params) -> Iterator[tuple[Any, Any, np.ndarray]]:
        """For each fold: the fitted last step, its validation input, and those rows' positions."""
        for fold, (_, validation) in enumerate(self.folds.splits):
            model, data = self._fit(fold, params)
            yield model, data.validation, validation

    def _svm_fold(self, model: KernelSVC, fold: int, params: Params) -> _FoldResult:
        start = time.perf_counter()
        fit = self._svm.fit(model, fold, params)
        if self._is_direct:
            numbers = {f"test_{self._goal}": fit.score}
        else:
            model.adopt(fit.gram, fit.points, fit.labels, fit.machine)
            data = self.folds.after(fold, params)
            if hasattr(data.train, "columns"):
                model.feature_names_in_ = np.asarray(data.train.columns, dtype=object)
            numbers = self._scores(model, fold, data)
        numbers["fit_time"] = fit.fit_seconds
        numbers["score_time"] = time.perf_counter() - start - fit.fit_seconds
        cap_message = "" if fit.machine.converged else model.cap_message()
        return _FoldResult(numbers, fit.margin_score, cap_message)

    def _fit(self, fold: int, params: Params) -> tuple[Any, FoldData]:
        data, model = self.folds.after(fold, params), self.model_step.build(params)
        train = private_copy(data.train) if self.folds.steps else data.train
        y = () if self.folds.y is None else (take(self.folds.y, self.folds.splits[fold][0]),)
        model.fit(train, *y, **self.folds.fit_params(self.model_step, fold))
        return model, data

    def _fold(self, fold: int, params: Params) -> _FoldResult:
        start = time.perf_counter()
        model, data = self._fit(fold, params)
        fitted = time.perf_counter()
        numbers = self._scores(model, fold, data)
        numbers |= {"fit_time": fitted - start, "score_time": time.perf_counter() - fitted}
        return _FoldResult(numbers)

    def _scores(self, model: Any, fold: int, data: FoldData) -> dict[str, float]:
        if self._needs_pipeline:
            names = [step.name for step in (*self.folds.steps, self.model_step)]
            model = Pipeline(list(zip(names, (*data.fitted, model), strict=True)))
            data = self.folds.raw(fold)
        train, validation = self.folds.splits[fold]
        parts = [("test", data.validation, validation)]
        if self._train_scores:
            parts.append(("train", data.train, train))
        numbers: dict[str, float] = {}
        for part, X, rows in parts:
            y = () if self.folds.y is None else (take(self.folds.y, rows),)
            for label, metric in self._metrics.items():
                extra = self.folds.cut(metric.params, rows)
                try:
                    value = metric.scorer(model, private_copy(X), *y, **extra)
                except Exception as error:
                    if (part, label) == ("test", self._goal):
                        raise
                    warnings.warn(f"{part}_{label} failed: {describe(error)}", TunerWarning, 1)
                    value = math.nan
                named = value if isinstance(value, Mapping) else {label: value}
                numbers |= {f"{part}_{name}": float(score) for name, score in named.items()}
        return numbers


def _hopeless_by(scores: Sequence[float], bar: Sequence[float]) -> float:
    """How far the folds so far are behind the bar's, if further than its folds differ; else 0."""
    if not scores:
        return 0.0
    shortfall = float(np.mean(bar[: len(scores)]) - np.mean(scores))
    return shortfall if shortfall > 2 * np.std(bar, ddof=1) / math.sqrt(len(scores)) else 0.0


def _by_name(results: Sequence[_FoldResult]) -> dict[str, list[float]]:
    columns = defaultdict(list)
    for result in results:
        for name, number in result.numbers.items():
            columns[name].append(number)
    return dict(columns)
