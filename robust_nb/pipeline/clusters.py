"""A mixture's final parameters: one EM step over all the kept rows."""

from functools import partial

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.gaps import has_gaps
from robust_nb.core.gaussian.shapes import DenseGaussian
from robust_nb.core.mixture import Mixture, MixtureFit
from robust_nb.core.prepare.preparation import Prepared
from robust_nb.pipeline.judging import Judgement
from robust_nb.pipeline.restating import center_in_units, mean_baseline
from robust_nb.results.result import Clusters
from robust_nb.rows import Moments, Part

# Rows with less weight than this in a component are not worth multiplying.
_NEGLIGIBLE = 1e-6


def describe_clusters(judged: Judgement, fit: MixtureFit, tails: dict[int, Moments]) -> Clusters:
    """Re-estimate the components without the rows that their filters rejected.

    `tails` stand in for the honest rows among those, by component.
    """
    mixture, probabilities = fit.mixture, judged.probabilities
    preparation, kept, usable = judged.reader.preparation, judged.kept, judged.usable
    assert probabilities is not None
    sums = judged.scan(partial(_sums, mixture), probabilities * kept[:, None]).total
    for i, tail in tails.items():
        shift = tail.mean - mixture.means[i]
        sums["count"][i] += tail.count
        sums["first"][i] += tail.count * shift
        sums["second"][i] += tail.scatter + tail.count * np.outer(shift, shift)
    # The fitted component counts as one more row, so that none can collapse or vanish.
    counts = sums["count"] + 1
    shifts = sums["first"] / counts[:, None]
    covariances = (sums["second"] + mixture.covariances) / counts[:, None, None]
    covariances -= shifts[:, :, None] * shifts[:, None, :]
    scaler = preparation.linear
    weights = sums["count"] / sums["count"].sum()
    return Clusters(
        labels=np.where(kept, judged.cluster.astype(np.intp), -1),
        probabilities=np.where(usable[:, None], probabilities, np.nan),
        weights=weights,
        means=center_in_units(mixture.means + shifts, preparation, mean_baseline(judged)),
        covariances=preparation.covariances(
            _shaped(covariances, weights, fit.covariance_type, scaler.scale)
        ),
        covariance_type=fit.covariance_type,
        tried=fit.tried,
        criterion=fit.criterion,
    )


def _sums(mixture: Mixture, prepared: Prepared, weights: Array) -> Part:
    first, second = np.zeros(mixture.means.shape), np.zeros(mixture.covariances.shape)
    for i, (mean, covariance) in enumerate(zip(mixture.means, mixture.covariances, strict=True)):
        near = weights[:, i] > _NEGLIGIBLE
        rows, weight = prepared.linear[near], weights[near, i]
        if has_gaps(rows):
            gaussian = DenseGaussian(mean, 0, np.zeros(len(mean)), covariance)
            rows, second[i] = gaussian.fill_with_scatter(rows, weight)
        rows = (rows - mean) * np.sqrt(weight)[:, None]
        first[i] = np.sqrt(weight) @ rows
        second[i] += rows.T @ rows
    return Part(total={"count": weights.sum(axis=0), "first": first, "second": second})


def _shaped(covariances: Array, weights: Array, kind: str, scale: Array) -> Array:
    """Project on the covariance type. Spheres are round in the user's units."""
    if kind == "tied":
        return np.broadcast_to(np.tensordot(weights, covariances, 1), covariances.shape).copy()
    variances = np.einsum("kii->ki", covariances)
    if kind == "spherical":
        squares = np.clip(scale / np.median(scale), 1e-70, 1e70) ** 2
        variances = np.mean(variances * squares, axis=1, keepdims=True) / squares
    return covariances if kind == "full" else variances[:, :, None] * np.eye(len(scale))
