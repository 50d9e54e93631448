"""Some rows and columns of a matrix, in an order of their own, without a copy."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask


@dataclass(frozen=True, eq=False)
class Picked:
    """Stands for ``matrix[rows][:, columns]``."""

    matrix: Array
    rows: Index
    columns: Index

    def __getitem__(self, which: Mask | Index | slice) -> Self:
        return replace(self, rows=self.rows[which])

    def cells(self, rows: Index, columns: Index) -> Array:
        """Read some cells. The two arguments broadcast."""
        return self.matrix[self.rows[rows], self.columns[columns]]

    def copy(self) -> Array:
        """Read all of them."""
        found = np.empty((len(self.rows), len(self.columns)))
        for row, out in zip(self.rows.tolist(), found, strict=True):
            # In its default mode `take` would go through a buffer.
            self.matrix[row].take(self.columns, out=out, mode="clip")
        return found
