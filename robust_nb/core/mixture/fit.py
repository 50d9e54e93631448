"""The mixture fit from start to end: survey, set clumps aside, search, polish."""

from itertools import count
from typing import Literal

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mixture import limits
from robust_nb.core.mixture.density import Cells, Gaussians
from robust_nb.core.mixture.em import Problem, State, expect, improve, start
from robust_nb.core.mixture.model import Mixture, MixtureFit
from robust_nb.core.mixture.search import best_count, best_fit, fits_up_to, rank
from robust_nb.core.mixture.separation import all_apart, least_separation, separation
from robust_nb.core.mixture.spares import choose_spares, minor_group
from robust_nb.core.mixture.survey import relative_widths, survey
from robust_nb.core.progress import Callback, Progress, silent

# The types whose fit does not change with the columns' units.
UNIT_FREE = ("diag", "tied", "full")


def fit_mixture(
    z: Array,
    n_clusters: int | Literal["auto"],
    covariance_type: str,
    max_contamination: float,
    rng: np.random.Generator,
    *,
    scale: Array,
    progress: Callback = silent,
) -> MixtureFit:
    """Fit Gaussian components that junk neither captures nor inflates.

    Parameters
    ----------
    z : ndarray of shape (m, d)
        Rows centred by column medians and divided by `scale`. Gaps are NaN.
    n_clusters : int or "auto"
    covariance_type : {"auto", "spherical", "diag", "tied", "full"}
    max_contamination : float
        The largest share of the rows that may be junk.
    rng : numpy.random.Generator
    scale : ndarray of shape (d,)
        The columns' robust scales. Spherical components are spherical in ``z * scale``.
    progress : callable
        Called at each step of EM. It may raise to cancel.

    Raises
    ------
    ValueError
        If there are more clusters than distinct rows, or too many features.
    """
    k = None if n_clusters == "auto" else int(n_clusters)
    _check_size(z, k)
    z = np.clip(z, -limits.FARTHEST, limits.FARTHEST)
    rows = _search_rows(z.shape, k, rng)
    ticks = count()
    whole = Problem(
        Cells(z),
        np.exp(np.clip(np.log(scale) - np.log(scale).mean(), -limits.LOG_UNIT, limits.LOG_UNIT)),
        _steps(z[rows]),
        max_contamination,
        rng,
        lambda: progress(Progress("mixture", next(ticks))),
    )
    groups = survey(whole.take(rows), k + limits.MAX_SPARES if k else limits.MAX_AUTO_CLUSTERS)
    kinds = UNIT_FREE if covariance_type == "auto" else (covariance_type,)
    spares, fits = _search(groups, choose_spares(groups, k, len(z)), k, kinds)
    chosen = fits[0] if k else best_count(fits)

    clumped = _clumped(groups, spares, z)
    final = _polish(whole.take(~clumped) if clumped.any() else whole, chosen, covariance_type)
    junk = _junk(clumped, final)
    return MixtureFit(
        Mixture.of(final.parts, groups.parts[spares], final.tail),
        junk,
        final.kind,
        np.array([len(fit.parts) for fit in fits]),
        np.array([fit.bic for fit in fits]),
        final.converged,
        _notes(final, fits, len(spares), float(clumped.mean())),
    )


def _check_size(z: Array, k: int | None) -> None:
    if z.shape[1] > limits.MAX_FEATURES:
        raise ValueError(
            f"n_clusters needs at most {limits.MAX_FEATURES} features, and the data has "
            f"{z.shape[1]}. Fit the mixture to leading PCA scores, such as "
            "RobustReport(data, n_components=20).pca.scores."
        )
    check_distinct(z, k or 1)


def check_distinct(z: Array, k: int) -> None:
    """Refuse more clusters than there are distinct rows."""
    if _distinct_rows(z[: 10 * k]) < k and (distinct := _distinct_rows(z)) < k:
        raise ValueError(
            f"n_clusters={k} is more than the {distinct} distinct rows of the data. "
            f"Pass at most {distinct}."
        )


def _distinct_rows(z: Array) -> int:
    return len(np.unique(np.nan_to_num(z, nan=np.inf), axis=0))


def _search_rows(shape: tuple[int, ...], k: int | None, rng: np.random.Generator) -> Index:
    m, d = shape
    for_features = min(limits.SEARCH_ROWS_A_FEATURE * d, limits.MAX_SEARCH_ROWS)
    size = max(limits.SEARCH_ROWS, for_features, limits.SEARCH_ROWS_A_CLUSTER * (k or 1))
    return np.sort(rng.permutation(m)[:size])


def _steps(z: Array) -> Array:
    """Give the spacing of each discrete column's values, and zero for the other columns."""
    steps = np.zeros(z.shape[1])
    for j, gaps in enumerate(np.diff(np.sort(z.T, axis=1), axis=1)):
        rises = gaps[gaps > 0]
        if rises.size and (gaps == 0).sum() >= (limits.TIES_A_LEVEL - 1) * (rises.size + 1):
            # The lower quartile, since gaps to outliers and between groups are wider.
            steps[j] = np.quantile(rises, 0.25, method="lower")
    return steps


def _search(
    groups: State, spares: Index, k: int | None, kinds: tuple[str, ...]
) -> tuple[Index, list[State]]:
    """Set spare groups aside and fit the rest. Gives one fit, or one a count for "auto"."""
    while True:
        real = _without(groups, spares)
        found = len(real.parts)
        if k is None:
            most = min(found + limits.AUTO_LOOKAHEAD, real.problem.shape[0] // limits.MIN_GROUP)
            return spares, fits_up_to(real, max(most, 1), kinds)
        fit = best_fit(real, k, kinds)
        if found >= k or not spares.size or _supported(fit, best_fit(real, k - 1, kinds)):
            return _displace(groups, spares, fit, kinds)
        # The other rows hold fewer than k populations, so the least junk-like spare is one.
        spares = _promote(groups, spares)


def _displace(
    groups: State, spares: Index, fit: State, kinds: tuple[str, ...]
) -> tuple[Index, list[State]]:
    """Set small groups aside while the other rows hold enough heavier populations.

    The survey sees only wide gaps, so it can count two close populations as one, and leave
    their second component to a distant handful of junk.
    """
    k = len(fit.parts)
    while k > 1 and (minor := minor_group(groups, spares, k)) is not None:
        more = np.append(spares, minor)
        rest = _without(groups, more)
        trial = best_fit(rest, k, kinds)
        heavier = trial.shares.sum(axis=1).min() > np.count_nonzero(groups.labels == minor)
        if not (heavier and all_apart(trial) and trial.bic < best_fit(rest, k - 1, kinds).bic):
            break
        spares, fit = more, trial
    return spares, [fit]


def _promote(groups: State, spares: Index) -> Index:
    """Take the widest of the heavy spares back."""
    parts = groups.parts[spares]
    return np.delete(spares, (parts.weights * parts.widths).argmax())


def _supported(fit: State, smaller: State) -> bool:
    distinct = least_separation(fit.parts) > limits.TWO_MODES or all_apart(fit)
    return fit.bic < smaller.bic and distinct


def _real_parts(groups: State, spares: Index) -> Gaussians:
    real = groups.parts[np.delete(np.arange(len(groups.parts)), spares)]
    return Gaussians(real.weights / real.weights.sum(), real.means, real.covariances)


def _clumped(groups: State, spares: Index, z: Array) -> Mask:
    mixture = Mixture.of(_real_parts(groups, spares), groups.parts[spares], groups.tail)
    return mixture.clump_odds(z) > 0


def _without(groups: State, spares: Index) -> State:
    if not spares.size:
        return groups
    problem = groups.problem.take(~np.isin(groups.labels, spares))
    return expect(problem, groups.kind, _real_parts(groups, spares), groups.tail)


def _polish(problem: Problem, chosen: State, covariance_type: str) -> State:
    """Run EM on all rows. They choose the type too, as more rows can support a richer one."""
    state = expect(problem, chosen.kind, chosen.parts, chosen.tail)
    if covariance_type == "auto":
        kinds = ("spherical", *UNIT_FREE)
        trials = (improve(start(problem, kind, state.shares, state.parts), 1) for kind in kinds)
        state = min(trials, key=rank)
    return improve(state, limits.MAX_STEPS, limits.TOLERANCE)


def _junk(clumped: Mask, final: State) -> Mask:
    """Mark clumps, then the rows most surely in a tail, while the budget lasts."""
    certainty = np.full(len(clumped), 2.0)
    certainty[~clumped] = final.stray
    junk = certainty > 0.5
    junk[np.argsort(-certainty, kind="stable")[int(final.problem.budget * len(junk)) :]] = False
    return junk


def _notes(final: State, fits: list[State], spares: int, share: float) -> tuple[str, ...]:
    k, (n, d) = len(final.parts), final.problem.shape
    lowest = len(min(fits, key=lambda fit: fit.bic).parts)
    notes = []
    if spares:
        notes.append(
            f"The mixture set aside {spares} separate {'clump' if spares == 1 else 'clumps'} "
            f"with {share:.1%} of the rows. To keep a clump as a population, pass a larger "
            f"n_clusters than {k}."
        )
    if spares and (relative_widths(final.parts) < limits.FAR_TIGHTER).any():
        notes.append(
            "One component is far tighter than the others. If it is junk, it may be too large for "
            f"max_contamination={final.problem.budget:g}, and what was set aside may be real."
        )
    lightest = int(final.parts.weights.argmin())
    if final.parts.weights[lightest] < limits.MINOR / k and all(
        separation(final.parts, lightest, j) > limits.WIDE_GAP for j in range(k) if j != lightest
    ):
        notes.append(
            f"A component far from the others holds only {final.parts.weights[lightest]:.1%} of "
            "the rows, and was kept as a population. If it is junk, pass its samples to "
            f"refit(drop=), or pass n_clusters={k - 1}."
        )
    if lowest != k:
        notes.append(
            f"BIC is lowest at {lowest} components, but the density does not dip between some of "
            f"them, so the mixture has {k}. Pass n_clusters={lowest} to get that fit."
        )
    if len(fits) > 1 and k + spares >= limits.MAX_AUTO_CLUSTERS:
        notes.append(
            f'n_clusters="auto" stops looking at {limits.MAX_AUTO_CLUSTERS} groups, and there '
            "may be more. Pass their number."
        )
    if final.kind in ("tied", "full") and n < d * (k if final.kind == "full" else 1):
        notes.append(
            f"There are too few rows for {final.kind} covariances of {d} features, so the "
            "components' correlations are shrunk strongly."
        )
    if not final.converged:
        notes.append(
            f"The mixture did not converge in {limits.MAX_STEPS} steps of EM. Its components "
            "may overlap heavily: try fewer clusters or a simpler covariance_type."
        )
    return tuple(notes)
