"""Quick hashes of rows: one that ignores the order of the columns, and one that does not."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robust_nb._types import Array

Hashes = NDArray[np.uint64]

# 1 MB: near the core's own cache, and long enough a step for threads not to wait on each other.
PIECE_CELLS = 2**17
# The constants of SplitMix64 (Steele, Lea and Flood, 2014), in Stafford's variant 13.
_STEP, _FIRST, _SECOND = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], dtype=np.uint64
)


class RowHashes(NamedTuple):
    """Two hashes of each row. `ordered` changes when cells swap columns, `unordered` does not."""

    unordered: Hashes
    ordered: Hashes


def row_hashes(block: Array) -> Hashes:
    """Hash each row's values in any order. All NaNs count as equal, and so do 0.0 and -0.0."""
    return both_hashes(block).unordered


def both_hashes(block: Array) -> RowHashes:
    """Give `row_hashes` and its ordered twin, for little more than the cost of one."""
    count, width = block.shape
    weights = _scramble(np.arange(1, width + 1, dtype=np.uint64) * _STEP) | np.uint64(1)
    sums = np.empty((2, count), dtype=np.uint64)
    height = max(PIECE_CELLS // max(width, 1), 1)
    for start in range(0, count, height):
        span = slice(start, start + height)
        mixed = _mixed_cells(block[span])
        np.einsum("ij->i", mixed, out=sums[0, span])
        np.einsum("ij,j->i", mixed, weights, out=sums[1, span])
    return RowHashes(*_scramble(sums + _STEP))


def _mixed_cells(piece: Array) -> Hashes:
    """Spread each cell over 64 bits, so that different cells do not add up to the same sum."""
    # Adding zero makes the copy, and turns -0.0 into 0.0.
    cells = np.add(piece, 0.0, dtype=np.float64)
    np.copyto(cells, np.nan, where=np.isnan(cells))
    bits = cells.view(np.uint64)
    # Round numbers differ only in their high bits, which a product cannot carry down.
    bits ^= bits >> np.uint64(32)
    bits *= _FIRST
    bits ^= bits >> np.uint64(29)
    return bits


def _scramble(bits: Hashes) -> Hashes:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))
