"""Rows of a NumPy array."""

import os
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from robust_nb._types import Array, Index
from robust_nb.rows.base import Part, Rows, Work, block_height, prepare, scan_blocks

# One thread reads this many blocks in turn, so that few d x d totals wait to be merged.
STRIP_BLOCKS = 8
# Each thread holds a few blocks, so this bounds the extra memory on a large machine.
MOST_THREADS = 8

_BORROWING = threading.Lock()


class MemoryRows(Rows):
    """Rows held in this process."""

    def scan(self, work: Work, *vectors: Any) -> Part:
        """Read strips of blocks side by side, and merge them in order."""
        height = STRIP_BLOCKS * block_height(self.matrix.shape[1])

        def strip(start: int) -> Part:
            span = slice(start, start + height)
            own = (vector[span] for vector in vectors)
            return scan_blocks(self.matrix[span], self.steps, work, *own)

        if len(self.matrix) <= height:
            return strip(0)
        with _borrowed_threads() as pool:
            return Part.join(pool.map(strip, range(0, len(self.matrix), height)))

    def defer(self, work: Work, *vectors: Any) -> Mapping[str, Any]:
        """Compute at once."""
        return self.scan(work, *vectors).each

    def take(self, positions: Index) -> Array:
        """Copy the rows, unless they are all of them."""
        if len(positions) == len(self.matrix) and (np.diff(positions) == 1).all():
            return prepare(np.ascontiguousarray(self.matrix), self.steps)
        return prepare(self.matrix[positions], self.steps)


def _unseen_threads() -> int:
    """Give the threads of a BLAS that threadpoolctl does not see, such as Apple's Accelerate."""
    asked = os.environ.get("VECLIB_MAXIMUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else os.cpu_count() or 1


@contextmanager
def _borrowed_threads() -> Iterator[ThreadPoolExecutor]:
    """Borrow BLAS's threads for one read, and give them back.

    Half of a read is elementwise, which BLAS's own threads would leave to one core.
    """
    # Two reads at once could each restore the other's thread limit, so the second uses one thread.
    if not _BORROWING.acquire(blocking=False):
        with ThreadPoolExecutor(1) as pool:
            yield pool
        return
    try:
        blas = ThreadpoolController().select(user_api="blas")
        threads = max((library["num_threads"] for library in blas.info()), default=0)
        threads = threads or _unseen_threads()
        limit = partial(blas.limit, limits=max(threads // MOST_THREADS, 1))
        # A BLAS built on OpenMP keeps its limit for each thread, so every worker sets it too.
        with limit(), ThreadPoolExecutor(min(threads, MOST_THREADS), initializer=limit) as pool:
            yield pool
    finally:
        _BORROWING.release()
