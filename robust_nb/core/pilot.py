"""The in-memory sample on which the filter learns its cuts."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.fitting import draw_gaps, fit_frame, is_gappy, is_tall
from robust_nb.core.frame import DenseFrame, View
from robust_nb.core.groups import Cloud
from robust_nb.core.scaling import level_blur, tied_columns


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
        """See every row in the frame of the kept ones."""
        if self._last is None or not np.array_equal(kept, self._last[0]):
            start = self._last[1].frame if self._last else None
            self._last = None
            rows = self.sample if kept.all() else self.sample[kept]
            blur = self._blur if kept.all() else level_blur(rows, self.tied)
            # A column that lost its rare levels is still discrete, so their rows can come back.
            frame = fit_frame(rows, self.tall, np.where(blur > 0, blur, self._blur), start)
            self._last = kept.copy(), frame.view(self.sample)
        return self._last[1]

    def cloud(self, view: View) -> Cloud:
        """Give the whitened rows of a view, ready for the search."""
        frame = view.frame
        if self._gappy:
            # Expected values crowd at the centre, where they would pass for the honest body.
            view = frame.view(draw_gaps(frame, self.sample, self.rng))
        tied = np.flatnonzero(frame.blur)
        blur = np.sqrt(frame.blur[tied])[:, None] * frame.whitener[tied]
        squares = view.squared_radius if isinstance(frame, DenseFrame) else None
        return Cloud(view.white, squares, blur, self._jitter)
