"""ORL by person and image number, and how results are written."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tuner import InputError
from tuner.data import Dataset


class Split(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    def accuracy(self, model: Any) -> float:
        return 100 * model.fit(self.X_train, self.y_train).score(self.X_test, self.y_test)


class Experiment:
    def __init__(self, data: Dataset, out: Path, repeats: int) -> None:
        if data.schema.image_shape is None or len(data) != 400 or len(set(data.y)) != 40:
            raise InputError("ORL has 10 images of each of 40 people")
        self.images = data.X.reshape(40, 10, *data.X.shape[1:])
        self.out, self.repeats = out, repeats

    def split(self, people: Sequence[int], n_train: int = 5, seed: int | None = None) -> Split:
        """The first images of each person train, or with a seed a random few."""
        images = self.images[list(people)]
        if seed is not None:
            images = np.array(
                [np.random.default_rng([seed, n]).permutation(x) for n, x in enumerate(images)]
            )
        parts = images[:, :n_train], images[:, n_train:]
        X, y = (
            (np.concatenate(part) for part in parts),
            (np.repeat(people, p.shape[1]) + 1 for p in parts),
        )
        return Split(next(X), next(y), next(X), next(y))

    def draws_of_20(self) -> list[Split]:
        """Images 1 to 5 against 6 to 10, for random sets of 20 people."""
        draws = (np.random.default_rng(seed).permutation(40)[:20] for seed in range(self.repeats))
        return [self.split(sorted(people)) for people in draws]

    def table(self, name: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        lines = [header, ["---"] * len(header), *rows]
        (self.out / f"{name}.md").write_text(
            "".join(f"| {' | '.join(map(str, r))} |\n" for r in lines), "utf-8"
        )

    def save(self, name: str, figure: Figure) -> None:
        figure.savefig(self.out / f"{name}.png", dpi=100)

    def pictures(self, name: str, rows: Sequence[Sequence[tuple[str, np.ndarray]]]) -> None:
        """Rows of captioned images, each stretched from black to white."""
        width = max(map(len, rows))
        figure = Figure(figsize=(1.2 * width, 1.7 * len(rows)), layout="constrained")
        for line, plots in zip(rows, figure.subplots(len(rows), width, squeeze=False), strict=True):
            for axes in plots:
                axes.set_axis_off()
            for (caption, image), axes in zip(line, plots, strict=False):
                axes.imshow(image, cmap="gray")
                axes.set_title(caption, size=9)
        self.save(f"faces-{name}", figure)


def spread(values: Any, digits: int = 1) -> str:
    """The mean and the standard deviation."""
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"


def plot(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": x_label, "ylabel": y_label})
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def band(axes: Axes, x: Any, repeats: Any, label: str) -> None:
    """The mean of some curves, within one standard deviation."""
    mean, deviation = np.mean(repeats, axis=0), np.std(repeats, axis=0, ddof=1)
    (line,) = axes.plot(x, mean, label=label)
    axes.fill_between(
        x, mean - deviation, mean + deviation, color=line.get_color(), alpha=0.15, lw=0
    )
