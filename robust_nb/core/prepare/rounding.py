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
    nugget[tied] = [(LEVEL_JITTER * level_spacing(sample[:, j])) ** 2 for j in tied]
    return nugget


def level_spacing(column: Array) -> float:
    """Measure the typical step from a cell towards the commonest level.

    A step goes to the nearest commoner level, so a rare value far away sets no spacing.
    """
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(levels) < 2:
        return 0.0
    order = np.argsort(-counts, kind="stable")
    anchors = order[: min(max(np.count_nonzero(counts > 1), 1), _ANCHORS)]
    steps = np.abs(levels[order[1:], None] - levels[anchors])
    steps[np.arange(1, len(order))[:, None] <= np.arange(len(anchors))] = np.inf
    spacing = np.median(np.repeat(steps.min(axis=1), counts[order[1:]]))
    # With many common levels the nearest one may not be among the anchors.
    common = levels[counts > 1]
    return float(min(spacing, np.median(np.diff(common))) if len(common) > _ANCHORS else spacing)
