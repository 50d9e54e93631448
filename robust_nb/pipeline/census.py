"""The first read: a table's gaps and odd rows, and a fair sample of the others."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.declared import NOTHING_DECLARED, Declared
from robust_nb.core.prepare.fitting import MIN_OBSERVED
from robust_nb.core.prepare.preparation import all_finite, odd_rows
from robust_nb.results.fingerprint import Marks, marks_of
from robust_nb.rows import Part, Rows, as_rows, both_hashes

# A row of this many features takes 16 MB, and the smallest sample 1.6 GB.
MAX_FEATURES = 2_000_000
# The sample shows a group of 0.1% as 20 rows, and takes at most 320 MB unless it is the smallest.
PILOT_ROWS, PILOT_CELLS, MIN_PILOT_ROWS = 20_000, 40_000_000, 100
# Learning from a row costs five to ten times what judging it does. So past this many cells the
# sample is as little as half, if it holds a fortieth of the table and this many rows a feature.
CHEAP_CELLS, ROWS_PER_FEATURE = 1_000_000, 25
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
        Each feature's missing cells in those rows, declared ones included.
    declared_missing, out_of_range : ndarray of int
        Each feature's cells that `declared` rules out, in all rows.
    stuck : ndarray of int
        The positions of the rows with one value in every column.
    used : ndarray of int
        The features with enough readings.
    positions : ndarray of int
        Some of the usable rows, or all of them.
    drawn : Rows
        Holds those rows at the positions `places`. It is the table itself if that is in memory.
    """

    usable: Mask
    gaps: Index
    stuck: Index
    marks: Marks
    used: Index
    positions: Index
    drawn: Rows
    places: Index
    declared: Declared
    declared_missing: Index
    out_of_range: Index

    @property
    def sample(self) -> Array:
        """The cells of the rows at `positions`, with gaps for those that are ruled out."""
        return self.declared.blank(self.drawn.take(self.places))


def take_census(rows: Rows, declared: Declared = NOTHING_DECLARED) -> Census:
    """Read the table once."""
    count, width = rows.shape
    if width > MAX_FEATURES:
        raise ValueError(
            f"data has {width:,} features, and the limit is {MAX_FEATURES:,}. "
            "Coarsen the grid or select fewer features."
        )
    size = _sample_size(count, width)
    share = 0.0 if rows.in_memory else min((_SURPLUS * size + 5 * size**0.5) / count, 1.0)
    found = rows.scan(partial(_count, share, declared))
    each = found.each
    usable = ~(each["infinite"] | each["blank"])
    positions = _draw(usable, each["keys"], each["marks"], size)
    if len(positions) and each["gathered"][positions].all():
        sample = each["sample"][np.cumsum(each["gathered"])[positions] - 1]
    else:
        sample = rows.take(positions)
    gaps = found.total["gaps"]
    missing = np.count_nonzero(np.isnan(declared.blank(sample)), axis=0) if gaps.any() else 0
    used = np.flatnonzero(np.broadcast_to(len(sample) - missing >= MIN_OBSERVED, width))
    if not len(used):
        raise ValueError(
            f"data has no feature with {MIN_OBSERVED} finite values: of {count:,} samples, "
            f"{each['blank'].sum():,} are wholly missing and {each['infinite'].sum():,} have an "
            "infinite cell. Pass more samples, or repair those cells."
            + " Values ruled out by missing_values or valid_range are missing."
            * declared.makes_gaps
        )
    stuck = np.flatnonzero(each["stuck"] & usable)
    drawn = (rows, positions) if rows.in_memory else (as_rows(sample), np.arange(len(sample)))
    counts = found.total["declared_missing"], found.total["out_of_range"]
    return Census(usable, gaps, stuck, each["marks"], used, positions, *drawn, declared, *counts)


def _sample_size(count: int, width: int) -> int:
    enough = max(PILOT_ROWS // 2, CHEAP_CELLS // width, ROWS_PER_FEATURE * width, count // 40)
    return max(min(enough, PILOT_ROWS, PILOT_CELLS // width), MIN_PILOT_ROWS)


def _draw(usable: Mask, keys: np.ndarray, marks: Marks, size: int) -> Index:
    count = int(np.count_nonzero(usable))
    if count <= size:
        return np.flatnonzero(usable)
    ordered = keys[usable]
    ordered.sort()
    same = np.r_[False, ordered[1:] == ordered[:-1], False]
    edges = np.flatnonzero(same[1:] != same[:-1])
    runs = edges[1::2] - edges[::2] + 1
    if count + runs @ (runs - 1) < _MANY_COPIES * count:
        return np.flatnonzero(usable & (keys < ordered[size]))
    order = np.flatnonzero(usable)[np.argsort(keys[usable])]
    tied = same[1:] | same[:-1]
    rivals = np.sort(order[tied])
    order[tied] = rivals[np.lexsort((marks[rivals], keys[rivals]))]
    return np.sort(order[np.linspace(0, count - 1, size).astype(np.intp)])


def _count(share: float, declared: Declared, stored: Array) -> Part:
    block = declared.blank(stored)
    infinite, blank = odd_rows(block)
    gaps, named, outside = np.zeros((3, block.shape[1]), dtype=np.int64)
    if declared.makes_gaps:
        missing = declared.missing.cells(stored)
        named += missing.sum(axis=0)
        outside += (declared.ranges.cells(stored) & ~missing).sum(axis=0)
    if not all_finite(block):
        gaps += np.count_nonzero(np.isnan(block)[~(infinite | blank)], axis=0)
    stuck = (block[:, 0] == block[:, -1]) & (block.shape[1] >= _STUCK_CELLS)
    stuck[stuck] = (block[stuck] == block[stuck, :1]).all(axis=1)
    hashes = both_hashes(stored)
    gathered = hashes.unordered < share * 2.0**64
    # Far more than chance gives are copies, which could fill the memory.
    gathered &= np.count_nonzero(gathered) <= 2 * share * len(block) + 20
    each = {"infinite": infinite, "blank": blank, "stuck": stuck, "gathered": gathered}
    each |= {"keys": hashes.unordered, "marks": marks_of(hashes.ordered)}
    each["sample"] = stored[gathered]
    return Part(each, {"gaps": gaps, "declared_missing": named, "out_of_range": outside})
