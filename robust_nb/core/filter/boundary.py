"""The frozen boundary of one population: a Gaussian, and the cuts that rows must stay within."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.cell_cut import CellCut, CellVerdicts
from robust_nb.core.filter.cuts import ConeCut, Cut, EllipsoidCut, RelationCut
from robust_nb.core.gaussian.gaps import as_if_complete
from robust_nb.core.gaussian.shapes import Gaussian, View


class CellRule(StrEnum):
    """What becomes of a cell past the limit: nothing, its row is rejected, or it is a gap."""

    IGNORE = "ignore"
    REJECT = "reject"
    REPAIR = "repair"


@dataclass(frozen=True, eq=False)
class Verdicts:
    """How some rows stand to a boundary.

    Attributes
    ----------
    ratios : ndarray, shape (cuts + 1, n)
        Each cut's measure over its limit, and last that of the cell cut if it rejects rows.
    cut : ndarray of int
        The position in `ratios` of the cut that accounts for each row.
    flagged : ndarray of bool or None
        The cells that count as gaps, if any do.
    """

    ratios: Array
    cut: Index
    flagged: Mask | None

    @property
    def ratio(self) -> Array:
        """Above 1 exactly for the rows that are rejected."""
        return self.ratios.max(axis=0)


@dataclass(frozen=True, eq=False)
class Boundary:
    """A row is rejected if it is past the limit of any cut.

    The methods take the Gaussian's view of working rows, and the same rows in the linear space.

    Attributes
    ----------
    far : EllipsoidCut
        Measures each row's distance. It rejects rows only if it is also among `cuts`.
    reach : ndarray
        For each cut, the distance up to which it accounts for the rows past it.
    core : Gaussian or None
        In the linear space. If given, distances from it rank the rows in place of `far`.
    unit : float
        The ranking distance at which a row's strangeness is 1.
    """

    gaussian: Gaussian
    far: EllipsoidCut
    cuts: tuple[Cut, ...]
    reach: Array
    cells: CellCut
    cell_rule: CellRule
    core: Gaussian | None
    unit: float

    def view(self, working: Array) -> View:
        """See working rows."""
        if self.cell_rule is CellRule.IGNORE:
            return self.gaussian.view(working)
        return self.gaussian.cell_view(working)

    def judge(self, view: View, linear: Array) -> Verdicts:
        """Measure rows against every cut."""
        ratios, claims = self._measure(view, linear)
        flagged = None
        if self.cell_rule is CellRule.REJECT:
            ratios[-1] = self.cells.measure(view, ratios.max(axis=0) > 1) / self.cells.limit
            claims[-1] = ratios[-1] > 1
        elif self.cell_rule is CellRule.REPAIR:
            flagged = self.cells.flag(view) & ~self._in_groups(claims)[:, None]
            # A row with no other cell has nothing to be repaired from.
            others = np.count_nonzero(~(flagged | np.isnan(view.block)), axis=1)
            rows = flagged.any(axis=1) & (others > 0)
            if rows.any():
                ratios[:, rows], claims[:, rows] = self._without(flagged, rows, view, linear)
        cut = np.where(claims.any(axis=0), claims.argmax(axis=0), ratios.argmax(axis=0))
        return Verdicts(ratios, cut, flagged)

    def assess(self, view: View, linear: Array) -> CellVerdicts:
        """Judge every cell. A member of a group has bad cells only if they account for it."""
        found = self.cells.assess(view)
        flagged = found.flagged & (self.cell_rule is not CellRule.IGNORE)
        rows = np.count_nonzero(flagged, axis=1) > 0
        if rows.any() and any(isinstance(cut, ConeCut) for cut in self.cuts):
            rows &= self._in_groups(self._measure(view, linear)[1])
            ratio = self._without(flagged, rows, view, linear)[0].max(axis=0)
            flagged[rows] &= ratio[:, None] <= 1
        return replace(found, flagged=flagged)

    def strangeness(self, view: View, linear: Array) -> Array:
        """Give the distance that ranks rows, over `unit`."""
        if self.core is None:
            return self.far.measure(view) / self.unit
        if linear is not view.block:
            return self.core.view(linear).distance / self.unit
        squares = self.core.squared_distance(view.filled)
        return np.sqrt(as_if_complete(squares, view.missing, linear.shape[1])) / self.unit

    def widened(self, factor: float) -> Self:
        """Multiply every limit that rejects rows."""
        cuts = tuple(replace(cut, limit=factor * cut.limit) for cut in self.cuts)
        limit = self.cells.limit * (factor if self.cell_rule is CellRule.REJECT else 1)
        return replace(self, cuts=cuts, cells=replace(self.cells, limit=limit))

    def _measure(self, view: View, linear: Array) -> tuple[Array, Mask]:
        """Give the ratios of the row cuts, and where a cut accounts for a row."""
        distance = self.far.measure(view)
        ratios = np.zeros((len(self.cuts) + 1, len(distance)))
        for i, cut in enumerate(self.cuts):
            if isinstance(cut, EllipsoidCut):
                ratios[i] = distance / cut.limit
            else:
                ratios[i] = (
                    cut.measure(linear if isinstance(cut, RelationCut) else view) / cut.limit
                )
        return ratios, (ratios > 1) & (distance <= np.append(self.reach, np.inf)[:, None])

    def _without(self, cells: Mask, rows: Mask, view: View, linear: Array) -> tuple[Array, Mask]:
        working, linear = (np.where(cells[rows], np.nan, x[rows]) for x in (view.block, linear))
        return self._measure(self.gaussian.view(working), linear)

    def _in_groups(self, claims: Mask) -> Mask:
        cones = [i for i, cut in enumerate(self.cuts) if isinstance(cut, ConeCut)]
        return np.asarray(claims[cones].any(axis=0))
