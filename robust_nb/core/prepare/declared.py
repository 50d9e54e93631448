"""What the user knows about the columns. It outranks all that a fit finds."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.repeats import NO_REPEATS, Repeats

# Up to here a float64 tells every whole number from the next.
_EXACT = 2.0**53


@dataclass(frozen=True, eq=False)
class Ranges:
    """The column ``columns[i]`` can hold values from ``low[i]`` to ``high[i]``, ends included."""

    columns: Index
    low: Array
    high: Array

    def __len__(self) -> int:
        return len(self.columns)

    def cells(self, block: Array) -> Mask:
        """Mark the cells that lie outside."""
        found, values = np.zeros(block.shape, dtype=bool), block[:, self.columns]
        low, high = np.fmin(self.low, as_single(self.low)), np.fmax(self.high, as_single(self.high))
        found[:, self.columns] = (values < low) | (values > high)
        return found


@dataclass(frozen=True, eq=False)
class Declared:
    """Columns here count among all the user's features, whether the fit uses them or not.

    Attributes
    ----------
    missing : Repeats
        Values that stand for no reading.
    ranges : Ranges
    trusted : ndarray of int
        The columns whose cells are never flagged or changed.
    """

    missing: Repeats
    ranges: Ranges
    trusted: Index

    @property
    def makes_gaps(self) -> bool:
        """Whether any value is ruled out."""
        return bool(len(self.missing) or len(self.ranges))

    def cells(self, block: Array) -> Mask:
        """Mark the cells of the user's matrix that are declared missing or out of range."""
        return self.missing.cells(block) | self.ranges.cells(block)

    def blank(self, block: Array) -> Array:
        """Give the rows with NaN in those cells."""
        return np.where(self.cells(block), np.nan, block) if self.makes_gaps else block


_NO_COLUMNS = np.empty(0, np.intp)
NOTHING_DECLARED = Declared(NO_REPEATS, Ranges(_NO_COLUMNS, np.empty(0), np.empty(0)), _NO_COLUMNS)


def as_single(values: Array) -> Array:
    """Give what a float32 column holds for values such as -99.9 or 1e20.

    Whole numbers stay, since their twins would be other whole numbers, which a column may hold.
    """
    with np.errstate(over="ignore"):
        single = values.astype(np.float32).astype(np.float64)
    whole = (values == np.rint(values)) & (np.abs(values) < _EXACT)
    return np.where(whole | np.isinf(single) | (single == 0), values, single)
