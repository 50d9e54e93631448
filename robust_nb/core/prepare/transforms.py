"""The scale on which each column is judged.

One formula covers every monotone scale: ``asinh((x - origin) / width)``. It is a line within a
width of the origin and a logarithm beyond, on either side, so zeros and negative values have a
place on it. An angle is instead unrolled around its column's usual direction.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.codes import MANY_LEVELS
from robust_nb.core.robust_scale import sorted_counts, sorted_quantiles
from robust_nb.rows import in_pieces

# The full turn of each kind of angle.
TURNS = {"degrees": 360.0, "radians": 2 * np.pi}
# The quantiles that make a column's centre. A tenth of outliers on each side cannot reach them.
_LEVELS = np.linspace(0.1, 0.9, 17)
_SCORES = ndtri(_LEVELS)
# Skew is measured as the sigma of a lognormal with the same ratio of upper to lower quantiles.
# In a Gaussian column with n cells that count, its error is this over sqrt(n), by simulation.
_SKEW_ERROR = 2.15
# A column is left alone unless its skew is this large, so that the ninth decile lies half as far
# again from the median as the first; and unless chance gives so much in this share of tables.
LEAST_SKEW = 0.3
FALSE_SKEW = 0.02
# A plain logarithm may skew a column the other way by this much. An exponential column of 2,000
# cells gets 0.35, give or take 0.05, and its smallest cells would then pass for slips.
MOST_OVERSHOOT = 0.2
# In a short column a few outliers reach a decile, so this many cells at each end never count.
END_CELLS = 3
# A positive column crowds against zero if its lower quartile is under this share of its median, as
# a lognormal's is from a sigma of 1.6. No bad cells do that, so its skew needs half the evidence.
CROWDED = 1 / 3
# The origin of a column that zero does not suit is its end, less this share of outliers.
_END = 0.02
# Widths tried, over the median's distance from the origin. The first stands for a plain logarithm.
_WIDTHS = np.r_[1e-4, np.geomspace(0.03, 3, 15)]
# Zeros widen the line up to this share of the median. The bulk of the column then stays within 2%
# of a logarithm, and a zero that lies far below all readings stays far out.
_ZEROS_WIDTH = 0.25
# Like columns are often counts, whose shot noise a plain logarithm would stretch into a long lower
# tail. So they run straight for this many steps.
_COUNTED_WIDTH = 3.0
_LARGEST = np.finfo(float).max
_COLUMNS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Transforms:
    """For each column an `origin`, and either a `width`, or a `turn`, or zero for both.

    The data writes an angle between its `start` and one turn later.
    """

    origin: Array
    width: Array
    turn: Array
    start: Array

    @classmethod
    def none(cls, count: int) -> "Transforms":
        """Leave every column as it is."""
        return cls(*np.zeros((4, count)))

    def __getitem__(self, which: Index | slice) -> "Transforms":
        return Transforms(
            self.origin[which], self.width[which], self.turn[which], self.start[which]
        )

    @cached_property
    def bent(self) -> Index:
        """The columns on a logarithmic scale."""
        return np.flatnonzero(self.width)

    @cached_property
    def angles(self) -> Index:
        """The columns that hold angles."""
        return np.flatnonzero(self.turn)

    def names(self) -> list[str]:
        """Name each column's scale, such as ``"log"`` or ``"log from 100"``."""
        names = ["linear"] * len(self.origin)
        for j in self.angles:
            names[j] = next(name for name, turn in TURNS.items() if turn == self.turn[j])
        for j in self.bent:
            names[j] = f"log from {self.origin[j]:.4g}" if self.origin[j] else "log"
        return names

    def unroll(self, block: Array) -> Array:
        """Write each angle within half a turn of its column's origin."""
        if not len(self.angles):
            return block
        block, turn = block.copy(), self.turn[self.angles]
        with np.errstate(invalid="ignore"):
            turns = np.rint((block[..., self.angles] - self.origin[self.angles]) / turn)
        block[..., self.angles] -= np.nan_to_num(turns, posinf=0, neginf=0) * turn
        return block

    def roll(self, block: Array) -> Array:
        """Write angles as the data does."""
        if not len(self.angles):
            return block
        block, turn, start = block.copy(), self.turn[self.angles], self.start[self.angles]
        block[..., self.angles] = (block[..., self.angles] - start) % turn + start
        return block

    def __call__(self, block: Array) -> Array:
        """Bend unrolled rows."""
        if not len(self.bent):
            return block
        block, j = block.copy(), self.bent
        with np.errstate(over="ignore"):
            widths = (block[..., j] - self.origin[j]) / self.width[j]
        block[..., j] = np.arcsinh(np.clip(widths, -_LARGEST, _LARGEST))
        return block

    def restore(self, block: Array) -> Array:
        """Undo the bending."""
        if not len(self.bent):
            return block
        block, j = block.copy(), self.bent
        with np.errstate(over="ignore"):
            block[..., j] = self.origin[j] + self.width[j] * np.sinh(block[..., j])
        return block


def choose_transforms(
    ordered: Array,
    digits: Array,
    asked: Mapping[int, str | None],
    skew: Array,
    earlier: Transforms,
    alike: Mask | bool = False,
) -> Transforms:
    """Give each of the `sorted_columns` the scale that was `asked` for, or else one that fits.

    `digits` are the values of the columns' last decimal places, and `skew` is zero for those that
    need no bend. The `earlier` scales were chosen before some cells were taken out. Columns that
    are `alike` keep to a plain logarithm as if it had suited them earlier.
    """
    origin, width, turn, start = np.zeros((4, len(ordered)))
    tried = np.where((earlier.origin == 0) & (earlier.width > 0), earlier.width, np.inf)
    alike = np.logical_and(alike, ~np.isin(np.arange(len(ordered)), list(asked)))
    tried = np.where(alike, 0.0, tried)
    skewed = np.setdiff1d(np.flatnonzero(skew), list(asked)).astype(np.intp)
    for first in range(0, len(skewed), _COLUMNS_AT_ONCE):
        own = skewed[first : first + _COLUMNS_AT_ONCE]
        origin[own], width[own] = _straightest(
            ordered[own], np.sign(skew[own]), digits[own], tried[own]
        )
    width = np.where(alike, np.maximum(width, _COUNTED_WIDTH * digits), width)
    for j, name in asked.items():
        column = ordered[j][np.isfinite(ordered[j])]
        if name == "log" and column.any():
            width[j] = _WIDTHS[0] * np.quantile(np.abs(column[column != 0]), _END)
            width[j] = max(width[j], digits[j] if (column == 0).any() else 0)
        elif name in TURNS:
            origin[j], turn[j] = _usual_direction(column, TURNS[name]), TURNS[name]
            start[j] = -turn[j] / 2 if (column < 0).any() else 0.0
    return Transforms(origin, width, turn, start)


def central_skew(ordered: Array) -> Array:
    """Measure the skew of the centre of each of the `sorted_columns`."""
    return in_pieces(
        lambda piece: _skew_of(*_central_cells(piece)), ordered, width=2 * len(_LEVELS)
    )


def _central_cells(ordered: Array) -> tuple[Array, Array]:
    """Give the cells below and above each of the `_LEVELS`, and the weight of the upper one."""
    last = np.maximum(sorted_counts(ordered) - 1, 0)
    ends = np.minimum(END_CELLS, last // 2)
    places = np.clip(np.outer(_LEVELS, last), ends, last - ends)
    below, columns = places.astype(np.intp), np.arange(len(ordered))
    return ordered[columns, np.array([below, below + (places > below)])], places - below


def _skew_of(cells: Array, shares: Array) -> Array:
    half, (low, high) = len(_LEVELS) // 2, cells
    with np.errstate(all="ignore"):
        marks = np.where(low == high, low, (1 - shares) * low + shares * high)
        upper, lower = marks[half + 1 :] - marks[half], marks[half] - marks[half - 1 :: -1]
        scores = _SCORES[half + 1 :]
        ratio = np.einsum("i,i...->...", scores, upper) / np.einsum("i,i...->...", scores, lower)
        return np.clip(np.nan_to_num(np.log(ratio)), -9, 9) * (scores @ scores) / np.sum(scores**3)


def clear_skew(ordered: Array) -> Array:
    """Give `central_skew` where it is large and no accident, and zero elsewhere."""
    return _cleared(central_skew(ordered), ordered, LEAST_SKEW)


def _cleared(skew: Array, ordered: Array, least: Array | float) -> Array:
    skew = np.where(np.abs(skew) < least, 0.0, skew)
    suspects = np.flatnonzero(skew)
    columns = ordered[suspects]
    levels = 1 + np.count_nonzero(columns[:, 1:] > columns[:, :-1], axis=1)
    sizes = np.maximum(sorted_counts(columns) - 2 * END_CELLS, 0)
    errors = np.abs(skew[suspects]) * np.sqrt(sizes) / _SKEW_ERROR * (levels >= MANY_LEVELS)
    low, middle = sorted_quantiles(columns, [0.25, 0.5])
    errors[(columns[:, 0] > 0) & (low < CROWDED * middle) & (skew[suspects] > 0)] *= 2
    # Benjamini and Hochberg's steps: each skewed column makes skew in the next one likelier.
    order = np.argsort(-errors, kind="stable")
    needed = -ndtri(FALSE_SKEW / 2 * np.arange(1, len(order) + 1) / len(ordered))
    passed = np.flatnonzero(errors[order] > needed).max(initial=-1) + 1
    skew[suspects[order[passed:]]] = 0
    return skew


def lasting_skew(earlier: Array, ordered: Array) -> Array:
    """Give the skew that columns keep without their bad cells, where it is still clear.

    A short column has no evidence to spare, so it need not prove a large `earlier` skew twice.
    """
    skew = central_skew(ordered)
    stays = skew * np.sign(earlier) >= np.maximum(np.abs(earlier) / 2, 2 * LEAST_SKEW)
    return np.where(stays, skew, _cleared(skew, ordered, np.where(earlier, LEAST_SKEW, np.inf)))


def _straightest(ordered: Array, side: Array, digit: Array, earlier: Array) -> tuple[Array, Array]:
    """Give the origins and widths that make the centres of columns most nearly symmetric.

    `earlier` is the width of a bend at zero that suited more of a column's cells.
    """
    marks = sorted_quantiles(ordered, [_END, _LEVELS[0], 0.5, _LEVELS[-1], 1 - _END])
    (end, decile), middle = np.where(side > 0, marks[:2], marks[:2:-1]), marks[2]
    noise = _SKEW_ERROR / np.sqrt(sorted_counts(ordered))
    cells, shares = _central_cells(ordered[:, :: max(ordered.shape[1] // 1000, 1)])

    def widths_at(origin: Array) -> Array:
        at_end = origin == end
        widths = np.maximum(np.abs(middle - origin), digit) * _WIDTHS[:, None]
        widths[0] = np.where(at_end, widths[1], widths[0])
        # A narrower line would stretch the honest cells that lie beyond the end.
        least = np.maximum(digit * (np.abs(end - origin) < digit), np.abs(decile - end) * at_end)
        return np.maximum(widths, np.maximum(least, for_zeros * (origin == 0)))

    def skew_left(own: Index, origin: Array, widths: Array) -> Array:
        with np.errstate(all="ignore"):
            bent = np.arcsinh((cells[:, :, None, own] - origin[own]) / widths[:, own])
        return side[own] * _skew_of(bent, shares[:, None, own])

    # Zero comes first, and the plain logarithm first there: it also straightens products.
    zero, for_zeros = np.zeros(len(side)), _widths_for_zeros(side[:, None] * ordered, digit)
    widths, from_zero = widths_at(zero), side * end >= 0
    signed = skew_left(np.arange(len(side)), zero, widths[:1])[0]
    # The cells taken out may have been an honest tail, without which a logarithm overshoots.
    errors = np.where(2 * earlier < widths[1], 4, 2)
    allowed = np.maximum(errors * noise, np.where(signed > 0, LEAST_SKEW, MOST_OVERSHOOT))
    plain = from_zero & (end != 0) & (widths[0] > 0) & (np.abs(signed) < allowed)
    best, origins, found = np.full(len(side), np.inf), zero.copy(), np.where(plain, widths[0], 0.0)
    for origin, open_ in ((zero, from_zero & ~plain), (end, ~plain)):
        widths = widths_at(origin)
        own = np.flatnonzero(open_ & (widths[0] > 0))
        left = np.abs(skew_left(own, origin, widths))
        least = left.min(axis=0)
        # The gentlest bend that chance cannot tell from the best.
        gentlest = np.where(left <= np.maximum(least, noise[own]), widths[:, own], 0).max(axis=0)
        better = least < best[own] - LEAST_SKEW
        own = own[better]
        best[own], origins[own], found[own] = least[better], origin[own], gentlest[better]
    return origins, found


def _widths_for_zeros(columns: Array, digit: Array) -> Array:
    """Give the least widths that keep the cells at zero or below near the smallest readings.

    The line then holds as many readings as there are such cells, so one zero changes little.
    """
    widths, counts = np.zeros(len(columns)), np.count_nonzero(columns <= 0, axis=1)
    own = np.flatnonzero((counts > 0) & (counts < np.count_nonzero(columns > 0, axis=1)))
    columns, counts = np.sort(columns[own]), counts[own]
    readings = np.sort(np.where(columns > 0, columns, np.nan))
    decile, middle = sorted_quantiles(readings, [_LEVELS[0], 0.5])
    width = np.maximum(readings[np.arange(len(own)), counts - 1], digit[own])
    # Honest cells trail just past zero. Those with a wrong sign are as large as any reading.
    depth = -sorted_quantiles(columns, [0.5], counts)[0]
    trailing = (counts >= END_CELLS) & (depth < decile)
    widths[own] = np.maximum(np.minimum(width, _ZEROS_WIDTH * middle), 2 * depth * trailing)
    return widths


def _usual_direction(angles: Array, turn: float) -> float:
    """Give the circular mean."""
    return float(np.angle(np.exp(2j * np.pi * angles / turn).sum()) / (2 * np.pi) * turn % turn)
