"""Robust column scales, and the spacing of discrete columns."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array
from robust_nb.core.thresholds.filter import (
    AMOUNT_QUANTILE,
    LARGEST_CELL,
    LEVEL_BLUR,
    MANY_LEVELS,
    MIN_FILTER_ROWS,
    TIED_SHARE,
)

# A Gaussian's deviation over its median absolute deviation.
_MAD_TO_SD = 1.4826
# Rows enough for a scale within 3%, and to see ties among any levels coarse enough to matter.
_SORTED_ROWS = 2_000
# Steps between levels are measured to this many of the commonest.
_ANCHORS = 64
_FLOAT = np.finfo(np.float64)


@dataclass(frozen=True, eq=False)
class Scaler:
    """Moves each column to median 0 and scale 1, so that no later step meets the user's units."""

    center: Array
    scale: Array

    @classmethod
    def fit(cls, sample: Array) -> "Scaler":
        """Take medians and median deviations. Cells tied at the median do not count as spread."""
        center, scale = _medians(_thinned(sample))
        # Rare values and rarely observed columns may need every row to show their spread.
        unsure = ~(scale > 0)
        center[unsure], scale[unsure] = _medians(sample[:, unsure])
        # A constant has no spread, but its size still says how large a change is.
        scale = np.where(scale > 0, scale, np.where(center != 0, np.abs(center), 1.0))
        return cls(center, np.clip(scale, _FLOAT.tiny, _FLOAT.max))

    def __call__(self, block: Array) -> Array:
        """Standardise rows. Gaps stay NaN; huge and infinite cells are clipped."""
        with np.errstate(over="ignore"):
            scaled = np.subtract(block, self.center, order="C")
            scaled *= 1 / self.scale
            if not np.vdot(scaled, scaled) < LARGEST_CELL:
                np.clip(scaled, -LARGEST_CELL, LARGEST_CELL, out=scaled)
        return scaled

    def restore(self, scaled: Array) -> Array:
        """Return to the user's units."""
        with np.errstate(over="ignore"):
            return self.center + scaled * self.scale


def _thinned(sample: Array) -> Array:
    return sample[:: max(len(sample) // _SORTED_ROWS, 1)]


def _sorted_columns(sample: Array) -> Array:
    ordered = np.array(sample.T, order="C")
    ordered.sort(axis=1)
    return ordered


def _medians(sample: Array) -> tuple[Array, Array]:
    ordered = _sorted_columns(sample)
    observed = np.count_nonzero(~np.isnan(ordered), axis=1)
    center = _middle(ordered, 0, observed)
    with np.errstate(over="ignore"):
        ordered -= center[:, None]
        np.abs(ordered, out=ordered).sort(axis=1)
        tied = np.count_nonzero(ordered == 0, axis=1)
        return center, _MAD_TO_SD * _middle(ordered, np.minimum(tied, observed - 1), observed)


def _middle(ordered: Array, start: np.ndarray | int, stop: np.ndarray) -> Array:
    rows = np.arange(len(ordered))
    low, high = ordered[rows, (start + stop - 1) // 2], ordered[rows, (start + stop) // 2]
    return np.where(low == high, low, low / 2 + high / 2)


def tied_columns(sample: Array) -> np.ndarray:
    """Give the positions of the columns in which most cells repeat another."""
    ordered = _sorted_columns(_thinned(sample))
    same = ordered[:, 1:] == ordered[:, :-1]
    repeats = np.count_nonzero(same[:, 1:] | same[:, :-1], axis=1) + same[:, 0] + same[:, -1]
    return np.flatnonzero(repeats >= TIED_SHARE * np.count_nonzero(~np.isnan(ordered), axis=1))


def originals(sample: Array) -> np.ndarray | None:
    """Give one position for each distinct row, if most measurements are there more than once.

    Copies are no independent evidence. Discrete rows repeat by chance, and a minority of copies
    may be an attack, so both stay as they are.
    """
    width = sample.shape[1]
    # Copies repeat in every column, so one column rules most tables out.
    if width < 2 or len(np.unique(sample[:, 0])) > (1 - TIED_SHARE / 2) * len(sample):
        return None
    keys = np.ascontiguousarray(sample).view(f"V{8 * width}")[:, 0]
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    if len(first) < MIN_FILTER_ROWS or np.mean(counts > 1) < TIED_SHARE:
        return None
    return np.sort(first) if len(tied_columns(sample[first])) < width else None


def level_blur(sample: Array, tied: np.ndarray) -> Array:
    """Give each column the variance that hides the valleys between its levels."""
    blur = np.zeros(sample.shape[1])
    blur[tied] = [(LEVEL_BLUR * _spacing(sample[:, j])) ** 2 for j in tied]
    return blur


def _spacing(column: Array) -> float:
    """Measure the typical step from a cell towards the commonest level.

    A step goes to the nearest commoner level, so a rare code such as 999 sets no spacing.
    """
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(levels) < 2:
        return 0.0
    order = np.argsort(-counts, kind="stable")
    if len(levels) > MANY_LEVELS and counts[order[0]] >= TIED_SHARE * counts.sum():
        # Mostly zeros, say, and else an amount: the zeros say nothing of how amounts spread.
        amounts = np.repeat(np.abs(levels[order[1:]] - levels[order[0]]), counts[order[1:]])
        return float(np.quantile(amounts, AMOUNT_QUANTILE))
    anchors = order[: min(max(np.count_nonzero(counts > 1), 1), _ANCHORS)]
    steps = np.abs(levels[order[1:], None] - levels[anchors])
    steps[np.arange(1, len(order))[:, None] <= np.arange(len(anchors))] = np.inf
    spacing = np.median(np.repeat(steps.min(axis=1), counts[order[1:]]))
    # With many common levels the nearest one may not be among the anchors.
    common = levels[counts > 1]
    return float(min(spacing, np.median(np.diff(common))) if len(common) > _ANCHORS else spacing)
