"""Send each type of input to its reader."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb.labelled import numbers
from robust_nb.labelled.context_aside import take_aside, with_aside
from robust_nb.labelled.features import Kind, Parts
from robust_nb.labelled.grid import Grid
from robust_nb.labelled.reading import arrow
from robust_nb.labelled.reading.dataframes import read_dataframe
from robust_nb.labelled.reading.fields import choose_dims, no_numbers, read_dataarray, read_dataset
from robust_nb.labelled.reading.inputs import array_dims, normalise


def read_parts(data: Any, sample_dim: Any, aside: Collection[str] = ()) -> Parts:
    """Read any accepted input that has two samples and one feature at least."""
    index = arrow.index_names(data)
    data, taken = take_aside(normalise(data, "data"), aside)
    if taken and isinstance(data, pd.DataFrame) and not data.shape[1]:
        raise ValueError("by and given name every column, which leaves no feature to judge.")
    if isinstance(data, xr.Dataset):
        parts = read_dataset(data, sample_dim)
    elif isinstance(data, xr.DataArray):
        parts = read_dataarray(data, sample_dim)
    elif isinstance(data, pd.DataFrame | pd.Series):
        parts = _read_table(pd.DataFrame(data), sample_dim, "frame", index)
    else:
        parts = _read_array(data, sample_dim)
    _check_rows(parts.samples)
    if not parts.features.grid.size:
        raise ValueError(
            f"data has no numeric column: its features have the sizes {parts.features.grid.sizes}. "
            "Check the selection that made it."
        )
    return with_aside(parts, taken)


def _check_rows(samples: Grid) -> None:
    if not samples.size:
        raise ValueError(
            f"data has no rows: its samples have the sizes {samples.sizes}. "
            "Check the selection that made it."
        )
    if samples.size == 1:
        raise ValueError(
            f"data has only one row ({samples.sizes}), and a fit needs at least two. If the "
            "samples lie along another dimension, transpose the data or pass sample_dim."
        )


def _read_table(
    frame: pd.DataFrame, sample_dim: Any, kind: Kind, index: Collection[str] = ()
) -> Parts:
    samples = Grid.of_index(frame.index, "sample")
    _check_rows(samples)
    try:
        # The levels of a MultiIndex, all together, also name the rows.
        if not (isinstance(sample_dim, list | tuple) and list(sample_dim) == samples.keys):
            choose_dims(sample_dim, samples.dims)
    except ValueError as error:
        raise ValueError(
            f"{error} The samples of a table are its rows: label them with "
            "data.set_index(column), or pass data.T if they are its columns."
        ) from None
    return read_dataframe(frame, kind, index)


def _read_array(array: Any, sample_dim: Any) -> Parts:
    values = numbers.as_real(array, "data")
    if values is None:
        if array.ndim not in (1, 2) or numbers.is_lazy(array):
            raise no_numbers(array.dtype, "data")
        return _read_table(mixed_dataframe(array), sample_dim, "array")
    return read_dataarray(
        label_array(values[:, None] if values.ndim == 1 else values), sample_dim, "array"
    )


def mixed_dataframe(array: np.ndarray) -> pd.DataFrame:
    """Turn an array that holds text or dates into a frame, to be sorted column by column."""
    return pd.DataFrame(numbers.unmask(array))


def label_array(values: Any) -> xr.DataArray:
    """Label each axis of an array with its positions."""
    dims = array_dims(values.ndim)
    coords = {dim: pd.RangeIndex(size) for dim, size in zip(dims, values.shape, strict=True)}
    # Through a Variable, so that a dask array's key does not become the name.
    array = xr.DataArray(xr.Variable(dims, values), coords=coords)
    array.name = None
    return array
