"""Find every group that is plainly apart from the rest, population and clump alike."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.mixture.density import Gaussians, squared_distances, squared_norms
from robust_nb.core.mixture.em import Problem, State, expect, improve, start
from robust_nb.core.mixture.estimate import typical
from robust_nb.core.mixture.limits import (
    FAR_TIGHTER,
    FARTHEST,
    MIN_GROUP,
    RIDGE,
    ROWS_TO_WHITEN,
    SURVEY_STEPS,
    TIGHTER,
    TINY_SHARE,
)
from robust_nb.core.mixture.separation import apart, components_apart, stands_out
from robust_nb.core.mixture.splits import splits

# Rows tried as the centre of a new group: 200 miss a 2% group one time in 57.
ANCHORS = 200


def survey(problem: Problem, limit: int) -> State:
    """Grow one component into at most `limit`, by splits and by new ones where rows crowd."""
    state = _one_component(problem)
    settled = 0
    while len(state.parts) < limit:
        if settled < len(state.parts):
            grown = _split(state, settled)
            settled += grown is None
        else:
            grown = _add(state, _stray_crowd(state)) or _add(state, _tight_crowd(state))
            if grown is None:
                break
        state = grown or state
    return state


def relative_widths(parts: Gaussians) -> Array:
    """Give each component's width over that of the median row's component."""
    return parts.widths / typical(parts.widths, parts.weights)


def divide(shares: Array, j: int, rows: Mask) -> Array:
    """Move some rows' shares from component `j` to a new last one."""
    shares = np.vstack([shares, shares[j] * rows])
    shares[j] *= ~rows
    return shares


def _one_component(problem: Problem) -> State:
    n, d = problem.shape
    kind = "full" if n >= ROWS_TO_WHITEN * d else "diag"
    # The first shell passes through the last row that is sure to be honest.
    reach = np.quantile(squared_norms(problem.cells.zeroed), 1 - problem.budget, method="lower")
    ball = Gaussians(np.ones(1), np.zeros((1, d)), np.eye(d)[None] * max(reach / d, 1))
    return improve(expect(problem, kind, ball, problem.budget), SURVEY_STEPS)


def _split(state: State, j: int) -> State | None:
    rows = np.flatnonzero(state.labels == j)
    x = state.smooth[rows]
    for side in splits(x, state.problem.rng):
        if apart(x[side], x[~side]):
            moved = np.isin(np.arange(len(state.labels)), rows[side])
            grown = _settle(state, divide(state.shares, j, moved))
            if components_apart(grown, j, len(state.parts)):
                return grown
    return None


def _add(state: State, rows: Mask) -> State | None:
    """Start a component on some rows, and keep it if it ends up apart from all the others."""
    if rows.sum() < MIN_GROUP:
        return None
    new = len(state.parts)
    grown = _settle(state, np.vstack([state.shares * ~rows, rows]))
    tight = relative_widths(grown.parts)[new] < FAR_TIGHTER
    if tight and stands_out(grown, new):
        return grown
    return grown if all(components_apart(grown, j, new) for j in range(new)) else None


def _settle(state: State, shares: Array) -> State:
    return improve(start(state.problem, state.kind, shares), SURVEY_STEPS - 1)


def _stray_crowd(state: State) -> Mask:
    """Find where the rows in the tails lie closest together."""
    # Clipped rows are alike only because they were clipped.
    rows = (state.labels < 0) & (np.abs(state.problem.cells.zeroed).max(axis=1) < FARTHEST)
    count = rows.sum()
    if count < MIN_GROUP:
        return rows
    squared, reach = _neighbourhoods(state, rows, max(MIN_GROUP, count // 10))
    best = reach.argmin()
    d = state.problem.shape[1]
    # At least the distance between two rows of an ordinary component, three deviations up.
    rows[rows] = squared[best] <= max(1.5 * reach[best], 2 * (d + 3 * np.sqrt(2 * d)))
    return rows


def _tight_crowd(state: State) -> Mask:
    """Find rows that lie much closer together than those of their components do."""
    wide = relative_widths(state.parts) >= FAR_TIGHTER
    rows = (state.labels >= 0) & wide[state.labels]
    neighbours = max(MIN_GROUP, round(TINY_SHARE * len(rows)))
    if rows.sum() <= neighbours:
        return np.zeros_like(rows)
    squared, reach = _neighbourhoods(state, rows, neighbours)
    best = reach.argmin()
    crowded = reach[best] < TIGHTER**2 * np.median(reach)
    rows[rows] = crowded & (squared[best] <= 1.5 * reach[best] + RIDGE)
    return rows


def _neighbourhoods(state: State, rows: Mask, count: int) -> tuple[Array, Array]:
    """Give squared distances from some of the rows to all, and each one's `count`-th smallest."""
    white = state.smooth[rows] @ state.parts.whiteners[state.parts.weights.argmax()]
    anchors = state.problem.rng.permutation(len(white))[:ANCHORS]
    squared = squared_distances(white[anchors], white)
    return squared, np.partition(squared, count - 1, axis=1)[:, count - 1]
