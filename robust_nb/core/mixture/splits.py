"""Proposing ways to cut one group of rows in two."""

from collections.abc import Iterator

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.gaussian.shapes import squared_lengths
from robust_nb.core.mixture.families import RIDGE
from robust_nb.core.mixture.separation import MIN_GROUP, ROWS_TO_WHITEN, whitened
from robust_nb.core.mixture.spectral import project
from robust_nb.core.rules.auto.directions import search_directions

_LEADING_AXES = 4
_REFINING_STEPS = 4


def splits(x: Array, rng: np.random.Generator) -> Iterator[Mask]:
    """Yield a mask of one side for each promising cut, from the cheapest search to the dearest.

    Spherical groups differ along the leading principal axes, which are tried first. Groups that
    differ in only a few columns, or are long and parallel, do not show on those axes. They are
    found by the bimodality of a single column, or of a projection of the whitened rows.
    """
    n, d = x.shape
    if n < 2 * MIN_GROUP:
        return
    centred = x - x.mean(axis=0)
    leading = project(centred, _LEADING_AXES)
    yield _refine(leading, leading.T)
    if n < ROWS_TO_WHITEN * d:
        yield _best_cut(centred.T)
        return
    white = whitened(centred)
    yield _refine(white, centred.T)
    starts = white.T @ leading
    yield _refine(white, (white @ search_directions(white, starts, rng)).T)


def _best_cut(lines: Array) -> Mask:
    """Split the rows by the projection and the threshold that gain the most likelihood.

    Each row of `lines` is one centred projection. The two sides are fitted with one variance, since
    otherwise a skewed projection or a run of ties would win.
    """
    n = lines.shape[1]
    ordered = np.sort(lines, axis=1)
    sizes = np.arange(MIN_GROUP, n - MIN_GROUP + 1)
    share = sizes / n
    sums = np.cumsum(ordered, axis=1)[:, MIN_GROUP - 1 : n - MIN_GROUP]
    total = squared_lengths(ordered)[:, None] + np.finfo(float).tiny
    within = np.maximum(1 - sums**2 / total / (sizes * (1 - share)), RIDGE)
    # The likelihood charges for the entropy of the split. Only half is charged here, since the full
    # charge would prefer shaving off a tail to an even cut between overlapping groups.
    entropy = -(share * np.log(share) + (1 - share) * np.log1p(-share))
    line, place = np.unravel_index((within * np.exp(entropy)).argmin(), within.shape)
    return lines[line] > ordered[line, sizes[place] - 1]


def _refine(space: Array, lines: Array) -> Mask:
    """Cut the best line, then turn it toward the difference of the two sides' means."""
    side = _best_cut(lines)
    for _ in range(_REFINING_STEPS):
        side = _best_cut((space @ (side @ space))[None])
    return side
