"""Elementwise work on a large array, a few rows at a time."""

from collections.abc import Callable

import numpy as np

# 512 kB of float64, so that a piece and its temporaries stay in the core's own cache.
PIECE_CELLS = 2**16


def in_pieces(
    work: Callable[..., np.ndarray], *arrays: np.ndarray, width: int | None = None
) -> np.ndarray:
    """Give ``work(*arrays)``, for work that treats each row alone, without large temporaries.

    `width` is the number of cells that a row brings in, if not that of the first array.
    """
    count = len(arrays[0])
    height = max(PIECE_CELLS // max(width or arrays[0].shape[1], 1), 1)
    if count <= 2 * height:
        return work(*arrays)
    first = work(*(array[:height] for array in arrays))
    whole = np.empty((count, *first.shape[1:]), first.dtype)
    whole[:height] = first
    for start in range(height, count, height):
        whole[start : start + height] = work(*(array[start : start + height] for array in arrays))
    return whole
