"""Problems of two objectives, both to be made least, and the hypervolume of what is found."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quality import models
from tuner import Real


class TwoObjectives(NamedTuple):
    function: Callable[[dict[str, Any]], tuple[float, float]]
    space: dict[str, Any]
    #: The hypervolume is the share of the box between these corners that the trials dominate.
    ideal: tuple[float, float]
    reference: tuple[float, float]


def _zdt(shape: Callable[[float, float], float], x: np.ndarray) -> tuple[float, float]:
    """Zitzler, Deb and Thiele (2000)."""
    g = 1 + 9 * x[1:].mean()
    return x[0], g * shape(x[0] / g, x[0])


def _dtlz2(x: np.ndarray) -> tuple[float, float]:
    radius = 1 + np.square(x[1:] - 0.3).sum()  # moved off the centre, where aga looks first
    return radius * np.cos(x[0] * np.pi / 2), radius * np.sin(x[0] * np.pi / 2)


def _fonseca(x: np.ndarray) -> tuple[float, float]:
    z, shift = 6 * x - 2, len(x) ** -0.5
    return 1 - np.exp(-np.square(z - shift).sum()), 1 - np.exp(-np.square(z + shift).sum())


def _kursawe(x: np.ndarray) -> tuple[float, float]:
    z = 10 * x - 5
    first = -10 * np.exp(-0.2 * np.hypot(z[:-1], z[1:])).sum()
    return first, (np.abs(z) ** 0.8 + 5 * np.sin(z**3)).sum()


def _broken(ratio: float, first: float) -> float:
    return 1 - ratio**0.5 - ratio * np.sin(10 * np.pi * first)


#: Name -> function of the unit cube, dimensions, and the two corners.
FUNCTIONS = {
    "zdt1": (partial(_zdt, lambda ratio, _: 1 - ratio**0.5), 6, (0, 0), (1.1, 3)),
    "zdt2": (partial(_zdt, lambda ratio, _: 1 - ratio**2), 8, (0, 0), (1.1, 3)),
    "zdt3": (partial(_zdt, _broken), 10, (0, -0.8), (1.1, 3)),
    "dtlz2": (_dtlz2, 6, (0, 0), (1.1, 1.1)),
    "fonseca": (_fonseca, 3, (0, 0), (1, 1)),
    "kursawe": (_kursawe, 3, (-20, -12), (-14, 1)),
}
TUNING = ["zdt1", "fonseca", "lightgbm on concrete", "svr on concrete"]
REPORTED = ["zdt2", "zdt3", "dtlz2", "kursawe", "lightgbm on airfoil", "svr on power_plant"]


def _error_and_leaves(rows: models.Rows, params: dict[str, Any]) -> tuple[float, float]:
    model = models.fit_lightgbm(rows, params)
    n_leaves = sum(tree["num_leaves"] for tree in model.dump_model()["tree_info"])
    return rows.error(model.predict(rows.X_new, num_threads=1)), n_leaves


def _error_and_support(rows: models.Rows, params: dict[str, Any]) -> tuple[float, float]:
    model, X_new = models.fit_svr(rows, params)
    return rows.error(model.predict(X_new)), len(model.support_)


def problem(name: str, folder: Path) -> TwoObjectives:
    if name in FUNCTIONS:
        function, size, *corners = FUNCTIONS[name]
        space = {f"x{n}": Real(0, 1) for n in range(size)}
        return TwoObjectives(lambda p: function(np.array(list(p.values()))), space, *corners)
    model, table = name.split(" on ")
    function, most = (_error_and_support, 300) if model == "svr" else (_error_and_leaves, 1000)
    space = models.MODELS[model][1]
    return TwoObjectives(partial(function, models.rows_of(table, folder)), space, (0, 0), (1, most))


def hypervolume(scores: np.ndarray, problem: TwoObjectives) -> float:
    ideal, reference = np.array(problem.ideal), np.array(problem.reference)
    points = ((scores[np.isfinite(scores[:, 0])] - ideal) / (reference - ideal)).clip(max=1)
    x, y = points[points[:, 0].argsort()].T
    return float(np.diff(x, append=1) @ (1 - np.minimum.accumulate(y)))
