"""Read a pandas DataFrame."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from robust_nb._support import warn
from robust_nb.labelled import numbers
from robust_nb.labelled.features import Features, Kind, Parts, Variable
from robust_nb.labelled.grid import Coord, Grid, as_labels
from robust_nb.labelled.reading import arrow, misreads
from robust_nb.labelled.wording import free_name, listing, quote, text


@dataclass
class SplitDataFrame:
    """A frame's columns, by position, sorted into numbers and the rest."""

    frame: pd.DataFrame
    numeric: dict[int, np.ndarray] = field(default_factory=dict)
    other: dict[int, pd.Series] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame, argument: str) -> "SplitDataFrame":
        """Sort the columns. Those of a plain NumPy type are not copied."""
        found = cls(frame)
        if found.whole is not None:
            found.numeric.update(enumerate(found.whole.T))
            return found
        for position, (name, column) in enumerate(frame.items()):
            numbers.refuse_complex(column.dtype, f"Column {quote(name)} of {argument}")
            if (values := _numbers(column)) is None:
                found.other[position] = column
            else:
                found.numeric[position] = values
        return found

    @cached_property
    def whole(self) -> np.ndarray | None:
        """The frame's own matrix if all its columns have one real type."""
        dtypes = set(self.frame.dtypes)
        if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "iuf":
            return self.frame.to_numpy()
        return None

    def names(self, positions: Any) -> pd.Index:
        """Give the names of some columns."""
        return self.frame.columns[list(positions)]

    def matrix(self, positions: list[int]) -> np.ndarray:
        """Join numeric columns."""
        if positions == list(range(self.frame.shape[1])) and self.whole is not None:
            return self.whole
        return np.stack([self.numeric[position] for position in positions]).T

    def extras(self, samples: Grid) -> dict[str, Coord]:
        """Copy the columns that are not numbers."""
        extras: dict[str, Coord] = {}
        for column in self.other.values():
            labels = arrow.without_arrow(as_labels(column))
            extras[free_name(text(column.name), extras)] = Coord(samples.dims, labels)
        return extras


def _numbers(column: pd.Series) -> np.ndarray | None:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return numbers.as_real(column.to_numpy(), "A column")
    if len(column) and pd.api.types.is_string_dtype(dtype) and column.isna().all():
        return np.full(len(column), np.nan)
    if pd.api.types.is_numeric_dtype(dtype) or dtype.kind == "b":
        if dtype.kind in "iuf" and not column.hasnans:
            return np.asarray(column.to_numpy(dtype=getattr(dtype, "numpy_dtype", None)))
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    return None


def read_dataframe(frame: pd.DataFrame, kind: Kind = "frame", index: Collection[str] = ()) -> Parts:
    """Take the numeric columns as features. Set aside the rest, and those of a stored `index`."""
    columns = SplitDataFrame.of(frame, "data")
    doubts = _doubts(columns)
    notes = _aside_note(columns) + _drop_padding(columns) + _set_aside_saved_index(columns)
    notes += _set_aside_stored_index(columns, index) + _integer_notes(columns)
    if not columns.numeric:
        remedy = " ".join(doubts) or "Convert them with pandas.to_numeric or pandas.get_dummies."
        found = f"its columns are {listing(frame.columns)}. {remedy}"
        raise ValueError(
            f"data has no numeric column: {found if frame.shape[1] else 'it has no columns.'}"
        )
    samples = Grid.of_index(frame.index, "sample")
    extras = columns.extras(samples)
    if total := misreads.totals_row([frame.index, *(extra.labels for extra in extras.values())]):
        doubts.append(total)
    for doubt in doubts:
        warn(doubt)
    grid = Grid.of_index(columns.names(columns.numeric), "feature", samples.names)
    features = Features(kind, (Variable(None, grid),))
    values = columns.matrix(list(columns.numeric))
    return Parts(values, samples, features, extras, (*notes, *doubts))


def _doubts(columns: SplitDataFrame) -> list[str]:
    found = [
        (column.name, value)
        for column in columns.other.values()
        if pd.api.types.is_string_dtype(column.dtype)
        and (value := misreads.offending_value(column)) is not None
    ]
    if unsplit := misreads.unsplit_header(columns.frame):
        return [unsplit]
    doubts = [misreads.numbers_as_text(found)] if found else []
    if lost := misreads.row_as_header(columns.names(columns.numeric)):
        doubts.append(lost)
    return doubts


def _aside_note(columns: SplitDataFrame) -> list[str]:
    if not columns.other:
        return []
    return [f"Set aside as text, dates or categories: {listing(columns.names(columns.other))}."]


def _drop_padding(columns: SplitDataFrame) -> list[str]:
    """Leave out the empty columns that stray separators in a file make."""
    padding = [
        at
        for at, name in zip(columns.numeric, columns.names(columns.numeric), strict=True)
        if misreads.is_nameless(name) and np.isnan(columns.numeric[at]).all()
    ]
    for at in padding:
        del columns.numeric[at]
    return (
        [f"Left out as empty and nameless: {listing(columns.names(padding))}."] if padding else []
    )


def _set_aside_saved_index(columns: SplitDataFrame) -> list[str]:
    frame = columns.frame
    if len(columns.numeric) < 2 or 0 not in columns.numeric:
        return []
    if not misreads.is_saved_index(frame.columns[0], pd.Series(columns.numeric[0])):
        return []
    del columns.numeric[0]
    columns.other[0] = frame.iloc[:, 0]
    return [
        f"Column {quote(frame.columns[0])} looks like row numbers saved with the file, so it was "
        "set aside. Rename it to use it as a feature."
    ]


def _set_aside_stored_index(columns: SplitDataFrame, index: Collection[str]) -> list[str]:
    names = zip(columns.numeric, columns.names(columns.numeric), strict=True)
    stored = [at for at, name in names if name in index or arrow.is_stored_index(name)]
    for at in stored:
        del columns.numeric[at]
        columns.other[at] = columns.frame.iloc[:, at]
    said = listing(columns.names(stored))
    return [f"Set aside as the index that was stored with the table: {said}."] if stored else []


def _integer_notes(columns: SplitDataFrame) -> list[str]:
    integers = {at: values for at, values in columns.numeric.items() if values.dtype.kind in "iu"}
    notes = []
    if counters := [at for at, values in integers.items() if misreads.counts_rows(values)]:
        notes.append(
            f"Used as features, though they go up by one each row: "
            f"{listing(columns.names(counters))}. Move row numbers and identifiers to the index."
        )
    if large := [at for at, values in integers.items() if numbers.loses_digits(values)]:
        notes.append(numbers.digits_note(listing(columns.names(large))))
    return notes
