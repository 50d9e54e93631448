"""What a report needs for new rows: the laws of their distances, and the reason for each cut."""

from dataclasses import replace
from functools import partial

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.gaussian.fitting import draw_gaps, draw_noise, fit_gaussian, principal_axes
from robust_nb.core.gaussian.pca import Projection
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, LowRankGaussian
from robust_nb.core.model import Model
from robust_nb.core.monitoring import (
    FOLDS,
    HELD_OUT_ROWS,
    Law,
    Monitor,
    fit_law,
    held_out,
    left_out,
    scales_overfit,
    sized_law,
)
from robust_nb.pipeline.judging import Judgement
from robust_nb.pipeline.populations import Populations
from robust_nb.pipeline.preparing import PilotSample

# Rows enough to count fifty beyond a limit at 1%.
REFERENCE_ROWS = 5_000
# With this many rows a feature, a PCA fits its own rows at most a few percent better than others.
AMPLE_ROWS_PER_FEATURE = 30
# Gaps move distances by about d / m - d / n for m cells a column, and their law is 1 / sqrt(d)
# wide. A shift of under this share of that width moves a p-value of 1% by about a tenth.
NEGLIGIBLE_DOUBT = 0.03


def calibrate(
    sample: PilotSample, populations: Populations, judged: Judgement, model: Model
) -> Monitor:
    """Learn the laws from the kept rows of the sample, each seen as if it were new."""
    count = REFERENCE_ROWS * len(populations.screenings)
    positions, rows = sample.positions[:count], sample.rows.first(count)
    rows = judged.boundaries.repair(rows, judged.repaired[positions])
    kept, cluster = judged.kept[positions], judged.cluster[positions]
    linear = rows.linear
    if (baseline := sample.preparation.baseline) and rows.spread is not None:
        # A fitted row drew its baseline towards itself, and a new one does not.
        linear = linear * (baseline.at(judged.reader.context[positions])[1] / rows.spread)
    if scales_overfit(model):
        distances = [_distance_law(model.gaussian, linear, kept)]
    else:
        distances = [
            _distance_law(boundary.gaussian, rows.working[cluster == i], kept[cluster == i])
            for i, boundary in enumerate(judged.boundaries.each)
        ]
    reasons = tuple(
        tuple(str(screening.rounds[i].reason) for i in screening.cut_rounds)
        for screening in populations.screenings
    )
    return Monitor(tuple(distances), *_pca_laws(model, linear, kept), reasons)


def _distance_law(gaussian: Gaussian, rows: Array, kept: Mask) -> Law:
    own = _as_if_new(gaussian, rows[kept]) * _doubt(gaussian, np.isnan(rows[kept]))
    rejected = gaussian.view(rows[~kept]).distance
    if isinstance(gaussian, DenseGaussian):
        width = max(int(np.count_nonzero(~gaussian.constant)), 1)
        return fit_law(own, rejected, width, gaussian.count - width)
    return sized_law(own, rejected, gaussian.count)


def _as_if_new(gaussian: Gaussian, rows: Array) -> Array:
    """Give the distances of fitted rows, each from a fit without it."""
    if isinstance(gaussian, DenseGaussian):
        return np.sqrt(left_out(gaussian.view(rows).distance ** 2, gaussian.count))
    if len(rows) > 2:
        return held_out(rows, partial(_distances, gaussian))
    return gaussian.view(rows).distance


def _doubt(gaussian: Gaussian, missing: Mask) -> float:
    """Give the factor by which rows with these gaps understate a complete new row's distance.

    No row of the table can show it, so the fit is rehearsed on rows drawn from the Gaussian. The
    same rehearsal without the gaps cancels the luck of the draw.
    """
    count, width = missing.shape
    if count <= 2 or not missing.any():
        return 1.0
    lacking = missing.sum(axis=0)
    lost = np.mean(lacking / np.maximum(count - lacking, 1))
    if lost * min(width / count, 1) * np.sqrt(width) < NEGLIGIBLE_DOUBT:
        return 1.0
    truth = replace(gaussian, blur=np.zeros(width))
    rng, tall = np.random.default_rng(0), isinstance(gaussian, DenseGaussian)
    rows, new = draw_noise(truth, count, rng), draw_noise(truth, HELD_OUT_ROWS, rng)

    def understatement(fitted: Array) -> float:
        fit = fit_gaussian(fitted, tall, gaussian.blur)
        return float(np.median(fit.view(new).distance) / np.median(_as_if_new(fit, fitted)))

    with np.errstate(divide="ignore", invalid="ignore"):
        factor = np.divide(understatement(np.where(missing, np.nan, rows)), understatement(rows))
    return max(float(factor), 1.0) if np.isfinite(factor) else 1.0


def _distances(start: Gaussian, fitted: Array, others: Array) -> Array:
    # Not from `start`, which would fill the gaps with what it knows of the other rows.
    refit = fit_gaussian(fitted, False, start.blur)
    assert isinstance(start, LowRankGaussian) and isinstance(refit, LowRankGaussian)
    # Fewer rows get fewer axes, which leave more noise and so give shorter distances.
    return refit.view(others).distance * np.sqrt(np.median(refit.noise / start.noise))


def _pca_laws(model: Model, rows: Array, kept: Mask) -> tuple[Law, Law]:
    projection, count = model.projection, model.gaussian.count
    width, components = projection.axes.shape
    # Expectations lack the noise that the cells of a new row will have.
    filled = draw_gaps(model.gaussian, rows, np.random.default_rng(0))
    measures = np.array(projection.project(filled)[1:])
    own = measures[:, kept]
    spare = own.shape[1] * (FOLDS - 1) // FOLDS - components
    if count < AMPLE_ROWS_PER_FEATURE * width and spare > 1:
        own = held_out(filled[kept], partial(_pca_distances, projection))
    return (
        fit_law(own[0], measures[0, ~kept], components, count - components),
        sized_law(own[1], measures[1, ~kept], count),
    )


def _pca_distances(projection: Projection, fitted: Array, others: Array) -> Array:
    mean = fitted.mean(axis=0)
    variances, axes = principal_axes((fitted - mean) * projection.stretch, projection.axes.shape[1])
    return np.array(
        replace(projection, mean=mean, axes=axes, variances=variances).project(others)[1:]
    )
