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

from robust_nb._types import Array, Index
from robust_nb.core.prepare.codes import MANY_LEVELS
from robust_nb.core.robust_scale import sorted_counts, sorted_quantiles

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
_LARGEST = np.finfo(float).max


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
    ordered: Array, digits: Array, asked: Mapping[int, str | None], skew: Array, earlier: Transforms
) -> Transforms:
    """Give each of the `sorted_columns` the scale that was `asked` for, or else one that fits.

    `digits` are the values of the columns' last decimal places, and `skew` is zero for those that
    need no bend. The `earlier` scales were chosen before some cells were taken out.
    """
    origin, width, turn, start = np.zeros((4, len(ordered)))
    tried = np.where((earlier.origin == 0) & (earlier.width > 0), earlier.width, np.inf)
    for j in set(np.flatnonzero(skew).tolist()) - set(asked):
        origin[j], width[j] = _straightest(
            ordered[j : j + 1], np.sign(skew[j]), digits[j], tried[j]
        )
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
    last, columns = np.maximum(sorted_counts(ordered) - 1, 0), np.arange(len(ordered))
    ends = np.minimum(END_CELLS, last // 2)
    marks = sorted_quantiles(ordered, _LEVELS)
    marks = np.clip(marks, ordered[columns, ends], ordered[columns, last - ends])
    half = len(_LEVELS) // 2
    with np.errstate(all="ignore"):
        upper, lower = marks[half + 1 :] - marks[half], marks[half] - marks[half - 1 :: -1]
        scores = _SCORES[half + 1 :]
        ratio = (scores @ upper) / (scores @ lower)
        return np.clip(np.nan_to_num(np.log(ratio)), -9, 9) * (scores @ scores) / np.sum(scores**3)


def clear_skew(ordered: Array, least: Array | float = LEAST_SKEW) -> Array:
    """Give `central_skew` where it is large and no accident, and zero elsewhere."""
    skew = central_skew(ordered)
    skew[np.abs(skew) < least] = 0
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
    return np.where(stays, skew, clear_skew(ordered, np.where(earlier, LEAST_SKEW, np.inf)))


def _straightest(ordered: Array, side: float, digit: float, earlier: float) -> tuple[float, float]:
    """Give the origin and width that make a column's centre most nearly symmetric.

    `earlier` is the width of a bend at zero that suited more of its cells.
    """
    marks = sorted_quantiles(ordered, _LEVELS)[:, 0]
    end = sorted_quantiles(ordered, [_END if side > 0 else 1 - _END])[0, 0]
    middle = marks[len(marks) // 2]
    noise = _SKEW_ERROR / np.sqrt(np.count_nonzero(~np.isnan(ordered)))
    best = np.inf, 0.0, 0.0
    # Zero comes first, and the plain logarithm first there: it also straightens products.
    for origin in [0.0, end] if side * end >= 0 else [end]:
        widths = max(abs(middle - origin), digit) * _WIDTHS[int(origin == end) :]
        widths = np.maximum(widths, digit * (abs(end - origin) < digit))
        if origin == 0:
            widths = np.maximum(widths, _width_for_zeros(side * ordered[0], digit))
        if origin == end:
            # A narrower line would stretch the honest cells that lie beyond the end.
            widths = np.maximum(widths, abs(marks[0 if side > 0 else -1] - end))
        if not widths[0] > 0:
            continue
        bent = np.arcsinh(
            (ordered[:, :: max(ordered.shape[1] // 1000, 1)] - origin) / widths[:, None]
        )
        signed = side * central_skew(bent)
        left, allowed = np.abs(signed), LEAST_SKEW if signed[0] > 0 else MOST_OVERSHOOT
        # The cells taken out may have been an honest tail, without which a logarithm overshoots.
        errors = 4 if 2 * earlier < widths[1] else 2
        if origin != end and left[0] < max(errors * noise, allowed):
            return origin, float(widths[0])
        if left.min() < best[0] - LEAST_SKEW:
            # The gentlest bend that chance cannot tell from the best.
            best = left.min(), origin, float(widths[left <= max(left.min(), noise)].max())
    return best[1:]


def _width_for_zeros(column: Array, digit: float) -> float:
    """Give the least width that keeps the cells at zero or below near the smallest readings.

    The line then holds as many readings as there are such cells, so one zero changes little.
    """
    readings, others = np.sort(column[column > 0]), column[column <= 0]
    if not 0 < len(others) < len(readings):
        return 0.0
    width = min(max(readings[len(others) - 1], digit), _ZEROS_WIDTH * np.median(readings))
    # Honest cells trail just past zero. Those with a wrong sign are as large as any reading.
    depth = -np.median(others)
    trailing = len(others) >= END_CELLS and depth < np.quantile(readings, _LEVELS[0])
    return float(max(width, 2 * depth * trailing))


def _usual_direction(angles: Array, turn: float) -> float:
    """Give the circular mean."""
    return float(np.angle(np.exp(2j * np.pi * angles / turn).sum()) / (2 * np.pi) * turn % turn)
