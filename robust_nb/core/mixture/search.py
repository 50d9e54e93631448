"""Fit a given number of real components from several starts, and compare the fits."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.mixture.em import State, improve, one_hot, start
from robust_nb.core.mixture.limits import (
    ENGULFING_SEPARATION,
    ENGULFING_WIDTH,
    MIN_GROUP,
    SEARCH_STEPS,
)
from robust_nb.core.mixture.separation import all_apart, contrast, separation
from robust_nb.core.mixture.spectral import k_means, project
from robust_nb.core.mixture.splits import splits
from robust_nb.core.mixture.survey import divide

K_MEANS_STARTS = 4
SPLIT_STARTS = 3
# Every start gets a few steps of EM, and only the best of each covariance type runs on.
TRIAL_STEPS = 4
# Below this many cells a step of EM is all overhead, and local optima abound: start more often.
SMALL_TABLE = 10_000
RANDOM_STARTS = 4


def best_fit(groups: State, k: int, kinds: tuple[str, ...], smaller: State | None = None) -> State:
    """Fit `k` components, starting from the separated `groups` and from a `smaller` fit."""
    problem = groups.problem
    starts = list(_starts(groups, k, kinds == ("spherical",), smaller))
    fits = []
    for kind in kinds:
        trials = (improve(start(problem, kind, shares), TRIAL_STEPS) for shares in starts)
        best = min(trials, key=rank)
        fits.append(best if best.converged else min(best, improve(best, SEARCH_STEPS), key=rank))
    return min(fits, key=rank)


def fits_up_to(groups: State, most: int, kinds: tuple[str, ...]) -> list[State]:
    """Fit each number of components from 1 to `most`."""
    fits: list[State] = []
    for k in range(1, most + 1):
        fits.append(best_fit(groups, k, kinds, fits[-1] if fits else None))
    return fits


def best_count(fits: list[State]) -> State:
    """Choose the lowest BIC among fits whose components are all apart.

    BIC alone tiles any skewed or heavy-tailed population with several Gaussians.
    """
    return next(fit for fit in sorted(fits, key=lambda fit: fit.bic) if all_apart(fit))


def rank(state: State) -> tuple[bool, float]:
    """Order fits by BIC, after all those that spend no component on junk."""
    parts = state.parts
    starved = state.shares.sum(axis=1).min() < min(MIN_GROUP, len(state.labels) / len(parts) / 2)
    engulfing = any(
        parts.widths[i] > ENGULFING_WIDTH * parts.widths[j]
        and separation(parts, i, j) < ENGULFING_SEPARATION
        for i, j in permutations(range(len(parts)), 2)
    )
    return bool(starved or engulfing), state.bic


def _starts(groups: State, k: int, in_units: bool, smaller: State | None) -> Iterator[Array]:
    problem, found = groups.problem, len(groups.parts)
    if k == 1:
        yield groups.shares.sum(axis=0, keepdims=True)
        return
    if found >= k:
        yield _merged(groups, k)
    if found == k and not in_units:
        return
    if found < k:
        base = smaller or groups
        while len(base.parts) < k - 1 and (options := _divided(base)):
            base = improve(start(problem, base.kind, options[0]), TRIAL_STEPS)
        if len(base.parts) == k - 1:
            yield from _divided(base)
    inside = groups.labels >= 0
    if inside.sum() < k * MIN_GROUP:
        inside = np.ones_like(inside)
    x = np.where(problem.cells.missing, groups.smooth, problem.cells.values)[inside]
    for labels in _partitions(x * problem.scale if in_units else x, k, problem.rng):
        shares = np.zeros((k, len(inside)))
        shares[:, inside] = one_hot(labels, k)
        yield shares


def _partitions(x: Array, k: int, rng: np.random.Generator) -> Iterator[Index]:
    yield k_means(project(x, k - 1), k, rng, K_MEANS_STARTS)
    if x.size < SMALL_TABLE:
        for _ in range(RANDOM_STARTS):
            yield k_means(x @ rng.standard_normal((x.shape[1], k)), k, rng, 1)


def _merged(groups: State, k: int) -> Array:
    """Join each lighter group to the nearest of the `k` heaviest."""
    order = np.argsort(-groups.parts.weights).tolist()
    shares = groups.shares[order[:k]]
    for j in order[k:]:
        nearest = np.argmin([separation(groups.parts, i, j) for i in order[:k]])
        shares[nearest] += groups.shares[j]
    return shares


def _divided(state: State) -> list[Array]:
    """List the few splits of one component whose halves differ most."""
    options = []
    for j in range(len(state.parts)):
        rows = np.flatnonzero(state.labels == j)
        x = state.smooth[rows]
        for side in splits(x, state.problem.rng):
            if MIN_GROUP <= side.sum() <= len(x) - MIN_GROUP:
                moved = np.isin(np.arange(len(state.labels)), rows[side])
                options.append((contrast(x[side], x[~side]), divide(state.shares, j, moved)))
    return [shares for _, shares in sorted(options, key=lambda option: -option[0])[:SPLIT_STARTS]]
