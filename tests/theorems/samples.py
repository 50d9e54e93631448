"""Small samples whose honest rows have mean zero and identity covariance."""

import numpy as np

INLIERS = {
    "gaussian": lambda rng, n, d: rng.standard_normal((n, d)),
    "uniform": lambda rng, n, d: rng.uniform(-(3**0.5), 3**0.5, (n, d)),
    "rademacher": lambda rng, n, d: rng.choice([-1.0, 1.0], (n, d)),
}
HEAVY = {
    "student_cells": lambda rng, n, d: rng.standard_t(3, (n, d)) / 3**0.5,
    "student_rows": lambda rng, n, d: (
        rng.standard_normal((n, d)) / np.sqrt(rng.chisquare(5, (n, 1)) / 3)
    ),
    "exponential": lambda rng, n, d: rng.exponential(size=(n, d)) - 1,
}


def clusters(count, radius, spread):
    def attack(rng, m, d):
        centres = radius * np.eye(d)[np.arange(m) % min(count, d)]
        return centres + spread * rng.standard_normal((m, d))

    return attack


def both_sides(rng, m, d):
    return clusters(1, 6, 1)(rng, m, d) * rng.choice([-1, 1], (m, 1))


ATTACKS = {
    "gross": lambda rng, m, d: 1e3 * rng.standard_normal((m, d)),
    "far_cluster": clusters(1, 30, 1),
    "near_cluster": clusters(1, 6, 1),
    "tight_cluster": clusters(1, 5, 0.1),
    "five_clusters": clusters(5, 7, 0.5),
    "both_sides": both_sides,
}


def draw(attack, n, d, eps=0.1, inliers="gaussian", seed=0):
    """Give the rows and the mask of the planted ones."""
    rng = np.random.default_rng(seed)
    x = (INLIERS | HEAVY)[inliers](rng, n, d)
    planted = rng.permutation(n) < round(eps * n)
    x[planted] = ATTACKS.get(attack, attack)(rng, planted.sum(), d)
    return x, planted


def mean_ratio(fit, x, planted):
    """Error of the mean over that of the honest rows' own."""
    return np.linalg.norm(fit.mean.values) / np.linalg.norm(x[~planted].mean(axis=0))


def covariance_error(covariance):
    return np.linalg.norm(covariance - np.eye(len(covariance)))


def lost(fit, planted):
    return fit.rejected.values[~planted].mean()
