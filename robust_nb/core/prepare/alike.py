"""Keeping the like columns of a wide table on like scales.

Few rows show each column's skew poorly. Bending some columns and not their like curves the
relations between them, which a low-rank fit then follows far past any reading.
"""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.transforms import LEAST_SKEW, Transforms, central_skew
from robust_nb.core.robust_scale import sorted_quantiles

# Columns without a negative cell share their skew if this share of them show it clearly: five times
# what `clear_skew` allows to chance.
CLEAR_SHARE = 0.1
# Logarithms must leave under this share of it. A skew that they keep comes from groups of rows.
KEPT_SKEW = 1 / 3
# A column with no more levels than this may be a code or a genotype.
MOST_CATEGORIES = 3
# A column stays straight if a straight one leaves under this share of its variance, and would leave
# so many times as much if it were bent. Chance does that to one pair in a million from twelve rows.
LEFT_BY_PARTNER, WORSE_IF_BENT = 0.1, 2.0
# Pairs of columns that are compared, in all and at a time.
_MOST_PAIRS, _PAIRS_AT_ONCE = 20_000_000, 500_000
# Columns enough to show their typical skew.
_POOLED = 4_000


def shared_skew(skew: Array, ordered: Array, earlier: Transforms) -> tuple[Array, Mask]:
    """Lend the typical skew to the `sorted_columns` whose own `skew` is not clear, and so 0.

    Also marks all the columns that share it. The `earlier` scales were chosen before far cells
    were taken out, and with them went honest tails. So a skew that was shared need only half stay.
    """
    unsigned = (ordered[:, 0] >= 0) & (sorted_quantiles(ordered, [0.25])[0] > 0)
    count, typical = np.count_nonzero(unsigned), 0.0
    was_shared = 2 * np.count_nonzero(earlier.width[unsigned]) > count
    if was_shared or np.count_nonzero(unsigned & (skew > 0)) > CLEAR_SHARE * count:
        typical = _skew_that_logs_remove(ordered[np.flatnonzero(unsigned)[:: 1 + count // _POOLED]])
    if typical < LEAST_SKEW / (1 + was_shared):
        return skew, np.zeros_like(unsigned)
    # A column that is mostly zero cannot show its skew, but has it unless it is a category.
    levels = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
    alike = (ordered[:, 0] >= 0) & (skew >= 0) & (levels > MOST_CATEGORIES)
    return np.where(alike, typical, skew), alike


def _skew_that_logs_remove(ordered: Array) -> float:
    """Give the median skew of some `sorted_columns`, or 0 if their logarithms keep much of it."""
    with np.errstate(divide="ignore"):
        plain, logged = (np.median(central_skew(each)) for each in (ordered, np.log(ordered)))
    return float(plain) if logged < KEPT_SKEW * plain else 0.0


def without_lone_bends(transforms: Transforms, readings: Array, free: Index) -> Transforms:
    """Straighten those of the `free` bent columns that follow a straight one along a line."""
    straight = np.flatnonzero((transforms.width == 0) & (transforms.turn == 0))
    if not (len(free) and len(straight)):
        return transforms
    partners = _directions(readings[:, straight[:: 1 + len(free) * len(straight) // _MOST_PAIRS]])
    origin, width = transforms.origin.copy(), transforms.width.copy()
    for own in np.array_split(free, 1 + len(free) * partners.shape[1] // _PAIRS_AT_ONCE):
        cells = readings[:, own]
        bent = transforms[own](cells)
        left, left_if_bent = (
            1 - np.abs(_directions(each).T @ partners).max(axis=1) ** 2 for each in (cells, bent)
        )
        lone = own[(left < LEFT_BY_PARTNER) & (left_if_bent > WORSE_IF_BENT * left)]
        origin[lone] = width[lone] = 0
    return replace(transforms, origin=origin, width=width)


def _directions(cells: Array) -> Array:
    """Centre columns and give them length 1, with 0 for a gap."""
    with np.errstate(all="ignore"):
        cells = cells / np.fmax.reduce(np.abs(cells))
        cells -= np.nansum(cells, axis=0) / np.count_nonzero(~np.isnan(cells), axis=0)
        return np.nan_to_num(cells / np.sqrt(np.nansum(cells**2, axis=0)), posinf=0, neginf=0)
