"""scikit-learn's boosting and forests, kept as plain arrays. Stored models name these classes.

scikit-learn follows a tree's indices unchecked, so a file with its trees cannot be opened safely.
These arrays are checked before use, and do not change with its version.
"""

from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted, validate_data

from tuner.errors import InputError
from tuner.svm.compiler import compiled


@compiled
def _add_leaves(
    X: np.ndarray, roots: np.ndarray, nodes: np.ndarray, thresholds: np.ndarray,
    values: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """Trees whose leaves hold one value take the columns of `sums` in turn."""
    for tree in range(len(roots)):
        first = tree % sums.shape[1] if values.shape[1] == 1 else 0
        for row in range(len(X)):
            node = roots[tree]
            while nodes[node, 0] >= 0:
                node = nodes[node, 1 if X[row, nodes[node, 0]] <= thresholds[node] else 2]
            for output in range(values.shape[1]):
                sums[row, first + output] += values[node, output]


class _Trees(BaseEstimator):
    """Fitted, it has a row of `nodes_` (feature or -1, left child, right child) for each node."""

    def _keep(self, model: Any, trees: list[Any], offsets: np.ndarray) -> Self:
        """Each tree is its features, left children, right children, thresholds and values."""
        sizes = [len(tree[0]) for tree in trees]
        self.roots_, self.offsets_ = np.cumsum([0, *sizes[:-1]]), offsets
        features, left, right, self.thresholds_, self.values_ = map(
            np.concatenate, zip(*trees, strict=True)
        )
        starts = np.repeat(self.roots_, sizes)
        self.nodes_ = np.column_stack([features, left + starts, right + starts]).astype(np.int32)
        if is_classifier(self):
            self.classes_ = model.classes_
        return self

    def _sums(self, X: Any, dtype: type) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=dtype, reset=False)
        roots, nodes = _plain(self.roots_, np.int64), _plain(self.nodes_, np.int32)
        thresholds, values = _plain(self.thresholds_, float), _plain(self.values_, float)
        sums, size = np.tile(np.array(self.offsets_, float).ravel(), (len(X), 1)), len(nodes)
        if (
            (roots.ndim, nodes.shape, thresholds.shape) != (1, (size, 3), (size,))
            or values.shape not in ((size, 1), (size, sums.shape[1]))
            or not sums.shape[1]
            or not ((roots >= 0) & (roots < size)).all()
            or not _leads_to_leaves(nodes, X.shape[1])
        ):
            raise InputError("the model is damaged: its trees do not fit together")
        _add_leaves(_plain(X, float), roots, nodes, thresholds, values, sums)
        return sums


def _plain(array: Any, dtype: type) -> np.ndarray:
    """In the one layout that the loop is compiled for."""
    return np.require(array, dtype, ["C", "W", "E"])


def _leads_to_leaves(nodes: np.ndarray, n_features: int) -> bool:
    """Children must follow their parent, so that no path leaves the array or runs in a circle."""
    inner = np.flatnonzero(nodes[:, 0] >= 0)
    children = nodes[inner, 1:]
    are_later = (children > inner[:, None]) & (children < len(nodes))
    return bool(are_later.all() and (nodes[inner, 0] < n_features).all())


class _Boosting(_Trees):
    """Its parameters have the meanings and defaults of scikit-learn's histogram boosting."""

    def __init__(
        self,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int = 31,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        random_state: int | None = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.max_bins = max_bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        X, y = validate_data(self, X, y, dtype=np.float64)
        kind = (
            HistGradientBoostingClassifier if is_classifier(self) else HistGradientBoostingRegressor
        )
        # Stopping early holds out rows by class, which fails for a class of one row.
        model = kind(**self.get_params(), early_stopping=False).fit(X, y)
        # scikit-learn has no public way to these trees. A test compares the predictions.
        trees = [
            (
                np.where(n["is_leaf"], -1, n["feature_idx"]), n["left"], n["right"],
                n["num_threshold"], n["value"][:, None],
            )
            for n in (predictor.nodes for round_ in model._predictors for predictor in round_)
        ]  # fmt: skip
        return self._keep(model, trees, model._baseline_prediction.ravel())

    def work(self, n_rows: int, n_features: int, n_classes: int) -> float:
        """About the microseconds of a fit: Python's share of each leaf, and the histograms."""
        n_trees = self.max_iter * (n_classes if n_classes > 2 else 1)
        n_leaves = min(self.max_leaf_nodes, n_rows / self.min_samples_leaf)
        return n_trees * (100 + n_leaves * (40 + 0.5 * n_features) + 0.003 * n_rows * n_features)


class BoostingClassifier(ClassifierMixin, _Boosting):
    def predict_proba(self, X: Any) -> np.ndarray:
        sums = self._sums(X, np.float64)
        return expit(np.hstack([-sums, sums])) if sums.shape[1] == 1 else softmax(sums, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


class BoostingRegressor(RegressorMixin, _Boosting):
    def predict(self, X: Any) -> np.ndarray:
        return self._sums(X, np.float64)[:, 0]


class _Forest(_Trees):
    """scikit-learn's random forest, or with `extra` its extremely randomised trees."""

    def __init__(
        self,
        n_estimators: int = 100,
        extra: bool = False,
        max_features: float | str = "sqrt",
        min_samples_leaf: int = 1,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.extra = extra
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        from sklearn import ensemble

        X, y = validate_data(self, X, y, dtype=np.float32)
        params = self.get_params()
        family = "ExtraTrees" if params.pop("extra") else "RandomForest"
        kind = getattr(ensemble, family + ("Classifier" if is_classifier(self) else "Regressor"))
        model = kind(**params).fit(X, y)
        trees = [
            (
                t.feature,
                t.children_left,
                t.children_right,
                t.threshold,
                t.value[:, 0] / self.n_estimators,
            )
            for t in (member.tree_ for member in model.estimators_)
        ]
        return self._keep(model, trees, np.zeros(trees[0][-1].shape[1]))

    def work(self, n_rows: int, n_features: int, n_classes: int) -> float:
        """About the microseconds of a fit."""
        share = n_features**-0.5 if isinstance(self.max_features, str) else self.max_features
        return self.n_estimators * (500 + 0.3 * n_rows * n_features * min(share, 1))


class ForestClassifier(ClassifierMixin, _Forest):
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._sums(X, np.float32)

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


class ForestRegressor(RegressorMixin, _Forest):
    def predict(self, X: Any) -> np.ndarray:
        return self._sums(X, np.float32)[:, 0]
