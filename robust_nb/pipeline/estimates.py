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
    low_rank_gaussian,
    with_observed_variances,
    without_noise_axes,
)
from robust_nb.core.gaussian.gram import Gram, unit_axes
from robust_nb.core.gaussian.pca import (
    Projection,
    Wanted,
    choose_components,
    fix_signs,
    geometry,
)
from robust_nb.core.gaussian.rank import covariance_root, find_rank
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, LowRankGaussian, squared_lengths
from robust_nb.core.gaussian.shrinkage import Shrunk, shrink
from robust_nb.core.gaussian.weighting import as_unweighted, divisor, effective_count, equal_rows
from robust_nb.core.precision import VARIANCE_FLOOR
from robust_nb.core.prepare.preparation import Preparation, Prepared
from robust_nb.core.prepare.space import Space
from robust_nb.core.rules.theorems.restore import with_tails
from robust_nb.pipeline.census import Census
from robust_nb.pipeline.judging import Fillers, Judgement, Reader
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
    judged: Judgement,
    census: Census,
    sample: PilotSample,
    wanted: PcaOptions,
    tails: Sequence[Moments],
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
    if sample.preparation.baseline or len(sample.positions) < len(census.positions):
        positions = census.positions
        whole, repaired = judged.prepare(census.sample, positions)
    else:
        positions, whole = sample.positions, sample.rows
        repaired = judged.boundaries.repair(reader.preparation, whole, judged.repaired[positions])
    chosen, usable = judged.kept[positions], judged.usable[positions]
    part, grams = int(chosen.sum()) < count, _Grams(reader, repaired)
    robust = _wide(judged, grams, positions, chosen, wanted, refine=part)
    wanted = replace(wanted, components=robust.projection.axes.shape[1])
    grams = grams if repaired is whole else _Grams(reader, whole)
    classical = _wide(judged, grams, positions, usable, wanted, refine=False)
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


class _Grams:
    """Some rows in each space, whose products serve every subset of them."""

    def __init__(self, reader: Reader, rows: Prepared) -> None:
        self.each = [Gram(space.rows(reader.preparation, rows)) for space in reader.spaces]
        self._last: Gram | None = None

    def stretched(self, rows: Array, stretch: Array) -> Gram:
        """Give the last such matrix again, if it is the one wanted."""
        if not (self._last and self._last.rows is rows and np.all(self._last.stretch == stretch)):
            self._last = Gram(rows, stretch)
        return self._last


def _wide(
    table: Judgement,
    grams: _Grams,
    positions: Index,
    chosen: Mask,
    wanted: PcaOptions,
    refine: bool,
) -> Estimates:
    """Decompose the `chosen` rows of the sample, and `refine` that with two more reads."""
    reader, weights = table.reader, table.reader.weights_of(positions[chosen])
    fits = [_low_rank(gram, chosen, weights) for gram in grams.each]
    gaussians, spreads, filled, among = zip(*fits, strict=True)
    if refine:
        gaussians, spreads = zip(*_column_moments(gaussians, table), strict=True)
    space, gaussian = reader.spaces[wanted.space], gaussians[wanted.space]
    spread, rows, own = spreads[wanted.space], filled[wanted.space], among[wanted.space]
    stretch, unit = geometry(space.scale, spread, wanted.weights, wanted.standardise)
    count = wanted.components
    if count == "auto":
        centred = (rows[own] - fits[wanted.space][0].mean) * stretch
        count = find_rank(centred, len(own) if weights is None else effective_count(weights))
    gram = grams.stretched(rows, stretch)
    sums, scores = gram.spectrum(own)
    found = min(len(own) if isinstance(count, float) else (count or 0) + _SCREE, len(own) - 1)
    variances, total = sums[:found] / max(len(own) - 1, 1), float(spread @ stretch**2)
    # Each axis costs a product with all the rows, and a scree plot needs only the variances.
    needed = found if refine else min(choose_components(variances, total, count), found)
    loadings = gram.regression(own, scores[:, :needed]).loadings
    loadings *= stretch[:, None]
    axes = unit_axes(loadings, sums[:needed])
    if refine:
        variances, axes = _refine(space, gaussian, stretch, axes, table)
    whole = Projection(gaussian.mean, stretch, unit, axes, variances, total, spread)
    return Estimates(gaussians, _truncated(whole, count))


def _low_rank(
    gram: Gram, chosen: Mask, weights: Array | None
) -> tuple[Gaussian, Array, Array, Index]:
    """Give the fit of the `chosen` rows, and each column's variance.

    Also gives complete rows, and the positions of those that have its moments with equal weights.
    """
    rows, own = gram.rows, np.flatnonzero(chosen)
    no_nugget, lost = np.zeros((2, rows.shape[1]))
    if np.isnan(squared_lengths(rows)[own]).any():
        sample, own = rows[own], np.arange(len(own))
        gaussian = with_observed_variances(fit_gaussian(sample, False, no_nugget), sample)
        assert isinstance(gaussian, LowRankGaussian)
        # A heavy row would bring the accidents of its filled cells into the mean.
        rows = (gaussian if weights is None else without_noise_axes(gaussian)).fill(sample)
        # Filled cells lack their noise, which the gaussian's own variances make up for.
        spread = rows.var(axis=0, ddof=1)
        lost = np.where(np.isnan(sample).any(axis=0), gaussian.column_variances - spread, 0)
        if weights is None:
            return gaussian, spread + lost, rows, own
    if weights is not None:
        rows, lost = equal_rows(rows[own], weights), np.maximum(lost, 0)
        gram, own = Gram(rows), np.arange(len(rows))
    gaussian, spread = low_rank_gaussian(gram, own, no_nugget)
    return replace(gaussian, noise=gaussian.noise + lost), spread + lost, rows, own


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
