"""The stages in order. Everything here is silent: doubts go to the result's status and notes."""

from dataclasses import replace
from functools import partial

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.loop import Status, limit_for
from robust_nb.core.filter.trace import Round
from robust_nb.core.model import Model, verdicts
from robust_nb.core.prepare.survey import Columns, Survey, survey
from robust_nb.core.progress import Callback, Progress, silent
from robust_nb.core.rules.theorems.restore import with_tails
from robust_nb.core.thresholds.filter import MIN_OBSERVED
from robust_nb.labelled import Table
from robust_nb.pipeline import notes
from robust_nb.pipeline.clusters import describe_clusters
from robust_nb.pipeline.estimates import Wanted, estimate
from robust_nb.pipeline.grouping import assign_groups
from robust_nb.pipeline.placing import compare_correlations, pca_result, place_rows
from robust_nb.pipeline.populations import Populations, find_populations
from robust_nb.pipeline.trimming import honest_tails, trimming_notes
from robust_nb.results.options import Options
from robust_nb.results.result import Result
from robust_nb.rows import as_rows


def fit(table: Table, options: Options, progress: Callback = silent) -> Result:
    """Survey, learn the cuts on a sample, judge every row, estimate, and place every row."""
    rng = np.random.default_rng(options.random_state)
    raw = as_rows(table.values)
    progress(Progress("read"))
    found = survey(raw, rng)
    columns = found.columns
    wanted = Wanted(options.n_components, options.scale, _weights(options, columns))
    rows = raw.map(columns, len(columns.used))
    forced_in, dropped, free = _forced(found, options)

    populations = find_populations(found, free, options, rng, progress)
    panel = populations.panel
    progress(Progress("score"))
    weighed = rows.scan(panel.weigh).each
    judged = found.usable & ~forced_in & ~dropped
    over = judged & (weighed["ratio"] > 1)
    budget = int(options.max_contamination * np.count_nonzero(found.usable) + 1e-9)
    budget = min(budget, int((found.usable & ~dropped).sum()) - MIN_OBSERVED)
    leniency = limit_for(weighed["ratio"][over], budget) if over.sum() > budget else 1.0
    rejected, score = verdicts(weighed, leniency, found.infinite, found.blank)
    kept = (judged & ~rejected) | (forced_in & found.usable)
    grouping = assign_groups(populations, weighed, judged & rejected, kept, found.infinite, dropped)

    progress(Progress("estimate", removed=int(np.count_nonzero(judged & rejected))))
    tails = honest_tails(panel, leniency, weighed["cluster"][kept], rng)
    restore = partial(with_tails, tails=list(tails.values()))
    robust, classical = estimate(rows, found, kept, wanted, restore)
    model = Model(columns, panel, leniency, robust.gaussian, robust.projection)
    progress(Progress("estimate", 1, int(np.count_nonzero(judged & rejected))))
    places, groups = place_rows(rows, model, classical, weighed["cluster"], grouping)
    for name, values in places.items():
        values[~found.usable] = np.nan
        if name in ("distance", "classical_distance"):
            values[found.infinite] = np.inf
    mixture = populations.mixture_fit
    clusters = None
    if mixture:
        clusters = describe_clusters(rows, model, mixture, weighed, kept, found.usable, tails)
    status, share = _status(populations, over.sum() / found.usable.sum(), leniency)
    doubts = tuple(notes.doubts(populations, status, share, options))
    return Result(
        layout=table.layout,
        options=options,
        status=status,
        notes=(
            *table.notes,
            *notes.input_notes(found, table.layout),
            *notes.shape_notes(populations, robust.gaussian, columns.used, table.layout),
            *notes.option_notes(populations, options),
            *trimming_notes(populations, tails),
            *doubts,
        ),
        mean=columns.spread_out(columns.scaler.restore(robust.gaussian.mean)),
        score=score,
        distance=places["distance"],
        classical_distance=places["classical_distance"],
        group=grouping.group,
        groups=groups,
        rounds=tuple(_in_user_features(round_, columns) for round_ in grouping.rounds),
        pca=pca_result(robust.projection, columns, places, "", kept),
        classical_pca=pca_result(classical.projection, columns, places, "classical_", found.usable),
        correlations=compare_correlations(robust.gaussian, classical.gaussian, columns.used),
        clusters=clusters,
        model=model,
        warnings=doubts,
    )


def _weights(options: Options, columns: Columns) -> Array:
    if options.feature_weights is None:
        return np.ones(len(columns.used))
    weights = options.feature_weights[columns.used]
    wrong = ~(np.isfinite(weights) & (weights >= 0))
    if wrong.any() or not weights.any():
        raise ValueError(
            f"feature_weights holds {weights[wrong.argmax()]}. Pass a finite weight of 0 or more "
            "for each feature that has data, and not all zero."
        )
    return weights


def _forced(found: Survey, options: Options) -> tuple[Mask, Mask, Mask]:
    """Mark the rows that the user keeps and drops, and those that the filter learns from."""
    keep, drop = np.zeros((2, len(found.blank)), dtype=bool)
    keep[list(options.keep)], drop[list(options.drop)] = True, True
    if (clash := np.flatnonzero(keep & found.infinite)).size:
        raise ValueError(
            f"keep names the sample at position {clash[0]}, which has an infinite cell and so no "
            "finite estimate. Set that cell to NaN, or leave the sample out of keep."
        )
    for free in (found.usable & ~keep & ~drop, found.usable & ~drop):
        if np.count_nonzero(free[found.positions]) >= MIN_OBSERVED:
            return keep, drop, free
    raise ValueError(
        f"drop names {len(options.drop):,} of {len(drop):,} samples, which leaves too few to fit. "
        "Drop fewer."
    )


def _status(populations: Populations, share: float, leniency: float) -> tuple[Status, float]:
    """Give the worst status, and the share of rows that the filter would have liked to reject."""
    statuses = [screening.status for screening in populations.screenings]
    seen = sum(len(positions) for positions in populations.positions)
    asked = sum(s.wanted + sum(r.removed for r in s.rounds) for s in populations.screenings)
    if leniency > 1 or "budget" in statuses:
        return "budget", max(share, asked / seen)
    return ("stalled" if "stalled" in statuses else "converged"), share


def _in_user_features(round_: Round, columns: Columns) -> Round:
    """Express a round's direction as a unit vector over the user's features, in their units."""
    if round_.direction is None:
        return round_
    scale = columns.scaler.scale
    direction = round_.direction * (scale.min() / scale)
    direction /= np.abs(direction).max() or 1.0
    return replace(
        round_, direction=columns.spread_out(direction / (np.linalg.norm(direction) or 1.0))
    )
