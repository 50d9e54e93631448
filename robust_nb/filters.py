"""The filters of Diakonikolas et al. (2017), each on its own."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import xarray as xr

from robust_nb._support import warn
from robust_nb.core.filter.loop import Status
from robust_nb.labelled import FEATURE, FEATURE_OTHER, SAMPLE, read
from robust_nb.pipeline import theorems
from robust_nb.results.options import (
    SPHERICAL_MODELS,
    check_choice,
    check_positive,
    check_share,
    seed_of,
)
from robust_nb.results.tables import trace_table


@dataclass(frozen=True, eq=False, repr=False)
class FilterResult:
    """What one of the paper's filters found, with the data's own labels.

    Attributes
    ----------
    method : str
        The algorithm's name in the paper.
    mean : DataArray or Dataset
    rejected : DataArray of bool
    trace : Dataset
        For each round: leading eigenvalues, the stopping test, direction, cut and rows removed.
    status : {"converged", "budget", "stalled"}
        All but the first come with a warning. None carries a proved bound: the proofs cover the
        paper's published constants, from which these filters depart. Their accuracy is measured.
    notes : tuple of str
        All that was dropped, assumed or doubted.
    """

    method: str
    mean: xr.DataArray | xr.Dataset
    rejected: xr.DataArray
    trace: xr.Dataset
    status: Status
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        count, n = int(self.rejected.sum()), self.rejected.size
        rounds = self.trace["removed"].size
        head = (
            f"{self.method}: rejected {count:,} of {n:,} samples ({count / n:.1%}) "
            f"in {rounds} round{'s' * (rounds != 1)}; status: {self.status}."
        )
        return "\n".join([head, *(f"- {note}" for note in self.notes)])


@dataclass(frozen=True, eq=False, repr=False)
class MeanResult(FilterResult):
    """A `FilterResult` with `sigma`, the scale that was given or estimated."""

    sigma: float


@dataclass(frozen=True, eq=False, repr=False)
class CovarianceResult(FilterResult):
    """A `FilterResult` with `covariance`, whose second dimensions have the suffix ``_other``."""

    covariance: xr.DataArray


def naive_prune(
    data: Any,
    eps: float,
    *,
    sigma: float | None = None,
    nu: float = 1.0,
    tau: float = 0.1,
    sample_dim: Any = None,
) -> MeanResult:
    """Reject the samples that are far from many others: the paper's NaivePrune.

    A sample goes if more than 2 eps of all samples lie further from it than
    ``2 sigma (sqrt(d) + sqrt(2 nu log(n / tau)))``. With probability 1 - tau no honest sample
    does, and the mean of the rest is within O(sigma eps sqrt(d log(n / tau))) of the truth.

    Parameters
    ----------
    data, eps, sigma, nu, tau, sample_dim
        As in `filter_mean`.

    Returns
    -------
    MeanResult

    Notes
    -----
    The paper leaves the constant in the distance open; this one is the diameter of a good set.
    The share 2 eps is capped at one half, past which a large far group would vouch for itself.

    The verdicts are those of the pairwise definition. Only samples near the limit are compared
    with all others, at n d operations each; the rest cost one pass.
    """
    _check_spherical(eps, sigma, nu, tau)
    fields = _run(theorems.prune, data, sample_dim, eps, sigma, nu, tau)
    return MeanResult("NaivePrune", **fields)


def filter_mean(
    data: Any,
    eps: float,
    *,
    model: str = "subgaussian",
    sigma: float | None = None,
    nu: float = 1.0,
    tau: float = 0.1,
    sample_dim: Any = None,
    random_state: int | None = 0,
) -> MeanResult:
    """Estimate the mean when up to `eps` of the samples are arbitrary: Theorems 3.1 and 3.2.

    Parameters
    ----------
    data : array_like, DataFrame, DataArray or Dataset
        In memory or on dask, without missing values. An infinite cell rejects its sample. Up to
        4000 features, or more in a table of at most 16 million cells.
    eps : float
        An upper bound, in (0, 0.5), on the share of bad samples. At most twice that share is
        removed, and always under one half.
    model : {"subgaussian", "bounded"}
        Theorem 3.1: honest samples are sub-Gaussian with covariance sigma^2 I, and the error is
        O(sigma eps sqrt(log(1 / eps))) from about d / eps^2 samples. Theorem 3.2: their
        covariance is at most sigma^2 I, and the error is O(sigma sqrt(eps)) from about d / eps.
    sigma : float, optional
        The scale, in the data's units. By default it is estimated.
    nu : float
        Theorem 3.1's tail parameter: honest tails fall as exp(-t^2 / (2 nu sigma^2)).
    tau : float
        Theorem 3.1's accepted chance of failure, in (0, 1).
    sample_dim : str or sequence of str, optional
        The dimensions along which the samples lie; by default the first.
    random_state : int or None
        Seeds the randomised cut of Theorem 3.2.

    Returns
    -------
    MeanResult

    Warns
    -----
    RobustWarning
        If the status is not ``"converged"``.

    Notes
    -----
    The proofs cover the published constants. These departures are checked by experiment:

    - Both filters prune with a ball around a robust centre, which takes one pass where
      NaivePrune compares pairs. The ball widens if the distances show `sigma` to be too small.
    - Both stopping thresholds start from the top eigenvalue of clean data, about
      (1 + sqrt(d / n))^2. The paper's start from 1, and so fire on clean data.
    - Theorem 3.1 keeps cutting below its threshold of eps log(1 / eps) while a tail is too
      full, so that a loose `eps` costs no accuracy. That threshold decides only the status.
    - Its tail bound, 8 exp(-T^2 / 2 nu) plus a term in eps, cannot see a group of 5% at 3.5
      deviations. Here a tail is cut if it holds twice a Gaussian's count, provided that it also
      breaks the sub-Gaussian bound or that the variance inside the cut stays Gaussian.
    - Tails are measured from the bulk's centre, which makes the shift delta unnecessary. Of the
      violated cuts the one that gains most is taken, on a direction turned within the leading
      eigenvectors, so that far groups do not hide a near one.
    - Theorem 3.2 stops at 1.1 times the clean level, since a larger constant would let the error
      exceed sigma sqrt(eps). Its random cut is drawn only among those that meet the bound and
      spare the bulk; an unrestricted draw now and then removes most of the data. The
      threshold doubles where the data cannot say which side is the bad one.
    - The paper takes sigma as known. Theorem 3.1 estimates it in each round from the trimmed
      distances and the median eigenvalue; Theorem 3.2 as the bulk's widest deviation, with
      room for heavy tails.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).standard_normal((2000, 20))
    >>> x[:200] += 3
    >>> bool(filter_mean(x, 0.1).rejected[:200].all())
    True
    """
    check_choice("model", model, SPHERICAL_MODELS)
    _check_spherical(eps, sigma, nu, tau)
    seed = seed_of(random_state)
    fields = _run(theorems.estimate_mean, data, sample_dim, eps, model, sigma, nu, tau, seed)
    return MeanResult(f"Theorem {'3.2' if model == 'bounded' else '3.1'} ({model} mean)", **fields)


def filter_covariance(
    data: Any, eps: float, *, sample_dim: Any = None, random_state: int | None = 0
) -> CovarianceResult:
    """Estimate a Gaussian's covariance and mean with the polynomial filter: Theorem 3.3.

    If up to `eps` of about d^2 / eps^2 samples are arbitrary, the estimate C of the covariance S
    has ``||I - S^-1/2 C S^-1/2||_F = O(eps log(1 / eps))``.

    Parameters
    ----------
    data, eps, sample_dim
        As in `filter_mean`, with up to 1000 features. The filter needs 3 samples a dimension.
    random_state : int or None
        Seeds the search and the correction for trimming.

    Returns
    -------
    CovarianceResult

    Warns
    -----
    RobustWarning
        If the status is not ``"converged"``.

    Notes
    -----
    Each round whitens the kept samples, finds the degree-2 polynomial of largest variance and
    cuts its tail. The proof covers the published constants. These departures are checked by
    experiment:

    - The mean is unknown, so each round centres the samples. The most skewed direction is tested
      too, because a one-sided group of a fifth has a Gaussian's fourth moment.
    - The polynomial comes from Lanczos steps on a subsample, without the d^2 x d^2 matrix. The
      principal axes and the least Gaussian features are tested too, for tables with few samples.
    - The tail test stops the filter, not the eigenvalue, whose sampling noise hides the
      contamination until n is far above d^2. The test allows for the search's overfitting.
    - The test is made on squared lengths in the polynomial's nested eigenspaces, against their
      exact distribution. A bound that holds for all polynomials is too loose to cut with.
    - The whole squared length is tested in both tails, since samples at the centre shrink the
      covariance.
    - The honest tails that the cuts removed are added back, by Monte Carlo EM.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).standard_normal((2000, 20))
    >>> x[:100] = 0
    >>> bool(filter_covariance(x, 0.05).rejected[:100].all())
    True
    """
    check_share("eps", eps)
    seed = seed_of(random_state)
    fields = _run(theorems.estimate_covariance, data, sample_dim, eps, seed)
    return CovarianceResult("Theorem 3.3 (Gaussian covariance)", **fields)


def _check_spherical(eps: float, sigma: float | None, nu: float, tau: float) -> None:
    check_share("eps", eps)
    check_positive("nu", nu)
    if sigma is not None:
        check_positive("sigma", sigma)
    if not (isinstance(tau, Real) and 0 < tau < 1):
        raise ValueError(f"tau={tau!r} is not in (0, 1). Pass a chance of failure, such as 0.1.")


def _run(
    estimator: Callable[..., theorems.Outcome], data: Any, sample_dim: Any, *arguments: Any
) -> dict[str, Any]:
    """Read the data, run an estimator on its matrix, and label the result's fields."""
    table = read(data, sample_dim)
    layout = table.layout
    try:
        found = estimator(table.values, *arguments)
    except theorems.MissingCellError as error:
        count, row, column = error.args
        raise ValueError(
            f"data has missing values in {count:,} of its samples, first in feature "
            f"{layout.feature_names([column])[0]!r} of sample {layout.sample_names([row])[0]!r}. "
            "The paper's filters need complete samples. Drop these, or use "
            'RobustReport(data, model=...) with "subgaussian", "bounded" or "gaussian", '
            "which fits through gaps."
        ) from None
    if found.status != "converged":
        warn(found.notes[-1])
    fields = {
        "mean": layout.wrap_own(found.mean, (FEATURE,), "mean", units=True),
        "rejected": layout.wrap(found.rejected, (SAMPLE,), "rejected"),
        "trace": trace_table(found.rounds, layout),
        "status": found.status,
        "notes": (*table.notes, *found.notes),
    }
    if found.covariance is None:
        return fields | {"sigma": found.sigma}
    dims = (FEATURE, FEATURE_OTHER)
    return fields | {"covariance": layout.wrap(found.covariance, dims, "covariance", units=True)}
