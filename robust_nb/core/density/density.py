"""The density itself: weighted Student components with one tail."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from robust_nb._types import Array, Index
from robust_nb.core.density.low_rank import LowRankShape
from robust_nb.core.density.shapes import Conditioned, DenseShapes

Shapes = DenseShapes | LowRankShape

# Cells are clipped here, so that squared distances keep the digits of a row's other cells.
FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class Density:
    """A mixture of Student components in the working space. The first covers all the rows.

    Attributes
    ----------
    folds : tuple of Shapes
        One in a finished fit. While it is learnt there are several, each fitted without the rows
        that it judges: row i belongs to fold ``i % len(folds)``.
    freedom, stretch : float
        The degrees of freedom, and a factor on every scatter.
    """

    folds: tuple[Shapes, ...]
    log_weights: Array
    freedom: float
    stretch: float

    @property
    def is_low_rank(self) -> bool:
        """Whether it is the one component of a wide table."""
        return isinstance(self.folds[0], LowRankShape)

    def condition(self, rows: Array, positions: Index) -> Conditioned:
        """See rows that stand at some `positions`. The `stretch` is not yet applied."""
        if len(self.folds) == 1:
            return self.folds[0].condition(rows)
        fold = positions % len(self.folds)
        parts = [self.folds[i].condition(rows[fold == i]) for i in np.unique(fold)]
        back = np.argsort(np.argsort(fold, kind="stable"))
        joined = zip(*(vars(part).values() for part in parts), strict=True)
        return Conditioned(*(np.concatenate(each, axis=1)[:, back] for each in joined))

    def log_parts(self, squares: Array, log_dets: Array, seen: Index) -> Array:
        """Give each weighted component's log density, from arrays whose first axis they are."""
        logs = log_student(squares / self.stretch, seen, self.freedom)
        logs -= log_dets / 2 + seen * (np.log(self.stretch) / 2)
        return logs + self.log_weights.reshape(-1, *[1] * (logs.ndim - 1))


def within_reach(rows: Array) -> Array:
    """Clip cells at `FARTHEST`, without a copy if none is so far."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.vdot(rows, rows) < FARTHEST**2:
            return rows
    return np.clip(rows, -FARTHEST, FARTHEST)


def log_student(squares: Array, seen: Index | int, freedom: float) -> Array:
    """Give the log density of a standard Student row of `seen` cells, at some squared lengths."""
    most = np.asarray(seen).max(initial=0)
    counts = np.arange(np.asarray(seen).min(initial=most), most + 1)
    constants = gammaln((freedom + counts) / 2) - gammaln(freedom / 2)
    constants -= counts / 2 * np.log(freedom * np.pi)
    return constants[seen - counts[0]] - (freedom + seen) / 2 * np.log(1 + squares / freedom)


def log_anything(squares: Array, log_dets: Array, seen: Index) -> Array:
    """Give the log density of rows that could be anything: a component's, with a Cauchy tail.

    It is flat within the usual distance, so as not to compete for the most central rows.
    """
    return log_student(np.maximum(squares, seen), seen, 1) - log_dets / 2


def log_sum(logs: Array, axis: int = 0) -> Array:
    """Give the log of a sum of exponentials, at a third of the cost of SciPy's `logsumexp`."""
    if logs.shape[axis] == 1:
        return logs.squeeze(axis)
    top = np.maximum(logs.max(axis=axis, keepdims=True, initial=-np.inf), -1e300)
    # The floor stops short of subnormal numbers, which are slow.
    return top.squeeze(axis) + np.log(np.exp(np.maximum(logs - top, -200.0)).sum(axis=axis))


def shares_of(logs: Array) -> Array:
    """Turn log weights along the first axis into shares that add up to 1."""
    shares = np.exp(np.maximum(logs - np.maximum(logs.max(axis=0), -1e300), -200.0))
    return shares / shares.sum(axis=0)
