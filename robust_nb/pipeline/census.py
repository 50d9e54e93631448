"""The first read: a table's gaps and odd rows, and a fair sample of the others."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.fitting import MIN_OBSERVED
from robust_nb.core.prepare.preparation import all_finite, odd_rows
from robust_nb.results.fingerprint import Marks, marks_of
from robust_nb.rows import Part, Rows, both_hashes

# A row of this many features takes 16 MB, and the smallest sample 1.6 GB.
MAX_FEATURES = 2_000_000
# The sample shows a group of 0.1% as 20 rows, and takes at most 320 MB unless it is the smallest.
PILOT_ROWS, PILOT_CELLS, MIN_PILOT_ROWS = 20_000, 40_000_000, 100
# The sample is the rows with the smallest hashes, so it does not depend on their order. The read
# gathers those under a limit that is expected to give this many times enough.
_SURPLUS = 1.1
# Copies share a hash, and would be drawn all together or not at all. Where a row has this many on
# average, the sample is instead spread evenly over the sorted hashes, at the cost of another read.
_MANY_COPIES = 2.0
# Fewer equal cells in a row are no sign of anything.
_STUCK_CELLS = 3


@dataclass(frozen=True, eq=False)
class Census:
    """What the first read shows.

    Attributes
    ----------
    usable : ndarray of bool
        The rows with some reading and no infinite cell.
    gaps : ndarray of int
        Each feature's missing cells in those rows.
    stuck : ndarray of int
        The positions of the rows with one value in every column.
    used : ndarray of int
        The features with enough readings.
    positions, sample : ndarray
        Some of the usable rows, or all of them, and their cells.
    """

    usable: Mask
    gaps: Index
    stuck: Index
    marks: Marks
    used: Index
    positions: Index
    sample: Array


def take_census(rows: Rows) -> Census:
    """Read the table once."""
    count, width = rows.shape
    if width > MAX_FEATURES:
        raise ValueError(
            f"data has {width:,} features, and the limit is {MAX_FEATURES:,}. "
            "Coarsen the grid or select fewer features."
        )
    size = int(np.clip(PILOT_CELLS // width, MIN_PILOT_ROWS, PILOT_ROWS))
    share = 0.0 if rows.in_memory else min((_SURPLUS * size + 5 * size**0.5) / count, 1.0)
    found = rows.scan(partial(_count, share))
    each = found.each
    usable = ~(each["infinite"] | each["blank"])
    positions = _draw(np.flatnonzero(usable), each["keys"], each["marks"], size)
    if len(positions) and each["gathered"][positions].all():
        sample = each["sample"][np.cumsum(each["gathered"])[positions] - 1]
    else:
        sample = rows.take(positions)
    missing = np.count_nonzero(np.isnan(sample), axis=0) if found.total["gaps"].any() else 0
    used = np.flatnonzero(np.broadcast_to(len(sample) - missing >= MIN_OBSERVED, width))
    if not len(used):
        raise ValueError(
            f"data has no feature with {MIN_OBSERVED} finite values: of {count:,} samples, "
            f"{each['blank'].sum():,} are wholly missing and {each['infinite'].sum():,} have an "
            "infinite cell. Pass more samples, or repair those cells."
        )
    stuck = np.flatnonzero(each["stuck"] & usable)
    return Census(usable, found.total["gaps"], stuck, each["marks"], used, positions, sample)


def _draw(positions: Index, keys: np.ndarray, marks: Marks, size: int) -> Index:
    if len(positions) <= size:
        return positions
    keys = keys[positions]
    ordered = np.sort(keys)
    runs = np.diff(np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True]))
    if runs @ runs < _MANY_COPIES * len(keys):
        return positions[keys < ordered[size]]
    order = np.lexsort((marks[positions], keys))
    return np.sort(positions[order[np.linspace(0, len(keys) - 1, size).astype(np.intp)]])


def _count(share: float, block: Array) -> Part:
    infinite, blank = odd_rows(block)
    gaps = np.zeros(block.shape[1], dtype=np.int64)
    if not all_finite(block):
        gaps += np.count_nonzero(np.isnan(block)[~(infinite | blank)], axis=0)
    stuck = (block[:, 0] == block[:, -1]) & (block.shape[1] >= _STUCK_CELLS)
    stuck[stuck] = (block[stuck] == block[stuck, :1]).all(axis=1)
    hashes = both_hashes(block)
    gathered = hashes.unordered < share * 2.0**64
    # Far more than chance gives are copies, which could fill the memory.
    gathered &= np.count_nonzero(gathered) <= 2 * share * len(block) + 20
    each = {"infinite": infinite, "blank": blank, "stuck": stuck, "gathered": gathered}
    each |= {"keys": hashes.unordered, "marks": marks_of(hashes.ordered), "sample": block[gathered]}
    return Part(each, {"gaps": gaps})
