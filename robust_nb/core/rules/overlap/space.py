"""The rows and coordinates in which an honest population is exactly Gaussian."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.fitting import GAP_TOLERANCE
from robust_nb.core.precision import EXACT_RELATION
from robust_nb.core.rules.theorems.polynomial import whitening
from robust_nb.rows import Moments


@dataclass(frozen=True, eq=False)
class Border:
    """The rows to exchange with other clusters so that one cluster's rows are Gaussian.

    Assigning each row to its likeliest component truncates a cluster where it meets its neighbours.
    Drawing each row's component from the posterior does not. This is the difference between the
    two.

    Attributes
    ----------
    leaving : ndarray of bool
        The population's rows that were drawn for another.
    arriving : ndarray, shape (m, d)
        Other populations' rows that were drawn for this one.
    """

    leaving: Mask
    arriving: Array


@dataclass(frozen=True, eq=False)
class Space:
    """Whitened coordinates ``(row - mean) @ basis``; ``mean + lift @ point`` leads back."""

    mean: Array
    basis: Array
    lift: Array


def free_space(rows: Array, columns: Index, trimmed: Array, gaps: bool) -> Space:
    """Whiten some columns, keeping what is uncorrelated with the `trimmed` projections."""
    moments = Moments.of(rows)
    scatter = moments.scatter[np.ix_(columns, columns)]
    whitener = whitening(Moments(moments.count, moments.mean[columns], scatter))
    # Drop the directions of exact relations, whose variance is only rounding or imputation error.
    thinnest = GAP_TOLERANCE if gaps else EXACT_RELATION**2
    variances = np.diag(moments.covariance)[columns]
    whitener = whitener[:, variances @ whitener**2 < 1 / thinnest]
    basis = np.zeros((rows.shape[1], whitener.shape[1]))
    basis[columns] = whitener
    lift = moments.covariance @ basis
    rest = np.linalg.qr(lift.T @ trimmed, "complete")[0][:, trimmed.shape[1] :]
    return Space(moments.mean, basis @ rest, lift @ rest)
