"""What the evidence on some rows comes to, under some rates of mistakes."""

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.caching import cached_property
from robust_nb.core.mistakes.accounts import ANYTHING, IMPOSSIBLE, NAMED, TAIL
from robust_nb.core.mistakes.changes import SWAPPED, TRIED, UNNAMED
from robust_nb.core.mistakes.evidence import Evidence
from robust_nb.core.mistakes.rates import Rates

# A row is a mistake from these log odds on, and a cell of such a row is bad from the second. So a
# row in which two cells are about as likely to be the bad one has no bad cell.
ROW_LIMIT, CELL_LIMIT = float(np.log(5)), float(np.log(2))
# A bad cell's mistake is named if one change has this share of its mistakes' chances. Some change
# maps any group roughly onto the rest, and any value near zero. Those need the second share.
NAMED_SHARE, CLEAR_SHARE = 0.6, 0.95
# Mistakes keep company: a row with a bad cell has another with these odds, whatever the rates.
ANOTHER = 0.2
# Exact zeros in several cells are usually one failure to measure. So each after the first counts
# this much, in logs, for the account that blames them. It does not add to the row's odds.
ANOTHER_ZERO = 6.0


class Chances:
    """The odds of each row and of each listed cell. Private attributes are logs, priors included.

    Attributes
    ----------
    log_odds : ndarray
        That a row holds a mistake, or is one.
    log_density : ndarray
        Of the whole row, if all its cells that are aside are mistakes.
    """

    def __init__(self, evidence: Evidence, rates: Rates) -> None:
        self.evidence = evidence
        count, accounts, named = len(evidence.honest), evidence.accounts, evidence.accounts.named
        kinds = rates.kinds(evidence.columns)
        self._fit, self._tail = accounts.fit, accounts.tail + rates.table[:, TAIL][kinds]
        self._anything = accounts.anything + rates.table[:, ANYTHING][kinds]
        self._named = named.logs + rates.table[kinds[named.cells], NAMED + named.changes]
        ratios = _exp(self._named - self._anything[named.cells], most=200)
        self._wrong = self._anything + np.log(1 + np.bincount(named.cells, ratios, len(kinds)))

        # The cells that are left, over their density if all of them fit.
        left = ~evidence.aside if evidence.aside.any() else slice(None)
        rows, top = evidence.rows[left], np.zeros(count)
        tail, wrong = (self._tail - self._fit)[left], (self._wrong - self._fit)[left]
        np.maximum.at(top, rows, np.maximum(tail, wrong))
        honest = np.bincount(rows, _exp(tail - top[rows]), count) + _exp(-top)
        mistakes = np.bincount(rows, _exp(wrong - top[rows]), count)
        self._listed = top + np.log(honest + mistakes)
        self._whole = evidence.anything + rates.row - evidence.honest
        # A row with no cell left has no mistake among them.
        some = np.logaddexp(top + np.log(mistakes + 1e-300), self._whole)
        self.log_odds = some - top - np.log(honest)
        self._left = np.logaddexp(self._listed, self._whole)
        self.log_density = evidence.honest + self._left
        self._swapped, self._apart, self._gone = np.zeros((3, count))
        self._swapped += IMPOSSIBLE
        if not isinstance(left, slice):
            self._add_aside(np.flatnonzero(evidence.aside), rates)

    def _add_aside(self, cells: Index, rates: Rates) -> None:
        """Bring in the cells that are aside, each of which may be a mistake whatever the rest."""
        evidence = self.evidence
        rows, own, counts = np.unique(evidence.rows[cells], return_inverse=True, return_counts=True)
        # Company raises the rates of all mistakes alike, so that two slips are both still named.
        with np.errstate(divide="ignore"):
            company = np.log(ANOTHER * (counts[own] - 1) / evidence.width)
        usual = rates.of_mistakes(evidence.columns[cells])
        gains = np.zeros(len(evidence.rows))
        gains[cells] = np.where(usual > IMPOSSIBLE / 2, np.logaddexp(company - usual, 0), 0)
        self._anything += gains
        self._wrong += gains
        self._named += gains[evidence.accounts.named.cells]
        # One of them had to be the first, at the usual rate.
        first = -np.bincount(own, gains[cells]) / counts
        right, wrong = np.logaddexp(self._fit[cells], self._tail[cells]), self._wrong[cells]
        all_right, apart = np.bincount(own, right), np.bincount(own, np.logaddexp(right, wrong))
        swapped = evidence.swap[rows] + rates.of_swaps(evidence.pair[rows])
        self._swapped[rows], self._apart[rows] = swapped, apart
        self._gone[rows] = np.logaddexp(apart, swapped)
        gain, left = self._gone[rows] - all_right, self.log_odds[rows]
        some = np.logaddexp(gain + _log_complement(-gain) + first, swapped - all_right)
        self.log_odds[rows] = np.logaddexp(some + np.logaddexp(0, left), left)
        zeros = np.maximum(np.bincount(own, evidence.accounts.zero[cells]) - 1, 0)
        self.log_density[rows] += np.logaddexp(np.bincount(own, wrong) + first, swapped)
        self.log_density[rows] += ANOTHER_ZERO * zeros

    @property
    def mistaken(self) -> Mask:
        """The rows that hold a mistake, or are one."""
        return self.log_odds > ROW_LIMIT

    @cached_property
    def bad(self) -> Mask:
        """Which of the listed cells are to blame for that."""
        bad = self.mistaken[self.evidence.rows]
        bad[bad] = self._cell_log_odds(np.flatnonzero(bad)) > CELL_LIMIT
        return bad

    def bad_cells(self, shape: tuple[int, ...]) -> Mask:
        """Mark those in their table."""
        cells = np.zeros(shape, dtype=bool)
        cells[self.evidence.rows[self.bad], self.evidence.columns[self.bad]] = True
        return cells

    def changes(self, share: Array | float) -> Index:
        """Name the mistake of each listed cell, if one change has this `share` of their chances."""
        evidence, named = self.evidence, self.evidence.accounts.named
        wrong = _exp(self._wrong - self._units)
        swapped = self.swapped[evidence.rows] * evidence.aside
        least, found = share * (wrong + swapped), np.full(len(wrong), UNNAMED)
        needed = np.where(evidence.accounts.could_be_zero, CLEAR_SHARE * (wrong + swapped), least)
        # More than half can fall to only one change of a cell.
        clear = named[(self.of_named > needed[named.cells]) & ~evidence.accounts.unproven]
        found[clear.cells] = TRIED[clear.changes]
        return np.where(swapped > least, SWAPPED, found)

    @property
    def clearly_named(self) -> Mask:
        """The rows with a bad cell whose mistake is named, even if they belong to a group."""
        cells = self.bad & (self.changes(CLEAR_SHARE) != UNNAMED) if self.bad.any() else self.bad
        return np.bincount(self.evidence.rows[cells], minlength=len(self.log_odds)) > 0

    @property
    def whole(self) -> Array:
        """The log odds that each row could be anything, even without its bad cells."""
        return self._whole - self._listed

    @cached_property
    def _right(self) -> Array:
        return np.logaddexp(self._fit, self._tail)

    @property
    def fits_alone(self) -> Mask:
        """The cells that are likelier honest than not, whatever the other listed ones are."""
        return self._right > self._wrong

    @cached_property
    def oddness(self) -> Array:
        """For each cell, the log odds that it does not fit, whether honestly or not."""
        return np.logaddexp(self._tail, self._wrong) - self._fit

    @cached_property
    def swapped(self) -> Array:
        """The chance that each row has a pair of cells swapped."""
        return _exp(self._swapped - self._gone)

    def _unit(self, cells: Index) -> Array:
        """Give for some cells the sum of the accounts with which their own compete."""
        rows, aside = self.evidence.rows[cells], self.evidence.aside[cells]
        unit, own = self._fit[cells] + self._left[rows], cells[aside]
        either = np.logaddexp(np.logaddexp(self._fit[own], self._tail[own]), self._wrong[own])
        unit[aside] = either + (self._gone - self._apart)[rows[aside]]
        return unit

    @cached_property
    def _units(self) -> Array:
        return self._unit(np.arange(len(self._fit)))

    @property
    def of_tail(self) -> Array:
        """The chance that each cell is in the long tail. A row may have many, so none compete."""
        return _exp(self._tail - np.logaddexp(self._right, self._wrong))

    @property
    def of_anything(self) -> Array:
        """The chance that each cell is a mistake with no name."""
        return _exp(self._anything - self._units)

    @property
    def of_named(self) -> Array:
        """The chance of each of the evidence's named entries."""
        return _exp(self._named - self._units[self.evidence.accounts.named.cells])

    @cached_property
    def cell_log_odds(self) -> Array:
        """The log odds that each cell is a mistake."""
        return self._cell_log_odds(np.arange(len(self._fit)))

    def _cell_log_odds(self, cells: Index) -> Array:
        rows, aside, unit = self.evidence.rows[cells], self.evidence.aside[cells], self._unit(cells)
        fit, wrong = self._fit[cells], self._wrong[cells] - unit
        wrong = np.where(aside, np.logaddexp(wrong, (self._swapped - self._gone)[rows]), wrong)
        # Near certainty the difference from 1 is lost, but the nearest other accounts are known.
        whole = np.where(aside, IMPOSSIBLE, fit + self._whole[rows])
        others = np.logaddexp(np.logaddexp(fit, self._tail[cells]), whole) - unit
        return wrong - np.maximum(_log_complement(wrong), others)


def _exp(logs: Array, most: float = 0) -> Array:
    """Stop short of subnormal numbers, which are slow."""
    return np.exp(np.minimum(np.maximum(logs, -600), most))


def _log_complement(logs: Array) -> Array:
    """Give the log of one less some chances, or `IMPOSSIBLE` where rounding hides it."""
    return np.where(logs < -1e-9, np.log(-np.expm1(np.minimum(logs, -1e-9))), IMPOSSIBLE)
