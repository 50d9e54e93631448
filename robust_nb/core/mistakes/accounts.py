"""The accounts that can be given of one cell, and the density of the cell under each.

A cell may *fit* what its row's other cells predict; lie honestly in a long *tail* about that; be
*anything*; or have undergone one of the named changes. Only the last two are mistakes.
"""

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.caching import cached_property
from robust_nb.core.density.density import Density, log_anything, log_sum, shares_of
from robust_nb.core.density.predictions import Predictions
from robust_nb.core.mistakes.changes import CLEAR_OF_ZERO, FACTORS, true_values
from robust_nb.core.mistakes.written import Written

FIT, TAIL, ANYTHING, NAMED = range(4)
ACCOUNTS = NAMED + len(FACTORS)
# The long tail is Student's, this many times as wide as the prediction.
TAIL_FREEDOM, TAIL_WIDTH = 3.0, 2.0
# "Anything" is a Cauchy law of this many deviations about the column's centre.
ANYTHING_WIDTH = 1.5
# Named changes are tried on cells that fit at most this much better, in logs, than anything would.
NAMED_FROM = 0.5
# They are tried if they bring the cell within this many deviations of its prediction.
NAMED_WITHIN = 6.0
# A log chance that nothing outweighs, yet small enough to be added and taken away again.
IMPOSSIBLE = -1e4


class Scene:
    """Working rows as a density sees them, with some cells set `aside` as if they were gaps.

    `positions` are those of the rows among the `written` ones.
    """

    def __init__(
        self, density: Density, written: Written, positions: Index, rows: Array, aside: Mask | None
    ) -> None:
        self.density, self.written, self.positions, self.rows = density, written, positions, rows
        self.aside = aside
        self.left = rows if aside is None else np.where(aside, np.nan, rows)
        self.missing = np.isnan(self.left)
        self.seen: Index = rows.shape[1] - np.count_nonzero(self.missing, axis=1)
        self.conditioned = density.condition(self.left, positions)

    @cached_property
    def _parts(self) -> Array:
        return self.density.log_parts(
            self.conditioned.squares, self.conditioned.log_dets, self.seen
        )

    @cached_property
    def honest(self) -> Array:
        """The log density of the cells that are left, if they are honest."""
        return log_sum(self._parts)

    @cached_property
    def anything(self) -> Array:
        """The same if the row could be anything."""
        return log_anything(self.conditioned.squares[0], self.conditioned.log_dets[0], self.seen)

    def worst(self, count: int) -> tuple[Index, Index]:
        """Give the rows and columns of the cells that fit worst, up to `count` in each row."""
        excess, stiffness = self.conditioned.excess, self.conditioned.stiffness
        sizes = np.square(excess)
        sizes *= stiffness
        sizes = (
            sizes[0] if len(sizes) == 1 else np.einsum("kn,knj->nj", shares_of(self._parts), sizes)
        )
        np.copyto(sizes, -1, where=self.missing)
        everyone, picks = np.arange(len(sizes)), []
        for _ in range(min(count, sizes.shape[1])):
            picks.append(sizes.argmax(axis=1))
            sizes[everyone, picks[-1]] = -1
        rows, ranks = np.nonzero(np.arange(len(picks)) < self.seen[:, None])
        return rows, np.array(picks)[ranks, rows]

    def cells(self, rows: Index, columns: Index) -> Predictions:
        """Predict some cells, each from the other cells that its row has left."""
        found, gap = self.conditioned, self.missing[rows, columns]
        excess = found.excess[:, rows, columns].astype(np.float64, copy=False)
        stiffness = found.stiffness[:, rows, columns].astype(np.float64, copy=False)
        return Predictions(
            self.density,
            np.where(gap, 0.0, self.left[rows, columns]) - excess,
            stiffness,
            np.maximum(found.squares[:, rows] - ~gap * excess**2 * stiffness, 0),
            found.log_dets[:, rows] + ~gap * np.log(stiffness),
            self.seen[rows] - ~gap,
        )

    def could_be_zero(self, rows: Index, columns: Index, predicted: Predictions) -> Mask:
        """Mark the cells whose predictions are not clear of zero."""
        zero = self.written.place(self.positions[rows], columns, np.zeros(len(rows)))[0]
        return np.abs(zero - predicted.expected) < CLEAR_OF_ZERO * predicted.error

    def accounts(self, rows: Index, columns: Index, predicted: Predictions) -> Array:
        """Give the log density of some cells under each account, with the accounts last."""
        values = self.rows[rows, columns]
        logs = np.full((len(rows), ACCOUNTS), IMPOSSIBLE)
        logs[:, FIT], logs[:, TAIL] = (
            predicted.log_density(values),
            predicted.log_widened(values, TAIL_WIDTH, TAIL_FREEDOM),
        )
        logs[:, ANYTHING] = log_anything_cell(values)
        tried = np.flatnonzero(logs[:, FIT] < logs[:, ANYTHING] + NAMED_FROM)
        cell = self.positions[rows[tried], None], columns[tried, None]
        written = self.written.rows.values[cell]
        places, slopes = self.written.place(*cell, true_values(written[:, 0]))
        slopes = slopes + np.log(np.abs(FACTORS)) - self.written.place(*cell, written)[1]
        near = (
            np.abs(places - predicted.expected[tried, None])
            < NAMED_WITHIN * predicted.error[tried, None]
        )
        which, change = np.nonzero(near & (written != 0) & np.isfinite(slopes))
        densities = predicted.log_density(places[which, change], tried[which])
        logs[tried[which], NAMED + change] = densities + slopes[which, change]
        return logs


def log_anything_cell(values: Array) -> Array:
    """Give the log density of working cells that could be anything."""
    return -np.log(np.pi * ANYTHING_WIDTH * (1 + (values / ANYTHING_WIDTH) ** 2))
