"""The whole mixture fit: find modes, set contaminants aside, search, rescale, polish."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mixture.components import Components
from robust_nb.core.mixture.contaminants import TIGHT, TINY_SHARE, suspects
from robust_nb.core.mixture.em import State, heap_rates, improve, step
from robust_nb.core.mixture.families import UNIT_FREE
from robust_nb.core.mixture.model import Mixture
from robust_nb.core.mixture.modes import find_modes
from robust_nb.core.mixture.problem import Problem
from robust_nb.core.mixture.scales import better_scales
from robust_nb.core.mixture.search import best_fit, closest, fits_by_count, merge_and_reseed, rank
from robust_nb.core.mixture.separation import TWO_MODES, all_apart
from robust_nb.core.prepare.preparation import Preparation

# Full covariances cost d^3 a component and step, and need many times d rows each.
MAX_FEATURES = 500
# The search runs on a subsample. 2000 rows hold 40 of a 2% group. More clusters or features need
# more rows, up to a cap that bounds the cost on wide data.
SEARCH_ROWS, SEARCH_ROWS_A_CLUSTER = 2000, 100
SEARCH_ROWS_A_FEATURE, MAX_SEARCH_ROWS = 50, 8000
# Modes sought beyond the clusters asked for, and the most that "auto" looks for.
MAX_CONTAMINANTS, MAX_AUTO_CLUSTERS = 12, 20
# One mode beyond the number of clusters may be a contaminant. From this many extra modes on, they
# are taken for real subgroups of the clusters.
MANY_SUBGROUPS = 2
# The last run of EM stops when the mean log-likelihood of a row changes by less than this. A
# parameter that is one standard error off lowers that mean by 1/(2n), so at n = 20000 all
# parameters together are then within a few standard errors.
TOLERANCE, MAX_STEPS = 1e-4, 300


@dataclass(frozen=True, eq=False)
class MixtureFit:
    """A mixture and how it was chosen.

    Attributes
    ----------
    preparation : Preparation
        With the scales on which the mixture works.
    junk : ndarray of bool
        The fitted rows that are strays or lie in a contaminant, within the budget.
    subgroups : ndarray of bool
        The fitted rows that lie in real subgroups of their clusters.
    covariance_type : str
        ``"spherical"``, ``"diag"``, ``"tied"`` or ``"full"``: what holds in the data's units.
    tried, criterion : ndarray
        The numbers of components compared, and the BIC of each on the searched rows.
    """

    preparation: Preparation
    mixture: Mixture
    junk: Mask
    subgroups: Mask
    covariance_type: str
    tried: Index
    criterion: Array
    converged: bool


@dataclass(frozen=True, eq=False)
class _Found:
    """The `modes`, which of them are `contaminants`, the `fits` to the rest, and the choice."""

    modes: State
    contaminants: Index
    fits: list[State]
    chosen: State


def fit_mixture(problem: Problem, k: int | None, covariance_type: str, free: Mask) -> MixtureFit:
    """Fit `k` components, or as many as there are, that junk neither captures nor inflates.

    The scales of the `free` columns are chosen here.
    """
    _check_size(problem, k)
    families = UNIT_FREE if covariance_type == "auto" else (covariance_type,)
    size = min(SEARCH_ROWS_A_FEATURE * problem.width, MAX_SEARCH_ROWS)
    size = max(size, SEARCH_ROWS, SEARCH_ROWS_A_CLUSTER * (k or 1))
    rows = np.sort(problem.rng.permutation(len(problem))[:size])
    found = _search(problem.take(rows), k, families, len(problem))
    if rescaled := better_scales(found.chosen, free, families):
        bent = problem.prepared_by(rescaled.problem.preparation)
        again = _search(bent.take(rows), k, families, len(problem), rescaled)
        # BICs are comparable only between fits to the same rows.
        comparable = len(again.chosen.problem) == len(rescaled.problem)
        if not comparable or again.chosen.bic < found.chosen.bic:
            problem, found = bent, again

    contaminants = found.modes.components[found.contaminants]
    contaminated = (
        _frozen(_rest(found.modes, found.contaminants), contaminants).contaminant_odds(
            problem.working
        )
        > 0
    )
    final = _polish(problem.take(~contaminated), found.chosen, covariance_type == "auto")
    certainty = np.full(len(problem), 2.0)
    certainty[~contaminated] = final.stray
    junk = certainty > 0.5
    junk[np.argsort(-certainty, kind="stable")[int(problem.budget * len(junk)) :]] = False
    kept = ("diag", "tied", "spherical") if problem.preparation.is_linear else ("diag",)
    return MixtureFit(
        problem.preparation,
        _frozen(final, contaminants),
        junk,
        _subgroups(problem, found),
        final.family if final.family in (*kept, covariance_type) else "full",
        np.array([len(fit) for fit in found.fits]),
        np.array([fit.bic for fit in found.fits]),
        final.converged,
    )


def _check_size(problem: Problem, k: int | None) -> None:
    if problem.width > MAX_FEATURES:
        raise ValueError(
            f"n_clusters needs at most {MAX_FEATURES} features, and the data has "
            f"{problem.width}. Fit the mixture to leading PCA scores, such as "
            "RobustReport(data, n_components=20).pca.scores."
        )
    check_distinct(problem.values, k or 1)


def check_distinct(rows: Array, k: int) -> None:
    """Refuse more clusters than there are distinct rows."""
    if _distinct_rows(rows[: 10 * k]) < k and (distinct := _distinct_rows(rows)) < k:
        raise ValueError(
            f"n_clusters={k} is more than the {distinct} distinct rows of the data. "
            f"Pass at most {distinct}."
        )


def _distinct_rows(rows: Array) -> int:
    return len(np.unique(np.nan_to_num(rows, nan=np.inf), axis=0))


def _search(
    problem: Problem,
    k: int | None,
    families: tuple[str, ...],
    total: int,
    known: State | None = None,
) -> _Found:
    """Fit the rows without the suspected contaminants, restoring any that `k` clusters need."""
    modes = find_modes(problem, k + MAX_CONTAMINANTS if k else MAX_AUTO_CLUSTERS)
    contaminants = suspects(modes, k, total)
    if k is None:
        return _any_count(modes, contaminants, families)
    while True:
        rest = _rest(modes, contaminants)
        fit = merge_and_reseed(best_fit(rest, k, families, known), families)
        if (
            len(rest) >= k
            or not contaminants.size
            or _holds(fit, rest, modes, contaminants[-1], families)
        ):
            return _Found(modes, contaminants, [fit], fit)
        contaminants = contaminants[:-1]


def _holds(
    fit: State, rest: State, modes: State, contaminant: int, families: tuple[str, ...]
) -> bool:
    """Say whether `fit` should stand, or the `contaminant` should become one of the populations.

    Two close populations can look like one mode. The fit stands if it finds both of them, so that
    the spare component is not given to bad rows.
    """
    if (
        modes.components.relative_widths[contaminant] < TIGHT
        or modes.sizes[contaminant] < TINY_SHARE
    ):
        distinct = closest(fit) > TWO_MODES or all_apart(fit)
    else:
        distinct = fit.shares.sum(axis=1).min() > modes.shares[contaminant].sum() and all_apart(fit)
    return distinct and fit.bic < best_fit(rest, len(fit) - 1, families).bic


def _any_count(modes: State, contaminants: Index, families: tuple[str, ...]) -> _Found:
    """Choose the lowest BIC among fits whose components are all apart.

    BIC alone would cover one skewed or heavy-tailed population with several Gaussians.
    """
    fits = fits_by_count(_rest(modes, contaminants), families)
    chosen = next(fit for fit in sorted(fits, key=lambda fit: fit.bic) if all_apart(fit))
    return _Found(modes, contaminants, fits, chosen)


def _rest(modes: State, contaminants: Index) -> State:
    """Remove the contaminants with their rows, and other tiny modes while keeping their rows."""
    left = modes.sizes >= min(TINY_SHARE, modes.sizes.max())
    left[contaminants] = False
    if left.all():
        return modes
    return modes.on(modes.problem.take(~np.isin(modes.labels, contaminants)), left)


def _subgroups(problem: Problem, found: _Found) -> Mask:
    """Mark the rows of all honest modes, if there are enough modes to show real subgroups."""
    rest = _rest(found.modes, found.contaminants)
    if len(rest) < len(found.chosen) + MANY_SUBGROUPS:
        return np.zeros(len(problem), dtype=bool)
    return rest.on(problem).labels >= 0


def _polish(problem: Problem, chosen: State, any_family: bool) -> State:
    """Run EM on all rows. They choose the family too, as more rows can support a richer one."""
    state = chosen.on(problem)
    if any_family:
        families = ("spherical", *UNIT_FREE) if problem.preparation.is_linear else UNIT_FREE
        trials = (step(problem, family, state.shares, state.components) for family in families)
        state = min((improve(trial, 1) for trial in trials), key=rank)
    return improve(state, MAX_STEPS, TOLERANCE)


def _frozen(state: State, contaminants: Components) -> Mixture:
    order = np.argsort(-state.components.weights, kind="stable")
    populations = state.components[order]
    return Mixture(
        populations.weights,
        populations.means,
        populations.covariances,
        contaminants.weights / (1 - contaminants.weights.sum()),
        contaminants.means,
        contaminants.covariances,
        state.tail,
        state.problem.preparation.heaps,
        heap_rates(state.problem, state.shares[order]),
    )
