"""Rows of a dask array, read where they lie."""

import pickle
import zlib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import dask
import dask.array as da
import numpy as np

from robust_nb._types import Array, Index
from robust_nb.rows.base import Part, Rows, Step, Work, scan_blocks
from robust_nb.rows.spilling import join_on_disk

# 128 MB of float64 a task, which leaves a 1 GB worker room for its neighbours.
TASK_CELLS = 2**24
# Totals merged by one task: few enough that d x d matrices do not pile up on a worker.
MERGE_WIDTH = 8
# From this many rows on, per-row results take over 100 MB and are kept on the client's disk. They
# are fetched for about this many rows at a time.
SPILL_ROWS, FETCHED_ROWS = 1_000_000, 50_000


class ChunkedRows(Rows):
    """Rows computed by the active dask scheduler. Each call is one read of the data."""

    def scan(self, work: Work, *vectors: Any) -> Part:
        """Run on every strip of rows, and merge the totals in a tree.

        Per-row results go straight to the client: joined, they could overflow a worker.
        """
        parts = [part for _, part in self._parts(work, *vectors)]
        totals = [dask.delayed(Part)(total=part.total) for part in parts]
        while len(totals) > 1:
            totals = [
                dask.delayed(Part.join)(totals[i : i + MERGE_WIDTH])
                for i in range(0, len(totals), MERGE_WIDTH)
            ]
        each = [part.each for part in parts]
        if self.shape[0] < SPILL_ROWS:
            total, *each = dask.compute(*totals, *each)
            return Part.join([total, *map(Part, each)])
        total, *each = dask.persist(*totals, *each)
        step = max(FETCHED_ROWS * len(each) // self.shape[0], 1)
        fetched = (dask.compute(*each[i : i + step]) for i in range(0, len(each), step))
        return Part(join_on_disk(chain.from_iterable(fetched)), total.compute().total)

    def defer(self, work: Work, *vectors: Any) -> Mapping[str, Any]:
        """Build dask arrays that share one task a strip, and read nothing."""
        empty = [np.empty((0, *v.shape[1:]), v.dtype) for v in (self.matrix, *vectors)]
        template = scan_blocks(empty[0], self.steps, work, *empty[1:]).each
        parts = self._parts(work, *vectors)
        # Zarr takes only chunks of one height, but for a shorter last one.
        tallest = max(1, *(height for height, _ in parts))
        return {
            name: da.concatenate(
                [
                    da.from_delayed(part.each[name], (height, *like.shape[1:]), like.dtype)
                    for height, part in parts
                ]
            ).rechunk({0: tallest}, method="tasks")
            for name, like in template.items()
        }

    def take(self, positions: Index) -> Array:
        """Read only the strips that hold some of the rows, and let only those rows travel."""
        matrix, chosen = _in_strips(self.matrix), np.zeros(self.shape[0], dtype=bool)
        chosen[positions] = True
        strips = np.split(chosen, np.cumsum(matrix.chunks[0])[:-1])
        wanted = [i for i, strip in enumerate(strips) if strip.any()] or [0]
        part = replace(self, matrix=matrix.blocks[wanted])
        return part.scan(_select, np.concatenate([strips[i] for i in wanted])).each["rows"]

    def _parts(self, work: Work, *vectors: Any) -> list[tuple[int, Any]]:
        matrix = _in_strips(self.matrix)
        # One graph node for the function, so that its matrices reach each worker once.
        task = dask.delayed(partial(_scan_strip, self.steps, work), traverse=False)
        task = dask.delayed([task])[0]
        stops = np.cumsum(matrix.chunks[0])
        return [
            (height, dask.delayed(_call)(task, strip, _packed(vectors, stop - height, stop)))
            for strip, height, stop in zip(
                matrix.to_delayed()[:, 0], matrix.chunks[0], stops, strict=True
            )
        ]


def _in_strips(matrix: Any) -> Any:
    """Join chunks along the features, and split tall ones so that a strip fits a worker."""
    tallest = max(TASK_CELLS // matrix.shape[1], 1)
    heights = []
    for height in matrix.chunks[0]:
        pieces = -(-height // tallest)
        heights += [height // pieces + (i < height % pieces) for i in range(pieces)] or [0]
    return matrix.rechunk((tuple(heights), -1), method="tasks")


def _scan_strip(steps: tuple[Step, ...], work: Work, strip: Any, packed: bytes) -> Part:
    return scan_blocks(strip, steps, work, *pickle.loads(zlib.decompress(packed)))


def _packed(vectors: tuple[Any, ...], start: int, stop: int) -> bytes:
    """Compress a strip's share of the per-row vectors, which travel in the graph itself."""
    return zlib.compress(pickle.dumps([vector[start:stop] for vector in vectors]), level=1)


def _call(task: Any, *arguments: Any) -> Any:
    return task(*arguments)


def _select(block: Array, chosen: Any) -> Part:
    return Part({"rows": block[chosen]})
