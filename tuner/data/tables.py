"""A table's columns as a data set: first for training, then again for further data."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tuner.cells import text_of
from tuner.data import columns
from tuner.data.dataset import Dataset, Layout, listing
from tuner.data.delimited import Hints, Table
from tuner.data.header import TARGET_NAMES
from tuner.data.labels import as_classes, as_known_classes, typed_labels
from tuner.errors import InputError

Column = str | int


class Roles(NamedTuple):
    """The columns that the user has named."""

    target: Column | None = None
    drop: Sequence[Column] = ()
    groups: Column | None = None

    def hints(self) -> Hints:
        def verbatim(names: list[str], has_header: bool) -> list[str]:
            groups = (
                []
                if self.groups is None
                else [columns.require_column(names, self.groups, "the group")]
            )
            return [self.target_among(names, has_header), *groups]

        given = [self.target, self.groups, *self.drop]
        return Hints({name.casefold() for name in given if isinstance(name, str)}, verbatim)

    def target_among(self, names: Sequence[str], has_header: bool) -> str:
        if self.target is not None:
            return columns.require_column(names, self.target, "the target")
        if not has_header:
            return names[-1]
        obvious = [name for name in names if name.casefold() in TARGET_NAMES]
        if len(obvious) != 1:  # a guess could learn the wrong column, with a plausible score
            raise InputError(f"say which column to predict, with --target: {listing(names, 60)}")
        return obvious[0]


def training_data(name: str, table: Table, roles: Roles, *, regression: bool) -> Dataset:
    frame, notes = _without_empty_rows(table.frame), list(table.notes)
    names = list(frame.columns)
    target = roles.target_among(names, table.has_header)
    unused = {target, *(columns.require_column(names, c, "the dropped") for c in roles.drop)}
    values = (
        pd.Series(columns.as_numbers(frame[target], table.decimal))
        if regression
        else typed_labels(frame[target])
    )
    if not (is_labelled := values.notna()).all():
        if not is_labelled.any():
            raise InputError(f"the target {target!r} is empty")
        notes.append(f"left out {(~is_labelled).sum()} row(s) without a target")
        frame, values = frame[is_labelled], values[is_labelled]
    y, classes = (values.to_numpy(), None) if regression else as_classes(values)

    groups = group_column = None
    if roles.groups is not None:
        group_column = columns.require_column(names, roles.groups, "the group")
        groups = _group_names(frame[group_column])
        unused.add(group_column)
    X, left_out = _features(frame, [column for column in names if column not in unused], table)
    notes += [f"left out {listing(found)}: {reason}" for reason, found in left_out.items()]
    if not X.shape[1]:
        raise InputError("; ".join(["it has no columns to learn from", *notes]))
    text = [column for column, dtype in X.dtypes.items() if dtype.kind == "O"]
    if text:
        notes.append(f"read as categories: {listing(text, 20)}")
    layout = Layout(
        names, list(X.columns), text, target, table.has_header, group_column, None, classes
    )
    return Dataset(name, X, y, frame.index.to_numpy(), layout, groups, tuple(notes))


def _group_names(column: pd.Series) -> np.ndarray:
    names = columns.renamed(column, text_of)
    if names.isna().any():
        raise InputError(f"row {names.isna().idxmax() + 1} has no {column.name!r}")
    return names.to_numpy(dtype=object)


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.shape[1] > 1 and frame.iloc[:, 0].isna().any():
        frame = frame[frame.notna().any(axis=1)].reset_index(drop=True)
    if frame.empty:
        raise InputError("it has no rows")
    return frame


def _features(
    frame: pd.DataFrame, names: list[str], table: Table
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The columns to learn from, and those left out for each reason."""
    if table.kind != "typed":
        return _all_numbers(frame[names]), {}
    kept, left_out = {}, defaultdict(list)
    first = frame.columns[0]
    for name in names:
        feature = columns.as_feature(frame[name], table.decimal, is_first=name == first)
        if isinstance(feature, str):
            left_out[feature].append(name)
        else:
            kept[name] = feature
    # Copying joins the columns into one block, which pays only if they are many.
    return pd.DataFrame(kept, index=frame.index, copy=len(kept) > 50), left_out


def _all_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    for name in frame.columns[np.isinf(frame.to_numpy()).any(axis=0)]:
        columns.as_numbers(frame[name], ".")  # raises, and names the cell
    return frame


def hints_from(layout: Layout) -> Hints:
    def verbatim(names: list[str], has_header: bool) -> list[str]:
        matches = _matches(names, has_header, layout)
        return [
            matches[c]
            for c in (layout.target, layout.groups, *layout.text_features)
            if c in matches
        ]

    return Hints({name.casefold() for name in layout.columns if layout.has_header}, verbatim)


def _matches(names: list[str], has_header: bool, layout: Layout) -> dict[str, str]:
    """For each of the layout's columns that is present, its name in the new table."""
    present = set(names)
    found = {
        name: name if name in present else columns.find_column(names, name, by_position=False)
        for name in (*layout.features, layout.target, *filter(None, [layout.groups]))
    }
    by_name = {name: match for name, match in found.items() if match is not None}
    if has_header and (layout.has_header or len(by_name) > len(layout.features)):
        return by_name
    unlabelled = [name for name in layout.columns if name != layout.target]
    for order in (layout.columns, unlabelled, layout.features):
        if len(order) == len(names):
            return dict(zip(order, names, strict=True))
    raise InputError(
        f"it has {len(names)} columns and no matching header, but the model's data had "
        f"{len(layout.columns)} columns with the target"
    )


def further_data(name: str, table: Table, layout: Layout) -> Dataset:
    """The model's columns from another table, with the targets if it has them."""
    frame, notes = _without_empty_rows(table.frame), list(table.notes)
    if table.kind == "sparse" and layout.target == "label":
        extra = frame.columns.difference(layout.columns)
        if "column_0" in extra:
            raise InputError("its indices start at 0, but those of the model's data at 1")
        notes += [f"passed over {listing(extra)}, unknown to the model"] * bool(len(extra))
        frame = frame.reindex(columns=layout.columns, fill_value=0.0)
    matches = _matches(list(frame.columns), table.has_header, layout)
    if missing := [column for column in layout.features if column not in matches]:
        raise InputError(f"it lacks the column{'s' * (len(missing) > 1)} {listing(missing)}")
    text = set(layout.text_features)
    features = {
        column: columns.as_categories(frame[matches[column]])
        if column in text
        else columns.as_numbers(frame[matches[column]], table.decimal)
        for column in layout.features
    }
    X = pd.DataFrame(features)
    if len(X) > 10 and len(empty := X.columns[X.isna().all()]):
        notes.append(f"{listing(empty)} is empty in every row")
    y: Any = None
    if layout.target in matches and layout.classes is None:
        y = columns.as_numbers(frame[matches[layout.target]], table.decimal)
    elif layout.target in matches and layout.classes is not None:
        labels = typed_labels(frame[matches[layout.target]], layout.classes)
        y = as_known_classes(labels, layout.classes)
        found = set(pd.unique(y)) - {None}
        if unknown := sorted(found - set(layout.classes)):
            problem = f"{layout.target!r} holds {listing(unknown)}, unknown to the model"
            if len(unknown) == len(found) and not table.has_header:
                raise InputError(f"{problem}: are the columns in their places?")
            notes.append(problem)
            y = None if len(unknown) == len(found) else y
    groups = None
    if layout.groups in matches:
        groups = columns.renamed(frame[matches[layout.groups]], text_of).to_numpy(dtype=object)
    return Dataset(name, X, y, frame.index.to_numpy(), layout, groups, tuple(notes))
