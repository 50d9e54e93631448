"""Mean, covariance and principal components of the kept rows, and of all rows for comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.boundaries import Boundaries
from robust_nb.core.gaussian.fitting import (
    dense_gaussian,
    fit_gaussian,
    is_tall,
    principal_axes,
    with_observed_variances,
)
from robust_nb.core.gaussian.pca import (
    Projection,
    Wanted,
    choose_components,
    fix_signs,
    geometry,
)
from robust_nb.core.gaussian.rank import covariance_root, find_rank
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, LowRankGaussian
from robust_nb.core.gaussian.shrinkage import Shrunk, shrink
from robust_nb.core.gaussian.weighting import as_unweighted, divisor, effective_count, equal_rows
from robust_nb.core.precision import VARIANCE_FLOOR
from robust_nb.core.prepare.preparation import Preparation, Prepared
from robust_nb.core.prepare.space import Space
from robust_nb.core.rules.theorems.restore import with_tails
from robust_nb.pipeline.census import Census
from robust_nb.pipeline.judging import Fillers, Judgement
from robust_nb.pipeline.preparing import PilotSample
from robust_nb.results.options import Options
from robust_nb.rows import Moments, Part

# Variances kept for a scree plot, and spare axes that make one pass of a sketch accurate.
_SCREE = 20


@dataclass(frozen=True, eq=False)
class Estimates:
    """A Gaussian without nugget in each of the reader's spaces, and the principal components."""

    gaussians: Sequence[Gaussian]
    projection: Projection


@dataclass(frozen=True, eq=False)
class PcaOptions:
    """The user's options for the PCA, with one weight for each used feature.

    `space` is a position among the reader's spaces.
    """

    components: Wanted
    standardise: bool
    weights: Array
    space: int

    @classmethod
    def of(cls, options: Options, used: Index) -> "PcaOptions":
        """Check the weights of the `used` features."""
        given = options.feature_weights
        weights = np.ones(len(used)) if given is None else given[used]
        wrong = ~(np.isfinite(weights) & (weights >= 0))
        if wrong.any() or not weights.any():
            raise ValueError(
                f"feature_weights holds {weights[wrong.argmax()]}. Pass a finite weight of 0 or "
                "more for each feature that has data, and not all zero."
            )
        space = -1 if options.pca_space == "judged" else 0
        return cls(options.n_components, options.scale, weights, space)


def spaces_of(sample: PilotSample) -> tuple[Space, ...]:
    """Give the linear space, and then the judged one if that differs."""
    judged = Space.judged(sample.preparation, sample.mended)
    return (Space.linear(sample.preparation), *([judged] if judged else []))


def gap_fillers(
    census: Census, sample: PilotSample, boundaries: Boundaries, spaces: Sequence[Space]
) -> Fillers:
    """Give `judge_rows` its fillers: the fits of the sample's kept rows, if the table has gaps."""
    preparation = sample.preparation
    if not is_tall(int(census.usable.sum()), len(preparation.used)):
        return []
    if not (boundaries.makes_gaps or len(preparation.codes) or census.gaps[preparation.used].any()):
        return [None] * len(spaces)
    judged = boundaries.judge(preparation, sample.rows)
    kept = ~judged.rejected if np.count_nonzero(~judged.rejected) > 1 else slice(None)
    rows = sample.rows.without(judged.flagged)[kept]
    start = (
        boundaries.each[0].gaussian if preparation.is_linear and len(boundaries.each) == 1 else None
    )

    def filler(space: Space) -> DenseGaussian:
        found = fit_gaussian(space.rows(preparation, rows), True, np.zeros(len(space.slope)), start)
        assert isinstance(found, DenseGaussian)
        return found

    return [filler(space) for space in spaces]


def estimate(
    judged: Judgement, census: Census, wanted: PcaOptions, tails: Sequence[Moments]
) -> tuple[Estimates, Estimates]:
    """Give the robust and the classical estimates. `tails` undo the bias of trimming."""
    reader, count = judged.reader, int(judged.kept.sum())
    scale = reader.spaces[wanted.space].scale
    if judged.moments and is_tall(count, len(scale)):
        weights = reader.weights_of(judged.kept)
        kept = [_without_floor(as_unweighted(each["kept"], weights)) for each in judged.moments]
        rows = count if weights is None else effective_count(weights)
        robust = _dense([with_tails(each, tails) for each in kept], rows, scale, wanted)
        wanted = replace(wanted, components=robust.projection.axes.shape[1])
        weights = reader.weights_of(judged.usable)
        every = [as_unweighted(each["all"], weights) for each in judged.moments]
        return robust, _aligned(_dense(every, rows, scale, wanted), robust)
    whole, repaired = judged.prepare(census.sample, census.positions)
    chosen, usable = judged.kept[census.positions], judged.usable[census.positions]
    part = int(chosen.sum()) < count
    robust = _wide(judged, repaired, census.positions, chosen, wanted, refine=part)
    wanted = replace(wanted, components=robust.projection.axes.shape[1])
    classical = _wide(judged, whole, census.positions, usable, wanted, refine=False)
    return robust, _aligned(classical, robust)


def shrunk_covariance(
    sample: PilotSample, judged: Judgement, gaussian: Gaussian, options: Options
) -> Shrunk | None:
    """Shrink the covariance of the kept rows, if that was asked for."""
    if options.shrinkage is None:
        return None
    rows = judged.boundaries.repair(
        sample.preparation, sample.rows, judged.repaired[sample.positions]
    )
    kept = judged.kept[sample.positions]
    filled = gaussian.view(rows.linear[kept]).filled
    weights = judged.reader.weights_of(sample.positions[kept])
    scale = sample.preparation.linear.scale
    return shrink(gaussian, filled, scale, options.shrinkage, weights)


def _without_floor(moments: Moments) -> Moments:
    """Give constant columns back their zero variance: filling their gaps added the floor's."""
    varies = np.diag(moments.covariance) > VARIANCE_FLOOR
    return replace(moments, scatter=moments.scatter * np.outer(varies, varies))


def _dense(moments: Sequence[Moments], rows: float, scale: Array, wanted: PcaOptions) -> Estimates:
    gaussians = [dense_gaussian(each) for each in moments]
    gaussian = gaussians[wanted.space]
    spread = gaussian.column_variances
    stretch, unit = geometry(scale, spread, wanted.weights, wanted.standardise)
    variances, axes = np.linalg.eigh(gaussian.covariance * stretch * stretch[:, None])
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]
    count = wanted.components
    if count == "auto":
        count = find_rank(covariance_root(gaussian) * stretch, rows)
    whole = Projection(gaussian.mean, stretch, unit, axes, variances, variances.sum(), spread)
    return Estimates(gaussians, _truncated(whole, count))


def _wide(
    table: Judgement,
    rows: Prepared,
    positions: Index,
    chosen: Mask,
    wanted: PcaOptions,
    refine: bool,
) -> Estimates:
    """Decompose the `chosen` rows of the sample, and `refine` that with two more reads."""
    reader, weights = table.reader, table.reader.weights_of(positions[chosen])
    samples = (space.rows(reader.preparation, rows)[chosen] for space in reader.spaces)
    gaussians, filled, spreads = zip(*(_low_rank(each, weights) for each in samples), strict=True)
    centred = filled[wanted.space] - gaussians[wanted.space].mean
    if refine:
        gaussians, spreads = zip(*_column_moments(gaussians, table), strict=True)
    space, gaussian = reader.spaces[wanted.space], gaussians[wanted.space]
    spread = spreads[wanted.space]
    stretch, unit = geometry(space.scale, spread, wanted.weights, wanted.standardise)
    centred *= stretch
    count = wanted.components
    if count == "auto":
        count = find_rank(centred, len(centred) if weights is None else effective_count(weights))
    found = len(centred) if isinstance(count, float) else (count or 0) + _SCREE
    variances, axes = principal_axes(centred, min(found, len(centred) - 1))
    if refine:
        variances, axes = _refine(space, gaussian, stretch, axes, table)
    total = float(spread @ stretch**2)
    whole = Projection(gaussian.mean, stretch, unit, axes, variances, total, spread)
    return Estimates(gaussians, _truncated(whole, count))


def _low_rank(sample: Array, weights: Array | None) -> tuple[Gaussian, Array, Array]:
    """Give the fit, complete rows of equal weight with its moments, and each column's variance."""
    no_nugget, gappy = np.zeros(sample.shape[1]), np.isnan(sample).any(axis=0)
    gaussian = with_observed_variances(fit_gaussian(sample, False, no_nugget), sample)
    filled = gaussian.view(sample).filled
    # Filled cells lack their noise, which the gaussian's own variances make up for.
    own = filled.var(axis=0, ddof=1)
    lost = np.where(gappy, gaussian.column_variances - own, 0)
    if weights is None:
        return gaussian, filled, own + lost
    filled, lost = equal_rows(filled, weights), np.maximum(lost, 0)
    gaussian = fit_gaussian(filled, False, no_nugget)
    assert isinstance(gaussian, LowRankGaussian)
    return replace(gaussian, noise=gaussian.noise + lost), filled, filled.var(axis=0, ddof=1) + lost


def _column_moments(
    gaussians: Sequence[Gaussian], table: Judgement
) -> list[tuple[Gaussian, Array]]:
    reader, found = table.reader, []
    work = partial(_sums, reader.preparation, reader.spaces, [each.mean for each in gaussians])
    sums = table.scan(work, table.kept_weights).total
    for i, gaussian in enumerate(gaussians):
        seen, squares, first, second = sums[i]
        shift = first / np.where(seen > 0, seen, 1)
        freedom = seen - squares / np.where(seen > 0, seen, 1)
        spread = np.maximum(second - shift * first, 0) / np.where(freedom > 0, freedom, np.inf)
        found.append((replace(gaussian, mean=gaussian.mean + shift), spread))
    return found


def _sums(
    preparation: Preparation,
    spaces: Sequence[Space],
    means: Sequence[Array],
    rows: Prepared,
    weights: Array,
) -> Part:
    part, kept = Part(), weights > 0
    for i, (space, mean) in enumerate(zip(spaces, means, strict=True)):
        centred, own = space.rows(preparation, rows)[kept] - mean, weights[kept]
        seen, centred = ~np.isnan(centred), np.nan_to_num(centred)
        part.total[i] = np.array([own @ seen, own**2 @ seen, own @ centred, own @ centred**2])
    return part


def _product(
    preparation: Preparation,
    space: Space,
    gaussian: Gaussian,
    stretch: Array,
    axes: Array,
    rows: Prepared,
    weights: Array,
) -> Part:
    kept = weights > 0
    centred = (gaussian.view(space.rows(preparation, rows)[kept]).filled - gaussian.mean) * stretch
    return Part(total={"product": centred.T @ (centred @ axes * weights[kept, None])})


def _refine(
    space: Space, gaussian: Gaussian, stretch: Array, axes: Array, table: Judgement
) -> tuple[Array, Array]:
    """Multiply the axes by the whole table's covariance, and take Nystrom's approximation."""
    work = partial(_product, table.reader.preparation, space, gaussian, stretch, axes)
    product = table.scan(work, table.kept_weights).total["product"] / divisor(table.kept_weights)
    values, vectors = np.linalg.eigh(axes.T @ product)
    values = np.maximum(values, 1e-14 * values[-1] + 1e-300)
    refined, roots, _ = np.linalg.svd(product @ (vectors / np.sqrt(values)), full_matrices=False)
    return roots**2, refined


def _truncated(whole: Projection, wanted: float | None) -> Projection:
    count = choose_components(whole.variances, whole.total, wanted)
    if count > whole.axes.shape[1]:
        raise ValueError(
            f"n_components={count} is more than the kept samples and usable features support. "
            f"Pass at most {whole.axes.shape[1]}."
        )
    variances = whole.variances[: max(count + _SCREE // 4, _SCREE)]
    return replace(whole, axes=fix_signs(whole.axes[:, :count]), variances=variances)


def _aligned(classical: Estimates, robust: Estimates) -> Estimates:
    """Flip the classical axes to agree with the robust ones, so that their pictures compare."""
    axes = classical.projection.axes
    signs = np.where(np.sum(axes * robust.projection.axes, axis=0) < 0, -1.0, 1.0)
    return replace(classical, projection=replace(classical.projection, axes=axes * signs))
