"""The shapes of a mixture's clusters: their eigenvalues, and their outlines in a plane."""

import numpy as np

from robust_nb._types import Array
from robust_nb.results.result import Clusters


def eigenvalues(clusters: Clusters) -> Array:
    """Give a row of eigenvalues for each cluster, and a last for the mixture, in standard units."""
    means, within = np.nan_to_num(clusters.means), np.nan_to_num(clusters.covariances)
    apart = means - clusters.weights @ means
    together = np.tensordot(clusters.weights, within, 1) + (apart.T * clusters.weights) @ apart
    spread = np.sqrt(np.diag(together))
    unit = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    standard = np.array([*within, together]) * unit * unit[:, None]
    return np.linalg.eigvalsh(standard)[:, ::-1][:, : np.count_nonzero(unit)]


def ellipses(
    clusters: Clusters, places: Array, deviations: float, points: int
) -> tuple[Array, Array]:
    """Outline the clusters, given each sample's `places` in a plane, of shape (n, 2).

    Returns their centres, of shape (c, 2), and rims, of shape (c, 2, points). Both come from the
    samples, so that they hold in a plane of bent or scaled features too.
    """
    kept = (clusters.labels >= 0) & np.isfinite(places).all(axis=1)
    places, shares = places[kept], clusters.probabilities[kept]
    shares = shares / shares.sum(axis=0).clip(np.finfo(float).tiny)
    centres = shares.T @ places
    apart = places - centres[:, None]
    variances, axes = np.linalg.eigh(np.einsum("nc,cni,cnj->cij", shares, apart, apart))
    angle = np.linspace(0, 2 * np.pi, points)
    circle = deviations * np.array([np.cos(angle), np.sin(angle)])
    return centres, centres[:, :, None] + (axes * np.sqrt(variances.clip(0))[:, None, :]) @ circle
