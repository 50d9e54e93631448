"""Row blocks and mergeable moments, with NumPy and dask behind one interface."""

from typing import Any

import numpy as np

from robust_nb.rows.base import Part, Rows
from robust_nb.rows.hashing import both_hashes, row_hashes
from robust_nb.rows.memory import MemoryRows
from robust_nb.rows.moments import Moments
from robust_nb.rows.pieces import in_pieces

__all__ = ["Moments", "Part", "Rows", "as_rows", "both_hashes", "in_pieces", "row_hashes"]


def as_rows(matrix: Any) -> Rows:
    """Wrap a two-dimensional NumPy or dask array of any real type, without copying it."""
    if isinstance(matrix, np.ndarray):
        return MemoryRows(matrix)
    from robust_nb.rows.chunked import ChunkedRows

    return ChunkedRows(matrix)
