"""The rule that a group which merely stands apart is never rewritten.

Mistakes are made one at a time, or have a cause that can be undone. Flagged cells that agree with
one another, and that no named mistake maps back, may be another site, species or regime. Rejecting
them costs the user a glance, but overwriting them would cost the data.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.reasons import Reason
from robust_nb.core.repair.domains import Domains

# The reasons for which rows are rejected together, and not each for itself.
GROUP_REASONS = (Reason.SHIFTED_GROUP, Reason.WIDE_GROUP, Reason.TIGHT_GROUP, Reason.CONTAMINANT)
# Where the filter names no group, flagged cells make one if they are this many and this share of a
# column, and lie together beyond its other values. The filter finds groups from a few percent on.
LEAST_CELLS, LEAST_SHARE = 8, 0.01
# A tenth of a column is a group wherever it lies.
LARGE_SHARE = 0.1
# Damage that is scattered over the table makes no group, so a column must have this many times the
# flagged cells of a typical other one.
CONCENTRATION = 3
# A named mistake accounts for a group if it maps more than this share of the cells back.
MAPPED_SHARE = 2 / 3
# Some unit takes almost any group to about the right place. The right one leaves 87% of the cells
# within this many errors of their predictions; one that leaves them twice as far, 55%.
MAPPED_WITHIN = 1.5


@dataclass(frozen=True, eq=False)
class Apart:
    """Flagged cells of ``columns[i]`` from ``low[i]`` to ``high[i]`` belong to a group."""

    columns: Index
    low: Array
    high: Array

    @classmethod
    def of(
        cls,
        values: Array,
        flagged: Mask,
        mapped: Mask,
        units: Index,
        group: Index,
        domains: Domains,
    ) -> Self:
        """Learn from a sample's `flagged` readings, of which a named mistake undoes those `mapped`.

        `units` numbers the changes of unit among those, and is negative for the other mistakes.
        `group` numbers the rows that were rejected together, and is negative for the others.
        """
        found = []
        for j, rows in _candidates(values, flagged, group, domains):
            # A choice of units fits any cell, so only the commonest counts.
            own = units[rows, j][mapped[rows, j]]
            accounted = np.count_nonzero(own < 0) + np.bincount(own[own >= 0], minlength=1).max()
            # Honest zeros are a heap, so many flagged ones stand for no reading.
            if accounted <= MAPPED_SHARE * len(rows) and values[rows, j].any():
                low, high = values[rows, j].min(), values[rows, j].max()
                # Members beyond the sample reach a little further.
                slack = high / 4 - low / 4
                found.append((j, low - slack, high + slack))
        columns, low, high = np.reshape(found, (-1, 3)).T
        return cls(columns.astype(np.intp), low, high)

    def rows(self, block: Array, flagged: Mask) -> Mask:
        """Mark the members of the groups."""
        values = block[:, self.columns]
        inside = (values >= self.low) & (values <= self.high)
        return np.asarray((inside & flagged[:, self.columns]).any(axis=1))


def _candidates(
    values: Array, flagged: Mask, group: Index, domains: Domains
) -> Iterator[tuple[int, Index]]:
    """Give a column and some rows, for each set of flagged cells that keep company."""
    totals = flagged.sum(axis=0)
    # The lower median, which the column in question does not raise.
    typical = np.sort(totals)[(len(totals) - 2) // 2] if len(totals) > 1 else 0
    for j in np.flatnonzero(totals).tolist():
        column, low, high = values[:, j], domains.low[j], domains.high[j]
        above = column > low / 2 + high / 2
        seen = np.count_nonzero(~np.isnan(column))
        for side in (flagged[:, j] & above, flagged[:, j] & ~above):
            for i in np.unique(group[side & (group >= 0)]):
                yield j, np.flatnonzero(side & (group == i))
            rows = np.flatnonzero(side)
            least = max(LEAST_CELLS, LEAST_SHARE * seen, CONCENTRATION * typical)
            if len(rows) >= max(least, LARGE_SHARE * seen):
                yield j, rows
            elif len(rows) >= least:
                middle = np.median(column[rows])
                near = rows[np.abs(column[rows] - middle) <= high - low]
                if not low <= middle <= high and len(near) >= max(least, len(rows) / 2):
                    yield j, near
