"""The stage that looks along a time: it finds episodes, and keeps them out of the pilot sample."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from robust_nb._types import Index, Mask
from robust_nb.core.filter.budget import budget_of
from robust_nb.core.series.episodes import NO_EPISODES, Episodes, Kind
from robust_nb.core.series.memory import Memory, Timeline
from robust_nb.labelled import Layout
from robust_nb.labelled.context import Context, choices, context_of
from robust_nb.labelled.wording import counted, quote
from robust_nb.pipeline.context_notes import refit_advice
from robust_nb.pipeline.preparing import PilotSample
from robust_nb.results.options import Options
from robust_nb.results.result import Advice
from robust_nb.rows import Rows

# Episodes reject their rows only if that leaves this share of the budget to other mistakes.
SPARE_BUDGET = 0.1
# A fit without context looks along a time only in a table this small, which takes under a second.
GLANCED_CELLS, GLANCED_FEATURES = 500_000, 200
# This many rejected rows in a row are a run. More runs than the second figure may be seasons.
RUN_ROWS, FEW_RUNS = 12, 2

Prepare = Callable[[Context, Episodes], PilotSample]


def time_columns(context: Context) -> Index:
    """Give the first time in a context and then its levels, or nothing if it has no time."""
    times = [at for at, each in enumerate(context.covariates) if each.kind == "time"]
    return np.array([times[0], *context.level_columns] if times else [], np.intp)


def with_episodes(
    prepare: Prepare, rows: Rows, context: Context, free: Mask, options: Options
) -> tuple[PilotSample, Memory | None]:
    """Prepare the sample; along a time, find the episodes among the `free` rows as well."""
    sample, columns = prepare(context, NO_EPISODES), time_columns(context)
    if not (len(columns) and options.judges_cells):
        return sample, None
    timeline = Timeline(rows, context.values, columns, free)
    memory = Memory.of(timeline, sample.preparation, NO_EPISODES)
    if episodes := memory.search(timeline, sample.preparation):
        # They have bent the baseline and loosened the habits, so both are learnt again.
        if (episodes.kind != Kind.SPIKE).any():
            sample = prepare(context, episodes)
        memory = Memory.of(timeline, sample.preparation, episodes)
        episodes = memory.search(timeline, sample.preparation)
    if not episodes:
        return sample, memory
    share = _rows_in(episodes, context).sum() / sample.total
    if options.cells == "repair" or share > (1 - SPARE_BUDGET) * options.max_contamination:
        return replace(sample, episodes=episodes.tolerated()), memory
    budget = max(sample.budget - budget_of(share, len(sample.rows)), 0)
    return replace(sample, episodes=episodes, budget=budget), memory


def _rows_in(episodes: Episodes, context: Context) -> Mask:
    """Mark the rows at the time and in the level of some episode."""
    if not episodes:
        return np.zeros(len(context.values), dtype=bool)
    places = context.values[:, episodes.columns]
    marked = np.isin(places[:, 0], episodes.places[:, 0])
    which = np.unique(np.r_[episodes.places, places[marked]], return_inverse=True, axis=0)[1]
    marked[marked] = np.isin(which.ravel()[len(episodes) :], which.ravel()[: len(episodes)])
    return marked


def series_advice(
    advised: tuple[Advice, ...],
    prepare: Prepare,
    rows: Rows,
    sample: PilotSample,
    free: Mask,
    rejected: Mask,
    layout: Layout,
    options: Options,
) -> Iterator[Advice]:
    """Revise what a fit without context is `advised`, by what a fit along its time would find."""
    name = next((name for name, kind in choices(layout).items() if kind == "time"), None)
    small = rows.shape[1] <= GLANCED_FEATURES and np.prod(rows.shape) <= GLANCED_CELLS
    if name is None or not (small and rows.in_memory and options.judges_cells):
        yield from advised
        return
    context = context_of(layout, name, "time", np.arange(layout.n_samples))
    timeline = Timeline(rows, context.values, time_columns(context), free)
    call = refit_advice("", "given", name, layout).changes
    offered = [advice for advice in advised if advice.changes == call]
    yield from (advice for advice in advised if advice.changes != call)
    run = _lone_runs(timeline, rejected)
    # A glance needs no baseline, and most tables show nothing at it.
    memory = Memory.of(timeline, sample.preparation, NO_EPISODES)
    episodes = memory.search(timeline, sample.preparation)
    if (_rows_in(episodes, context) & ~rejected).any() or (offered and run.any()):
        episodes = with_episodes(prepare, rows, context, free, options)[0].episodes
    found = _rows_in(episodes, context)
    if more := int(np.count_nonzero(found & ~rejected)):
        shown = f"spikes, stuck runs or shifts show in {counted(more, 'kept sample')}"
        cause = f"Along {quote(name)}, {shown}."
        offered = [refit_advice(cause, "given", name, layout, "To find them,")]
    for advice in offered:
        if run.any() and found[run].mean() < 0.5:
            # With no button, since one click would then undo verdicts that may be right.
            lost = (
                f"Its baseline may follow the run of {counted(int(run.sum()), 'rejected sample')}"
            )
            yield Advice(f"{advice.sentence} {lost}; if those are bad, name them in drop= too.")
        else:
            yield advice


def _lone_runs(timeline: Timeline, rejected: Mask) -> Mask:
    """Mark the rows in long runs of rejected ones, if those runs are few."""
    marked = np.zeros(len(rejected), dtype=bool)
    for own in timeline.levels().values():
        at = np.flatnonzero(rejected[own])
        runs = np.split(own[at], np.flatnonzero(np.diff(at) > RUN_ROWS) + 1)
        runs = [run for run in runs if len(run) >= RUN_ROWS]
        for run in runs if len(runs) <= FEW_RUNS else ():
            marked[run] = True
    return marked
