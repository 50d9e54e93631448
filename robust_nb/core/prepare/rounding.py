"""The steps in which columns are written down, and the nugget that hides those steps."""

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.gaussian.gram import strips
from robust_nb.core.robust_scale import sorted_columns, sorted_counts

# A column is discrete when at least half of its cells repeat another: a minority cannot fake that.
TIED_SHARE = 0.5
# Levels are jittered by this share of their spacing. Two Gaussians at most two deviations apart
# have one mode whatever their weights, so no valley is left between neighbouring levels.
LEVEL_JITTER = 0.5
# Steps between levels are measured to this many of the commonest.
_ANCHORS = 64
# Rows enough to see ties among any levels that are coarse enough to matter.
_TIE_ROWS = 2_000
# The last digit is read from this many cells, of which nine in ten must end there. The others may
# be bad cells. A tenth of true cells end one place earlier, so nine in ten never do by chance.
DIGIT_ROWS, _ROUND_SHARE = 64, 0.9
# Places tried below a column's spread. Finer rounding is under the variance floor.
_PLACES = 7
# So many cells rule out nearly every wrong place.
_FIRST_ROWS = 10


def last_digits(sample: Array, scale: Array) -> Array:
    """Give the value of each column's last decimal place, or 0 if it shows none."""
    cells, found = sample[:DIGIT_ROWS], np.zeros(len(scale))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        for strip in strips((_FIRST_ROWS, len(scale))):
            first, own = 10.0 ** np.floor(np.log10(scale[strip])), found[strip]
            for place in range(_PLACES):
                step, most = first / 10**place, (1 - _ROUND_SHARE) * len(cells)
                left = np.flatnonzero((own == 0) & (_off(cells[:_FIRST_ROWS, strip] / step) < most))
                counts = cells[:, strip][:, left] / step[left]
                nonzero = np.count_nonzero(np.abs(counts) > 0, axis=0)
                own[left] = np.where(_off(counts) < (1 - _ROUND_SHARE) * nonzero, step[left], 0)
    return found


def _off(counts: Array) -> Index:
    """Count each column's cells that are not whole, with room for single precision."""
    off = np.abs(counts - np.rint(counts)) > np.minimum(1e-7 * np.abs(counts) + 1e-9, 0.1)
    return off.sum(axis=0, dtype=np.int16)


def tied_columns(sample: Array) -> Index:
    """Give the positions of the columns in which most cells repeat another."""
    sample, tied = sample[:_TIE_ROWS], np.zeros(sample.shape[1], dtype=bool)
    for strip in strips(sample.shape):
        ordered = sorted_columns(sample[:, strip])
        same, seen = ordered[:, 1:] == ordered[:, :-1], sorted_counts(ordered)
        repeats = 0
        if same.any():
            repeats = (
                np.count_nonzero(same[:, 1:] | same[:, :-1], axis=1) + same[:, 0] + same[:, -1]
            )
        tied[strip] = repeats >= TIED_SHARE * seen
    return np.flatnonzero(tied)


def originals(sample: Array, least: int) -> Index | None:
    """Give one position for each distinct row, if most measurements are there more than once.

    Copies are no independent evidence. Discrete rows repeat by chance, and a minority of copies
    may be an attack, so both stay as they are. So do fewer than `least` distinct rows.
    """
    width = sample.shape[1]
    # Copies repeat in every column, so one column rules most tables out.
    if width < 2 or len(np.unique(sample[:, 0])) > (1 - TIED_SHARE / 2) * len(sample):
        return None
    keys = np.ascontiguousarray(sample).view(f"V{8 * width}")[:, 0]
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    if len(first) < least or np.mean(counts > 1) < TIED_SHARE:
        return None
    return np.sort(first) if len(tied_columns(sample[first])) < width else None


def level_nugget(sample: Array) -> Array:
    """Give each discrete column the variance that hides the valleys between its levels."""
    nugget, tied = np.zeros(sample.shape[1]), tied_columns(sample)
    for strip in strips((len(sample), len(tied))):
        spacings = level_spacings(sorted_columns(sample[:, tied[strip]]))
        nugget[tied[strip]] = (LEVEL_JITTER * spacings) ** 2
    return nugget


def level_spacings(ordered: Array) -> Array:
    """Measure the typical step from a cell towards the commonest level, in `sorted_columns`.

    A step goes to the nearest commoner level, so a rare value far away sets no spacing.
    """
    levels, counts = tallied(ordered)
    if levels.shape[1] < 2:
        return np.zeros(len(ordered))
    order, common = np.argsort(-counts, kind="stable"), np.count_nonzero(counts > 1, axis=1)
    ranked, weights = (np.take_along_axis(each, order, 1) for each in (levels, counts))
    steps = np.full(ranked.shape, np.inf)
    for rank in range(min(max(common.max(), 1), _ANCHORS)):
        anchor = np.where((rank < common) | (rank == 0), ranked[:, rank], np.nan)[:, None]
        later = steps[:, rank + 1 :]
        np.fmin(later, np.abs(ranked[:, rank + 1 :] - anchor), out=later)
    order = np.argsort(steps[:, 1:])
    steps, weights = (np.take_along_axis(each[:, 1:], order, 1) for each in (steps, weights))
    passed, own = weights.cumsum(axis=1), np.arange(len(steps))
    total = passed[:, -1:]
    low, high = (steps[own, (passed > i // 2).argmax(axis=1)] for i in (total - 1, total))
    spacings = np.where(total[:, 0] > 0, low / 2 + high / 2, 0.0)
    # With many common levels the nearest one may not be among the anchors.
    for j in np.flatnonzero(common > _ANCHORS).tolist():
        spacings[j] = min(spacings[j], np.median(np.diff(levels[j, counts[j] > 1])))
    return spacings


def tallied(ordered: Array) -> tuple[Array, Index]:
    """Give the increasing levels of each of the `sorted_columns`, then NaN; and their counts."""
    first = np.ones(ordered.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=first[:, 1:])
    seen = sorted_counts(ordered)
    columns, starts = np.nonzero(first & (np.arange(ordered.shape[1]) < seen[:, None]))
    places = np.arange(len(columns)) - np.searchsorted(columns, np.arange(len(ordered)))[columns]
    levels = np.full((len(ordered), places.max(initial=0) + 1), np.nan)
    edges = np.repeat(seen[:, None], levels.shape[1] + 1, axis=1)
    levels[columns, places], edges[columns, places] = ordered[columns, starts], starts
    return levels, np.diff(edges)
