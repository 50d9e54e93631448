"""What a report needs for new rows: the laws of their distances, and the reason for each cut."""

from dataclasses import replace
from functools import partial

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.gaussian.fitting import fit_gaussian, principal_axes
from robust_nb.core.gaussian.pca import Projection
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, LowRankGaussian
from robust_nb.core.model import Model
from robust_nb.core.monitoring import (
    FOLDS,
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
    distances = gaussian.view(rows).distance
    if isinstance(gaussian, DenseGaussian):
        width = max(int(np.count_nonzero(~gaussian.constant)), 1)
        own = np.sqrt(left_out(distances[kept] ** 2, gaussian.count))
        return fit_law(own, distances[~kept], width, gaussian.count - width)
    own = distances[kept]
    if len(own) > 2:
        own = held_out(rows[kept], partial(_distances, gaussian))
    return sized_law(own, distances[~kept], gaussian.count)


def _distances(start: Gaussian, fitted: Array, others: Array) -> Array:
    refit = fit_gaussian(fitted, False, start.blur, start)
    assert isinstance(start, LowRankGaussian) and isinstance(refit, LowRankGaussian)
    # Fewer rows get fewer axes, which leave more noise and so give shorter distances.
    return refit.view(others).distance * np.sqrt(np.median(refit.noise / start.noise))


def _pca_laws(model: Model, rows: Array, kept: Mask) -> tuple[Law, Law]:
    projection, count = model.projection, model.gaussian.count
    width, components = projection.axes.shape
    filled = model.gaussian.view(rows).filled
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
