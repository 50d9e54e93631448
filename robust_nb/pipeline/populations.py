"""Splitting the pilot sample into populations, and screening each."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mixture import MixtureFit, fit_mixture
from robust_nb.core.model import Panel
from robust_nb.core.prepare.scaling import originals
from robust_nb.core.prepare.survey import Survey
from robust_nb.core.progress import Callback
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.overlap.space import Border
from robust_nb.core.thresholds.filter import MIN_OBSERVED
from robust_nb.pipeline.screening import Screening, screen
from robust_nb.results.options import Options


@dataclass(frozen=True, eq=False)
class Populations:
    """The screenings, the positions in the table of the rows that each saw, and the mixture."""

    screenings: list[Screening]
    positions: list[Index]
    mixture_fit: MixtureFit | None
    without_copies: bool

    @property
    def panel(self) -> Panel:
        """The frozen part."""
        judges = tuple(screening.judge for screening in self.screenings)
        return Panel(judges, self.mixture_fit.mixture if self.mixture_fit else None)


def find_populations(
    survey: Survey, free: Mask, options: Options, rng: np.random.Generator, progress: Callback
) -> Populations:
    """Learn from the `free` rows, those whose verdicts the user has not forced."""
    chosen = free[survey.positions]
    sample = survey.sample if chosen.all() else survey.sample[chosen]
    positions, scale = survey.positions[chosen], survey.columns.scaler.scale
    total = int(np.count_nonzero(free))
    share = options.max_contamination * np.count_nonzero(survey.usable) / total
    distinct = originals(sample)
    if distinct is not None:
        sample, positions = sample[distinct], positions[distinct]
    room = min(int(share * len(sample) + 1e-9), (len(sample) - 1) // 2)
    if options.n_clusters is None:
        everyone = np.ones(len(sample), dtype=bool)
        one = screen(Pilot(sample, total, rng), everyone, room, scale, options, progress)
        return Populations([one], [positions], None, distinct is not None)

    fit = fit_mixture(
        sample,
        options.n_clusters,
        options.covariance_type,
        options.max_contamination,
        rng,
        scale=scale,
        progress=progress,
    )
    probabilities = fit.mixture.posterior(sample)
    clumped = fit.mixture.clump_odds(sample) > 0
    room = max(room - int(clumped.sum()), 0)
    screenings, seen = [], []
    dice = np.random.default_rng(options.random_state).random((len(sample), 1))
    drawn = np.where(clumped | fit.junk, -1, (probabilities.cumsum(axis=1) < dice).sum(axis=1))
    for cluster in range(probabilities.shape[1]):
        own = _members(probabilities, cluster, clumped, fit.junk)
        start = ~fit.junk[own]
        start |= np.count_nonzero(start) < MIN_OBSERVED
        allowed = min(room, (int(start.sum()) - 1) // 2)
        arriving = np.setdiff1d(np.flatnonzero(drawn == cluster), own)
        border = Border(drawn[own] != cluster, sample[arriving])
        pilot = Pilot(sample[own], total, rng)
        screenings.append(screen(pilot, start, allowed, scale, options, progress, border))
        room -= sum(round_.removed for round_ in screenings[-1].rounds)
        seen.append(positions[own])
    return Populations(screenings, seen, fit, distinct is not None)


def _members(probabilities: Array, cluster: int, clumped: Mask, junk: Mask) -> Index:
    """Give a component's rows; if it wins almost none, those that it comes nearest to winning."""
    own = np.flatnonzero((probabilities.argmax(axis=1) == cluster) & ~clumped)
    if len(own) >= MIN_OBSERVED:
        return own
    return np.sort(np.argsort(junk - probabilities[:, cluster], kind="stable")[:MIN_OBSERVED])
