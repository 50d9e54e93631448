"""Reduce every accepted input to a pandas object, an xarray object or a plain array."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb.labelled.numbers import is_lazy, unmask
from robust_nb.labelled.wording import quote

_ACCEPTED = "Pass a NumPy or dask array, a pandas or polars frame, a DataArray or a Dataset."


def normalise(data: Any, argument: str) -> Any:
    """Give a DataFrame, Series, DataArray, Dataset, or a NumPy, masked or dask array."""
    if isinstance(data, pd.DataFrame | pd.Series | xr.DataArray | xr.Dataset) or is_lazy(data):
        return data
    if isinstance(data, np.ndarray):
        return _from_records(data, argument) if data.dtype.names else data
    _refuse(data, argument)
    if isinstance(data, Mapping):
        return _from_mapping(data, argument)
    if isinstance(data, list | tuple | range):
        return _from_lists(data, argument)
    if (foreign := as_narwhals(data, argument)) is not None:
        return _from_narwhals(foreign)
    if hasattr(data, "__array__"):
        return normalise(np.asarray(data), argument)
    raise TypeError(f"{argument} has the unsupported type {type(data).__name__}. {_ACCEPTED}")


def _refuse(data: Any, argument: str) -> None:
    if isinstance(data, str | bytes | os.PathLike):
        raise TypeError(
            f"{argument} is the text or path {quote(str(data))}, and robust_nb reads no data "
            "files. Load it first, with pandas.read_csv or xarray.open_dataset."
        )
    # A sparse matrix can exist only if scipy.sparse is loaded, so this need not import it.
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        raise TypeError(
            f"{argument} is a sparse {type(data).__name__} of shape {data.shape}. "
            f"Centring makes it dense, so pass {argument}.toarray()."
        )


def as_narwhals(data: Any, argument: str) -> Any | None:
    """Wrap a frame or series of another library, or give None for anything else."""
    import narwhals as nw

    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError(
            f"{argument} is a lazy frame ({type(data).__name__}). Call its collect(), "
            "or for a dask frame its to_dask_array(lengths=True)."
        )
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def _from_narwhals(data: Any) -> pd.DataFrame | pd.Series:
    if not hasattr(data, "columns"):
        return _narwhals_column(data)
    columns = {column.name: _narwhals_column(column) for column in data.iter_columns()}
    return pd.DataFrame(columns, copy=False)


def _narwhals_column(column: Any) -> pd.Series:
    """Convert one column. The library's own ``to_pandas`` would need pyarrow."""
    import narwhals as nw

    dtype = column.dtype
    if dtype in (nw.Decimal, nw.Int128, nw.UInt128):
        values = column.cast(nw.Float64).to_numpy()
    elif dtype.is_numeric() or dtype in (nw.Boolean, nw.Date, nw.Duration):
        values = column.to_numpy()
    elif dtype == nw.Datetime and dtype.time_zone:
        # Python's own datetime, which a list would hold, stops at microseconds.
        utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        values = pd.DatetimeIndex(utc, tz="UTC").tz_convert(dtype.time_zone)
    elif dtype in (nw.Categorical, nw.Enum):
        values = pd.Categorical(column.to_list())
    else:
        values = column.to_numpy() if dtype == nw.Datetime else column.to_list()
    return pd.Series(values, name=column.name or None, copy=False)


def _from_records(records: np.ndarray, argument: str) -> pd.DataFrame:
    names = records.dtype.names or ()
    if records.ndim > 1 or any(records.dtype[n].shape or records.dtype[n].names for n in names):
        raise ValueError(
            f"{argument} is a structured array of shape {records.shape} and type {records.dtype}. "
            "Pass one dimension of scalar fields, or an xarray Dataset."
        )
    records = records.reshape(-1)
    # FITS and other binary formats store big-endian numbers, which pandas cannot index.
    native = records.astype(records.dtype.newbyteorder("="), copy=False)
    return pd.DataFrame({name: unmask(native[name]) for name in names})


def _from_mapping(data: Mapping[Any, Any], argument: str) -> pd.DataFrame | pd.Series:
    if data and all(np.ndim(value) == 0 for value in data.values()):
        return pd.Series(dict(data))
    try:
        return pd.DataFrame(dict(data))
    except ValueError as error:
        raise ValueError(f"{argument} must map names to columns of one length: {error}") from error


def _from_lists(rows: Any, argument: str) -> Any:
    if rows and all(isinstance(row, Mapping | pd.Series) for row in rows):
        return pd.DataFrame(list(rows))
    masked = any(isinstance(row, np.ma.MaskedArray) for row in rows)
    try:
        values = np.ma.array(rows) if masked else np.array(rows)
    except ValueError as error:
        raise ValueError(
            f"{argument} has rows of different lengths. Fill the short ones with NaN."
        ) from error
    # One piece of text would turn every number into text.
    return np.array(rows, dtype=object) if values.dtype.kind in "US" else values


def array_dims(ndim: int) -> tuple[str, ...]:
    """Name the axes of an unlabelled array."""
    if ndim <= 2:
        return ("sample", "feature")[:ndim]
    return ("sample", *(f"feature_{axis}" for axis in range(ndim - 1)))
