"""A search that has passed every check, and written nothing yet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from tuner.data.limits import check_size
from tuner.errors import InputError
from tuner.faces.pixels import PerImage
from tuner.features.targets import is_skewed
from tuner.models.cells import fits_one_cell
from tuner.models.model_space import ModelSpace
from tuner.optimizers import Optimizer, Outcome, make_optimizer
from tuner.optimizers.portfolio import PART, Part, Portfolio, in_terms_of
from tuner.runs.options import Options
from tuner.runs.problem import Problem
from tuner.runs.schedule import Round, schedule
from tuner.scoring.metrics import CLASSIFICATION
from tuner.scoring.predictions import has_evidence
from tuner.space import Key, Params, Space
from tuner.study.loop import identity_of
from tuner.study.workers import Placement
from tuner.validation.objective import CrossValidation
from tuner.validation.preflight import checked_space

_USUAL_MEMBERS = 4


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

    def forget(self) -> None:
        """Free the memory of the cached folds."""
        for validation in self.parts.values():
            validation.folds.cache.clear()


class Plan(NamedTuple):
    #: What `objective` scores candidates on. On a large table, it is a sample of `whole`.
    problem: Problem
    whole: Problem
    rounds: list[Round]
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
    #: The first starting point of each space that has one.
    starts: list[Key]

    @property
    def placement(self) -> Placement:
        """Threads also suit two cases in which the model does not ask for them."""
        placement = self.options.placement(self.objective.first.prefers)
        # Its predictions would stay in another process, and are too dear to make twice.
        is_promoted = len(self.problem.train) > self.rounds[0].n_rows
        # One job would run in the caller's thread, which could not then give up on it.
        needs_watching = self.options.time_limit is not None and placement.resolve()[1] == 1
        return self.options.placement("threads") if is_promoted or needs_watching else placement

    @property
    def n_models(self) -> int:
        """About how many trials the model will be made of."""
        return min(self.options.ensemble or 1, _USUAL_MEMBERS)

    def in_round(self, round_: Round) -> "Plan":
        """The same search, on a later round's rows."""
        favours_rare = round_ != self.rounds[-1]  # whose score is the one that is reported
        problem = self.whole.reduced(round_.n_rows, round_.n_folds, self.options.seed, favours_rare)
        parts = {
            name: _validation(problem, own.model) for name, own in self.objective.parts.items()
        }
        for validation in parts.values():  # a second fit, for the winner's calibration, is dear now
            validation.keeps_predictions = True
        return self._replace(problem=problem, objective=Objective(parts, self.objective.names))


def plan_search(
    whole: Problem, model: ModelSpace, options: Options, earlier: Sequence[Params] = ()
) -> Plan:
    """`earlier` are an earlier run's best candidates, each with its space's name as `model`."""
    metric, model = whole.metric, model.for_task(whole.metric.task)
    options = options.replace(
        trials=options.trials or model.trials, ensemble=options.ensemble or model.ensemble
    )
    rounds = schedule(whole, options)
    problem = whole.reduced(rounds[0].n_rows, rounds[0].n_folds, options.seed)
    validations, parts, notices = {}, {}, list(problem.notices)
    n_usable, direction = 0, "maximize" if metric.sign > 0 else "minimize"
    for part, share in model.parts or [(model, 1.0)]:
        if part.task != metric.task:
            raise InputError(f"the space {part.name} is not for {metric.task}")
        validation = validations[part.name] = _validation(problem, _suited(whole, part, options))
        space, own_notices = checked_space(validation)
        notices += [*part.notices, *own_notices]
        large_starts = part.large_starts if len(rounds) > 1 else ()
        # Among several spaces a candidate has its own. A single one takes whatever fits it.
        own = [params for params in earlier if params[PART] == part.name or not model.parts]
        own = [in_terms_of(params[PART], params) for params in own]
        own = [params for params in own if params.keys() & set(space.names)]
        optimizer = _optimizer(
            space,
            [*own, *large_starts, *part.starts],
            options,
            "maximize" if model.parts else direction,
        )
        n_usable += len(own)
        cost = partial(_cost, problem, validation.model, width(problem, validation.model), share)
        parts[part.name] = Part(optimizer, cost)
    if earlier and not n_usable:
        raise InputError(
            f"the space {model.name} has no parameter of the earlier run's best trials"
        )
    # Other metrics than those of predicted classes are smooth already.
    is_smoothed = (
        model.chooses_smoothly and metric.task == CLASSIFICATION and metric.needs == "labels"
    )
    is_smoothed &= all(has_evidence(v.model.estimator[-1]) for v in validations.values())
    for validation in validations.values():
        validation.keeps_predictions = is_smoothed or options.ensemble != 1
    description, names, pinned = model.description, {}, optimizer.initial[:1]
    if model.parts:
        optimizer = Portfolio(parts, direction, earlier)
        description = {
            name: {
                **validations[name].model.description,
                **identity_of(part.optimizer)["optimizer"],
            }
            for name, part in parts.items()
        } | {"shares": [share for _, share in model.parts]}
        names, pinned = optimizer.names, optimizer.first_starts()
    positive = metric.positive if metric.is_one_sided or options.positive is not None else None
    identity = identity_of(optimizer, scoring=metric.name, positive=positive, prune=options.prune)
    identity |= {"pipeline": description, "fingerprint": whole.fingerprint}
    if len(rounds) > 1 or not fits_one_cell(whole.train.y, metric.task == CLASSIFICATION):
        identity["settings"]["sample"] = rounds[0].n_rows
    objective = Objective(validations, names)
    return Plan(
        problem, whole, rounds, options, model, objective, optimizer, identity, notices,
        is_smoothed, pinned,
    )  # fmt: skip


def _validation(problem: Problem, model: ModelSpace) -> CrossValidation:
    X, y, metrics = problem.train.X, problem.train.y, {"score": problem.metric}
    return CrossValidation(model, X, y, problem.splits, metrics, allows_cells=True)


def _suited(problem: Problem, model: ModelSpace, options: Options) -> ModelSpace:
    """With the genes that this data and this metric call for."""
    train, metric = problem.train, problem.metric
    model = model.blueprint(train.schema.image_shape, options.seed)
    if metric.name != "accuracy":
        model = model.with_class_weights()
    if "target_transform" in model and not is_skewed(train.y):
        model = model.without("target_transform")
    for name in model.fixed_for_faces if train.schema.image_rules.are_faces else ():
        model = model.without(name)
    if metric.needs in ("margins", "probabilities") and not has_evidence(model.estimator[-1]):
        raise InputError(f"the scoring {metric.name} needs {metric.needs}, which this model lacks")
    if options.ensemble != 1 and train.schema.classes and not has_evidence(model.estimator[-1]):
        raise InputError("--ensemble needs a model that gives margins or probabilities")
    check_size(len(train) + len(problem.test), width(problem, model), "encoded features")
    return model


def _optimizer(
    space: Space, starts: Sequence[Params], options: Options, direction: str
) -> Optimizer:
    has_own_starts = "initial" in getattr(options.optimizer, "keywords", ())
    return make_optimizer(
        options.optimizer, space, direction=direction, seed=options.seed,
        generation_size=options.generation_size,
        initial=[] if has_own_starts else [space.nearest(start) for start in starts],
    )  # fmt: skip


def _cost(
    problem: Problem, model: ModelSpace, n_features: int, share: float, params: Params
) -> float:
    """Roughly the microseconds of one fit, counted from sizes so that every run agrees."""
    n_rows, estimator = len(problem.train), model.build(params)[-1]
    if hasattr(estimator, "work"):
        return estimator.work(n_rows, n_features, len(problem.train.schema.classes or ())) / share
    return (1000 + 0.002 * n_rows**2) / share  # as an SVM's


def width(problem: Problem, model: ModelSpace) -> int:
    """The number of features, once any text is encoded or any image described."""
    encoder, train = model.estimator[0], problem.train
    if train.schema.image_shape:
        example = train.X[:1]
        for _, step in model.estimator.steps:
            example = step.transform(example) if isinstance(step, PerImage) else example
        return max(train.n_features, example.size)
    return encoder.width_for(train.X) if hasattr(encoder, "width_for") else train.n_features
