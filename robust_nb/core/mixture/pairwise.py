"""Separation by pairwise distances, a block of rows at a time."""

from collections.abc import Iterator
from math import log, sqrt

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from robust_nb._types import Array, Index
from robust_nb.core.mixture.components import squared_distances
from robust_nb.rows.base import BLOCK_CELLS, MIN_BLOCK_ROWS


def sure_distance(n: int, d: int, failure: float) -> float:
    """Give how far apart unit Gaussians must be for all distances within to be the smaller.

    Half a squared distance is chi-square with d degrees of freedom, and between Gaussians it
    has noncentrality s = distance^2 / 2. By Chernoff's bound, except with probability exp(-t),
    the first is below d + a with a = 2 sqrt(d t) + 2 t, and the second is above
    d + s - 2 sqrt((d + 2 s) t). A union bound over the pairs sets t; equating the two gives s.
    """
    t = log(n * (n - 1) / 2) - log(failure)
    a = 2 * sqrt(d * t) + 2 * t
    return sqrt(2 * (a + 4 * t + 2 * sqrt(t * (2 * a + 4 * t + d))))


def link(x: Array, k: int) -> Index:
    """Join the closest rows until `k` groups are left (single linkage).

    Each pass finds every group's shortest way out, as in Boruvka's algorithm, so at most
    log2(n) passes give all edges of the shortest spanning tree.
    """
    n = len(x)
    labels = np.arange(n)
    edges, lengths = np.empty((2, 0), dtype=np.intp), np.empty(0)
    while labels.any():
        nearest, squared = _nearest_outside(x, labels)
        order = np.argsort(squared, kind="stable")
        exits = order[np.unique(labels[order], return_index=True)[1]]
        edges = np.hstack([edges, [exits, nearest[exits]]])
        lengths = np.concatenate([lengths, squared[exits]])
        labels = _components(n, edges)
    # Ranks stand in for lengths, since SciPy reads a length of zero as no edge.
    ranks = lengths.argsort().argsort() + 1
    # Older SciPy takes only 32-bit indices here.
    graph = coo_array((ranks, tuple(edges.astype(np.int32))), shape=(n, n))
    tree = minimum_spanning_tree(graph).tocoo()
    return _components(n, np.array(tree.coords)[:, tree.data.argsort()[: n - k]])


def extreme_distances(x: Array, labels: Index) -> tuple[float, float]:
    """Give the largest distance within a group, and the smallest between two."""
    within, between = 0.0, np.inf
    for span, squared in _blocks(x):
        same = labels[span, None] == labels
        within = max(within, squared.max(where=same, initial=0))
        between = min(between, squared.min(where=~same, initial=np.inf))
    return float(np.sqrt(within)), float(np.sqrt(between))


def _blocks(x: Array) -> Iterator[tuple[slice, Array]]:
    height = max(MIN_BLOCK_ROWS, BLOCK_CELLS // len(x))
    for start in range(0, len(x), height):
        span = slice(start, start + height)
        yield span, squared_distances(x[span], x)


def _nearest_outside(x: Array, labels: Index) -> tuple[Index, Array]:
    nearest, shortest = np.empty(len(x), dtype=np.intp), np.empty(len(x))
    for span, squared in _blocks(x):
        squared[labels[span, None] == labels] = np.inf
        nearest[span], shortest[span] = squared.argmin(axis=1), squared.min(axis=1)
    return nearest, shortest


def _components(n: int, edges: Index) -> Index:
    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(n, n))
    return connected_components(graph, directed=False)[1].astype(np.intp)
