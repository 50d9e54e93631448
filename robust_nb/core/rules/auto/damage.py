"""The test for a table in which bad cells touch too many rows to be rejected with them."""

import numpy as np
from scipy.special import stdtrit

from robust_nb._types import Mask
from robust_nb.core.mistakes.odds import MOST_BLAMED
from robust_nb.core.robust_scale import sorted_columns, sorted_quantiles
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.tails import FALSE_ALARM, TAIL_ROWS, tail_limits
from robust_nb.rows import in_pieces

# The share of the rows in which Student columns may have a stray cell, all together.
STRAY_LOSS = 0.005
# A bad cell left in a small table's fit hides itself, so the filter and the first density go
# without all cells this many deviations from their column's median. The good ones come back.
FIRST_GAPS = 3.0
# The median size of a column's cells is under this many deviations only if most of them are tied.
LEAST_SPREAD = 0.1
# The common tail is read from at least this many columns, and ten for each that may hold a stray.
POOLED_COLUMNS = 2_000


def stray_cells(pilot: Pilot) -> Mask:
    """Mark the cells that are strange in their own column, in rows that are mostly not."""
    sample, spread = pilot.sample, np.sqrt(1 + pilot.nugget)
    least = -stdtrit(max(len(sample) // 3, 1), FALSE_ALARM / (2 * pilot.total * len(spread)))
    largest = np.fmax(np.fmax.reduce(sample), -np.fmin.reduce(sample))
    own, limits = largest > least * spread, np.full(len(spread), np.inf)
    if not own.any():
        return np.zeros(sample.shape, dtype=bool)
    # No other column can hold a stray, but they show how heavy the common tail is.
    own[:: max(min(len(own) // POOLED_COLUMNS, len(own) // (10 * own.sum())), 1)] = True
    ordered = sorted_columns(np.abs(sample[:TAIL_ROWS, slice(None) if own.all() else own]))
    ordered /= spread[own, None]
    found = tail_limits(ordered, 1, STRAY_LOSS / len(spread), least) * spread[own]
    # A column that is mostly one value shows nothing of how far its others may lie.
    limits[own] = np.where(sorted_quantiles(ordered, [0.5])[0] > LEAST_SPREAD, found, np.inf)
    return _few(in_pieces(lambda piece: np.abs(piece) > limits, sample))


def _few(cells: Mask) -> Mask:
    return cells & (np.count_nonzero(cells, axis=1, keepdims=True) <= MOST_BLAMED * cells.shape[1])


def is_riddled(strays: Mask, budget: int) -> bool:
    """Say whether stray cells touch more rows than may go, and not as a group in one column."""
    return bool(np.count_nonzero(strays.any(axis=1)) > budget >= strays.sum(axis=0).max())


def without_strays(pilot: Pilot, strays: Mask) -> Pilot:
    """Give the pilot with gaps for the cells that may be bad."""
    return pilot.without(
        strays | _few(np.abs(pilot.sample) > FIRST_GAPS * np.sqrt(1 + pilot.nugget))
    )
