"""Compare optimizers per trial, and print the tables of docs/search-quality.md.

    python scripts/benchmark_search.py DATA_FOLDER [SECTION ...] [--seeds 10] [--tuning]

Within a seed, every optimizer gets the same problem and budget of distinct candidates. Optuna's
GPSampler needs PyTorch.
"""

import argparse
import warnings
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from joblib import Parallel, delayed
from quality import fronts, functions, models, svm
from scipy import stats
from speed.timing import JOBS, header, row, timed

from tuner import AdaptiveGA, optimize
from tuner.optimizers.breeding import Breeder
from tuner.optimizers.optuna_samplers import OptunaOptimizer
from tuner.optimizers.rates import AdaptiveRate


class GP(OptunaOptimizer):
    def sampler(self) -> optuna.samplers.BaseSampler:
        return optuna.samplers.GPSampler(seed=self.seed, warn_independent_sampling=False)


class NSGA2(OptunaOptimizer):
    def sampler(self) -> optuna.samplers.BaseSampler:
        return optuna.samplers.NSGAIISampler(seed=self.seed)


def _variant(breeding: dict[str, Any] | None = None, **changes: Any) -> type:
    return type(
        "Variant", (AdaptiveGA,), {"breeder": type("B", (Breeder,), breeding or {}), **changes}
    )


def ablations() -> dict[str, type]:
    fixed = {"crossover_rate": AdaptiveRate(*[0.7] * 3), "mutation_rate": AdaptiveRate(*[0.2] * 3)}
    return {
        "no screening": _variant(brood=0, surplus=1),
        "20 starts, then generations of 10": _variant(start_size=20, growth=1),
        "an even wheel": _variant({"pressure": 0}),
        "fixed Pc and Pm": _variant(fixed),
    }


def _kind(optimizer: str) -> Any:
    return ({"gp": GP, "nsga2": NSGA2} | ablations()).get(optimizer, optimizer)


def run_all(
    run: Callable[..., dict[str, Any]], optimizers: Sequence[str], names: Sequence[Any], seeds: int
) -> pd.DataFrame:
    """A row for each optimizer, problem and seed."""

    def quietly(seed: int, name: Any, optimizer: str) -> dict[str, Any]:
        warnings.simplefilter("ignore")
        label = name if isinstance(name, str) else " on ".join(name)
        return {"optimizer": optimizer, "name": label, "seed": seed} | run(name, optimizer, seed)

    cases = product(range(seeds), names, optimizers)
    runs = Parallel(JOBS)(delayed(quietly)(*case) for case in cases)
    return pd.DataFrame(runs).set_index(["optimizer", "name", "seed"])


def minimised(problem: Any, optimizer: str, seed: int, n_trials: int) -> dict[str, Any]:
    seconds, result = timed(
        optimize, *problem, direction="minimize", optimizer=_kind(optimizer), seed=seed,
        n_trials=n_trials,
    )  # fmt: skip
    overhead = (seconds - result.trials["seconds"].sum()) / n_trials
    return {"errors": result.trials["score"].fillna(np.inf).tolist(), "overhead": 1000 * overhead}


def least_errors(runs: pd.DataFrame, budgets: Sequence[int]) -> pd.DataFrame:
    return pd.DataFrame(
        {n: runs["errors"].map(lambda errors, n=n: min(errors[:n])) for n in budgets}
    )


def share_below(ours: pd.Series, theirs: pd.Series) -> str:
    """How far one mean is below another, with a 95% interval from resampling the seeds."""
    means = [values.groupby("seed").mean().to_numpy() for values in (ours, theirs)]

    def share(a: np.ndarray, b: np.ndarray) -> float:
        return 1 - a.mean() / b.mean()

    found = stats.bootstrap(
        means, share, paired=True, vectorized=False, method="percentile", random_state=0
    )
    return "{:.0%} ({:.0%} to {:.0%})".format(share(*means), *found.confidence_interval)


def interval(values: pd.Series, digits: int = 2) -> str:
    """The mean and its 95% interval, over seeds."""
    means = values.groupby("seed").mean()
    return (
        f"{means.mean():.{digits}f} ± {means.sem() * stats.t.ppf(0.975, len(means) - 1):.{digits}f}"
    )


def _model_runs(arguments: Any, optimizers: Sequence[str], names: Any, most: int) -> pd.DataFrame:
    def run(name: tuple[str, str], optimizer: str, seed: int) -> dict[str, Any]:
        problem = models.problem(*name, arguments.data)
        return minimised(problem, optimizer, seed, 80 if optimizer == "gp" else most)

    return run_all(run, optimizers, names, arguments.seeds)


def _percent_above_best(found: pd.DataFrame) -> pd.DataFrame:
    return 100 * (found.div(found.iloc[:, -1].groupby("name").transform("min"), axis=0) - 1)


def real_models(arguments: Any) -> None:
    optimizers, budgets = ("aga", "tpe", "gp", "random"), (20, 40, 80, 300)
    names = models.TUNING if arguments.tuning else models.REPORTED
    runs = _model_runs(arguments, optimizers, names, budgets[-1])
    regret = _percent_above_best(least_errors(runs, budgets))
    header("Optimizer", *(f"Regret at {n}" for n in budgets), "Overhead, ms per trial")
    for name in optimizers:
        cells = [
            "" if (name, n) == ("gp", 300) else interval(regret.loc[name, n], 1) for n in budgets
        ]
        row(name, *cells, runs["overhead"][name].median())
    for rival, label in (("tpe", "tpe's"), ("gp", "gp's")):
        shares = [share_below(regret.loc["aga", n], regret.loc[rival, n]) for n in budgets]
        row(f"aga, below {label} by", *shares[:3], shares[3] * (rival == "tpe"), "")
    print()
    header("Regret at 20 / 40 / 80", *optimizers[:3])
    means = regret.groupby(["optimizer", "name"]).mean()
    for name in runs.index.unique("name"):
        row(name, *(" / ".join(f"{v:.1f}" for v in means.loc[o, name][:3]) for o in optimizers[:3]))


def ablation(arguments: Any) -> None:
    optimizers, budgets = ["aga", *ablations()], (20, 40, 80)
    runs = _model_runs(arguments, optimizers, models.REPORTED, budgets[-1])
    regret = _percent_above_best(least_errors(runs, budgets))
    header("Variant", *(f"More regret at {n}" for n in budgets))
    for name in ablations():
        row(name, *(interval(regret.loc[name, n] - regret.loc["aga", n], 1) for n in budgets))


def svm_accuracy(arguments: Any) -> None:
    optimizers, budgets = ("aga", "tpe", "cmaes", "random", "aga-paper", "pruned"), (50, 100, 300)
    runs = run_all(
        lambda *case: svm.search(*case, arguments.data), (*optimizers, "recipe", "shuffled"),
        svm.TUNING if arguments.tuning else svm.REPORTED, arguments.seeds,
    )  # fmt: skip
    found = least_errors(runs.drop(["recipe", "shuffled"]), budgets)
    regret = found.sub(found[300].groupby(["name", "seed"]).transform("min"), axis=0)
    header("Optimizer", *(f"Regret at {n}" for n in budgets), "Held-out %", "Scoring, s")
    for name in optimizers:
        held_out, seconds = runs.loc[name, ["held_out", "seconds"]].mean()
        row(name, *(interval(regret.loc[name, n]) for n in budgets), f"{held_out:.2f}", seconds)
    for rival in ("tpe", "cmaes"):
        shares = [share_below(regret.loc["aga", n], regret.loc[rival, n]) for n in budgets]
        row(f"aga, below {rival}'s by", *shares, "", "")
    held_out = runs["held_out"]
    print(
        "\nHeld-out, aga less the standard recipe:", interval(held_out["aga"] - held_out["recipe"])
    )
    chance = runs["majority"]["shuffled"]
    print(
        "With shuffled labels, less the majority's share:", interval(held_out["shuffled"] - chance)
    )


def two_objectives(arguments: Any) -> None:
    optimizers, budgets = ("aga", "tpe", "nsga2"), (100, 300)

    def run(name: str, optimizer: str, seed: int) -> dict[str, Any]:
        problem = fronts.problem(name, arguments.data)
        trials = optimize(
            problem.function, problem.space, direction=["minimize"] * 2, n_trials=budgets[-1],
            optimizer=_kind(optimizer), seed=seed,
        ).trials  # fmt: skip
        scores = trials[["score_0", "score_1"]].to_numpy()
        return {str(n): 100 * fronts.hypervolume(scores[:n], problem) for n in budgets}

    names = fronts.TUNING if arguments.tuning else fronts.REPORTED
    runs = run_all(run, optimizers, names, arguments.seeds)
    columns = list(product(map(str, budgets), optimizers))
    header("Hypervolume, %", *(f"{optimizer} at {n}" for n, optimizer in columns))
    for name in names:
        row(name, *(interval(runs[n][optimizer, name], 1) for n, optimizer in columns))


def standard_functions(arguments: Any) -> None:
    optimizers, budgets = ("aga", "tpe", "cmaes"), (50, 100, 300)
    names = functions.TUNING if arguments.tuning else functions.REPORTED

    def run(name: str, optimizer: str, seed: int) -> dict[str, Any]:
        return minimised(functions.problem(name, seed), optimizer, seed, budgets[-1])

    found = least_errors(run_all(run, optimizers, names, arguments.seeds), budgets)
    medians = found.groupby(["optimizer", "name"]).median()
    header("Median regret at 50 / 100 / 300", *optimizers)
    for name in names:
        row(name, *(" / ".join(f"{v:.3g}" for v in medians.loc[o, name]) for o in optimizers))


SECTIONS = {
    "models": real_models,
    "svm": svm_accuracy,
    "fronts": two_objectives,
    "functions": standard_functions,
    "ablation": ablation,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds tables/ and suite/")
    parser.add_argument("sections", nargs="*", help=f"by default {', '.join(SECTIONS)}")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--tuning", action="store_true", help="use the problems to tune on")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
    for section in arguments.sections or SECTIONS:
        print(f"\n## {section}\n")
        SECTIONS[section](arguments)


if __name__ == "__main__":
    main()
