"""The tight core of a heavy-tailed sample, by concentration steps as in the MCD.

Rejection wants a careful fit and ranking an aggressive one. The core ranks the rows and points
out suspects; it never decides a verdict.
"""

from dataclasses import replace

import numpy as np

from robust_nb._types import Mask
from robust_nb.core.gaussian.fitting import dense_gaussian, is_tall
from robust_nb.core.gaussian.shapes import DenseGaussian, View
from robust_nb.core.rules.auto.fences import tail_weight
from robust_nb.core.thresholds import filter as limits
from robust_nb.rows import Moments


def tight_core(view: View, kept: Mask, among: Mask, *, ranking: bool) -> DenseGaussian | None:
    """Fit the most central of the rows `among`; None if the kept ones are light-tailed or few.

    A core for `ranking` is shrunk towards its diagonal, and counts rare levels as strange.
    """
    width = len(view.gaussian.mean)
    size = int(limits.CORE_SHARE * among.sum())
    if not isinstance(view.gaussian, DenseGaussian) or not is_tall(size, width):
        return None
    if tail_weight(np.sqrt(view.squared_radius[kept]), width) < limits.HEAVY_TAIL:
        return None
    shrinkage = limits.RANKING_SHRINKAGE if ranking else 0.0
    blur = view.gaussian.blur * (limits.CORE_FLOOR if ranking else 1.0)
    # A column that is constant in the core still varies among the kept rows.
    least = limits.CORE_FLOOR * view.gaussian.column_variances + blur
    rows = central = view.filled[among]
    for _ in range(limits.CORE_STEPS):
        gaussian = dense_gaussian(Moments.of(central))
        gaussian = replace(gaussian, blur=least + shrinkage * gaussian.column_variances)
        squares = gaussian.squared_distance(rows)
        # Ties stay together, so that the order of the rows decides nothing.
        central = rows[squares <= np.partition(squares, size)[size]]
    return gaussian
