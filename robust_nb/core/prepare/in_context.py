"""Adding a baseline to a preparation, and revising the steps that ignored the context."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.baseline import Baseline, fit_baseline
from robust_nb.core.prepare.baseline.robust import NO_WEIGHT
from robust_nb.core.prepare.baseline.shares import fit_shares
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.core.prepare.repeats import Repeats
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.robust_scale import sorted_columns

# The baseline is fitted to this many cells, which take a few seconds, or else to this many rows,
# which give the largest curve twenty for each segment.
MOST_CELLS, LEAST_ROWS = 500_000, 1_000
# Levels alone cost a quarter of what curves do.
MOST_LEVEL_CELLS = 4 * MOST_CELLS


def with_baseline(
    preparation: Preparation,
    sample: Array,
    context: Array,
    kinds: Sequence[str],
    years: Sequence[float],
    asked: Sequence[int],
    steady: bool,
) -> Preparation:
    """Fit on rows of the user's matrix that are in random order.

    Features that were `asked` for keep their scale. If `steady`, the spread is the same in every
    context, so that residuals keep the data's units.
    """
    cells = MOST_LEVEL_CELLS if set(kinds) == {"level"} else MOST_CELLS
    count = max(cells // len(preparation.used), LEAST_ROWS)
    values, context = preparation.select(sample[:count]), context[:count]
    levels = context[:, [kind == "level" for kind in kinds]]
    usual = _usual_in_a_level(preparation.codes, values, levels)
    codes = preparation.codes[~usual]
    transforms, heaps = preparation.transforms, preparation.heaps
    values = transforms.unroll(codes.blank(values))
    readings = preparation.levelled(heaps.blank(values))

    # A column may look skewed only because its contexts differ, so it is fitted on both scales.
    doubted = transforms.bent[~np.isin(preparation.used[transforms.bent], asked)]
    both = np.c_[transforms(readings), readings[:, doubted]]
    baseline = fit_baseline(both, context, kinds, years)
    chosen, width = np.arange(values.shape[1]), transforms.width.copy()
    if len(doubted):
        slopes = np.hypot(readings[:, doubted] - transforms.origin[doubted], width[doubted])
        straight = _fits_better(baseline, both, context, doubted, slopes)
        chosen[doubted[straight]] = len(chosen) + np.flatnonzero(straight)
        width[doubted[straight]] = 0
    baseline = baseline.take(chosen)
    preparation = replace(
        preparation,
        codes=codes,
        doubtful=preparation.doubtful + preparation.codes[usual],
        transforms=replace(transforms, width=width),
        baseline=replace(baseline, log_spread=()) if steady else baseline,
        heap_shares=fit_shares(heaps.hits(values), context, kinds, years) if len(heaps) else None,
    )
    return _with_scalers(preparation, values, context, steady)


def _usual_in_a_level(codes: Repeats, values: Array, levels: Array) -> Mask:
    """Mark the supposed codes that are simply the value of their level, such as a price of 999."""
    if not len(codes) or not levels.shape[1]:
        return np.zeros(len(codes), dtype=bool)
    group = np.unique(np.nan_to_num(levels, nan=-1), axis=0, return_inverse=True)[1].ravel()
    shares = [
        (np.bincount(group, hit) / np.bincount(group))[group[hit]] for hit in codes.hits(values).T
    ]
    usual = np.array([len(share) > 0 and np.median(share) > 0.5 for share in shares])
    # A site whose sensor is dead writes -999 or 9999 throughout.
    return usual & (codes.values > 0) & (codes.values < 9999)


def _fits_better(
    baseline: Baseline, both: Array, context: Array, doubted: Index, slopes: Array
) -> Mask:
    """Mark the `doubted` columns whose straight copies, last in `both`, are the likelier."""
    centre, spread = baseline.at(context)
    with np.errstate(over="ignore"):
        sizes = np.abs(both - centre) / spread
    # Only cells that are ordinary on both scales count, or bad ones would vote for their disguise.
    costs = np.where(sizes < NO_WEIGHT, sizes, np.nan) ** 2 / 2 + np.log(spread)
    return np.nansum(costs[:, doubted] + np.log(slopes) - costs[:, -len(doubted) :], axis=0) > 0


def _with_scalers(
    preparation: Preparation, values: Array, context: Array, steady: bool
) -> Preparation:
    assert preparation.baseline
    centre, spread = preparation.baseline.at(context, fitted=True)
    residuals = values - preparation.usual(context, centre)
    linear = Scaler.fit(sorted_columns(residuals))
    # Where the context fixes a column, rounding error must not pass for its spread.
    least = preparation.baseline.floor * preparation.baseline.unit
    straight = preparation.transforms.width == 0
    linear = replace(linear, scale=np.maximum(linear.scale, least * straight))
    working = Scaler(np.zeros(len(least)), np.ones(len(least)))
    if steady:
        bent = Scaler.fit(sorted_columns(preparation.residuals(values, centre, spread, context)))
        working = replace(bent, scale=np.maximum(bent.scale, least))
    return replace(preparation, linear=linear, working=working)
