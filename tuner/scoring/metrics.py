"""The metrics, mostly under scikit-learn's names: what each computes, needs and is for."""

import dataclasses
import difflib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics

from tuner.errors import InputError, describe
from tuner.scoring import formulas
from tuner.scoring.predictions import Predictions
from tuner.space.ranges import as_json

CLASSIFICATION, REGRESSION = "classification", "regression"
_UNIT, _NEGATIVE, _POSITIVE, _UP_TO_ONE = (0, 1), (-math.inf, 0), (0, math.inf), (-math.inf, 1)


@dataclass(frozen=True)
class Metric:
    """A score of predictions against the truth."""

    name: str
    #: Takes the truth, the predictions, the positive class and options such as `sample_weight`.
    function: Callable[..., Any]
    #: The field of `Predictions` that it reads. For a scorer, that is `source`.
    needs: str = "labels"
    task: str = CLASSIFICATION
    #: 1 if greater is better, and -1 for an error.
    sign: int = 1
    bounds: tuple[float, float] = (-math.inf, math.inf)
    #: Whether it is printed as a percentage.
    is_share: bool = False
    #: Whether, with two classes, it depends on which is `positive`.
    is_one_sided: bool = False
    positive: Any = None
    #: If it favours a rare class: the function that a threshold is chosen to maximise.
    rule_goal: Callable[..., Any] | None = None
    #: Of a ranking: whether each class counts as its rows do, and not all alike.
    is_weighted: bool = False
    #: A scorer's own arguments. Those with an entry per row are cut to the rows that are scored.
    params: Mapping[str, Any] = field(default_factory=dict)
    #: Whether a scorer may look into the pipeline, and not only at its predictions.
    needs_pipeline: bool = False

    def __call__(self, truth: Any, predictions: Predictions, **options: Any) -> Any:
        if self.needs != "source":
            weights = options.get("sample_weight")
            options["sample_weight"] = None if weights is None else np.asarray(weights, float)
            truth = np.asarray(truth)
        return self.function(truth, predictions, self.positive, **options)

    @classmethod
    def named(cls, name: Any, task: str) -> "Metric":
        """A metric of the table, or a user's ``scorer(estimator, X, y)``."""
        if callable(name):
            label = getattr(name, "__name__", None) or str(as_json(name))
            return cls.of_scorer(name, f"{label}()" if label in METRICS else label).replace(
                task=task
            )
        if not isinstance(name, str) or name not in METRICS:
            near = difflib.get_close_matches(str(name).lower(), METRICS)
            hint = " or ".join(near or ["accuracy", "f1", "roc_auc"])
            raise InputError(f"unknown scoring {name!r}; did you mean {hint}?")
        if METRICS[name].task != task:
            raise InputError(f"the scoring {name} is not for {task}, which this search does")
        return METRICS[name]

    @classmethod
    def of_scorer(cls, scorer: Callable[..., Any], name: str) -> "Metric":
        # scikit-learn's own scorers only call the estimator's methods.
        is_standard = type(scorer).__module__.startswith("sklearn.")
        return cls(name, partial(_by_scorer, scorer), "source", needs_pipeline=not is_standard)

    def of_final(self, truth: Any, predictions: Predictions) -> tuple[float | None, list[str]]:
        """The score of a finished model, or a notice that says why there is none."""
        try:
            score = float(self(truth, predictions))
        except Exception as error:
            return None, [f"{self.name} could not be computed ({describe(error)})"]
        if not math.isfinite(score):
            return None, [f"{self.name} is not defined for these {len(truth)} rows"]
        return score, []

    def row_shares(self, truth: np.ndarray, sample_weight: Any = None) -> np.ndarray:
        """How much each row counts, if the metric is a share of the rows that are right."""
        is_balanced = self.function is _balanced_accuracy
        weights = np.ones(len(truth)) if sample_weight is None else np.array(sample_weight, float)
        return _balanced_weights(truth, weights) if is_balanced else weights

    def replace(self, **changes: Any) -> "Metric":
        return dataclasses.replace(self, **changes)


def _by_scorer(scorer: Any, truth: Any, predictions: Predictions, _: Any, **options: Any) -> Any:
    return scorer(*predictions.source, *(() if truth is None else (truth,)), **options)


def _balanced_weights(truth: np.ndarray, sample_weight: Any) -> np.ndarray:
    codes = formulas.distinct(truth).searchsorted(truth)
    totals = np.bincount(codes, sample_weight)[codes]
    return 1 / totals if sample_weight is None else sample_weight / np.maximum(totals, 1e-300)


def _accuracy(truth: Any, predictions: Predictions, _: Any, sample_weight: Any = None) -> float:
    is_right = predictions.labels == truth
    if sample_weight is None:
        return np.count_nonzero(is_right) / len(is_right)
    # Added up row by row, which rounds alike on every processor.
    return float((sample_weight * is_right).cumsum()[-1] / sample_weight.cumsum()[-1])


def _balanced_accuracy(
    truth: Any, predictions: Predictions, _: Any, sample_weight: Any = None
) -> float:
    return _accuracy(truth, predictions, None, _balanced_weights(truth, sample_weight))


def _of_labels(function: Callable[..., Any], sign: int = 1) -> Callable[..., float]:
    def score(truth: Any, predictions: Predictions, _: Any, **options: Any) -> float:
        return sign * float(function(truth, predictions.labels, **options))

    return score


def _unweighted(function: Callable[..., Any], sign: int = 1) -> Callable[..., float]:
    return _of_labels(lambda truth, labels, sample_weight: function(truth, labels), sign)


def _averaged(name: str, average: str) -> Callable[..., float]:
    return _of_labels(partial(formulas.averaged_ratio, formulas.RATIOS[name], average))


def _of_positive_labels(name: str) -> Callable[..., float]:
    """For the positive class of two, or averaged over more."""
    macro = _averaged(name, "macro")

    def score(truth: Any, predictions: Predictions, positive: Any, **options: Any) -> float:
        if positive is None:
            return macro(truth, predictions, None, **options)
        sides = truth == positive, predictions.labels == positive
        return formulas.positive_ratio(formulas.RATIOS[name], *sides, **options)

    return score


def _of_likelihood_ratio(which: int, sign: int) -> Callable[..., float]:
    def score(truth: Any, predictions: Predictions, positive: Any, **options: Any) -> float:
        if positive is None:
            raise ValueError("a likelihood ratio is for two classes")
        sides = truth == positive, predictions.labels == positive
        options |= {"labels": [False, True], "replace_undefined_by": 1.0}
        return sign * float(metrics.class_likelihood_ratios(*sides, **options)[which])

    return score


def _of_ranking(
    function: Callable[..., Any], needs: str, *, is_weighted: bool = False
) -> Callable[..., float]:
    """Each class against the rest, if the rows hold both."""

    def score(truth: Any, predictions: Predictions, positive: Any, **options: Any) -> float:
        scores, sizes = [], []
        for label, column in zip(predictions.classes, getattr(predictions, needs).T, strict=True):
            if positive in (None, label):
                is_member = truth == label
                if 0 < (size := np.count_nonzero(is_member)) < len(truth):
                    scores.append(function(is_member, column, **options))
                    sizes.append(int(size) if is_weighted else 1)
        return float(np.dot(scores, sizes) / sum(sizes)) if scores else math.nan

    return score


def _of_probabilities(function: Callable[..., Any], sign: int = 1) -> Callable[..., float]:
    """The rows may lack a class of the model's, or have one that it lacks."""

    def score(truth: Any, predictions: Predictions, _: Any, **options: Any) -> float:
        is_true = truth[:, None] == predictions.classes
        if np.count_nonzero(is_true) < len(truth):
            predictions = predictions.for_classes(np.union1d(predictions.classes, truth))
            is_true = truth[:, None] == predictions.classes
        table = predictions.probabilities
        table = table / table.sum(axis=1, keepdims=True)  # some models round to single precision
        return sign * float(function(is_true, table, **options))

    return score


def _by_codes(function: Callable[..., Any], **fixed: Any) -> Callable[..., float]:
    """One of scikit-learn's metrics of probabilities, for `_of_probabilities`."""

    def score(is_true: np.ndarray, table: np.ndarray, **options: Any) -> float:
        every = np.arange(table.shape[1])
        table = table[:, 1] if len(every) == 2 else table
        return function(is_true.argmax(axis=1), table, labels=every, **fixed, **options)

    return score


def _classification_metrics() -> Iterator[Metric]:
    share = partial(Metric, is_share=True, bounds=_UNIT)
    yield share("accuracy", _accuracy)
    yield share("balanced_accuracy", _balanced_accuracy, rule_goal=_balanced_accuracy)
    # Recall alone would call every row positive, and precision alone only the surest one.
    for name, rule_goal, macro_goal in (
        ("f1", _of_positive_labels("f1"), _averaged("f1", "macro")),
        ("jaccard", _of_positive_labels("jaccard"), _averaged("jaccard", "macro")),
        ("precision", _of_positive_labels("f0.5"), _averaged("f0.5", "macro")),
        ("recall", _balanced_accuracy, _balanced_accuracy),
    ):
        yield share(name, _of_positive_labels(name), is_one_sided=True, rule_goal=rule_goal)
        yield share(f"{name}_macro", _averaged(name, "macro"), rule_goal=macro_goal)
        for average in ("micro", "weighted"):
            yield share(f"{name}_{average}", _averaged(name, average))
    correlation = _of_labels(formulas.matthews_corrcoef)
    yield Metric("matthews_corrcoef", correlation, rule_goal=correlation, bounds=(-1, 1))
    ratio = partial(Metric, is_one_sided=True, rule_goal=_balanced_accuracy)
    yield ratio("positive_likelihood_ratio", _of_likelihood_ratio(0, 1), bounds=_POSITIVE)
    yield ratio("neg_negative_likelihood_ratio", _of_likelihood_ratio(1, -1), bounds=_NEGATIVE)
    for name in metrics.get_scorer_names():
        if hasattr(metrics.cluster, name):  # these compare two groupings of the rows
            yield Metric(name, _unweighted(getattr(metrics, name)))

    for name in ("roc_auc", "average_precision"):
        function = _of_ranking(getattr(formulas, name), "margins")
        yield Metric(name, function, "margins", is_one_sided=True, bounds=_UNIT)
    for suffix, average in (("", "macro"), ("_weighted", "weighted")):
        function = _of_ranking(formulas.roc_auc, "probabilities", is_weighted=bool(suffix))
        ranking = partial(Metric, needs="probabilities", bounds=_UNIT, is_weighted=bool(suffix))
        yield ranking(f"roc_auc_ovr{suffix}", function)
        by_pairs = _by_codes(metrics.roc_auc_score, multi_class="ovo", average=average)
        yield ranking(f"roc_auc_ovo{suffix}", _of_probabilities(by_pairs))
    for name in ("log_loss", "brier_score"):
        function = _of_probabilities(getattr(formulas, name), -1)
        yield Metric(f"neg_{name}", function, "probabilities", bounds=_NEGATIVE)
    for name in ("d2_log_loss_score", "d2_brier_score"):
        function = _of_probabilities(_by_codes(getattr(metrics, name)))
        yield Metric(name, function, "probabilities", bounds=_UP_TO_ONE)


def _regression_metrics() -> Iterator[Metric]:
    for name, function in (
        ("r2", formulas.r2),
        ("explained_variance", metrics.explained_variance_score),
        ("d2_absolute_error_score", metrics.d2_absolute_error_score),
    ):
        yield Metric(name, _of_labels(function), task=REGRESSION, bounds=_UP_TO_ONE)
    for name in (
        "mean_absolute_error", "mean_absolute_percentage_error", "mean_gamma_deviance",
        "mean_poisson_deviance", "mean_squared_error", "mean_squared_log_error",
        "median_absolute_error", "root_mean_squared_error", "root_mean_squared_log_error",
    ):  # fmt: skip
        function = getattr(formulas, name, getattr(metrics, name))
        yield Metric(f"neg_{name}", _of_labels(function, -1), task=REGRESSION, bounds=_NEGATIVE)
    yield Metric(
        "neg_max_error", _unweighted(metrics.max_error, -1), task=REGRESSION, bounds=_NEGATIVE
    )
    error = partial(Metric, task=REGRESSION, sign=-1, bounds=_POSITIVE)
    yield error("rmse", _of_labels(formulas.root_mean_squared_error))
    yield error("mae", _of_labels(formulas.mean_absolute_error))


METRICS = {metric.name: metric for metric in (*_classification_metrics(), *_regression_metrics())}


def is_share(scoring: str) -> bool:
    return scoring in METRICS and METRICS[scoring].is_share


def sign_of(scoring: str) -> int:
    return METRICS[scoring].sign if scoring in METRICS else 1


def format_score(value: float | None, scoring: str, *, unit: bool = True, sign: str = "") -> str:
    if value is None or not math.isfinite(value):
        return "n/a"
    if is_share(scoring):
        return f"{100 * value:{sign}z.2f}{'%' * unit}"
    if 100 <= abs(value) < 1e12:
        return f"{value:{sign}.{int(abs(value) < 1000)}f}"
    return f"{value:{sign}.4f}" if 0.001 <= abs(value) < 100 or not value else f"{value:{sign}.4g}"
