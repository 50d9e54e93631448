"""Fitting a Gaussian to an in-memory sample that may have gaps."""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.gaps import Gaps, has_gaps
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, LowRankGaussian
from robust_nb.core.precision import VARIANCE_FLOOR
from robust_nb.rows import Moments

# The widest table with a full covariance: one eigendecomposition takes about a second.
MAX_DENSE_FEATURES = 2_000
# With fewer rows a feature than this, a left-out row's squared distance is more than doubled
# (by n / (n - d)), so the fit moves to a subspace and the distance from it.
DENSE_ROWS_PER_FEATURE = 2
# Rows a subspace dimension, and the most dimensions: the usual n >= 5 d advice for the MCD.
SUBSPACE_ROWS_PER_AXIS = 5
MAX_SUBSPACE_AXES = 20

# Filling gaps and refitting alternate until no entry of the correlation matrix moves by more
# than this, far under its sampling error in 20,000 rows, or for this many steps.
GAP_TOLERANCE = 1e-3
GAP_STEPS = 40
# Wide fits stop early: further steps only fit the noise axes to the filled cells.
SUBSPACE_GAP_STEPS = 3
# Up to this share of a column, filled cells narrow its quartiles by at most a quarter, and
# expectations keep groups sharp. Beyond it the tests see random draws instead.
GAPPY_SHARE = 0.2


def is_tall(rows: int, columns: int) -> bool:
    """Say whether a table of this shape supports a full covariance."""
    enough = rows > DENSE_ROWS_PER_FEATURE * columns or columns == 1
    return enough and columns <= MAX_DENSE_FEATURES


def is_gappy(sample: Array) -> bool:
    """Say whether some column lacks so many cells that expectations cannot stand in for them."""
    return has_gaps(sample) and bool(np.isnan(sample).mean(axis=0).max() > GAPPY_SHARE)


def subspace_size(rows: int, columns: int) -> int:
    """Give the number of principal axes that this many rows support."""
    return max(min(rows // SUBSPACE_ROWS_PER_AXIS, MAX_SUBSPACE_AXES, columns - 1), 1)


def fit_gaussian(
    sample: Array, tall: bool, blur: Array, start: Gaussian | None = None, steps: int = GAP_STEPS
) -> Gaussian:
    """Fit by maximum likelihood, with at most `steps` of EM over the gaps, from `start` on."""
    if not has_gaps(sample):
        return dense_gaussian(Moments.of(sample), blur) if tall else _low_rank(sample, blur)
    missing = np.isnan(sample)
    if not tall:
        return _low_rank_em(sample, missing, blur, start)
    if not isinstance(start, DenseGaussian):
        mean, variances = _observed_moments(sample, missing)
        start = DenseGaussian(mean, len(sample), blur, np.diag(variances))
    gappy = missing.any(axis=1)
    complete, rows, gaps = Moments.of(sample[~gappy]), sample[gappy], Gaps(missing[gappy])
    gaussian = replace(start, blur=np.zeros(len(blur)))
    for _ in range(steps):
        before = gaussian.covariance
        gaussian = dense_gaussian(complete + expected_moments(gaussian, rows, gaps))
        spread = np.sqrt(gaussian.column_variances + VARIANCE_FLOOR)
        if np.max(np.abs(gaussian.covariance - before) / np.outer(spread, spread)) < GAP_TOLERANCE:
            break
    return replace(gaussian, blur=blur)


def dense_gaussian(moments: Moments, blur: Array | None = None) -> DenseGaussian:
    """Make a gaussian from moments."""
    blur = np.zeros(len(moments.mean)) if blur is None else blur
    return DenseGaussian(moments.mean, moments.count, blur, moments.covariance)


def expected_moments(
    gaussian: DenseGaussian | None, block: Array, gaps: Gaps | None = None
) -> Moments:
    """Give the moments that the rows would have without gaps: EM's expectation step."""
    if gaussian is None or not has_gaps(block):
        return Moments.of(block)
    filled, lost = gaussian.fill_with_scatter(block, np.ones(len(block)), gaps)
    moments = Moments.of(filled)
    return replace(moments, scatter=moments.scatter + (lost + lost.T) / 2)


def draw_gaps(
    gaussian: Gaussian, rows: Array, rng: np.random.Generator, gaps: Gaps | None = None
) -> Array:
    """Fill gaps by random draws, for tests that expectations would fool by being too narrow."""
    if not has_gaps(rows):
        return rows
    noise = rng.standard_normal(rows.shape)
    if isinstance(gaussian, LowRankGaussian):
        noise *= np.sqrt(gaussian.noise)
        noise += rng.standard_normal((len(rows), len(gaussian.variances))) @ gaussian.loadings.T
    else:
        noise = noise @ np.linalg.inv(gaussian.whitener)
    return gaussian.fill(rows - noise, gaps) + noise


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


def _low_rank(sample: Array, blur: Array, gaps: np.ndarray | None = None) -> LowRankGaussian:
    rows, columns = sample.shape
    mean = sample.mean(axis=0)
    centred = sample - mean
    variances, axes = principal_axes(centred, subspace_size(rows, columns))
    floor = VARIANCE_FLOOR * max(variances[0], 1.0)
    centred -= centred @ axes @ axes.T
    seen = rows if gaps is None else np.count_nonzero(~gaps, axis=0)
    noise = np.einsum("ij,ij->j", centred, centred) / np.maximum(seen - 1, 1)
    # One more row's worth of the pooled noise, so that no column's variance collapses.
    varies = np.ptp(sample, axis=0) > VARIANCE_FLOOR
    noise += (noise.mean() - noise) / rows * (noise < noise.mean()) * varies
    return LowRankGaussian(
        mean, rows, blur, axes, variances + blur @ axes**2 + floor, noise + floor
    )


def _low_rank_em(
    sample: Array, gaps: np.ndarray, blur: Array, start: Gaussian | None
) -> LowRankGaussian:
    filled = (
        start.fill(sample) if start else np.where(gaps, _observed_moments(sample, gaps)[0], sample)
    )
    for _ in range(0 if start else SUBSPACE_GAP_STEPS):
        filled = _low_rank(filled, blur, gaps).fill(sample)
    gaussian = _low_rank(filled, blur, gaps)
    if not is_gappy(sample):
        return gaussian
    # Expectations would shrink the axes' variances. The seed is fixed, so a fit is repeatable.
    drawn = _low_rank(draw_gaps(gaussian, sample, np.random.default_rng(0)), blur)
    return replace(drawn, mean=gaussian.mean)
