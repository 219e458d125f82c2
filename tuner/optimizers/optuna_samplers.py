"""Optuna's TPE and CMA-ES, at their default settings, behind our ask and tell."""

import math
from typing import Any

from tuner.errors import InputError
from tuner.optimizers.base import Optimizer, Proposal
from tuner.space import Choice, Integer, Range, Real

try:
    import cmaes  # noqa: F401  (Optuna would look for it only in mid-search)
    import optuna
except ImportError:
    raise InputError(
        "the tpe and cmaes optimizers need Optuna: run pip install optuna cmaes"
    ) from None


class OptunaOptimizer(Optimizer):
    """A subclass gives any of Optuna's samplers."""

    takes_several_objectives = True
    default_generation_size = 1

    def sampler(self) -> "optuna.samplers.BaseSampler":
        raise NotImplementedError

    def start(self) -> None:
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(
            directions=["maximize"] * len(self.signs), sampler=self.sampler()
        )
        optuna.logging.set_verbosity(verbosity)
        self._asked: list[optuna.Trial] = []

    def propose(self) -> list[Proposal]:
        self._asked = [self._study.ask() for _ in range(self.generation_size)]
        return [self._suggest(trial) for trial in self._asked]

    def _suggest(self, trial: "optuna.Trial") -> Proposal:
        codes: list[float | None] = []
        for position, (label, kind) in enumerate(self.space.items()):
            is_active = self.space.is_active(position, codes)
            codes.append(_suggest_code(trial, label, kind) if is_active else None)
        return self.proposal_for(tuple(codes))

    def learn(self, proposals: list[Proposal]) -> None:
        if not self._asked:  # starting points, or draws made after Optuna kept repeating itself
            for proposal in proposals:
                self._study.enqueue_trial(self._in_optuna_terms(proposal))
                self._asked.append(self._study.ask())
                self._suggest(self._asked[-1])
        for trial, proposal in zip(self._asked, proposals, strict=True):
            if proposal.has_score:
                self._study.tell(trial, proposal.merit[: len(self.signs)])
            elif math.isfinite(shortfall := proposal.merit[1]):  # see `merit_of`
                trial.report(shortfall, step=0)
                self._study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            else:
                self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        self._asked = []

    def _in_optuna_terms(self, proposal: Proposal) -> dict[str, Any]:
        parts = zip(self.space.items(), proposal.key, proposal.genes, strict=True)
        return {
            label: code if _is_native(kind) else gene
            for (label, kind), code, gene in parts
            if code is not None
        }


def _is_native(kind: Range) -> bool:
    """Other ranges are given to Optuna as genes."""
    return isinstance(kind, Real | Integer | Choice) and getattr(kind, "step", None) is None


def _suggest_code(trial: "optuna.Trial", label: str, kind: Range) -> float:
    if not _is_native(kind):
        return kind.decode(trial.suggest_float(label, 0, 1))
    if isinstance(kind, Real):
        return trial.suggest_float(label, kind.low, kind.high, log=kind.log)
    if isinstance(kind, Integer):
        return trial.suggest_int(label, int(kind.low), int(kind.high), log=kind.log)
    return trial.suggest_categorical(label, tuple(range(int(kind.size))))


class TPE(OptunaOptimizer):
    """The tree-structured Parzen estimator, one trial at a time."""

    def sampler(self) -> "optuna.samplers.BaseSampler":
        return optuna.samplers.TPESampler(seed=self.seed)


class CMAES(OptunaOptimizer):
    """CMA-ES. Optuna draws choices and conditional parameters at random."""

    takes_several_objectives = False

    def sampler(self) -> "optuna.samplers.BaseSampler":
        return optuna.samplers.CmaEsSampler(seed=self.seed, warn_independent_sampling=False)
