"""The M step: components of each covariance type from weighted rows, kept from collapsing."""

import numpy as np

from robust_nb._types import Array
from robust_nb.core.mixture.density import Cells, Gaussians, fill_gaps, whitener
from robust_nb.core.mixture.limits import COLLAPSE, NEGLIGIBLE, RIDGE, ROUNDING


def estimate(
    cells: Cells, shares: Array, kind: str, grain: Array, scale: Array, last: Gaussians | None
) -> Gaussians:
    """Fit components to rows that belong to them by `shares`, of shape (k, n).

    `grain` is each column's rounding variance, and `scale` its unit. The `last` components,
    if any, predict the gaps.
    """
    counts = shares.sum(axis=1) + NEGLIGIBLE
    weights = counts / counts.sum()
    means, variances = _column_moments(cells, shares)
    floor = grain + RIDGE + ROUNDING * means**2
    if kind in ("spherical", "diag"):
        variances = _steady_variances(variances + floor, counts)
        if kind == "spherical":
            variances = (variances * scale**2).mean(axis=1, keepdims=True) / scale**2
        return Gaussians(weights, means, _diagonals(variances))
    if last is None:
        last = Gaussians(weights, means, _diagonals(variances + floor))
    means, scatters = _full_moments(cells, shares, means, last)
    # A ridge relative to each variance keeps a very wide, flat component positive definite.
    scatters += _diagonals(floor + RIDGE * np.einsum("kii->ki", scatters))
    if kind == "tied":
        pooled = _toward_diagonal(np.tensordot(weights, scatters, 1), counts.sum())
        return Gaussians(weights, means, np.repeat(pooled[None], len(means), axis=0))
    return Gaussians(weights, means, _steady_covariances(scatters, counts))


def parameter_count(kind: str, k: int, d: int) -> int:
    """Count the free parameters: means, weights, the tail's share and covariances."""
    triangle = d * (d + 1) // 2
    return (
        k * (d + 1) + {"spherical": k, "diag": k * d, "tied": triangle, "full": k * triangle}[kind]
    )


def typical(values: Array, weights: Array) -> Array:
    """Give the weighted median down the first axis."""
    return np.quantile(values, 0.5, axis=0, weights=weights, method="inverted_cdf")


def _diagonals(variances: Array) -> Array:
    return variances[:, :, None] * np.eye(variances.shape[1])


def _column_moments(cells: Cells, shares: Array) -> tuple[Array, Array]:
    shares = np.where(shares > NEGLIGIBLE, shares, 0)
    seen = shares @ ~cells.missing if cells.has_gaps else shares.sum(axis=1, keepdims=True)
    divisor = np.maximum(seen, NEGLIGIBLE)
    means = shares @ cells.zeroed / divisor
    variances = np.maximum(shares @ cells.squares / divisor - means**2, 0)
    # A component that never sees a column takes that column's overall centre and scale.
    return means, np.where(seen > 0, variances, 1.0)


def _full_moments(
    cells: Cells, shares: Array, centres: Array, last: Gaussians
) -> tuple[Array, Array]:
    means = (last.means if cells.has_gaps else centres).copy()
    scatters = np.zeros_like(last.covariances)
    for j, share in enumerate(shares):
        rows = np.flatnonzero(share > NEGLIGIBLE)
        weights = share[rows] / share[rows].sum()
        residuals = cells.values[rows]
        residuals -= means[j]
        if cells.has_gaps:
            scatters[j] = fill_gaps(residuals, last.whiteners[j], weights)[1]
            shift = weights @ residuals
            means[j] += shift
            residuals -= shift
        residuals *= np.sqrt(weights)[:, None]
        scatters[j] += residuals.T @ residuals
    return means, (scatters + scatters.transpose(0, 2, 1)) / 2


def _borrowed(count: Array, d: int) -> Array:
    """Give the share of a covariance that comes from its target.

    The target is worth d rows while the rows are too few for a covariance. Past 4d rows it
    fades, since even a little of it would swamp the thin directions of a long component.
    """
    prior = d * np.minimum(1, (4 * d / count) ** 2)
    return prior / (prior + count)


def _toward_diagonal(covariance: Array, count: Array) -> Array:
    share = _borrowed(count, len(covariance))
    return (1 - share) * covariance + share * np.diag(np.diag(covariance))


def _steady_variances(variances: Array, counts: Array) -> Array:
    """Pull small components toward the common shape, each at its own size."""
    shape = counts @ (variances / variances.sum(axis=1, keepdims=True))
    return _blend(variances, shape, (variances / shape).mean(axis=1), counts, 2)


def _steady_covariances(scatters: Array, counts: Array) -> Array:
    """Pull small components toward the common shape, each at its own size."""
    d = scatters.shape[1]
    shape = np.tensordot(counts / np.einsum("kii->k", scatters), scatters, 1)
    shape = _toward_diagonal(shape, counts.sum())
    white = whitener(shape)
    return _blend(scatters, shape, np.tensordot(scatters, white @ white.T, 2) / d, counts, d)


def _blend(own: Array, shape: Array, sizes: Array, counts: Array, d: int) -> Array:
    share = _borrowed(counts, d)
    target = share * sizes + COLLAPSE * typical(sizes, counts)
    return np.einsum("k,k...->k...", 1 - share, own) + np.multiply.outer(target, shape)
