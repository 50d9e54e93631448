"""The verdict on each cell in the user's units and features, and the likely cause of a bad one."""

from dataclasses import dataclass, replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.boundaries import Boundaries
from robust_nb.core.caching import cached_property
from robust_nb.core.filter.boundary import Boundary, CellRule
from robust_nb.core.filter.cuts import RelationCut
from robust_nb.core.prepare.preparation import Preparation

# A slip is offered as the cause if undoing it leaves the cell within this many deviations.
SLIP_FITS = 2.5
# Slips of up to this many decimal places are tried, which covers thousands and millions.
MOST_PLACES = 6
# Another cell is as likely to be the bad one if setting it aside leaves a squared distance at most
# this much larger: a likelihood ratio of 20.
RIVAL_MARGIN = 6.0
NO_FEATURE = -1


@dataclass(frozen=True, eq=False)
class Leading:
    """The worst cell of each of some rows.

    Attributes
    ----------
    feature, rival : ndarray of int
        The cell's feature, and another whose cell is as likely to be the bad one, or `NO_FEATURE`.
    flagged : ndarray of int
        How many of the row's cells are flagged.
    slip : ndarray
        A power of ten, with a sign, by which the cell would fit its row; otherwise NaN.
    """

    feature: Index
    observed: Array
    expected: Array
    flagged: Index
    slip: Array
    rival: Index


class Cells:
    """The cells of some rows of the user's matrix, each against its row's unflagged cells.

    Infinite cells and those that hold no reading are flagged. In the `vouched` rows, which the
    user kept, nothing else is. In a trusted column nothing is.
    """

    def __init__(
        self,
        preparation: Preparation,
        boundaries: Boundaries,
        block: Array,
        context: Array,
        vouched: Mask | bool = False,
    ) -> None:
        self._preparation, self._block = preparation, block
        self._observed = preparation.select(block)
        self._no_reading, self._infinite = preparation.no_reading(block), np.isinf(block)
        self._unusable = (self._no_reading | self._infinite)[:, preparation.used]
        usable = np.where(self._infinite, np.nan, block) if self._infinite.any() else block
        self._rows = preparation(usable, context)
        shape = self._observed.shape
        flagged, self._aside = np.zeros((2, *shape), dtype=bool)
        self._expected, deviation, self._error, self._first = np.zeros((4, *shape))
        for i, own, view, linear in boundaries.views(
            self._rows, boundaries.clusters(self._rows)[1]
        ):
            found = boundaries.each[i].assess(view, linear)
            flagged[own], self._aside[own], deviation[own] = (
                found.flagged,
                found.aside,
                found.deviation,
            )
            self._expected[own], self._error[own] = found.expected, found.error
            self._first[own] = view.cell_deviations
            for cut in boundaries.each[i].cuts:
                if isinstance(cut, RelationCut):
                    rows = np.arange(len(block))[own]
                    self._blame_breaches(cut, boundaries.each[i], rows, flagged, deviation)
        self._flagged = flagged & np.logical_not(vouched).reshape(-1, 1) | self._unusable
        self._flagged &= ~preparation.trusted
        if self._unusable.any():
            deviation = np.where(self._unusable, self._deviations(self._observed), deviation)
        deviation[np.isnan(self._observed)] = np.nan
        self._deviation = deviation

    def _blame_breaches(
        self, cut: RelationCut, boundary: Boundary, rows: Index, flagged: Mask, deviation: Array
    ) -> None:
        """Where no cell accounts for a breach, blame the worst of its terms, with all as rivals."""
        residuals = cut.residuals(self._rows.linear[rows])
        open_ = (np.abs(residuals).max(axis=1) > cut.limit) & ~flagged[rows].any(axis=1)
        rows, residuals = rows[open_], residuals[open_]
        worst = np.abs(residuals).argmax(axis=1)
        terms, residual = cut.directions.T[worst], residuals[np.arange(len(rows)), worst]
        columns = np.where(terms != 0, np.abs(deviation[rows]), -1).argmax(axis=1)
        cell, weight = (rows, columns), terms[np.arange(len(rows)), columns]
        mended = self._rows.linear.copy()
        mended[cell] -= residual / weight
        self._expected[cell] = self._working(self._preparation.linear.restore(mended))[cell]
        deviation[cell] = residual * np.sign(weight) / cut.limit * boundary.cells.limit
        excess = self._working(self._observed)[cell] - self._expected[cell]
        self._error[cell] = np.abs(excess / deviation[cell])
        self._aside[rows], self._first[rows] = False, terms != 0
        flagged[cell], self._aside[cell] = boundary.cell_rule is not CellRule.IGNORE, True

    def _working(self, values: Array) -> Array:
        """Map cells in the data's units to the working space, heaps included."""
        plain = replace(self._preparation, heaps=self._preparation.heaps[:0])
        unrolled = plain.transforms.unroll(values)
        return plain.working(plain.residuals(unrolled, self._rows.centre, self._rows.spread))

    def _deviations(self, values: Array) -> Array:
        excess = self._working(values) - self._expected
        return np.where(np.isinf(values), values, excess / self._error)

    @cached_property
    def _in_units(self) -> Array:
        return self._preparation.restore(self._expected, self._rows)

    @cached_property
    def flagged(self) -> Mask:
        """The bad cells."""
        flagged = self._preparation.spread_out(self._flagged, fill=False)
        flagged |= self._no_reading | self._infinite
        flagged[:, self._preparation.declared.trusted] = False
        return flagged

    @property
    def probability(self) -> Array:
        """The chance that a cell is a mistake: 1 if it holds no reading, and otherwise unknown."""
        return np.where(self.flagged & (self._no_reading | self._infinite), 1.0, np.nan)

    @property
    def coded(self) -> Mask:
        """Those of the bad cells that hold no reading, such as a missing-value code."""
        return self._no_reading & self.flagged

    @property
    def expected(self) -> Array:
        """What each cell's row predicts for it."""
        return self._preparation.spread_out(self._in_units)

    @property
    def deviation(self) -> Array:
        """The signed excess over `expected`, on the column's scale. NaN for a gap."""
        spread = self._preparation.spread_out(self._deviation)
        np.copyto(spread, self._block, where=self._infinite)
        return spread

    @cached_property
    def slips(self) -> Array:
        """For a flagged cell, a signed power of ten by which it would fit; otherwise NaN."""
        fits = self._flagged & ~self._unusable
        factor = np.full(fits.shape, np.nan)
        with np.errstate(all="ignore"):
            ratio = self._in_units[fits] / self._observed[fits]
            places = np.rint(np.log10(np.abs(ratio)))
            places[np.abs(places) > MOST_PLACES] = np.nan
            factor[fits] = np.sign(ratio) * 10.0**places
            fits &= factor != 1
            # Near zero, or in a column that spans decades, some power of ten always fits.
            for step in (1, 0.1, 10):
                if fits.any():
                    near = np.abs(self._deviations(self._observed * factor * step)) < SLIP_FITS
                    fits &= near == (step == 1)
        return self._preparation.spread_out(np.where(fits, factor, np.nan))

    @property
    def undone(self) -> Array:
        """For a flagged cell, its value without the slip that accounts for it; otherwise NaN."""
        slips = self.slips
        # A tenth is no exact float, so the point moves left by a division.
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            return np.where(
                np.abs(slips) < 1, self._block / np.rint(1 / slips), self._block * slips
            )

    @property
    def slip_names(self) -> np.ndarray:
        """What `undone` undoes, in words; empty where it is NaN."""
        slips, names = self.slips, np.full(self._block.shape, "", dtype=object)
        names[slips > 0] = "a misplaced decimal point"
        names[slips < 0] = "a wrong sign and a misplaced decimal point"
        names[slips == -1] = "a wrong sign"
        return names

    @cached_property
    def rivals(self) -> Mask:
        """In a row with one bad cell, the others that would account for it as well."""
        cell = np.arange(len(self._aside)), self._aside.argmax(axis=1)
        alone = (np.count_nonzero(self._aside, axis=1) == 1) & self._flagged[cell]
        own = self._first[cell] ** 2
        least = np.where(alone & (own > 0), np.maximum(own - RIVAL_MARGIN, 0), np.inf)
        found = (self._first**2 > least[:, None]) & ~self._aside & ~self._preparation.trusted
        return self._preparation.spread_out(found, fill=False)

    @property
    def leading_feature(self) -> Index:
        """The feature of each row's worst cell: a flagged one if there is any."""
        flagged = self.flagged
        sizes = np.fmax(np.abs(self.deviation), -1.0)
        sizes[flagged.any(axis=1, keepdims=True) & ~flagged] = -2
        if self._no_reading.any():
            # A code is never why a row is rejected, so any other bad cell comes first.
            coded = self.coded
            sizes[coded & (flagged & ~coded).any(axis=1, keepdims=True)] = -1
        return sizes.argmax(axis=1)

    def leading(self) -> Leading:
        """Describe each row's worst cell."""
        flagged = self.flagged
        cell = np.arange(len(flagged)), self.leading_feature
        rival = np.where(self.rivals.any(axis=1), self.rivals.argmax(axis=1), NO_FEATURE)
        found = self._block[cell], self.expected[cell], flagged.sum(axis=1), self.slips[cell]
        return Leading(cell[1], *found, rival)
