"""Splitting the pilot sample into populations, and screening each."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.boundaries import Boundaries
from robust_nb.core.filter.boundary import CellRule, Verdicts
from robust_nb.core.filter.budget import budget_of
from robust_nb.core.levels import ROWS_PER_FEATURE, Levels
from robust_nb.core.mistakes.odds import Odds
from robust_nb.core.mixture.fit import MixtureFit, fit_mixture
from robust_nb.core.mixture.problem import Problem
from robust_nb.core.prepare.fitting import MIN_OBSERVED
from robust_nb.core.progress import Callback, Progress
from robust_nb.core.rules.overlap.space import Border
from robust_nb.labelled.context import Context
from robust_nb.pipeline.preparing import PilotSample
from robust_nb.pipeline.screening import Screening, screen
from robust_nb.results.options import Options
from robust_nb.rows import Rows

# The most junk among a cluster's rows that the default rule is left to find for itself.
FILTERED_JUNK = 0.3
# A group that is no contaminant and holds this share of its cluster is part of it, as one sex is
# of a species.
SUBGROUP_SHARE = 0.25
# Rows of all levels from which the fit of the remaining ones learns.
POOLED_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Populations:
    """The screenings, the number of sample rows that each saw, and what parted them.

    `sample` is on the scales that the mixture chose, if there is one. The levels are
    `crowded` if together they would reject more rows than may go.
    """

    sample: PilotSample
    screenings: list[Screening]
    sizes: list[int]
    mixture_fit: MixtureFit | None = None
    levels: Levels | None = None
    crowded: bool = False

    @property
    def boundaries(self) -> Boundaries:
        """The frozen part."""
        each = tuple(screening.boundary for screening in self.screenings)
        mixture = self.mixture_fit.mixture if self.mixture_fit else None
        boundaries = Boundaries(each, mixture, levels=self.levels, episodes=self.sample.episodes)
        if self.crowded:
            return boundaries.with_cell_rule(CellRule.REJECT, CellRule.TOLERATE)
        return boundaries

    def verdicts(self, table: Rows) -> Verdicts | None:
        """Give those on the whole table in its order, if the one pilot was just that."""
        sample, found = self.sample, self.screenings[0].verdicts
        if self.mixture_fit or self.levels or sample.episodes or sample.preparation.baseline:
            return None
        whole = table.in_memory and len(sample.rows) == table.shape[0]
        return found[np.argsort(sample.positions)] if found and whole else None


def find_populations(
    sample: PilotSample,
    context: Context,
    options: Options,
    rng: np.random.Generator,
    progress: Callback,
) -> Populations:
    """Screen the sample as one population, or each level of ``by``, or each cluster."""
    if options.n_clusters is not None:
        return _clusters(sample, options, rng, progress)

    def screened(own: Index | slice, pooled: Odds | None = None) -> Screening:
        pilot = sample.pilot(rng, own)
        everyone = np.ones(len(pilot.sample), dtype=bool)
        return screen(
            pilot,
            sample.written(own),
            everyone,
            budget_of(1, sample.budget, len(everyone)),
            options,
            progress,
            pooled=pooled,
        )

    rows, levels = sample.rows, None
    if options.model == "auto" and len(context.level_columns):
        mended = ((sample.mended.values != rows.values) & ~np.isnan(rows.values)).any(axis=1)
        levels = Levels.of(rows.context, context.level_columns, rows.working.shape[1], mended)
    if not (levels and levels.own):
        return Populations(sample, [screened(slice(None))], [len(rows)], levels=levels)
    population = levels.population(rows.context)
    each = [np.flatnonzero(population == i) for i in range(levels.own)]
    rest = population == levels.own
    # The small levels, and those of new rows that were never seen, are judged among all the rows.
    each.append(
        np.flatnonzero(
            rest
            | (np.arange(len(rows)) < max(POOLED_ROWS, ROWS_PER_FEATURE * rows.working.shape[1]))
        )
    )
    whole = screened(each[-1])
    screenings = [*(screened(own, whole.boundary.mistakes.odds) for own in each[:-1]), whole]
    if not rest.any():
        screenings[-1] = replace(screenings[-1], status="converged", saved=0)
    lost = sum(
        np.count_nonzero(screening.rejected & (population[own] == i))
        for i, (screening, own) in enumerate(zip(screenings, each, strict=True))
    )
    return Populations(
        sample, screenings, [*map(len, each)], None, levels, bool(lost > sample.budget)
    )


def _clusters(
    sample: PilotSample, options: Options, rng: np.random.Generator, progress: Callback
) -> Populations:
    sample, fit = _fit_mixture(sample, options, rng, progress)
    rows = sample.rows.working
    probabilities = fit.mixture.posterior(sample.rows)
    contaminated = fit.mixture.contaminant_odds(rows) > 0
    budget = max(sample.budget - int(contaminated.sum()), 0)
    screenings, sizes = [], []
    dice = np.random.default_rng(options.random_state).random((len(rows), 1))
    drawn = np.where(contaminated | fit.junk, -1, (probabilities.cumsum(axis=1) < dice).sum(axis=1))
    for cluster in range(probabilities.shape[1]):
        own = members(probabilities, cluster, contaminated, fit.junk)
        start = _first_rows(fit.junk[own], options)
        allowed = budget_of(1, budget, int(start.sum()))
        arriving = np.setdiff1d(np.flatnonzero(drawn == cluster), own)
        border = Border(drawn[own] != cluster, rows[arriving])
        pilot, written = sample.pilot(rng, own), sample.written(own)
        spares = partial(_is_subgroup, fit.subgroups[own], options)
        screenings.append(screen(pilot, written, start, allowed, options, progress, border, spares))
        budget = max(budget - sum(round_.removed for round_ in screenings[-1].rounds), 0)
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
    rows = replace(rows, working=problem.prepared_by(fit.preparation).working)
    return replace(sample, preparation=fit.preparation, rows=rows, mended=rows), fit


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


def members(probabilities: Array, cluster: int, contaminated: Mask, junk: Mask) -> Index:
    """Give a component's rows; if it wins almost none, those that it comes nearest to winning."""
    own = np.flatnonzero((probabilities.argmax(axis=1) == cluster) & ~contaminated)
    if len(own) >= MIN_OBSERVED:
        return own
    return np.sort(np.argsort(junk - probabilities[:, cluster], kind="stable")[:MIN_OBSERVED])
