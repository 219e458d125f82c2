"""`optimize`: a study of a plain function."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from tuner.errors import InputError, TunerWarning
from tuner.files import as_csv, as_json_text
from tuner.optimizers import Optimizer, OptimizerLike, make_optimizer
from tuner.optimizers.base import Direction
from tuner.progress import Bar
from tuner.space import Params, SpaceLike
from tuner.study.folder import open_folder, read_trials
from tuner.study.loop import Callback, Stops, Study, identity_of
from tuner.study.result import Result
from tuner.study.trials import Trial
from tuner.study.workers import Placement


def optimize(
    function: Callable[[Params], Any],
    space: SpaceLike,
    *,
    direction: Direction = "maximize",
    n_trials: int = 200,
    optimizer: OptimizerLike = "aga",
    seed: int = 0,
    n_jobs: int | None = None,
    initial: Any = (),
    generation_size: int | None = None,
    callback: Callback | None = None,
    verbose: int = 0,
    time_limit: float | None = None,
    target_score: float | None = None,
    patience: int | None = None,
    trial_time_limit: float | None = None,
    out: str | Path | None = None,
    resume: bool = False,
) -> Result:
    """Find the parameters at which a function is greatest, or least.

    Parameters
    ----------
    function : callable
        Takes a dict of parameters and returns a number, or one for each direction. A dict of extras
        may follow: ``return score, {"size": 3}``. An exception or NaN fails that trial only.
    space : dict
        A range for each parameter: `Real`, `Integer`, `Choice`, a list or a SciPy distribution.
    direction : "maximize" or "minimize", or a list with one for each objective
    n_trials : int
        The budget of distinct candidates.
    optimizer : "aga", "aga-paper", "random", "grid", "tpe", "cmaes" or a subclass of `Optimizer`
    seed : int
        The same seed gives the same trials, on any number of workers.
    n_jobs : int, optional
        Worker processes, counted as by joblib. By default, one job in the caller's process.
    initial : list of dicts, a trials table, a `Result` or a run folder
        Starting points, which are scored first, or earlier work to go on from.
    generation_size : int, optional
        Candidates per generation. Raise it to keep more workers busy.
    callback : callable, optional
        Called with each `Trial` in the order asked. Returning True stops the study.
    verbose : int or bool
        Show a progress bar on standard error.
    time_limit : float, optional
        Start no trial after this many seconds.
    target_score : float, optional
        Stop at a score this good.
    patience : int, optional
        Stop after this many trials without a better score.
    trial_time_limit : float, optional
        Kill a trial after this many seconds.
    out : path, optional
        A new folder for the log of trials.
    resume : bool
        Continue the run in `out`, if there is one.

    Returns
    -------
    Result
        With `best_params`, `best_score`, `trials` (a DataFrame) and `stop_reason`; with several
        objectives, `pareto_front` in place of the first two.
    """
    if not callable(function):
        raise InputError(f"the function to optimize must be callable, not {function!r}")
    if isinstance(initial, str | os.PathLike):
        initial = read_trials(Path(initial))
    elif isinstance(initial, Result):
        initial = initial.trials
    proposer = make_optimizer(
        optimizer, space, direction=direction, seed=seed, initial=initial,
        generation_size=generation_size,
    )  # fmt: skip
    if target_score is not None and len(proposer.signs) > 1:
        raise InputError("target_score is for one objective: stop with a callback instead")
    stops = Stops(n_trials, time_limit, target_score, patience)
    placement = Placement(n_jobs, trial_time_limit=trial_time_limit)
    return run_study(
        function,
        proposer,
        stops,
        placement,
        out=out,
        resume=resume,
        callback=callback,
        verbose=verbose,
    )


def run_study(
    objective: Callable[..., Any],
    optimizer: Optimizer,
    stops: Stops,
    placement: Placement,
    *,
    out: str | Path | None,
    resume: bool,
    callback: Callback | None = None,
    verbose: int = 0,
    fingerprint: Mapping[str, str] | None = None,
    notices: Iterable[str] = (),
) -> Result:
    """Run a study in memory, or with `out` in a run folder that holds its trials and winner."""
    if callback is not None and not callable(callback):
        raise InputError(f"the callback must be callable, not {callback!r:.60}")
    is_several = len(optimizer.signs) > 1
    identity = identity_of(optimizer) | {"fingerprint": fingerprint or {}}
    with open_folder(out, identity, {"trials": int(stops.n_trials)}, resume=resume) as folder:
        notices = [*notices, *(folder.notices if folder else ())]
        for notice in notices:
            warnings.warn(notice, TunerWarning, stacklevel=3)
        with Bar(is_shown=bool(verbose)) as bar:

            def on_trial(trial: Trial) -> bool | None:
                bar.step(None if is_several else trial.score)
                return callback(trial) if callback else None

            bar.start(stops.n_trials, "trials", optimizer.signs[0], stops.time_limit)
            result = Study(
                objective, optimizer, stops, placement, folder=folder, callback=on_trial
            ).run()
        if folder:
            summary = result.summary() | ({} if is_several else {"best_score": result.best_score})
            summary["notices"] = [*notices, *result.troubles().values()]
            folder.finish(
                {"trials.csv": as_csv(result.trials), "result.json": as_json_text(summary)}
            )
    return result
