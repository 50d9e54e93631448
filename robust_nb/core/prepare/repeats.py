"""Values that a column repeats for a reason: missing-value codes, and heaps.

A *code*, such as -999, lies far outside the column's other values and stands for no reading.
A *heap* is a true value that many cells share: a zero, a detection limit, a cap.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.robust_scale import quantiles

# A column with fewer levels is a rating or a category, in which any level may be common.
MANY_LEVELS = 11
# A value is a spike when it is this many times as frequent as the levels next to it, this many on
# each side. No bell-shaped law of counts or of rounded readings falls so fast.
SPIKE_RATIO, NEIGHBOURS = 3, 2
# A heap holds this share of a column, and this many cells. Inside the column's range it makes no
# group of its own, and does harm only once it is large enough to narrow the quartiles.
HEAP_SHARE, INNER_HEAP_SHARE, LEAST_HEAP = 0.03, 0.15, 5
# Distances from a column's other values are in ranges of those, less this share at each end.
TRIMMED = 0.005
# A limit or a cap touches the other values: within a deviation and a quarter of Gaussian ones.
TOUCHING = 0.25
# A code lies three ranges away, which is 18 Gaussian deviations from the centre; beside a few
# levels, which may be doses such as 1, 2 and 10, twenty. One written in nines needs half a range.
CODE_DISTANCE, CODE_DISTANCE_FROM_LEVELS, NINES_DISTANCE = 3.0, 20.0, 0.5
# Two rounded outliers can coincide, so a code must occur this often, unless it is written in nines.
LEAST_CODES = 3
# Surveys use up to three, as in 97, 98 and 99.
CODES_AT_ONE_END = 3
_BESIDE = np.r_[-NEIGHBOURS:0, 1 : NEIGHBOURS + 1]
_NINES = re.compile(r"9+[678]?")


@dataclass(frozen=True, eq=False)
class Repeats:
    """The value ``values[i]`` in the column ``columns[i]``, for each i."""

    columns: Index
    values: Array

    @classmethod
    def of(cls, pairs: list[tuple[int, float]]) -> Self:
        """Gather pairs of a column and a value."""
        return cls(np.array([j for j, _ in pairs], np.intp), np.array([v for _, v in pairs], float))

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, which: Mask | slice) -> Self:
        return type(self)(self.columns[which], self.values[which])

    def moved(self, places: Index) -> Self:
        """Give the same values in a table in which each column j stands at ``places[j]``."""
        order = np.lexsort((self.values, places[self.columns]))
        return type(self)(places[self.columns][order], self.values[order])

    @property
    def nines(self) -> Mask:
        """Which values are written in nines, as codes usually are."""
        return np.array([_is_nines(value) for value in self.values], dtype=bool)

    def hits(self, block: Array) -> Mask:
        """Give one column a value, true in the rows that hold it."""
        return np.asarray(np.take(block, self.columns, axis=1) == self.values)

    def cells(self, block: Array, where: Mask | bool = True) -> Mask:
        """Mark the cells that hold the values, among the `hits` that `where` allows."""
        found = np.zeros(block.shape, dtype=bool)
        rows, which = np.nonzero(self.hits(block) & where)
        found[rows, self.columns[which]] = True
        return found

    def blank(self, block: Array, where: Mask | bool = True) -> Array:
        """Give the rows with NaN in those cells."""
        return np.where(self.cells(block, where), np.nan, block) if len(self) else block


NO_REPEATS = Repeats.of([])


def find_repeats(sample: Array, ordered: Array) -> tuple[Repeats, Repeats]:
    """Give the codes and the heaps of a sample, whose `sorted_columns` are `ordered`."""
    codes, ends, inner = (list[tuple[int, float]]() for _ in range(3))
    for j, levels, counts in _repeating_columns(ordered):
        coded = _codes(levels, counts)
        codes += [(j, value) for value in levels[coded]]
        levels, counts = levels[~coded], counts[~coded]
        if len(levels) >= MANY_LEVELS:
            for i in _spikes(counts):
                (ends if i in (0, len(levels) - 1) else inner).append((j, levels[i]))
    # A row that is all repeats is a copy or a stuck logger. Unless it merely sits at the ends of
    # the columns, as the zeros of a night do, it must be left for the filter to judge.
    outer, middle, suspected = Repeats.of(ends), Repeats.of(inner), Repeats.of(codes)
    first = [value for j, value in (*ends, *inner, *codes) if j == 0]
    free = ~(np.isin(sample[:, 0], first) | np.isnan(sample[:, 0]))
    rows = sample[~free]
    odd = middle.cells(rows) | suspected.cells(rows)
    free[~free] = ~(odd.any(axis=1) & (odd | outer.cells(rows) | np.isnan(rows)).all(axis=1))

    confirmed = suspected[suspected.nines | (suspected.hits(sample)[free].sum(0) >= LEAST_CODES)]
    # Several spikes inside one column are its round numbers.
    rounded = np.bincount(middle.columns, minlength=sample.shape[1]) > 1
    bound = sample[~free]
    heaps = [
        (j, value)
        for spikes, share in ((ends, HEAP_SHARE), (inner, INNER_HEAP_SHARE))
        for j, value in spikes
        if (value == 0 or not rounded[j]) and _is_heap(ordered[j], bound[:, j], value, share)
    ]
    confirmed = _with_lone_codes(confirmed, ordered)
    return confirmed, Repeats.of([(j, v) for j, v in heaps if _belongs(v, j, sample, confirmed)])


def _repeating_columns(ordered: Array) -> Iterator[tuple[int, Array, Index]]:
    for j in np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).any(axis=1)).tolist():
        column = ordered[j, : np.searchsorted(ordered[j], np.nan)]
        changes = np.ones(len(column) + 1, dtype=bool)
        np.not_equal(column[1:], column[:-1], out=changes[1:-1])
        edges = np.flatnonzero(changes)
        yield j, column[edges[:-1]], edges[1:] - edges[:-1]


def _spikes(counts: Index) -> Index:
    """Give the levels that are far more frequent than those next to them."""
    common = np.flatnonzero(counts >= max(LEAST_HEAP, HEAP_SHARE / SPIKE_RATIO * counts.sum()))
    beside = common[:, None] + _BESIDE
    rivals = counts.take(beside, mode="clip") * ((beside >= 0) & (beside < len(counts)))
    return common[counts[common] > SPIKE_RATIO * rivals.max(axis=1)]


def _is_heap(ordered: Array, bound: Array, value: float, share: float) -> bool:
    """Count in a sorted column, but not the cells of its `bound` rows, which are all repeats."""
    first, seen = np.searchsorted(ordered, [value, np.nan])
    count = np.searchsorted(ordered, value, "right") - first - np.count_nonzero(bound == value)
    return bool(count >= max(LEAST_HEAP, share * (seen - np.count_nonzero(~np.isnan(bound)))))


def _belongs(value: float, j: int, sample: Array, codes: Repeats) -> bool:
    """Say whether a heap is zero or touches its column's other values, as a limit does."""
    column = sample[:, j]
    others = column[~np.isin(column, [value, *codes.values[codes.columns == j]])]
    return value == 0 or _ranges_away(value, others[~np.isnan(others)]) <= TOUCHING


def _ranges_away(value: float, others: Array) -> float:
    low, high = quantiles(others, [TRIMMED, 1 - TRIMMED])
    low, high = (low, high) if high > low else (others.min(), others.max())
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        return float(np.float64(max(low - value, value - high)) / (high - low))


def _is_nines(value: float) -> bool:
    return abs(value) >= 9 and bool(_NINES.fullmatch(f"{abs(value):.7g}".replace(".", "")))


def _is_code(value: float, others: Array, levels: int) -> bool:
    """Say whether a repeated value is far from its column's `others`, which have these levels."""
    if value == 0 or not levels:
        return False
    away = _ranges_away(value, others)
    if _is_nines(value):
        return bool(away > NINES_DISTANCE or value < 0 <= others.min())
    needed = CODE_DISTANCE if levels >= MANY_LEVELS else CODE_DISTANCE_FROM_LEVELS
    return levels > 1 and away > needed


def _codes(levels: Array, counts: Index) -> Mask:
    """Mark the codes among a column's levels: the most repeated values that are all far away."""
    coded = np.zeros(len(levels), dtype=bool)
    # Stray outliers may lie further out than a code.
    reach = CODES_AT_ONE_END + int(TRIMMED * counts.sum())
    places = np.flatnonzero(counts > 1)
    low = places[places < min(reach, len(levels) // 2)][:CODES_AT_ONE_END]
    high = places[places >= max(len(levels) - reach, len(levels) // 2)][::-1][:CODES_AT_ONE_END]
    for end in (low, high, low):
        for size in range(len(end), 0, -1):
            trial = coded.copy()
            trial[end[:size]] = True
            others = np.repeat(levels[~trial], counts[~trial])
            if all(_is_code(levels[i], others, int((~trial).sum())) for i in end[:size]):
                coded = trial
                break
    return coded


def _with_lone_codes(codes: Repeats, ordered: Array) -> Repeats:
    """Add the columns in which a code that is known from others occurs too seldom to show."""
    pairs = set(zip(codes.columns.tolist(), codes.values.tolist(), strict=True))
    known = np.unique(codes.values)
    for j in np.flatnonzero(np.isin(ordered, known).any(axis=1)).tolist() if pairs else []:
        others = ordered[j][~np.isin(ordered[j], known) & ~np.isnan(ordered[j])]
        levels = len(np.unique(others))
        pairs |= {(j, v) for v in known.tolist() if v in ordered[j] and _is_code(v, others, levels)}
    return Repeats.of(sorted(pairs))
