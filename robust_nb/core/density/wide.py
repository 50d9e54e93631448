"""Fitting the one component of a wide table, from the cells that its rows have."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.density.density import Shapes
from robust_nb.core.density.fitting import RIDGE, WIDEST
from robust_nb.core.density.low_rank import LowRankShape
from robust_nb.core.gaussian.gram import Gram, gathered, strips
from robust_nb.core.gaussian.shapes import squared_lengths

# The columns each borrow this many rows of the typical noise, so that none collapses.
BORROWED_ROWS = 4
# The doubt about a column's noise fades out beyond this many degrees of freedom. There are then
# cells enough to learn a long tail, which covers it.
FEW_FREEDOMS = 18
# The component has at most one axis for this many rows, up to the second figure. Smooth spectra
# need many.
ROWS_PER_AXIS, MOST_AXES = 3, 40
# Gaps are refilled until those of no row move by this many deviations of the noise, or so often.
SETTLED_FILL, MOST_REFILLS = 0.5, 5
# A column of much noise would take an axis to itself, and then seem to have none. So the axes are
# found again with each column over its error of prediction, until the logs of those errors move by
# a deviation of less than this, or so many times.
SETTLED_ERRORS, MOST_REWEIGHTINGS = 0.2, 4
# A share s of filled cells echoes a held-out row, and shrinks its error by about 2 s of what the
# fit's own error adds. Holding out a fold adds a third to that. So up to this share, one fill
# serves all folds.
SHARED_FILL = 0.05
_FILL_STEPS = 2


@dataclass(frozen=True, eq=False)
class _Fit:
    """A component, and the `scores` of its rows, shrunk by the share that is not noise."""

    shape: LowRankShape
    scores: Array


def low_rank_shapes(rows: Array, usable: Mask, nugget: Array, folds: int) -> list[Shapes]:
    """Give the component without each fold in turn, and last with all rows."""
    width, chosen = len(nugget), np.flatnonzero(usable)
    rank = max(min(len(chosen) // ROWS_PER_AXIS, MOST_AXES, width // 2), 1)
    squares, missing = squared_lengths(rows), None
    if np.isnan(squares[usable]).any():
        missing = np.isnan(rows)
        seen = np.maximum(width - np.count_nonzero(missing, axis=1), 1)
        squares = squared_lengths(np.where(missing, 0.0, rows)) * width / seen
    trust = np.minimum(WIDEST * max(np.median(squares[usable]), width) / (squares + 1e-9), 1)
    table = _Table(rows, missing, trust, nugget, rank)
    whole, gram = table.fitted(chosen, None, MOST_REWEIGHTINGS)
    parts = [chosen[chosen % folds != i] for i in range(folds)]
    if missing is not None and missing[chosen].mean() > SHARED_FILL:
        return [*(table.fitted(own, gram.stretch, 0)[0] for own in parts), whole]
    return [*(table.fit(gram, own).shape for own in parts), whole]


@dataclass(frozen=True, eq=False)
class _Table:
    """Rows, the `trust` in each, and the most axes that they support."""

    rows: Array
    missing: Mask | None
    trust: Array
    nugget: Array
    rank: int

    def fitted(
        self, chosen: Index, stretch: Array | None, reweightings: int
    ) -> tuple[LowRankShape, Gram]:
        """Alternate fitting the `chosen` rows with filling their gaps and weighting the columns."""
        rows, refills = self.rows, 0
        if self.missing is not None:
            weights = np.zeros(len(rows))
            weights[chosen] = self.trust[chosen]
            rows = np.where(self.missing, 0.0, rows)
            seen = np.einsum("i,ij->j", weights, ~self.missing)
            np.copyto(rows, weights @ rows / np.maximum(seen, 1e-300), where=self.missing)
            refills = MOST_REFILLS
        while True:
            fit = self.fit(gram := Gram(rows, stretch), chosen)
            wanted = np.sqrt(fit.shape.stiffness)
            moved = np.std(np.log(wanted if stretch is None else wanted / stretch))
            going = bool(reweightings and moved > SETTLED_ERRORS)
            if going:
                stretch, reweightings = wanted, reweightings - 1
            # An axis of mere noise would fill each row with its own echo.
            if self.missing is not None and refills and fit.scores.size:
                refills -= 1
                going |= _refill(rows, chosen, self.missing, self.trust[chosen], fit) > SETTLED_FILL
            if not going:
                return fit.shape, gram

    def fit(self, gram: Gram, chosen: Index) -> _Fit:
        """Fit some filled rows."""
        count, width, trust = len(chosen), len(self.nugget), self.trust[chosen]
        missing = None if self.missing is None else self.missing[chosen]
        if count < 2 or (missing is not None and missing.all()):
            standard = LowRankShape(np.zeros(width), np.zeros((width, 1)), np.ones(width))
            return _Fit(standard, np.empty((count, 0)))
        seen, across = np.full(width, count), np.full(count, width)
        if missing is not None:
            seen, across = seen - missing.sum(axis=0), across - missing.sum(axis=1)
        sums, scores = gram.spectrum(chosen, trust)
        left = (sums.sum() - np.cumsum(sums))[: min(self.rank, count - 1)]
        real = int(np.cumprod(sums[: len(left)] > _noise_edge(left, seen, across)).sum())
        used = 1 + max(real, 1)
        found = gram.regression(chosen, scores[:, : used - 1], trust, missing)
        spare = np.maximum(seen - used, 1)
        noise = found.left / spare
        noise += BORROWED_ROWS / (BORROWED_ROWS + spare) * np.maximum(np.median(noise) - noise, 0)
        # A column that gaps leave no cell to spare shows no noise, and keeps a variance of 1.
        noise = np.where((seen <= used) & (seen < count), np.maximum(noise, 1), noise)
        # A regression on fewer cells errs more on a new one.
        noise *= (1 + used / np.maximum(seen, used)) / (1 + used / max(count, used))
        loadings = np.divide(found.loadings, np.sqrt(count - 1), out=found.loadings)
        noise += self.nugget + RIDGE * max(float(loadings[:, 0] @ loadings[:, 0]), 1)
        level = max(left[real - 1] / max(count - 1 - real, 1), RIDGE * sums[0])
        shrunk = scores[:, :real] * np.sqrt(np.maximum(1 - level / sums[:real], 0))
        freedom = float(max(count - used, 1) + BORROWED_ROWS)
        freedom *= max(freedom / FEW_FREEDOMS, 1) ** 2
        return _Fit(LowRankShape(found.mean, loadings, noise, freedom), shrunk)


def _refill(rows: Array, chosen: Index, missing: Mask, trust: Array, fit: _Fit) -> float:
    """Move the gaps of each column towards what its other cells predict from the rows' scores.

    Predicting a gap from its own row would keep a bad first guess, which has an axis to itself.
    These are steps of steepest descent, which for a lone gap is exact. Gives the root mean square
    of the moves in the row that moved most, in deviations of the noise.
    """
    roots = np.sqrt(trust)[:, None]
    basis = np.c_[roots / np.linalg.norm(roots), fit.scores]
    free = np.maximum(1 - squared_lengths(basis), RIDGE)[:, None]
    gappy, moves = np.flatnonzero(missing[chosen].any(axis=0)), np.zeros(len(chosen))
    for strip in strips((len(chosen), len(gappy))):
        own = gappy[strip]
        before, holes = gathered(rows, chosen, own), gathered(missing, chosen, own)
        cells, reach = roots * before, holes / free
        for _ in range(_FILL_STEPS):
            excess = cells - basis @ (basis.T @ cells)
            step = excess * reach
            curve = squared_lengths(step.T) - squared_lengths(step.T @ basis)
            step *= np.einsum("ij,ij->j", step, excess) / np.where(curve > 0, curve, np.inf)
            cells -= step
        i, j = np.nonzero(holes)
        rows[chosen[i], own[j]] = filled = cells[i, j] / roots[i, 0]
        moves += np.bincount(i, (filled - before[i, j]) ** 2 / fit.shape.noise[own[j]], len(moves))
    return float(np.sqrt(np.max(moves / np.maximum(missing.sum(axis=1)[chosen], 1))))


def _noise_edge(left: Array, down: Index, across: Index) -> Array:
    """Give the largest sum of squares that noise alone gives an axis (Marchenko and Pastur).

    `left` is the sum of squares beyond each axis. The columns have `down` cells each, and the rows
    `across`. The table counts as high and as wide as the column and the row of its average cell.
    """
    cells, taken = down.sum(), 1 + np.arange(len(left))
    height, width = down @ down / cells, across @ across / cells
    spare = np.maximum(height - 1 - taken, 1) * np.maximum(width - taken, 1)
    noise = np.maximum(left, 0) / spare * height * width / cells
    return noise * max(height - 1, 1) * (1 + np.sqrt(width / height)) ** 2
