"""Learning the preparation, and putting the pilot sample through it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.budget import budget_of
from robust_nb.core.gaussian.fitting import is_tall
from robust_nb.core.mistakes.bulk import mended
from robust_nb.core.mistakes.written import Written
from robust_nb.core.prepare.declared import Declared
from robust_nb.core.prepare.fitting import Steps, fit_preparation, rescaled, rounding_steps
from robust_nb.core.prepare.in_context import with_baseline
from robust_nb.core.prepare.log_ratios import with_log_ratios
from robust_nb.core.prepare.picked import Picked
from robust_nb.core.prepare.preparation import Preparation, Prepared, no_context, odd_rows
from robust_nb.core.prepare.repeats import MANY_LEVELS, Repeats
from robust_nb.core.prepare.rounding import originals
from robust_nb.core.prepare.transforms import TURNS
from robust_nb.core.progress import Callback
from robust_nb.core.rules.auto.body import MIN_FILTER_ROWS
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.series.episodes import NO_EPISODES, Episodes
from robust_nb.labelled import Layout
from robust_nb.labelled.context import Context
from robust_nb.pipeline.census import Census
from robust_nb.pipeline.declaring import missing_by_feature
from robust_nb.pipeline.screening import auto_rule
from robust_nb.results.options import SPHERICAL_MODELS, Options, asked_transforms

# A heap's cells are gaps to the filter. In a column with fewer values than this, such as a pixel of
# 17 shades, the heap is much of what tells the levels of ``by`` apart, so it stays a reading.
FINE_LEVELS = 2 * MANY_LEVELS
# From this many cells (16 MB) a second copy of the sample is worth avoiding.
LEAN_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class PilotSample:
    """The prepared rows from which the boundaries are learnt, in an order set by their content.

    Attributes
    ----------
    rows, mended : Prepared
        As they are written, and with any mistakes undone that many of them share.
    positions : ndarray of int
        Of the rows in the table.
    total : int
        The rows of the table that they stand for.
    budget : int
        How many of them may be rejected.
    without_copies : bool
        Whether repeated rows are here only once.
    unscaled : ndarray of bool
        The used columns whose scales are left for a mixture to choose.
    episodes : Episodes
        Those of the whole table.
    """

    preparation: Preparation
    rows: Prepared
    mended: Prepared
    positions: Index
    total: int
    budget: int
    without_copies: bool
    unscaled: Mask
    episodes: Episodes = NO_EPISODES

    def written(self, own: Index | slice = slice(None)) -> Written:
        """Give all the rows, or some, as they are written."""
        return Written(self.preparation, self.rows[own])

    def pilot(self, rng: np.random.Generator, own: Index | slice = slice(None)) -> Pilot:
        """Make all the rows, or some, ready for a rule."""
        rows, rounding = self.mended[own], rounding_steps(self.preparation, self.mended)
        return Pilot(rows.working, rows.straight, rounding, self.total, rng)


def prepare_sample(
    census: Census,
    free: Mask,
    layout: Layout,
    options: Options,
    rng: np.random.Generator,
    progress: Callback,
    context: Context,
    known: Episodes,
) -> PilotSample:
    """Learn from the `free` rows, those whose verdicts the user has not forced.

    The cells of `known` stuck runs and shifts are gaps, unless a named mistake accounts for them.
    """
    chosen = np.flatnonzero(free[census.positions])
    block = census.declared.blank(census.drawn.take(census.places[chosen]))
    whole = np.c_[block, context.values[census.positions[chosen]]] if context else block
    distinct = originals(whole, MIN_FILTER_ROWS)
    if distinct is not None:
        block, chosen = block[distinct], chosen[distinct]
    steps = _steps(options, layout, census.declared, bool(context))
    if len(context.level_columns):
        steps = replace(steps, heap_levels=FINE_LEVELS)
    with_forced = None if free[census.positions].all() else census.sample
    preparation, order = fit_preparation(block, census.used, steps, with_forced)
    positions, total = census.positions[chosen[order]], int(np.count_nonzero(free))
    share = options.max_contamination * census.usable.sum() / total
    if distinct is None and not (context or steps.asked or options.n_clusters):
        plain = replace(preparation, declared=census.declared)
        if lean := _lean(plain, Picked(block, order, plain.used), options.judges_cells):
            unscaled = np.zeros(len(plain.used), dtype=bool)
            budget = budget_of(share, len(lean))
            return PilotSample(plain, lean, lean, positions, total, budget, False, unscaled)
    block = written = block[order]
    if options.judges_cells and options.n_clusters is None:
        preparation = replace(preparation, declared=census.declared)
        block = _mended(preparation, written, context, positions, steps)
    if known:
        values = preparation.transforms.unroll(preparation.select(written))
        gaps = known.cells(values, preparation.used, context.values[positions], lasting=True)
        gaps = preparation.spread_out(gaps, fill=False) & (block == written)
        same, written = block is written, np.where(gaps, np.nan, written)
        block = written if same else np.where(gaps, np.nan, block)
    if known or block is not written:
        preparation = fit_preparation(block, census.used, steps, with_forced)[0]
    preparation = with_log_ratios(
        replace(preparation, declared=census.declared), block, steps.asked
    )
    if context:
        kinds, years = zip(*((each.kind, each.year) for each in context.covariates), strict=True)
        # Clusters and spheres have their own spreads, in the data's units.
        steady = options.n_clusters is not None or options.model in SPHERICAL_MODELS
        preparation = with_baseline(
            preparation, block, context.values[positions], kinds, years, list(steps.asked), steady
        )
    if (blank := odd_rows(preparation.codes.blank(preparation.select(block)))[1]).any():
        same, written, positions = block is written, written[~blank], positions[~blank]
        block = written if same else block[~blank]
    budget = budget_of(share, len(block))
    if distinct is not None:
        # Copies are no further chances of a mistake.
        total = max(total * len(block) // len(whole), len(block))
    unscaled = ~np.isin(preparation.used, list(steps.asked)) & steps.heaps & (not steps.transforms)

    def sample_of(preparation: Preparation) -> PilotSample:
        prepare = partial(preparation, context=context.values[positions], fitted=True)
        rows = prepare(written)
        mended = rows if block is written else prepare(block)
        copies = distinct is not None
        return PilotSample(preparation, rows, mended, positions, total, budget, copies, unscaled)

    if (
        context
        or preparation.composition
        or not steps.transforms
        or not len(preparation.transforms.bent)
    ):
        return sample_of(preparation)
    # Bad values or a group to one side make a column look skewed, and bending would hide them.
    straight = sample_of(rescaled(preparation, block, False, replace(steps, transforms=False)))
    bad = auto_rule(options, progress).set_aside(straight.pilot(rng), budget)
    if bad.any() or not is_tall(*bad.shape):
        preparation = rescaled(preparation, block, bad, steps)
    return sample_of(preparation)


def _lean(preparation: Preparation, picked: Picked, mends: bool) -> Prepared | None:
    """Prepare large, wide rows in one copy, if they need only be standardised."""
    count, width = len(picked.rows), len(picked.columns)
    plain = preparation.is_linear and not len(preparation.codes)
    if not plain or is_tall(count, width) or count * width < LEAN_CELLS:
        return None
    values, levels, nobody = picked.copy(), np.zeros(count, np.intp), np.zeros(count, dtype=bool)
    if odd_rows(values)[1].any() or (
        mends and mended(values, _heaps(preparation), levels, preparation.trusted) is not values
    ):
        return None
    linear = preparation.linear(values, out=values)
    return Prepared(picked, linear, linear, None, None, nobody, nobody, no_context(count))


def _heaps(preparation: Preparation) -> Repeats:
    """Give the values that may stand for no reading: heaps, and doubtful zeros."""
    zeros = preparation.doubtful[preparation.doubtful.values == 0]
    return preparation.heaps + zeros[~zeros.among(preparation.heaps)]


def _mended(
    preparation: Preparation, block: Array, context: Context, positions: Index, steps: Steps
) -> Array:
    """Undo the mistakes that many rows of the user's matrix share, or give `block` itself."""
    values = preparation.codes.blank(preparation.select(block))
    labels = context.values[positions][:, context.level_columns]
    levels = np.unique(np.nan_to_num(labels, nan=-1), axis=0, return_inverse=True)[1].ravel()
    # An angle wraps around, and a part means nothing without its row's size.
    relative = [j for j, name in steps.asked.items() if name in (*TURNS, "clr")]
    fixed = preparation.trusted | np.isin(preparation.used, relative)
    if (found := mended(values, _heaps(preparation), levels, fixed)) is values:
        return block
    block = block.copy()
    block[:, preparation.used] = np.where(np.isnan(values), preparation.select(block), found)
    return block


def _steps(options: Options, layout: Layout, declared: Declared, in_context: bool) -> Steps:
    """Models other than the default take the data as it is, unless asked."""
    shaping = options.model == "auto" and options.transform is not None
    # A column with several modes looks skewed, so a mixture chooses its own scales, if no
    # baseline depends on them.
    bending = shaping and (options.n_clusters is None or in_context)
    settled = {j: bool(values) for j, values in missing_by_feature(options, layout).items()}
    settled |= dict.fromkeys(declared.trusted.tolist(), False)
    return Steps(options.judges_cells, shaping, bending, asked_transforms(options, layout), settled)
