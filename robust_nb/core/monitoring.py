"""How rare a distance is for a new honest row: p-values, and the limits of a control chart."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, fdtrc, fdtri, softmax

from robust_nb._types import Array
from robust_nb.core.series.drift import Drift

# The tail is the upper half of few rows. Of many it is this many, or this share if that is more:
# enough to fix its shape, and far enough out that the body's shape does not matter.
TAIL_ROWS, TAIL_SHARE = 60, 0.02
# The tails that are tried: those of Student's t with these degrees of freedom, and of data with
# these multiples of its dimension, which makes a tail longer or shorter. The Gaussian comes first.
STUDENT_FREEDOMS = np.array([np.inf, 64, 32, 16, 11, 8, 6, 4.5, 3.3, 2.4])
DIMENSION_FACTORS = np.array([1, 1 / 2, 1 / 4, 1 / 16, 1 / 64, 3, 10])
# The prior probability of the Gaussian's tail. The others share the rest.
GAUSSIAN_PRIOR = 0.7
# A rejected row may be the honest rows' own extreme if one so far out is this likely among them.
PLAUSIBLE = 0.05
# No more than this share of the rows, and two more, are taken back so.
MOST_TAKEN_BACK = 0.03
# Held-out rows that place a limit at 1% within about a factor of two, and the most refits for them.
HELD_OUT_ROWS, FOLDS = 200, 10
# Refits of a very wide table stop after reading this many cells.
HELD_OUT_CELLS = 20_000_000
_BODY_KNOTS = 40
# The tail's knots, in logs of the distance over the tail's start.
_TAIL_KNOTS = np.geomspace(1e-3, 30, 60)
_TINY = 1e-300
# Less likely tails are left out of the average, which changes no p-value by more than this.
_LEAST_WEIGHT = 1e-12
# Beyond this, SciPy's F law loses digits and is the chi-squared law anyway.
_MOST_FREEDOM = 1e6


@dataclass(frozen=True, eq=False)
class Law:
    """The chance that a new honest row exceeds a distance, as a table of their logs."""

    log_distances: Array
    log_chances: Array

    def p_value(self, distances: Array) -> Array:
        """Give that chance. It is NaN for NaN, and 0 for an infinite distance."""
        logs = np.log(np.maximum(distances, _TINY))
        return np.exp(np.interp(logs, self.log_distances, self.log_chances, 0.0, -np.inf))

    def or_wider(self, other: "Law | None") -> "Law":
        """Give the larger of two laws' chances at each distance."""
        if other is None:
            return self
        knots = np.union1d(self.log_distances, other.log_distances)
        chances = [
            np.interp(knots, law.log_distances, law.log_chances, 0.0) for law in (self, other)
        ]
        return Law(knots, np.maximum(*chances))

    def limit(self, chance: float) -> float:
        """Give the distance that has this p-value."""
        found = np.interp(-np.log(chance), -self.log_chances, self.log_distances)
        with np.errstate(over="ignore"):
            return float(np.exp(found)) if found > np.log(_TINY) + 1 else 0.0


@dataclass(frozen=True, eq=False)
class Monitor:
    """What it takes to report on new rows, beyond their verdicts.

    Attributes
    ----------
    scores : tuple of Law
        For each population, of its boundary's `measure`.
    score_distance, orthogonal_distance : Law
    reasons : tuple of tuple of str
        For each population, why each of its tests rejects rows.
    drift : Drift or None
        Of the working rows, if there are few features and many rows in one cloud.
    """

    scores: tuple[Law, ...]
    score_distance: Law
    orthogonal_distance: Law
    reasons: tuple[tuple[str, ...], ...]
    drift: Drift | None = None


def sized_law(kept: Array, rejected: Array, count: int) -> Law:
    """As `fit_law`, for a sum of unequal squares, from a fit to `count` rows.

    Its dimension is that of the chi-squared law whose cube root is as wide (Wilson and Hilferty).
    """
    roots = kept[np.isfinite(kept)] ** (2 / 3)
    low, middle, high = np.quantile(roots, [0.16, 0.5, 0.84]) if len(roots) else np.zeros(3)
    known = high > low and len(roots) > 2
    dimension = min(8 / 9 * (middle / (high - low)) ** 2, _MOST_FREEDOM) if known else 1.0
    return fit_law(kept, rejected, dimension, count * max(dimension, 1))


def fit_law(kept: Array, rejected: Array, dimension: float, freedom: float) -> Law:
    """Learn the law of a new row's distance.

    In the body it is the rank among the `kept` distances, each from a fit that left its row out.
    The tail is an average of F laws, weighed by how well they explain the largest ones. For
    Gaussian rows that is Hotelling's law, with `dimension` and `freedom` degrees of freedom.
    The nearest `rejected` rows count too if they are what that tail predicts.
    """
    kept = kept[np.isfinite(kept)]
    law = _law(kept, dimension, freedom)
    nearest = np.sort(rejected[np.isfinite(rejected)])[: int(MOST_TAKEN_BACK * len(kept)) + 2]
    taken = 0
    while (count := np.count_nonzero(law.p_value(nearest) * len(kept) > PLAUSIBLE)) > taken:
        law, taken = _law(np.r_[kept, nearest[:count]], dimension, freedom), int(count)
    return law


def _law(distances: Array, dimension: float, freedom: float) -> Law:
    logs = np.log(np.maximum(np.sort(distances if len(distances) else np.zeros(1)), _TINY))
    count = len(logs)
    tail = int(min(count // 2, max(TAIL_ROWS, TAIL_SHARE * count)))
    # Where most distances are 0, the others are all the tail there is.
    tail = min(tail, max(int(np.count_nonzero(distances > _TINY)) - 1, 0))
    above = np.geomspace(tail + 1, count, _BODY_KNOTS).round().astype(np.intp)
    body = np.unique(logs[-above])
    chances = (count - np.searchsorted(logs, body)) / (count + 1)
    beyond = _tail(logs[count - tail :] - body[-1], chances[-1], dimension, freedom)
    chances = np.minimum.accumulate(np.r_[chances, beyond])
    return Law(np.r_[body, body[-1] + _TAIL_KNOTS], np.log(np.maximum(chances, _TINY)))


def _tail(excesses: Array, share: float, dimension: float, freedom: float) -> Array:
    """Give the chances at the tail's knots. All laws are scaled to put `share` beyond its start."""
    top, student = (
        grid.reshape(-1, 1) for grid in np.meshgrid(DIMENSION_FACTORS * dimension, STUDENT_FREEDOMS)
    )
    top = np.maximum(top, 1)
    bottom = 1 / (1 / np.clip(freedom, 1, _MOST_FREEDOM) + 1 / student)
    start = fdtri(top, bottom, 1 - share)
    odds = np.log(start * top / bottom) + 2 * excesses
    densities = top / 2 * odds - (top + bottom) / 2 * np.logaddexp(0, odds)
    evidence = np.sum(densities - betaln(top / 2, bottom / 2), axis=1)
    evidence[0] += np.log(GAUSSIAN_PRIOR / (1 - GAUSSIAN_PRIOR) * (len(evidence) - 1))
    weights = softmax(evidence)
    likely = weights > _LEAST_WEIGHT
    knots = start[likely] * np.exp(2 * _TAIL_KNOTS)
    return weights[likely] @ fdtrc(top[likely], bottom[likely], knots)


def left_out(squares: Array, count: int) -> Array:
    """Turn squared distances of rows in a fit to `count` into those from the other rows' fit."""
    own = np.minimum(count * squares / max(count - 1, 1) ** 2, 1 - 1 / count**2)
    return count * max(count - 2, 1) / max(count - 1, 1) * own / (1 - own)


def held_out(rows: Array, measure: Callable[[Array, Array], Array]) -> Array:
    """Give ``measure(fitted rows, other rows)`` for enough folds, joined along the last axis."""
    folds = np.arange(len(rows)) % FOLDS
    needed = min(FOLDS, len(rows), -(-HELD_OUT_ROWS * FOLDS // len(rows)))
    needed = min(needed, -(-HELD_OUT_CELLS // rows.size))
    parts = [measure(rows[folds != fold], rows[folds == fold]) for fold in range(needed)]
    return np.concatenate(parts, axis=-1)
