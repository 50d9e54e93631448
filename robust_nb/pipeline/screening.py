"""Learning one population's boundary: a run of the filter on its rows of the pilot sample."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.boundary import Boundary, CellRule, OddsCut, Verdicts
from robust_nb.core.filter.cuts import BallCut, Cut, SlabCut
from robust_nb.core.filter.loop import Filtered, Finding, Rule, Status, run_filter
from robust_nb.core.filter.spectra import with_spectra
from robust_nb.core.filter.trace import Round
from robust_nb.core.gaussian.fitting import dense_gaussian
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian
from robust_nb.core.mistakes.learning import Lesson, learn
from robust_nb.core.mistakes.odds import Odds
from robust_nb.core.mistakes.written import Written
from robust_nb.core.progress import Callback, Progress
from robust_nb.core.rules.auto.far import far_cut
from robust_nb.core.rules.auto.findings import distance_finding
from robust_nb.core.rules.auto.gross import gross_cut
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.rule import AutoRule, SparedGroup
from robust_nb.core.rules.overlap.rule import GaussianRule
from robust_nb.core.rules.overlap.space import Border
from robust_nb.core.rules.theorems.bounded import bounded_rules
from robust_nb.core.rules.theorems.subgaussian import subgaussian_rules
from robust_nb.results.options import SPHERICAL_MODELS, Options
from robust_nb.rows import Moments, as_rows


@dataclass(frozen=True, eq=False)
class Screening:
    """One population's boundary, and how the filter came to it.

    Attributes
    ----------
    cut_rounds : list of int
        The round of each of the boundary's cuts, then those of its odds if they reject rows.
    saved : int
        Rows of the sample that only the budget saved.
    unseen : ndarray
        The log odds of honest rows, each as if it were new.
    rejected : ndarray of bool
        The rows of its pilot that the boundary rejects.
    trimmed : Gaussian or None
        The fit of the kept rows, if some cuts took honest tails with them.
    sigma : float or None
        The scale that a spherical model used, in the user's units.
    notes : tuple of str
        The tests that this population's shape ruled out.
    verdicts : Verdicts or None
        Those of the boundary on its pilot's rows, if they are known.
    """

    boundary: Boundary
    cut_rounds: list[int]
    rounds: tuple[Round, ...]
    status: Status
    saved: int
    unseen: Array
    rejected: Mask
    spared: list[SparedGroup] = field(default_factory=list)
    trimmed: Gaussian | None = None
    sigma: float | None = None
    notes: tuple[str, ...] = ()
    verdicts: Verdicts | None = None


def auto_rule(options: Options, progress: Callback) -> AutoRule:
    """Set up the default rule. Other models leave cells alone unless asked to repair them."""
    cell_rule = CellRule.REPAIR if options.cells == "repair" else CellRule.IGNORE
    if options.cells == "auto" and options.model == "auto":
        cell_rule = CellRule.REJECT
    return AutoRule(
        cell_rule,
        options.model == "gaussian",
        options.max_contamination,
        lambda: progress(Progress("filter")),
    )


def screen(
    pilot: Pilot,
    written: Written,
    start: Mask,
    budget: int,
    options: Options,
    progress: Callback,
    border: Border | None = None,
    is_subgroup: Callable[[Mask], bool] | None = None,
    pooled: Odds | None = None,
) -> Screening:
    """Filter the rows marked in `start`. The others are suspects, judged only by the result."""
    if options.model in SPHERICAL_MODELS:
        return _spherical(pilot, written, start, budget, options, progress)
    ruling = replace(auto_rule(options, progress), is_subgroup=is_subgroup, pooled=pooled).rule(
        pilot, written, start, budget
    )
    pilot, boundary = ruling.pilot, ruling.boundary
    tails = GaussianRule(pilot, border) if options.model == "gaussian" else None
    steps: list[Rule | Finding] = [*ruling.findings, tails or ruling.closing]
    filtered = run_filter(steps, start, budget, progress=progress)
    later = {i: cut for i, cut in filtered.cuts.items() if i >= len(ruling.findings)}
    # The trimming cuts go before the odds, which are always last.
    rounds, count = list(range(len(ruling.findings))), len(boundary.cuts)
    return Screening(
        replace(
            boundary,
            cuts=(*boundary.cuts, *later.values()),
            reach=np.append(boundary.reach, [np.inf] * len(later)),
        ),
        [*rounds[:count], *later, *rounds[count:]],
        _with_spectra(pilot, start, filtered),
        "budget" if ruling.saved else filtered.status,
        ruling.saved + filtered.wanted,
        ruling.unseen,
        (ruling.verdicts.ratio > 1) | (start & ~filtered.kept),
        ruling.spared,
        pilot.view(filtered.kept).gaussian if later else None,
        notes=tails.notes if tails else (),
        verdicts=None if later else ruling.verdicts,
    )


def _with_spectra(pilot: Pilot, start: Mask, filtered: Filtered) -> tuple[Round, ...]:
    view = pilot.view(filtered.kept)
    gaussian = view.gaussian
    if isinstance(gaussian, DenseGaussian):
        rows = view.filled
        final = Moments(gaussian.count, gaussian.mean, gaussian.covariance * (gaussian.count - 1))
    else:
        # A wide table's trajectories are those within its leading axes, bad rows included.
        rows = pilot.view(start).white
        final = Moments.of(rows[filtered.kept])
    removed = {i: Moments.of(rows[filtered.removed_in == i]) for i in filtered.cuts}
    return with_spectra(filtered.rounds, final, removed, dense_gaussian(final).whitener)


def _spherical(
    pilot: Pilot, written: Written, start: Mask, budget: int, options: Options, progress: Callback
) -> Screening:
    """Run Theorem 3.1 or 3.2, whose spheres are round in the user's units."""
    scale = written.preparation.working.scale
    unit = float(np.median(scale))
    stretch = np.clip(scale / unit, 1e-30, 1e30)
    rule = auto_rule(options, progress)
    pilot = rule.repaired(pilot, start, budget)[0]
    sample = pilot.sample
    if np.isnan(sample).any():
        gross, lengths = gross_cut(sample)
        sample = pilot.view(start & (lengths <= gross.limit)).filled
    rows = as_rows(sample * stretch)
    sigma = None if options.sigma is None else options.sigma / unit
    if options.model == "bounded":
        rules = list[Rule](bounded_rules(rows, options.max_contamination, sigma, pilot.rng))
    else:
        rules = list[Rule](subgaussian_rules(rows, options.max_contamination, sigma))
    filtered = run_filter(rules, start, budget, progress=progress)
    kept, view = filtered.kept, pilot.view(filtered.kept)
    rounds = [
        replace(r, direction=None if r.direction is None else r.direction * stretch)
        for r in _with_spectra(pilot, start, filtered)
    ]
    cuts = {i: _stretched(cut, stretch) for i, cut in filtered.cuts.items()}
    far = far_cut(view, kept, kept, pilot.total, True)[0]
    if not start.all():
        # The theorems never saw a mixture's suspects, so these need a cut of their own.
        suspects = distance_finding(far, far.measure(view), kept | ~start)
        pruned = run_filter([suspects], kept | ~start, len(kept)).rounds[0]
        cuts[len(rounds) - 1] = far
        rounds.insert(-1, replace(pruned, spectrum=rounds[-1].spectrum))
    groups = np.full(len(kept), -1)
    lesson = Lesson(written, pilot.sample, kept, kept, groups, view.gaussian, True, pilot.total)
    odds, unseen = learn(lesson, rule.tick)
    reach, mistakes = np.full(len(cuts), np.inf), OddsCut(np.inf, odds)
    sigmas = [getattr(rule, "sigma", np.nan) for rule in rules]
    return Screening(
        Boundary(view.gaussian, tuple(cuts.values()), reach, mistakes, rule.cell_rule),
        list(cuts),
        tuple(rounds),
        filtered.status,
        filtered.wanted,
        unseen,
        ~kept,
        sigma=unit * next(value for value in reversed(sigmas) if np.isfinite(value)),
    )


def _stretched(cut: Cut, stretch: Array) -> Cut:
    """Restate a cut on stretched rows for the standardised ones."""
    if isinstance(cut, SlabCut):
        return replace(cut, direction=cut.direction * stretch)
    assert isinstance(cut, BallCut)
    return replace(cut, stretch=stretch)
