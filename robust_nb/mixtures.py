"""The geometry of spherical Gaussians in high dimensions, and two ways to separate them.

These functions are not robust, read all the data into memory and refuse gaps. For data with
junk or gaps use ``RobustReport(data, n_clusters=k)``. Every result's ``notes`` attribute says
what was set aside in reading the data.

References
----------
University of Edinburgh, INFR11156 Algorithmic Foundations of Data Science (2019), Lecture 4:
High-Dimensional Spaces (3).
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from robust_nb._types import Array, Index
from robust_nb.core.gaussian.shapes import squared_lengths
from robust_nb.core.mixture import spectral
from robust_nb.core.mixture.fit import check_distinct
from robust_nb.labelled import FEATURE, SAMPLE, Table, read
from robust_nb.labelled.wording import listing
from robust_nb.results.options import check_positive, check_whole, seed_of

if TYPE_CHECKING:
    import altair as alt

__all__ = [
    "Annulus",
    "annulus",
    "fit_spherical",
    "required_gap",
    "separate_by_distance",
    "spectral_clustering",
    "spectral_projection",
]

_K_MEANS_STARTS = 10
# Pairwise separation takes up to log2(n) passes of n^2 d operations.
_MAX_PAIRWISE_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Annulus:
    """Observed radii, and the shell ``sqrt(dimension) +- beta`` that should hold them.

    Attributes
    ----------
    radii : DataArray
        Each sample's distance from the mean, in units of `sigma`.
    dimension : int
    sigma, beta : float
    inside : float
        The share of the samples in the shell.
    expected : float
        A spherical Gaussian's exact share.
    guaranteed : float
        The theorem's lower bound on that share, which holds in every dimension.
    notes : tuple of str
    """

    radii: xr.DataArray = field(repr=False)
    dimension: int
    sigma: float
    beta: float
    inside: float
    expected: float
    guaranteed: float
    notes: tuple[str, ...]

    def plot(self) -> "alt.LayerChart":
        """Draw the radii against the shell."""
        from robust_nb.charts.annulus import annulus as draw

        radii = self.radii.values.ravel()
        return draw(radii, self.dimension, self.beta, self.inside, self.expected)


def annulus(
    data: Any,
    *,
    sample_dim: Any = None,
    beta: float = 3.0,
    mean: Any = None,
    sigma: float | None = None,
) -> Annulus:
    """Compare the samples' radii with the thin shell in which a spherical Gaussian lies.

    Radii spread wider than the shell point to heavy tails, correlations or unequal scales.

    Parameters
    ----------
    data : array_like, DataFrame, DataArray or Dataset
    sample_dim : str or sequence of str, optional
        The default is the first dimension.
    beta : float
        Half the shell's thickness, in standard deviations.
    mean : float or one value a feature, optional
        The true mean. The default is the sample mean.
    sigma : float, optional
        The true deviation in each direction. The default comes from the unbiased variance.

    Examples
    --------
    >>> annulus(np.random.default_rng(0).normal(size=(1000, 400))).inside
    1.0
    """
    from scipy.special import chdtr

    check_positive("beta", beta)
    table, x = _complete(data, sample_dim)
    n, d = x.shape
    residuals, unit = _rescaled(x - _centre(table, x, mean))
    # A row is nearer to a mean that it helped to make.
    squared = squared_lengths(residuals) * (n / (n - 1) if mean is None else 1)
    if sigma is None:
        if not squared.any():
            raise ValueError("Every row of data equals the mean, so it has no scale. Pass sigma=.")
        sigma = unit * float(np.sqrt(squared.mean() / d))
    check_positive("sigma", sigma)
    radii = np.sqrt(squared) * (unit / sigma)
    low, high = max(np.sqrt(d) - beta, 0), np.sqrt(d) + beta
    return Annulus(
        table.layout.wrap(radii, [SAMPLE], "radius"),
        d,
        float(sigma),
        float(beta),
        float(((radii >= low) & (radii <= high)).mean()),
        float(chdtr(d, high**2) - chdtr(d, low**2)),
        # Chernoff's bound on the chi-square gives exp(-beta^2 / 2) on each side, in any dimension.
        max(1 - 2 * float(np.exp(-(beta**2) / 2)), 0.0),
        table.notes,
    )


def fit_spherical(data: Any, *, sample_dim: Any = None, mean: Any = None) -> xr.Dataset:
    """Fit the maximum-likelihood spherical Gaussian.

    Parameters
    ----------
    data, sample_dim, mean
        As for `annulus`.

    Returns
    -------
    Dataset
        ``mean``; ``variance``, the squared deviations over n d; and ``unbiased_variance``,
        over (n - 1) d. The two agree when `mean` is given.
    """
    table, x = _complete(data, sample_dim)
    centre = _centre(table, x, mean)
    variance = squared_lengths(x - centre).sum() / x.size
    return _dataset(
        table,
        mean=table.layout.wrap(centre, [FEATURE], units=True),
        variance=variance,
        unbiased_variance=variance * (len(x) / (len(x) - 1) if mean is None else 1),
    )


def required_gap(n: int, d: int, *, sigma: float = 1.0, failure: float = 0.05) -> float:
    """Give a distance between centres that is enough for `separate_by_distance`.

    It is of order ``(d log n)^(1/4) + sqrt(log n)``.

    Parameters
    ----------
    n, d : int
        The numbers of samples and features.
    sigma : float
        The Gaussians' common deviation in each direction.
    failure : float
        The largest allowed probability that some distance within a Gaussian exceeds some
        distance between two.
    """
    from robust_nb.core.mixture.pairwise import sure_distance

    check_whole("n", n, 2, "")
    check_whole("d", d, 1, "")
    check_positive("sigma", sigma)
    check_positive("failure", failure)
    if failure >= 1:
        raise ValueError(f"failure={failure!r} is not below 1. Pass a probability, such as 0.05.")
    return sigma * sure_distance(int(n), int(d), failure)


def separate_by_distance(data: Any, n_clusters: int = 2, *, sample_dim: Any = None) -> xr.Dataset:
    """Join the closest samples until `n_clusters` groups are left, holding no n x n matrix.

    Parameters
    ----------
    data, sample_dim
        As for `annulus`, with at most 50,000 samples.
    n_clusters : int

    Returns
    -------
    Dataset
        ``labels``, with 0 for the largest group; the distances ``largest_within`` a group and
        ``smallest_between`` two; and ``separated``, true if the first is below the second. If it
        is false the lecture's condition fails, and a group may be one stray sample.
    """
    from robust_nb.core.mixture import pairwise

    table, x = _complete(data, sample_dim, _MAX_PAIRWISE_ROWS)
    _check_clusters(x, n_clusters)
    x, unit = _rescaled(x - np.median(x, axis=0))
    labels = pairwise.link(x, n_clusters)
    within, between = pairwise.extreme_distances(x, labels)
    return _dataset(
        table,
        labels=_labels(table, labels),
        largest_within=within * unit,
        smallest_between=between * unit,
        separated=within < between,
    )


def spectral_projection(data: Any, n_components: int, *, sample_dim: Any = None) -> xr.DataArray:
    """Project the centred samples on their leading singular vectors (Vempala and Wang).

    With k spherical Gaussians and enough samples, the first k - 1 span the centres. Their
    distances survive, while each Gaussian's radius falls from sqrt(d) to sqrt(k - 1).

    Parameters
    ----------
    data, sample_dim
        As for `annulus`.
    n_components : int
        How many directions to keep.

    Returns
    -------
    DataArray
        Over the samples and ``component``.
    """
    check_whole("n_components", n_components, 1, "")
    table, x = _complete(data, sample_dim)
    if n_components > min(x.shape):
        raise ValueError(
            f"n_components={n_components} is more than data of shape {x.shape} has. "
            f"Pass at most {min(x.shape)}."
        )
    x, unit = _rescaled(x)
    scores = spectral.project(x, n_components) * unit
    return _noted(table.layout.wrap(scores, [SAMPLE, "component"], "projection"), table)


def spectral_clustering(
    data: Any, n_clusters: int = 2, *, sample_dim: Any = None, random_state: int | None = 0
) -> xr.DataArray:
    """Cluster by k-means on the `spectral_projection` to ``n_clusters - 1`` directions.

    Given samples in proportion to the features, the distance that this needs stays the same.

    Parameters
    ----------
    data, sample_dim
        As for `annulus`.
    n_clusters : int
    random_state : int or None
        Seeds the starts of k-means. None draws a fresh seed.

    Returns
    -------
    DataArray
        Each sample's label, with 0 for the largest group.
    """
    rng = np.random.default_rng(seed_of(random_state))
    table, x = _complete(data, sample_dim)
    _check_clusters(x, n_clusters)
    points = spectral.project(_rescaled(x)[0], max(n_clusters - 1, 1))
    return _noted(_labels(table, spectral.k_means(points, n_clusters, rng, _K_MEANS_STARTS)), table)


def _complete(data: Any, sample_dim: Any, most_rows: float = np.inf) -> tuple[Table, Array]:
    table = read(data, sample_dim)
    if table.layout.n_samples > most_rows:
        raise ValueError(
            f"data has {table.layout.n_samples:,} samples, and comparing all pairs is limited to "
            f"{most_rows:,}. Use spectral_clustering, or pass a sample of the rows."
        )
    x = np.asarray(table.values, dtype=np.float64)
    bad = ~np.isfinite(x)
    if bad.any():
        columns = table.layout.feature_names(np.flatnonzero(bad.any(axis=0)))
        first = table.layout.sample_names([bad.any(axis=1).argmax()])[0]
        raise ValueError(
            f"data has missing or infinite cells in {listing(columns)}, first at sample {first}. "
            "Drop or fill them, or use RobustReport(data, n_clusters=...), which fits through gaps."
        )
    return table, x


def _centre(table: Table, x: Array, mean: Any) -> Array:
    if mean is None:
        return x.mean(axis=0)
    given = np.full(x.shape[1], mean) if np.isscalar(mean) else mean
    centre = table.layout.flatten_features(given, "mean")
    if not np.isfinite(centre).all():
        raise ValueError("mean has missing or infinite values. Pass finite ones, or leave it out.")
    return centre


def _rescaled(x: Array) -> tuple[Array, float]:
    """Divide by the largest cell, so that squares neither overflow nor vanish."""
    unit = float(np.abs(x).max()) or 1.0
    return x / unit, unit


def _check_clusters(x: Array, n_clusters: int) -> None:
    check_whole("n_clusters", n_clusters, 1, "")
    check_distinct(x, n_clusters)


def _labels(table: Table, labels: Index) -> xr.DataArray:
    by_size = np.argsort(-np.bincount(labels), kind="stable").argsort()
    return table.layout.wrap(by_size[labels], [SAMPLE], "labels")


def _dataset(table: Table, **variables: Any) -> xr.Dataset:
    named = {table.layout.free_name(name): value for name, value in variables.items()}
    return xr.Dataset(named, attrs={"notes": " ".join(table.notes)})


def _noted(result: xr.DataArray, table: Table) -> xr.DataArray:
    return result.assign_attrs(notes=" ".join(table.notes))
