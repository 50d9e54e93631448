"""Telling whether data that is read again is still the data that was fitted.

A report holds no copy of its data, so sorting or editing that in place would put every verdict on
the wrong row. Only the features' values are compared. A new column or index changes no verdict.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from robust_nb._types import Array, Index
from robust_nb.labelled import Layout, Table
from robust_nb.labelled.numbers import is_lazy
from robust_nb.rows import Part, as_rows, both_hashes
from robust_nb.rows.base import Work

# An edited row keeps its mark once in four billion times.
Marks = NDArray[np.uint32]

_REMEDY = "Fit it again, or fit a copy of data that you mean to change in place."


def marks_of(ordered_hashes: NDArray[np.uint64]) -> Marks:
    """Shorten the `ordered` hashes of some rows to their marks."""
    return ordered_hashes.astype(np.uint32)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """One mark for each fitted row and, for lazy data, the name of its task graph."""

    layout: Layout
    marks: Marks
    graph: str | None

    @classmethod
    def of(cls, data: Any, table: Table, marks: Marks | None = None) -> Self:
        """Take the fingerprint of data just read. Without `marks`, this reads every row."""
        marks = _read_marks(table.values) if marks is None else marks
        graph = table.layout.reread(data).name if is_lazy(table.values) else None
        return cls(table.layout, marks, graph)

    def check(self, data: Any) -> Any:
        """Give the matrix of the user's object as it is now, or raise if that has changed.

        Lazy data is read only if its task graph has changed. If the files behind it have, that
        shows when their rows pass through `check_rows` or `guarded`.
        """
        try:
            values = self.layout.reread(data)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The data has changed since the fit. {error} {_REMEDY}") from error
        if not (is_lazy(values) and values.name == self.graph):
            self._compare(_read_marks(values), np.arange(len(self.marks)))
        return values

    def check_rows(self, block: Array, positions: Index) -> None:
        """Raise unless `block` holds the rows that were fitted at `positions`."""
        self._compare(_block_marks(block), positions)

    def _compare(self, marks: Marks, positions: Index) -> None:
        changed = positions[marks != self.marks[positions]]
        if len(changed):
            raise ValueError(
                f"The data has changed since the fit: it has other values in {len(changed):,} of "
                f"{len(positions):,} rows read, first where the sample "
                f"{self.layout.sample_names(changed[:1])[0]!r} was. {_REMEDY}"
            )


def guarded(work: Work) -> Work:
    """Make `work` check each block it reads. Pass `Fingerprint.marks` as the first vector."""
    return partial(_check_then, work)


def _check_then(work: Work, block: Array, marks: Marks, *vectors: Any) -> Part:
    if (_block_marks(block) != marks).any():
        raise ValueError(f"The data has changed since the fit: it has other values. {_REMEDY}")
    return work(block, *vectors)


def _block_marks(block: Array) -> Marks:
    return marks_of(both_hashes(block).ordered)


def _marks_part(block: Array) -> Part:
    return Part({"marks": _block_marks(block)})


def _read_marks(values: Any) -> Marks:
    return as_rows(values).scan(_marks_part).each["marks"]
