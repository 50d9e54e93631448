"""Fitting a gaussian to an in-memory sample that may have gaps."""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, LowRankGaussian, has_gaps
from robust_nb.core.thresholds import filter as limits
from robust_nb.rows import Moments


def is_tall(rows: int, columns: int) -> bool:
    """Say whether a table of this shape supports a full covariance."""
    enough = rows > limits.DENSE_ROWS_PER_FEATURE * columns or columns == 1
    return enough and columns <= limits.MAX_DENSE_FEATURES


def is_gappy(sample: Array) -> bool:
    """Say whether some column lacks so many cells that expectations cannot stand in for them."""
    return has_gaps(sample) and bool(np.isnan(sample).mean(axis=0).max() > limits.GAPPY_SHARE)


def subspace_size(rows: int, columns: int) -> int:
    """Give the number of principal axes that this many rows support."""
    return max(min(rows // limits.SUBSPACE_ROWS_PER_AXIS, limits.MAX_SUBSPACE_AXES, columns - 1), 1)


def fit_gaussian(sample: Array, tall: bool, blur: Array, start: Gaussian | None = None) -> Gaussian:
    """Fit by maximum likelihood, with EM over the gaps. `start` only saves EM steps."""
    gaps = np.isnan(sample) if has_gaps(sample) else None
    if gaps is None:
        return (
            dense_gaussian(Moments.of(sample), blur) if tall else _subspace_gaussian(sample, blur)
        )
    if not tall:
        return _subspace_em(sample, gaps, blur, start)
    width = sample.shape[1]
    if not isinstance(start, DenseGaussian):
        mean, variances = _observed_moments(sample, gaps)
        start = DenseGaussian(mean, len(sample), blur, np.diag(variances))
    gaussian = replace(start, blur=np.zeros(width))
    for _ in range(limits.GAP_STEPS):
        before, gaussian = (
            gaussian,
            dense_gaussian(expected_moments(gaussian, sample), gaussian.blur),
        )
        spread = np.sqrt(np.diag(gaussian.covariance) + limits.VARIANCE_FLOOR)
        change = np.abs(gaussian.covariance - before.covariance) / np.outer(spread, spread)
        if change.max() < limits.GAP_TOLERANCE:
            break
    return replace(gaussian, blur=blur)


def dense_gaussian(moments: Moments, blur: Array | None = None) -> DenseGaussian:
    """Make a gaussian from moments."""
    blur = np.zeros(len(moments.mean)) if blur is None else blur
    return DenseGaussian(moments.mean, moments.count, blur, moments.covariance)


def expected_moments(gaussian: DenseGaussian | None, block: Array) -> Moments:
    """Give the moments that the rows would have without gaps: EM's expectation step."""
    if gaussian is None or not has_gaps(block):
        return Moments.of(block)
    filled, lost = gaussian.fill_with_doubt(block, np.ones(len(block)))
    moments = Moments.of(filled)
    return replace(moments, scatter=moments.scatter + (lost + lost.T) / 2)


def draw_gaps(gaussian: Gaussian, rows: Array, rng: np.random.Generator) -> Array:
    """Fill gaps by random draws, for tests that expectations would fool by being too narrow."""
    if not has_gaps(rows):
        return rows
    noise = rng.standard_normal(rows.shape)
    if isinstance(gaussian, LowRankGaussian):
        noise *= np.sqrt(gaussian.noise)
        noise += rng.standard_normal((len(rows), len(gaussian.variances))) @ gaussian.loadings.T
    else:
        noise = noise @ np.linalg.inv(gaussian.whitener)
    return gaussian.fill(rows - noise) + noise


def principal_axes(centred: Array, count: int) -> tuple[Array, Array]:
    """Give the leading variances and (d, count) axes through the smaller Gram matrix."""
    rows, columns = centred.shape
    count = min(count, rows, columns)
    gram = centred @ centred.T if rows < columns else centred.T @ centred
    values, vectors = np.linalg.eigh(gram)
    values, axes = np.maximum(values[::-1][:count], 0), vectors[:, ::-1][:, :count]
    if rows < columns:
        # QR, since the axes past the rank would otherwise be scaled-up rounding errors.
        axes = np.linalg.qr(centred.T @ axes)[0]
    return values / max(rows - 1, 1), np.ascontiguousarray(axes)


def with_observed_variances(gaussian: Gaussian, sample: Array) -> Gaussian:
    """Match a wide fit's variances to the observed cells: filled ones are always too narrow."""
    if not isinstance(gaussian, LowRankGaussian) or not has_gaps(sample):
        return gaussian
    missed = _observed_moments(sample, np.isnan(sample))[1] - gaussian.column_variances
    return replace(gaussian, noise=gaussian.noise + np.maximum(missed, -gaussian.noise / 2))


def _observed_moments(sample: Array, gaps: np.ndarray) -> tuple[Array, Array]:
    seen = np.maximum(np.count_nonzero(~gaps, axis=0), 1)
    mean = np.nansum(sample, axis=0) / seen
    return mean, np.nansum((sample - mean) ** 2, axis=0) / np.maximum(seen - 1, 1)


def _subspace_gaussian(
    sample: Array, blur: Array, gaps: np.ndarray | None = None
) -> LowRankGaussian:
    rows, columns = sample.shape
    mean = sample.mean(axis=0)
    centred = sample - mean
    variances, axes = principal_axes(centred, subspace_size(rows, columns))
    floor = limits.VARIANCE_FLOOR * max(variances[0], 1.0)
    centred -= centred @ axes @ axes.T
    seen = rows if gaps is None else np.count_nonzero(~gaps, axis=0)
    noise = np.einsum("ij,ij->j", centred, centred) / np.maximum(seen - 1, 1)
    # One more row's worth of the pooled noise, so that no column's variance collapses.
    varies = np.ptp(sample, axis=0) > limits.VARIANCE_FLOOR
    noise += (noise.mean() - noise) / rows * (noise < noise.mean()) * varies
    return LowRankGaussian(
        mean, rows, blur, axes, variances + blur @ axes**2 + floor, noise + floor
    )


def _subspace_em(
    sample: Array, gaps: np.ndarray, blur: Array, start: Gaussian | None
) -> LowRankGaussian:
    filled = (
        start.fill(sample) if start else np.where(gaps, _observed_moments(sample, gaps)[0], sample)
    )
    for _ in range(0 if start else limits.SUBSPACE_GAP_STEPS):
        filled = _subspace_gaussian(filled, blur, gaps).fill(sample)
    gaussian = _subspace_gaussian(filled, blur, gaps)
    if not is_gappy(sample):
        return gaussian
    # Expectations would shrink the axes' variances. The seed is fixed, so a fit is repeatable.
    drawn = _subspace_gaussian(draw_gaps(gaussian, sample, np.random.default_rng(0)), blur)
    return replace(drawn, mean=gaussian.mean)
