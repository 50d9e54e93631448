"""What a report needs for new rows: the laws of their measures, and the reason for each cut."""

from dataclasses import replace
from functools import partial

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.gaussian.fitting import draw_gaps, principal_axes
from robust_nb.core.gaussian.pca import Projection
from robust_nb.core.mistakes.measure import score_law
from robust_nb.core.model import Model
from robust_nb.core.monitoring import (
    FOLDS,
    Law,
    Monitor,
    fit_law,
    held_out,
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
    positions, rows = sample.positions[:REFERENCE_ROWS], sample.rows[:REFERENCE_ROWS]
    rows = judged.boundaries.repair(sample.preparation, rows, judged.repaired[positions])
    cells = model.pca_fit.space.rows(sample.preparation, rows)
    if (baseline := sample.preparation.baseline) and rows.spread is not None:
        # A fitted row drew its baseline towards itself, and a new one does not.
        cells = cells * (baseline.at(judged.reader.context[positions])[1] / rows.spread)
    scores = tuple(score_law(screening.unseen) for screening in populations.screenings)
    reasons = tuple(
        tuple(str(screening.rounds[i].reason) for i in screening.cut_rounds)
        for screening in populations.screenings
    )
    return Monitor(scores, *_pca_laws(model, cells, judged.kept[positions]), reasons)


def _pca_laws(model: Model, rows: Array, kept: Mask) -> tuple[Law, Law]:
    projection, count = model.projection, model.gaussian.count
    width, components = projection.axes.shape
    # Expectations lack the noise that the cells of a new row will have.
    filled = draw_gaps(model.pca_fit.gaussian, rows, np.random.default_rng(0))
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
