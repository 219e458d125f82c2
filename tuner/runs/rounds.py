"""The rounds of a search: its trials on a sample, and the best of them on more and more rows."""

from contextlib import suppress
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from tuner import stopping
from tuner.optimizers.portfolio import PART
from tuner.runs.clock import Clock
from tuner.runs.observer import Observer
from tuner.runs.planning import Plan
from tuner.runs.refitting import refitting
from tuner.runs.schedule import Round
from tuner.runs.selection import Selection, select, shortlist
from tuner.study.folder import Folder
from tuner.study.loop import Callback, Interrupted, Study
from tuner.study.promotion import rescored
from tuner.study.result import Result
from tuner.study.trials import Trial
from tuner.study.workers import unless_late


class Verdict(NamedTuple):
    """`selection` was made in the last round that gave a score, and `plan` is that round's."""

    study: Result
    selection: Selection
    plan: Plan
    notices: list[str]


def run_rounds(
    plan: Plan, folder: Folder | None, clock: Clock, observer: Observer, callback: Callback | None
) -> Verdict:
    study = _search(plan, folder, clock, observer, callback)
    try:
        with refitting():
            verdict = Verdict(study, select(plan, study.history, clock), plan, [])
        for round_ in plan.rounds[1:]:
            verdict = _after_round(verdict, round_, folder, clock, observer)
            if verdict.notices:
                break
    except KeyboardInterrupt:
        raise Interrupted(study) from None
    verdict.plan.objective.forget()
    study.best = verdict.selection.best.trial or study.best
    return verdict


def _after_round(
    earlier: Verdict, round_: Round, folder: Folder | None, clock: Clock, observer: Observer
) -> Verdict:
    """With a notice if the round was not completed."""
    study, selection, plan, _ = earlier
    scored = [t for t in (*study.history, *study.promoted) if t.rows == len(plan.problem.train)]
    wanted = _most_promising(plan, scored, selection)[: round_.n_candidates]
    plan.objective.forget()
    larger = plan.in_round(round_)
    done = _promote(larger, wanted, study, folder, clock, observer)
    study.promoted += done
    count = f"{len(done)} of {len(wanted)} candidates be scored on {round_.n_rows:,} rows"
    notices = [f"the time limit let {count}"] if len(done) < len(wanted) else []
    # Unless the last winner has had its turn, the quickest candidate would win by default.
    is_fair = any(t.origin == wanted[0].origin and t.outcome.status != "timeout" for t in done)
    if is_fair and any(np.isfinite(trial.score) for trial in done):
        with refitting():  # a trial that was answered from the log may have to be fitted again
            found = unless_late(partial(select, larger, done, clock), clock.ends_refits)
        if found is not None:
            return Verdict(study, found, larger, notices)
    notices.append(f"the winner was chosen on {len(plan.problem.train):,} rows")
    return earlier._replace(notices=notices)


def _search(
    plan: Plan, folder: Folder | None, clock: Clock, observer: Observer, callback: Callback | None
) -> Result:
    def on_trial(trial: Trial) -> bool | None:
        clock.hear(trial)
        observer.step(trial.score)
        return callback(trial) if callback else None

    first, is_sample = plan.rounds[0], len(plan.rounds) > 1
    observer.phase(first.n_candidates, "trials" + f" on {first.n_rows:,} rows" * is_sample)
    study = Study(
        plan.objective, plan.optimizer, plan.options.stops(), plan.placement,
        folder=folder, callback=on_trial, prune=plan.options.prune, rows=len(plan.problem.train),
    )  # fmt: skip
    with stopping.when(clock.ends_trials):
        return study.run()


def _most_promising(plan: Plan, trials: list[Trial], selection: Selection) -> list[Trial]:
    """The winner, each space's first start, the blend, and then the spaces' shortlists in turn.

    A start is good on most tables, which a sample is often too small to show.
    """
    spaces: dict[str | None, list[Trial]] = {}
    for trial in trials:
        spaces.setdefault(trial.params[PART] if plan.model.parts else None, []).append(trial)
    starts = [trial for trial in trials if trial.key in plan.starts and not np.isnan(trial.score)]
    members = [member.trial for member in selection.members]
    listed = chain(*zip_longest(*(shortlist(plan, own) for own in spaces.values())))
    ranked = filter(None, [selection.best.trial, *starts, *members[: len(members) // 2], *listed])
    return list({trial.number: trial for trial in ranked}.values())


def _promote(
    plan: Plan,
    trials: list[Trial],
    study: Result,
    folder: Folder | None,
    clock: Clock,
    observer: Observer,
) -> list[Trial]:
    """The new trials that the time allowed."""
    n_rows = len(plan.problem.train)
    observer.phase(len(trials), f"candidates on {n_rows:,} rows")
    first = max(trial.number for trial in (*study.history, *study.promoted)) + 1
    waiting = [
        trial._replace(number=number, rows=n_rows, promoted_from=trial.origin)
        for number, trial in enumerate(trials, first)
    ]
    done = []
    with suppress(stopping.OutOfTime), stopping.when(clock.ends_promotions):
        for trial in rescored(
            waiting, plan.objective, plan.optimizer.space, plan.placement, folder
        ):
            done.append(trial)
            observer.step(trial.score)
    return sorted(done, key=lambda trial: trial.number)
