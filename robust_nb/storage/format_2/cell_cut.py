"""How reports of format 2 cut on single cells: each against what its row's others predict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.cuts import Cut
from robust_nb.core.gaussian.shapes import View
from robust_nb.core.precision import VARIANCE_FLOOR
from robust_nb.rows import in_pieces

# The search sets aside one cell a step at first, since one bad cell makes good ones look bad.
# After this many it takes as many again at each step, so that a long bad stretch costs few.
SINGLE_STEPS = 3
# Cells within this share of the worst error explain a row about equally well. Of those, the search
# takes the strangest in its own column.
RIVAL = 0.9
# A row with more bad cells than this share is strange as a whole.
MOST_FLAGGED = 0.5
# The search also gives up at this many, since a step costs the cube of their number.
MOST_SEARCHED = 256
# The lower quartile of the size of a Gaussian error.
_QUARTILE = 0.3186


@dataclass(frozen=True, eq=False)
class Assessment:
    """For each cell of some rows: the verdict, the prediction, and the signed excess over it.

    `error` is the unit of `deviation`, and `aside` marks the cells that predict no others.
    """

    flagged: Mask
    expected: Array
    deviation: Array
    error: Array
    aside: Mask


@dataclass(frozen=True, eq=False)
class CellCut(Cut):
    """The largest size of a row's cell deviations.

    A deviation is a cell's prediction error over three things: its deviation under the Gaussian;
    its column's `allowance` for a heavy tail; and the row's noise, if the row's other cells are
    noisier than the `typical` squared distance a cell. `steadiness` is the number of typical cells
    that are counted with those others.
    """

    allowance: Array
    typical: float
    steadiness: float

    def measure(self, rows: View, settled: Mask | bool = False) -> Array:
        """Search only the rows with a cell past the limit whose verdict is not yet `settled`."""
        worst = self.worst_columns(rows)
        errors = np.take_along_axis(rows.cell_deviations, worst[:, None], 1).astype(np.float64)
        sizes = np.abs(errors[:, 0]) / self.allowance[worst]
        suspects = (sizes > self.limit) & np.logical_not(settled)
        sizes /= self._noise(rows, errors)[:, 0]
        if suspects.any():
            found = self.assess(rows.gaussian.cell_view(rows.block[suspects]))
            sizes[suspects] = np.abs(found.deviation).max(axis=1)
        return sizes

    def flag(self, rows: View) -> Mask:
        """Give only the verdicts of `assess`, at less cost."""
        flagged = np.abs(rows.cell_deviations) > self.limit * self.allowance
        suspects = flagged.any(axis=1)
        if suspects.any():
            flagged[suspects] = self.assess(rows.gaussian.cell_view(rows.block[suspects])).flagged
        return flagged

    def worst_columns(self, rows: View) -> Index:
        """Give the column that each row's other cells predict worst."""
        deviations = rows.cell_deviations
        weights = (1 / self.allowance).astype(deviations.dtype)
        return in_pieces(lambda piece: np.abs(piece * weights).argmax(axis=1), deviations)

    def assess(self, rows: View) -> Assessment:
        """Set aside the fewest cells that leave each row ordinary; predict all from the rest."""
        aside = np.zeros(rows.block.shape, dtype=bool)
        expected, deviation, error = (np.empty(aside.shape) for _ in range(3))
        for own, done, rest in self._search(rows, aside):
            sizes = rest.cell_deviations[done].astype(np.float64, copy=False)
            errors = rest.cell_errors[done] if rest.cell_errors.ndim == 2 else rest.cell_errors
            seen = rows.block.shape[1] - rest.missing[done]
            unit = self.row_noise(rest.squared_distance[done], seen, np.square(sizes))
            unit *= self.allowance
            expected[own], error[own] = rest.filled[done] - sizes * errors, unit * errors
            deviation[own] = sizes / unit
        deviation[aside] = (rows.block[aside] - expected[aside]) / error[aside]
        return Assessment(np.abs(deviation) > self.limit, expected, deviation, error, aside)

    def row_noise(self, squares: Array, seen: Index, own: Array) -> Array:
        """Give each row's noise, from 1 up, without a cell whose squared error is `own`.

        The rows have these squared distances over this many cells.
        """
        noise = np.subtract(squares[:, None], own, dtype=own.dtype)
        np.maximum(noise, 0, out=noise)
        noise += self.steadiness * self.typical
        whole = self.typical * (self.steadiness + seen)[:, None]
        noise /= np.where(own == 0, whole, whole - self.typical)
        return np.sqrt(np.maximum(noise, 1, out=noise), out=noise)

    def _noise(self, rows: View, errors: Array) -> Array:
        seen = rows.block.shape[1] - rows.missing
        return self.row_noise(rows.squared_distance, seen, np.square(errors, dtype=float))

    def _search(self, rows: View, aside: Mask) -> Iterator[tuple[Index, Mask, View]]:
        """Fill in `aside`. Yield finished rows, and where they stand in a view without it."""
        block, view = rows.block, rows
        active, taken = np.arange(len(block)), 0
        most = np.clip(MOST_FLAGGED * (block.shape[1] - rows.missing), 1, MOST_SEARCHED)
        mean = rows.gaussian.mean
        spread = np.sqrt(rows.gaussian.column_variances + rows.gaussian.nugget + VARIANCE_FLOOR)
        while len(active):
            sizes = np.abs(view.cell_deviations) / self.allowance
            left = most[active] - (view.missing - rows.missing[active])
            going = (sizes.max(axis=1) > self.limit) & (left >= 1)
            sizes, alone = sizes[going], np.abs(view.block[going] - mean) / spread
            if taken >= SINGLE_STEPS and going.any():
                # A row that is noisy all over has no cells to single out.
                noise = np.quantile(sizes, 0.25, axis=1) / _QUARTILE
                strays = np.count_nonzero(alone > self.limit, axis=1)
                few = (strays > 0) & (strays <= left[going])
                going[going] = on = (sizes.max(axis=1) > self.limit * noise) | few
                sizes, alone = sizes[on], alone[on]
            if not going.all():
                yield active[~going], ~going, view
            if not going.any():
                break
            active, count = active[going], 1 if taken < SINGLE_STEPS else taken
            aside[active] |= self._worst(alone, sizes, count)
            taken += count
            view = rows.gaussian.cell_view(np.where(aside[active], np.nan, block[active]))

    def _worst(self, alone: Array, sizes: Array, count: int) -> Mask:
        """Choose cells by their `sizes`, and by their distances from their columns' means."""
        chosen = np.zeros(sizes.shape, dtype=bool)
        if count == 1:
            errors = sizes * self.allowance * (sizes > self.limit)
            rivals = errors >= RIVAL * errors.max(axis=1, keepdims=True)
            # Two bad cells can agree against a good one, so one that is bad by itself goes first.
            rivals |= (errors > 0) & (alone > self.limit)
            picks = np.where(rivals, alone, -1).argmax(axis=1)[:, None]
        else:
            picks = np.lexsort((-sizes, ~((alone > self.limit) & (sizes > self.limit))))[:, :count]
        np.put_along_axis(chosen, picks, True, 1)
        return chosen & (sizes >= self.limit)
