"""Rows to plant, in whitened coordinates: honest rows there have mean 0 and covariance I."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from robust_nb._types import Array, Index


class Attack(NamedTuple):
    """A noise distribution: ``rows(rng, m, d)``, and the fewest features that it needs."""

    rows: Callable[[Generator, int, int], Array]
    least_features: int = 1


def rotation(rng: Generator, d: int) -> Array:
    """Draw an orthogonal matrix."""
    return np.asarray(np.linalg.qr(rng.standard_normal((d, d)))[0], dtype=float)


def swap_tail(rng: Generator, white: Array, m: int) -> tuple[Index, Array]:
    """Play the paper's adversary, who reads the sample and then deletes and inserts.

    Along the direction in which the sample mean already errs, the lowest `m` rows are deleted.
    New rows go just inside the edge of the opposite tail, and are ordinary in all other
    directions. Both moves push the mean the same way, and no filter can undo the first.

    Returns
    -------
    deleted : ndarray of int, shape (m,)
    inserted : ndarray, shape (m, d)
    """
    n, d = white.shape
    drift = white.mean(axis=0)
    # Rows whitened by their own moments have no drift but rounding error.
    direction = drift if np.linalg.norm(drift) > 1e-8 else rng.standard_normal(d)
    direction = direction / np.linalg.norm(direction)
    along = white @ direction
    order = np.argsort(along)
    inserted = rng.standard_normal((m, d))
    places = rng.choice(along[order[n - max(m // 2, 1) :]], m)
    return order[:m], inserted + np.outer(places - inserted @ direction, direction)


def _clusters(rng: Generator, m: int, d: int, k: int, radius: float, spread: float) -> Array:
    rows = spread * rng.standard_normal((m, d))
    rows[np.arange(m), np.arange(m) % k] += radius
    return rows


def _both_sides(rng: Generator, m: int, d: int) -> Array:
    """Two groups that cancel in the mean and in the skewness."""
    rows = rng.standard_normal((m, d))
    rows[:, 0] = rng.choice([-1, 1], m) * rng.normal(6, 0.5, m)
    return rows


def _hidden_spike(rng: Generator, m: int, d: int) -> Array:
    """Ordinary in every direction but one, where all rows sit at 2.5."""
    rows = rng.standard_normal((m, d))
    rows[:, 0] = rng.normal(2.5, 0.05, m)
    return rows


def _flat_subspace(rng: Generator, m: int, d: int) -> Array:
    """Ordinary length and centre, but confined to a quarter of the directions."""
    rows = np.zeros((m, d))
    rows[:, : d // 4] = 2 * rng.standard_normal((m, d // 4))
    return rows


# A radius of sqrt(d) is that of an honest row, so distance from the centre gives nothing away.
ATTACKS = {
    "group": Attack(lambda rng, m, d: _clusters(rng, m, d, 1, 7, 0.3)),
    "gross": Attack(lambda rng, m, d: 1e3 * rng.standard_normal((m, d))),
    "inflated": Attack(lambda rng, m, d: 2 * rng.standard_normal((m, d))),
    "far_cluster": Attack(lambda rng, m, d: _clusters(rng, m, d, 1, 3 * d**0.5, 1)),
    "near_cluster": Attack(lambda rng, m, d: _clusters(rng, m, d, 1, 6, 1)),
    "tight_cluster": Attack(lambda rng, m, d: _clusters(rng, m, d, 1, d**0.5, 0.1)),
    "five_clusters": Attack(lambda rng, m, d: _clusters(rng, m, d, 5, d**0.5, 0.5), 5),
    "both_sides": Attack(_both_sides),
    "overlapping": Attack(lambda rng, m, d: _clusters(rng, m, d, 1, 3, 1)),
    "hidden_spike": Attack(_hidden_spike),
    "many_clusters": Attack(lambda rng, m, d: _clusters(rng, m, d, d // 2, d**0.5, 0.3), 2),
    "flat_subspace": Attack(_flat_subspace, 4),
}
