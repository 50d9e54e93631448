"""The tight core of a heavy-tailed sample, by concentration steps as in the MCD.

Rejection wants a careful fit and ranking an aggressive one. The core ranks the rows and points
out suspects; it never decides a verdict.
"""

from dataclasses import replace

import numpy as np

from robust_nb._types import Mask
from robust_nb.core.fences import tail_weight
from robust_nb.core.fitting import dense_frame, is_tall
from robust_nb.core.frame import DenseFrame, View
from robust_nb.core.thresholds import filter as limits
from robust_nb.rows import Moments


def tight_core(view: View, kept: Mask, among: Mask, *, ranking: bool) -> DenseFrame | None:
    """Fit the most central of the rows `among`; None if the kept ones are light-tailed or few.

    A core for `ranking` is shrunk towards its diagonal, and counts rare levels as strange.
    """
    width = len(view.frame.mean)
    size = int(limits.CORE_SHARE * among.sum())
    if not isinstance(view.frame, DenseFrame) or not is_tall(size, width):
        return None
    if tail_weight(np.sqrt(view.squared_radius[kept]), width) < limits.HEAVY_TAIL:
        return None
    shrinkage = limits.RANKING_SHRINKAGE if ranking else 0.0
    blur = view.frame.blur * (limits.CORE_FLOOR if ranking else 1.0)
    # A column that is constant in the core still varies among the kept rows.
    least = limits.CORE_FLOOR * view.frame.column_variances + blur
    rows = central = view.filled[among]
    for _ in range(limits.CORE_STEPS):
        frame = dense_frame(Moments.of(central))
        frame = replace(frame, blur=least + shrinkage * frame.column_variances)
        squares = frame.squared_distance(rows)
        # Ties stay together, so that the order of the rows decides nothing.
        central = rows[squares <= np.partition(squares, size)[size]]
    return frame
