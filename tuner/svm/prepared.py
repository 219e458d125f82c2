"""A fold laid out once for the solver, so that each candidate costs only the solver's own work."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from tuner.preprocessing import UnitDistanceScaler
from tuner.scoring.predictions import Predictions, best_rival
from tuner.svm import solver, votes
from tuner.svm.base import KernelMachine, Solution, Targets, dense
from tuner.svm.gram import Points, Rows
from tuner.svm.tables import KernelTable


class FoldFit(NamedTuple):
    """A model solved on a fold's training rows. It gives what `fit` and `predict` would."""

    model: KernelMachine
    solution: Solution
    targets: Targets
    validation: Rows

    @property
    def cap_message(self) -> str:
        return "" if self.solution.machine.converged else self.model.cap_message()

    @property
    def n_support(self) -> int:
        return int(np.count_nonzero(self.solution.machine.betas.any(axis=0)))

    def predictions(self) -> Predictions:
        """Those for the validation rows."""
        gram, points, starts, machine, max_values = self.solution
        queries = Points(self.validation, points.centre)
        tallies = solver.decide(gram, points, starts, machine, queries, max_values)
        return self.model.read_tallies(tallies[..., : len(queries)], self.targets)

    def tie_break(self, margins: np.ndarray, positions: np.ndarray, shares: np.ndarray) -> float:
        """A smooth accuracy that orders equal scores. `positions` are the true classes', or -1."""
        if self.solution.machine.is_one_against_rest:  # what counts is the lead over the best other
            margins = margins - best_rival(margins)
        return float(votes.smooth_accuracy(margins, positions, shares))

    def estimator(self, train: Any) -> KernelMachine:
        """The model as if `fit` had been given `train`, from which it takes the columns' names."""
        if hasattr(train, "columns"):
            validate_data(self.model, train, skip_check_array=True)
        return self.model.adopt(self.solution, self.targets)


class PreparedFold:
    """Checked training and validation rows, for any model of the same class as `kind`."""

    def __init__(
        self, kind: KernelMachine, train: Any, y: Any, validation: Any, sample_weight: Any = None
    ) -> None:
        self._train, self._validation = _checked(train), _checked(validation)
        self.width = self._train.n_features
        y = check_array(column_or_1d(y), ensure_2d=False, dtype=None, input_name="y")
        self._targets = kind.targets_of(y, sample_weight)
        self._factors = UnitDistanceScaler.leading_factors(self._train.matrix).tolist()

    def fit(
        self, model: KernelMachine, table: KernelTable, width: int, unit_distance: bool
    ) -> FoldFit:
        """Solve on the first `width` columns, scaled if asked as by `UnitDistanceScaler`.

        Both cost nothing here: the solver applies them as it packs its rows.
        """
        factor = self._factors[width - 1] if unit_distance else 1.0
        points = Points(Rows(self._train.matrix, self._targets.order, width, factor))
        validation = Rows(self._validation.matrix, self._validation.order, width, factor)
        return FoldFit(model, model.solve(points, self._targets, table), self._targets, validation)


def _checked(X: Any) -> Rows:
    """scikit-learn's check is slow to find nothing wrong, so it sees only what is in doubt."""
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f"
    if not (is_plain and np.isfinite(X.sum())):
        X = dense(check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X"))
    return Rows.of(X)
