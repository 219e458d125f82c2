"""Any table in the terms of a `Schema`: the training table, a test file and new data alike."""

from typing import Any

import numpy as np
import pandas as pd

from tuner.cell_text import is_number
from tuner.data import dates
from tuner.data.guessing import is_identifier_name
from tuner.data.labels import positions_among
from tuner.data.raw import Cells, RawTable, find_column
from tuner.data.schema import CATEGORY, FEATURE, GROUP, IDENTIFIER, NUMBER, Column, Schema
from tuner.data.texts import Texts, as_texts
from tuner.errors import InputError, listing

_FAR_WIDTHS = 5


def match_names(
    schema: Schema, names: list[str], has_header: bool, target: str | None = None
) -> dict[str, str]:
    """For each of the schema's columns that a table has, its name there.

    Without a header on both sides, they go by position. `target` is the table's own, if declared.
    """
    declared = {schema.target: target} if target else {}
    names, own = [name for name in names if name != target], [c.name for c in schema.columns]
    if has_header:
        present, folded = set(names), {name.casefold() for name in names}
        found = {
            name: name if name in present else find_column(names, name, by_position=False)
            for name in own
            if name.casefold() in folded
        }
        by_name = {name: match for name, match in found.items() if match is not None}
        if schema.has_header or by_name.keys() >= set(schema.features):
            return by_name | declared
    unlabelled = [name for name in own if name != schema.target]
    # After training on arrays, one column more may be anything, and need not be the target.
    may_hold_target = not target and (not has_header or schema.target.startswith("column_"))
    for order in [own] * may_hold_target + [unlabelled, schema.features]:
        if len(order) == len(names):
            return dict(zip(order, names, strict=True)) | declared
    raise InputError(
        f"it has {len(names)} columns and no matching header, but the model's data had "
        f"{len(own)} columns with the target"
    )


def matched(schema: Schema, table: RawTable) -> tuple[RawTable, list[str]]:
    """The table under the schema's names. Of its other columns, only identifiers stay."""
    if not len(table):
        raise InputError("it has no rows")
    table, notes = _with_zeros(schema, table) if table.is_sparse else (table, [])
    is_by_name = table.has_header and schema.has_header
    names = [name for name in table.columns if is_by_name or name not in table.index_names]
    matches = match_names(
        schema,
        names,
        table.has_header,
        table.target if table.target not in schema.features else None,
    )
    if missing := [name for name in schema.features if name not in matches]:
        raise InputError(f"it lacks the column{'s' * (len(missing) > 1)} {listing(missing)}")
    used = {*matches, *matches.values()}
    others = [name for name in table.columns if name not in used]
    others = [name for name in others if name in table.index_names or is_identifier_name(name)]
    columns = {name: table.columns[name] for name in others}
    columns |= {name: table.columns[match] for name, match in matches.items()}
    return table.replace(columns=columns), notes


def _with_zeros(schema: Schema, table: RawTable) -> tuple[RawTable, list[str]]:
    """LIBSVM's format writes no zeros, and its files count columns from 0 or from 1."""
    own = {column.name for column in schema.columns}
    if schema.target != "label" or not all(name.startswith("column_") for name in schema.features):
        return table.replace(has_header=False), []
    extra = [name for name in table.columns if name not in own and name not in table.index_names]
    if "column_0" in extra or ("column_0" in own and "column_0" not in table.columns and extra):
        first = int("column_0" in own)
        raise InputError(
            f"its indices start at {first}, but those of the model's data at {1 - first}, "
            f"so {extra[0]!r} is unknown to the model"
        )
    columns: dict[str, Cells] = dict.fromkeys(schema.features, np.zeros(len(table)))
    notes = [f"passed over {listing(extra)}, unknown to the model"] if extra else []
    return table.replace(columns=columns | table.columns), notes


def features(schema: Schema, table: RawTable, *, check: bool) -> tuple[pd.DataFrame, list[str]]:
    """Numbers as floats, categories under their training spelling, and dates as their parts.

    With `check`, a column that is mostly unlike its training cells is refused.
    """
    X: dict[str, Any] = {}
    notes, empty = [], []
    for column in (column for column in schema.columns if column.role == FEATURE):
        name, cells = column.name, table.columns[column.name]
        if column.type == NUMBER:
            values = X[name] = as_numbers(
                name, cells, table.decimal, [*schema.missing, *column.missing]
            )
            if not check:
                continue
            n_filled, strays = np.count_nonzero(values == values), _far_outside(column, values)
        elif column.type == CATEGORY:
            texts = as_texts(cells).without(set(schema.missing).difference(column.categories))
            X[name], strays = _as_categories(column, texts)
            n_filled = texts.counts.sum()
        else:
            times, strays = _as_times(column, cells, schema)
            parts = [dates.calendar_part(times, part) for part in column.parts]
            X |= dict(zip(column.feature_names, parts, strict=True))
            n_filled = np.count_nonzero(~np.isnat(times)) + strays[0]
        count, what = strays
        if count > max(1, n_filled / 2) and not column.is_open:
            raise InputError(
                f"column {name!r} is unlike the training data: "
                f"{count} of its {n_filled} cells {what}"
            )
        if count:
            notes.append(f"{count} cell(s) of {name!r} {what}")
        if not n_filled and len(table) > 10:
            empty.append(name)
    if len(notes) > 8:
        notes[8:] = [f"{len(notes) - 8} more columns have such cells"]
    notes += [f"{listing(empty)} is empty in every row"] if empty else []
    # Copying joins the columns into one block, which pays only if they are many.
    return pd.DataFrame(X, copy=len(X) > 50), notes


def as_numbers(name: str, cells: Cells, decimal: str, missing: Any) -> np.ndarray:
    if isinstance(cells, Texts):
        texts = cells.without(missing)
        if (is_word := np.isnan(values := texts.numbers(decimal))).any():
            row, word = texts.first_row(is_word)
            raise InputError(
                f"column {name!r} should hold numbers, but row {row + 1} has {word!r:.40}: correct "
                "or empty such cells (a search also takes --numeric, --categorical or --drop)"
            )
        cells = texts.per_row(values, np.nan)
    if cells.dtype.kind == "M":
        raise InputError(f"column {name!r} should hold numbers, but holds dates")
    numbers = cells.astype(float, copy=False)
    if (is_infinite := np.isinf(numbers)).any():
        raise InputError(f"column {name!r} has an infinite value in row {is_infinite.argmax() + 1}")
    return numbers


def _far_outside(column: Column, values: np.ndarray) -> tuple[int, str]:
    """Another unit changes a number's magnitude, which a drift, as of a year, does not."""
    if column.bounds is None:
        return 0, ""
    low, high = column.bounds
    reach, size = _FAR_WIDTHS * (high - low), max(-low, high)
    is_far = (values > max(high + reach, high + size)) | (values < min(low - reach, low - size / 2))
    if low > high / 50:  # it kept well clear of zero
        is_far |= (values < low / 10) & (values != 0)
    if not is_far.any():
        return 0, ""
    example = values[is_far.argmax()]
    return int(
        is_far.sum()
    ), f"lie far outside its range of {low:g} to {high:g}, such as {example:g}"


def _as_categories(column: Column, texts: Texts) -> tuple[pd.Categorical, tuple[int, str]]:
    """An unseen value stays as it is, which the model tells from a missing one."""
    values, categories = texts.values.to_pylist(), list(column.categories)
    positions = positions_among(categories, values)
    unseen = np.flatnonzero(positions < 0)
    positions[unseen] = len(categories) + np.arange(len(unseen))
    new = [values[n] for n in unseen]
    positions = positions.astype(np.min_scalar_type(-len(categories) - len(new) - 1))
    cells = pd.Categorical.from_codes(
        texts.per_row(positions, -1), categories + new, validate=False
    )
    what = f"hold unseen values ({listing(new, 3)}; known are {listing(categories, 3)})"
    return cells, (int(texts.counts[unseen].sum()), what)


def _as_times(column: Column, cells: Cells, schema: Schema) -> tuple[np.ndarray, tuple[int, str]]:
    if not isinstance(cells, Texts) and cells.dtype.kind == "M":
        return cells, (0, "")
    texts = as_texts(cells).without(schema.missing)
    if dates.order_of(texts).is_ambiguous and column.day_first is None and column.parts != ["hour"]:
        raise InputError(
            f"column {column.name!r} does not show whether the day or the month comes first, as in "
            f"{texts.values[0].as_py()!r}: write dates as 2024-01-31"
        )
    times = dates.of_values(texts, column.day_first)
    is_wrong = np.isnat(times)
    what = f"are no dates, such as {texts.first_row(is_wrong)[1]!r:.40}" if is_wrong.any() else ""
    return texts.per_row(times, "NaT"), (int(texts.counts[is_wrong].sum()), what)


def identifiers(schema: Schema, table: RawTable) -> dict[str, Any]:
    """The schema's identifiers, and in a `matched` table those that it does not know."""
    roles = {column.name: column.role for column in schema.columns}
    names = [
        name
        for name in table.columns
        if roles.get(name, IDENTIFIER) == IDENTIFIER or name in table.index_names
    ]
    return {name: _as_given(name, table) for name in names}


def _as_given(name: str, table: RawTable) -> Any:
    frame, cells = table.frame, table.columns[name]
    if frame is not None and frame.columns.nlevels == 1 and name in frame.columns:
        return frame[name].array
    if frame is not None and name in frame.index.names:
        return frame.index.get_level_values(name).array
    if isinstance(cells, Texts):
        may_be_whole = len(cells.values) > 0 and is_number(cells.values[0].as_py())
        is_whole = may_be_whole and cells.matches(r"^(0|-?[1-9]\d{0,17})$").all()
        values = cells.values.cast("int64") if is_whole else cells.values
        return pd.array(values.to_pandas(), "Int64" if is_whole else None).take(
            cells.codes, allow_fill=True
        )
    return pd.Series(cells).convert_dtypes().array if cells.dtype.kind == "f" else cells


def groups(schema: Schema, table: RawTable) -> np.ndarray | None:
    for name in set(schema.named(GROUP)) & table.columns.keys():
        texts = as_texts(table.columns[name])
        return texts.per_row(np.array(texts.values.to_pylist(), dtype=object), None)
    return None
