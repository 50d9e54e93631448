"""EM for Gaussian components that each carry a heavy tail, which soaks up scattered junk."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mixture.density import (
    Cells,
    Gaussians,
    fill_gaps,
    log_densities,
    relative_exp,
)
from robust_nb.core.mixture.estimate import estimate, parameter_count
from robust_nb.core.mixture.limits import MIN_TAIL, SEARCH_TOLERANCE


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows, and all that stays the same while models of them are compared.

    `steps` holds the spacing of each discrete column's values, and zero for other columns.
    `tick` is called at each step of EM.
    """

    cells: Cells
    scale: Array
    steps: Array
    budget: float
    rng: np.random.Generator
    tick: Callable[[], object]

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        return self.cells.values.shape

    @property
    def grain(self) -> Array:
        """The variance of a value spread evenly over its step."""
        return self.steps**2 / 12

    def take(self, rows: Index | Mask) -> "Problem":
        """Keep some rows."""
        return replace(self, cells=Cells(self.cells.values[rows]))


@dataclass(frozen=True, eq=False)
class State:
    """Components, and how they share out a problem's rows.

    `shares` has shape (k, n), and leaves out each row's probability of lying in a tail.
    """

    problem: Problem
    kind: str
    parts: Gaussians
    tail: float
    shares: Array
    log_likelihood: float
    converged: bool = False

    @cached_property
    def stray(self) -> Array:
        """Each row's probability of lying in a tail."""
        return 1 - self.shares.sum(axis=0)

    @cached_property
    def labels(self) -> Index:
        """Each row's component, or -1 in a tail."""
        return np.where(self.stray > 0.5, -1, self.shares.argmax(axis=0))

    @property
    def bic(self) -> float:
        """The Bayesian information criterion; lower is better."""
        n, d = self.problem.shape
        return parameter_count(self.kind, len(self.parts), d) * np.log(n) - 2 * self.log_likelihood

    @cached_property
    def smooth(self) -> Array:
        """The rows with gaps drawn from their components and discrete values spread out.

        Ties and filled-in means are spikes, which a search for groups would take for some.
        """
        cells, rng = self.problem.cells, self.problem.rng
        values = cells.values.copy()
        if cells.has_gaps:
            nearest = self.shares.argmax(axis=0)
            for j, white in enumerate(self.parts.whiteners):
                rows = np.flatnonzero(nearest == j)
                noise = rng.standard_normal((len(rows), len(white)))
                draws = self.parts.means[j] + noise @ (white.T @ self.parts.covariances[j])
                residuals = values[rows] - draws
                fill_gaps(residuals, white)
                values[rows] = draws + residuals
        if self.problem.steps.any():
            values += self.problem.steps * rng.uniform(-0.5, 0.5, values.shape)
        return values


def expect(problem: Problem, kind: str, parts: Gaussians, tail: float) -> State:
    """Share the rows out among the components and their tails: the E step."""
    gaussian, heavy = log_densities(problem.cells, parts)
    if problem.steps.any():
        # The likelihood of values spread over their steps, so that ties earn nothing.
        blur = problem.cells.sum_observed(parts.precision_diagonals * problem.grain) / 2
        gaussian, heavy = gaussian - blur, heavy - blur
    gaussian += np.log1p(-tail)
    heavy = np.vstack([heavy, problem.cells.log_background]) + np.log(tail / 2)
    top = np.maximum(gaussian.max(axis=0), heavy.max(axis=0))
    shares = relative_exp(gaussian, top)
    total = shares.sum(axis=0) + relative_exp(heavy, top).sum(axis=0)
    return State(problem, kind, parts, tail, shares / total, float((top + np.log(total)).sum()))


def start(problem: Problem, kind: str, shares: Array, last: Gaussians | None = None) -> State:
    """Take one step of EM from rows shared out by `shares`, of shape (k, n)."""
    problem.tick()
    parts = estimate(problem.cells, shares, kind, problem.grain, problem.scale, last)
    tail = max(min(1 - shares.sum() / shares.shape[1], problem.budget), MIN_TAIL)
    return expect(problem, kind, parts, float(tail))


def improve(state: State, steps: int, tolerance: float = SEARCH_TOLERANCE) -> State:
    """Run EM until the log-likelihood a row settles, for at most `steps` steps."""
    for _ in range(steps):
        last, state = state, start(state.problem, state.kind, state.shares, state.parts)
        if abs(state.log_likelihood - last.log_likelihood) < tolerance * state.problem.shape[0]:
            return replace(state, converged=True)
    return state


def one_hot(labels: Index, k: int) -> Array:
    """Turn labels into shares of shape (k, n). A label of -1 belongs to no component."""
    return (labels == np.arange(k)[:, None]).astype(float)
