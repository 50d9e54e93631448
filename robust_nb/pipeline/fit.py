"""The stages in order. Everything here is silent: doubts go to the result's status and notes."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from robust_nb.core.filter.loop import Status
from robust_nb.core.model import Fitted, Model
from robust_nb.core.prepare.fitting import MIN_OBSERVED
from robust_nb.core.progress import Callback, Progress, silent
from robust_nb.labelled import Table
from robust_nb.labelled.context import Context
from robust_nb.labelled.valid_ranges import StatedRange
from robust_nb.pipeline import advice, cell_notes, notes, pca_notes
from robust_nb.pipeline.calibrating import calibrate
from robust_nb.pipeline.census import Census, take_census
from robust_nb.pipeline.clusters import describe_clusters
from robust_nb.pipeline.code_notes import code_advice, code_notes
from robust_nb.pipeline.composition_notes import check_parts, composition_advice
from robust_nb.pipeline.context_notes import check_context, context_advice, context_notes
from robust_nb.pipeline.declaring import declare
from robust_nb.pipeline.estimates import (
    PcaOptions,
    estimate,
    gap_fillers,
    shrunk_covariance,
    spaces_of,
)
from robust_nb.pipeline.grouping import rejected_groups, spared_groups
from robust_nb.pipeline.judging import DROP, FREE, KEEP, Judgement, Reader, judge_rows, table_budget
from robust_nb.pipeline.matching import with_matches
from robust_nb.pipeline.mixture_notes import mixture_notes
from robust_nb.pipeline.placing import place_rows
from robust_nb.pipeline.populations import Populations, find_populations
from robust_nb.pipeline.preparing import prepare_sample
from robust_nb.pipeline.restating import (
    center_in_units,
    compare_correlations,
    mean_baseline,
    pca_result,
    round_in_units,
)
from robust_nb.pipeline.series import series_advice, with_episodes
from robust_nb.pipeline.trimming import honest_tails, trimming_notes
from robust_nb.results.options import Options, weights_of
from robust_nb.results.result import Advice, Result
from robust_nb.rows import as_rows


def fit(
    table: Table,
    options: Options,
    progress: Callback = silent,
    context: Context | None = None,
    stated: Sequence[StatedRange] = (),
) -> Result:
    """Draw a sample, learn the boundaries on it, judge every row, estimate, and place every row."""
    rng, layout = np.random.default_rng(options.random_state), table.layout
    rows, context = as_rows(table.values), context or Context.empty(layout.n_samples)
    check_context(context)
    weights = weights_of(options, layout)
    progress(Progress("read"))
    declared, stale = declare(options, layout, rows, stated)
    census = take_census(rows, declared)
    check_parts(census, layout, options)
    forced, learning = _forced(census, options)
    prepare = partial(prepare_sample, census, learning, layout, options, rng, progress)
    sample, memory = with_episodes(prepare, rows, context, learning, options)
    pca_options = PcaOptions.of(options, sample.preparation.used)
    populations = find_populations(sample, context, options, rng, progress)
    sample, preparation = populations.sample, populations.sample.preparation

    progress(Progress("score"))
    spaces = spaces_of(sample)
    judged = judge_rows(
        Reader(rows, context.values, preparation, spaces, weights),
        populations.boundaries,
        [[group.cut for group in screening.spared] for screening in populations.screenings],
        forced,
        table_budget(options.max_contamination, census.usable, forced),
        gap_fillers(census, sample, populations.boundaries, spaces),
        populations.verdicts(rows),
    )
    _check_kept(judged, forced)
    _check_weights(judged, census)
    rounds, rejected = rejected_groups(populations, judged, forced == DROP)
    spared = spared_groups(populations, judged, forced == FREE)

    removed = int(np.count_nonzero(judged.filtered))
    progress(Progress("estimate", removed=removed))
    tails = honest_tails(populations, judged, rng)
    robust, classical = estimate(judged, census, sample, pca_options, list(tails.values()))
    gaussian = robust.gaussians[0]
    shrunk = shrunk_covariance(sample, judged, gaussian, options)
    bent = Fitted(spaces[-1], robust.gaussians[-1]) if spaces[-1].is_bent else None
    bends_pca = spaces[pca_options.space].is_bent
    model = Model(
        preparation, judged.boundaries, gaussian, robust.projection, shrunk, bent, bends_pca, memory
    )
    progress(Progress("estimate", 1, removed))
    placed = place_rows(judged, model, classical, [rejected, spared], forced == KEEP)
    rejected, spared = (with_matches(grouping, layout) for grouping in placed.groupings)
    measures = placed.measures
    clusters = describe_clusters(judged, populations, tails)

    status, wanted = _status(populations, judged)
    doubts = advice.doubts(populations, status, wanted, spared, options)
    mean = center_in_units(gaussian.mean, preparation, mean_baseline(judged))
    center = model.rebuild(np.zeros(len(preparation.used)))
    plain_mean = center_in_units(classical.gaussians[0].mean, preparation)
    in_context: tuple[Advice, ...] = ()
    if not context:
        in_context = tuple(context_advice(sample, [rejected, spared], layout))
        in_context = tuple(
            series_advice(
                in_context, prepare, rows, sample, learning, judged.filtered, layout, options
            )
        )
    advised = (
        *doubts,
        *code_advice(census, judged, mean, layout, options),
        *advice.spared_advice(spared, layout, options),
        *in_context,
        *advice.scale_advice(model, layout, options),
        *composition_advice(sample, options),
        *pca_notes.space_advice(model, measures["pca_scores"], judged),
    )
    return Result(
        context=context,
        monitor=calibrate(sample, populations, judged, model, context),
        layout=layout,
        options=options,
        status=status,
        notes=(
            *table.notes,
            *stale,
            *code_notes(census, judged, layout),
            *notes.input_notes(census, judged, layout),
            *context_notes(preparation, context, layout),
            *notes.scale_notes(model, layout),
            *pca_notes.weight_notes(judged),
            *notes.named_scale_notes(census, preparation, layout, options),
            *cell_notes.cell_notes(census, judged, layout, options),
            *notes.shape_notes(model, layout),
            *notes.option_notes(populations, sample, options),
            *mixture_notes(populations, options),
            *trimming_notes(populations, tails),
            *notes.match_notes(rejected, spared, layout),
            *(each.sentence for each in advised),
        ),
        mean=mean,
        score=judged.score,
        distance=measures["distance"],
        classical_distance=measures["classical_distance"],
        group=rejected.group,
        groups=rejected.groups,
        spared_group=spared.group,
        spared=spared.groups,
        blame=placed.blame,
        rounds=tuple(round_in_units(round_, preparation) for round_ in rounds),
        pca=pca_result(robust.projection, model, center, measures, "", judged.kept),
        classical_pca=pca_result(
            classical.projection, model, plain_mean, measures, "classical_", judged.usable
        ),
        correlations=compare_correlations(
            robust.gaussians[-1], classical.gaussians[-1], preparation.used
        ),
        clusters=clusters,
        model=model,
        marks=census.marks,
        advice=advised,
        warnings=(*stale, *(doubt.sentence for doubt in doubts)),
    )


def _forced(census: Census, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """Give what the user asked for each row, and the rows that the filter learns from."""
    forced = np.full(len(census.usable), FREE, dtype=np.int8)
    forced[list(options.keep)], forced[list(options.drop)] = KEEP, DROP
    for learning in (census.usable & (forced == FREE), census.usable & (forced != DROP)):
        if np.count_nonzero(learning[census.positions]) >= MIN_OBSERVED:
            return forced, learning
    raise ValueError(
        f"drop names {len(options.drop):,} of {len(forced):,} samples, which leaves too few to "
        "fit. Drop fewer."
    )


def _check_kept(judged: Judgement, forced: np.ndarray) -> None:
    if (clash := np.flatnonzero((forced == KEEP) & judged.infinite)).size:
        raise ValueError(
            f"keep names the sample at position {clash[0]}, which has an infinite cell and so no "
            "finite estimate. Set that cell to NaN, or leave the sample out of keep."
        )


def _check_weights(judged: Judgement, census: Census) -> None:
    weights = judged.reader.weights_of(census.positions[judged.kept[census.positions]])
    if weights is not None and np.count_nonzero(weights > 1e-12 * weights.max()) < MIN_OBSERVED:
        raise ValueError(
            f"sample_weight is zero, or next to it, for nearly all of the {judged.kept.sum():,} "
            "kept samples, which leaves too few to estimate from. Give more of them a weight."
        )


def _status(populations: Populations, judged: Judgement) -> tuple[Status, float]:
    """Give the worst status, and the share of rows that the filter would have liked to reject."""
    statuses = [screening.status for screening in populations.screenings]
    wanted = (judged.filtered.sum() + judged.saved) / judged.usable.sum()
    wanted += sum(screening.saved for screening in populations.screenings) / sum(populations.sizes)
    if judged.saved or "budget" in statuses:
        return "budget", wanted
    return ("stalled" if "stalled" in statuses else "converged"), wanted
