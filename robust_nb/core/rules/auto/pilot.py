"""The in-memory sample on which the filter learns its cuts."""

from functools import cached_property

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.gaussian.fitting import (
    GAP_STEPS,
    dense_gaussian,
    draw_gaps,
    fit_gaussian,
    is_gappy,
    is_tall,
    low_rank_gaussian,
)
from robust_nb.core.gaussian.gaps import Gaps, has_gaps
from robust_nb.core.gaussian.gram import Gram
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, View
from robust_nb.core.prepare.rounding import LEVEL_JITTER, level_nugget
from robust_nb.core.rules.auto.groups import WhiteRows
from robust_nb.rows import Moments

# Steps of EM for a fit that starts from that of nearly the same rows.
WARM_STEPS = 8
# Taking rows out of a sum of squares may shrink it this many times, which costs two digits.
MOST_CANCELLED = 100.0
# A column with this many cells a feature supports a regression (see `is_tall`). Its nugget fades
# from there to twice as many, so that it does not hide the breach of an exact relation.
FEW_CELLS = 2
# The unit of a discrete column is at least half of its step in the whole table. So if these rows
# show a step of more units than this, they skip levels, and that is a real gap.
WIDEST_STEP = 6.0


class Pilot:
    """Working rows in random order that stand for `total` rows, seen from any subset's fit.

    `linear` holds the same rows in the linear space, and is `sample` itself if the two spaces are
    one. `rounding` holds the size of each column's last digit in both spaces, as two rows.
    `rng` has the user's seed. The default rule takes only `draws`, so no seed changes its result.
    """

    def __init__(
        self, sample: Array, linear: Array, rounding: Array, total: int, rng: np.random.Generator
    ) -> None:
        self.sample = sample
        self.linear = linear
        self.rounding = rounding
        self.total = total
        self.rng = rng
        # The rows' order is set by their content, so these draws depend on nothing else.
        self.draws = np.random.default_rng(0)
        self.tall = is_tall(*sample.shape)
        steps, most = level_nugget(sample), (LEVEL_JITTER * WIDEST_STEP) ** 2
        self.level_nugget = np.minimum(steps, most)
        self.discrete = (steps > 0) & (steps <= most)
        self.nugget = np.maximum(self.level_nugget, (LEVEL_JITTER * rounding[0]) ** 2)
        self._gappy = is_gappy(sample)
        self._jitter = self.draws.standard_normal(len(sample))
        self._gaps = Gaps(np.isnan(sample)) if has_gaps(sample) else None
        if self._gaps and self.tall:
            # The other columns can fit a column of few cells exactly, by chance.
            seen = np.maximum(np.count_nonzero(~self._gaps.missing, axis=0), 1)
            few = np.clip(2 - seen / (FEW_CELLS * sample.shape[1]), 0, 1) * (2 * seen < len(sample))
            self.nugget += few * np.minimum(sample.shape[1] / seen, 1) ** 2
        self._gram = Gram(sample)
        self._last: tuple[Mask, View] | None = None
        self._summed: tuple[Mask, Moments, Array] | None = None

    @cached_property
    def straight(self) -> "Pilot":
        """The same rows in the linear space."""
        if self.linear is self.sample:
            return self
        return Pilot(self.linear, self.linear, self.rounding[[1, 1]], self.total, self.rng)

    def without(self, cells: Mask) -> "Pilot":
        """Give the same rows with gaps in some cells."""
        sample = np.where(cells, np.nan, self.sample)
        linear = sample if self.linear is self.sample else np.where(cells, np.nan, self.linear)
        return Pilot(sample, linear, self.rounding, self.total, self.rng)

    def view(self, fitted: Mask) -> View:
        """See every row from the Gaussian of the `fitted` ones."""
        if self._last is None or not np.array_equal(fitted, self._last[0]):
            start = self._last[1].gaussian if self._last else None
            self._last = None
            gaussian: Gaussian
            if self.tall and not self._gaps:
                gaussian = dense_gaussian(self._moments(fitted), self.nugget)
            elif not self._gaps:
                gaussian = low_rank_gaussian(self._gram, np.flatnonzero(fitted), self.nugget)[0]
            else:
                rows = self.sample if fitted.all() else self.sample[fitted]
                steps = WARM_STEPS if start else GAP_STEPS
                gaussian = fit_gaussian(rows, self.tall, self.nugget, start, steps)
            self._last = fitted.copy(), gaussian.view(self.sample, self._gaps)
        return self._last[1]

    def _moments(self, fitted: Mask) -> Moments:
        """Sum the `fitted` rows, by amending the last sum if few of them have changed."""
        moments = None
        if self._summed and 4 * np.count_nonzero(fitted != self._summed[0]) < fitted.sum():
            before, summed, largest = self._summed
            summed += Moments.of(self.sample, fitted & ~before)
            largest = np.maximum(largest, np.diag(summed.scatter))
            moments = summed - Moments.of(self.sample, before & ~fitted)
        if moments is None or (largest > MOST_CANCELLED * np.diag(moments.scatter)).any():
            moments = Moments.of(self.sample, fitted)
            largest = np.diag(moments.scatter)
        self._summed = fitted.copy(), moments, largest
        return moments

    def white_rows(self, view: View) -> WhiteRows:
        """Make a view's rows ready for the search for groups."""
        gaussian = view.gaussian
        if self._gappy:
            # Expected values crowd at the centre, where they would pass for a tight group.
            view = gaussian.view(draw_gaps(gaussian, self.sample, self.draws, self._gaps))
        tied = np.flatnonzero(gaussian.nugget)
        nugget = np.sqrt(gaussian.nugget[tied])[:, None] * gaussian.whitener[tied]
        if len(nugget) > nugget.shape[1]:
            # Only the lengths of its products with directions matter, and its triangle keeps them.
            nugget = np.asarray(np.linalg.qr(nugget, mode="r"))
        squares = view.squared_radius if isinstance(gaussian, DenseGaussian) else None
        return WhiteRows(view.white, squares, nugget, self._jitter)
