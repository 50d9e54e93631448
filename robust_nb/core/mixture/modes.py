"""Finding the modes: every group that is plainly apart from the rest, population or contaminant."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.mixture.components import FARTHEST, Components, squared_distances
from robust_nb.core.mixture.contaminants import TIGHT, TINY_SHARE
from robust_nb.core.mixture.em import State, expect, improve, step
from robust_nb.core.mixture.families import RIDGE
from robust_nb.core.mixture.problem import Problem
from robust_nb.core.mixture.separation import (
    MIN_GROUP,
    ROWS_TO_WHITEN,
    apart,
    components_apart,
    stands_out,
)
from robust_nb.core.mixture.splits import splits

# Random rows tried as the centre of a new group. With 200, none lies in a 2% group one time in 57.
_ANCHORS = 200
# Rows crowd if their neighbours lie within this share of the usual distance.
_CROWDED = 0.6
# Steps of EM after each change. Groups that are plainly apart need few.
_STEPS = 3


def find_modes(problem: Problem, limit: int) -> State:
    """Grow one component into at most `limit`, by splits and by new ones where rows crowd."""
    state = _one_component(problem)
    settled = 0
    while len(state) < limit:
        if settled < len(state):
            grown = _split(state, settled)
            settled += grown is None
        else:
            grown = _add(state, _stray_crowd(state)) or _add(state, _tight_crowd(state))
            if grown is None:
                break
        state = grown or state
    return state


def _one_component(problem: Problem) -> State:
    d = problem.width
    family = "full" if len(problem) >= ROWS_TO_WHITEN * d else "diag"
    # Start from a sphere wide enough for all rows but the budget's share of the farthest.
    reach = np.quantile(problem.points.squares.sum(axis=1), 1 - problem.budget, method="lower")
    ball = Components(np.ones(1), np.zeros((1, d)), np.eye(d)[None] * max(reach / d, 1))
    return improve(expect(problem, family, ball, problem.budget), _STEPS + 1)


def _split(state: State, j: int) -> State | None:
    rows = np.flatnonzero(state.labels == j)
    x = state.smooth[rows]
    for side in splits(x, state.problem.rng):
        if apart(x[side], x[~side]):
            grown = _settle(state, state.divided(j, rows[side]))
            if components_apart(grown, j, len(state)):
                return grown
    return None


def _add(state: State, rows: Mask) -> State | None:
    """Start a component on some rows, and keep it if it ends up apart from all the others."""
    if rows.sum() < MIN_GROUP:
        return None
    new = len(state)
    grown = _settle(state, np.vstack([state.shares * ~rows, rows]))
    if grown.components.relative_widths[new] < TIGHT and stands_out(grown, new):
        return grown
    return grown if all(components_apart(grown, j, new) for j in range(new)) else None


def _settle(state: State, shares: Array) -> State:
    return improve(step(state.problem, state.family, shares), _STEPS)


def _stray_crowd(state: State) -> Mask:
    """Find where the strays lie closest together."""
    # Leave out rows that were clipped at FARTHEST, since clipping makes them look alike.
    rows = (state.labels < 0) & (np.abs(state.problem.points.zeroed).max(axis=1) < FARTHEST)
    count = rows.sum()
    if count < MIN_GROUP:
        return rows
    squares, reach = _neighbourhoods(state, rows, max(MIN_GROUP, count // 10))
    best, d = reach.argmin(), state.problem.width
    # The group reaches at least as far as two rows of one Gaussian lie apart: their squared
    # distance is twice a chi-square, taken here three deviations above its mean.
    rows[rows] = squares[best] <= max(1.5 * reach[best], 2 * (d + 3 * np.sqrt(2 * d)))
    return rows


def _tight_crowd(state: State) -> Mask:
    """Find rows that lie much closer together than those of their components do."""
    wide = state.components.relative_widths >= TIGHT
    rows = (state.labels >= 0) & wide[state.labels]
    neighbours = max(MIN_GROUP, round(TINY_SHARE * len(rows)))
    if rows.sum() <= neighbours:
        return np.zeros_like(rows)
    squares, reach = _neighbourhoods(state, rows, neighbours)
    best = reach.argmin()
    crowded = reach[best] < _CROWDED**2 * np.median(reach)
    rows[rows] = crowded & (squares[best] <= 1.5 * reach[best] + RIDGE)
    return rows


def _neighbourhoods(state: State, rows: Mask, count: int) -> tuple[Array, Array]:
    """Give squared distances from some of the rows to all, and each one's `count`-th smallest."""
    white = state.components.shapes[state.components.weights.argmax()].whiten(state.smooth[rows])
    anchors = state.problem.rng.permutation(len(white))[:_ANCHORS]
    squares = squared_distances(white[anchors], white)
    return squares, np.partition(squares, count - 1, axis=1)[:, count - 1]
