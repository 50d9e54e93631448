"""Fitting a given number of components from several starts, and comparing the fits."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.mixture.em import State, improve, step
from robust_nb.core.mixture.problem import Problem
from robust_nb.core.mixture.separation import (
    MIN_GROUP,
    TWO_MODES,
    WELL_SEPARATED,
    contrast,
    separation,
    separations,
    whitened,
)
from robust_nb.core.mixture.spectral import k_means, project
from robust_nb.core.mixture.splits import splits

# Every start gets a few steps of EM, and only the best of each family runs on.
TRIAL_STEPS, SEARCH_STEPS = 4, 25
# With covariance_type="auto", only these families are fitted from every start.
_FIRST_FAMILIES = ("diag", "tied", "full")
_K_MEANS_STARTS = 8
_SPLIT_STARTS = 3
# Counts compared past the number of modes, since close populations can share a mode.
LOOKAHEAD = 3
# A table of fewer cells gets more starts: it has many local optima, and EM on it is cheap.
SMALL_TABLE = 10_000
# A component that is this many times as wide as another, at less than this separation, is no
# population of its own. It only models the other's tails or the outliers around it.
ENGULFING_WIDTH, ENGULFING_SEPARATION = 1.3, 0.75


def best_fit(modes: State, k: int, families: tuple[str, ...], known: State | None = None) -> State:
    """Fit `k` components, starting from the `modes` and from a `known` fit of as many or fewer."""
    starts = list(_starts(modes, k, families == ("spherical",), known))
    fits = []
    if len(starts) > 1 and len(families) > len(_FIRST_FAMILIES):
        # The families differ in their local optima, so the best fit of one is a start for all.
        fits = [_best_of(modes.problem, family, starts) for family in _FIRST_FAMILIES]
        starts = [fit.shares for fit in fits]
    return min(fits + [_best_of(modes.problem, each, starts) for each in families], key=rank)


def merge_and_reseed(fit: State, families: tuple[str, ...]) -> State:
    """Try merging the two closest components, and fitting the freed one to the strays.

    This escapes a local optimum in which one population is split in two while a wide one is taken
    for outliers. The new fit wins only if it ranks better and all its components are apart.
    """
    if len(fit) == 1 or np.count_nonzero(fit.labels < 0) < MIN_GROUP or closest(fit) > TWO_MODES:
        return fit
    start = np.vstack([_merged(fit, len(fit) - 1)[0], fit.stray])
    trials = (_best_of(fit.problem, family, [start]) for family in families)
    return min([fit, *(trial for trial in trials if closest(trial) > TWO_MODES)], key=rank)


def closest(fit: State) -> float:
    """Give the least separation between two of a fit's components."""
    return float(separations(fit.components)[np.triu_indices(len(fit), 1)].min())


def fits_by_count(modes: State, families: tuple[str, ...]) -> list[State]:
    """Fit each number of components, from 1 to a few past the number of modes."""
    problem, found = modes.problem, len(modes)
    family = modes.family if modes.family in families else families[0]
    # Fewer components than modes seldom win, so they get one start and one family.
    fits = [_best_of(problem, family, [_merged(modes, k)[0]]) for k in range(1, found)]
    fits.append(best_fit(modes, found, families))
    for k in range(found + 1, min(found + LOOKAHEAD, len(problem) // MIN_GROUP) + 1):
        few = tuple(each for each in families if each in (fits[-1].family, "tied"))
        fits.append(best_fit(modes, k, few, fits[-1]))
    return fits


def _best_of(problem: Problem, family: str, starts: list[Array]) -> State:
    best = min((improve(step(problem, family, each), TRIAL_STEPS) for each in starts), key=rank)
    return best if best.converged else min(best, improve(best, SEARCH_STEPS), key=rank)


def rank(state: State) -> tuple[bool, float]:
    """Give a sort key: fits with an almost empty or engulfing component last, and then by BIC."""
    widths = state.components.widths
    starved = state.shares.sum(axis=1).min() < min(MIN_GROUP, len(state.problem) / len(state) / 2)
    engulfing = any(
        widths[i] > ENGULFING_WIDTH * widths[j]
        and separation(state.components, i, j) < ENGULFING_SEPARATION
        for i, j in permutations(range(len(state)), 2)
    )
    return bool(starved or engulfing), state.bic


def _starts(modes: State, k: int, in_units: bool, known: State | None) -> Iterator[Array]:
    problem = modes.problem
    if len(modes) >= k:
        shares, least = _merged(modes, k)
        yield shares
        # Well separated modes are the only start. Other starts could win on likelihood by splitting
        # a large population and merging two small ones.
        if k == 1 or (least > WELL_SEPARATED and not in_units):
            return
    if len(modes) < k:
        base = known if known and len(known) < k else modes
        while len(base) < k - 1 and (options := _divided(base)):
            base = improve(step(problem, base.family, options[0]), TRIAL_STEPS)
        if len(base) == k - 1:
            yield from _divided(base)
    if known and len(known) == k:
        yield known.on(problem).shares
    inside = modes.labels >= 0
    inside |= inside.sum() < k * MIN_GROUP
    x = np.where(np.isnan(problem.working), modes.smooth, problem.points.values)[inside]
    for labels in _partitions(x * problem.units if in_units else x, k, problem.rng):
        shares = np.zeros((k, len(inside)))
        shares[labels, np.flatnonzero(inside)] = 1
        yield shares


def _partitions(x: Array, k: int, rng: np.random.Generator) -> Iterator[Index]:
    """Run k-means on the leading axes, and in a small table also on whitened rows."""
    spaces = [project(x, k - 1)]
    if x.size < SMALL_TABLE:
        spaces += [whitened(project(x, count)) for count in sorted({k, x.shape[1]})]
    return (k_means(space, k, rng, _K_MEANS_STARTS) for space in spaces)


def _merged(modes: State, k: int) -> tuple[Array, float]:
    """Join the least separated modes until `k` are left. Also give the least separation then."""
    apart, joined = separations(modes.components), np.arange(len(modes))
    while True:
        between, left = np.where(joined[:, None] == joined, np.inf, apart), np.unique(joined)
        if len(left) == k:
            return (left[:, None] == joined) @ modes.shares, float(between.min())
        i, j = np.unravel_index(between.argmin(), between.shape)
        joined[joined == joined[j]] = joined[i]


def _divided(state: State) -> list[Array]:
    """List the few splits of one component whose halves differ most."""
    options = []
    for j in range(len(state)):
        rows = np.flatnonzero(state.labels == j)
        x = state.smooth[rows]
        for side in splits(x, state.problem.rng):
            if MIN_GROUP <= side.sum() <= len(x) - MIN_GROUP:
                options.append((contrast(x[side], x[~side]), state.divided(j, rows[side])))
    return [shares for _, shares in sorted(options, key=lambda option: -option[0])[:_SPLIT_STARTS]]
