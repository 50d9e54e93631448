"""Small lasting shifts in new rows, by exponentially weighted moving averages (EWMA).

Each feature gives two signals: its own deviation, and its deviation from what the others predict.
The statistic is the largest of their averages, each over its spread in the reference.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from robust_nb._types import Array, Index
from robust_nb.core.series.blocks import BLOCKS, block_folds

# The weight of the newest row, the customary one for shifts of half a deviation to one.
WEIGHT = 0.1
# The variance of such an average of independent rows, as a share of theirs.
NARROWING = WEIGHT / (2 - WEIGHT)
# A row counts up to this many deviations, so that no single one raises a lasting alarm.
CLIP = 3.0
# Keeps an exact relation from dividing by zero.
RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Drift:
    """The signals are ``(row - mean) @ weights``, and their averages have some `spread`.

    Each spread is known with its own degrees of `freedom`.
    """

    mean: Array
    weights: Array
    spread: Array
    freedom: Array

    @classmethod
    def of(cls, rows: Array, wander: Array) -> Self:
        """Learn from complete rows in order, held out by blocks. New ones add a slow `wander`."""
        folds, signals = block_folds(len(rows)), []
        for fold in range(BLOCKS):
            mean, weights = _signals(rows[folds != fold])
            signals.append((rows[folds == fold] - mean) @ weights)
        variance = np.maximum(np.mean(_averaged(np.vstack(signals)) ** 2, axis=0), NARROWING)
        # Memory shows as a wider average, and leaves as few independent stretches as this.
        stretches = np.maximum(len(rows) * NARROWING * (1 - np.minimum(variance, 0.9)), 3)
        return cls(*_signals(rows), np.sqrt(variance + np.tile(wander, 2)), stretches)

    def limits(self, chance: float) -> Array:
        """Give the limit of each signal, so that a new honest row passes any with this chance."""
        return np.asarray(-stdtrit(self.freedom, chance / 2 / len(self.spread)) * self.spread)

    def follow(self, rows: Array, chance: float) -> tuple[Array, Index]:
        """Give for complete rows in order the largest average over its limit, and its column."""
        ratios = np.abs(_averaged((rows - self.mean) @ self.weights)) / self.limits(chance)
        return ratios.max(axis=1), ratios.argmax(axis=1) % len(self.mean)


def _signals(rows: Array) -> tuple[Array, Array]:
    """Give the mean and the weights that make signals of unit variance."""
    mean, unit = rows.mean(axis=0), np.where(rows.std(axis=0) > 0, rows.std(axis=0), np.inf)
    scaled, own = (rows - mean) / unit, np.eye(len(mean))
    precision = np.linalg.inv(scaled.T @ scaled / len(rows) + RIDGE * own)
    return mean, np.c_[own, precision / np.sqrt(np.diag(precision))] / unit[:, None]


def _averaged(signals: Array) -> Array:
    from_zero = np.r_[np.zeros((1, signals.shape[1])), signals.clip(-CLIP, CLIP)]
    return np.asarray(pd.DataFrame(from_zero).ewm(alpha=WEIGHT, adjust=False).mean().to_numpy()[1:])
