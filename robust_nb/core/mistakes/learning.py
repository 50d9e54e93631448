"""Learning the odds: the density and the rates in turn, each row judged by fits that lack it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.density.calibrating import calibrated
from robust_nb.core.density.density import FARTHEST, Density, within_reach
from robust_nb.core.density.fitting import (
    FITTING_FREEDOM,
    RIDGE,
    Member,
    dense_shapes,
    first_members,
    improved,
)
from robust_nb.core.density.shapes import DenseShapes
from robust_nb.core.density.wide import low_rank_shapes
from robust_nb.core.gaussian.fitting import draw_gaps, is_tall
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian
from robust_nb.core.mistakes.accounts import (
    IMPOSSIBLE,
    WEIGHED_CELLS,
)
from robust_nb.core.mistakes.chances import Chances
from robust_nb.core.mistakes.changes import TRIED, undo
from robust_nb.core.mistakes.counting import settled_rates
from robust_nb.core.mistakes.evidence import Evidence
from robust_nb.core.mistakes.lesson import Lesson
from robust_nb.core.mistakes.odds import Odds
from robust_nb.core.mistakes.rarity import Rarity
from robust_nb.core.mistakes.rates import Exposure
from robust_nb.core.mistakes.written import Written

# Steps of EM in each round. The second round leaves out what the first found to be mistakes.
STEPS = (8, 3)
# The second is skipped if it would change less than this share of the rows.
NEGLIGIBLE_CHANGE = 0.002
# A fold holds out about this share of the rows for each row a feature, within these many folds:
# a third of ample rows costs the others' fit nothing, but few rows can spare only a tenth.
HELD_OUT, FOLDS = 0.025, (3, 10)
# A wide table is refitted for each fold, so its folds are few.
WIDE_FOLDS = 4
# The share of the cells from which the rates start, but no more than the second figure a row.
FIRST_RATE, FIRST_CELLS = 0.003, 0.05
# Gaps are drawn with so many rows of noise added, for each feature and unit of missing share.
DOUBT_ROWS = 30.0
# To count the tail of a wide row, one more cell is weighed for this many, up to the second figure
# in each round. A tail that is undercounted leaves mistakes, and so brings on the second.
TAIL_CELLS, MOST_CELLS = 25, (30, 256)
# Bad cells are scattered if no column has more than this share of them.
SCATTERED = 0.25
# Fewer rows than this cannot show what is ordinary, so none of them is a mistake.
LEAST_ROWS = 6
# Past this share of rows with bad cells, the others are too few to show what is ordinary.
MOST_LEFT_OUT = 0.2
# From this many rows a feature, `dense_shapes` adds under 0.1% to a variance for its doubt.
AMPLE_ROWS = 10
# Two rows a feature give a leverage of a half. Its estimate through gaps is held to this.
MOST_LEVERAGE = 2 / 3


def learn(lesson: Lesson, tick: Callable[[], object]) -> tuple[Odds, Array]:
    """Give the odds, and the log odds of the first rows as if each were new.

    Those are NaN for the rows of rejected groups, and for those that are mistakes.
    """
    given = lesson.shortened()
    lesson, pooled = given.narrowed(), given.pooled
    written, among, usable, nugget = (
        lesson.written,
        lesson.among,
        lesson.usable,
        lesson.guide.nugget,
    )
    working = within_reach(written.rows.working)
    start = within_reach(lesson.start)
    seen = np.count_nonzero(among) - np.isnan(working)[among].sum(axis=0)
    exposure = Exposure(int(among.sum()), lesson.total, seen, written.preparation.trusted)
    rates = exposure.first_rates(min(FIRST_RATE, FIRST_CELLS / len(nugget)))
    cleaned, members, size = start, list[Member](), lesson.total * len(nugget)
    known, lacking = (start != working) & ~np.isnan(working), np.zeros(len(nugget))
    for steps, most in zip(STEPS, MOST_CELLS, strict=True):
        tick()
        if not isinstance(lesson.guide, DenseGaussian):
            shapes = low_rank_shapes(cleaned, usable, nugget, WIDE_FOLDS)
            members = [Member(*np.ones((2, 1, len(cleaned))))]
        else:
            lacking = np.isnan(cleaned[usable]).mean(axis=0)
            rows = draw_gaps(_cautious(lesson.guide, lacking), cleaned, np.random.default_rng(0))
            rows = np.clip(rows, -FARTHEST, FARTHEST)
            if lesson.gaussian:
                members = [Member(*np.ones((2, 1, len(rows))))]
            else:
                members = members or first_members(rows, usable, lesson.groups, nugget)
                members = improved(members, rows, usable, nugget, steps)
            folds = np.clip(round(len(nugget) / (HELD_OUT * np.count_nonzero(usable))), *FOLDS)
            shapes = dense_shapes(members, rows, usable, nugget, int(folds))
        weights = np.concatenate([member.log_weights(usable) for member in members])
        density = Density(tuple(shapes[:-1]), weights, FITTING_FREEDOM, 1.0)
        density = calibrated(
            density,
            [len(member) for member in members],
            cleaned,
            usable,
            pooled.density if pooled else None,
        )
        evidence = (
            Odds(density, rates, size)
            .weigh(written, ~among, min(WEIGHED_CELLS + len(nugget) // TAIL_CELLS, most))
            .evidence
        )
        evidence = _with_known(evidence, written, start, known)
        counted = among | _not_a_group(Chances(evidence, rates), ~among)
        tailed = counted & np.logical_not(lesson.tailless)
        rates = settled_rates(evidence, rates, exposure, counted, tailed, shapes[0].noise_freedom)
        rates = rates.at_least(pooled.rates) if pooled else rates
        chances = Chances(evidence, rates)
        bad, was_usable = chances.bad_cells(working.shape), usable
        # A row that is wrong in no particular cell is left out whole.
        usable = among & (np.where(bad.any(axis=1), chances.whole, chances.log_odds) < 0)
        usable = usable if 2 * usable.sum() > max(among.sum(), 2) else was_usable
        changed = (usable != was_usable) | (usable & (bad != known).any(axis=1))
        if changed.mean() <= NEGLIGIBLE_CHANGE:
            break
        cleaned = working.copy() if bad.any() else working
        cleaned[bad] = np.where(known[bad], start[bad], np.nan)
    log_odds = np.where(among & ~chances.mistaken, chances.log_odds, np.nan)
    if np.mean(bad[among].any(axis=1)) > MOST_LEFT_OUT:
        left = Odds(density, rates, size).weigh(written.without(bad), True)
        log_odds = np.where(usable, left.log_odds, np.nan)
    if np.count_nonzero(among) < LEAST_ROWS:
        rates = replace(
            replace(exposure, trusted=seen >= 0).first_rates(FIRST_RATE), row=IMPOSSIBLE
        )
    # The error of a fit lengthens a complete row's distance more than that of a row with gaps:
    # it has more cells, and the fit had fewer. A wide fit has allowed for that in its noise.
    spare = max(np.count_nonzero(usable) - len(nugget), len(nugget))
    stretch = density.stretch * (1 + 2 * lacking.sum() / spare)
    final = shapes[-1]
    if given.gaussian and np.mean((usable & ~bad.any(axis=1)) != given.usable) <= NEGLIGIBLE_CHANGE:
        final = _as_shapes(lesson.guide, lacking) or final
    odds = Odds(replace(density, folds=(final,), stretch=stretch), rates, size)
    straight, honest = written.rows.straight, ~np.isnan(log_odds)
    plain = lesson.gaussian and straight is written.rows.working
    if plain or honest.sum() < LEAST_ROWS or not is_tall(int(honest.sum()), len(nugget)):
        return odds, log_odds
    rows = np.where(bad, np.nan, straight)[honest]
    rarity = Rarity.of(rows, log_odds[honest])
    log_odds[honest] = rarity.raised(log_odds[honest], _as_if_new(rarity.core, rows))
    return replace(odds, rarity=rarity), log_odds


def _as_shapes(guide: Gaussian, lacking: Array) -> DenseShapes | None:
    """Give a large, complete table's Gaussian as its density, so that one product serves both."""
    if (
        not isinstance(guide, DenseGaussian)
        or lacking.any()
        or guide.count < AMPLE_ROWS * len(lacking)
    ):
        return None
    scatter = guide.covariance + np.diag(
        guide.nugget + RIDGE * np.maximum(guide.column_variances, 1)
    )
    shapes = DenseShapes(guide.mean[None], scatter[None], guide.count)
    return shapes if shapes.repeats(guide) else None


def _as_if_new(core: DenseGaussian, rows: Array) -> Array:
    """Move the rows of a Student fit out to where a fit without each would see it.

    A row of leverage h shows 1 - h of its squared distance. Gaps leave fewer pairs of cells.
    """
    squares, width = core.view(rows).distance ** 2, rows.shape[1]
    pull = squares * (FITTING_FREEDOM + width) / (FITTING_FREEDOM + squares)
    leverage = pull / (len(rows) * np.mean(~np.isnan(rows)) ** 2)
    return (
        core.mean + (rows - core.mean) / np.sqrt(1 - np.minimum(leverage, MOST_LEVERAGE))[:, None]
    )


def _cautious(guide: DenseGaussian, lacking: Array) -> DenseGaussian:
    """Weaken a fit's predictions by their doubt, if columns lack these shares of cells.

    It has seen every row, so its accidents would reach each held-out row through the filled gaps.
    """
    if not lacking.any():
        return guide
    doubt = DOUBT_ROWS * len(lacking) * lacking / guide.count / guide.cell_precisions(None)
    return replace(guide, nugget=guide.nugget + np.minimum(doubt, guide.column_variances))


def _with_known(evidence: Evidence, written: Written, undone: Array, known: Mask) -> Evidence:
    """Leave only its own change to a cell whose `undone` working value is `known`.

    A whole group tells two like changes apart better than a density that is a little too wide.
    """
    named = evidence.accounts.named
    cell = evidence.rows[named.cells], evidence.columns[named.cells]
    other = known[cell] & ~np.isnan(undone[cell])
    if not other.any():
        return evidence
    rows, columns = cell[0][other], cell[1][other]
    true = undo(written.rows.cells(rows, columns), TRIED[named.changes[other]])
    other[other] = ~np.isclose(written.place(rows, columns, true)[0], undone[rows, columns])
    return replace(evidence, accounts=replace(evidence.accounts, named=named[~other]))


def _not_a_group(chances: Chances, grouped: Mask) -> Mask:
    """Mark the `grouped` rows whose bad cells are clearly named, or scattered over the table."""
    cells = chances.bad & grouped[chances.evidence.rows]
    counts = np.bincount(chances.evidence.columns[cells], minlength=1)
    if counts.max() > SCATTERED * counts.sum():
        return chances.clearly_named
    return np.bincount(chances.evidence.rows, cells, len(grouped)) > 0
