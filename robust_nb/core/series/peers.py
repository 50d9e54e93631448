"""Predicting each feature of a series from the few others that it follows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.prepare.baseline.robust import MAD_TO_SD

# A cell of a grid has about this many close neighbours. Each takes this many readings to weigh.
MOST_PEERS, READINGS_PER_PEER = 6, 15
# Peers are sought among this many adjacent features, and weighed on this many readings.
NEARBY, MOST_READINGS = 1_000, 4_000
# A feature follows its peers if they explain half of its variance.
FOLLOWS = 0.5**0.5
# Readings this many deviations off the prediction are left out of the next of these many fits.
TRIMMED, FITS = 2.5, 4
# Keeps the weights of near copies from cancelling one another.
RIDGE = 1e-4


def medians(values: Array) -> Array:
    """Give the median of each column's readings, or 0 if it has none."""
    ordered, seen = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    middle = np.array([np.maximum(seen - 1, 0) // 2, seen // 2]).clip(max=len(values) - 1)
    return np.nan_to_num(np.take_along_axis(ordered, middle, 0).mean(axis=0))


def spread_of(values: Array) -> float:
    """Give the robust deviation from zero of the values that are known, or 0 if none is."""
    known = np.abs(values[~np.isnan(values)])
    return float(MAD_TO_SD * np.median(known)) if len(known) else 0.0


@dataclass(frozen=True, eq=False)
class Peers:
    """Feature j is near ``offset[j] + weights[j] @ (x - centre)[columns[j]]``.

    The weights are zero for a feature that follows no other.
    """

    centre: Array
    offset: Array
    columns: Index
    weights: Array

    @classmethod
    def of(cls, series: Array) -> Self:
        """Learn from readings of shape (times, features), with NaN for gaps."""
        series = series[:: -(-len(series) // MOST_READINGS)]
        centre, width = medians(series), series.shape[1]
        series = series - centre
        unit = MAD_TO_SD * medians(np.abs(series))
        scaled = series / np.where(unit > 0, unit, np.inf)
        count = min(MOST_PEERS, width - 1, len(series) // READINGS_PER_PEER)
        columns, weights = np.zeros((width, count), np.intp), np.zeros((width, count))
        offset = centre.copy()
        for near in np.array_split(np.arange(width), -(-width // NEARBY)) if count else ():
            clipped = np.nan_to_num(scaled[:, near]).clip(-TRIMMED, TRIMMED)
            clipped /= np.maximum(np.linalg.norm(clipped, axis=0), 1e-300)
            likeness = np.abs(clipped.T @ clipped) - 2 * np.eye(len(near))
            columns[near] = near[np.argsort(-likeness, axis=1, kind="stable")[:, :count]]
            # Alone, a peer must explain a quarter of what they all must together.
            related = np.take_along_axis(likeness, columns[near] - near[0], 1) > FOLLOWS / 2
            for j, own in zip(near, related, strict=True):
                others = columns[j, own]
                if own.any() and (fit := _regress(scaled[:, j], scaled[:, others])) is not None:
                    offset[j] += unit[j] * fit[0]
                    weights[j, own] = unit[j] * fit[1:] / unit[others]
        return cls(centre, offset, columns, weights)

    def followed(self, feature: int) -> Index:
        """Give the features that one follows."""
        return np.asarray(self.columns[feature, self.weights[feature] != 0])

    def predict(self, series: Array, feature: int) -> Array:
        """Predict a feature at each time. NaN where peers with half of the weight are missing."""
        others, weights = self.followed(feature), self.weights[feature]
        if not len(others):
            return np.full(len(series), self.offset[feature])
        terms = (series[:, others] - self.centre[others]) * weights[weights != 0]
        total = terms.sum(axis=1)
        if (gappy := np.isnan(total)).any():
            sizes = medians(np.abs(terms[:: -(-len(terms) // MOST_READINGS)])) + 1e-300
            share = ~np.isnan(terms[gappy]) @ (sizes / sizes.sum())
            total[gappy] = np.nansum(terms[gappy], axis=1) / np.where(share > 0.5, share, np.nan)
        return np.asarray(self.offset[feature] + total)


def _regress(target: Array, others: Array) -> Array | None:
    """Give the intercept and the weights of a trimmed fit, or None if it explains too little."""
    design = np.c_[np.ones(len(target)), others]
    whole = ~np.isnan(design.sum(axis=1) + target)
    design, target = design[whole], target[whole]
    if len(target) < READINGS_PER_PEER * others.shape[1]:
        return None
    sizes = np.maximum(np.abs(design).max(axis=1), np.abs(target))
    usual = sizes <= max(TRIMMED, np.median(sizes))
    for _ in range(FITS):
        gram = design[usual].T @ design[usual] + RIDGE * usual.sum() * np.eye(design.shape[1])
        fit = np.linalg.solve(gram, design[usual].T @ target[usual])
        left = target - design @ fit
        left -= np.median(left)
        usual = np.abs(left) <= TRIMMED * spread_of(left)
    fit[0] += np.median(target - design @ fit)
    return fit if spread_of(left) < FOLLOWS else None
