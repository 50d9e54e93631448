"""The user's object with some of its cells replaced."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Array, Mask
from robust_nb.labelled.aligning import matching
from robust_nb.labelled.grid import Grid
from robust_nb.labelled.layout import Layout
from robust_nb.labelled.numbers import as_real, is_lazy
from robust_nb.labelled.reading.dataframes import SplitDataFrame
from robust_nb.labelled.reading.dispatch import label_array, mixed_dataframe
from robust_nb.labelled.reading.inputs import array_dims, as_narwhals, normalise
from robust_nb.labelled.wrapping import casting

# The encoding that packs floats into integers. Without a fill value, it cannot store a NaN.
_PACKING = ("dtype", "scale_factor", "add_offset")


def replace_cells(
    data: Any,
    layout: Layout,
    values: Any,
    changed: Any,
    *,
    blanks: bool = True,
    exact: bool = False,
) -> Any:
    """Give a copy of the input in its own type, with some cells replaced. Lazy data stays lazy.

    Integers are rounded and kept within their type's range. A blank is masked in a masked array,
    null in polars and NA in a nullable pandas column. Integers that can hold none of these become
    floats if they get a blank; if a float would round them, nullable or objects. So do booleans.

    Parameters
    ----------
    data : object
        What `layout` was read from. Labelled features may have another order, and features that
        `layout` lacks are left as they are.
    layout : Layout
        The labels of `values`.
    values : ndarray or dask array of shape (n_samples, n_features), or float
        In the data's units, and NaN to blank a cell. Only the changed cells matter.
    changed : ndarray or dask array of bool, of shape (n_samples, n_features)
    blanks : bool, default True
        Whether lazy replacements may blank a cell. The type of a lazy result has to be chosen
        before they are known, so lazy integers stay integers only if this is False.
    exact : bool, default False
        Round nothing, and make the changed features float64 instead.
    """
    if np.isscalar(values):
        values = np.broadcast_to(np.asarray(values, np.float64), changed.shape)
    edits = _Edits(layout, values, changed, blanks, exact)
    plain = normalise(data, "data")
    if isinstance(plain, xr.Dataset):
        return _in_dataset(plain, edits)
    if isinstance(plain, xr.DataArray):
        return _in_field(plain, edits, layout._features.grid, slice(None))
    if not isinstance(plain, pd.DataFrame | pd.Series):
        array = _in_array(plain, edits)
        return _like(data, array.tolist()) if isinstance(data, list | tuple | range) else array
    frame = pd.DataFrame(plain)
    if isinstance(data, pd.Series):
        return _in_frame(frame, edits).iloc[:, 0].rename(data.name).__finalize__(data)
    if isinstance(data, pd.DataFrame):
        return _in_frame(data, edits)
    if isinstance(data, np.ndarray):
        return _in_records(data, frame, edits)
    if (foreign := as_narwhals(data, "data")) is not None:
        return _in_foreign(foreign, frame, edits).to_native()
    return _in_python(data, _in_frame(frame, edits))


@dataclass(frozen=True, eq=False)
class _Edits:
    layout: Layout
    values: Any
    changed: Any
    blanks: bool
    exact: bool

    def by_column(self, frame: pd.DataFrame) -> Iterator[tuple[int, Array, Mask]]:
        """Give the position, values and changed cells of each column that has a change."""
        split, wanted = SplitDataFrame.of(frame, "data"), self.layout._features.grid.index
        numeric = list(split.numeric)
        found = matching.match(wanted, split.names(numeric))
        if (found < 0).any() and len(numeric) == len(wanted):
            found = np.arange(len(wanted))
        elif (found < 0).any():
            matching.match_all(wanted, split.names(numeric), "data", "columns")
        values, changed = np.asarray(self.values, np.float64), np.asarray(self.changed)
        for feature in np.flatnonzero(changed.any(axis=0)):
            yield numeric[found[feature]], values[:, feature], changed[:, feature]

    def into(self, stored: Any, values: Any, changed: Any) -> Any:
        """Replace cells of an array, given values and changes of its own shape."""
        stored = stored.astype(np.float64) if self.exact else stored
        if not any(map(is_lazy, (stored, values, changed))):
            dtype = casting.array_type(stored, bool(np.isnan(values[changed]).any()))
            return casting.into_array(stored, values, changed, dtype)
        import dask.array as da

        known = not (is_lazy(values) or is_lazy(changed))
        blanks = bool(np.isnan(values[changed]).any()) if known else self.blanks
        dtype = casting.array_type(stored, blanks)
        chunks = next(array.chunks for array in (stored, changed, values) if is_lazy(array))
        lazy = [
            array.rechunk(chunks) if is_lazy(array) else _chunked(array, chunks)
            for array in (stored, values, changed)
        ]
        return da.map_blocks(casting.into_array, *lazy, dtype, meta=lazy[0]._meta.astype(dtype))


def _chunked(array: np.ndarray, chunks: Any) -> Any:
    import dask.array as da

    if array.size and not any(array.strides):
        # One value broadcast over the whole matrix, which from_array would write out.
        return da.full(array.shape, array.flat[0], chunks=chunks)
    return da.from_array(array, chunks)


def _in_dataset(data: xr.Dataset, edits: _Edits) -> xr.Dataset:
    features, out = edits.layout._features, data.copy()
    for variable, start in zip(features.variables, features.bounds, strict=False):
        span = slice(start, start + variable.grid.size)
        out[variable.name] = _in_field(data[variable.name], edits, variable.grid, span).variable
    return out


def _in_field(array: xr.DataArray, edits: _Edits, grid: Grid, span: slice) -> xr.DataArray:
    """Replace the cells of an array, whose features on `grid` are the columns in `span`."""
    values, changed = _placed(array, edits, grid, span)
    if np.dtype(array.encoding.get("dtype", float)).kind in "iu" and not edits.exact:
        values = casting.packable(values, array.encoding)
    new = edits.into(array.data, values, changed)
    out = array.copy(data=new)
    packed = np.dtype(out.encoding.get("dtype", new.dtype)).kind in "biu" and new.dtype.kind == "f"
    has_code = any(out.encoding.get(key) is not None for key in ("_FillValue", "missing_value"))
    if edits.exact:
        # Packing meant for the old range would wrap the new values on saving.
        out.encoding = {}
    elif packed and not has_code and (edits.blanks if is_lazy(new) else np.isnan(new).any()):
        out.encoding = {key: value for key, value in out.encoding.items() if key not in _PACKING}
    return out


def _placed(array: xr.DataArray, edits: _Edits, grid: Grid, span: slice) -> list[Any]:
    """Give the values and the changed cells in the shape and order of `array`."""
    layout = edits.layout
    dims, shape = (*layout.sample_dims, *grid.dims), (*layout.sample_shape, *grid.shape)
    values, changed = (
        # In two steps dask splits only neighbouring chunks.
        xr.Variable(dims, matrix[:, span].reshape((*layout.sample_shape, -1)).reshape(shape))
        for matrix in (edits.values, edits.changed)
    )
    for dim in grid.dims:
        if grid.is_labelled(dim) and dim in array.indexes:
            found = matching.match(array.indexes[dim], grid.axis(dim))
            if not np.array_equal(found, np.arange(grid.sizes[dim])):
                values = values.isel({dim: found})
                changed = changed.isel({dim: found}) & xr.Variable(dim, found >= 0)
    return [variable.transpose(*array.dims).data for variable in (values, changed)]


def _in_array(array: Any, edits: _Edits) -> Any:
    if as_real(array, "data") is None:
        return _in_frame(mixed_dataframe(array), edits).to_numpy(object).reshape(array.shape)
    layout, matrices = edits.layout, (edits.values, edits.changed)
    if {*layout.sample_dims, *layout.feature_dims} != set(array_dims(array.ndim)):
        return edits.into(array, *(matrix.reshape(array.shape) for matrix in matrices))
    # xarray would drop a mask, so only an empty stand-in goes through it to place the changes.
    labels = label_array(np.broadcast_to(np.False_, array.shape))
    return edits.into(array, *_placed(labels, edits, layout._features.grid, slice(None)))


def _in_frame(frame: pd.DataFrame, edits: _Edits) -> pd.DataFrame:
    out = frame.copy()
    for at, values, changed in edits.by_column(frame):
        column = frame.iloc[:, at]
        if edits.exact:
            floats = column.to_numpy(np.float64, na_value=np.nan)
            column = pd.Series(floats, column.index)
        out.isetitem(at, casting.into_series(column, values, changed))
    return out


def _in_foreign(data: Any, frame: pd.DataFrame, edits: _Edits) -> Any:
    import narwhals as nw

    table = data if hasattr(data, "columns") else data.to_frame()
    columns = []
    for at, values, changed in edits.by_column(frame):
        column = table[:, at].cast(nw.Float64) if edits.exact else table[:, at]
        columns.append(casting.into_foreign(column, values, changed))
    table = table.with_columns(columns)
    return table if hasattr(data, "columns") else table[:, 0]


def _in_records(records: np.ndarray, frame: pd.DataFrame, edits: _Edits) -> np.ndarray:
    fields = {name: records[name] for name in frame.columns}
    for at, values, changed in edits.by_column(frame):
        fields[frame.columns[at]] = edits.into(fields[frame.columns[at]], values, changed)
    out = records.astype([(name, field.dtype) for name, field in fields.items()])
    for name, field in fields.items():
        out[name] = field
    return out


def _in_python(data: Any, frame: pd.DataFrame) -> Any:
    """Turn a frame back into a mapping of columns or of single values, or a list of rows."""
    if not isinstance(data, Mapping):
        if isinstance(data[0], pd.Series):
            return _like(data, [row for _, row in frame.iterrows()])
        return _like(data, frame.to_dict("records"))
    if all(np.ndim(value) == 0 for value in data.values()):
        return frame.iloc[:, 0].to_dict()
    # Nullable integers are here only because floats would round them.
    kinds = {name: None if isinstance(frame[name].dtype, np.dtype) else object for name in data}
    return {name: frame[name].to_numpy(kinds[name], copy=True) for name in data}


def _like(data: Any, rows: list[Any]) -> Any:
    return tuple(rows) if isinstance(data, tuple) else rows
