"""The rows from which the odds are learnt, and which of them the first fit takes for honest."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.fitting import dense_gaussian
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian
from robust_nb.core.mistakes.odds import Odds
from robust_nb.core.mistakes.written import Written
from robust_nb.core.robust_scale import sorted_center_and_spread, sorted_columns
from robust_nb.rows import Moments

# The odds are learnt from this many rows, or this many a feature if that is more.
MOST_ROWS, ROWS_PER_FEATURE = 5_000, 25
# A cell or a row is far if a Gaussian table has one so far out with this chance. They are measured
# from a fit without the furthest rows, which are the second share.
FAR_CHANCE, SUSPECTS = 0.05, 0.1
# The other rows are a Gaussian body if they are this share of all, and if their cells'
# excess kurtosis averages less than the second figure beyond one standard error. Student's t with
# five degrees of freedom, cut off there, has 0.7.
BODY_SHARE, GAUSSIAN_KURTOSIS = 0.8, 0.1
# A spread from the quartiles of n rows is as sure as one from the squares of this share of them.
QUARTILE_EFFICIENCY = 0.37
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
    pooled : Odds or None
        Those of the whole table, if these rows are one level of it.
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
    pooled: Odds | None = None
    tailless: Mask | bool = False

    def shortened(self) -> "Lesson":
        """Keep as many rows as are worth their cost."""
        count = max(MOST_ROWS, ROWS_PER_FEATURE * self.start.shape[1])
        part = {
            name: getattr(self, name)[:count] for name in ("start", "among", "usable", "groups")
        }
        return replace(self, written=self.written[:count], **part)

    def narrowed(self) -> "Lesson":
        """Start from the Gaussian body, if the rows have one but for a few far cells or rows.

        Such a body shows no sign of a long tail, so those must not teach the density one.
        """
        guide, usable = self.guide, self.usable
        if not isinstance(guide, DenseGaussian) or self.groups.max() >= 0:
            return self
        # A few like mistakes hide one another in any fit that holds them.
        view = guide.view(self.start)
        rows, distance = view.filled, view.distance
        central = usable & (distance <= np.quantile(distance[usable], 1 - SUSPECTS))
        core = dense_gaussian(Moments.of(rows, central), guide.nugget).cell_view(rows)
        # Rows that a fit lacks lie further out by this factor, in squares and in single cells.
        count = np.count_nonzero(central)
        unseen = np.where(central, 1, (count + 1) / max(count - rows.shape[1] - 2, 1))[:, None]
        cells = np.where(np.isnan(self.start), np.nan, core.cell_deviations / unseen)
        errors = _standardised(cells[:, ~guide.constant], usable)
        roots = _standardised(np.cbrt(core.squared_distance[:, None] / unseen), usable)
        if errors is None or roots is None:
            return self
        freedom = max(QUARTILE_EFFICIENCY * min(int(count), _TESTED_ROWS), 1)
        far_cell, far_row = -stdtrit(freedom, FAR_CHANCE / np.array([2 * errors.size, len(roots)]))
        body = usable & (np.abs(errors).max(axis=1) < far_cell) & (roots[:, 0] < far_row)
        if body.sum() < BODY_SHARE * usable.sum() or not _is_gaussian(errors[body]):
            return self
        return replace(self, usable=body, gaussian=True, tailless=~body)


def _standardised(values: Array, usable: Mask) -> Array | None:
    """Give robust scores with 0 for gaps, or None if a column is mostly one value."""
    centre, spread = sorted_center_and_spread(sorted_columns(values[usable][:_TESTED_ROWS]))
    return np.nan_to_num((values - centre) / spread) if len(spread) and (spread > 0).all() else None


def _is_gaussian(errors: Array) -> bool:
    squares = np.square(errors[:_TESTED_ROWS])
    seen = np.maximum(np.count_nonzero(squares, axis=0), 1)
    excess = seen * np.square(squares).sum(axis=0) / (squares.sum(axis=0) ** 2 + 1e-300) - 3
    return bool(np.mean(np.abs(excess) - np.sqrt(24 / seen)) <= GAUSSIAN_KURTOSIS)
