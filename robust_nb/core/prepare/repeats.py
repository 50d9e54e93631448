"""Values that a column repeats for a reason: missing-value codes, and heaps.

A *code*, such as -999, stands for no reading; `codes` has the evidence for one.
A *heap* is a true value that many cells share: a zero, a detection limit, a cap.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.gram import strips
from robust_nb.core.prepare import codes as evidence
from robust_nb.core.prepare.codes import LEAST_CODES, MANY_LEVELS, TRIMMED, Others
from robust_nb.core.prepare.rounding import tallied
from robust_nb.core.robust_scale import quantiles

# A value is a spike when it is this many times as frequent as the levels next to it, this many on
# each side. No bell-shaped law of counts or of rounded readings falls so fast.
SPIKE_RATIO, NEIGHBOURS = 3, 2
# A heap holds this many cells. Inside its column's range it makes no group of its own, and does
# harm only once it holds this share, which narrows the quartiles.
LEAST_HEAP, INNER_HEAP_SHARE = 5, 0.15
# An inner spike with a smaller share is too slight to be one of a column's round numbers.
ROUND_SHARE = 0.01
# A limit or a cap touches the other values: within this share of their range, which is a
# deviation and a quarter of Gaussian ones.
TOUCHING = 0.25
_BESIDE = np.r_[-NEIGHBOURS:0, 1 : NEIGHBOURS + 1]
# Columns of up to this many cells cost less to screen together than to examine one by one.
_SHORT_COLUMN = 2_000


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

    def __add__(self, other: "Repeats") -> Self:
        return type(self)(np.r_[self.columns, other.columns], np.r_[self.values, other.values])

    def pairs(self) -> list[tuple[int, float]]:
        """Undo `of`."""
        return list(zip(self.columns.tolist(), self.values.tolist(), strict=True))

    def among(self, other: "Repeats") -> Mask:
        """Mark the values that `other` has in the same columns."""
        known = set(other.pairs())
        return np.array([pair in known for pair in self.pairs()], dtype=bool)

    def moved(self, places: Index) -> Self:
        """Give the same values in a table in which each column j stands at ``places[j]``."""
        order = np.lexsort((self.values, places[self.columns]))
        return type(self)(places[self.columns][order], self.values[order])

    @property
    def nines(self) -> Mask:
        """Which values are written in nines, as codes usually are."""
        return np.array([evidence.is_nines(value) for value in self.values], dtype=bool)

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


def find_repeats(sample: Array, ordered: Array) -> tuple[Repeats, Repeats, Repeats]:
    """Give the codes, heaps and doubtful values of a sample with these `sorted_columns`."""
    codes, doubtful, ends, inner = (list[tuple[int, float]]() for _ in range(4))
    for j, levels, counts in _repeating_columns(ordered):
        coded = evidence.at_the_ends(levels, counts, evidence.is_code)
        codes += [(j, value) for value in levels[coded]]
        levels, counts = levels[~coded], counts[~coded]
        spikes = _spikes(counts) if len(levels) >= MANY_LEVELS else np.empty(0, np.intp)
        last, common = len(levels) - 1, counts[spikes] >= ROUND_SHARE * counts.sum()
        ends += [(j, levels[i]) for i in spikes if i in (0, last)]
        inner += [(j, levels[i]) for i in spikes[common] if 0 < i < last]
        doubtful += [(j, value) for value in _doubtful(levels, counts, spikes[common])]
    # A row that is all repeats is a copy or a stuck logger. Unless it merely sits at the ends of
    # the columns, as the zeros of a night do, it must be left for the filter to judge.
    remote = [(j, v) for j, v in doubtful if v != 0 and _is_remote(v, ordered[j])]
    outer, middle, suspected = Repeats.of(ends), Repeats.of(inner), Repeats.of(codes + remote)
    first = [value for j, value in (*ends, *inner, *codes, *remote) if j == 0]
    free = ~(np.isin(sample[:, 0], first) | np.isnan(sample[:, 0]))
    rows = sample[~free]
    odd = middle.cells(rows) | suspected.cells(rows)
    free[~free] = ~(odd.any(axis=1) & (odd | outer.cells(rows) | np.isnan(rows)).all(axis=1))

    doubted = Repeats.of(doubtful)
    doubted = doubted[doubted.hits(sample)[free].sum(axis=0) > 1]
    confirmed = _with_lone_codes(Repeats.of(codes + _shared(doubted, ordered)), ordered)
    doubted = doubted[~doubted.among(confirmed)]
    # Several spikes inside one column are its round numbers.
    rounded = np.bincount(middle.columns, minlength=sample.shape[1]) > 1
    bound = sample[~free]
    heaps = [
        (j, value)
        for spikes, share in ((ends, 0), (inner, INNER_HEAP_SHARE))
        for j, value in spikes
        if (value == 0 or not rounded[j]) and _is_heap(ordered[j], bound[:, j], value, share)
    ]
    heaps = [(j, v) for j, v in heaps if _belongs(v, j, sample, confirmed)]
    return confirmed, Repeats.of(heaps), doubted


def _repeating_columns(ordered: Array) -> Iterator[tuple[int, Array, Index]]:
    columns = np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).any(axis=1))
    if len(columns) and ordered.shape[1] <= _SHORT_COLUMN:
        parts = (columns[strip] for strip in strips((ordered.shape[1], len(columns))))
        columns = np.concatenate([own[_may_matter(*tallied(ordered[own]))] for own in parts])
    for j in columns.tolist():
        column = ordered[j, : np.searchsorted(ordered[j], np.nan)]
        changes = np.ones(len(column) + 1, dtype=bool)
        np.not_equal(column[1:], column[:-1], out=changes[1:-1])
        edges = np.flatnonzero(changes)
        yield j, column[edges[:-1]], edges[1:] - edges[:-1]


def _may_matter(levels: Array, counts: Index) -> Mask:
    """Mark the `tallied` columns with a spike, or an end that could be a code or be doubtful."""
    padded, width = np.pad(counts, ((0, 0), (NEIGHBOURS, NEIGHBOURS))), counts.shape[1]
    rivals = np.max([padded[:, at : at + width] for at in NEIGHBOURS + _BESIDE], axis=0)
    found = ((counts >= LEAST_HEAP) & (counts > SPIKE_RATIO * rivals)).any(axis=1)
    reach = evidence.CODES_AT_ONE_END + (TRIMMED * counts.sum(axis=1, keepdims=True)).astype(int)
    places, sizes = np.arange(width), np.count_nonzero(counts, axis=1, keepdims=True)
    columns, places = np.nonzero((counts > 1) & ((places < reach) | (places >= sizes - reach)))
    values, which = np.unique(ends := levels[columns, places], return_inverse=True)
    odd = np.array([evidence.looks_like_code(value) for value in values.tolist()], dtype=bool)[
        which
    ]
    odd |= (ends < 0) & (np.count_nonzero(levels < 0, axis=1) <= 2 * reach[:, 0])[columns]
    with np.errstate(over="ignore"):
        least_step = np.fmin.reduce(np.diff(levels), axis=1, initial=np.inf)
    lone_zero = np.fmin.reduce(np.where(levels == 0, np.inf, np.abs(levels)), axis=1) > least_step
    found[columns[odd | ((ends == 0) & lone_zero[columns])]] = True
    return found


def _spikes(counts: Index) -> Index:
    """Give the levels that are far more frequent than those next to them."""
    common = np.flatnonzero(counts >= LEAST_HEAP)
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


def _doubtful(levels: Array, counts: Index, spikes: Index) -> Array:
    """Give the levels that may be codes."""
    spiked = levels[spikes]

    def test(value: float, others: Others) -> bool:
        share = counts[np.searchsorted(levels, value)] / counts.sum()
        return evidence.is_doubtful(value, others, share, value in spiked)

    return levels[evidence.at_the_ends(levels, counts, test)]


def _others(ordered: Array, values: Array | float) -> Others:
    return Others(
        *np.unique(ordered[~np.isin(ordered, values) & ~np.isnan(ordered)], return_counts=True)
    )


def _is_remote(value: float, ordered: Array) -> bool:
    return _others(ordered, value).spans_to(value) > evidence.REMOTE


def _shared(doubted: Repeats, ordered: Array) -> list[tuple[int, float]]:
    """Give the doubtful values that are codes because several columns have them."""
    remote = Repeats.of(
        [
            (j, v)
            for j, v in doubted[doubted.values < 0].pairs()
            if np.count_nonzero(ordered[j] == v) >= LEAST_CODES
            and evidence.is_remote_negative(v, _others(ordered[j], v))
        ]
    )
    values, columns = np.unique(remote.values, return_counts=True)
    return remote[np.isin(remote.values, values[columns > 1])].pairs()


def _with_lone_codes(codes: Repeats, ordered: Array) -> Repeats:
    """Add the columns in which a code that is known from others is likely, though not sure."""
    pairs, known = set(codes.pairs()), np.unique(codes.values)
    for j in np.flatnonzero(np.isin(ordered, known).any(axis=1)).tolist() if pairs else []:
        others = _others(ordered[j], known)
        for v in np.intersect1d(known, ordered[j]).tolist() if len(others.levels) else []:
            remote = others.many and others.spans_to(v) > evidence.REMOTE
            if remote or evidence.is_code(v, others):
                pairs.add((j, v))
    return Repeats.of(sorted(pairs))
