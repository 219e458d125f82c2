"""Which of a search's `fit` arguments go to the splitter, the estimator and each scorer."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object

from tuner.errors import InputError, TunerWarning
from tuner.scoring.metrics import CLASSIFICATION, METRICS, Metric
from tuner.svm import KernelSVC

# For these names ours are much quicker than scikit-learn's scorers, and give the same.
_RATIOS = ("f1", "precision", "recall", "jaccard")
_QUICK_METRICS = (
    "accuracy", "balanced_accuracy", "matthews_corrcoef",
    *(f"{name}_{average}" for name in _RATIOS for average in ("macro", "micro", "weighted")),
    "r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error",
)  # fmt: skip


class Routes(NamedTuple):
    """`goal` is the label of the metric that the search follows."""

    split_params: dict[str, Any]
    fit_params: dict[str, Any]
    scorers: dict[str, Any]
    metrics: dict[str, Metric]
    goal: str


def route(
    estimator: Any, splitter: Any, scoring: Any, refit: Any, y: Any, params: Mapping[str, Any]
) -> Routes:
    """Share out the arguments as scikit-learn's searches do."""
    given = _by_label(scoring)
    goal = next(iter(given))
    if isinstance(refit, str) and (refit in given or callable(scoring)):
        goal = refit
        if callable(scoring):  # it returns a dict of scores
            given = {goal: scoring}
    elif len(given) > 1 and refit and not callable(refit):
        raise InputError(f"with several metrics, refit must be one of {list(given)}, or False")
    scorers = {label: check_scoring(estimator, one) for label, one in given.items()}

    if sklearn.get_config()["enable_metadata_routing"]:
        router = router_for(estimator, splitter, scoring)
        router.validate_metadata(method="fit", params=params)
        routed = router.route_params(caller="fit", params=params)
        split_params, fit_params = routed.splitter.split, routed.estimator.fit
        extras = {label: routed[f"scorer_{n}"].score for n, label in enumerate(scorers)}
    else:
        fit_params = dict(params)
        split_params = {"groups": fit_params.pop("groups", None)}
        weights = {k: v for k, v in params.items() if k == "sample_weight" and v is not None}
        extras = {
            label: weights if weights and _takes_weights(scorer, estimator) else {}
            for label, scorer in scorers.items()
        }
        for label in (label for label, extra in extras.items() if weights and not extra):
            message = (
                f"the scorer {scorers[label]} takes no sample_weight: its scores are unweighted"
            )
            warnings.warn(message, TunerWarning, stacklevel=4)
    metrics = {
        label: _metric(estimator, one, scorers[label], y).replace(params=dict(extras[label]))
        for label, one in given.items()
    }
    return Routes(dict(split_params), dict(fit_params), scorers, metrics, goal)


def router_for(estimator: Any, splitter: Any, scoring: Any) -> MetadataRouter:
    """The search's place in scikit-learn's metadata routing, for callers who have enabled that."""
    router = MetadataRouter(owner="AdaptiveGASearchCV")
    router.add(estimator=estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
    router.add(splitter=splitter, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    scored = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
    for number, one in enumerate(_by_label(scoring).values()):
        routing = get_routing_for_object(check_scoring(estimator, one))
        router.add(method_mapping=scored, **{f"scorer_{number}": routing})
    return router


def score_params(scorer: Any, params: Mapping[str, Any]) -> Mapping[str, Any]:
    """The arguments of a search's `score`, under the names that its scorer knows them by."""
    if not params or not sklearn.get_config()["enable_metadata_routing"]:
        return params
    router = MetadataRouter(owner="AdaptiveGASearchCV")
    router.add(scorer=scorer, method_mapping=MethodMapping().add(caller="score", callee="score"))
    return router.route_params(caller="score", params=params).scorer.score


def _by_label(scoring: Any) -> Mapping[str, Any]:
    if isinstance(scoring, list | tuple | set):
        scoring = {
            name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)
        }
    named = scoring if isinstance(scoring, Mapping) else {"score": scoring}
    if not named:
        raise InputError("scoring names no metric")
    return named


def _metric(estimator: Any, scoring: Any, scorer: Any, y: Any) -> Metric:
    model = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else estimator
    if scoring is None:
        usual = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}
        scoring = usual.get(getattr(type(model), "score", None))
    metric = METRICS.get(scoring) if isinstance(scoring, str) and np.ndim(y) == 1 else None
    has_task = is_classifier if metric and metric.task == CLASSIFICATION else is_regressor
    if metric and has_task(estimator):
        if scoring in _QUICK_METRICS:
            return metric
        # scikit-learn's positive class is the label 1, or for an AUC the greater of any two.
        classes = np.unique(y).tolist() if metric.is_one_sided else []
        if len(classes) == 2 and scoring in _RATIOS and 1 in classes:
            return metric.replace(positive=1)
        is_ranked = scoring == "roc_auc" or (scoring == "average_precision" and classes[-1] == 1)
        if len(classes) == 2 and is_ranked and type(model) is KernelSVC:
            return metric.replace(positive=classes[1])
    return Metric.of_scorer(scorer, "score")


def _takes_weights(scorer: Any, estimator: Any) -> bool:
    """Whether the function behind a scorer has a `sample_weight` argument."""
    # scikit-learn's scorers accept weights whatever they wrap, and have no public way to ask.
    is_wrapper = type(scorer).__module__.startswith("sklearn.")
    function = (getattr(scorer, "_score_func", None) or estimator.score) if is_wrapper else scorer
    return "sample_weight" in inspect.signature(function).parameters
