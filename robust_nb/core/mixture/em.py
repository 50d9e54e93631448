"""EM for Gaussian components that each have a heavy tail, which absorbs scattered outliers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.fitting import draw_gaps
from robust_nb.core.mixture.components import Components, normalised
from robust_nb.core.mixture.families import fit_components, parameter_count
from robust_nb.core.mixture.model import log_heap_chances
from robust_nb.core.mixture.problem import Problem

# The tail's share never falls below this, or EM could not bring it back.
MIN_TAIL = 1e-3
# While fits are compared, EM stops when the log-likelihood a row moves by less than this.
SEARCH_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class State:
    """Components, and how they share out a problem's rows.

    `shares` has shape (k, n), and leaves out each row's probability of being a stray.
    """

    problem: Problem
    family: str
    components: Components
    tail: float
    shares: Array
    log_likelihood: float
    converged: bool = False

    def __len__(self) -> int:
        return len(self.components)

    @cached_property
    def stray(self) -> Array:
        """Each row's probability of lying in a tail or in the background."""
        return 1 - self.shares.sum(axis=0)

    @cached_property
    def labels(self) -> Index:
        """Each row's component, or -1 for a stray."""
        return np.where(self.stray > 0.5, -1, self.shares.argmax(axis=0))

    @property
    def sizes(self) -> Array:
        """The share of the rows that each component is the label of."""
        return np.bincount(self.labels + 1, minlength=len(self) + 1)[1:] / len(self.problem)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion; lower is better."""
        preparation = self.problem.preparation
        count = parameter_count(self.family, len(self), self.problem.width)
        count += len(self) * len(preparation.heaps)
        count += int(
            np.count_nonzero([preparation.transforms.width, preparation.transforms.origin])
        )
        return float(count * np.log(len(self.problem)) - 2 * self.log_likelihood)

    @cached_property
    def smooth(self) -> Array:
        """The rows with gaps drawn from their components, and discrete values jittered.

        Ties and imputed means form spikes in the density, which the search would mistake for
        groups.
        """
        problem, values = self.problem, self.problem.points.values.copy()
        if problem.points.gaps:
            nearest = self.shares.argmax(axis=0)
            for j, mean in enumerate(self.components.means):
                own, shape = nearest == j, self.components.shapes[j]
                values[own] = mean + draw_gaps(shape, values[own] - mean, problem.rng)
        if problem.nugget is not None:
            values += np.sqrt(problem.nugget) * problem.rng.standard_normal(values.shape)
        return values

    def divided(self, j: int, rows: Index) -> Array:
        """Give the shares with some rows moved from component `j` to a new last one."""
        shares = np.vstack([self.shares, np.zeros(len(self.problem))])
        shares[-1, rows], shares[j, rows] = self.shares[j, rows], 0
        return shares

    def on(self, problem: Problem, which: Mask | None = None) -> "State":
        """Share out other rows on the same scales, among all the components or some."""
        which = np.ones(len(self), dtype=bool) if which is None else which
        some, rates = self.components[which], heap_rates(self.problem, self.shares[which])
        some = replace(some, weights=some.weights / some.weights.sum())
        return expect(problem, self.family, some, self.tail, rates)


def heap_rates(problem: Problem, shares: Array) -> Array:
    """Give the chance of each heap in each component, smoothed by Jeffreys' prior of half a row."""
    on, off = shares @ problem.heap_marks + 0.5
    return np.asarray(on / (on + off))


def expect(
    problem: Problem, family: str, components: Components, tail: float, rates: Array | None = None
) -> State:
    """Share the rows out among the components, their tails and the background: the E step."""
    own = np.array(components.log_densities(problem.points)) + problem.log_stretch
    background = problem.log_background + np.log(tail / 3)
    if problem.nugget is not None:
        # Take the expected log-likelihood under jitter, so a component gains nothing from ties.
        own -= components.cell_precisions @ problem.nugget.T / 2
    if len(problem.preparation.heaps):
        pooled = heap_rates(problem, np.ones((1, len(problem))))
        own += log_heap_chances(problem.heap_marks, pooled if rates is None else rates)
        background += log_heap_chances(problem.heap_marks, pooled)
    logs = np.vstack([own[0] + np.log1p(-tail), own[1] + np.log(tail / 3), background])
    shares, totals = normalised(logs)
    return State(problem, family, components, tail, shares[: len(components)], totals.sum())


def step(problem: Problem, family: str, shares: Array, last: Components | None = None) -> State:
    """Take one step of EM from rows shared out by `shares`, of shape (k, n)."""
    problem.tick()
    components = fit_components(problem, shares, family, last)
    tail = max(min(1 - shares.sum() / len(problem), problem.budget), MIN_TAIL)
    return expect(problem, family, components, float(tail), heap_rates(problem, shares))


def improve(state: State, steps: int, tolerance: float = SEARCH_TOLERANCE) -> State:
    """Run EM until the log-likelihood a row settles, for at most `steps` steps."""
    for _ in range(steps):
        last, state = state, step(state.problem, state.family, state.shares, state.components)
        if abs(state.log_likelihood - last.log_likelihood) < tolerance * len(state.problem):
            return replace(state, converged=True)
    return state
