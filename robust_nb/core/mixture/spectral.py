"""Spectral projection (Vempala and Wang), and k-means in the projected space."""

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.gaussian.fitting import principal_axes
from robust_nb.core.gaussian.shapes import squared_lengths
from robust_nb.core.mixture.components import squared_distances

_LLOYD_STEPS = 30


def project(x: Array, count: int) -> Array:
    """Give the centred rows' coordinates along at most `count` leading axes."""
    centred = x - x.mean(axis=0)
    axes = principal_axes(centred, count)[1]
    # LAPACK's signs are arbitrary: make each axis's largest entry positive.
    return centred @ (axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]))


def k_means(points: Array, k: int, rng: np.random.Generator, starts: int) -> Index:
    """Label the points by the best of several runs of Lloyd's algorithm."""
    runs = (_lloyd(points, _seeds(points, k, rng)) for _ in range(starts))
    return min(runs, key=lambda run: run[0])[1]


def _seeds(points: Array, k: int, rng: np.random.Generator) -> Array:
    """Choose centres by greedy k-means++."""
    chosen = [rng.integers(len(points))]
    nearest = squared_lengths(points - points[chosen[0]])
    for _ in range(k - 1):
        running = np.cumsum(nearest)
        trials = np.searchsorted(running, rng.uniform(size=3) * running[-1])
        after = np.minimum(nearest, squared_distances(points[trials], points))
        best = after.sum(axis=1).argmin()
        chosen.append(trials[best])
        nearest = after[best]
    return points[chosen]


def _lloyd(points: Array, centres: Array) -> tuple[float, Index]:
    labels = np.full(len(points), -1)
    for _ in range(_LLOYD_STEPS):
        last, labels = labels, (squared_lengths(centres) - 2 * points @ centres.T).argmin(axis=1)
        if np.array_equal(last, labels):
            break
        members = labels == np.arange(len(centres))[:, None]
        counts = members.sum(axis=1, keepdims=True)
        centres = np.where(counts > 0, members @ points / np.maximum(counts, 1), centres)
    return float(squared_lengths(points - centres[labels]).sum()), labels
