"""Propose ways to cut one group of rows in two."""

from collections.abc import Iterator

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.mixture.density import squared_norms
from robust_nb.core.mixture.limits import MIN_GROUP, RIDGE, ROWS_TO_WHITEN
from robust_nb.core.mixture.spectral import project

LEADING_AXES = 4
PURSUIT_STEPS = 12
REFINING_STEPS = 4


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
    leading = project(centred, LEADING_AXES)
    yield _refine(leading, leading.T)
    if n < ROWS_TO_WHITEN * d:
        yield best_cut(centred.T)
        return
    variances, axes = np.linalg.eigh(centred.T @ centred / n)
    live = variances > RIDGE * max(variances[-1], RIDGE)
    if live.any():
        white = centred @ (axes[:, live] / np.sqrt(variances[live]))
        yield _refine(white, centred.T)
        yield _refine(white, _pursue(white, rng))


def best_cut(lines: Array) -> Mask:
    """Find the line, among rows of centred projections, and the cut that gain most likelihood.

    The two sides share a variance, or a skewed line or a run of ties would win.
    """
    n = lines.shape[1]
    ordered = np.sort(lines, axis=1)
    sizes = np.arange(MIN_GROUP, n - MIN_GROUP + 1)
    share = sizes / n
    sums = np.cumsum(ordered, axis=1)[:, MIN_GROUP - 1 : n - MIN_GROUP]
    total = squared_norms(ordered)[:, None] + np.finfo(float).tiny
    within = np.maximum(1 - sums**2 / total / (sizes * (1 - share)), RIDGE)
    # Half the entropy of the sides: with all of it, shaving off a tail beats an even cut
    # between groups that overlap.
    entropy = -(share * np.log(share) + (1 - share) * np.log1p(-share))
    line, place = np.unravel_index((within * np.exp(entropy)).argmin(), within.shape)
    return lines[line] > ordered[line, sizes[place] - 1]


def _refine(space: Array, lines: Array) -> Mask:
    """Cut the best line, then turn it toward the difference of the two sides' means."""
    side = best_cut(lines)
    for _ in range(REFINING_STEPS):
        side = best_cut((space @ (side @ space))[None])
    return side


def _pursue(white: Array, rng: np.random.Generator) -> Array:
    """Find flat-topped and skewed projections by FastICA's fixed-point steps."""
    y = white.astype(np.float32)
    n, d = y.shape
    radii = squared_norms(white).astype(np.float32)[:, None] - d
    fourth = np.linalg.eigh((y * radii).T @ y)[1].T
    ends = np.unique(np.clip([0, 1, 2, d - 2, d - 1], 0, d - 1))
    seeds = [np.eye(d)[ends], fourth[ends], radii.T @ y, y[rng.integers(n, size=5)]]
    directions = np.tile(np.vstack(seeds), (2, 1)).astype(np.float32)
    half = len(directions) // 2
    for _ in range(PURSUIT_STEPS):
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + RIDGE
        lines = directions @ y.T
        bent = np.vstack([np.tanh(lines[:half]), np.clip(lines[half:], -4, 4) ** 2])
        slopes = 1 - (bent[:half] ** 2).mean(axis=1, keepdims=True)
        pulled = bent @ y / n
        pulled[:half] -= slopes * directions[:half]
        directions = pulled
    return directions @ white.T
