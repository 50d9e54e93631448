"""The one calling convention: labelled data in, a labelled estimate out."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import xarray as xr
from numpy.random import Generator

from robust_nb._types import Array
from robust_nb.baselines._arrays import Fit, SizeLimitError
from robust_nb.labelled import FEATURE, FEATURE_OTHER, Table, read
from robust_nb.results.options import check_share, check_whole

# The rivals hold the data in memory: 4 GB of float64.
MAX_CELLS = 500_000_000
# The LRV covariance squares products of cells, and that must neither overflow nor vanish.
SMALLEST, LARGEST = 1e-40, 1e60

SHARED_DOC = """

Parameters
----------
data : ndarray, DataFrame, DataArray or Dataset
    With no missing or infinite cell, no cell beyond 1e60, and at most 500 million cells.
eps : float, default 0.1
    The share of bad samples, in (0, 0.5), for the methods that need it.
sample_dim : str or sequence of str, optional
    The dimensions along which the samples lie; by default the first.
random_state : int or None, default 0
    The seed, for the methods that draw at random. None takes a fresh one.

Returns
-------
Estimate

Raises
------
SizeLimitError
    If the method cannot handle data of this shape.
"""


@dataclass(frozen=True, eq=False)
class Estimate:
    """What a rival found, with the data's own labels and units.

    Attributes
    ----------
    method : str
        The function's name.
    mean : DataArray, or Dataset for a Dataset
    covariance : DataArray or None
        Given by the functions whose names end in ``covariance``.
    notes : tuple of str
        All that was set aside, assumed or approximated.
    """

    method: str
    mean: xr.DataArray | xr.Dataset
    covariance: xr.DataArray | None
    notes: tuple[str, ...]


class Rival(Protocol):
    """The signature that every rival has."""

    __name__: str

    def __call__(
        self, data: Any, eps: float = 0.1, *, sample_dim: Any = None, random_state: int | None = 0
    ) -> Estimate:
        """Estimate from labelled data."""


def rival(fit: Callable[[Array, float, Generator], Fit]) -> Rival:
    """Give a function of a finite matrix the public signature and the shared docstring."""

    def estimate(
        data: Any, eps: float = 0.1, *, sample_dim: Any = None, random_state: int | None = 0
    ) -> Estimate:
        check_share("eps", eps)
        if random_state is not None:
            check_whole("random_state", random_state, 0, ", or None for a fresh draw")
        table = read(data, sample_dim)
        mean, matrix, notes = fit(_matrix(table), float(eps), np.random.default_rng(random_state))
        layout, pair = table.layout, (FEATURE, FEATURE_OTHER)
        return Estimate(
            fit.__name__,
            layout.wrap_own(mean, (FEATURE,), "mean", units=True),
            None if matrix is None else layout.wrap(matrix, pair, "covariance", units=True),
            (*table.notes, *notes),
        )

    estimate.__name__ = estimate.__qualname__ = fit.__name__
    estimate.__module__ = fit.__module__
    estimate.__doc__ = (inspect.getdoc(fit) or "") + SHARED_DOC
    return estimate


def _matrix(table: Table) -> Array:
    """Bring the data into memory, and refuse cells that no rival can use."""
    if table.values.size > MAX_CELLS:
        raise SizeLimitError(
            f"data has {table.values.size:,} cells, and the rivals take at most {MAX_CELLS:,}. "
            "Pass a subsample, or use RobustReport, which reads data in blocks."
        )
    x = np.asarray(table.values, dtype=float)
    largest = np.maximum(x.max(), -x.min())
    if np.isnan(largest):
        raise _refusal(table, np.isnan(x), "missing")
    if np.isinf(largest):
        raise _refusal(table, np.isinf(x), "infinite")
    if largest > LARGEST or 0 < largest < SMALLEST:
        raise ValueError(
            f"The largest cell of data has size {largest:.1e}, outside [{SMALLEST:g}, "
            f"{LARGEST:g}]. Rescale the data, or use RobustReport."
        )
    return x


def _refusal(table: Table, cells: np.ndarray, what: str) -> ValueError:
    row, column = np.unravel_index(cells.argmax(), cells.shape)
    (sample,), (feature,) = table.layout.sample_names(row), table.layout.feature_names(column)
    return ValueError(
        f"data has {what} cells ({cells.sum():,} in all), the first at sample {sample!r}, "
        f"{feature!r}. The rivals need finite numbers: drop those samples or features, or use "
        "RobustReport, which handles them."
    )
