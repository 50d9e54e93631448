"""Judge whether two groups of rows are really apart, or two slices of one population."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from robust_nb._types import Array
from robust_nb.core.mixture.density import Gaussians, squared_norms, whitener
from robust_nb.core.mixture.em import State
from robust_nb.core.mixture.estimate import typical
from robust_nb.core.mixture.limits import (
    FAR_WIDER,
    MIN_GROUP,
    MIN_SURROUNDINGS,
    ONE_MODE,
    OWN_SIDE,
    RIDGE,
    ROWS_TO_WHITEN,
    SEARCHED_SEPARATION,
    SEARCHED_VALLEY,
    VALLEY,
    WIDE_GAP,
)


def separation(parts: Gaussians, i: int, j: int) -> float:
    """Give two components' distance over the sum of their deviations, on the discriminant."""
    shift = parts.means[i] - parts.means[j]
    a, b = parts.covariances[[i, j]]
    line = np.linalg.solve(a / parts.widths[i] + b / parts.widths[j], shift)
    spread = np.sqrt(line @ a @ line) + np.sqrt(line @ b @ line)
    return float(line @ shift / spread) if spread else 0.0


def apart(a: Array, b: Array, depth: float = SEARCHED_VALLEY) -> bool:
    """Say whether the density dips, or a wide gap opens, between two groups of rows."""
    if min(len(a), len(b)) < MIN_GROUP:
        return False
    return any(_divided(line[: len(a)], line[len(a) :], depth) for line in _discriminants(a, b))


def contrast(a: Array, b: Array) -> float:
    """Give the largest share of a line's variance that lies between two groups of rows."""
    shares = []
    for line in _discriminants(a, b):
        shift = max(line[len(a) :].mean() - line[: len(a)].mean(), 0)
        shares.append(shift**2 * len(a) * len(b) / len(line) ** 2 / (line.var() + RIDGE))
    return float(max(shares))


def components_apart(state: State, i: int, j: int, depth: float = SEARCHED_VALLEY) -> bool:
    """Say whether two components' rows are apart."""
    parts, x, labels = state.parts, state.smooth, state.labels
    diffuse = max(parts.widths[[i, j]]) > FAR_WIDER * typical(parts.widths, parts.weights)
    if separation(parts, i, j) < (WIDE_GAP if diffuse else ONE_MODE):
        return False
    # Rows in the tails count too: leaving them out would dig the dip that is looked for.
    a, b = x[labels == i], x[labels == j]
    strays = x[labels < 0]
    shift = parts.means[j] - parts.means[i]
    line = np.linalg.solve(parts.covariances[i] + parts.covariances[j], shift)
    along = (strays - parts.means[i]) @ line / (shift @ line + RIDGE)
    offsets = strays - parts.means[i] - along[:, None] * shift
    wider = i if parts.widths[i] > parts.widths[j] else j
    near = squared_norms(offsets @ parts.whiteners[wider]) < 3 * x.shape[1]
    between = near & (along > 0) & (along < 1)
    a = np.vstack([a, strays[between & (along < 0.5)]])
    return apart(a, np.vstack([b, strays[between & (along >= 0.5)]]), depth)


def all_apart(state: State) -> bool:
    """Say whether every two components are apart."""
    pairs = combinations(range(len(state.parts)), 2)
    return all(components_apart(state, i, j, VALLEY) for i, j in pairs)


def least_separation(parts: Gaussians) -> float:
    """Give the separation of the two closest components."""
    return min(separation(parts, i, j) for i, j in combinations(range(len(parts)), 2))


def stands_out(state: State, j: int) -> bool:
    """Say whether the density dips around a component, as it does around a clump in a cloud."""
    inside = state.labels == j
    if min(inside.sum(), (~inside).sum()) < MIN_GROUP:
        return False
    squared = squared_norms((state.smooth - state.parts.means[j]) @ state.parts.whiteners[j])
    # The offset piles the clump's own rows up, whether they are copies or a cloud.
    radii = np.log(squared + state.problem.shape[1])
    # Only the nearest rows count, or the dip before the next population would pass for one.
    around = np.sort(radii[~inside])[: max(inside.sum(), MIN_SURROUNDINGS)]
    return _divided(radii[inside], around, SEARCHED_VALLEY)


def valley(a: Array, b: Array) -> float:
    """Give the deepest dip that divides two sets of numbers, in Poisson deviations."""
    low, high = np.median(a), np.median(b)
    if high <= low:
        return 0.0
    places = np.sort(np.concatenate([a, b]) - low) / (high - low)
    grid = np.linspace(-0.5, 1.5, 49)
    cuts = low + grid * (high - low)
    divides = (cuts >= np.quantile(a, OWN_SIDE)) & (cuts <= np.quantile(b, 1 - OWN_SIDE))
    depth = 0.0
    for half in (1 / 5, 1 / 12):
        counts = np.searchsorted(places, grid + half) - np.searchsorted(places, grid - half)
        peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        dips = (peaks - counts) / np.sqrt(np.maximum(peaks + counts, 1))
        depth = max(depth, dips.max(where=divides, initial=0))
    return float(depth)


def _divided(a: Array, b: Array, depth: float) -> bool:
    gap, spread = b.mean() - a.mean(), a.std(ddof=1) + b.std(ddof=1)
    if gap > WIDE_GAP * spread:
        return True
    return valley(a, b) > (VALLEY if gap > SEARCHED_SEPARATION * spread else depth)


def _discriminants(a: Array, b: Array) -> Iterator[Array]:
    """Project each row on lines from `a` to `b` that were fitted without that row.

    In many dimensions a line fitted to the rows themselves opens a gap between any two sets.
    """
    x = np.vstack([a, b])
    n, d = x.shape
    x -= x.mean(axis=0)
    x /= x.std(axis=0) + RIDGE
    target = np.repeat([-len(b) / n, len(a) / n], [len(a), len(b)])
    shift = target @ x
    yield x @ shift - target * squared_norms(x)
    # Where one column tells the groups apart, the others' noise can drown it.
    best = np.abs(shift).argmax()
    yield x[:, best] * np.sign(shift[best])
    if n >= ROWS_TO_WHITEN * d:
        white = x @ whitener(x.T @ x + n * RIDGE * np.eye(d))
        leverage = squared_norms(white)
        yield (white @ (target @ white) - target * leverage) / np.maximum(1 - leverage, RIDGE)
