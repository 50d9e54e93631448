"""The densities of rows under all their accounts, and the chances that some rates make of them."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.caching import cached_property
from robust_nb.core.density.density import log_sum
from robust_nb.core.mistakes.accounts import ANYTHING, FIT, IMPOSSIBLE, TAIL, Scene
from robust_nb.core.mistakes.rates import Rates

# A row is a mistake from these log odds on, and a cell of such a row is bad from the second. So a
# row in which two cells are about as likely to be the bad one has no bad cell.
ROW_LIMIT, CELL_LIMIT = float(np.log(5)), float(np.log(2))
NO_PAIR = -1
_PER_ROW = ("honest", "anything", "pair", "swap")


@dataclass(frozen=True, eq=False)
class Evidence:
    """Log densities of n rows, and of m of their cells.

    The cells that are `aside` were each predicted without all the others that are. Of a row's
    other listed cells at most one is odd, so they compete.

    Attributes
    ----------
    honest, anything : ndarray, shape (n,)
        Of the cells that are not aside, if the row is honest and if it could be anything.
    pair, swap : ndarray, shape (n,)
        Where just two cells are aside: their columns as in `Rates`, and their density if swapped.
    rows, columns, aside : ndarray, shape (m,)
    accounts : ndarray, shape (m, accounts)
    """

    honest: Array
    anything: Array
    pair: Index
    swap: Array
    rows: Index
    columns: Index
    aside: Mask
    accounts: Array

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
        accounts = scene.accounts(rows, columns, predicted)
        return cls(scene.honest, scene.anything, pair, swap, rows, columns, aside, accounts)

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
        for name in {field.name for field in fields(self)} - found.keys():
            theirs = places[other.rows] if name == "rows" else getattr(other, name)
            found[name] = np.concatenate([getattr(self, name)[old], theirs[new]])
        return type(self)(**found)


class Chances:
    """What some evidence comes to under some rates."""

    def __init__(self, evidence: Evidence, rates: Rates) -> None:
        self.evidence = evidence
        count, rows, aside = len(evidence.honest), evidence.rows, evidence.aside
        self._logs = logs = evidence.accounts + rates.of_cells(evidence.columns)
        self._wrong = log_sum(logs[:, ANYTHING:], axis=1)
        self._right = np.logaddexp(logs[:, FIT], logs[:, TAIL])

        def product(values: Array) -> Array:
            return np.bincount(rows[aside], values[aside], count)

        def total(values: Array) -> Array:
            found = np.full(count, IMPOSSIBLE)
            np.logaddexp.at(found, rows[~aside], (values - logs[:, FIT])[~aside])
            return found

        # All that follows is relative to the row with its cells aside being honest in the rest.
        self._either = np.logaddexp(self._right, self._wrong)
        self._apart, sound = product(self._either), product(self._right)
        self._swapped = evidence.swap + rates.of_swaps(evidence.pair)
        self._gone = np.logaddexp(self._apart, self._swapped)
        tails, mistakes = np.logaddexp(0, total(logs[:, TAIL])), total(self._wrong)
        self._listed = np.logaddexp(tails, mistakes)
        self._whole = evidence.anything + rates.row - evidence.honest
        self._left = np.logaddexp(self._listed, self._whole)
        with np.errstate(divide="ignore"):
            some_gone = np.log(-np.expm1(np.minimum(sound - self._gone, 0))) + self._gone - sound
        some_left = np.logaddexp(mistakes, self._whole) - tails
        self.log_odds = np.logaddexp(some_gone + np.logaddexp(0, some_left), some_left)
        self.log_density = evidence.honest + self._gone + self._left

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

    @property
    def whole(self) -> Array:
        """The log odds that each row could be anything, even without its bad cells."""
        return self._whole - self._listed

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
        rows = self.evidence.rows
        unswapped = self._either + (self._gone - self._apart)[rows]
        return np.where(self.evidence.aside, unswapped, self._logs[:, FIT] + self._left[rows])

    @cached_property
    def accounts(self) -> Array:
        """The chance of each account of each cell. That of a cell that fits is left at 0."""
        chances = np.exp(np.clip(self._logs - self._unit[:, None], -200, 0))
        chances[:, FIT] = 0
        return chances

    @cached_property
    def cell_log_odds(self) -> Array:
        """The log odds that each cell is a mistake."""
        rows, aside = self.evidence.rows, self.evidence.aside
        wrong = self._wrong - self._unit
        wrong = np.where(aside, np.logaddexp(wrong, (self._swapped - self._gone)[rows]), wrong)
        # Near certainty the difference from 1 is lost, but the nearest other account is known.
        least = np.where(
            aside, self._right, np.logaddexp(self._right, self._logs[:, FIT] + self._whole[rows])
        )
        with np.errstate(divide="ignore"):
            right = np.log(-np.expm1(np.minimum(wrong, 0)) * (wrong < -1e-9))
        return wrong - np.maximum(right, least - self._unit)
