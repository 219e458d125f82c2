"""A search that has passed every check, and written nothing yet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from tuner.data.limits import check_size
from tuner.errors import InputError
from tuner.features.targets import is_skewed
from tuner.models.model_space import ModelSpace
from tuner.optimizers import Optimizer, Outcome, make_optimizer
from tuner.optimizers.portfolio import PART, Part, Portfolio
from tuner.runs.options import Options
from tuner.runs.problem import Problem
from tuner.scoring.metrics import CLASSIFICATION
from tuner.scoring.predictions import has_evidence
from tuner.space import Params, Space
from tuner.study.loop import identity_of
from tuner.validation.objective import CrossValidation
from tuner.validation.preflight import checked_space


@dataclass(frozen=True)
class Objective:
    """Cross-validation of one model, or of whichever of several a candidate names."""

    parts: Mapping[str, CrossValidation]
    #: With several: for each, its parameters' names in the joint space.
    names: Mapping[str, Mapping[str, str]]

    @property
    def first(self) -> CrossValidation:
        return next(iter(self.parts.values()))

    def locate(self, params: Params) -> tuple[CrossValidation, Params]:
        """A candidate's cross-validation, and its parameters as that knows them."""
        if not self.names:
            return self.first, params
        names = self.names[params[PART]]
        return self.parts[params[PART]], {own: params[n] for own, n in names.items() if n in params}

    def __call__(self, params: Params, bar: Sequence[float] = ()) -> Outcome:
        validation, own = self.locate(params)
        return validation(own, bar)

    def warm_up(self) -> None:
        for validation in self.parts.values():
            validation.warm_up()


class Plan(NamedTuple):
    problem: Problem
    #: With the space's own numbers of trials and of members, where the user gave none.
    options: Options
    model: ModelSpace
    objective: Objective
    optimizer: Optimizer
    #: All that decides the trials, and so must be the same to resume.
    identity: dict[str, Any]
    notices: list[str]
    #: Whether a smooth loss helps to choose the winner.
    is_smoothed: bool


def plan_search(problem: Problem, model: ModelSpace, options: Options) -> Plan:
    metric, model = problem.metric, model.for_task(problem.metric.task)
    options = options.replace(
        trials=options.trials or model.trials, ensemble=options.ensemble or model.ensemble
    )
    validations, parts, notices = {}, {}, list(problem.notices)
    for part, share in model.parts or [(model, 1.0)]:
        if part.task != metric.task:
            raise InputError(f"the space {part.name} is not for {metric.task}")
        validation = validations[part.name] = _validation(problem, part, options)
        space, own_notices = checked_space(validation)
        notices += [*part.notices, *own_notices]
        optimizer = _optimizer(space, validation.model.starts, options)
        cost = partial(_cost, problem, validation.model, _width(problem, validation.model), share)
        parts[part.name] = Part(optimizer, cost)
    # Other metrics than those of predicted classes are smooth already.
    is_smoothed = (
        model.chooses_smoothly and metric.task == CLASSIFICATION and metric.needs == "labels"
    )
    is_smoothed &= all(has_evidence(v.model.estimator[-1]) for v in validations.values())
    for validation in validations.values():
        validation.keeps_predictions = is_smoothed or options.ensemble != 1
    description, names = model.description, {}
    if model.parts:
        optimizer = Portfolio(parts)
        description = {
            name: {
                **validations[name].model.description,
                **identity_of(part.optimizer)["optimizer"],
            }
            for name, part in parts.items()
        } | {"shares": [share for _, share in model.parts]}
        names = optimizer.names
    positive = metric.positive if metric.is_one_sided or options.positive is not None else None
    identity = identity_of(optimizer, scoring=metric.name, positive=positive, prune=options.prune)
    identity |= {"pipeline": description, "fingerprint": problem.fingerprint}
    objective = Objective(validations, names)
    return Plan(problem, options, model, objective, optimizer, identity, notices, is_smoothed)


def _validation(problem: Problem, model: ModelSpace, options: Options) -> CrossValidation:
    """With the genes that this data and this metric call for."""
    train, metric = problem.train, problem.metric
    model = model.blueprint(train.schema.image_shape, options.seed)
    if metric.name != "accuracy":
        model = model.with_class_weights()
    if "target_transform" in model and not is_skewed(train.y):
        model = model.without("target_transform")
    if metric.needs in ("margins", "probabilities") and not has_evidence(model.estimator[-1]):
        raise InputError(f"the scoring {metric.name} needs {metric.needs}, which this model lacks")
    if options.ensemble != 1 and train.schema.classes and not has_evidence(model.estimator[-1]):
        raise InputError("--ensemble needs a model that gives margins or probabilities")
    check_size(len(train) + len(problem.test), _width(problem, model), "encoded features")
    return CrossValidation(model, train.X, train.y, problem.splits, {"score": metric})


def _optimizer(space: Space, starts: Sequence[Params], options: Options) -> Optimizer:
    has_own_starts = "initial" in getattr(options.optimizer, "keywords", ())
    return make_optimizer(
        options.optimizer, space, seed=options.seed, generation_size=options.generation_size,
        initial=[] if has_own_starts else [space.nearest(start) for start in starts],
    )  # fmt: skip


def _cost(problem: Problem, model: ModelSpace, width: int, share: float, params: Params) -> float:
    """Roughly the microseconds of one fit, counted from sizes so that every run agrees."""
    n_rows, estimator = len(problem.train), model.build(params)[-1]
    if hasattr(estimator, "work"):
        return estimator.work(n_rows, width, len(problem.train.schema.classes or ())) / share
    return (1000 + 0.002 * n_rows**2) / share  # as an SVM's


def _width(problem: Problem, model: ModelSpace) -> int:
    """The number of features, once any text is encoded."""
    encoder, train = model.estimator[0], problem.train
    return encoder.width_for(train.X) if hasattr(encoder, "width_for") else train.n_features
