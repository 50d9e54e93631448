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
    """Yield one side of each promising cut, cheapest search first.

    Spherical groups differ along the leading axes. Groups apart in a few columns lose that lead
    when columns are standardised, and long parallel ones never had it: these show only by the
    shape of a column, or of a projection of the whitened rows.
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
    """Find the line, among rows of centred projections, and the cut that gain most likelihood.

    The two sides share a variance, or a skewed line or a run of ties would win.
    """
    n = lines.shape[1]
    ordered = np.sort(lines, axis=1)
    sizes = np.arange(MIN_GROUP, n - MIN_GROUP + 1)
    share = sizes / n
    sums = np.cumsum(ordered, axis=1)[:, MIN_GROUP - 1 : n - MIN_GROUP]
    total = squared_lengths(ordered)[:, None] + np.finfo(float).tiny
    within = np.maximum(1 - sums**2 / total / (sizes * (1 - share)), RIDGE)
    # Half the entropy of the sides: with all of it, shaving off a tail beats an even cut
    # between groups that overlap.
    entropy = -(share * np.log(share) + (1 - share) * np.log1p(-share))
    line, place = np.unravel_index((within * np.exp(entropy)).argmin(), within.shape)
    return lines[line] > ordered[line, sizes[place] - 1]


def _refine(space: Array, lines: Array) -> Mask:
    """Cut the best line, then turn it toward the difference of the two sides' means."""
    side = _best_cut(lines)
    for _ in range(_REFINING_STEPS):
        side = _best_cut((space @ (side @ space))[None])
    return side
