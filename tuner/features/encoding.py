"""`ColumnEncoder`: a table's columns as features in which distance means something."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tuner.columns import as_table, numbers_in, positions_of, text_columns
from tuner.errors import InputError
from tuner.features import categories, cuts
from tuner.features.targets import Target
from tuner.preprocessing import row_blocks

ENCODINGS = ("scaled", "ranks", "steps", "splits", "codes")
_RANK_KNOTS = 65
_SPLITS_SPREAD = 0.3  # of that of all other features together
_SPREAD_ROWS = 10_000


class ColumnEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, categories and gaps into a DataFrame of features.

    A feature is named ``column:number``, from which `ColumnWeights` knows its column. A missing
    number becomes the median, and is marked. An extreme one is drawn in, so that it does no harm.

    Parameters
    ----------
    encoding : "scaled", "ranks", "steps", "splits" or "codes"
        What a number becomes: itself on a common scale; its rank; itself and a ramp from 0 to 1
        between each two of its quantiles; or those and the splits of a few decision trees.
        "codes" is for trees: it is "scaled", with one number for a category instead of indicators.
    random_state : int

    The target is needed for "splits", and for columns of over 40 categories. Floating-point
    targets are taken for a quantity, and others for classes.
    """

    def __init__(self, encoding: str = "splits", random_state: int | None = 0) -> None:
        self.encoding = encoding
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Unlike `transform`, this gives no row a category's mean that includes its own target."""
        if self.encoding not in ENCODINGS:
            raise InputError(
                f"encoding must be one of {', '.join(ENCODINGS)}, not {self.encoding!r}"
            )
        if y is None and self.encoding == "splits":
            raise InputError(
                "the encoding 'splits' requires y to be passed, but the target y is None"
            )
        table, random = as_table(X), np.random.default_rng(self.random_state)
        target = None if y is None else Target.of(y)
        self.columns_, self.n_features_in_ = table.columns.tolist(), table.shape[1]
        self.categories_ = {
            name: categories.known_categories(table[name]) for name in text_columns(table)
        }
        if self.encoding == "codes" and target is not None:
            self._order_categories(table, target)
        numbers = numbers_in(table, self.categories_)
        scaled = self._fit_numbers(numbers)
        others, sources = self._marks_and_categories(
            table, numbers, self._fit_means(table, target, random)
        )

        is_stepped = self.encoding in ("steps", "splits")
        levels = np.linspace(0, 1, _RANK_KNOTS if self.encoding == "ranks" else 0)
        self.knots_ = np.quantile(scaled, levels, axis=0).T if scaled.size else np.empty((0, 0))
        self.steps_ = cuts.quantile_steps(scaled) if is_stepped else np.empty((0, 4))
        self.splits_ = np.empty((0, 3))
        if self.encoding == "splits" and target is not None:
            self._fit_splits(scaled, others, target, random)
        self.names_ = self._names(sources)
        return self._frame(scaled, others, table)

    def _order_categories(self, table: pd.DataFrame, target: Target) -> None:
        """Many categories stay in the order of their counts: their means would be mostly noise."""
        for name, known in self.categories_.items():
            if len(known) <= categories.MOST_INDICATORS:
                self.categories_[name] = categories.by_target(table[name], known, target.values)

    def _fit_splits(
        self, scaled: np.ndarray, others: np.ndarray, target: Target, random: np.random.Generator
    ) -> None:
        self.splits_ = cuts.tree_splits(np.hstack([scaled, others], dtype="f4"), target, random)
        some = slice(None, None, 1 + len(scaled) // _SPREAD_ROWS)
        *rest, own = (part.var(axis=0).sum() for part in self._parts(scaled[some], others[some]))
        self.splits_[:, 2] *= _SPLITS_SPREAD * np.sqrt(sum(rest) / own) if own else 0

    def transform(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        table = as_table(X, self.columns_)
        numbers = numbers_in(table, self.categories_)
        means = {
            name: rows[positions_of(table[name], self.categories_[name])]
            for name, rows in self.means_.items()
        }
        scaled = self._scaled(numbers)
        others, _ = self._marks_and_categories(table, numbers, means)
        return self._frame(scaled, others, table)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.names_.split("\n"), dtype=object)

    def width_for(self, table: pd.DataFrame) -> int:
        """The most features that it would make of a table, beside a bounded number of cuts."""
        counts = [table[name].nunique(dropna=False) for name in text_columns(table)]
        most = categories.MOST_INDICATORS + categories.MOST_MEANS
        if self.encoding == "codes":
            counts = [1 + categories.MOST_MEANS * (n > categories.MOST_INDICATORS) for n in counts]
        return int(table.shape[1] + sum(min(count, most) - 1 for count in counts))

    def _fit_numbers(self, numbers: np.ndarray) -> np.ndarray:
        is_missing = np.isnan(numbers)
        self.gaps_ = np.flatnonzero(is_missing.any(axis=0) & ~is_missing.all(axis=0))
        ordered = np.sort(np.where(is_missing.all(axis=0), 0, numbers), axis=0)
        columns = np.arange(numbers.shape[1])
        last = (len(numbers) - 1 - is_missing.sum(axis=0)).clip(min=0)
        low, self.fill_, high = (
            ordered[np.rint(q * last).astype(int), columns] for q in (0.025, 0.5, 0.975)
        )
        self.reach_ = np.where(high > low, 1.5 * (high - low), np.inf)
        self.fences_ = np.array([low - self.reach_, high + self.reach_])
        self.scale_ = np.ones(len(columns))
        centred = self._scaled(numbers)
        # Between the standard deviation, which inflates a nearly constant column, and the range.
        spread = np.sqrt(centred.std(axis=0)) * np.sqrt(np.ptp(centred, axis=0))
        self.scale_ = np.where(spread > 0, spread, np.inf) / 0.55
        return centred / self.scale_

    def _scaled(self, numbers: np.ndarray) -> np.ndarray:
        """Beyond the fences a number grows only as its logarithm, which keeps the order."""
        filled = np.where(np.isnan(numbers), self.fill_, numbers)
        inside = filled.clip(*self.fences_)
        rows, columns = np.nonzero(inside != filled)
        excess, unit = filled[rows, columns] - inside[rows, columns], self.reach_[columns] / 10
        inside[rows, columns] += unit * np.arcsinh(excess / unit)
        return (inside - self.fill_) / self.scale_

    def _fit_means(
        self, table: pd.DataFrame, target: Target | None, random: np.random.Generator
    ) -> dict[str, np.ndarray]:
        self.means_: dict[str, np.ndarray] = {}
        own = {}
        for name, known in self.categories_.items():
            if target is not None and len(known) > categories.MOST_INDICATORS:
                largest = np.argsort(-target.values.var(axis=0))[: categories.MOST_MEANS]
                values, positions = target.values[:, largest], positions_of(table[name], known)
                self.means_[name] = categories.target_means(positions, len(known), values)
                own[name] = categories.cross_fitted_means(table[name], known, values, random)
        return own

    def _marks_and_categories(
        self, table: pd.DataFrame, numbers: np.ndarray, means: dict[str, np.ndarray]
    ) -> tuple[np.ndarray, list[str]]:
        """The features that every encoding has, and the column of each."""
        numeric = self._numeric_names()
        blocks, sources = [0.5 * np.isnan(numbers[:, self.gaps_])], [numeric[n] for n in self.gaps_]
        encode = categories.codes if self.encoding == "codes" else categories.indicators
        for name, known in self.categories_.items():
            block = encode(positions_of(table[name], known), len(known))
            blocks.append(np.hstack([block, means[name]]) if name in means else block)
            sources += [name] * blocks[-1].shape[1]
        return np.hstack(blocks, dtype=np.float32), sources

    def _parts(self, scaled: np.ndarray, others: np.ndarray) -> list[np.ndarray]:
        """All features, in their order."""
        return [*self._of_numbers(scaled), others, self._of_splits(np.hstack([scaled, others]))]

    def _of_numbers(self, scaled: np.ndarray) -> list[np.ndarray]:
        """A feature for each number, and then its steps."""
        plain = scaled
        if self.knots_.size:
            plain, levels = np.empty_like(scaled), np.linspace(0, 1, self.knots_.shape[1])
            for n, knots in enumerate(self.knots_):  # from both ends, so that ties get the middle
                rising = np.interp(scaled[:, n], knots, levels)
                falling = np.interp(-scaled[:, n], -knots[::-1], levels)
                plain[:, n] = (rising + 1 - falling) / 2
        column, start, end, height = self.steps_.T
        return [
            plain,
            ((scaled[:, column.astype(int)] - start) / (end - start)).clip(0, 1) * height,
        ]

    def _of_splits(self, plain: np.ndarray) -> np.ndarray:
        feature, threshold, height = self.splits_.T
        return (plain[:, feature.astype(int)].astype(np.float32) > threshold) * height

    def _numeric_names(self) -> list[str]:
        return [name for name in self.columns_ if name not in self.categories_]

    def _names(self, other_sources: list[str]) -> str:
        """One text for all, since a stored list costs a file entry for each of its items."""
        plain = [*self._numeric_names(), *other_sources]
        n_numeric, stepped, split = len(self.fill_), self.steps_[:, 0], self.splits_[:, 0]
        positions = [
            *range(n_numeric),
            *stepped.astype(int),
            *range(n_numeric, len(plain)),
            *split.astype(int),
        ]
        return "\n".join(f"{' '.join(plain[p].split())}:{n}" for n, p in enumerate(positions))

    def _frame(self, scaled: np.ndarray, others: np.ndarray, table: pd.DataFrame) -> pd.DataFrame:
        names = pd.Index(self.get_feature_names_out(), dtype=object)
        features = np.empty((len(table), len(names)), np.float32)
        for rows in row_blocks(len(table)):
            np.concatenate(self._parts(scaled[rows], others[rows]), axis=1, out=features[rows])
        return pd.DataFrame(features, table.index, names, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        tags.target_tags.required = self.encoding == "splits"
        return tags
