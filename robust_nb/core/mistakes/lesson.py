"""The rows from which the odds are learnt, and which of them the first fit takes for honest."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian
from robust_nb.core.mistakes.written import Written
from robust_nb.core.robust_scale import sorted_center_and_spread, sorted_columns

# The odds are learnt from this many rows, or this many a feature if that is more.
MOST_ROWS, ROWS_PER_FEATURE = 5_000, 25
# A cell is far if a Gaussian table has one so far out with this chance.
FAR_CHANCE = 0.05
# Rows without a far cell are a Gaussian body if they are this share of all, and if their cells'
# excess kurtosis averages less than the second figure beyond one standard error. Student's t with
# five degrees of freedom, cut off there, has 0.7.
BODY_SHARE, GAUSSIAN_KURTOSIS = 0.8, 0.1
# Rows enough to tell that.
_TESTED_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Lesson:
    """Rows in random order, with what the filter knows of them.

    Attributes
    ----------
    written : Written
    start : ndarray
        The working rows, with mistakes that are already known undone or made gaps.
    among, usable : ndarray of bool
        The rows that the filter left, and those of them that the first fit takes for honest.
    groups : ndarray of int
        The spared group of each row, or -1.
    guide : Gaussian
        A robust fit, from which to fill gaps.
    gaussian : bool
        Whether the usable rows are Gaussian, so that one plain component will do.
    total : int
        The rows of the table that these stand for.
    tailless : ndarray of bool
        The rows whose far cells are no sign of a long tail.
    """

    written: Written
    start: Array
    among: Mask
    usable: Mask
    groups: Index
    guide: Gaussian
    gaussian: bool
    total: int
    tailless: Mask | bool = False

    def shortened(self) -> "Lesson":
        """Keep as many rows as are worth their cost."""
        count = max(MOST_ROWS, ROWS_PER_FEATURE * self.start.shape[1])
        part = {
            name: getattr(self, name)[:count] for name in ("start", "among", "usable", "groups")
        }
        return replace(self, written=self.written[:count], **part)

    def narrowed(self) -> "Lesson":
        """Start from the Gaussian body, if the rows have one but for a few far cells.

        Such a body shows no sign of a long tail, so those cells must not teach the density one.
        """
        if not isinstance(self.guide, DenseGaussian) or self.groups.max() >= 0:
            return self
        view = self.guide.cell_view(self.start)
        errors = np.where(np.isnan(self.start), np.nan, view.cell_deviations)[
            :, ~self.guide.constant
        ]
        centre, spread = sorted_center_and_spread(
            sorted_columns(errors[self.usable][:_TESTED_ROWS])
        )
        if not (len(spread) and (spread > 0).all()):
            return self
        errors = np.nan_to_num((errors - centre) / spread)
        body = self.usable & (np.abs(errors).max(axis=1) < -ndtri(FAR_CHANCE / 2 / errors.size))
        if np.count_nonzero(body) < BODY_SHARE * np.count_nonzero(self.usable):
            return self
        squares = np.square(errors[body][:_TESTED_ROWS])
        seen = np.maximum(np.count_nonzero(squares, axis=0), 1)
        excess = seen * np.square(squares).sum(axis=0) / (squares.sum(axis=0) ** 2 + 1e-300) - 3
        if np.mean(np.abs(excess) - np.sqrt(24 / seen)) > GAUSSIAN_KURTOSIS:
            return self
        return replace(self, usable=body, gaussian=True, tailless=~body)
