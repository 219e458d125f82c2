"""`AdaptiveGASearchCV`: the study loop as a scikit-learn search."""

import copy
import numbers
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from tuner.errors import InputError
from tuner.models.model_space import ModelSpace, configured, settings_of
from tuner.optimizers import OptimizerLike, make_optimizer
from tuner.space import Space, SpaceLike
from tuner.space.ranges import as_json
from tuner.study.loop import Callback, Stops
from tuner.study.optimize import run_study
from tuner.study.result import Result
from tuner.study.workers import Placement
from tuner.threads import filters_restored
from tuner.validation.cv_results import cv_results
from tuner.validation.objective import CrossValidation
from tuner.validation.preflight import checked_space
from tuner.validation.routing import route, router_for, score_params
from tuner.validation.rows import positions


def _delegated(name: str) -> Any:
    """A method that calls the best estimator's, and exists only if that one does."""

    def exists(search: "AdaptiveGASearchCV") -> bool:
        if not search.refit:
            raise AttributeError(f"{name} needs a search with refit")
        return hasattr(getattr(search, "best_estimator_", search.estimator), name)

    def method(self: "AdaptiveGASearchCV", X: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)(X)

    method.__name__, method.__doc__ = name, f"Call `{name}` on the best estimator."
    return available_if(exists)(method)


class AdaptiveGASearchCV(MetaEstimatorMixin, BaseEstimator):
    """Search an estimator's parameters by cross-validation, in place of `RandomizedSearchCV`.

    Parameters
    ----------
    estimator : any scikit-learn estimator
        In a `Pipeline`, the work that candidates share is done once per fold.
    param_distributions : dict, or list of dicts
        A range for each parameter: `Real`, `Integer`, `Choice`, a list or a SciPy distribution.
    n_trials : int
        The budget of distinct candidates. `n_iter`, scikit-learn's name for it, overrides it.
    optimizer, generation_size, callback, verbose, time_limit, trial_time_limit, out, resume
        As in `tuner.optimize`.
    scoring, cv, refit, n_jobs, random_state, return_train_score
        As in `RandomizedSearchCV`. With several metrics, the search follows the one that `refit`
        names, or else the first.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, scorer_, n_splits_
        As in `RandomizedSearchCV`. `best_score_` is optimistic, since the search picked it.
    trials_ : DataFrame
        A row per trial, with its status, and the reason if it failed.
    result_ : Result
        As `tuner.optimize` returns it.
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: SpaceLike,
        *,
        n_trials: int = 100,
        n_iter: int | None = None,
        optimizer: OptimizerLike = "aga",
        scoring: Any = None,
        cv: Any = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        return_train_score: bool = False,
        generation_size: int | None = None,
        callback: Callback | None = None,
        verbose: int = 0,
        time_limit: float | None = None,
        trial_time_limit: float | None = None,
        out: str | Path | None = None,
        resume: bool = False,
    ) -> None:
        self.estimator = estimator
        self.param_distributions = param_distributions
        self.n_trials = n_trials
        self.n_iter = n_iter
        self.optimizer = optimizer
        self.scoring = scoring
        self.cv = cv
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.return_train_score = return_train_score
        self.generation_size = generation_size
        self.callback = callback
        self.verbose = verbose
        self.time_limit = time_limit
        self.trial_time_limit = trial_time_limit
        self.out = out
        self.resume = resume

    @filters_restored()
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, then refit. `params` may hold `groups`, `sample_weight` and fit parameters."""
        X, y = indexable(X, y)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        routes = route(self.estimator, splitter, self.scoring, self.refit, y, params)
        splits = [
            (positions(a), positions(b)) for a, b in splitter.split(X, y, **routes.split_params)
        ]
        if not splits:
            raise InputError("cv gave no splits: a generator of splits can be used only once")
        model = ModelSpace("", self.estimator, Space(self.param_distributions))
        objective = CrossValidation(
            model, X, y, splits, routes.metrics, routes.goal,
            fit_params=routes.fit_params, train_scores=self.return_train_score, details=True,
        )  # fmt: skip
        result = self._study(objective, lambda: self._fingerprint(X, y, params, splits))

        self.n_splits_, self.result_, self.trials_ = len(splits), result, result.trials
        self.cv_results_ = cv_results(result.history, len(splits))
        self.multimetric_ = "mean_test_score" not in self.cv_results_
        scorers = routes.scorers
        self.scorer_ = (
            scorers if isinstance(self.scoring, list | tuple | set | dict) else scorers[routes.goal]
        )
        self.best_index_ = result.history.index(result.best)
        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = result.history[self.best_index_].score
        self._goal = routes.goal
        if self.refit:
            start = time.perf_counter()
            best = configured(self.estimator, objective.refit_settings(self.best_params_))
            self.best_estimator_ = best.fit(X, *(() if y is None else (y,)), **routes.fit_params)
            self.refit_time_ = time.perf_counter() - start
        return self

    def _study(
        self, objective: CrossValidation, fingerprint: Callable[[], dict[str, str]]
    ) -> Result:
        stops = Stops(self.n_trials if self.n_iter is None else self.n_iter, self.time_limit)
        placement = Placement(self.n_jobs, objective.prefers, self.trial_time_limit)
        space, notices = checked_space(objective)
        optimizer = make_optimizer(
            self.optimizer, space, seed=self._seed(), generation_size=self.generation_size
        )
        result = run_study(
            objective, optimizer, stops, placement, out=self.out, resume=self.resume,
            callback=self.callback, verbose=self.verbose,
            fingerprint=fingerprint() if self.out else None, notices=notices,
        )  # fmt: skip
        for status, notice in result.troubles().items():
            kind = ConvergenceWarning if status == "capped" else FitFailedWarning
            warnings.warn(notice, kind, stacklevel=4)
        return result

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        if self.random_state is None and self.out is not None:
            return 0  # or the stored run could never be resumed
        return int(check_random_state(self.random_state).randint(2**31))

    def _fingerprint(self, X: Any, y: Any, params: Any, splits: Any) -> dict[str, str]:
        parts = {
            "data": (X, y, params),
            "folds": splits,
            "estimator": (type(self.estimator).__name__, settings_of(self.estimator)),
            "scoring": [as_json(x) for x in (self.scoring, self.refit, self.return_train_score)],
        }
        return {name: joblib.hash(part) for name, part in parts.items()}

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Score the best estimator by the metric that the search followed."""
        check_is_fitted(self, "best_estimator_")
        scorer = self.scorer_[self._goal] if isinstance(self.scorer_, dict) else self.scorer_
        value = scorer(self.best_estimator_, X, y, **score_params(scorer, params))
        return (
            value.get(self._goal, next(iter(value.values()))) if isinstance(value, dict) else value
        )

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")
    inverse_transform = _delegated("inverse_transform")

    @property
    def classes_(self) -> np.ndarray:
        return self.best_estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.best_estimator_.feature_names_in_

    def get_metadata_routing(self) -> Any:
        return router_for(self.estimator, self.cv, self.scoring)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), copy.deepcopy(get_tags(self.estimator))
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.input_tags.pairwise = inner.input_tags.pairwise
        tags.input_tags.sparse = inner.input_tags.sparse
        return tags
