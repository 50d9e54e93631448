"""Learning the cuts: one run of the filter a population, on the pilot sample."""

from dataclasses import dataclass, replace

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.filter.loop import KEPT, Filtered, Rule, Status, run_filter
from robust_nb.core.filter.spectra import with_spectra
from robust_nb.core.filter.trace import Round
from robust_nb.core.frame_cuts import RescaledCut
from robust_nb.core.gaussian.fitting import dense_gaussian
from robust_nb.core.gaussian.shapes import DenseGaussian
from robust_nb.core.judge import Judge, settle
from robust_nb.core.progress import Callback
from robust_nb.core.rules.auto.gross import GrossRule
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.rule import AutoRule
from robust_nb.core.rules.overlap.rule import GaussianRule
from robust_nb.core.rules.overlap.space import Border
from robust_nb.core.rules.theorems.bounded import bounded_rules
from robust_nb.core.rules.theorems.subgaussian import subgaussian_rules
from robust_nb.results.options import SPHERICAL_MODELS, Options
from robust_nb.rows import Moments, as_rows


@dataclass(frozen=True, eq=False)
class Screening:
    """One population's judge, and how the filter came to it.

    Attributes
    ----------
    cut_rounds : list of int
        The round of each of the judge's cuts; -1 for the far cut.
    removed_in : ndarray of int
        The round that removed each row of the sample, or `KEPT`.
    wanted : int
        Rows of the sample that only the budget saved.
    sigma : float or None
        The scale that a spherical model used, in the user's units.
    notes : tuple of str
        The stages that this population's shape ruled out.
    """

    judge: Judge
    cut_rounds: list[int]
    rounds: tuple[Round, ...]
    removed_in: Index
    status: Status
    wanted: int
    sigma: float | None
    notes: tuple[str, ...] = ()


def screen(
    pilot: Pilot,
    start: np.ndarray,
    budget: int,
    scale: Array,
    options: Options,
    progress: Callback,
    border: Border | None = None,
) -> Screening:
    """Filter the rows marked in `start`. The others are suspects that only the final judge sees."""
    sigma, notes = None, tuple[str, ...]()
    if options.model in SPHERICAL_MODELS:
        filtered, sigma = _spherical(pilot, start, budget, scale, options, progress)
    elif options.model == "gaussian":
        tails = GaussianRule(pilot, border)
        rules: list[Rule] = [GrossRule(pilot.sample), AutoRule(pilot, heavy_tails=False), tails]
        filtered = run_filter(rules, start, budget, progress=progress)
        notes = tails.notes
    else:
        rules = [GrossRule(pilot.sample), AutoRule(pilot)]
        filtered = run_filter(rules, start, budget, progress=progress)
    judge, cut_rounds = settle(
        pilot,
        filtered,
        prune_far=options.model not in SPHERICAL_MODELS or not start.all(),
        heavy_tails=options.model != "gaussian",
    )
    rounds = _rounds_with_spectra(pilot, start, filtered)
    removed_in = np.where(start, filtered.removed_in, KEPT)
    status, wanted = filtered.status, filtered.wanted
    return Screening(judge, cut_rounds, rounds, removed_in, status, wanted, sigma, notes)


def _rounds_with_spectra(pilot: Pilot, start: np.ndarray, filtered: Filtered) -> tuple[Round, ...]:
    view = pilot.view(filtered.kept & ~filtered.spared)
    gaussian = view.gaussian
    if isinstance(gaussian, DenseGaussian):
        rows = view.filled
        final = Moments(gaussian.count, gaussian.mean, gaussian.covariance * (gaussian.count - 1))
        final += Moments.of(rows[filtered.spared])
    else:
        # A wide table's trajectories are those within its leading axes, bad rows included.
        rows = pilot.view(start).white
        final = Moments.of(rows[filtered.kept])
    removed = {i: Moments.of(rows[filtered.removed_in == i]) for i in filtered.cuts}
    return with_spectra(filtered.rounds, final, removed, dense_gaussian(final).whitener)


def _spherical(
    pilot: Pilot, start: np.ndarray, budget: int, scale: Array, options: Options, progress: Callback
) -> tuple[Filtered, float]:
    """Run Theorem 3.1 or 3.2, whose spheres are round in the user's units."""
    unit = float(np.median(scale))
    stretch = np.clip(scale / unit, 1e-30, 1e30)
    sample = pilot.sample
    if np.isnan(sample).any():
        sample = pilot.view(run_filter([GrossRule(sample)], start, budget).kept).filled
    rows = as_rows(sample * stretch)
    sigma = None if options.sigma is None else options.sigma / unit
    if options.model == "bounded":
        rules = list[Rule](bounded_rules(rows, options.max_contamination, sigma, pilot.rng))
    else:
        rules = list[Rule](subgaussian_rules(rows, options.max_contamination, sigma))
    filtered = run_filter(rules, start, budget, progress=progress)
    found = [getattr(rule, "sigma", np.nan) for rule in rules]
    rounds = [
        replace(r, direction=None if r.direction is None else r.direction * stretch)
        for r in filtered.rounds
    ]
    cuts = {i: RescaledCut(cut.limit, cut, stretch) for i, cut in filtered.cuts.items()}
    used = unit * next(value for value in reversed(found) if np.isfinite(value))
    return replace(filtered, cuts=dict(cuts), rounds=tuple(rounds)), used
