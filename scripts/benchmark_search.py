"""Compare optimizers per trial, and print the tables of docs/search-quality.md.

    python scripts/benchmark_search.py DATA_FOLDER [SECTION ...] [--seeds 10] [--tuning]

Within a seed, every optimizer gets the same split, folds, space and budget of distinct candidates.
"""

import argparse
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from benchmark_data import load
from joblib import Parallel, delayed
from scipy import stats
from sklearn.pipeline import Pipeline
from speed.timing import JOBS, header, row

from tuner import AdaptiveGA, KernelSVC, Real, compare, optimize, read_trials
from tuner.kernels import Gaussian
from tuner.optimizers.rates import AdaptiveRate
from tuner.preprocessing import TableEncoder

OPTIMIZERS = ("aga", "tpe", "cmaes", "random", "aga-paper")
BUDGETS = (50, 100, 300, 600)
MOST_ROWS = 600  # larger sets are sampled, to keep this affordable

#: The GA's settings were chosen on these problems, and are reported on all others.
TUNING = ["glass", "statlog", "wine", "svmguide2", "sonar"]
TUNING_FUNCTIONS = ["sphere-5", "rastrigin-6", "ellipsoid-8"]
SECTIONS = {
    "improved_gaussian": [
        "iris",
        "breast_cancer",
        "ionosphere",
        "vowel",
        "vehicle",
        "credit",
        "digits",
        "segment",
    ],
    "kernels": ["breast_cancer", "ionosphere", "vowel"],
    "boosting": ["ionosphere", "breast_cancer"],
    "functions": ["rosenbrock-5", "ackley-8", "griewank-10", "levy-6"],
}

BOOSTING = """
model = "sklearn.ensemble:GradientBoostingClassifier"
[parameters]
n_estimators = { low = 5, high = 40, log = true }
learning_rate = { low = 0.01, high = 1.0, log = true }
max_depth = { low = 1, high = 5 }
min_samples_leaf = { low = 1, high = 50, log = true }
subsample = { low = 0.3, high = 1.0 }
max_features = { low = 0.05, high = 0.5 }
"""


def _levy(z: np.ndarray) -> float:
    w = z / 2
    middle = w[:-1] ** 2 * (1 + 10 * np.sin(np.pi * (w[:-1] + 1) + 1) ** 2)
    return (
        np.sin(np.pi * w[0]) ** 2 + middle.sum() + w[-1] ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    )


#: Each is least, 0, at z = 0.
FUNCTIONS = {
    "sphere": lambda z: z @ z,
    "ellipsoid": lambda z: z**2 @ 100 ** np.linspace(0, 1, len(z)),
    "rastrigin": lambda z: np.sum(z**2 + 10 - 10 * np.cos(2 * np.pi * z)),
    "rosenbrock": lambda z: np.sum(100 * (z[1:] + 1 - (z[:-1] + 1) ** 2) ** 2 + z[:-1] ** 2),
    "ackley": lambda z: (
        20 + np.e - 20 * np.exp(-np.sqrt(np.mean(z**2))) - np.exp(np.cos(10 * np.pi * z).mean())
    ),
    "griewank": lambda z: (
        1 + 2.5 * z @ z - np.prod(np.cos(100 * z / np.sqrt(np.arange(len(z)) + 1)))
    ),
    "levy": _levy,
}


def function_run(name: str, optimizer: str, seed: int) -> dict[str, Any]:
    kind, size = name.split("-")
    optimum = np.random.default_rng(seed).uniform(-3, 3, int(size))
    result = optimize(
        lambda params: -float(FUNCTIONS[kind](np.array(list(params.values())) - optimum)),
        {f"x{n}": Real(-5, 5) for n in range(int(size))},
        n_trials=BUDGETS[-1],
        optimizer=optimizer,
        seed=seed,
    )
    return {"scores": result.trials["score"].tolist()}


def _recipe() -> tuple[Pipeline, dict[str, Any]]:
    """Standardised features, a Gaussian SVM, and the 110-point grid of LIBSVM's guide."""
    grid = {
        "svm__C": [2.0**power for power in range(-5, 16, 2)],
        "svm__kernel__sigma": [(0.5 / 2.0**power) ** 0.5 for power in range(-15, 4, 2)],
    }
    return Pipeline([("scale", TableEncoder("standard")), ("svm", KernelSVC(Gaussian()))]), grid


def model_run(section: str, name: str, optimizer: str, seed: int, folder: Path) -> dict[str, Any]:
    data = load(name, folder)
    if len(data) > MOST_ROWS:
        data = data.take(np.random.default_rng(seed).permutation(len(data))[:MOST_ROWS])
    y = np.random.default_rng(seed).permutation(data.y) if optimizer == "shuffled" else data.y
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "boosting.toml").write_text(BOOSTING)
        space = Path(scratch, "boosting.toml") if section == "boosting" else section
        runs = compare(
            (data.X if data.schema.text_features else data.X.to_numpy(), y),
            spaces={"space": _recipe() if optimizer == "recipe" else space},
            optimizers={"recipe": "grid", "pruned": "aga", "shuffled": "aga"}.get(
                optimizer, optimizer
            ),
            trials=100 if section == "boosting" or optimizer == "shuffled" else BUDGETS[-1],
            cv=3 if section == "boosting" else 5,
            prune=optimizer == "pruned",
            repeats=1,
            seed=seed,
            jobs=1,
            out=Path(scratch, "out"),
            report=False,
        ).runs
        trials = read_trials(Path(scratch, "out/runs/repeat-0/0"))
    return {
        "scores": (100 * trials["score"].fillna(0)).tolist(),
        "held_out": 100 * runs["test_score"][0],
        "majority": 100 * pd.Series(y).value_counts(normalize=True).max(),
        "seconds": trials["seconds"].sum(),
    }


def one_run(section: str, name: str, optimizer: str, seed: int, folder: Path) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    if section == "functions":
        run = function_run(name, optimizer, seed)
    else:
        run = model_run(section, name, optimizer, seed, folder)
    return {"name": name, "optimizer": optimizer, "seed": seed} | run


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


def report(section: str, runs: pd.DataFrame) -> None:
    runs = runs.set_index(["optimizer", "name", "seed"])
    rivals = runs.drop(["recipe", "shuffled"], errors="ignore")
    budgets = BUDGETS[:2] if section == "boosting" else BUDGETS
    found = pd.DataFrame(
        {n: rivals["scores"].map(lambda scores, n=n: max(scores[:n])) for n in budgets}
    )
    optimizers, names = (rivals.index.unique(level) for level in ("optimizer", "name"))
    if section == "functions":
        header("Median regret at 100 / 300 / 600", *optimizers)
        for name in names:
            medians = -found.xs(name, level="name").groupby("optimizer").median()
            row(name, *(" / ".join(f"{v:.3g}" for v in medians.loc[o, 100:]) for o in optimizers))
        return
    regret = found.rsub(found[budgets[-1]].groupby(["name", "seed"]).transform("max"), axis=0)
    header("Optimizer", *(f"Regret at {n}" for n in budgets), "Held-out %", "Scoring, s")
    for optimizer in optimizers:
        cells = [interval(regret.loc[optimizer, n]) for n in budgets]
        held_out, seconds = runs.loc[optimizer, ["held_out", "seconds"]].mean()
        row(optimizer, *cells, f"{held_out:.2f}", seconds)
    if "recipe" in runs.index:
        for rival in ("tpe", "cmaes", "random"):
            below = share_below(regret.loc["aga", 300], regret.loc[rival, 300])
            print(f"\naga's regret at 300 is below {rival}'s by {below}")
        print()
        header(
            "Data",
            "aga's regret at 300",
            "tpe's",
            "cmaes's",
            "Held-out %",
            "Standard recipe",
            "Labels shuffled",
            "Majority class",
        )
        means, regrets = (
            runs[["held_out", "majority"]].groupby(["optimizer", "name"]).mean(),
            regret[300].groupby(["optimizer", "name"]).mean(),
        )
        for name in names:
            scores = [means["held_out"][o, name] for o in ("aga", "recipe", "shuffled")]
            row(
                name,
                *(regrets[o, name] for o in OPTIMIZERS[:3]),
                *(f"{s:.2f}" for s in scores),
                means["majority"]["aga", name],
            )
        print(
            "\nHeld-out, aga less the recipe:",
            interval(runs["held_out"]["aga"] - runs["held_out"]["recipe"]),
        )


ABLATIONS = {
    "aga": {},
    "no screening": {"surplus": 1},
    "no bonus on plateaus": {"curiosity": (0.1, 0.1)},
    "no differential step": {"differential": (0, 0)},
    "no cap on ties": {"most_ties": 20},
    "an even wheel": {"pressure": 0},
    "fixed Pc and Pm": {
        "crossover_rate": AdaptiveRate(0.7, 0.7, 0.7),
        "mutation_rate": AdaptiveRate(0.2, 0.2, 0.2),
    },
}


def ablation(folder: Path, seeds: int) -> None:
    """The best CV score without each part, less that of the whole, on the tuning problems."""
    data = {name: (rows.X.to_numpy(), rows.y) for name in TUNING for rows in [load(name, folder)]}
    variants = {name: type("Variant", (AdaptiveGA,), parts) for name, parts in ABLATIONS.items()}
    found = compare(
        data, spaces="improved_gaussian", optimizers=variants, trials=300, repeats=seeds
    )
    runs = found.runs.rename(columns={"repeat": "seed"})
    runs = runs.assign(early=[curve[:100][-1] for curve in found.curves])
    scores = 100 * runs.set_index(["optimizer", "data", "seed"])[["early", "cv_score"]]
    header("Variant", "Points at 100 trials", "At 300")
    for name in list(ABLATIONS)[1:]:
        row(name, *(interval(gain) for _, gain in (scores.loc[name] - scores.loc["aga"]).items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    parser.add_argument(
        "sections", nargs="*", help=f"ablation, or by default {', '.join(SECTIONS)}"
    )
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--tuning", action="store_true", help="use the problems to tune on")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
    for section in arguments.sections or SECTIONS:
        if section == "ablation":
            ablation(arguments.data, arguments.seeds)
            continue
        tuning = TUNING_FUNCTIONS if section == "functions" else TUNING
        extras = ("pruned", "recipe", "shuffled") if section == "improved_gaussian" else ()
        runs = Parallel(JOBS)(
            delayed(one_run)(section, name, optimizer, seed, arguments.data)
            for seed in range(arguments.seeds)
            for name in (tuning if arguments.tuning else SECTIONS[section])
            for optimizer in (*OPTIMIZERS, *extras)
        )
        print(f"\n## {section}\n")
        report(section, pd.DataFrame(runs))


if __name__ == "__main__":
    main()
