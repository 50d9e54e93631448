"""The episodes that were found in some rows, and how to find their cells again."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask

# A cell is known by its time, its level and its value, which may have been through a float32.
SAME_VALUE = 1e-6


class Kind(IntEnum):
    """What went wrong in an episode."""

    SPIKE = 0
    STUCK = 1
    SHIFT = 2


@dataclass(frozen=True, eq=False)
class Stretch:
    """The readings of a series from `start` to before `stop`. Its `strength` is 1 at the limit."""

    kind: Kind
    start: int
    stop: int
    strength: float
    size: float = 0.0


@dataclass(frozen=True, eq=False)
class Episodes:
    """The cells of all episodes, in order of time. False if there are none.

    Attributes
    ----------
    columns : ndarray of int
        Those of the context that place a row: the time, and then the levels.
    places : ndarray, shape (m, len(columns))
    episode, feature, kind : ndarray of int, shape (m,)
        Episodes are numbered from 0 by their starts. Features count among all the user's.
    observed, expected : ndarray, shape (m,)
        In the data's units.
    deviation, log_odds : ndarray, shape (m,)
        The excess in errors of the prediction, and the evidence for the cell's episode.
    limit : float
        The score past which a cell's row is rejected. Short of it the cell counts as a gap.
    """

    columns: Index
    places: Array
    episode: Index
    feature: Index
    kind: Index
    observed: Array
    expected: Array
    deviation: Array
    log_odds: Array
    limit: float = 1.0

    def __len__(self) -> int:
        return len(self.episode)

    def find(self, values: Array, used: Index, context: Array) -> tuple[Index, Index, Index]:
        """Give the row, the column and the entry here of each episode's cell among `values`.

        Those are rows of the features `used`.
        """
        if not len(self):
            return _NONE, _NONE, _NONE
        places = context[:, self.columns]
        first = np.searchsorted(self.places[:, 0], places[:, 0])
        counts = np.searchsorted(self.places[:, 0], places[:, 0], "right") - first
        rows = np.repeat(np.arange(len(places)), counts)
        entries = np.arange(len(rows)) + np.repeat(first - counts.cumsum() + counts, counts)
        order = np.argsort(used)
        columns = order[np.searchsorted(used[order], self.feature[entries])]
        same = (self.places[entries] == places[rows]).all(axis=1)
        same &= np.isclose(values[rows, columns], self.observed[entries], SAME_VALUE, 0)
        return rows[same], columns[same], entries[same]

    def cells(self, values: Array, used: Index, context: Array, lasting: bool = False) -> Mask:
        """Mark the cells that `find` gives, but no spikes if only `lasting` ones are wanted."""
        rows, columns, entries = self.find(values, used, context)
        marked = np.zeros(values.shape, dtype=bool)
        marked[rows, columns] = (self.kind[entries] != Kind.SPIKE) | (not lasting)
        return marked

    def of_feature(self, feature: int) -> Self:
        """Select one feature's cells."""
        cells = {name: v for name, v in vars(self).items() if name not in ("columns", "limit")}
        return replace(self, **{name: v[self.feature == feature] for name, v in cells.items()})

    def members(self) -> list[Index]:
        """Give the entries of each episode, in order of time."""
        order = np.argsort(self.episode, kind="stable")
        return np.split(order, np.bincount(self.episode).cumsum())[:-1]

    def tolerated(self) -> Self:
        """Let the rows stay, with gaps in these cells."""
        return replace(self, limit=np.inf)


_NONE, _EMPTY = np.empty(0, np.intp), np.empty(0)
NO_EPISODES = Episodes(_NONE, np.empty((0, 0)), _NONE, _NONE, _NONE, _EMPTY, _EMPTY, _EMPTY, _EMPTY)
