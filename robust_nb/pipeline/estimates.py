"""Mean, covariance and principal components of the kept rows, and of all rows for comparison."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.gaussian.fitting import (
    dense_gaussian,
    expected_moments,
    fit_gaussian,
    is_tall,
    principal_axes,
    with_observed_variances,
)
from robust_nb.core.gaussian.pca import Projection, choose_components, fix_signs, geometry
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian
from robust_nb.core.prepare.survey import Survey
from robust_nb.core.thresholds.filter import VARIANCE_FLOOR
from robust_nb.rows import Moments, Part, Rows

# Variances kept for a scree plot, and spare axes that make one pass of a sketch accurate.
_SCREE = 20


@dataclass(frozen=True, eq=False)
class Estimate:
    """A gaussian without blur, and its principal components."""

    gaussian: Gaussian
    projection: Projection


@dataclass(frozen=True, eq=False)
class Wanted:
    """The user's wishes for the PCA: see `RobustReport`."""

    components: int | None
    standardise: bool
    weights: Array


def estimate(
    rows: Rows, survey: Survey, kept: Mask, wanted: Wanted, restore: Callable[[Moments], Moments]
) -> tuple[Estimate, Estimate]:
    """Give the robust and the classical estimate. `restore` undoes the bias of trimming."""
    chosen, scale = kept[survey.positions], survey.columns.scaler.scale
    if not is_tall(int(kept.sum()), len(scale)):
        sample = survey.sample[chosen]
        partial_sample = len(sample) < np.count_nonzero(kept)
        robust = _wide(sample, scale, wanted, (rows, kept) if partial_sample else None)
        wanted = replace(wanted, components=robust.projection.axes.shape[1])
        return robust, _aligned(_wide(survey.sample, scale, wanted, None), robust)
    filler = (
        fit_gaussian(survey.sample[chosen], True, np.zeros(len(scale))) if survey.gaps else None
    )
    assert filler is None or isinstance(filler, DenseGaussian)
    parts = rows.scan(partial(_moments, filler), kept, survey.usable & ~kept).total
    if filler:
        parts["kept"] = _without_floor(parts["kept"])
    robust = _dense(restore(parts["kept"]), scale, wanted)
    wanted = replace(wanted, components=robust.projection.axes.shape[1])
    return robust, _aligned(_dense(parts["kept"] + parts["rest"], scale, wanted), robust)


def _moments(filler: DenseGaussian | None, block: Array, kept: Mask, rest: Mask) -> Part:
    """Summarise the two apart, so that gross rows cost the kept ones no digits."""
    sides = {"kept": kept, "rest": rest}
    return Part(total={name: expected_moments(filler, block[m]) for name, m in sides.items()})


def _without_floor(moments: Moments) -> Moments:
    """Give constant columns back their zero variance: filling their gaps added the floor's."""
    varies = np.diag(moments.covariance) > VARIANCE_FLOOR
    return replace(moments, scatter=moments.scatter * np.outer(varies, varies))


def _dense(moments: Moments, scale: Array, wanted: Wanted) -> Estimate:
    gaussian = dense_gaussian(moments)
    stretch, unit = geometry(scale, gaussian.column_variances, wanted.weights, wanted.standardise)
    variances, axes = np.linalg.eigh(gaussian.covariance * stretch * stretch[:, None])
    variances = np.maximum(variances[::-1], 0)
    whole = Projection(gaussian.mean, stretch, unit, axes[:, ::-1], variances, variances.sum())
    return Estimate(gaussian, _truncated(whole, wanted))


def _wide(sample: Array, scale: Array, wanted: Wanted, table: tuple[Rows, Mask] | None) -> Estimate:
    """Decompose the sample. If it is only part of the `table`, refine with two more reads."""
    gaussian = with_observed_variances(fit_gaussian(sample, False, np.zeros(len(scale))), sample)
    centred = gaussian.view(sample).filled - gaussian.mean
    seen = np.count_nonzero(~np.isnan(sample), axis=0)
    # Filled cells lack their noise, which the gaussian's own variances make up for.
    spread = np.where(seen < len(sample), gaussian.column_variances, centred.var(axis=0, ddof=1))
    if table:
        gaussian, spread = _column_moments(gaussian, *table)
    stretch, unit = geometry(scale, spread, wanted.weights, wanted.standardise)
    centred *= stretch
    count = min((wanted.components or 0) + _SCREE, len(sample) - 1)
    variances, axes = principal_axes(centred, count)
    if table:
        variances, axes = _refine(gaussian, stretch, axes, *table)
    whole = Projection(gaussian.mean, stretch, unit, axes, variances, float(spread @ stretch**2))
    return Estimate(gaussian, _truncated(whole, wanted))


def _column_moments(gaussian: Gaussian, rows: Rows, kept: Mask) -> tuple[Gaussian, Array]:
    def work(block: Array, kept: Mask) -> Part:
        centred = block[kept] - gaussian.mean
        powers = [~np.isnan(centred), np.nan_to_num(centred), np.nan_to_num(centred) ** 2]
        return Part(total={"sums": np.array([power.sum(axis=0) for power in powers])})

    seen, first, second = rows.scan(work, kept).total["sums"]
    shift = first / np.maximum(seen, 1)
    spread = np.maximum(second - shift * first, 0) / np.maximum(seen - 1, 1)
    return replace(gaussian, mean=gaussian.mean + shift), spread


def _refine(
    gaussian: Gaussian, stretch: Array, axes: Array, rows: Rows, kept: Mask
) -> tuple[Array, Array]:
    """Multiply the axes by the whole table's covariance, and take Nystrom's approximation."""

    def work(block: Array, kept: Mask) -> Part:
        centred = (gaussian.view(block[kept]).filled - gaussian.mean) * stretch
        return Part(total={"product": centred.T @ (centred @ axes)})

    product = rows.scan(work, kept).total["product"] / (np.count_nonzero(kept) - 1)
    values, vectors = np.linalg.eigh(axes.T @ product)
    values = np.maximum(values, 1e-14 * values[-1] + 1e-300)
    refined, roots, _ = np.linalg.svd(product @ (vectors / np.sqrt(values)), full_matrices=False)
    return roots**2, refined


def _truncated(whole: Projection, wanted: Wanted) -> Projection:
    count = wanted.components or choose_components(whole.variances, whole.total)
    if count > whole.axes.shape[1]:
        raise ValueError(
            f"n_components={count} is more than the kept samples and usable features support. "
            f"Pass at most {whole.axes.shape[1]}."
        )
    variances = whole.variances[: max(count, _SCREE)]
    return replace(whole, axes=fix_signs(whole.axes[:, :count]), variances=variances)


def _aligned(classical: Estimate, robust: Estimate) -> Estimate:
    """Flip the classical axes to agree with the robust ones, so that their pictures compare."""
    axes = classical.projection.axes
    signs = np.where(np.sum(axes * robust.projection.axes, axis=0) < 0, -1.0, 1.0)
    return replace(classical, projection=replace(classical.projection, axes=axes * signs))
