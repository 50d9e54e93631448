"""How often each kind of mistake is made: the priors of the accounts, learnt from the table."""

from dataclasses import dataclass, replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.caching import cached_property
from robust_nb.core.density.density import log_sum
from robust_nb.core.mistakes.accounts import ACCOUNTS, ANYTHING, FIT, IMPOSSIBLE, NAMED, TAIL
from robust_nb.core.mistakes.changes import WEIGHTS

# Before it is seen, a table of any size is expected to hold this many of each.
PRIOR_TAILS, PRIOR_ANYTHING, PRIOR_NAMED, PRIOR_SWAPS, PRIOR_ROWS = 0.1, 0.5, 1.0, 0.1, 0.5
# The rate of all columns together counts in one column's as this many of its own mistakes.
POOLING = 1.0
# A column with fewer mistakes than this keeps the common rates.
_OWN_COUNT = 0.1


@dataclass(frozen=True, eq=False)
class Rates:
    """Logs of the prior odds of each account, against a cell that fits.

    Attributes
    ----------
    common : ndarray, shape (accounts,)
        For all but the increasing `columns`, which have a row each in `own`.
    swap : float
        For two cells of one row, unless their columns are one of the `pairs`, which have `swaps`.
        A pair is written as ``first * width + second``.
    row : float
        For a row that could be anything.
    """

    common: Array
    columns: Index
    own: Array
    swap: float
    pairs: Index
    swaps: Array
    row: float

    @cached_property
    def table(self) -> Array:
        """One row of priors for each kind of column."""
        return np.vstack([self.own.reshape(-1, len(self.common)), self.common])

    def kinds(self, columns: Index) -> Index:
        """Give the row of `table` for each of some columns."""
        return _places(self.columns, columns)

    def of_mistakes(self, columns: Index) -> Array:
        """Give the prior of any mistake in some columns."""
        return log_sum(self.table[:, ANYTHING:], axis=1)[self.kinds(columns)]

    def at_least(self, other: "Rates") -> "Rates":
        """Raise the rates of single cells to some others, where those are higher."""
        columns = np.union1d(self.columns, other.columns)
        own = np.maximum(self.table[self.kinds(columns)], other.table[other.kinds(columns)])
        return replace(self, common=np.maximum(self.common, other.common), columns=columns, own=own)

    def of_swaps(self, pairs: Index) -> Array:
        """Give the prior of each swap."""
        return np.append(self.swaps, self.swap)[_places(self.pairs, pairs)]


def _places(known: Index, keys: Index) -> Index:
    """Give the position of each key among the increasing `known` ones, or -1."""
    places = np.searchsorted(known, keys)
    return np.where(np.append(known, -1)[places] == keys, places, -1)


def _support(chances: Array, keys: Index, size: int) -> Array:
    """Count mistakes by key, less the one that each is itself: none vouches for its own kind."""
    sums, squares = (np.bincount(keys, each, size) for each in (chances, chances**2))
    return np.maximum(sums - squares / np.maximum(sums, 1e-300), 0)


@dataclass(frozen=True, eq=False)
class Exposure:
    """How many chances of a mistake some rows had. They stand for a table of `total` rows."""

    rows: int
    total: int
    cells: Index
    trusted: Mask

    def rates(
        self,
        columns: Index,
        accounts: Index,
        chances: Array,
        pairs: Index,
        swaps: Array,
        rows: Array,
    ) -> Rates:
        """Learn from the `chances` of some cells' accounts, of `swaps`, and of whole `rows`."""
        width, part = len(self.cells), min(self.rows / self.total, 1)
        prior = np.empty(ACCOUNTS)
        prior[:NAMED], prior[NAMED:] = (1, PRIOR_TAILS, PRIOR_ANYTHING), PRIOR_NAMED * WEIGHTS
        together = _support(chances, accounts, ACCOUNTS) + part * prior
        common = together / max(self.cells.sum(), 1)
        present = self.trusted.copy()
        present[columns] = True
        listed, keys = np.flatnonzero(present), (np.cumsum(present) - 1)[columns]
        counts = _support(chances, keys * ACCOUNTS + accounts, len(listed) * ACCOUNTS)
        counts = counts.reshape(len(listed), ACCOUNTS)
        special = (counts[:, TAIL:].sum(axis=1) > _OWN_COUNT) | self.trusted[listed]
        listed, counts = listed[special], counts[special]
        own = np.log((counts + POOLING) / (self.cells[listed, None] + POOLING / common))
        own[self.trusted[listed], ANYTHING:] = IMPOSSIBLE
        common = -np.log(self.cells.mean() / POOLING + 1 / common)
        common[FIT] = own[:, FIT] = 0
        known, keys = np.unique(pairs, return_inverse=True)
        counts = _support(swaps, keys, len(known))
        any_swap = part * PRIOR_SWAPS / max(width * (width - 1) / 2, 1)
        special = counts > _OWN_COUNT
        whole = _support(rows, np.zeros(len(rows), np.intp), 1)[0] + part * PRIOR_ROWS
        return Rates(
            common,
            listed,
            own,
            float(np.log(any_swap / self.rows)),
            known[special],
            np.log((counts[special] + any_swap) / self.rows),
            float(np.log(whole / self.rows)),
        )

    def first_rates(self, share: float) -> Rates:
        """Give rates from which to start: this `share` of the cells under each broad account."""
        common = np.log(share * np.r_[1 / share, 3, 1, WEIGHTS])
        columns, nothing = np.flatnonzero(self.trusted), np.empty(0, np.intp)
        own = np.tile(
            np.where(np.arange(ACCOUNTS) < ANYTHING, common, IMPOSSIBLE), (len(columns), 1)
        )
        swap = np.log(share / len(self.cells))
        return Rates(common, columns, own, swap, nothing, np.empty(0), np.log(share))
