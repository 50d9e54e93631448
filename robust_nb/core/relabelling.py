"""One more account of a rejected row: its cells are right, and its label under ``by`` is wrong."""

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.boundaries import Boundaries
from robust_nb.core.filter.boundary import Boundary
from robust_nb.core.levels import NO_LEVEL
from robust_nb.core.prepare.preparation import Preparation

# The prior odds of any one wrong label. Published audits of labelled data find a few per cent wrong
# in all, over about ten labels.
LABEL_RATE = 0.003


def likelier_levels(
    preparation: Preparation, boundaries: Boundaries, block: Array, context: Array
) -> Index:
    """Give the level that would keep a rejected row and explains it best; else `NO_LEVEL`."""
    levels, found = boundaries.levels, np.full(len(block), NO_LEVEL)
    if levels is None:
        return found
    rows = np.flatnonzero(boundaries.judge(preparation, preparation(block, context)).rejected)
    block, context = block[rows], context[rows]
    best = _log_densities(preparation, boundaries, block, context) - np.log(LABEL_RATE)
    for level in range(len(levels.keys) if len(rows) else 0):
        other = levels.relabelled(context, level)
        kept = np.flatnonzero(boundaries.judge(preparation, preparation(block, other)).measure <= 1)
        logs = _log_densities(preparation, boundaries, block[kept], other[kept])
        better = kept[logs > best[kept]]
        found[rows[better]], best[kept] = level, np.maximum(logs, best[kept])
    return found


def _log_densities(
    preparation: Preparation, boundaries: Boundaries, block: Array, context: Array
) -> Array:
    """Give the density of rows in the data's units, under their likeliest accounts."""
    rows, logs = preparation(block, context), np.empty(len(block))
    for judge, own, written in boundaries.parts(preparation, rows):
        assert isinstance(judge, Boundary)
        cells = np.arange(len(written.rows))[:, None], np.arange(rows.working.shape[1])
        slopes = written.place(*cells, written.rows.values)[1]
        logs[own] = np.sum(slopes, axis=1, where=~np.isnan(written.rows.working))
        logs[own] += judge.mistakes.odds.weigh(written).log_density
    return logs
