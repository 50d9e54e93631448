"""One more account of a row: its cells are right, and its label under ``by`` is wrong."""

from collections.abc import Callable

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.levels import NO_LEVEL, Levels
from robust_nb.core.mistakes.written import Written
from robust_nb.core.prepare.preparation import Preparation, Prepared

# The prior odds of any one wrong label: a few per cent of wrong labels, over about ten levels.
LABEL_RATE = 0.003


def label_odds(
    levels: Levels,
    preparation: Preparation,
    rows: Prepared,
    own: Array,
    weigh: Callable[[Prepared], Array],
) -> tuple[Index, Array]:
    """Give each row's likeliest other level, and its log odds against all the row's `own` accounts.

    `own` and `weigh` give log densities of working rows, over their accounts within a level.
    """
    block, best = preparation.spread_out(rows.values), np.full(len(rows), NO_LEVEL)
    found, current = np.full(len(rows), -np.inf), levels.level(rows.context)
    for level in range(len(levels.keys)):
        other = preparation(block, levels.relabelled(rows.context, level))
        logs = weigh(other) + _log_slopes(preparation, other)
        better = (logs > found) & (current != level)
        best[better], found[better] = level, logs[better]
    return best, found + np.log(LABEL_RATE) - own - _log_slopes(preparation, rows)


def _log_slopes(preparation: Preparation, rows: Prepared) -> Array:
    """Give what takes a log density from the working space to the data's units."""
    cells = np.arange(len(rows))[:, None], np.arange(rows.working.shape[1])
    slopes = Written(preparation, rows).place(*cells, rows.values)[1]
    return np.sum(slopes, axis=1, where=~np.isnan(rows.working))
