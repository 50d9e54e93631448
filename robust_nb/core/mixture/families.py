"""The M step: components of each covariance family from weighted rows, kept from collapsing."""

import numpy as np

from robust_nb._types import Array
from robust_nb.core.mixture.components import Components, Points, shape_of, weighted_median
from robust_nb.core.mixture.problem import Problem

# The families whose fit does not change with the columns' units. Two lie between "tied" and
# "full": covariances that are multiples of one another, and ones with the same correlations.
UNIT_FREE = ("diag", "tied", "proportional", "correlated", "full")
# Added to every variance, in working units, so that collinear columns can be factored.
RIDGE = 1e-8
# A variance computed as E[x^2] - mean^2 has a rounding error of 1e-16 of the squared mean. A floor
# of this share of the squared mean keeps that error under 0.1% of the variance.
_LOST_DIGITS = 1e-13
# Each covariance gains this share of the typical one, so that none collapses below a hundredth of
# the typical width.
COLLAPSE = 1e-4
# Rows with less weight than this in a component are left out of its moments.
NEGLIGIBLE = 1e-4
# How often one M step alternates between the shared covariance and each component's scale.
_TURNS = 3


def fit_components(
    problem: Problem, shares: Array, family: str, last: Components | None
) -> Components:
    """Fit to rows that belong to the components by `shares`, of shape (k, n).

    The `last` components, if any, predict the gaps.
    """
    shares = np.where(shares > NEGLIGIBLE, shares, 0)
    counts = shares.sum(axis=1) + NEGLIGIBLE
    weights = counts / counts.sum()
    means, variances, floor = _column_moments(problem, shares)
    if family in ("spherical", "diag"):
        variances += floor
        if family == "spherical":
            squares = problem.units**2
            variances = (variances * squares).mean(axis=1, keepdims=True) / squares
        return Components(weights, means, diagonals(variances))
    if last is None or not problem.points.gaps:
        last = Components(weights, means, diagonals(variances + floor))
    means, scatters = _full_moments(problem.points, shares, last)
    # A ridge relative to each variance keeps a very wide, flat component positive definite.
    scatters += diagonals(floor + RIDGE * np.einsum("kii->ki", scatters))
    if family == "full":
        return Components(weights, means, _steady_covariances(scatters, counts))
    return Components(weights, means, _one_shape(scatters, counts, family))


def parameter_count(family: str, k: int, d: int) -> int:
    """Count the free parameters: means, weights, the tail's share and covariances."""
    triangle = d * (d + 1) // 2
    own = {"spherical": 1, "diag": d, "tied": 0, "proportional": 1, "correlated": d}
    first = own[family] if family in ("spherical", "diag") else triangle
    return k * (d + 1) + first + (k - 1) * own.get(family, triangle)


def diagonals(variances: Array) -> Array:
    """Make a diagonal matrix of each row."""
    return variances[:, :, None] * np.eye(variances.shape[1])


def weighted_sums(points: Points, weights: Array, last: Components, j: int) -> tuple[Array, Array]:
    """Sum the offsets from component `j`, and their outer products. It also fills the gaps."""
    lost: Array | float = 0.0
    rows = np.flatnonzero(weights)
    if points.gaps:
        offsets = points.values - last.means[j]
        offsets, lost = last.shapes[j].fill_with_scatter(offsets, weights, points.gaps)
        offsets = offsets[rows]
    else:
        offsets = points.values[rows] - last.means[j]
    roots = np.sqrt(weights[rows])
    offsets *= roots[:, None]
    return roots @ offsets, offsets.T @ offsets + lost


def _column_moments(problem: Problem, shares: Array) -> tuple[Array, Array, Array]:
    """Give each component's means and variances, and a floor to add to the variances."""
    points = problem.points
    seen = shares @ ~points.gaps.missing if points.gaps else shares.sum(axis=1, keepdims=True)
    divisor = np.maximum(seen, NEGLIGIBLE)
    means = shares @ points.zeroed / divisor
    variances = np.maximum(shares @ points.squares / divisor - means**2, 0)
    floor = RIDGE + _LOST_DIGITS * means**2
    if problem.nugget is not None:
        floor += shares @ problem.nugget / divisor
    # A component that never sees a column takes that column's overall centre and scale.
    return means, np.where(seen > 0, variances, 1.0), floor


def _full_moments(points: Points, shares: Array, last: Components) -> tuple[Array, Array]:
    means, scatters = last.means.copy(), np.zeros_like(last.covariances)
    for j, share in enumerate(shares):
        shift, second = weighted_sums(points, share / max(share.sum(), NEGLIGIBLE), last, j)
        means[j] += shift
        scatters[j] = second - np.outer(shift, shift)
    return means, (scatters + scatters.transpose(0, 2, 1)) / 2


def _one_shape(scatters: Array, counts: Array, family: str) -> Array:
    """Fit one covariance that each component rescales: not at all, as a whole, or by column."""
    weights, variances = counts / counts.sum(), np.einsum("kii->ki", scatters)
    scales = np.ones_like(variances)
    if family == "correlated":
        scales = np.sqrt(variances)
    for _ in range(1 if family == "tied" else _TURNS):
        outer = scales[:, :, None] * scales[:, None, :]
        shape = _toward_diagonal(np.tensordot(weights, scatters / outer, 1), counts.sum())
        if family != "tied":
            sizes = np.tensordot(scatters / outer, shape_of(shape).precision, 2) / len(shape)
            scales *= np.sqrt(sizes + COLLAPSE * weighted_median(sizes, counts))[:, None]
    return shape * scales[:, :, None] * scales[:, None, :]


def _toward_diagonal(covariance: Array, count: Array) -> Array:
    """Shrink a pooled covariance towards its diagonal, if it rests on few rows.

    The shrinkage fades out between 4d and 8d rows, because it would blur exact linear relations.
    """
    d = len(covariance)
    share = d / (d + count) * np.clip(2 - count / (4 * d), 0, 1)
    return (1 - share) * covariance + share * np.diag(np.diag(covariance))


def _steady_covariances(scatters: Array, counts: Array) -> Array:
    """Shrink small components' covariances towards the pooled one, scaled to each one's size.

    The pooled covariance acts as a prior worth d rows. Past 4d rows that weight fades, since even a
    little of it would swamp the thin directions of an elongated component.
    """
    d = scatters.shape[1]
    shape = np.tensordot(counts / np.einsum("kii->k", scatters), scatters, 1)
    shape = _toward_diagonal(shape / np.trace(shape) * d, counts.sum())
    sizes = np.tensordot(scatters, shape_of(shape).precision, 2) / d
    prior = d * np.minimum(1, (4 * d / counts) ** 2)
    share = prior / (prior + counts)
    target = share * sizes + COLLAPSE * weighted_median(sizes, counts)
    return (1 - share)[:, None, None] * scatters + np.multiply.outer(target, shape)
