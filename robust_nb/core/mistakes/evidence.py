"""The densities of rows under all their accounts, and the chances that some rates make of them."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.caching import cached_property
from robust_nb.core.density.density import log_sum
from robust_nb.core.mistakes.accounts import ANYTHING, FIT, IMPOSSIBLE, NAMED, TAIL, Scene
from robust_nb.core.mistakes.changes import SWAPPED, TRIED, UNNAMED
from robust_nb.core.mistakes.rates import Rates

# A row is a mistake from these log odds on, and a cell of such a row is bad from the second. So a
# row in which two cells are about as likely to be the bad one has no bad cell.
ROW_LIMIT, CELL_LIMIT = float(np.log(5)), float(np.log(2))
# A bad cell's mistake is named if one change has this share of its mistakes' chances. Some change
# maps any group roughly onto the rest, so that of a group's member must have the second share.
NAMED_SHARE, CLEAR_SHARE = 0.6, 0.95
NO_PAIR = -1
_PER_ROW = ("honest", "anything", "sound", "pair", "swap")


@dataclass(frozen=True, eq=False)
class Evidence:
    """Log densities of n rows, and of m of their cells.

    The cells that are `aside` were each predicted without all the others that are, which is right
    if those are mistakes; so at most one of them is honest. Of a row's other listed cells at most
    one is odd.

    Attributes
    ----------
    honest, anything : ndarray, shape (n,)
        Of the cells that are not aside, if the row is honest and if it could be anything.
    sound : ndarray, shape (n,)
        Of the whole row without any mistake, as far as earlier evidence showed it.
    pair, swap : ndarray, shape (n,)
        Where just two cells are aside: their columns as in `Rates`, and their density if swapped.
    rows, columns, aside : ndarray, shape (m,)
    accounts : ndarray, shape (m, accounts)
    """

    honest: Array
    anything: Array
    sound: Array
    pair: Index
    swap: Array
    rows: Index
    columns: Index
    aside: Mask
    accounts: Array

    @classmethod
    def of(cls, scene: Scene, rows: Index, columns: Index, sound: Array) -> Self:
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
        return cls(scene.honest, scene.anything, sound, pair, swap, rows, columns, aside, accounts)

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
        self._wrong = wrong = log_sum(logs[:, ANYTHING:], axis=1)
        self._right = right = np.logaddexp(logs[:, FIT], logs[:, TAIL])

        def total(values: Array, cells: Mask, start: float) -> Array:
            found = np.full(count, start)
            np.logaddexp.at(found, rows[cells], values[cells])
            return found

        # The cells aside: all mistakes, or all but one; or else a swapped pair.
        self._all_wrong = np.bincount(rows[aside], wrong[aside], count)
        one_right = total(right - wrong, aside, IMPOSSIBLE)
        self._apart = self._all_wrong + np.logaddexp(0, one_right)
        self._swapped = evidence.swap + rates.of_swaps(evidence.pair)
        self._gone = np.logaddexp(self._apart, self._swapped)
        # The cells that are left, over their density if all of them fit.
        tails = total(logs[:, TAIL] - logs[:, FIT], ~aside, 0.0)
        mistakes = total(wrong - logs[:, FIT], ~aside, IMPOSSIBLE)
        self._listed = np.logaddexp(tails, mistakes)
        self._whole = evidence.anything + rates.row - evidence.honest
        self._left = np.logaddexp(self._listed, self._whole)
        self.log_density = evidence.honest + self._gone + self._left
        some = np.logaddexp(mistakes, self._whole)
        cases = [(counts := np.bincount(rows[aside], minlength=count)) == 0, counts == 1]
        alone = self._all_wrong + one_right
        sound = evidence.honest + tails + np.select(cases, [0, alone], -np.inf)
        unsound = [some, np.logaddexp(self._all_wrong + self._left, alone + some)]
        self.log_sound = np.maximum(sound, evidence.sound)
        self.log_odds = evidence.honest - self.log_sound
        self.log_odds += np.select(cases, unsound, self._gone + self._left)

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
    def _log_rights(self) -> Array:
        """For each cell aside, the log chance that it is the honest one."""
        return self._right - self._wrong + (self._all_wrong - self._gone)[self.evidence.rows]

    @cached_property
    def accounts(self) -> Array:
        """The chance of each account of each cell. That of a cell that fits is left at 0."""
        rows, aside = self.evidence.rows, self.evidence.aside
        logs = self._logs - (self._logs[:, FIT] + self._left[rows])[:, None]
        rights = self._log_rights[aside]
        wrongs = np.log(np.maximum(1 - self.swapped[rows[aside]] - np.exp(rights), 1e-300))
        logs[aside] = self._logs[aside] + (wrongs - self._wrong[aside])[:, None]
        logs[aside, TAIL] = (self._logs[:, TAIL] - self._right)[aside] + rights
        chances = np.exp(np.clip(logs, -200, 0))
        chances[:, FIT] = 0
        return chances

    @cached_property
    def cell_log_odds(self) -> Array:
        """The log odds that each cell is a mistake."""
        rows, fit = self.evidence.rows, self._logs[:, FIT]
        # Near certainty the difference from 1 is lost, but the nearest other account is known.
        nearest = np.logaddexp(self._right - fit, self._whole[rows]) - self._left[rows]
        left = self._wrong - fit - self._left[rows]
        left -= np.maximum(_log_complement(left), nearest)
        gone = np.maximum(_log_complement(self._log_rights), (self._all_wrong - self._gone)[rows])
        return np.where(self.evidence.aside, gone - self._log_rights, left)


def _log_complement(logs: Array) -> Array:
    """Give the log of one less some chances, or `IMPOSSIBLE` where rounding hides it."""
    return np.where(logs < -1e-9, np.log(-np.expm1(np.minimum(logs, -1e-9))), IMPOSSIBLE)
