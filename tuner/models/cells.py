"""An SVM whose cost grows about as its rows do. Stored models name these classes.

The rows are halved along their leading principal direction, again and again, and each cell gets an
SVM of its own (as in liquidSVM; Steinwart and Thomann, 2017). The halves overlap, and a row to
predict that lies in the overlap gets a blend of both sides, so that no seam shows.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, validate_data

from tuner import stopping
from tuner.errors import InputError
from tuner.kernels import DistanceKernel
from tuner.preprocessing import UnitDistanceScaler, row_blocks
from tuner.scoring.predictions import Predictions
from tuner.svm import KernelSVC, KernelSVR
from tuner.svm.base import as_kernel, dense

CELL_ROWS = 4000  # in its two largest classes, since classes are solved in pairs
_MOST_ROWS = 20_000  # in all of its classes
_HALF = 0.55  # of the rows go to each side of a cut
_DIRECTION_ROWS = 1000
#: If the leading direction holds less of the variance than this, a cut parts many rows from their
#: neighbours. Cells then grow as the square of the shortfall, up to so many times.
_CLEAR_DIRECTION, _MOST_GROWTH = 0.2, 4
#: Denser rows want a narrower kernel, so a cell is magnified by this power of how much smaller it
#: is than the whole. Settings that were found on a sample then suit it.
_ZOOM = 0.75
_SURE = 1.5  # the margin of a cell's only class, and against a class that it lacks


def fits_one_cell(y: np.ndarray, has_classes: bool, growth: float = 1) -> bool:
    """With `growth`, a cell may be so many times its usual size."""
    most = growth * CELL_ROWS
    if len(y) <= most or len(y) > growth * _MOST_ROWS or not has_classes:
        return len(y) <= most
    return bool(np.sort(np.unique(y, return_counts=True)[1])[-2:].sum() <= most)


def in_cells(model: Any, y: np.ndarray) -> Any:
    """Our SVM in cells, if these rows are too many for one. Any other model as it is."""
    if type(model) not in (KernelSVC, KernelSVR) or fits_one_cell(y, is_classifier(model)):
        return model
    return (CellSVC if is_classifier(model) else CellSVR)(model)


def n_cells(model: Any) -> int:
    return len(model.cells_) if isinstance(model, Cells) else 1


def n_support(model: Any) -> int | None:
    """The number of a fitted SVM's support vectors, in all of its cells. None for other models."""
    if isinstance(model, Cells):
        return sum(n_support(cell) or 0 for cell in model.cells_)
    return (
        len(model.support_) if hasattr(model, "dual_coef_") and hasattr(model, "support_") else None
    )


def an_svm_of(model: Any) -> Any:
    """Of a model in cells, the first that has an SVM. Any other model as it is."""
    cells = model.cells_ if isinstance(model, Cells) else ()
    return next((cell for cell in cells if hasattr(cell, "kernel_")), model)


class Cells(BaseEstimator):
    """What the classifier and the regressor share.

    Attributes
    ----------
    is_cell_ : shape (n_nodes,)
        The tree, each cut followed by its lower and then its upper side.
    cuts_ : shape (n_cuts, n_features + 1)
        The weights and the constant that give a row's share in the upper side, from 0 to 1.
    cells_ : list
        Each cell's SVM, or the target if its rows all have the same.
    zooms_ : shape (n_cells,)
        What each cell's rows are multiplied by.
    cap_message_ : str
        Empty unless the solver stopped at `max_iter` in some cell.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, svm: Any) -> Self:
        self.cells_: list[Any] = []
        self.cap_message_ = ""
        is_cell, cuts, zooms = [], [], []
        pending = [np.random.default_rng(0).permutation(len(y))]
        power = _ZOOM if isinstance(as_kernel(svm.kernel), DistanceKernel) else 0
        unit = UnitDistanceScaler.factor_for(X[pending[0][:CELL_ROWS]])
        while pending:
            stopping.check()
            rows = pending.pop()
            is_pure = (y[rows] == y[rows[0]]).all()
            direction, growth = _leading_direction(X[rows[:_DIRECTION_ROWS]])
            is_cell.append(is_pure or fits_one_cell(y[rows], is_classifier(self), growth))
            if not is_cell[-1]:
                cut, lower, upper = _halve(X, rows, direction)
                cuts.append(cut)
                pending += [upper, lower]
            elif is_pure:
                zooms.append(1.0)
                self.cells_.append(y[rows[0]].item())
            else:
                own = X[rows]
                zooms.append(_zoom(own, unit, power))
                cell = clone(svm)
                if not cell.fit_checked(own * zooms[-1], y[rows], weights[rows]):
                    self.cap_message_ = cell.cap_message()
                # The solver works in single precision, and these are nearly all of a model's size.
                cell.support_vectors_ = cell.support_vectors_.astype(np.float32)
                self.cells_.append(cell)
        self.is_cell_, self.cuts_, self.zooms_ = np.array(is_cell), np.array(cuts), np.array(zooms)
        return self

    def _answer(self, cell: Any, X: np.ndarray) -> np.ndarray:
        """One cell's numbers for some rows, shape (n_rows, width)."""
        raise NotImplementedError

    def _blend(self, X: Any, width: int) -> np.ndarray:
        X = validate_data(self, dense(X), dtype=np.float64, reset=False)
        n_leaves = np.count_nonzero(self.is_cell_)
        if not len(self.cells_) == len(self.zooms_) == len(self.cuts_) + 1 == n_leaves:
            raise InputError("the model is damaged: its cells do not fit together")
        cuts, cells = iter(self.cuts_), zip(self.cells_, self.zooms_, strict=True)
        total, pending = np.zeros((len(X), width)), [(np.arange(len(X)), np.ones(len(X)))]
        for is_cell in self.is_cell_:
            rows, shares = pending.pop()
            if is_cell:
                cell, zoom = next(cells)
                if len(rows):
                    total[rows] += shares[:, None] * self._answer(cell, X[rows] * zoom)
            else:
                cut = next(cuts)
                upper = (X[rows] @ cut[:-1] + cut[-1]).clip(0, 1)
                pending += [(rows[s > 0], (shares * s)[s > 0]) for s in (upper, 1 - upper)]
        return total


def _zoom(rows: np.ndarray, unit: float, power: float) -> float:
    """Rows that differ only by rounding are not magnified until that shows."""
    return float(min(UnitDistanceScaler.factor_for(rows) / unit, 1e3) ** power)


def _leading_direction(some: np.ndarray) -> tuple[np.ndarray, float]:
    """The direction, and how much a cell of such rows may grow."""
    some = some - some.mean(axis=0)
    _, (length,), (direction,) = randomized_svd(some, 1, n_oversamples=3, n_iter=4, random_state=0)
    shortfall = _CLEAR_DIRECTION * np.square(some).sum() / (length**2 or 1)
    return direction, float(np.clip(shortfall**2, 1, _MOST_GROWTH))


def _halve(X: np.ndarray, rows: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, ...]:
    """A cut, and the rows of its two sides. `rows` are in random order, and stay so."""
    places = np.concatenate([X[rows[block]] @ direction for block in row_blocks(len(rows))])
    order, count = np.argsort(places, kind="stable"), int(_HALF * len(rows))
    start, end = places[order[-count]], places[order[count - 1]]
    width = max(end - start, 1e-6 * np.abs(places).max(), 1e-100)  # copies of a row may fill it
    cut = np.append(direction / width, 0.5 - (start + end) / 2 / width)
    return cut, rows[np.sort(order[:count])], rows[np.sort(order[-count:])]


class CellSVC(ClassifierMixin, Cells):
    """`estimator` is a `KernelSVC`."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, dense(X), y, dtype=np.float64)
        self.classes_, codes = np.unique(y, return_inverse=True)
        # By all rows, or a cell would make much of whatever is rare in it.
        weights = compute_sample_weight(self.estimator.class_weight, y)
        return self._fit(X, codes, weights, clone(self.estimator).set_params(class_weight=None))

    @property
    def is_one_against_rest(self) -> bool:
        """A cell of one or two classes would vouch for them, however strange the row."""
        return all(getattr(cell, "is_one_against_rest", False) for cell in self.cells_)

    def _answer(self, cell: Any, X: np.ndarray) -> np.ndarray:
        margins = np.full((len(X), len(self.classes_)), -_SURE)
        if isinstance(cell, int):
            margins[:, cell] = _SURE
        else:
            margins[:, cell.classes_] = cell.margins(X)
        return margins

    def margins(self, X: Any) -> np.ndarray:
        """As those of `KernelSVC`."""
        check_is_fitted(self)
        return self._blend(X, len(self.classes_))

    def decision_function(self, X: Any) -> np.ndarray:
        margins = self.margins(X)
        return margins[:, 1] if len(self.classes_) == 2 else margins

    def predict_all(self, X: Any) -> Predictions:
        margins = self.margins(X)
        return Predictions(self.classes_[margins.argmax(axis=1)], self.classes_, margins)

    def predict(self, X: Any) -> np.ndarray:
        return self.predict_all(X).labels


class CellSVR(RegressorMixin, Cells):
    """`estimator` is a `KernelSVR`."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, dense(X), y, dtype=np.float64, y_numeric=True)
        return self._fit(X, y.astype(float), np.ones(len(y)), self.estimator)

    def _answer(self, cell: Any, X: np.ndarray) -> np.ndarray:
        return np.full((len(X), 1), cell) if isinstance(cell, float) else cell.predict(X)[:, None]

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._blend(X, 1)[:, 0]
