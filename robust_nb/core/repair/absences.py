"""Columns that do not apply to a whole level, such as pregnancies to men."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import bdtrc

from robust_nb._types import Array, Index, Mask

# A level lacks a column if this share of its cells are missing, which allows for a few mislabelled
# rows; and if gaps that fall at random would show such a level in this share of tables.
ABSENT_SHARE, FALSE_ABSENCE = 0.95, 0.01
LEAST_ROWS = 3


@dataclass(frozen=True, eq=False)
class Absences:
    """Rows whose label ``keys[i]`` is ``levels[i]`` have no value in ``columns[i]``."""

    keys: Index
    levels: Array
    columns: Index

    @classmethod
    def of(cls, labels: Array, holes: Mask) -> Self:
        """Learn from each row's labels, coded as numbers, and its cells with no reading."""
        holed = np.flatnonzero(holes.any(axis=0) & ~holes.all(axis=0))
        gaps, found = holes[:, holed].astype(np.float32), []
        for key in range(labels.shape[1] if len(holed) else 0):
            rows = np.flatnonzero(~np.isnan(labels[:, key]))
            levels, which, sizes = np.unique(
                labels[rows, key], return_inverse=True, return_counts=True
            )
            members = csr_array((np.ones(len(rows)), (which, rows)), (len(levels), len(gaps)))
            counts = members @ gaps
            i, j = np.nonzero(counts >= np.maximum(ABSENT_SHARE * sizes, LEAST_ROWS)[:, None])
            chance = bdtrc(counts[i, j] - 1, sizes[i], gaps.mean(axis=0)[j])
            sure = chance * counts.size * labels.shape[1] < FALSE_ABSENCE
            found.append(np.c_[np.full(len(i), key), levels[i], holed[j]][sure])
        keys, levels, columns = np.concatenate([np.empty((0, 3)), *found]).T
        return cls(keys.astype(np.intp), levels, columns.astype(np.intp))

    def __len__(self) -> int:
        return len(self.keys)

    def cells(self, labels: Array, width: int) -> Mask:
        """Mark the cells that rows with these labels cannot have."""
        found = np.zeros((len(labels), width), dtype=bool)
        rows, which = np.nonzero(labels[:, self.keys] == self.levels)
        found[rows, self.columns[which]] = True
        return found
