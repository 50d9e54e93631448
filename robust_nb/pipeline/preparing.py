"""Learning the preparation, and putting the pilot sample through it."""

from dataclasses import dataclass, replace

import numpy as np

from robust_nb._types import Index, Mask
from robust_nb.core.filter.budget import budget_of
from robust_nb.core.prepare.declared import Declared
from robust_nb.core.prepare.fitting import Steps, fit_preparation, rescaled, rounding_steps
from robust_nb.core.prepare.in_context import with_baseline
from robust_nb.core.prepare.preparation import Preparation, Prepared
from robust_nb.core.prepare.rounding import DIGIT_ROWS, originals
from robust_nb.core.progress import Callback
from robust_nb.core.rules.auto.body import MIN_FILTER_ROWS
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.labelled import Layout
from robust_nb.labelled.context import Context
from robust_nb.pipeline.census import Census
from robust_nb.pipeline.declaring import missing_by_feature
from robust_nb.pipeline.screening import auto_rule
from robust_nb.results.options import SPHERICAL_MODELS, Options, asked_transforms


@dataclass(frozen=True, eq=False)
class PilotSample:
    """The prepared rows from which the boundaries are learnt, in an order set by their content.

    Attributes
    ----------
    positions : ndarray of int
        Of the rows in the table.
    total : int
        The rows of the table that they stand for.
    room : int
        How many of them may be rejected.
    without_copies : bool
        Whether repeated rows are here only once.
    unscaled : ndarray of bool
        The used columns whose scales are left for a mixture to choose.
    """

    preparation: Preparation
    rows: Prepared
    positions: Index
    total: int
    room: int
    without_copies: bool
    unscaled: Mask

    def pilot(self, rng: np.random.Generator, own: Index | None = None) -> Pilot:
        """Make all the rows, or some, ready for a rule."""
        working, linear = self.rows.working, self.rows.straight
        if own is not None:
            working = working[own]
            linear = working if linear is self.rows.working else linear[own]
        rounding = rounding_steps(self.preparation, self.rows)
        return Pilot(working, linear, rounding, self.total, rng)


def prepare_sample(
    census: Census,
    context: Context,
    free: Mask,
    layout: Layout,
    options: Options,
    rng: np.random.Generator,
    progress: Callback,
) -> PilotSample:
    """Learn from the `free` rows, those whose verdicts the user has not forced."""
    chosen = np.flatnonzero(free[census.positions])
    block = census.declared.blank(census.drawn.take(census.places[chosen]))
    whole = np.c_[block, context.values[census.positions[chosen]]] if context else block
    distinct = originals(whole, MIN_FILTER_ROWS)
    if distinct is not None:
        block, chosen = block[distinct], chosen[distinct]
    steps = _steps(options, layout, census.declared, bool(context))
    with_forced = None if free[census.positions].all() else census.sample
    preparation, order = fit_preparation(block, census.used, steps, with_forced)
    preparation = replace(preparation, declared=census.declared)
    block, positions = block[order], census.positions[chosen[order]]
    if context:
        kinds, years = zip(*((each.kind, each.year) for each in context.covariates), strict=True)
        # Clusters and spheres have their own spreads, in the data's units.
        steady = options.n_clusters is not None or options.model in SPHERICAL_MODELS
        preparation = with_baseline(
            preparation, block, context.values[positions], kinds, years, list(steps.asked), steady
        )
    rows = preparation(block, context.values[positions], fitted=True)
    if rows.blank.any():
        block, positions = block[~rows.blank], positions[~rows.blank]
        rows = preparation(block, context.values[positions], fitted=True)
    if options.n_clusters is None:
        # Only a mixture reads more of the raw cells than it takes to see their last digits.
        rows = replace(rows, values=rows.values[:DIGIT_ROWS].copy())
    total = int(np.count_nonzero(free))
    room = budget_of(options.max_contamination * census.usable.sum() / total, len(block))
    unscaled = ~np.isin(preparation.used, list(steps.asked)) & steps.heaps & (not steps.transforms)
    sample = PilotSample(preparation, rows, positions, total, room, distinct is not None, unscaled)

    def with_scales(without: Mask | bool, steps: Steps) -> PilotSample:
        scaled = rescaled(preparation, block, without, steps)
        return replace(sample, preparation=scaled, rows=scaled(block, context.values[positions]))

    if context or not steps.transforms or not len(preparation.transforms.bent):
        return sample
    # Bad values or a group to one side make a column look skewed, and bending would hide them.
    straight = with_scales(False, replace(steps, transforms=False))
    bad = auto_rule(options, progress).set_aside(straight.pilot(rng), room)
    return with_scales(bad, steps) if bad.any() else sample


def _steps(options: Options, layout: Layout, declared: Declared, in_context: bool) -> Steps:
    """Models other than the default take the data as it is, unless asked."""
    shaping = options.model == "auto" and options.transform is not None
    # A column with several modes looks skewed, so a mixture chooses its own scales, if no
    # baseline depends on them.
    bending = shaping and (options.n_clusters is None or in_context)
    settled = {j: bool(values) for j, values in missing_by_feature(options, layout).items()}
    settled |= dict.fromkeys(declared.trusted.tolist(), False)
    return Steps(options.judges_cells, shaping, bending, asked_transforms(options, layout), settled)
