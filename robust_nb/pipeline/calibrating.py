"""What a report needs for new rows: the laws of their measures, and the reason for each cut."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.density.density import FARTHEST
from robust_nb.core.filter.boundary import Boundary, Judge
from robust_nb.core.filter.cuts import RelationCut
from robust_nb.core.gaussian.fitting import draw_gaps, is_tall, principal_axes
from robust_nb.core.gaussian.gram import Gram
from robust_nb.core.gaussian.pca import Projection
from robust_nb.core.mistakes.measure import log_odds_of, score_law
from robust_nb.core.mistakes.written import Written
from robust_nb.core.model import Model
from robust_nb.core.monitoring import (
    FOLDS,
    Law,
    Monitor,
    fit_law,
    held_out,
    sized_law,
)
from robust_nb.core.prepare.preparation import Prepared
from robust_nb.core.series.blocks import (
    BLOCKS,
    MOST_FEATURES,
    as_if_new,
    block_folds,
    has_memory,
    wandered_into,
)
from robust_nb.core.series.drift import Drift
from robust_nb.labelled.context import Context
from robust_nb.pipeline.judging import Judgement
from robust_nb.pipeline.populations import Populations
from robust_nb.pipeline.preparing import PilotSample
from robust_nb.pipeline.screening import Screening
from robust_nb.pipeline.series import time_columns
from robust_nb.results.later import Pending, put_off

# Rows enough to count fifty beyond a limit at 1%.
REFERENCE_ROWS = 5_000
# A moving average spans about twenty rows, and its spread needs a few such stretches.
LEAST_DRIFT_ROWS = 60
# With this many rows a feature, a PCA fits its own rows at most a few percent better than others.
AMPLE_ROWS_PER_FEATURE = 30
_FIRST_ROWS = 12


@dataclass(frozen=True, eq=False)
class _Rows:
    """Some rows of the table, with their verdicts."""

    rows: Prepared
    positions: Index
    kept: Mask
    repaired: Mask
    cluster: Index

    @classmethod
    def of(cls, rows: Prepared, positions: Index, judged: Judgement) -> "_Rows":
        kept, repaired = judged.kept[positions], judged.repaired[positions]
        return cls(rows, positions, kept, repaired, judged.cluster[positions])

    def with_repairs(self, model: Model) -> Prepared:
        return model.boundaries.repair(model.preparation, self.rows, self.repaired)


def calibrate(
    sample: PilotSample, populations: Populations, judged: Judgement, model: Model, context: Context
) -> Monitor | Pending[Monitor]:
    """Learn the laws from the kept rows of the sample, each seen as if it were new.

    Only new rows and control limits need them, so that work may wait.
    """
    reference = _Rows.of(sample.rows[:REFERENCE_ROWS], sample.positions[:REFERENCE_ROWS], judged)
    last = _last_rows(sample, judged, model, context)
    work = partial(_monitor, reference, last, populations.screenings, model, context)
    return put_off(work, sample.rows.linear.size, math.prod(judged.reader.rows.shape))


def _monitor(
    reference: _Rows,
    last: _Rows | None,
    screenings: list[Screening],
    model: Model,
    context: Context,
) -> Monitor:
    positions, rows = reference.positions, reference.with_repairs(model)
    cells = model.pca_fit.space.rows(model.preparation, rows)
    widening: Array | float = 1.0
    if (baseline := model.preparation.baseline) and rows.spread is not None:
        # A fitted row drew its baseline towards itself, and a new one does not.
        variance = baseline.at(rows.context)[1] ** 2
        variance += baseline.wander(rows.context) if baseline.log_spread else 0
        widening = np.sqrt(variance) / rows.spread
    order, scores = _in_order(positions, context, rows), []
    kept, cluster = reference.kept[order], reference.cluster[order]
    width = cells.shape[1]
    for i, screening in enumerate(screenings):
        own, blocked = cluster == i, None
        if width <= MOST_FEATURES and is_tall(int(kept[own].sum()), width):
            blocked = _blocked_law(model, model.boundaries.each[i], rows[order[own]], kept[own])
        scores.append(score_law(screening.unseen).or_wider(blocked))
    reasons = tuple(
        tuple(str(screening.rounds[i].reason) for i in screening.cut_rounds)
        for screening in screenings
    )
    pca = _pca_laws(model, cells, widening, reference.kept, order[kept])
    drift = _drift(last.with_repairs(model), model) if last else None
    return Monitor(tuple(scores), *pca, reasons, drift)


def _last_rows(
    sample: PilotSample, judged: Judgement, model: Model, context: Context
) -> _Rows | None:
    """Give the last kept rows, in order. They must be neighbours, which a sample's are not."""
    table, width = judged.reader.rows, len(model.preparation.used)
    whole = len(sample.rows) >= sample.total / 2
    if model.boundaries.mixture or width > MOST_FEATURES or not (whole or table.in_memory):
        return None
    positions = sample.positions if whole else np.arange(len(judged.kept))
    own = np.flatnonzero(judged.kept[positions])
    own = own[_by_time(positions[own], context)][-REFERENCE_ROWS:]
    if len(own) < max(2 * width, LEAST_DRIFT_ROWS):
        return None
    if whole:
        return _Rows.of(sample.rows[own], positions[own], judged)
    block = table.take(np.sort(own))[np.argsort(np.argsort(own))]
    return _Rows.of(model.preparation(block, context.values[own]), own, judged)


def _drift(rows: Prepared, model: Model) -> Drift:
    preparation, wander = model.preparation, np.zeros(rows.working.shape[1])
    if preparation.baseline and rows.spread is not None:
        added = preparation.baseline.wander(rows.context)
        wander = np.mean(added / (added + (rows.spread * preparation.working.scale) ** 2), axis=0)
    return Drift.of(model.filled(rows), wander)


def _by_time(positions: Index, context: Context) -> Index:
    """Give the order of some rows by their time, or else by their positions."""
    return np.lexsort((positions, *context.values[positions][:, time_columns(context)[:1]].T))


def _in_order(positions: Index, context: Context, rows: Prepared) -> Index:
    """Give the rows in order of time, or else as they stand, unless that is by a feature."""
    order = _by_time(positions, context)
    if len(time_columns(context)):
        return order
    # The first rows rule out nearly every column that is not sorted.
    first = np.diff(rows[order[:_FIRST_ROWS]].values, axis=0)
    columns = np.flatnonzero(~((first > 0).any(axis=0) & (first < 0).any(axis=0)))
    steps = np.diff(rows.cells(order[:, None], columns), axis=0)
    return order[:0] if ((steps > 0).any(axis=0) != (steps < 0).any(axis=0)).any() else order


def _blocked_law(model: Model, judge: Judge, rows: Prepared, kept: Mask) -> Law | None:
    """Give the law of rows in order that are held out by blocks, if they have memory."""
    preparation = model.preparation
    filled = draw_gaps(judge.gaussian, rows.working, np.random.default_rng(0))
    if not has_memory(filled[kept]):
        return None
    honest = kept | wandered_into(filled.clip(-FARTHEST, FARTHEST), ~kept)
    rows = rows[honest]
    moved = np.where(np.isnan(rows.working), np.nan, as_if_new(filled[honest]))
    moved = preparation.spread_out(preparation.restore(moved, rows))
    assert isinstance(judge, Boundary)
    # Moving a row takes it off an exact relation, which a new one would obey.
    cuts = [i for i, cut in enumerate(judge.cuts) if not isinstance(cut, RelationCut)]
    judge = replace(judge, cuts=tuple(judge.cuts[i] for i in cuts), reach=judge.reach[cuts])
    new = Written(preparation, preparation(moved, rows.context, fitted=True))
    return score_law(log_odds_of(judge.judge(new).measure))


def _pca_laws(
    model: Model, rows: Array, widening: Array | float, kept: Mask, order: Index
) -> tuple[Law, Law]:
    projection, count = model.projection, model.gaussian.count
    width, components = projection.axes.shape
    # Expectations lack the noise that the cells of a new row will have.
    filled = draw_gaps(model.pca_fit.gaussian, rows, np.random.default_rng(0))
    new = filled * widening if np.ndim(widening) else filled
    measures = np.array(projection.project(new)[1:])
    own = measures[:, kept]
    spare = own.shape[1] * (FOLDS - 1) // FOLDS - components
    if width <= MOST_FEATURES and has_memory(filled[order]) and len(order) > 2 * components:
        folds = block_folds(len(order))
        own = np.hstack(
            [
                _pca_distances(projection, filled[order[folds != k]], new[order[folds == k]])
                for k in range(BLOCKS)
            ]
        )
    elif count < AMPLE_ROWS_PER_FEATURE * width and spare > 1:
        if own.shape[1] >= width:
            new = new[kept]
        else:
            # Distances are the same in the few coordinates that the rows span.
            sums, scores = Gram(new, projection.stretch).spectrum(np.flatnonzero(kept))
            new = scores * np.sqrt(sums)
            projection = replace(projection, stretch=np.ones(len(sums)))
        own = held_out(new, partial(_pca_distances, projection))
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
