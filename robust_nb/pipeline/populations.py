"""Splitting the pilot sample into populations, and screening each."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.boundaries import Boundaries
from robust_nb.core.filter.budget import budget_of
from robust_nb.core.mixture.fit import MixtureFit, fit_mixture
from robust_nb.core.mixture.problem import Problem
from robust_nb.core.prepare.fitting import MIN_OBSERVED
from robust_nb.core.progress import Callback, Progress
from robust_nb.core.rules.auto.ranking import SHARPNESS
from robust_nb.core.rules.overlap.space import Border
from robust_nb.pipeline.preparing import PilotSample
from robust_nb.pipeline.screening import Screening, screen
from robust_nb.results.options import Options

# The most junk among a cluster's rows that the default rule is left to find for itself.
FILTERED_JUNK = 0.3
# A group that is no clump and holds this share of its cluster is part of it, as one sex is of a
# species.
SUBGROUP_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Populations:
    """The screenings, the number of sample rows that each saw, and the mixture.

    `sample` is on the scales that the mixture chose, if there is one.
    """

    sample: PilotSample
    screenings: list[Screening]
    sizes: list[int]
    mixture_fit: MixtureFit | None

    @property
    def boundaries(self) -> Boundaries:
        """The frozen part."""
        each = tuple(screening.boundary for screening in self.screenings)
        return Boundaries(each, SHARPNESS, self.mixture_fit.mixture if self.mixture_fit else None)


def find_populations(
    sample: PilotSample, options: Options, rng: np.random.Generator, progress: Callback
) -> Populations:
    """Screen the sample as one population, or fit a mixture and screen each component."""
    if options.n_clusters is None:
        everyone, scale = np.ones(len(sample.positions), bool), sample.preparation.working.scale
        one = screen(sample.pilot(rng), everyone, sample.room, scale, options, progress)
        return Populations(sample, [one], [len(everyone)], None)

    sample, fit = _fit_mixture(sample, options, rng, progress)
    rows, scale = sample.rows.working, sample.preparation.working.scale
    probabilities = fit.mixture.posterior(sample.rows)
    clumped = fit.mixture.clump_odds(rows) > 0
    room = max(sample.room - int(clumped.sum()), 0)
    screenings, sizes = [], []
    dice = np.random.default_rng(options.random_state).random((len(rows), 1))
    drawn = np.where(clumped | fit.junk, -1, (probabilities.cumsum(axis=1) < dice).sum(axis=1))
    for cluster in range(probabilities.shape[1]):
        own = members(probabilities, cluster, clumped, fit.junk)
        start = _first_rows(fit.junk[own], options)
        allowed = budget_of(1, room, int(start.sum()))
        arriving = np.setdiff1d(np.flatnonzero(drawn == cluster), own)
        border = Border(drawn[own] != cluster, rows[arriving])
        pilot = sample.pilot(rng, own)
        spares = partial(_is_subgroup, fit.subgroups[own], options)
        screenings.append(screen(pilot, start, allowed, scale, options, progress, border, spares))
        room = max(room - sum(round_.removed for round_ in screenings[-1].rounds), 0)
        sizes.append(len(own))
    return Populations(sample, screenings, sizes, fit)


def _fit_mixture(
    sample: PilotSample, options: Options, rng: np.random.Generator, progress: Callback
) -> tuple[PilotSample, MixtureFit]:
    """Also give the sample on the mixture's scales."""
    ticks, rows = count(), sample.rows
    problem = Problem.of(
        sample.preparation,
        rows,
        options.max_contamination,
        rng,
        lambda: progress(Progress("mixture", next(ticks))),
    )
    k = None if options.n_clusters == "auto" else options.n_clusters
    # Spherical and tied covariances are claims about the data's own units.
    free = sample.unscaled & (options.covariance_type not in ("spherical", "tied"))
    fit = fit_mixture(problem, k, options.covariance_type, free)
    if fit.preparation is sample.preparation:
        return sample, fit
    working = problem.prepared_by(fit.preparation).working
    return replace(sample, preparation=fit.preparation, rows=replace(rows, working=working)), fit


def _first_rows(junk: Mask, options: Options) -> Mask:
    """Mark the rows from which a cluster's filter learns.

    The mixture's junk includes the tails of a population that is not Gaussian. The default rule
    must see those to allow for them, and can itself reject a minority of junk.
    """
    if np.count_nonzero(~junk) < MIN_OBSERVED or (
        options.model == "auto" and junk.mean() <= FILTERED_JUNK
    ):
        return np.ones_like(junk)
    return ~junk


def _is_subgroup(subgroups: Mask, options: Options, group: Mask) -> bool:
    """Say whether a group in a cluster is a mode that the mixture kept, or too large for junk."""
    large = group.mean() > max(SUBGROUP_SHARE, options.max_contamination)
    return options.model == "auto" and bool(large or subgroups[group].mean() > 0.5)


def members(probabilities: Array, cluster: int, clumped: Mask, junk: Mask) -> Index:
    """Give a component's rows; if it wins almost none, those that it comes nearest to winning."""
    own = np.flatnonzero((probabilities.argmax(axis=1) == cluster) & ~clumped)
    if len(own) >= MIN_OBSERVED:
        return own
    return np.sort(np.argsort(junk - probabilities[:, cluster], kind="stable")[:MIN_OBSERVED])
