"""The accounts that can be given of one cell, and the density of the cell under each.

A cell may *fit* what its row's other cells predict; lie honestly in a long *tail* about that; be
*anything*; or have undergone one of the named changes. Only the last two are mistakes.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.caching import cached_property
from robust_nb.core.density.density import Density, log_anything, log_sum, shares_of
from robust_nb.core.density.predictions import Predictions
from robust_nb.core.density.shapes import Conditioned
from robust_nb.core.density.shortlist import Shortlist
from robust_nb.core.gaussian.gaps import has_gaps
from robust_nb.core.mistakes.changes import CLEAR_OF_ZERO, FACTORS, SCALINGS, true_values
from robust_nb.core.mistakes.written import Written

FIT, TAIL, ANYTHING, NAMED = range(4)
ACCOUNTS = NAMED + len(FACTORS)
# The long tail is Student's, this many times as wide as the prediction.
TAIL_FREEDOM, TAIL_WIDTH = 3.0, 2.0
# "Anything" is a Cauchy law of this many deviations about the column's centre.
ANYTHING_WIDTH = 1.5
# Named changes are tried on a cell from these log odds of anything against a fit.
NAMED_FROM = -0.5
# In a large table the cell must also have these log odds of being its one mistake, or the second
# ones against a fit: 3.7 deviations of a Gaussian column.
NEGLIGIBLE, ODD = -10.0, 3.5
# That does not apply to a cell under this share of a prediction that is clear of zero. A lost power
# of ten can explain it far better than anything does.
TINY = 0.1
# They are tried if they bring the cell within this many deviations of its prediction.
NAMED_WITHIN = 6.0
# So many of a row's worst cells are always weighed: all of them add under 0.005 to the precision.
# Further ones are weighed on request, but not within the second figure of deviations.
WEIGHED_CELLS, ORDINARY = 3, 2.5
# A log chance that nothing outweighs, yet small enough to be added and taken away again.
IMPOSSIBLE = -1e4
_LOG_FACTORS = np.log(np.abs(FACTORS))


@dataclass(frozen=True, eq=False)
class Named:
    """The few named `changes` that bring some `cells` near their predictions: one entry a pair."""

    cells: Index
    changes: Index
    logs: Array

    def __getitem__(self, which: Mask) -> "Named":
        return Named(self.cells[which], self.changes[which], self.logs[which])


@dataclass(frozen=True, eq=False)
class Accounts:
    """The log densities of some cells, and whether each is zero, or is predicted to be near it."""

    fit: Array
    tail: Array
    anything: Array
    zero: Mask
    could_be_zero: Mask
    named: Named

    def __getitem__(self, which: Mask) -> "Accounts":
        named = self.named[which[self.named.cells]]
        named = replace(named, cells=(np.cumsum(which) - 1)[named.cells])
        return replace(self, named=named, **{k: v[which] for k, v in self._per_cell.items()})

    def __add__(self, other: "Accounts") -> "Accounts":
        """Append the cells of another."""
        mine, theirs = self.named, other.named
        named = Named(
            np.concatenate([mine.cells, theirs.cells + len(self.fit)]),
            np.concatenate([mine.changes, theirs.changes]),
            np.concatenate([mine.logs, theirs.logs]),
        )
        joined = {k: np.concatenate([v, getattr(other, k)]) for k, v in self._per_cell.items()}
        return replace(self, named=named, **joined)

    @property
    def _per_cell(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if name != "named"}

    @property
    def unproven(self) -> Mask:
        """Mark the named entries that only scale a cell, where any small factor would do."""
        return self.could_be_zero[self.named.cells] & SCALINGS[self.named.changes]


class Scene:
    """Working rows as a density sees them, with some cells set `aside` as if they were gaps.

    `positions` are those of the rows among the `written` ones.
    """

    def __init__(
        self, density: Density, written: Written, positions: Index, rows: Array, aside: Mask | None
    ) -> None:
        self.density, self.written, self.positions, self.rows = density, written, positions, rows
        self.aside, self.width = aside, written.rows.working.shape[1]
        self.left = rows if aside is None else np.where(aside, np.nan, rows)
        self.missing = np.isnan(self.left) if has_gaps(self.left) else None
        self.seen, self.conditioned = self._condition()

    def _condition(self) -> tuple[Index, Conditioned]:
        seen = np.full(len(self.rows), self.width)
        if self.missing is not None:
            seen -= np.count_nonzero(self.missing, axis=1)
        return seen, self.density.condition(self.left, self.positions)

    def features(self, rows: Index, columns: Index) -> Index:
        """Give the columns of the written rows that some cells of the scene stand in."""
        return columns

    def columns(self, rows: Index, features: Index) -> Index:
        """Undo `features`."""
        return features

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
        if self.missing is not None:
            np.copyto(sizes, -1, where=self.missing)
        everyone, rows, columns = np.arange(len(sizes)), [], []
        for rank in range(min(count, sizes.shape[1])):
            worst = sizes.argmax(axis=1)
            rows.append(
                np.flatnonzero(
                    sizes[everyone, worst] > (ORDINARY**2 if rank >= WEIGHED_CELLS else -1)
                )
            )
            columns.append(worst[rows[-1]])
            if not len(rows[-1]):
                break
            sizes[everyone, worst] = -1
        return np.concatenate(rows), np.concatenate(columns)

    def cells(self, rows: Index, columns: Index) -> Predictions:
        """Predict some cells, each from the other cells that its row has left."""
        found, values = self.conditioned, self.left[rows, columns]
        gap = np.isnan(values)
        excess = found.excess[:, rows, columns].astype(np.float64, copy=False)
        stiffness = found.stiffness[:, rows, columns].astype(np.float64, copy=False)
        return Predictions(
            self.density,
            np.where(gap, 0.0, values) - excess,
            stiffness,
            np.maximum(found.squares[:, rows] - ~gap * excess**2 * stiffness, 0),
            found.log_dets[:, rows] + ~gap * np.log(stiffness),
            self.seen[rows] - ~gap,
        )

    def accounts(self, rows: Index, columns: Index, predicted: Predictions, size: int) -> Accounts:
        """Weigh some cells under each account, for a fit to a table of `size` cells."""
        values, written = self.rows[rows, columns], self.written
        columns = self.features(rows, columns)
        cell = self.positions[rows], columns
        fit, anything = predicted.log_density(values), log_anything_cell(values)
        tail = predicted.log_widened(values, TAIL_WIDTH, TAIL_FREEDOM)
        reaches = np.array([[-CLEAR_OF_ZERO], [CLEAR_OF_ZERO], [-NAMED_WITHIN], [NAMED_WITHIN]])
        ends = written.values_at(*cell, predicted.expected + reaches * predicted.error)
        could_be_zero, read = (ends[0] < 0) & (ends[1] > 0), written.rows.cells(*cell)
        tiny = ~could_be_zero & (np.abs(read) < TINY * np.abs(ends[:2]).max(axis=0))
        least = np.where(tiny, NAMED_FROM, np.clip(NEGLIGIBLE + np.log(size), NAMED_FROM, ODD))
        tried = np.flatnonzero((anything - fit > least) & (read != 0))
        true = true_values(read[tried])
        which, changes = np.nonzero((true > ends[2, tried, None]) & (true < ends[3, tried, None]))
        cells = tried[which]
        places, slopes = written.place(cell[0][cells], columns[cells], true[which, changes])
        slopes = slopes - written.place(cell[0][tried], columns[tried], read[tried])[1][which]
        logs = predicted.log_density(places, cells) + slopes + _LOG_FACTORS[changes]
        named = Named(cells, changes, logs)[np.isfinite(logs)]
        return Accounts(fit, tail, anything, read == 0, could_be_zero, named)


class ShortScene(Scene):
    """The same for wide rows, of which only the cells on a shortlist are in view."""

    def __init__(
        self,
        density: Density,
        written: Written,
        listed: Shortlist,
        positions: Index,
        aside: Mask | None,
    ) -> None:
        self._listed, self._features = listed, listed.features[positions]
        super().__init__(density, written, positions, listed.cells[positions], aside)

    def _condition(self) -> tuple[Index, Conditioned]:
        seen = self._listed.seen[self.positions]
        seen -= 0 if self.aside is None else self.aside.sum(axis=1)
        return seen, self._listed.condition(self.positions, self.aside, self.width)

    def features(self, rows: Index, columns: Index) -> Index:
        """Look them up."""
        return self._features[rows, columns]

    def columns(self, rows: Index, features: Index) -> Index:
        """Search the lists, which increase."""
        keys = self._features + self.width * np.arange(len(self.rows))[:, None]
        return np.searchsorted(keys.ravel(), features + self.width * rows) % keys.shape[1]


def log_anything_cell(values: Array) -> Array:
    """Give the log density of working cells that could be anything."""
    return -np.log(np.pi * ANYTHING_WIDTH * (1 + (values / ANYTHING_WIDTH) ** 2))
