"""The core paper: an adaptive GA for an SVM with the improved Gaussian kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

from papers.common import Experiment, Split, band, plot, spread
from tuner import AdaptiveGASearchCV, KernelSVC, load_space
from tuner.faces import Eigenfaces
from tuner.kernels import Gaussian, ImprovedGaussian
from tuner.preprocessing import RangeScaler

GENERATIONS = 20


def _paper_svm() -> Any:
    return make_pipeline(RangeScaler(), KernelSVC(ImprovedGaussian(0.73082, 30.2649), C=364.416))


def _scores(split: Split, count: int) -> Split:
    """The split on its training images' leading eigenfaces."""
    pca = Eigenfaces(count).fit(split.X_train)
    return split._replace(X_train=pca.transform(split.X_train), X_test=pca.transform(split.X_test))


def kernel_curves(experiment: Experiment) -> None:
    """(a) Both kernels"""
    figure, axes = plot("Distance", "Kernel value")
    distance = np.linspace(-2, 2, 401)
    for label, kernel in (
        ("improved, σ = 0.3, p = 0.2", ImprovedGaussian(0.3, 0.2)),
        ("Gaussian, σ = 0.3", Gaussian(0.3)),
    ):
        axes.plot(distance, kernel.of_squared_distance(distance**2), label=label)
    axes.legend(frameon=False, loc="upper left", fontsize=9)
    experiment.save("a-kernels", figure)


def _sweep(
    experiment: Experiment,
    name: str,
    label: str,
    values: Any,
    count: int,
    score: Callable[[Split, Any], float],
) -> None:
    splits = [experiment.split(range(20)), experiment.split(range(40)), *experiment.draws_of_20()]
    splits = [_scores(split, count) for split in splits]
    first, everyone, *draws = np.array(
        [[score(split, value) for value in values] for split in splits]
    )
    figure, axes = plot(label, "Test accuracy (%)")
    band(axes, values, draws, "20 people at random (± SD)")
    axes.plot(values, first, label="people 1 to 20")
    axes.plot(values, everyone, label="all 40")
    axes.legend(frameon=False, loc="lower right")
    experiment.save(name, figure)
    rows = zip(values, first, everyone, map(spread, np.transpose(draws)), strict=True)
    header = [label, "People 1 to 20", "All 40", "20 at random"]
    experiment.table(name, header, [[f"{v:g}", f"{a:.1f}", f"{b:.1f}", c] for v, a, b, c in rows])


def accuracy_by_components(experiment: Experiment) -> None:
    """(b) Accuracy against components, at the paper's σ, p and C"""

    def score(split: Split, count: int) -> float:
        cut = split._replace(X_train=split.X_train[:, :count], X_test=split.X_test[:, :count])
        return cut.accuracy(_paper_svm())

    _sweep(experiment, "b-components", "Components", range(4, 100, 2), 98, score)


def examples(experiment: Experiment) -> None:
    """(c) Faces recognised and missed"""
    split = experiment.split(range(20))
    scores = _scores(split, 54)
    named = _paper_svm().fit(scores.X_train, scores.y_train).predict(scores.X_test)
    chosen = np.flatnonzero(named == split.y_test)[::15], np.flatnonzero(named != split.y_test)[:7]
    rows = [
        [(f"s{split.y_test[n]} as s{named[n]}", split.X_test[n]) for n in part] for part in chosen
    ]
    experiment.pictures("c-examples", rows)


def accuracy_by_sigma(experiment: Experiment) -> None:
    """(e) The Gaussian kernel's accuracy against σ, at C = 95"""

    def score(split: Split, sigma: float) -> float:
        return split.accuracy(KernelSVC(Gaussian(sigma), C=95))

    _sweep(experiment, "e-sigma", "σ", np.arange(0.5, 12.1, 0.5), 54, score)


def _tuned(split: Split, space: str, seed: int, *, on_test: bool) -> tuple[float, dict[str, Any]]:
    """The test accuracy and the parameters of the winner of 20 generations of the paper's GA."""
    blueprint = load_space(space).blueprint(split.X_train.shape[1:])
    X, y, folds = split.X_train, split.y_train, StratifiedKFold(5, shuffle=True, random_state=seed)
    if on_test:
        folds = [(np.arange(len(y)), len(y) + np.arange(len(split.y_test)))]
        X, y = np.concatenate([X, split.X_test]), np.concatenate([y, split.y_test])
    tuner = AdaptiveGASearchCV(
        blueprint.estimator,
        blueprint.full_space(),
        optimizer="aga-paper",
        n_trials=30 * GENERATIONS,
        cv=folds,
        refit=False,
        n_jobs=-1,
        random_state=seed,
    ).fit(X, y)
    winner = tuner.trials_.query(f"generation < {GENERATIONS}")["score"].idxmax()
    params = tuner.cv_results_["params"][winner]
    accuracy = split.accuracy(blueprint.estimator.set_params(**params))
    return accuracy, {name.split("__")[-1]: value for name, value in params.items()}


def genetic_searches(experiment: Experiment) -> None:
    """(d) and (f) Repeated GA runs, and the improved kernel against the Gaussian"""
    protocols = {"tuned on the test images (optimistic)": True, "tuned by cross-validation": False}
    samples = {
        "people 1 to 20": [experiment.split(range(20))] * experiment.repeats,
        "20 people at random": experiment.draws_of_20(),
        "all 40, random halves": [
            experiment.split(range(40), seed=n) for n in range(experiment.repeats)
        ],
    }
    runs, summary = [], []
    for protocol, on_test in protocols.items():
        for sample, splits in samples.items():
            improved, plain = (
                [_tuned(split, space, seed, on_test=on_test) for seed, split in enumerate(splits)]
                for space in ("paper", "paper_gaussian")
            )
            if sample == "people 1 to 20":
                runs += [
                    [
                        protocol,
                        seed,
                        *(f"{value:.5g}" for value in params.values()),
                        f"{accuracy:.1f}",
                    ]
                    for seed, (accuracy, params) in enumerate(improved)
                ]
            ours, theirs = (
                np.array([accuracy for accuracy, _ in found]) for found in (improved, plain)
            )
            summary.append([protocol, sample, spread(ours), spread(theirs), spread(ours - theirs)])
    experiment.table(
        "d-runs", ["Protocol", "Seed", "σ", "p", "C", "Components", "Test accuracy"], runs
    )
    experiment.table(
        "f-kernels", ["Protocol", "People", "Improved", "Gaussian", "Difference"], summary
    )
