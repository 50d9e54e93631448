"""One order of the rows and columns that depends on their content alone.

A fit works in this order, so that every sum and every random draw is the same, to the last bit,
however the user's table was arranged.
"""

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.rows import in_pieces

# Sizes are counted in whole steps of this, so that they add exactly in any order, and so that a
# change of units, which moves only their last bits, seldom moves their sums.
_STEP = 2.0**-16
# In deviations. Sums of this many steps over two million features still fit an integer.
_LARGEST = 2.0**6


def canonical_order(sample: Array, scaler: Scaler) -> tuple[Index, Index]:
    """Give the order of the rows, and that of the columns."""

    def steps(piece: Array) -> np.ndarray:
        sizes = scaler(piece)
        np.fmin(np.abs(sizes, out=sizes), _LARGEST, out=sizes)
        sizes *= 1 / _STEP
        return sizes.astype(np.int32)

    sizes = in_pieces(steps, sample)
    # Columns with the same values, such as one dummy a year, differ in the rows that they meet.
    met = np.einsum("i,ij->j", sizes.sum(axis=1, dtype=np.int64), sizes)
    columns = np.lexsort((scaler.center, met, sizes.sum(axis=0, dtype=np.int64)))
    keys = np.einsum("ij,j->i", sizes, 1 + np.argsort(columns))
    rows = np.argsort(keys)
    tied = keys[rows[1:]] == keys[rows[:-1]]
    among = np.r_[tied, False] | np.r_[False, tied]
    rivals = rows[among]
    if len(rivals):
        rows[among] = rivals[np.lexsort((*sample[rivals][:, columns].T, keys[rivals]))]
    return rows, columns
