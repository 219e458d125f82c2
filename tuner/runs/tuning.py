"""One optimizer at work on one space and one problem."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_regressor

from tuner.data import Dataset
from tuner.data.splits import as_splits
from tuner.errors import InputError, describe
from tuner.model import calibration_for, class_scores, has_margins
from tuner.optimizers import OptimizerLike, Outcome, make_optimizer
from tuner.runs.blueprint import Blueprint
from tuner.runs.model_space import ModelSpace
from tuner.runs.options import Options
from tuner.runs.problem import Problem
from tuner.space import Choice, Params, Space, SpaceLike
from tuner.study.folder import TrialLog
from tuner.study.job import single_threaded
from tuner.study.loop import Callback, Result, Study, identity_of
from tuner.validation.objective import CrossValidation, Metric
from tuner.validation.preflight import checked_space
from tuner.validation.steps import settings_of


class OwnModel(NamedTuple):
    """A user's estimator and space, where a `ModelSpace` would otherwise be."""

    name: str
    estimator: Any
    space: SpaceLike

    @property
    def is_regression(self) -> bool:
        return bool(is_regressor(self.estimator))

    def describe_model(self) -> dict[str, Any]:
        return {"model": type(self.estimator).__name__, "fixed": settings_of(self.estimator)}

    def blueprint(self, image_shape: Any = None, seed: int = 0) -> Blueprint:
        unseeded = [
            name
            for name, value in self.estimator.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        ]
        estimator = clone(self.estimator).set_params(**dict.fromkeys(unseeded, seed))
        return Blueprint(estimator, Space(self.space))


@dataclass(frozen=True)
class _Objective:
    """Cross-validation, for candidates under their short names."""

    blueprint: Blueprint
    validation: CrossValidation

    def __call__(self, params: Params, bar: tuple[float, ...] = ()) -> Outcome:
        return self.validation(self.blueprint.translate(params), bar)

    def warm_up(self) -> None:
        self.validation.warm_up()


class Tuning:
    """Checks all that it can when made, so that bad input fails before any file is written."""

    def __init__(
        self,
        problem: Problem,
        space: ModelSpace | OwnModel,
        optimizer: OptimizerLike,
        options: Options,
        seed: int,
    ) -> None:
        self.problem, self._space, self._options = problem, space, options
        train, scoring = problem.train, problem.scoring
        if (
            isinstance(space, ModelSpace)
            and space.has_free_class_weight
            and scoring.name != "accuracy"
        ):
            space = space.changed(class_weight=Choice([None, "balanced"]))
        blueprint = space.blueprint(train.layout.image_shape, seed)
        model = getattr(blueprint.estimator, "steps", [(None, blueprint.estimator)])[-1][1]
        if scoring.needs_probabilities and not hasattr(model, "predict_proba"):
            raise InputError(
                f"the scoring {scoring.name} needs probabilities, which this model gives only "
                "after the search: try roc_auc"
            )
        full = blueprint.full_space()
        self._validation = CrossValidation(
            blueprint.estimator, full, train.X, train.y, as_splits(problem.folds),
            {"score": Metric(scoring, scoring.name)},
        )  # fmt: skip
        full, self.notices = checked_space(self._validation, full, blueprint.component_share)
        self.blueprint = blueprint.narrowed_to(full)
        self._uncut = blueprint.space
        self._optimizer = make_optimizer(
            optimizer, self.blueprint.space, seed=seed, generation_size=options.generation_size
        )

    def identity(self) -> dict[str, Any]:
        """All that decides the trials, and so must be the same to resume."""
        scoring, prune = self.problem.scoring, self._options.prune
        return identity_of(
            self._optimizer, scoring=scoring.name, positive=scoring.positive, prune=prune
        ) | {"pipeline": self._space.describe_model(), "fingerprint": self.problem.fingerprint()}

    def run(self, log: TrialLog | None = None, callback: Callback | None = None) -> Result:
        options = self._options
        return Study(
            _Objective(self.blueprint, self._validation), self._optimizer, options.stops(),
            options.placement(self._validation.prefers), log=log, callback=callback,
            prune=options.prune,
        ).run()  # fmt: skip

    def fit(self, params: Params, data: Dataset) -> Any:
        exact = self._validation.folds.exact_solvers(self.blueprint.translate(params))
        with _refitting():
            return self.blueprint.build(params).set_params(**exact).fit(data.X, data.y)

    def calibration(self, params: Params) -> list[float] | None:
        """From the winner's margins on rows that each fold did not train on."""
        classes, y = self.problem.train.layout.classes, self.problem.train.y
        if classes is None or not has_margins(self.blueprint.build(params).steps[-1][1]):
            return None
        margins, is_true = [], []
        with _refitting():
            for model, X, rows in self._validation.fitted_folds(self.blueprint.translate(params)):
                scores, truth = class_scores(model, X), y[rows, None] == model.classes_
                # Of two classes the second is modelled; of more, all share one curve.
                margins.append(scores[:, len(classes) == 2 :].ravel())
                is_true.append(truth[:, len(classes) == 2 :].ravel())
            return calibration_for(np.concatenate(margins), np.concatenate(is_true))

    def edges(self, params: Params) -> dict[str, str]:
        """The parameters at the "low" or "high" end of a range that could be widened."""
        edges = {}
        for name, value in params.items():
            kind, uncut = self.blueprint.space[name], self._uncut[name]
            if isinstance(kind, Choice) or kind.size < 4:
                continue
            gene, is_least_count = kind.encode(value), isinstance(value, int) and value in (0, 1)
            if (gene < 0.01 or value == kind.decode(0)) and not is_least_count:
                edges[name] = "low"
            elif (gene > 0.99 or value == kind.decode(1)) and kind.decode(1) == uncut.decode(1):
                edges[name] = "high"
        return edges


@contextmanager
def _refitting() -> Iterator[None]:
    """Fit as the trials did, whose warnings have been shown already."""
    try:
        with single_threaded(), warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the winner could not be refitted: {describe(error)}") from error
