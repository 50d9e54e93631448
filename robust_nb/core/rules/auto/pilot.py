"""The in-memory sample on which the filter learns its cuts."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.gaussian.fitting import draw_gaps, fit_gaussian, is_gappy, is_tall
from robust_nb.core.gaussian.shapes import DenseGaussian, View
from robust_nb.core.prepare.scaling import level_blur, tied_columns
from robust_nb.core.rules.auto.groups import Cloud


class Pilot:
    """Standardised rows that stand for a table of `total` rows, seen from any subset's fit."""

    def __init__(self, sample: Array, total: int, rng: np.random.Generator) -> None:
        self.sample = sample
        self.total = total
        self.rng = rng
        self.tall = is_tall(*sample.shape)
        self.tied = tied_columns(sample)
        self._blur = level_blur(sample, self.tied)
        self._gappy = is_gappy(sample)
        self._jitter = rng.standard_normal(len(sample))
        self._last: tuple[Mask, View] | None = None

    def view(self, kept: Mask) -> View:
        """See every row in the gaussian of the kept ones."""
        if self._last is None or not np.array_equal(kept, self._last[0]):
            start = self._last[1].gaussian if self._last else None
            self._last = None
            rows = self.sample if kept.all() else self.sample[kept]
            blur = self._blur if kept.all() else level_blur(rows, self.tied)
            # A column that lost its rare levels is still discrete, so their rows can come back.
            gaussian = fit_gaussian(rows, self.tall, np.where(blur > 0, blur, self._blur), start)
            self._last = kept.copy(), gaussian.view(self.sample)
        return self._last[1]

    def cloud(self, view: View) -> Cloud:
        """Give the whitened rows of a view, ready for the search."""
        gaussian = view.gaussian
        if self._gappy:
            # Expected values crowd at the centre, where they would pass for the honest body.
            view = gaussian.view(draw_gaps(gaussian, self.sample, self.rng))
        tied = np.flatnonzero(gaussian.blur)
        blur = np.sqrt(gaussian.blur[tied])[:, None] * gaussian.whitener[tied]
        squares = view.squared_radius if isinstance(gaussian, DenseGaussian) else None
        return Cloud(view.white, squares, blur, self._jitter)
