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
from robust_nb.core.gaussian.pca import Projection, choose_components, fix_signs, geometry
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian
from robust_nb.core.gaussian.shrinkage import Shrunk, shrink
from robust_nb.core.precision import VARIANCE_FLOOR
from robust_nb.core.prepare.preparation import Prepared
from robust_nb.core.rules.theorems.restore import with_tails
from robust_nb.pipeline.census import Census
from robust_nb.pipeline.judging import Judgement
from robust_nb.pipeline.preparing import PilotSample
from robust_nb.results.options import Options
from robust_nb.rows import Moments, Part

# Variances kept for a scree plot, and spare axes that make one pass of a sketch accurate.
_SCREE = 20


@dataclass(frozen=True, eq=False)
class GaussianPca:
    """A Gaussian without blur, and its principal components."""

    gaussian: Gaussian
    projection: Projection


@dataclass(frozen=True, eq=False)
class PcaOptions:
    """The user's options for the PCA, with one weight for each used feature."""

    components: int | None
    standardise: bool
    weights: Array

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
        return cls(options.n_components, options.scale, weights)


def gap_filler(census: Census, sample: PilotSample, boundaries: Boundaries) -> DenseGaussian | bool:
    """Give `judge_rows` its filler: the fit of the sample's kept rows, if the table has gaps."""
    preparation = sample.preparation
    if not is_tall(int(census.usable.sum()), len(preparation.used)):
        return False
    if not (boundaries.makes_gaps or len(preparation.codes) or census.gaps[preparation.used].any()):
        return True
    judged = boundaries.judge(preparation, sample.rows)
    kept = ~judged.rejected if np.count_nonzero(~judged.rejected) > 1 else slice(None)
    rows = sample.rows.without(judged.flagged).linear[kept]
    start = (
        boundaries.each[0].gaussian if preparation.is_linear and len(boundaries.each) == 1 else None
    )
    filler = fit_gaussian(rows, True, np.zeros(rows.shape[1]), start)
    assert isinstance(filler, DenseGaussian)
    return filler


def estimate(
    judged: Judgement, census: Census, wanted: PcaOptions, tails: Sequence[Moments]
) -> tuple[GaussianPca, GaussianPca]:
    """Give the robust and the classical estimate. `tails` undo the bias of trimming."""
    scale, count = judged.reader.preparation.linear.scale, int(judged.kept.sum())
    if judged.moments and is_tall(count, len(scale)):
        robust = _dense(with_tails(_without_floor(judged.moments["kept"]), tails), scale, wanted)
        wanted = replace(wanted, components=robust.projection.axes.shape[1])
        return robust, _aligned(_dense(judged.moments["all"], scale, wanted), robust)
    whole, repaired = judged.linear(census.sample, census.positions)
    sample = repaired[judged.kept[census.positions]]
    robust = _wide(sample, scale, wanted, judged if len(sample) < count else None)
    wanted = replace(wanted, components=robust.projection.axes.shape[1])
    classical = _wide(whole[judged.usable[census.positions]], scale, wanted, None)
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
    filled = gaussian.view(rows.linear[judged.kept[sample.positions]]).filled
    return shrink(gaussian, filled, sample.preparation.linear.scale, options.shrinkage)


def _without_floor(moments: Moments) -> Moments:
    """Give constant columns back their zero variance: filling their gaps added the floor's."""
    varies = np.diag(moments.covariance) > VARIANCE_FLOOR
    return replace(moments, scatter=moments.scatter * np.outer(varies, varies))


def _dense(moments: Moments, scale: Array, wanted: PcaOptions) -> GaussianPca:
    gaussian = dense_gaussian(moments)
    stretch, unit = geometry(scale, gaussian.column_variances, wanted.weights, wanted.standardise)
    variances, axes = np.linalg.eigh(gaussian.covariance * stretch * stretch[:, None])
    variances = np.maximum(variances[::-1], 0)
    whole = Projection(gaussian.mean, stretch, unit, axes[:, ::-1], variances, variances.sum())
    return GaussianPca(gaussian, _truncated(whole, wanted))


def _wide(sample: Array, scale: Array, wanted: PcaOptions, table: Judgement | None) -> GaussianPca:
    """Decompose the sample. If it is only part of the `table`, refine with two more reads."""
    gaussian = with_observed_variances(fit_gaussian(sample, False, np.zeros(len(scale))), sample)
    centred = gaussian.view(sample).filled - gaussian.mean
    seen = np.count_nonzero(~np.isnan(sample), axis=0)
    # Filled cells lack their noise, which the gaussian's own variances make up for.
    spread = np.where(seen < len(sample), gaussian.column_variances, centred.var(axis=0, ddof=1))
    if table:
        gaussian, spread = _column_moments(gaussian, table)
    stretch, unit = geometry(scale, spread, wanted.weights, wanted.standardise)
    centred *= stretch
    count = min((wanted.components or 0) + _SCREE, len(sample) - 1)
    variances, axes = principal_axes(centred, count)
    if table:
        variances, axes = _refine(gaussian, stretch, axes, table)
    whole = Projection(gaussian.mean, stretch, unit, axes, variances, float(spread @ stretch**2))
    return GaussianPca(gaussian, _truncated(whole, wanted))


def _column_moments(gaussian: Gaussian, table: Judgement) -> tuple[Gaussian, Array]:
    seen, first, second = table.scan(partial(_sums, gaussian.mean), table.kept).total["sums"]
    shift = first / np.maximum(seen, 1)
    spread = np.maximum(second - shift * first, 0) / np.maximum(seen - 1, 1)
    return replace(gaussian, mean=gaussian.mean + shift), spread


def _sums(mean: Array, rows: Prepared, kept: Mask) -> Part:
    centred = rows.linear[kept] - mean
    powers = [~np.isnan(centred), np.nan_to_num(centred), np.nan_to_num(centred) ** 2]
    return Part(total={"sums": np.array([power.sum(axis=0) for power in powers])})


def _product(gaussian: Gaussian, stretch: Array, axes: Array, rows: Prepared, kept: Mask) -> Part:
    centred = (gaussian.view(rows.linear[kept]).filled - gaussian.mean) * stretch
    return Part(total={"product": centred.T @ (centred @ axes)})


def _refine(
    gaussian: Gaussian, stretch: Array, axes: Array, table: Judgement
) -> tuple[Array, Array]:
    """Multiply the axes by the whole table's covariance, and take Nystrom's approximation."""
    product = table.scan(partial(_product, gaussian, stretch, axes), table.kept).total["product"]
    product /= np.count_nonzero(table.kept) - 1
    values, vectors = np.linalg.eigh(axes.T @ product)
    values = np.maximum(values, 1e-14 * values[-1] + 1e-300)
    refined, roots, _ = np.linalg.svd(product @ (vectors / np.sqrt(values)), full_matrices=False)
    return roots**2, refined


def _truncated(whole: Projection, wanted: PcaOptions) -> Projection:
    count = wanted.components or choose_components(whole.variances, whole.total)
    if count > whole.axes.shape[1]:
        raise ValueError(
            f"n_components={count} is more than the kept samples and usable features support. "
            f"Pass at most {whole.axes.shape[1]}."
        )
    variances = whole.variances[: max(count, _SCREE)]
    return replace(whole, axes=fix_signs(whole.axes[:, :count]), variances=variances)


def _aligned(classical: GaussianPca, robust: GaussianPca) -> GaussianPca:
    """Flip the classical axes to agree with the robust ones, so that their pictures compare."""
    axes = classical.projection.axes
    signs = np.where(np.sum(axes * robust.projection.axes, axis=0) < 0, -1.0, 1.0)
    return replace(classical, projection=replace(classical.projection, axes=axes * signs))
