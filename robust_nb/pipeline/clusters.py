"""A mixture's final parameters: one EM step over all the kept rows."""

from functools import partial

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.fitting import fit_gaussian
from robust_nb.core.mixture.components import Components, Points
from robust_nb.core.mixture.families import RIDGE, diagonals, weighted_sums
from robust_nb.core.mixture.fit import MixtureFit
from robust_nb.core.prepare.preparation import Prepared
from robust_nb.pipeline.judging import Judgement
from robust_nb.pipeline.populations import Populations, members
from robust_nb.pipeline.restating import center_in_units, mean_baseline
from robust_nb.results.result import Clusters
from robust_nb.rows import Moments, Part

# Rows with less weight than this in a component are not worth multiplying.
_NEGLIGIBLE = 1e-6


def describe_clusters(
    judged: Judgement, populations: Populations, tails: dict[int, Moments]
) -> Clusters | None:
    """Give each cluster's moments in the data's units, without the rows that were rejected.

    `tails` stand in for the honest rows among those, by component.
    """
    fit, probabilities = populations.mixture_fit, judged.probabilities
    if fit is None or probabilities is None:
        return None
    preparation, kept, usable = judged.reader.preparation, judged.kept, judged.usable
    guides = _linear_components(fit, populations.sample.rows)
    shares = judged.kept_weights
    shares *= np.count_nonzero(shares) / shares.sum()
    sums = judged.scan(partial(_sums, guides), probabilities * shares[:, None]).total
    for i, tail in tails.items():
        shift = tail.mean - guides.means[i]
        sums["count"][i] += tail.count
        sums["first"][i] += tail.count * shift
        sums["second"][i] += tail.scatter + tail.count * np.outer(shift, shift)
    # The guide counts as one more row, so that no component can collapse or vanish.
    counts = sums["count"] + 1
    shifts = sums["first"] / counts[:, None]
    covariances = (sums["second"] + guides.covariances) / counts[:, None, None]
    covariances -= shifts[:, :, None] * shifts[:, None, :]
    scaler = preparation.linear
    weights = sums["count"] / sums["count"].sum()
    return Clusters(
        labels=np.where(kept, judged.cluster.astype(np.intp), -1),
        probabilities=np.where(usable[:, None], probabilities, np.nan),
        weights=weights,
        means=center_in_units(guides.means + shifts, preparation, mean_baseline(judged)),
        covariances=preparation.covariances(
            _shaped(covariances, weights, fit.covariance_type, scaler.scale)
        ),
        covariance_type=fit.covariance_type,
        tried=fit.tried,
        criterion=fit.criterion,
    )


def _linear_components(fit: MixtureFit, rows: Prepared) -> Components:
    """Give components in the linear space, from which to fill gaps there."""
    mixture = fit.mixture
    if fit.preparation.is_linear:
        return Components(mixture.weights, mixture.means, mixture.covariances)
    probabilities, no_nugget = mixture.posterior(rows), np.zeros(rows.linear.shape[1])
    means, covariances = np.zeros_like(mixture.means), np.zeros_like(mixture.covariances)
    for i in range(len(means)):
        own = rows.linear[members(probabilities, i, fit.junk, fit.junk)]
        gaussian = fit_gaussian(own, True, no_nugget)
        means[i], covariances[i] = gaussian.mean, gaussian.covariance_of(np.arange(own.shape[1]))
        # One more row without correlations gives even a few rows a full rank.
        covariances[i] += np.diag(gaussian.column_variances / len(own) + RIDGE)
    return Components(mixture.weights, means, covariances)


def _sums(guides: Components, rows: Prepared, weights: Array) -> Part:
    points, shares = Points(rows.linear), np.where(weights > _NEGLIGIBLE, weights, 0).T
    sums = [weighted_sums(points, share, guides, i) for i, share in enumerate(shares)]
    first, second = (np.array(each) for each in zip(*sums, strict=True))
    return Part(total={"count": weights.sum(axis=0), "first": first, "second": second})


def _shaped(covariances: Array, weights: Array, kind: str, scale: Array) -> Array:
    """Project on the covariance type. Spheres are round in the user's units."""
    if kind == "tied":
        return np.broadcast_to(np.tensordot(weights, covariances, 1), covariances.shape).copy()
    variances = np.einsum("kii->ki", covariances)
    if kind == "spherical":
        squares = np.clip(scale / np.median(scale), 1e-70, 1e70) ** 2
        variances = np.mean(variances * squares, axis=1, keepdims=True) / squares
    return covariances if kind == "full" else diagonals(variances)
