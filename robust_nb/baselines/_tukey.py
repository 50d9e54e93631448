"""Tukey's median: a point such that every halfspace that holds it holds many rows.

A point p has depth k or more exactly when, along every direction u, the value u.p is at most the
k-th largest of the rows' values. For a finite set of directions that is a linear program.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from robust_nb._types import Array
from robust_nb.baselines._arrays import Fit, SizeLimitError, standardised

# Each is used with both signs. At the limits, the sorted projections take 400 MB.
DIRECTIONS = 500
MAX_FEATURES = 50
MAX_ROWS = 100_000
# A row this close to a boundary, in robust deviations, lies on it: 100 times the solver's error.
TOLERANCE = 1e-8
SOLVER = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def median(x: Array, rng: Generator) -> Fit:
    """Find a deepest point: over all directions for d <= 2, over sampled ones above."""
    n, d = x.shape
    if d > MAX_FEATURES or n > MAX_ROWS:
        raise SizeLimitError(
            f"The Tukey median takes at most {MAX_ROWS:,} rows and {MAX_FEATURES} features, but "
            f"data has {n} rows and {d} features. Use geometric_median or filter_mean."
        )
    z, centre, scale = standardised(x)
    if d == 1:
        return Fit(centre, notes=("Exact: in one dimension it is the ordinary median.",))
    point, depth = _deepest(partial(_in_plane, z) if d == 2 else _sampled(z, rng), z.shape)
    note = (
        f"Exact: every halfplane that holds this point holds at least {depth} of the {n} rows."
        if d == 2
        else f"Approximate: depth was measured along {DIRECTIONS} sampled directions only."
    )
    return Fit(centre + scale * point, notes=(note,))


def _deepest(find: Callable[[int], Array | None], shape: tuple[int, ...]) -> tuple[Array, int]:
    """Bisect on the depth that `find` can reach."""
    best, low, high = np.zeros(shape[1]), 0, shape[0]
    while low < high:
        depth = (low + high + 1) // 2
        point = find(depth)
        if point is None:
            high = depth - 1
        else:
            best, low = point, depth
    return best, low


def _inside(directions: Array, bounds: Array) -> Array | None:
    """Give the point farthest inside ``directions @ p <= bounds``, or None if there is none."""
    from scipy.optimize import linprog

    d = directions.shape[1]
    # Gross rows give bounds that the solver would take for infinite.
    bounds = np.clip(bounds, -1 / TOLERANCE, 1 / TOLERANCE)
    margins = np.c_[directions, np.ones(len(directions))]
    solved = linprog(-np.eye(d + 1)[d], margins, bounds, bounds=(None, None), options=SOLVER)
    if not solved.success:  # A negative margin is allowed, so a solution always exists.
        raise ValueError(
            f"data is too ill-conditioned for the Tukey median: {solved.message} "
            "Use geometric_median."
        )
    return solved.x[:d] if solved.x[d] >= -TOLERANCE / 2 else None


def _sampled(z: Array, rng: Generator) -> Callable[[int], Array | None]:
    """Fix random directions, and give the search over them."""
    directions = rng.standard_normal((DIRECTIONS, z.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    ranked = directions @ z.T
    ranked.sort(axis=1)
    both = np.r_[directions, -directions]
    return lambda depth: _inside(both, np.r_[ranked[:, -depth], -ranked[:, depth - 1]])


def _in_plane(z: Array, depth: int) -> Array | None:
    """Add the directions that refute each proposal, until one stands or none is left.

    This ends, because each round adds a new line through two rows.
    """
    directions = np.r_[np.eye(2), -np.eye(2)]
    bounds = _bounds(z, directions, depth)
    while (point := _inside(directions, bounds)) is not None:
        reached, witness = _shallowest(z - point)
        if reached >= depth:
            return point
        new = _pivoted(z, witness, depth)
        limits = _bounds(z, new, depth)
        if (new @ point - limits).max() < 0.75 * TOLERANCE:  # Refuted by rounding alone.
            return point
        directions, bounds = np.r_[directions, new], np.r_[bounds, limits]
    return None


def _bounds(z: Array, directions: Array, depth: int) -> Array:
    return np.partition(directions @ z.T, -depth, axis=1)[:, -depth]


def _shallowest(offsets: Array) -> tuple[int, Array]:
    """Give the origin's exact depth, and a direction that attains it, by a sweep of angles."""
    lengths = np.hypot(*offsets.T)
    apart = lengths > TOLERANCE
    if not apart.any():
        return len(offsets), np.array([1.0, 0.0])
    # A row is outside the halfplanes whose normals lie in an arc that faces away from it.
    half = np.arccos(TOLERANCE / lengths[apart])
    starts = (np.arctan2(offsets[apart, 1], offsets[apart, 0]) + np.pi - half) % (2 * np.pi)
    ends = starts + 2 * half
    angles = np.r_[ends % (2 * np.pi), starts]
    order = np.argsort(angles, kind="stable")
    outside = np.sum(ends >= 2 * np.pi) + np.cumsum(np.where(order < len(ends), -1, 1))
    edges = np.r_[angles[order], angles[order[0]] + 2 * np.pi]
    best = outside.argmax()
    return len(offsets) - int(outside[best]), _unit(edges[best : best + 2].mean())


def _pivoted(z: Array, direction: Array, depth: int) -> Array:
    """Turn a bounding line about the row on it, each way, until it meets another row."""
    offsets = z - z[np.argpartition(z @ direction, -depth)[-depth]]
    offsets = offsets[offsets.any(axis=1)]
    angle = np.arctan2(direction[1], direction[0])
    turns = (np.arctan2(offsets[:, 1], offsets[:, 0]) + np.pi / 2 - angle) % np.pi
    return _unit(angle + np.array([0, turns.min(initial=np.pi), turns.max(initial=0) - np.pi]))


def _unit(angle: Array | float) -> Array:
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)
