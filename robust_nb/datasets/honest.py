"""Honest distributions with uncorrelated features, most of them far from Gaussian."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from robust_nb._types import Array

# The rows, and each feature's true mean and variance.
Table = tuple[Array, Array | float, Array | float]

FREEDOM = 5  # The fewest whole degrees of freedom that leave Student's t a fourth moment.
LOG_SIGMA = 0.75
BINARY_RATE = 0.2


def _student_rows(rng: Generator, n: int, d: int) -> Table:
    rows = rng.standard_normal((n, d)) / np.sqrt(rng.chisquare(FREEDOM, (n, 1)) / FREEDOM)
    return rows, 0, FREEDOM / (FREEDOM - 2)


def _lognormal(rng: Generator, n: int, d: int) -> Table:
    growth = np.exp(LOG_SIGMA**2)
    return rng.lognormal(sigma=LOG_SIGMA, size=(n, d)), growth**0.5, growth * (growth - 1)


def _some_binary(rng: Generator, n: int, d: int) -> Table:
    binary = np.arange(d) < d // 5
    flags = rng.uniform(size=(n, d // 5)) < BINARY_RATE
    rows = np.c_[flags, rng.standard_normal((n, d - d // 5))]
    mean = np.where(binary, BINARY_RATE, 0)
    return rows, mean, np.where(binary, BINARY_RATE * (1 - BINARY_RATE), 1)


HONEST: dict[str, Callable[[Generator, int, int], Table]] = {
    "gaussian": lambda rng, n, d: (rng.standard_normal((n, d)), 0, 1),
    "student_rows": _student_rows,
    "student_cells": lambda rng, n, d: (
        rng.standard_t(FREEDOM, (n, d)),
        0,
        FREEDOM / (FREEDOM - 2),
    ),
    "uniform": lambda rng, n, d: (rng.uniform(size=(n, d)), 1 / 2, 1 / 12),
    "rademacher": lambda rng, n, d: (rng.choice([-1.0, 1.0], (n, d)), 0, 1),
    "exponential": lambda rng, n, d: (rng.exponential(size=(n, d)), 1, 1),
    "lognormal": _lognormal,
    "counts": lambda rng, n, d: (rng.poisson(2, (n, d)).astype(float), 2, 2),
    "some_binary": _some_binary,
}
