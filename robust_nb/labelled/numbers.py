"""Cells of any storage type as real numbers."""

import decimal
import math
import numbers
from typing import Any

import numpy as np
import pandas as pd

from robust_nb._types import Array

# float64, in which the fit is computed, holds every integer up to here.
EXACT_INTEGERS = 2**53
_REAL_TYPES = (numbers.Real, decimal.Decimal, np.bool_)


def is_lazy(values: Any) -> bool:
    """Say whether this is a dask array, without importing dask."""
    return hasattr(values, "__dask_graph__") and hasattr(values, "chunks")


def refuse_complex(dtype: Any, what: str) -> None:
    """Raise for complex numbers, whose imaginary part a conversion would drop."""
    if dtype.kind == "c":
        raise TypeError(
            f"{what} holds complex numbers ({dtype}). Pass the real and imaginary parts "
            "as separate columns, or take the absolute value."
        )


def from_objects(cells: Any) -> Array | None:
    """Convert Python numbers and missing values, or give None if there is anything else."""
    cells = np.asarray(cells, dtype=object)
    present = ~pd.isna(cells)
    if not all(issubclass(kind, _REAL_TYPES) for kind in set(map(type, cells[present]))):
        return None
    values = np.full(cells.shape, np.nan)
    try:
        values[present] = cells[present]
    except OverflowError:
        # Decimal turns an integer beyond the range of floats into infinity, as float text does.
        values[present] = [decimal.Decimal(c) if isinstance(c, int) else c for c in cells[present]]
    return values


def as_real(values: Any, what: str) -> Any | None:
    """Give a NumPy or dask array of a real type, or None if the cells are not numbers."""
    refuse_complex(values.dtype, what)
    if is_lazy(values):
        return _lazy_real(values, what)
    if isinstance(values, np.ma.MaskedArray):
        values = unmask(values)
    values = np.asarray(values)
    if values.dtype.kind == "O":
        return from_objects(values)
    if values.dtype.kind == "b":
        return values.view(np.uint8)
    return values if values.dtype.kind in "iuf" else None


def unmask(values: Any) -> np.ndarray:
    """Put NaN in masked cells."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    return np.asarray(values.astype(with_nan(values.dtype), copy=False).filled(np.nan))


def with_nan(dtype: np.dtype) -> np.dtype:
    """Give the smallest type that holds this one's values and NaN."""
    return np.result_type(dtype, np.float32) if dtype.kind in "biuf" else np.dtype(object)


def _lazy_real(values: Any, what: str) -> Any | None:
    if values.dtype.kind not in "biuf":
        return None
    if math.isnan(values.size):
        raise ValueError(
            f"{what} is a dask array of unknown shape {values.shape}. "
            "Call its compute_chunk_sizes() first."
        )
    if isinstance(values._meta, np.ma.MaskedArray):
        dtype = with_nan(values.dtype)
        return values.astype(dtype).map_blocks(unmask, meta=np.empty((0,) * values.ndim, dtype))
    return values.astype(np.uint8) if values.dtype.kind == "b" else values


def loses_digits(values: Any) -> bool:
    """Say whether some in-memory integers are too large for float64 to hold exactly."""
    if is_lazy(values) or values.dtype.kind not in "iu" or values.dtype.itemsize < 8:
        return False
    return bool(values.size) and max(int(values.max()), -int(values.min())) > EXACT_INTEGERS


def digits_note(what: str) -> str:
    """Say that large integers are rounded."""
    return (
        f"Integers beyond 2**53 in {what} are rounded to about 16 digits. "
        "Drop them if they are identifiers, or subtract an offset."
    )


def flatten(values: Any, sample_ndim: int) -> Any:
    """Reshape an array whose leading axes are the samples into a matrix."""
    leading = values.shape[:sample_ndim]
    width = math.prod(values.shape[sample_ndim:])
    if not values.size:
        return np.empty((math.prod(leading), width))
    # In two steps dask merges only neighbouring chunks, and never mixes samples with features.
    return values.reshape((*leading, width)).reshape((math.prod(leading), width))


def side_by_side(matrices: list[Any]) -> Any:
    """Join matrices along the columns, lazily if any is lazy."""
    lazy = next((matrix for matrix in matrices if is_lazy(matrix)), None)
    if len(matrices) == 1:
        return matrices[0]
    if lazy is not None:
        import dask.array

        # One chunk in memory beside many lazy ones would be sent whole to every worker.
        chunks = (lazy.chunks[0], -1)
        matrices = [m if is_lazy(m) else dask.array.from_array(m, chunks) for m in matrices]
    return np.concatenate(matrices, axis=1)
