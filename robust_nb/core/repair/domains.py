"""The values that each column can hold: its sign, bounds, levels and digits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.declared import Ranges
from robust_nb.core.robust_scale import sorted_columns

# A column holds only its own levels if it has at most this many, with this many cells for each. An
# unseen level would then take less than a tenth of the cells.
MOST_LEVELS, CELLS_A_LEVEL = 20, 4
# A true value may pass the sound ones by this share of their range: 1.3 deviations of 100 Gaussian
# cells, which one new cell in 10,000 does.
REACH = 0.25
# An end that this many cells share is a limit, which no value passes.
LIMIT_CELLS = 3
# This many distinct values share a coarser step, such as 5 or 0.25, by chance once in 500 times.
STEP_LEVELS = 10
_MOST_DECIMALS, _NO_DIGITS = 9, -1
# Decimal numbers are stored, added and converted with about this relative error.
_DOUBLE, _SINGLE = 1e-13, 1.2e-7


@dataclass(frozen=True, eq=False)
class Domains:
    """One entry a column. The bounds are NaN for a column with no sound cell.

    Attributes
    ----------
    low, high : ndarray
        The range of the sound cells, which no prediction leaves.
    least, most : ndarray
        How far a true value may reach.
    decimals : ndarray of int
        Negative if the column is not rounded.
    step : ndarray
        Values lie whole steps from `low`. It is 0 if the column is not rounded.
    levels : dict
        For each column of few levels, those levels.
    """

    low: Array
    high: Array
    least: Array
    most: Array
    decimals: Index
    step: Array
    levels: dict[int, Array]

    @classmethod
    def of(cls, sound: Array, valid: Ranges) -> Self:
        """Learn from rows with NaN in place of every cell that is not beyond doubt."""
        ordered = sorted_columns(sound)
        seen = np.count_nonzero(~np.isnan(ordered), axis=1)
        low, high = np.fmin.reduce(ordered, axis=1), np.fmax.reduce(ordered, axis=1)
        at_low, at_high = ((ordered == end[:, None]).sum(axis=1) for end in (low, high))
        with np.errstate(over="ignore"):
            slack = REACH * high - REACH * low
            least = low - slack * (at_low < LIMIT_CELLS)
            most = high + slack * (at_high < LIMIT_CELLS)
        least = np.where(low >= 0, np.maximum(least, 0), least)
        most = np.where(high <= 0, np.minimum(most, 0), most)
        least[valid.columns] = np.maximum(least[valid.columns], valid.low)
        most[valid.columns] = np.minimum(most[valid.columns], valid.high)
        distinct = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
        few = np.flatnonzero((distinct <= MOST_LEVELS) & (seen >= CELLS_A_LEVEL * distinct))
        levels = {j: np.unique(ordered[j, : seen[j]]) for j in few.tolist()}
        decimals = _decimals(ordered)
        step = _steps(ordered, decimals, distinct >= STEP_LEVELS)
        return cls(low, high, least, most, decimals, step, levels)

    def within_reach(self, values: Array, columns: Index) -> Mask:
        """Say of each value whether a true one of its column could lie there."""
        return np.asarray((values >= self.least[columns]) & (values <= self.most[columns]))

    def nearest(self, values: Array, columns: Index) -> Array:
        """Give for each prediction the nearest value that its column can hold."""
        values = np.clip(values, self.low[columns], self.high[columns])
        return self._on_levels(self._rounded(values, columns), columns)

    def exactly(self, block: Array, converted: Mask, cells: Mask) -> Array:
        """Give some cells as their columns would write them, or NaN where those cannot hold them.

        Only values that were `converted` from another unit may lose digits.
        """
        values, columns = block[cells], np.nonzero(cells)[1]
        rounded = self._on_levels(self._rounded(values, columns), columns)
        with np.errstate(invalid="ignore"):
            same = np.abs(rounded - values) <= 2 * _SINGLE * np.abs(values)
        same |= converted[cells]
        return np.where(same & self.within_reach(rounded, columns), rounded, np.nan)

    def beside(self, values: Array, columns: Index) -> Array:
        """Give the next values that the columns can hold, towards their middles."""
        low, high, step = self.low[columns], self.high[columns], self.step[columns]
        step = np.where(step > 0, step, 1e-6 * (high - low))
        return self.nearest(values + np.copysign(step, low / 2 + high / 2 - values), columns)

    def _rounded(self, values: Array, columns: Index) -> Array:
        out, stepped = values.copy(), self.step[columns] > 0
        own = columns[stepped]
        low, step, shift = self.low[own], self.step[own], 10.0 ** self.decimals[own]
        with np.errstate(over="ignore", invalid="ignore"):
            on_step = low + step * np.rint((values[stepped] - low) / step)
            out[stepped] = np.rint(on_step * shift) / shift + 0.0
        return out

    def _on_levels(self, values: Array, columns: Index) -> Array:
        for j in self.levels.keys() & set(np.unique(columns).tolist()):
            levels, own = self.levels[j], (columns == j) & ~np.isnan(values)
            values[own] = levels[np.searchsorted(levels[:-1] / 2 + levels[1:] / 2, values[own])]
        return values


def _decimals(ordered: Array) -> Index:
    """Give the fewest decimal places that write every cell of each column."""
    found = np.full(len(ordered), _NO_DIGITS)
    with np.errstate(over="ignore", invalid="ignore"):
        single = ~(np.abs(ordered.astype(np.float32) - ordered) > 0).any(axis=1)
        error = np.where(single, _SINGLE, _DOUBLE)[:, None]
        for places in range(_MOST_DECIMALS + 1):
            left = np.flatnonzero(found == _NO_DIGITS)
            counts = ordered[left] * 10.0**places
            off = np.abs(counts - np.rint(counts)) > error[left] * np.abs(counts)
            found[left[~off.any(axis=1)]] = places
    return found


def _steps(ordered: Array, decimals: Index, varied: Mask) -> Array:
    """Give the last decimal place, or the multiple of it by which all `varied` cells differ."""
    step = np.where(decimals == _NO_DIGITS, 0.0, 10.0**-decimals)
    own = np.flatnonzero((step > 0) & varied)
    with np.errstate(over="ignore", invalid="ignore"):
        counts = np.rint((ordered[own] - ordered[own, :1]) / step[own, None])
    # Counts too large to be exact say nothing, like gaps.
    counts = np.where(counts < 2**53, counts, 0).astype(np.int64)
    step[own] *= np.maximum(np.gcd.reduce(counts, axis=1), 1)
    return step
