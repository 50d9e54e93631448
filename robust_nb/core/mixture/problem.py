"""The rows to which mixtures are fitted, and all that stays the same while those are compared."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mixture.components import FARTHEST, Points, log_student
from robust_nb.core.mixture.model import heap_marks
from robust_nb.core.prepare.preparation import Preparation, Prepared
from robust_nb.core.prepare.rounding import LEVEL_JITTER, last_digits, level_nugget

# Degrees of freedom of the background's Student density. At radius r it is r^0.8 / 5 times a
# component's Cauchy tail, so it takes the rows beyond about ten column scales.
BACKGROUND_FREEDOM = 0.2
# The columns' relative units are clipped at 1e30, so that their fourth powers stay finite.
_LOG_UNIT = np.log(1e30)


@dataclass(frozen=True, eq=False)
class Problem:
    """Prepared rows, as EM needs them.

    Attributes
    ----------
    values, working : ndarray
        As in `Prepared`.
    jitter : ndarray of shape (d,)
        The deviation that hides the steps in which a column is written, in the data's units.
    log_background : ndarray of shape (2, n)
        Two densities of junk in the linear space, which no component or scale can change.
    budget : float
        The largest share of the rows that may be junk.
    tick : callable
        Called at each step of EM. It may raise to cancel.
    """

    preparation: Preparation
    values: Array
    working: Array
    jitter: Array
    log_background: Array
    budget: float
    rng: np.random.Generator
    tick: Callable[[], object]

    @classmethod
    def of(
        cls,
        preparation: Preparation,
        rows: Prepared,
        budget: float,
        rng: np.random.Generator,
        tick: Callable[[], object],
    ) -> Self:
        """Measure each column's jitter, and each row's background densities."""
        readings, scale = preparation.heaps.blank(rows.values), preparation.linear.scale
        levels = np.sqrt(level_nugget(preparation.linear(readings))) * scale
        jitter = np.maximum(levels, LEVEL_JITTER * last_digits(readings, scale))
        linear = np.clip(np.where(np.isnan(rows.working), np.nan, rows.linear), -FARTHEST, FARTHEST)
        points = Points(linear)
        # There are two backgrounds: a very heavy tail for gross rows, and a uniform density.
        heavy = log_student(points.squares.sum(axis=1), points.seen, BACKGROUND_FREEDOM)
        spans = np.maximum(np.ptp(points.zeroed, axis=0), 1) + 12**0.5 * jitter / scale
        even = -points.sum_observed(np.log(spans)[None]) + np.zeros(len(linear))
        background = np.vstack([heavy, even])
        return cls(preparation, rows.values, rows.working, jitter, background, budget, rng, tick)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.jitter)

    def take(self, rows: Index | Mask) -> Self:
        """Keep some rows."""
        values, working = self.values[rows], self.working[rows]
        background = self.log_background[:, rows]
        return replace(self, values=values, working=working, log_background=background)

    def prepared_by(self, preparation: Preparation) -> Self:
        """Give the same rows on the scales of another preparation, which has no baseline."""
        working = preparation.working(preparation.residuals(self.values, None, None))
        return replace(self, preparation=preparation, working=working)

    @cached_property
    def points(self) -> Points:
        """The working rows."""
        return Points(np.clip(self.working, -FARTHEST, FARTHEST))

    @cached_property
    def heap_marks(self) -> Array:
        """Which cells are on a heap, and which are off it."""
        return heap_marks(self.preparation.heaps, self.values)

    @cached_property
    def units(self) -> Array:
        """The columns' relative units. Spherical components are round in those."""
        logs = np.log(self.preparation.working.scale)
        return np.exp(np.clip(logs - logs.mean(), -_LOG_UNIT, _LOG_UNIT))

    @cached_property
    def _steps(self) -> Array:
        """The length in the data's units of a working unit, at each cell."""
        transforms = self.preparation.transforms
        j, steps = transforms.bent, np.ones(self.values.shape)
        steps[:, j] = np.hypot(transforms.width[j], self.values[:, j] - transforms.origin[j])
        return np.where(np.isnan(self.working), np.nan, steps * self.preparation.working.scale)

    @cached_property
    def nugget(self) -> Array | None:
        """The variance of the `jitter` at each working cell, if any column has one."""
        return np.nan_to_num(self.jitter / self._steps) ** 2 if self.jitter.any() else None

    @cached_property
    def log_stretch(self) -> Array | float:
        """Each row's log Jacobian, which makes likelihoods on different scales comparable."""
        if self.preparation.is_linear or self.preparation.baseline:
            return 0.0
        return np.nansum(np.log(self.preparation.linear.scale) - np.log(self._steps), axis=1)
