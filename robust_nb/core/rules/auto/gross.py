"""Pruning of rows so large that they would swamp any covariance."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import BallCut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.thresholds.filter import GROSS_RATIO


class GrossRule:
    """NaivePrune without pairwise distances: a row far from most rows is far from the medians."""

    def __init__(self, sample: Array) -> None:
        self._lengths = np.einsum("ij,ij->i", sample, sample)
        if np.isnan(self._lengths).any():
            self._lengths = np.nansum(sample**2, axis=1)
        self._lengths = np.sqrt(self._lengths)
        typical = max(np.median(self._lengths), np.sqrt(sample.shape[1]))
        self._cut = BallCut(GROSS_RATIO * typical, np.zeros(sample.shape[1]))

    def inspect(self, kept: Mask, room: int) -> Finding:
        """Compare the longest standardised row with the typical one."""
        return Finding(
            stage="prune",
            test="largest distance from the medians",
            statistic=self._lengths[kept].max(),
            threshold=self._cut.limit,
            axis="distance from the medians (column deviations)",
            values=self._lengths,
            cut=self._cut,
        )
