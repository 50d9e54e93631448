"""How reports of formats 1 and 2 judge a row: against one Gaussian, and limits around it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.boundary import CellRule, Verdicts
from robust_nb.core.filter.cuts import ConeCut, Cut, EllipsoidCut, RelationCut
from robust_nb.core.gaussian.gaps import as_if_complete
from robust_nb.core.gaussian.shapes import Gaussian, View
from robust_nb.core.mistakes.blame import CellVerdicts
from robust_nb.core.mistakes.written import Written
from robust_nb.storage.format_2.blame import explained
from robust_nb.storage.format_2.cell_cut import CellCut


@dataclass(frozen=True, eq=False)
class GaussianBoundary:
    """A row is rejected if it is past the limit of any cut.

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
    sharpness : float
        The power at which a row's ratio draws its score to 1.
    ruler : Gaussian or None
        In the linear space. If given, p-values are read from the distance in it.
    """

    gaussian: Gaussian
    far: EllipsoidCut
    cuts: tuple[Cut, ...]
    reach: Array
    cells: CellCut
    cell_rule: CellRule
    core: Gaussian | None
    unit: float
    sharpness: float
    ruler: Gaussian | None = None

    def _view(self, working: Array) -> View:
        if self.cell_rule is CellRule.IGNORE:
            return self.gaussian.view(working)
        return self.gaussian.cell_view(working)

    def judge(self, written: Written, least: Array) -> Verdicts:
        """Measure rows against every cut."""
        view, linear = self._view(written.rows.working), written.rows.straight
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
        score = self._scores(np.maximum(ratios.max(axis=0), least), self._strangeness(view, linear))
        measured = self.ruler.view(written.rows.linear) if self.ruler else view
        return Verdicts(ratios, cut, score, measured.distance, flagged)

    def assess(self, written: Written) -> CellVerdicts:
        """Judge every cell. A member of a group has bad cells only if they account for it."""
        view, linear = self._view(written.rows.working), written.rows.straight
        found = self.cells.assess(view)
        flagged = found.flagged & (self.cell_rule is not CellRule.IGNORE)
        rows = np.count_nonzero(flagged, axis=1) > 0
        if rows.any() and any(isinstance(cut, ConeCut) for cut in self.cuts):
            rows &= self._in_groups(self._measure(view, linear)[1])
            ratio = self._without(flagged, rows, view, linear)[0].max(axis=0)
            flagged[rows] &= ratio[:, None] <= 1
        found, flags = replace(found, flagged=flagged), self.cell_rule is not CellRule.IGNORE
        return explained(found, view.cell_deviations, written, self.cuts, self.cells.limit, flags)

    def _scores(self, ratio: Array, strangeness: Array) -> Array:
        """Give scores that exceed 1 exactly where `ratio` does.

        Away from the boundary the score follows the strangeness s, as ``s / sqrt(1 + s**2)`` inside
        and ``sqrt(1 + s**2) * ratio ** (2 / sharpness)`` outside. Near it, ``ratio ** sharpness``
        joins the two without a jump.
        """
        above = np.hypot(1, strangeness)
        with np.errstate(over="ignore", under="ignore"):
            most = above * np.maximum(ratio, 1) ** (2 / self.sharpness)
            score = np.clip(np.maximum(ratio, 0) ** self.sharpness, strangeness / above, most)
        return np.where(ratio > 1, np.maximum(score, np.nextafter(1, 2)), np.minimum(score, 1))

    def _strangeness(self, view: View, linear: Array) -> Array:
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
