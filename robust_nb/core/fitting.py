"""Fitting a frame to an in-memory sample that may have gaps."""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array
from robust_nb.core.frame import DenseFrame, Frame, SubspaceFrame, has_gaps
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


def fit_frame(sample: Array, tall: bool, blur: Array, start: Frame | None = None) -> Frame:
    """Fit by maximum likelihood, with EM over the gaps. `start` only saves EM steps."""
    gaps = np.isnan(sample) if has_gaps(sample) else None
    if gaps is None:
        return dense_frame(Moments.of(sample), blur) if tall else _subspace_frame(sample, blur)
    if not tall:
        return _subspace_em(sample, gaps, blur, start)
    width = sample.shape[1]
    if not isinstance(start, DenseFrame):
        mean, variances = _observed_moments(sample, gaps)
        start = DenseFrame(mean, len(sample), blur, np.diag(variances))
    frame = replace(start, blur=np.zeros(width))
    for _ in range(limits.GAP_STEPS):
        before, frame = frame, dense_frame(expected_moments(frame, sample), frame.blur)
        spread = np.sqrt(np.diag(frame.covariance) + limits.VARIANCE_FLOOR)
        change = np.abs(frame.covariance - before.covariance) / np.outer(spread, spread)
        if change.max() < limits.GAP_TOLERANCE:
            break
    return replace(frame, blur=blur)


def dense_frame(moments: Moments, blur: Array | None = None) -> DenseFrame:
    """Make a frame from moments."""
    blur = np.zeros(len(moments.mean)) if blur is None else blur
    return DenseFrame(moments.mean, moments.count, blur, moments.covariance)


def expected_moments(frame: DenseFrame | None, block: Array) -> Moments:
    """Give the moments that the rows would have without gaps: EM's expectation step."""
    if frame is None or not has_gaps(block):
        return Moments.of(block)
    filled, lost = frame.fill_with_doubt(block, np.ones(len(block)))
    moments = Moments.of(filled)
    return replace(moments, scatter=moments.scatter + (lost + lost.T) / 2)


def draw_gaps(frame: Frame, rows: Array, rng: np.random.Generator) -> Array:
    """Fill gaps by random draws, for tests that expectations would fool by being too narrow."""
    if not has_gaps(rows):
        return rows
    noise = rng.standard_normal(rows.shape)
    if isinstance(frame, SubspaceFrame):
        noise *= np.sqrt(frame.noise)
        noise += rng.standard_normal((len(rows), len(frame.variances))) @ frame.loadings.T
    else:
        noise = noise @ np.linalg.inv(frame.whitener)
    return frame.fill(rows - noise) + noise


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


def with_observed_variances(frame: Frame, sample: Array) -> Frame:
    """Match a wide fit's variances to the observed cells: filled ones are always too narrow."""
    if not isinstance(frame, SubspaceFrame) or not has_gaps(sample):
        return frame
    missed = _observed_moments(sample, np.isnan(sample))[1] - frame.column_variances
    return replace(frame, noise=frame.noise + np.maximum(missed, -frame.noise / 2))


def _observed_moments(sample: Array, gaps: np.ndarray) -> tuple[Array, Array]:
    seen = np.maximum(np.count_nonzero(~gaps, axis=0), 1)
    mean = np.nansum(sample, axis=0) / seen
    return mean, np.nansum((sample - mean) ** 2, axis=0) / np.maximum(seen - 1, 1)


def _subspace_frame(sample: Array, blur: Array, gaps: np.ndarray | None = None) -> SubspaceFrame:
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
    return SubspaceFrame(mean, rows, blur, axes, variances + blur @ axes**2 + floor, noise + floor)


def _subspace_em(
    sample: Array, gaps: np.ndarray, blur: Array, start: Frame | None
) -> SubspaceFrame:
    filled = (
        start.fill(sample) if start else np.where(gaps, _observed_moments(sample, gaps)[0], sample)
    )
    for _ in range(0 if start else limits.SUBSPACE_GAP_STEPS):
        filled = _subspace_frame(filled, blur, gaps).fill(sample)
    frame = _subspace_frame(filled, blur, gaps)
    if not is_gappy(sample):
        return frame
    # Expectations would shrink the axes' variances. The seed is fixed, so a fit is repeatable.
    drawn = _subspace_frame(draw_gaps(frame, sample, np.random.default_rng(0)), blur)
    return replace(drawn, mean=frame.mean)
