"""The rounds of a search: its trials on a sample, and the best of them on more and more rows."""

from contextlib import suppress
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
from tuner.study.loop import Callback, Result, Study
from tuner.study.promotion import rescored
from tuner.study.trials import Trial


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
    trials, notices = study.history, []
    with refitting():
        selection = select(plan, trials, clock)
    for later in plan.rounds[1:]:
        wanted = _most_promising(plan, trials, selection)[: later.n_candidates]
        plan.objective.forget()
        larger = plan.in_round(later)
        done = _promote(larger, wanted, later, study, folder, clock, observer)
        study.promoted += done
        if len(done) < len(wanted):
            count = f"{len(done)} of {len(wanted)} candidates"
            notices.append(f"the time limit let {count} be scored on {later.n_rows:,} rows")
        if all(np.isnan(trial.score) for trial in done):
            notices.append(f"the winner was chosen on {len(plan.problem.train):,} rows")
            break
        plan, trials = larger, done
        with refitting():
            selection = select(plan, trials, clock)
    plan.objective.forget()
    study.best = selection.best.trial or study.best
    return Verdict(study, selection, plan, notices)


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
    later: Round,
    study: Result,
    folder: Folder | None,
    clock: Clock,
    observer: Observer,
) -> list[Trial]:
    """The new trials that the time allowed."""
    observer.phase(len(trials), f"candidates on {later.n_rows:,} rows")
    first = max(trial.number for trial in (*study.history, *study.promoted)) + 1
    waiting = [
        trial._replace(number=number, rows=later.n_rows, promoted_from=trial.origin)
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
