"""The densities of rows under all their accounts, and the chances that some rates make of them."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.caching import cached_property
from robust_nb.core.density.density import log_sum
from robust_nb.core.mistakes.accounts import ANYTHING, FIT, IMPOSSIBLE, NAMED, TAIL, Scene
from robust_nb.core.mistakes.changes import SCALINGS, SWAPPED, TRIED, UNNAMED
from robust_nb.core.mistakes.rates import Rates

# A row is a mistake from these log odds on, and a cell of such a row is bad from the second. So a
# row in which two cells are about as likely to be the bad one has no bad cell.
ROW_LIMIT, CELL_LIMIT = float(np.log(5)), float(np.log(2))
# A bad cell's mistake is named if one change has this share of its mistakes' chances. Some change
# maps any group roughly onto the rest, so that of a group's member must have the second share.
NAMED_SHARE, CLEAR_SHARE = 0.6, 0.95
# Mistakes keep company: a row with a bad cell has another with these odds, whatever the rates.
ANOTHER = 0.2
# Exact zeros in several cells are usually one failure to measure. So each after the first counts
# this much, in logs, for the account that blames them. It does not add to the row's odds.
ANOTHER_ZERO = 6.0
NO_PAIR = -1
_PER_ROW = ("honest", "anything", "pair", "swap")


@dataclass(frozen=True, eq=False)
class Evidence:
    """Log densities of n rows, and of m of their cells.

    The cells that are `aside` were each predicted without all the others that are, which is right
    if those are mistakes. Of a row's other listed cells at most one is odd, so they compete.

    Attributes
    ----------
    honest, anything : ndarray, shape (n,)
        Of the cells that are not aside, if the row is honest and if it could be anything.
    pair, swap : ndarray, shape (n,)
        Where just two cells are aside: their columns as in `Rates`, and their density if swapped.
    rows, columns, aside, zero, could_be_zero : ndarray, shape (m,)
    accounts : ndarray, shape (m, accounts)
    """

    honest: Array
    anything: Array
    pair: Index
    swap: Array
    rows: Index
    columns: Index
    aside: Mask
    zero: Mask
    could_be_zero: Mask
    accounts: Array
    width: int

    @classmethod
    def of(cls, scene: Scene, rows: Index, columns: Index) -> Self:
        """Weigh some cells, and all that the scene sets aside."""
        count, width = scene.rows.shape
        gone = np.empty((2, 0), np.intp) if scene.aside is None else np.nonzero(scene.aside)
        rows, columns = np.r_[gone[0], rows], np.r_[gone[1], columns]
        predicted = scene.cells(rows, columns)
        pair, swap = np.full(count, NO_PAIR), np.full(count, IMPOSSIBLE)
        cells = np.flatnonzero(np.bincount(gone[0], minlength=count)[gone[0]] == 2)
        if len(cells):
            cell = scene.positions[rows[cells]], columns[cells]
            values = scene.written.rows.values[cell]
            places, slopes = scene.written.place(*cell, values.reshape(-1, 2)[:, ::-1].ravel())
            logs = predicted.log_density(places, cells) + slopes
            logs -= scene.written.place(*cell, values)[1]
            logs[scene.written.preparation.trusted[columns[cells]]] = IMPOSSIBLE
            swap[rows[cells[::2]]] = np.fmax(logs[::2] + logs[1::2], IMPOSSIBLE)
            pair[rows[cells[::2]]] = columns[cells[::2]] * width + columns[cells[1::2]]
        aside = np.arange(len(rows)) < len(gone[0])
        weighed = (
            scene.written.rows.values[scene.positions[rows], columns] == 0,
            scene.could_be_zero(rows, columns, predicted),
            scene.accounts(rows, columns, predicted),
        )
        return cls(scene.honest, scene.anything, pair, swap, rows, columns, aside, *weighed, width)

    def revised(self, places: Index, other: "Evidence", which: Mask) -> Self:
        """Take `which` rows of some other evidence, whose rows stand at `places` here."""
        if not which.any():
            return self
        outdated = np.zeros(len(self.honest), dtype=bool)
        outdated[places[which]] = True
        found = {name: getattr(self, name).copy() for name in _PER_ROW}
        for name, values in found.items():
            values[places[which]] = getattr(other, name)[which]
        old, new = ~outdated[self.rows], which[other.rows]
        for name in {field.name for field in fields(self)} - {*found, "width"}:
            theirs = places[other.rows] if name == "rows" else getattr(other, name)
            found[name] = np.concatenate([getattr(self, name)[old], theirs[new]])
        return replace(self, **found)


class Chances:
    """What some evidence comes to under some rates."""

    def __init__(self, evidence: Evidence, rates: Rates) -> None:
        self.evidence = evidence
        count, rows, aside = len(evidence.honest), evidence.rows, evidence.aside
        self._logs = logs = evidence.accounts + rates.of_cells(evidence.columns)
        others = np.bincount(rows[aside], minlength=count)[rows] - 1.0
        beside, first = aside & (others > 0) & (logs[:, ANYTHING] > IMPOSSIBLE / 2), np.zeros(count)
        company = evidence.accounts[beside, ANYTHING] + np.log(
            ANOTHER * others[beside] / evidence.width
        )
        gains = np.logaddexp(company - logs[beside, ANYTHING], 0)
        logs[beside, ANYTHING] += gains
        # One of them had to be the first, at the usual rate.
        np.add.at(first, rows[beside], -gains / (others[beside] + 1))
        self._wrong = wrong = log_sum(logs[:, ANYTHING:], axis=1)
        self._right = right = np.logaddexp(logs[:, FIT], logs[:, TAIL])

        def product(values: Array) -> Array:
            return np.bincount(rows[aside], values[aside], count).astype(np.float64)

        def total(values: Array, start: float) -> Array:
            found = np.full(count, start)
            np.logaddexp.at(found, rows[~aside], (values - logs[:, FIT])[~aside])
            return found

        self._swapped = evidence.swap + rates.of_swaps(evidence.pair)
        self._apart = product(np.logaddexp(right, wrong))
        self._gone = np.logaddexp(self._apart, self._swapped)
        # The cells that are left, over their density if all of them fit.
        tails, mistakes = total(logs[:, TAIL], 0.0), total(wrong, IMPOSSIBLE)
        self._listed = np.logaddexp(tails, mistakes)
        self._whole = evidence.anything + rates.row - evidence.honest
        self._left = np.logaddexp(self._listed, self._whole)
        some_left, gain = np.logaddexp(mistakes, self._whole) - tails, self._gone - product(right)
        mistaken = np.logaddexp(product(wrong) + first, self._swapped)
        some_gone = np.logaddexp(
            gain + _log_complement(-gain) + first, self._swapped - product(right)
        )
        self.log_odds = np.logaddexp(some_gone + np.logaddexp(0, some_left), some_left)
        # That of the whole row, if all its cells that are aside are mistakes.
        self.log_density = evidence.honest + mistaken + self._left
        self.log_density += ANOTHER_ZERO * np.maximum(
            product(np.where(evidence.zero, 1.0, 0)) - 1, 0
        )

    @property
    def mistaken(self) -> Mask:
        """The rows that hold a mistake, or are one."""
        return self.log_odds > ROW_LIMIT

    @property
    def bad(self) -> Mask:
        """Which of the listed cells are to blame for that."""
        return self.mistaken[self.evidence.rows] & (self.cell_log_odds > CELL_LIMIT)

    def bad_cells(self, shape: tuple[int, ...], which: Mask | bool = True) -> Mask:
        """Mark those, or some of them, in their table."""
        cells, bad = np.zeros(shape, dtype=bool), self.bad & which
        cells[self.evidence.rows[bad], self.evidence.columns[bad]] = True
        return cells

    def changes(self, share: Array | float) -> Index:
        """Name the mistake of each listed cell, if one change has this `share` of their chances."""
        named, swapped = (
            self.accounts[:, NAMED:],
            self.swapped[self.evidence.rows] * self.evidence.aside,
        )
        least = share * (self.accounts[:, ANYTHING:].sum(axis=1) + swapped)
        named = named * ~(self.evidence.could_be_zero[:, None] & SCALINGS)
        cases = [swapped > least, named.max(axis=1) > least]
        return np.select(cases, [SWAPPED, TRIED[named.argmax(axis=1)]], UNNAMED)

    @property
    def clearly_named(self) -> Mask:
        """The rows with a bad cell whose mistake is named, even if they belong to a group."""
        cells = self.bad & (self.changes(CLEAR_SHARE) != UNNAMED)
        return np.bincount(self.evidence.rows, cells, len(self.log_odds)) > 0

    @property
    def whole(self) -> Array:
        """The log odds that each row could be anything, even without its bad cells."""
        return self._whole - self._listed

    @property
    def fits_alone(self) -> Mask:
        """The cells that are likelier honest than not, whatever the other listed ones are."""
        return self._right > self._wrong

    @property
    def oddness(self) -> Array:
        """For each cell, the log odds that it does not fit, whether honestly or not."""
        return np.logaddexp(self._logs[:, TAIL], self._wrong) - self._logs[:, FIT]

    @cached_property
    def swapped(self) -> Array:
        """The chance that each row has a pair of cells swapped."""
        return np.exp(self._swapped - self._gone)

    @cached_property
    def _unit(self) -> Array:
        """For each cell, the sum of the accounts with which its own compete."""
        rows, either = self.evidence.rows, np.logaddexp(self._right, self._wrong)
        gone, left = (
            either + (self._gone - self._apart)[rows],
            self._logs[:, FIT] + self._left[rows],
        )
        return np.where(self.evidence.aside, gone, left)

    @cached_property
    def accounts(self) -> Array:
        """The chance of each account of each cell. That of a cell that fits is left at 0."""
        logs = self._logs - self._unit[:, None]
        # A row may have many cells in the tail, so these are counted as if they did not compete.
        logs[:, TAIL] = self._logs[:, TAIL] - np.logaddexp(self._right, self._wrong)
        logs[:, FIT] = IMPOSSIBLE
        return np.exp(np.clip(logs, -200, 0))

    @cached_property
    def cell_log_odds(self) -> Array:
        """The log odds that each cell is a mistake."""
        rows, aside, wrong = self.evidence.rows, self.evidence.aside, self._wrong - self._unit
        wrong = np.where(aside, np.logaddexp(wrong, (self._swapped - self._gone)[rows]), wrong)
        # Near certainty the difference from 1 is lost, but the nearest other accounts are known.
        whole = np.where(aside, IMPOSSIBLE, self._logs[:, FIT] + self._whole[rows])
        return wrong - np.maximum(
            _log_complement(wrong), np.logaddexp(self._right, whole) - self._unit
        )


def _log_complement(logs: Array) -> Array:
    """Give the log of one less some chances, or `IMPOSSIBLE` where rounding hides it."""
    return np.where(logs < -1e-9, np.log(-np.expm1(np.minimum(logs, -1e-9))), IMPOSSIBLE)
