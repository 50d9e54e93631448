"""The levels of ``by`` as populations: which rows belong to each, and which have their own fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask

# A level has its own covariance and its own search for groups from this many rows a feature, within
# these numbers of rows. With fewer, the pooled rows of all levels predict its cells better.
ROWS_PER_FEATURE, ENOUGH_ROWS = 5, (50, 150)
# So many of the largest levels can have a fit of their own, or be offered as a row's true label.
MOST_LEVELS = 32
NO_LEVEL = -1


@dataclass(frozen=True, eq=False)
class Levels:
    """The largest levels, as the `keys` that some `columns` of the context hold.

    The first `own` of them are populations. One more population, the last, takes all other rows.
    """

    columns: Index
    keys: Array
    own: int

    @classmethod
    def of(cls, context: Array, columns: Index, width: int, mended: Mask) -> Self:
        """Learn from a sample. A level that is mostly `mended` mistakes is no population."""
        known = ~np.isnan(context[:, columns]).any(axis=1)
        keys, first, which, sizes = np.unique(context[known][:, columns], True, True, True, axis=0)
        enough = sizes >= np.clip(ROWS_PER_FEATURE * width, *ENOUGH_ROWS)
        enough &= (2 * np.bincount(which.ravel(), mended[known], len(keys)) < sizes) & (
            len(keys) > 1
        )
        order = np.lexsort((first, -sizes, ~enough))[:MOST_LEVELS]
        return cls(columns, keys[order], int(enough[order].sum()))

    def level(self, context: Array) -> Index:
        """Give each row's position among the `keys`, or `NO_LEVEL`."""
        same = (context[:, None, self.columns] == self.keys).all(axis=2)
        return np.c_[np.zeros(len(same), dtype=bool), same].argmax(axis=1) + NO_LEVEL

    def population(self, context: Array) -> Index:
        """Give each row's population."""
        level = self.level(context)
        return np.where((level == NO_LEVEL) | (level >= self.own), self.own, level)

    def relabelled(self, context: Array, level: int) -> Array:
        """Give the same contexts, but all in one level."""
        context = context.copy()
        context[:, self.columns] = self.keys[level]
        return context
