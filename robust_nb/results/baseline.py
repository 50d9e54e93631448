"""A result's baseline in the user's units and features. It needs the context, but no data."""

from functools import partial
from typing import Any

import numpy as np

from robust_nb._types import Array
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.labelled.numbers import is_lazy
from robust_nb.results.result import Result
from robust_nb.results.source import Source
from robust_nb.rows.base import block_height


def baseline_values(source: Source) -> Any:
    """Give the fitted centre of every cell, lazily if the data is lazy."""
    context, preparation = source.result.context.values, source.result.model.preparation
    if source.table is None or not is_lazy(source.table.values):
        return _centres(preparation, context)
    import dask.array as da

    blocks = da.from_array(context, chunks=(max(source.table.values.chunks[0]), -1))
    chunks = blocks.chunks[0], (preparation.width,)
    return blocks.map_blocks(partial(_centres, preparation), chunks=chunks, meta=np.empty((0, 0)))


def _centres(preparation: Preparation, context: Array) -> Array:
    found, height = np.empty((len(context), preparation.width)), block_height(preparation.width)
    for start in range(0, len(context), height):
        usual = preparation.usual(context[start : start + height])
        found[start : start + height] = preparation.spread_out(preparation.transforms.roll(usual))
    return found


def band(result: Result, context: Array, feature: int, deviations: float = 3.0) -> Array:
    """Give one feature's lower edge, centre and upper edge in some contexts, as shape (3, n).

    `context` has rows like those of ``result.context.values``. A feature that was set aside
    gives NaN.
    """
    preparation = result.model.preparation
    assert preparation.baseline
    found, height = np.full((3, len(context)), np.nan), block_height(preparation.width)
    for column in np.flatnonzero(preparation.used == feature):
        for start in range(0, len(context), height):
            rows = context[start : start + height]
            centre, spread = preparation.baseline.at(rows)
            reach = deviations * spread * preparation.working.scale
            low, high = preparation.transforms.restore(np.array([centre - reach, centre + reach]))
            usual = preparation.usual(rows, centre)
            edges = np.array([np.minimum(low, usual), usual, np.maximum(high, usual)])
            edges += preparation.transforms.roll(usual) - usual
            found[:, start : start + height] = edges[..., column]
    return found
