"""The experiments of Diakonikolas et al. (2017). Each plants `m` of `n` rows."""

import numpy as np
from numpy.random import Generator

from robust_nb._types import Array
from robust_nb.datasets.attacks import rotation, swap_tail
from robust_nb.datasets.sample import Sample


def shuffled(rng: Generator, honest: Array, bad: Array, mean: Array, covariance: Array) -> Sample:
    """Mix honest and planted rows in a random order."""
    order = rng.permutation(len(honest) + len(bad))
    # Scattering straight into place saves a copy of the whole sample.
    place = np.argsort(order)
    data = np.empty((len(order), len(mean)))
    data[place[: len(honest)]] = honest
    data[place[len(honest) :]] = bad
    return Sample(data, order >= len(honest), mean, covariance)


def mean_experiment(rng: Generator, n: int, d: int, m: int, root: Array | float = 1.0) -> Sample:
    """Draw N(1, root' root), with half the noise on the unit cube and half near the origin."""
    honest = np.dot(rng.standard_normal((n - m, d)), root)
    honest += 1
    bad, half = np.zeros((m, d)), m // 2
    bad[:half] = rng.integers(0, 2, (half, d))
    bad[half:, 0] = rng.choice([0, 12], m - half)
    bad[half:, 1] = rng.choice([-2, 0], m - half)
    full = np.dot(np.eye(d), root)
    return shuffled(rng, honest, bad, np.ones(d), full.T @ full)


def diagonal(rng: Generator, n: int, d: int, m: int) -> Sample:
    """Repeat the mean experiment with variances between 0.05 and 2."""
    return mean_experiment(rng, n, d, m, np.diag(np.sqrt(rng.uniform(0.05, 2, d))))


def rotated(rng: Generator, n: int, d: int, m: int) -> Sample:
    """Repeat the mean experiment with variances between 0.05 and 2 along random axes."""
    return mean_experiment(rng, n, d, m, np.sqrt(rng.uniform(0.05, 2, (d, 1))) * rotation(rng, d))


def isotropic(rng: Generator, n: int, d: int, m: int) -> Sample:
    """Draw N(0, I), with all the noise at the very centre."""
    honest = rng.standard_normal((n - m, d))
    return shuffled(rng, honest, np.zeros((m, d)), np.zeros(d), np.eye(d))


def spiked(rng: Generator, n: int, d: int, m: int) -> Sample:
    """Draw N(0, I + 100 e1 e1'), with noise that has a spike of its own in a random direction."""
    variances = np.r_[101.0, np.ones(d - 1)]
    honest = rng.standard_normal((n - m, d)) * np.sqrt(variances)
    bad = np.c_[
        0.5 * rng.integers(-1, 2, (m, d // 2)),
        0.8 * rng.integers(-2, 3, (m, d - d // 2 - 1)),
        rng.integers(-100, 101, m),
    ]
    return shuffled(rng, honest, bad @ rotation(rng, d), np.zeros(d), np.diag(variances))


def adversary(rng: Generator, n: int, d: int, m: int) -> Sample:
    """Draw N(1, I), and let `swap_tail` read it and change `m` rows."""
    white = rng.standard_normal((n, d))
    deleted, inserted = swap_tail(rng, white, m)
    honest = np.delete(white, deleted, axis=0)
    return shuffled(rng, honest + 1, inserted + 1, np.ones(d), np.eye(d))
