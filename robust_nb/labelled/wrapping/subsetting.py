"""The user's object without some of its samples."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Mask
from robust_nb.labelled.layout import Layout
from robust_nb.labelled.numbers import is_lazy
from robust_nb.labelled.reading.inputs import array_dims, as_narwhals


def subset(data: Any, layout: Layout, keep_mask: Any) -> Any:
    """Give the kept samples in the input's own type, with every column. Lazy data stays lazy.

    With several sample dimensions, taking samples out would leave no grid. The shape then stays,
    and the other samples become missing in each variable that has all those dimensions.

    Parameters
    ----------
    data : object
        What `layout` was read from.
    layout : Layout
        Its labels.
    keep_mask : array_like of bool
        One entry a row of the matrix.
    """
    keep = np.asarray(keep_mask, dtype=bool).reshape(layout.sample_shape)
    dims = layout.sample_dims
    if isinstance(data, xr.DataArray | xr.Dataset):
        _check(tuple(data.sizes.get(dim, 0) for dim in dims), keep)
        return _subset_xarray(data, xr.Variable(dims, keep))
    if isinstance(data, np.ndarray) or is_lazy(data):
        return _subset_array(data, dims, keep)
    if isinstance(data, Mapping):
        frame = subset(pd.DataFrame(dict(data)), layout, keep)
        return {name: frame[name].to_numpy() for name in data}
    if isinstance(data, pd.DataFrame | pd.Series):
        _check((len(data),), keep)
        return data.iloc[np.flatnonzero(keep)].copy(deep=keep.all())
    if isinstance(data, list | tuple) and dims == ("sample",):
        _check((len(data),), keep)
        return type(data)(itertools.compress(data, keep))
    if (foreign := as_narwhals(data, "data")) is None:
        return _subset_array(np.asarray(data), dims, keep)
    _check((len(foreign),), keep)
    return foreign[np.flatnonzero(keep)].to_native()


def _check(shape: tuple[int, ...], keep: Mask) -> None:
    if shape != keep.shape:
        raise ValueError(
            f"data has samples of shape {shape}, but those fitted had the shape {keep.shape}. "
            "Pass the data as it was fitted."
        )


def _subset_xarray(data: xr.DataArray | xr.Dataset, keep: xr.Variable) -> Any:
    if keep.ndim == 1:
        return data.isel({keep.dims[0]: np.flatnonzero(keep.to_numpy())})
    if isinstance(data, xr.DataArray):
        return data.where(xr.DataArray(keep))
    whole = {name: a for name, a in data.data_vars.items() if set(keep.dims) <= set(a.dims)}
    return data.assign({name: _subset_xarray(array, keep) for name, array in whole.items()})


def _subset_array(data: Any, dims: tuple[str, ...], keep: Mask) -> Any:
    names = array_dims(data.ndim)
    axes = [names.index(dim) if dim in names else at for at, dim in enumerate(dims)]
    _check(tuple(data.shape[axis] for axis in axes), keep)
    if len(axes) == 1:
        return data[(slice(None),) * axes[0] + (np.flatnonzero(keep),)]
    full = xr.Variable(dims, keep).set_dims(names).to_numpy()
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.masked_where(np.broadcast_to(~full, data.shape), data)
    return np.where(full, data, np.nan)
