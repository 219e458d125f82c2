"""`optimize`: a study of a plain function."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from tuner.errors import InputError, TunerWarning
from tuner.files import as_csv, as_json_text
from tuner.optimizers import Optimizer, OptimizerLike, Outcome, make_optimizer
from tuner.space import Params, SpaceLike
from tuner.study.folder import open_folder
from tuner.study.loop import Callback, Result, Stops, Study, identity_of
from tuner.study.workers import Placement


def optimize(
    function: Callable[[Params], float | Outcome],
    space: SpaceLike,
    *,
    direction: str = "maximize",
    n_trials: int = 200,
    optimizer: OptimizerLike = "aga",
    seed: int = 0,
    n_jobs: int | None = None,
    initial: Iterable[Mapping[str, Any]] = (),
    generation_size: int | None = None,
    callback: Callback | None = None,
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
        Takes a dict of parameters and returns a number. An exception or NaN fails that trial only.
    space : dict
        A range for each parameter: `Real`, `Integer`, `Choice`, a list or a SciPy distribution.
    direction : "maximize" or "minimize"
    n_trials : int
        The budget of distinct candidates.
    optimizer : "aga", "aga-paper", "random", "grid", "tpe", "cmaes" or a subclass of `Optimizer`
    seed : int
        The same seed gives the same trials, on any number of workers.
    n_jobs : int, optional
        Worker processes, counted as by joblib. By default, one job in the caller's process.
    initial : list of dicts
        Starting points, which are scored first.
    generation_size : int, optional
        Candidates per generation. Raise it to keep more workers busy.
    callback : callable, optional
        Called with each `Trial` in the order asked. Returning True stops the study.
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
        With `best_params`, `best_score`, `trials` (a DataFrame) and `stop_reason`.
    """
    if not callable(function):
        raise InputError(f"the function to optimize must be callable, not {function!r}")
    proposer = make_optimizer(
        optimizer, space, direction=direction, seed=seed, initial=initial,
        generation_size=generation_size,
    )  # fmt: skip
    stops = Stops(n_trials, time_limit, target_score, patience)
    placement = Placement(n_jobs, trial_time_limit=trial_time_limit)
    return run_study(
        function, proposer, stops, placement, out=out, resume=resume, callback=callback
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
    fingerprint: Mapping[str, str] | None = None,
    notices: Iterable[str] = (),
) -> Result:
    """Run a study in memory, or with `out` in a run folder that holds its trials and winner."""
    identity = identity_of(optimizer) | {"fingerprint": fingerprint or {}}
    with open_folder(out, identity, {"trials": int(stops.n_trials)}, resume=resume) as folder:
        notices = [*notices, *(folder.notices if folder else ())]
        for notice in notices:
            warnings.warn(notice, TunerWarning, stacklevel=3)
        result = Study(
            objective, optimizer, stops, placement, folder=folder, callback=callback
        ).run()
        if folder:
            summary = result.summary() | {"best_score": result.best_score}
            summary["notices"] = [*notices, *result.troubles().values()]
            folder.finish(
                {"trials.csv": as_csv(result.trials), "result.json": as_json_text(summary)}
            )
    return result
