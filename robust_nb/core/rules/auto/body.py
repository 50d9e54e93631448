"""The body of a population: the rows that pass the tests of their own Gaussian."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cell_cut import CellCut
from robust_nb.core.filter.cuts import EllipsoidCut
from robust_nb.core.gaussian.shapes import View
from robust_nb.core.rules.auto.cells import cell_cut
from robust_nb.core.rules.auto.far import far_cut
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.tails import TAIL_ROWS
from robust_nb.rows import in_pieces

# Fitting and testing alternate until the rows stay the same, or this often.
STEPS = 4
# Rows that come back are worth no refit if they would widen the mean variance by less than this.
NEGLIGIBLE_WIDENING = 0.002
# Bad rows can hide one another, so the first fit leaves out together all rows with a cell this many
# deviations from its column's median, up to this share of the cells. Good ones come back.
SUSPECT_CELL, MOST_SUSPECTS = 4.0, 0.25
# Sets of furthest rows that are too few to show a valley, up to this share of all.
HANDFULS, HANDFUL_SHARE = (2, 3, 5, 8), 0.1
# A body is Gaussian if its coordinates' excess kurtosis averages less than this beyond one standard
# error. Of 243 real tables, none with a group in it passed.
GAUSSIAN_KURTOSIS = 0.15
# Fewer rows than this have no quartiles to speak of.
MIN_FILTER_ROWS = 6


@dataclass(frozen=True, eq=False)
class Body:
    """The `fitted` rows, all rows as their Gaussian sees them, and the cuts that go with it.

    `distance` is the measure of `far` for each row as if it were new.
    """

    fitted: Mask
    view: View
    far: EllipsoidCut
    distance: Array
    cells: CellCut | None

    @property
    def is_gaussian(self) -> bool:
        """Whether the fitted rows' coordinates have a Gaussian's fourth moments."""
        squares = np.square(self.view.white[np.flatnonzero(self.fitted)[:TAIL_ROWS]])
        excess = np.einsum("ij,ij->j", squares, squares) / len(squares) - 3
        return bool(np.mean(np.abs(excess)) < GAUSSIAN_KURTOSIS + np.sqrt(24 / len(squares)))


def fit_body(
    pilot: Pilot, among: Mask, start: Mask, pinned: Mask, *, heavy_tails: bool, cells: bool
) -> Body:
    """Refit on the rows `among` that pass, from `start` on. The `pinned` ones are always fitted."""
    passed = start | pinned
    for _ in range(STEPS):
        fitted, view, cut = passed, pilot.view(passed), None
        far, distance = far_cut(view, fitted, among, pilot.total, heavy_tails)
        passed = among & (distance <= far.limit)
        if cells:
            cut, sizes = cell_cut(view, fitted, among, pilot.total, pilot.damage)
            passed &= sizes <= cut.limit
            # Only the search sees through several bad cells in one row.
            passed &= cut.measure(view, ~passed) <= cut.limit
        passed |= pinned
        if _is_settled(view, fitted, passed) or 2 * passed.sum() <= max(among.sum(), 2):
            break
    return Body(fitted, view, far, distance, cut)


def _is_settled(view: View, fitted: Mask, passed: Mask) -> bool:
    widening = np.abs(view.squared_radius[passed & ~fitted] / view.white.shape[1] - 1).sum()
    return bool(passed[fitted].all() and widening <= NEGLIGIBLE_WIDENING * fitted.sum())


def suspects(pilot: Pilot, among: Mask) -> Mask:
    """Mark the rows that the first fit leaves out."""
    if np.count_nonzero(among) < MIN_FILTER_ROWS:
        return np.zeros_like(among)
    spread = np.sqrt(1 + pilot.blur)
    sizes = in_pieces(
        lambda piece: np.fmax.reduce(np.abs(piece) / spread, axis=1, initial=0), pilot.sample
    )
    cells = pilot.seen[among] + 1e-9
    largest = np.quantile(sizes[among], 1 - MOST_SUSPECTS, weights=cells, method="inverted_cdf")
    return among & (sizes > max(SUSPECT_CELL, largest))


def hidden_handful(pilot: Pilot, among: Mask, body: Body, heavy_tails: bool) -> Mask | None:
    """Find a few of the fitted rows that are far once they stop hiding one another.

    However far out k like rows lie, a fit of n that holds them adds only about n / k to their
    squared distances. Half of that makes them worth a fit without them.
    """
    squares = np.where(body.fitted, body.view.squared_radius, 0)
    ordered = np.sort(squares[body.fitted])[::-1]
    count, typical = len(ordered), ordered[len(ordered) // 2]
    for size in (size for size in HANDFULS if size <= HANDFUL_SHARE * count):
        if ordered[size // 2] > typical + count / size / 2:
            handful = squares >= ordered[size - 1]
            rest = body.fitted & ~handful
            far, distance = far_cut(pilot.view(rest), rest, among, pilot.total, heavy_tails)
            if np.count_nonzero(distance[handful] > far.limit) > size / 2:
                return handful
    return None
