"""What the filter records about each round."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from robust_nb._types import Array, Mask
from robust_nb.core.robust_scale import center_and_spread

LEADING_EIGENVALUES = 5
HISTOGRAM_BINS = 60
# Rows past this many limits share the end bins, so that gross ones cannot flatten the picture.
HISTOGRAM_REACH = 3.0


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Eigenvalues of a round's covariance, relative to the clean one.

    Attributes
    ----------
    leading : ndarray
        Up to `LEADING_EIGENVALUES`, largest first.
    smallest : float
        Falls below 1 when contamination shrinks a variance.
    clean_level : float
        Where the largest would stand on clean data.
    """

    leading: Array
    smallest: float
    clean_level: float

    @classmethod
    def of(cls, ascending: Array, clean_level: float) -> "Spectrum":
        """Keep both ends of a full spectrum."""
        return cls(ascending[::-1][:LEADING_EIGENVALUES], float(ascending[0]), clean_level)


@dataclass(frozen=True, eq=False)
class Histogram:
    """Rows along what a round inspected. The end bins also hold all that lies beyond them.

    Attributes
    ----------
    edges : ndarray, shape (bins + 1,)
    kept, removed : ndarray, shape (bins,)
        Rows that survived the round, and rows that it removed.
    expected : ndarray, shape (bins,)
        Counts under a Gaussian with the survivors' centre and spread.
    """

    edges: Array
    kept: Array
    removed: Array
    expected: Array

    @classmethod
    def of(cls, values: Array, removed: Mask, limit: float) -> "Histogram":
        """Bin the values of the rows that entered a round."""
        reach = HISTOGRAM_REACH * limit if np.isfinite(limit) else np.inf
        values = np.clip(values, -reach, reach)
        # Equal values, however large, still need bins of some width.
        width = max(np.ptp(values), 1e-9 * np.abs(values).max()) or 1.0
        edges = np.linspace(
            values.min(), max(values.min() + width, values.max()), HISTOGRAM_BINS + 1
        )
        middle, spread = center_and_spread(values[~removed])
        spread = max(spread, (edges[1] - edges[0]) / HISTOGRAM_BINS)
        span = (edges[0], edges[-1])
        kept, gone = (np.histogram(values[m], HISTOGRAM_BINS, span)[0] for m in (~removed, removed))
        expected = np.diff(ndtr((edges - middle) / spread)) * kept.sum()
        return cls(edges, kept.astype(float), gone.astype(float), expected)


@dataclass(frozen=True, eq=False)
class Round:
    """One look at the kept rows. A fit's last round removes nothing unless the budget ran out.

    Attributes
    ----------
    stage : {"prune", "filter"}
    test : str
        What `statistic` measures, in a few plain words.
    statistic, threshold : float
        The filter goes on while the statistic exceeds the threshold.
    axis : str
        What the histogram's axis measures, with its unit.
    cut : float
        Where the round cut on that axis; NaN if it did not.
    two_sided : bool
        Whether rows below ``-cut`` went too.
    removed : int
    histogram : Histogram
    spectrum : Spectrum or None
        None only until the final covariance is known; never in a finished result.
    direction : ndarray or None
        Unit vector over features. None when the round inspected a distance.
    separation : float
        Gap between the medians of the removed and the surviving rows on that axis, in the
        survivors' standard deviations. NaN if nothing was removed.
    cluster : int
        The mixture component that the round belongs to; 0 without a mixture.
    reason : str
        What the removed rows are, as a phrase.
    """

    stage: str
    test: str
    statistic: float
    threshold: float
    axis: str
    cut: float
    two_sided: bool
    removed: int
    histogram: Histogram
    spectrum: Spectrum | None
    direction: Array | None
    separation: float = np.nan
    cluster: int = 0
    reason: str = ""
