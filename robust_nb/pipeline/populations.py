"""Splitting the pilot sample into populations, and screening each."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.boundaries import Boundaries
from robust_nb.core.filter.budget import budget_of
from robust_nb.core.mixture import MixtureFit, fit_mixture
from robust_nb.core.prepare.fitting import MIN_OBSERVED
from robust_nb.core.progress import Callback
from robust_nb.core.rules.auto.ranking import SHARPNESS
from robust_nb.core.rules.overlap.space import Border
from robust_nb.pipeline.preparing import Sample
from robust_nb.pipeline.screening import Screening, screen
from robust_nb.results.options import Options


@dataclass(frozen=True, eq=False)
class Populations:
    """The screenings, the number of sample rows that each saw, and the mixture."""

    screenings: list[Screening]
    sizes: list[int]
    mixture_fit: MixtureFit | None

    @property
    def boundaries(self) -> Boundaries:
        """The frozen part."""
        each = tuple(screening.boundary for screening in self.screenings)
        return Boundaries(each, SHARPNESS, self.mixture_fit.mixture if self.mixture_fit else None)


def find_populations(
    sample: Sample, options: Options, rng: np.random.Generator, progress: Callback
) -> Populations:
    """Screen the sample as one population, or fit a mixture and screen each component."""
    rows, scale, room = sample.rows.working, sample.preparation.working.scale, sample.room
    if options.n_clusters is None:
        everyone = np.ones(len(rows), dtype=bool)
        one = screen(sample.pilot(rng), everyone, room, scale, options, progress)
        return Populations([one], [len(rows)], None)

    fit = fit_mixture(
        rows,
        options.n_clusters,
        options.covariance_type,
        options.max_contamination,
        rng,
        scale=scale,
        progress=progress,
    )
    probabilities = fit.mixture.posterior(rows)
    clumped = fit.mixture.clump_odds(rows) > 0
    room = max(room - int(clumped.sum()), 0)
    screenings, sizes = [], []
    dice = np.random.default_rng(options.random_state).random((len(rows), 1))
    drawn = np.where(clumped | fit.junk, -1, (probabilities.cumsum(axis=1) < dice).sum(axis=1))
    for cluster in range(probabilities.shape[1]):
        own = _members(probabilities, cluster, clumped, fit.junk)
        start = ~fit.junk[own]
        start |= np.count_nonzero(start) < MIN_OBSERVED
        allowed = budget_of(1, room, int(start.sum()))
        arriving = np.setdiff1d(np.flatnonzero(drawn == cluster), own)
        border = Border(drawn[own] != cluster, rows[arriving])
        pilot = sample.pilot(rng, own)
        screenings.append(screen(pilot, start, allowed, scale, options, progress, border))
        room = max(room - sum(round_.removed for round_ in screenings[-1].rounds), 0)
        sizes.append(len(own))
    return Populations(screenings, sizes, fit)


def _members(probabilities: Array, cluster: int, clumped: Mask, junk: Mask) -> Index:
    """Give a component's rows; if it wins almost none, those that it comes nearest to winning."""
    own = np.flatnonzero((probabilities.argmax(axis=1) == cluster) & ~clumped)
    if len(own) >= MIN_OBSERVED:
        return own
    return np.sort(np.argsort(junk - probabilities[:, cluster], kind="stable")[:MIN_OBSERVED])
