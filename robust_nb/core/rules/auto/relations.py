"""The test for rows that breach an exact linear relation, such as a total."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import RelationCut
from robust_nb.core.gaussian.fitting import dense_gaussian
from robust_nb.core.gaussian.shapes import View
from robust_nb.core.precision import EXACT_RELATION
from robust_nb.core.robust_scale import quantiles
from robust_nb.rows import Moments

# A relation that more rows than this breach is no rule of the table.
MOST_BREACHES = 0.03
# Refits, each without the rows furthest from the last. The first may be bent by the breaches.
RELATION_STEPS = 3
# Fewer complete rows a feature than this can obey a relation by chance.
RELATION_ROWS_PER_FEATURE = 10
# A relation that 3% of the rows breach leaves residuals with a kurtosis of 33 or more. The fit's
# own error lowers that, but not to this. A Gaussian has 3.
BREACHED_KURTOSIS = 8.0
# A relation holds to this share of its column's deviation.
WIDEST_SLACK = 0.1


def may_hold(view: View, fitted: Mask) -> bool:
    """Screen by one fit: a column must have small residuals, or a few that outweigh the rest."""
    gaussian = view.gaussian
    if view.gaps or gaussian.nugget.any() or gaussian.constant.any():
        return True
    if (view.cell_errors < WIDEST_SLACK * np.sqrt(gaussian.column_variances)).any():
        return True
    squares = np.square(view.cell_deviations[fitted])
    return bool((np.einsum("ij,ij->j", squares, squares) > BREACHED_KURTOSIS * len(squares)).any())


def relation_cut(linear: Array, among: Mask, digits: Array) -> RelationCut | None:
    """Find the relations of the rows `among`. `digits` are the columns' last places.

    A relation holds when its residual is within one last place of each of its columns.
    """
    rows = linear[among & ~np.isnan(linear).any(axis=1)]
    if len(rows) < RELATION_ROWS_PER_FEATURE * linear.shape[1]:
        return None
    inner = rows
    for _ in range(RELATION_STEPS):
        squares = dense_gaussian(Moments.of(inner)).view(rows).squared_distance
        inner = rows[squares <= quantiles(squares, [1 - 3 * MOST_BREACHES])[0]]
    gaussian = dense_gaussian(Moments.of(inner))
    spread = np.sqrt(gaussian.column_variances)
    # One relation for each column that the others determine, without the terms that are noise.
    directions = gaussian.precision / np.diag(gaussian.precision)
    weights = np.abs(directions) * spread[:, None]
    directions = np.where(weights > 10 * EXACT_RELATION * spread, directions, 0.0)
    slack = np.maximum(digits @ np.abs(directions), 100 * EXACT_RELATION * spread)
    sizes = np.abs((rows - gaussian.mean) @ directions)
    holds = (np.mean(sizes > slack, axis=0) <= MOST_BREACHES) & (slack < WIDEST_SLACK * spread)
    holds &= np.diag(gaussian.precision) ** -0.5 < np.maximum(
        digits @ np.abs(directions) / 2, EXACT_RELATION * spread
    )
    if not holds.any():
        return None
    directions = directions[:, holds] / slack[holds]
    return RelationCut(2.0, directions, gaussian.mean @ directions)
