"""Judging whether two groups of rows are really apart, or two slices of one population.

*Separation* is the distance between two groups' centres over the sum of their deviations, along
the line that best tells them apart.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.shapes import squared_lengths
from robust_nb.core.mixture.components import Components, shape_of
from robust_nb.core.mixture.em import State
from robust_nb.core.mixture.families import RIDGE

# Fewer rows than this make no group.
MIN_GROUP = 4
# Below this many rows a feature, a sample covariance is too noisy to whiten with: its extreme
# eigenvalues, (1 +- sqrt(d/n))^2, differ sevenfold.
ROWS_TO_WHITEN = 5
# A dip in the density counts from this many Poisson deviations. The second figure applies where a
# search chose the cut: 380 searches of single Gaussians, from 30 x 3 to 2000 x 50 and 60 x 300,
# reached at most 4.4.
DIP, SEARCHED_DIP = 3.0, 5.0
# A dip separates two groups only if this share of each lies on its own side.
OWN_SIDE = 0.9
# From this separation on, the dip between two equal Gaussians is 13% deep.
TWO_MODES = 1.25
# From this separation on, a Gaussian takes under 1% of its neighbour's rows.
WELL_SEPARATED = 2.4
# Groups too small for a significant dip count as apart from this separation. Cutting one
# population in two gives 1.3 (Gaussian) to 1.7 (uniform).
FAR_APART = 5.0
# A handful of rows can bunch up by chance, so a contaminant inside a cloud needs this many, and is
# judged against at least this many nearest rows.
MIN_CONTAMINANT, MIN_SURROUNDINGS = 10, 20


def separation(components: Components, i: int, j: int) -> float:
    """Give two components' distance over the sum of their deviations, on the discriminant."""
    shift = components.means[i] - components.means[j]
    a, b = components.covariances[[i, j]]
    line = np.linalg.solve(a / components.widths[i] + b / components.widths[j], shift)
    spread = np.sqrt(line @ a @ line) + np.sqrt(line @ b @ line)
    return float(line @ shift / spread) if spread else 0.0


def separations(components: Components) -> Array:
    """Give the `separation` of every two components."""
    found = np.zeros((len(components),) * 2)
    for i, j in combinations(range(len(components)), 2):
        found[i, j] = found[j, i] = separation(components, i, j)
    return found


def apart(a: Array, b: Array, depth: float = SEARCHED_DIP) -> bool:
    """Say whether the density dips between two groups of rows, or they are far apart."""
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


def components_apart(state: State, i: int, j: int, depth: float = SEARCHED_DIP) -> bool:
    """Say whether two components' rows are apart."""
    return apart(state.smooth[state.labels == i], state.smooth[state.labels == j], depth)


def all_apart(state: State) -> bool:
    """Say whether every two components are apart."""
    pairs = combinations(range(len(state)), 2)
    return all(components_apart(state, i, j, DIP) for i, j in pairs)


def stands_out(state: State, j: int) -> bool:
    """Say whether the density dips around a component, as around a contaminant in a cloud."""
    inside = state.labels == j
    if inside.sum() < MIN_CONTAMINANT or (~inside).sum() < MIN_GROUP:
        return False
    squared = state.components.shapes[j].squared_distance(state.smooth - state.components.means[j])
    # Adding d before the logarithm gathers the contaminant's own rows into one peak, whether they
    # are exact copies or a small cloud.
    radii = np.log(squared + state.problem.width)
    # Use only the nearest outside rows, or the gap before the next population would count as a dip.
    around = np.sort(radii[~inside])[: max(inside.sum(), MIN_SURROUNDINGS)]
    return _divided(radii[inside], around, SEARCHED_DIP)


def _dip(a: Array, b: Array) -> float:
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


def whitened(centred: Array) -> Array:
    """Whiten rows by their own covariance."""
    return centred @ shape_of(centred.T @ centred / len(centred)).whitener


def _divided(a: Array, b: Array, depth: float) -> bool:
    shift, spread = b.mean() - a.mean(), a.std(ddof=1) + b.std(ddof=1)
    return bool(shift > FAR_APART * spread) or _dip(a, b) > depth


def _discriminants(a: Array, b: Array) -> Iterator[Array]:
    """Project each row on lines from `a` to `b` that were fitted without that row.

    In many dimensions a line fitted to the rows themselves divides any two sets.
    """
    x = np.vstack([a, b])
    n, d = x.shape
    x -= x.mean(axis=0)
    x /= x.std(axis=0) + RIDGE
    target = np.repeat([-len(b) / n, len(a) / n], [len(a), len(b)])
    shift = target @ x
    yield x @ shift - target * squared_lengths(x)
    if n >= ROWS_TO_WHITEN * d:
        white = whitened(x) / np.sqrt(n)
        leverage = squared_lengths(white)
        yield (white @ (target @ white) - target * leverage) / np.maximum(1 - leverage, RIDGE)
