"""Fitting a Gaussian to an in-memory sample that may have gaps."""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.exact import Relations, find_relations
from robust_nb.core.gaussian.gaps import Gaps, has_gaps, observed_moments
from robust_nb.core.gaussian.gram import Gram, unit_axes
from robust_nb.core.gaussian.shapes import (
    DenseGaussian,
    Gaussian,
    LowRankGaussian,
    View,
    squared_lengths,
)
from robust_nb.core.precision import VARIANCE_FLOOR
from robust_nb.rows import Moments
from robust_nb.rows.moments import Span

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
# Nor may any column's unexplained variance move by this share: correlations near 1 hide that.
NOISE_TOLERANCE = 0.02
# Steps that show which columns to search for exact relations.
SCOUTING_STEPS = 8
# Through gaps the likelihood has no maximum: any k columns that at most k rows have together fit
# exactly. A column seen in m of n rows, regressed on p others, shows 1 - p / m of its noise, and
# errs on a new row by 1 + p / m. Adding 2 p (1 - m / n) rows of that noise restores the ratio of a
# complete table, to first order, so that limits for n complete rows hold for new ones.
DOUBT_ROWS = 2.0
# Columns that are nearly collinear where a third is seen can predict anything where it is not. So
# a filled cell stays among its column's cells, or within this many of their deviations: enough to
# restore a Gaussian column of which only the top tenth was seen.
FILL_REACH = 10.0
# A start from other rows may rest on a relation that these rows break. It then fills wildly, and EM
# is slow to recover. A variance of this many times that of the column's cells means a new start.
MISLED = 3.0
# Wide fits need few steps, since the many cells of a row fix its few factors.
# Each leaves about a row's missing share of its error, and they end once this much is left.
SUBSPACE_GAP_STEPS, SUBSPACE_GAP_ERROR = 4, 0.005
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
    sample: Array, tall: bool, nugget: Array, start: Gaussian | None = None, steps: int = GAP_STEPS
) -> Gaussian:
    """Fit the moments, with at most `steps` of EM over the gaps, from `start` on."""
    if not has_gaps(sample):
        return dense_gaussian(Moments.of(sample), nugget) if tall else _low_rank(sample, nugget)
    missing = np.isnan(sample)
    if not tall:
        return _low_rank_em(sample, missing, nugget, start)
    return replace(_dense_em(sample, missing, start, steps), nugget=nugget)


def _dense_em(sample: Array, missing: Mask, start: Gaussian | None, steps: int) -> DenseGaussian:
    """Alternate filling and refitting. EM only creeps towards an exact relation, so it is told."""
    width, gappy = sample.shape[1], missing.any(axis=1)
    complete, rows, gaps = Moments.of(sample[~gappy]), sample[gappy], Gaps(missing[gappy])
    doubt = DOUBT_ROWS * (width - 1) * missing.mean(axis=0)
    mean, variances = observed_moments(sample, missing)
    seen, reach = Span.of(sample), FILL_REACH * np.sqrt(variances + VARIANCE_FLOOR)
    span = seen + Span(mean - reach, mean + reach)

    def improve(gaussian: DenseGaussian, relations: Relations, steps: int) -> DenseGaussian:
        gaussian = relations.imposed_on(gaussian)
        for _ in range(steps):
            last, moments = gaussian, complete + expected_moments(gaussian, rows, gaps, span)
            gaussian = relations.imposed_on(_with_doubt(dense_gaussian(moments), doubt, variances))
            if _is_settled(last, gaussian):
                break
        return gaussian

    if isinstance(start, DenseGaussian):
        start = replace(start, nugget=np.zeros(width))
        fit = improve(start, find_relations(sample, missing, start, span), steps)
        if (fit.column_variances <= MISLED * variances + 100 * VARIANCE_FLOOR).all():
            return fit
    start = DenseGaussian(mean, len(sample), np.zeros(width), np.diag(variances))
    start = improve(start, Relations.none(width), SCOUTING_STEPS)
    return improve(start, find_relations(sample, missing, start, span), steps)


def _with_doubt(gaussian: DenseGaussian, doubt: Array, observed: Array) -> DenseGaussian:
    """Add `doubt` rows of each column's own noise, and scale the column back.

    The noise is what the other columns leave unexplained, so an exact relation gets none. A column
    that filling made wider than its `observed` variance is scaled back further.
    """
    variances = gaussian.column_variances
    noise = np.minimum(1 / np.diag(gaussian.precision), variances) * doubt / gaussian.count
    narrow = np.minimum(variances, observed) + VARIANCE_FLOOR
    kept = np.sqrt(narrow / (narrow + noise))
    covariance = (gaussian.covariance + np.diag(noise)) * np.outer(kept, kept)
    return replace(gaussian, covariance=covariance)


def _is_settled(last: DenseGaussian, new: DenseGaussian) -> bool:
    spread = np.sqrt(new.column_variances + VARIANCE_FLOOR)
    moved = np.abs(new.covariance - last.covariance) / np.outer(spread, spread)
    sharpened = np.abs(np.diag(new.precision) / np.diag(last.precision) - 1)
    return bool(moved.max() < GAP_TOLERANCE and sharpened.max() < NOISE_TOLERANCE)


def dense_gaussian(moments: Moments, nugget: Array | None = None) -> DenseGaussian:
    """Make a gaussian from moments."""
    nugget = np.zeros(len(moments.mean)) if nugget is None else nugget
    return DenseGaussian(moments.mean, moments.count, nugget, moments.covariance)


def expected_moments(
    gaussian: DenseGaussian | None,
    block: Array,
    gaps: Gaps | None = None,
    span: Span | None = None,
    weights: Array | None = None,
) -> Moments:
    """Give the moments that the rows would have without gaps: EM's expectation step."""
    if gaussian is None or not has_gaps(block):
        return Moments.of(block, weights=weights)
    shares = np.ones(len(block)) if weights is None else weights
    filled, lost = gaussian.fill_with_scatter(block, shares, gaps)
    moments = Moments.of(span.clip(filled) if span else filled, weights=weights)
    return replace(moments, scatter=moments.scatter + (lost + lost.T) / 2)


def draw_gaps(
    gaussian: Gaussian, rows: Array, rng: np.random.Generator, gaps: Gaps | None = None
) -> Array:
    """Fill gaps by random draws, for tests that expectations would fool by being too narrow."""
    if not has_gaps(rows):
        return rows
    if isinstance(gaussian, LowRankGaussian):
        return gaussian.fill(rows, gaps, rng)
    noise = draw_noise(gaussian, len(rows), rng)
    return gaussian.fill(rows - noise, gaps) + noise


def draw_noise(gaussian: Gaussian, count: int, rng: np.random.Generator) -> Array:
    """Draw rows with a Gaussian's covariance, around the origin."""
    noise = rng.standard_normal((count, len(gaussian.mean)))
    if not isinstance(gaussian, LowRankGaussian):
        return noise @ np.linalg.inv(gaussian.whitener)
    noise *= np.sqrt(gaussian.noise)
    noise += rng.standard_normal((count, len(gaussian.variances))) @ gaussian.loadings.T
    return noise


def principal_axes(centred: Array, count: int) -> tuple[Array, Array]:
    """Give the leading variances and (d, count) axes through the smaller Gram matrix."""
    rows, columns = centred.shape
    count = min(count, rows, columns)
    gram = centred @ centred.T if rows < columns else centred.T @ centred
    values, vectors = np.linalg.eigh(gram)
    values, axes = np.maximum(values[::-1][:count], 0), vectors[:, ::-1][:, :count]
    if rows < columns:
        axes = unit_axes(centred.T @ np.ascontiguousarray(axes), values)
    return values / max(rows - 1, 1), np.ascontiguousarray(axes)


def with_observed_variances(gaussian: Gaussian, sample: Array) -> Gaussian:
    """Match a wide fit's variances to the observed cells: filled ones are always too narrow."""
    if not isinstance(gaussian, LowRankGaussian) or not has_gaps(sample):
        return gaussian
    missed = observed_moments(sample, np.isnan(sample))[1] - gaussian.column_variances
    return replace(gaussian, noise=gaussian.noise + np.maximum(missed, -gaussian.noise / 2))


def residual_doubt(view: View, fitted: Mask) -> float:
    """Give the factor by which gaps in the `fitted` rows lengthen a complete new row's residual."""
    gaussian = view.gaussian
    seen = 1 - view.missing[fitted].sum() / max(gaussian.count * len(gaussian.mean), 1)
    return float(np.sqrt(_excess(gaussian, seen, seen) / _excess(gaussian, 1, 1)))


def _excess(gaussian: Gaussian, of_column: Array | float, of_row: float) -> Array:
    """Compare a new row's noise with a fitted row's, if these shares of the cells were seen.

    With q axes, m cells a column and c cells a row, a fitted row keeps (1 - q / m)(1 - q / c) of
    its noise, and a new one shows 1 + q / m of it. The factors' prior holds each share to a half.
    """
    assert isinstance(gaussian, LowRankGaussian)
    width, axes = gaussian.axes.shape
    down = axes / np.maximum(of_column * gaussian.count, 2 * axes)
    return (1 + down) / ((1 - down) * (1 - axes / max(of_row * width, 2 * axes)))


def _low_rank(sample: Array, nugget: Array, gaps: Mask | None = None) -> LowRankGaussian:
    return low_rank_gaussian(Gram(sample), np.arange(len(sample)), nugget, gaps)[0]


def low_rank_gaussian(
    gram: Gram, chosen: Index, nugget: Array, gaps: Mask | None = None
) -> tuple[LowRankGaussian, Array]:
    """Fit the `chosen` rows, whose `gaps` are filled. Also give the variances of their columns."""
    rows, size = len(chosen), subspace_size(len(chosen), len(nugget))
    sums, scores = gram.spectrum(chosen)
    found = gram.regression(chosen, scores[:, :size])
    variances, axes = sums[:size] / max(rows - 1, 1), unit_axes(found.loadings, sums[:size])
    floor = VARIANCE_FLOOR * max(variances[0], 1.0)
    seen = rows if gaps is None else np.count_nonzero(~gaps, axis=0)
    noise = found.left / np.maximum(seen - 1, 1)
    # One more row's worth of the pooled noise, so that no column's variance collapses.
    varies = found.total > VARIANCE_FLOOR**2
    noise += (noise.mean() - noise) / rows * (noise < noise.mean()) * varies
    variances += (nugget @ axes**2 if nugget.any() else 0) + floor
    gaussian = LowRankGaussian(found.mean, rows, nugget, axes, variances, noise + floor)
    return gaussian, found.total / max(rows - 1, 1)


def _low_rank_em(
    sample: Array, gaps: Mask, nugget: Array, start: Gaussian | None
) -> LowRankGaussian:
    """Fill from the axes that stand out, and only then fit them all.

    An axis of mere noise would fill each row with its own echo, and so fit it far better than it
    fits a new row.
    """
    holes, shares = Gaps(gaps), gaps.mean(axis=0)
    if isinstance(start, LowRankGaussian):
        filled, steps = without_noise_axes(start).fill(sample, holes), 1
    else:
        filled = np.where(gaps, 0.0, sample)
        np.copyto(filled, filled.mean(axis=0) / np.maximum(1 - shares, 1e-300), where=gaps)
        worst = min(max(len(each) for each in holes.columns.values()) / len(shares), 0.5)
        steps = min(int(np.ceil(np.log(SUBSPACE_GAP_ERROR) / np.log(worst))), SUBSPACE_GAP_STEPS)
    for _ in range(steps):
        signal = without_noise_axes(_low_rank(filled, nugget, gaps))
        filled = signal.fill(sample, holes)
    # Expectations would shrink the axes' variances. The seed is fixed, so a fit is repeatable.
    drawn = signal.fill(sample, holes, np.random.default_rng(0))
    constant = np.flatnonzero(~(np.fmax.reduce(sample) > np.fmin.reduce(sample)))
    drawn[:, constant] = filled[:, constant]
    gaussian = _low_rank(drawn, nugget)
    doubt = _excess(gaussian, 1 - shares, 1 - shares.mean()) / _excess(gaussian, 1, 1)
    return replace(gaussian, mean=filled.mean(axis=0), noise=gaussian.noise * doubt)


def without_noise_axes(gaussian: LowRankGaussian) -> LowRankGaussian:
    """Move into the noise the axes that noise alone would give (Marchenko and Pastur)."""
    width, variances = len(gaussian.mean), gaussian.variances
    rest = (np.cumsum(variances[::-1])[::-1] + gaussian.noise.sum()) / width
    real = variances > rest * (1 + np.sqrt(width / gaussian.count)) ** 2
    count = max(int(np.cumprod(real).sum()), 1)
    noise = gaussian.noise + squared_lengths(gaussian.loadings[:, count:])
    return replace(
        gaussian, axes=gaussian.axes[:, :count], variances=variances[:count], noise=noise
    )
