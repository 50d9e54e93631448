"""Read new samples into the columns of a fit."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._support import warn
from robust_nb.labelled import numbers
from robust_nb.labelled.aligning import matching
from robust_nb.labelled.context_aside import take_aside, with_aside
from robust_nb.labelled.features import Features, Parts, Variable
from robust_nb.labelled.grid import Grid, as_labels
from robust_nb.labelled.reading import fields, misreads
from robust_nb.labelled.reading.dataframes import SplitDataFrame
from robust_nb.labelled.reading.dispatch import label_array, mixed_dataframe
from robust_nb.labelled.reading.inputs import array_dims, normalise
from robust_nb.labelled.wording import free_name, listing, quote

_BY_POSITION = "Columns were matched by position, as one side has no labels."


def align_parts(new: Any, samples: Grid, features: Features, aside: Collection[str] = ()) -> Parts:
    """Read `new` with the fitted features. `samples` lends its dimension names."""
    new = normalise(new, "new")
    if isinstance(new, pd.Series):
        new = _series_as_frame(new, features)
    new, taken = take_aside(new, aside)
    return with_aside(_align(new, samples, features), taken)


def _align(new: Any, samples: Grid, features: Features) -> Parts:
    if isinstance(new, pd.DataFrame):
        return _align_frame(new, samples, features)
    if not isinstance(new, xr.DataArray | xr.Dataset):
        return _align_array(new, samples, features)
    foreign = not set(features.grid.dims) <= set(new.dims)
    if foreign and features.kind == "array" and isinstance(new, xr.DataArray):
        return _align_unnamed_field(new, samples, features)
    if foreign and features.kind == "frame" and isinstance(new, xr.Dataset) and len(new.dims) == 1:
        return _align_frame(new.to_dataframe(), samples, features)
    return _align_fields(new, samples, features)


def _default_dim(samples: Grid, features: Features) -> str:
    dim = samples.dims[0] if len(samples.dims) == 1 else "sample"
    return free_name(dim, features.grid.names)


def _series_as_frame(series: pd.Series, features: Features) -> pd.DataFrame:
    """Read a Series as one sample, unless the fit has one column and the Series is that."""
    wanted = features.grid.index
    if len(wanted) > 1 or (isinstance(wanted[0], str) and wanted[0] in series.index):
        return series.to_frame().T
    unnamed = series.name is None or features.kind == "dataarray"
    return series.to_frame(wanted[0]) if unnamed else series.to_frame()


def _align_frame(frame: pd.DataFrame, samples: Grid, features: Features) -> Parts:
    columns, grid = SplitDataFrame.of(frame, "new"), features.grid
    offered, notes = columns.names(columns.numeric), []
    named = features.kind != "array" and any(map(grid.is_labelled, grid.dims))
    if named or (frame.columns.dtype.kind == "i" and columns.other):
        _refuse_text(columns, grid.index[matching.match(grid.index, offered) < 0])
        found = matching.match_all(grid.index, offered, "new", "columns")
    elif len(offered) == grid.size:
        found, notes = np.arange(grid.size), [_BY_POSITION]
    else:
        raise _wrong_shape((len(frame), len(offered)), grid)
    if len(extra := [*matching.unused(offered, found), *columns.names(columns.other)]):
        notes.append(f"Ignored columns that were not fitted: {listing(extra)}.")
    values = columns.matrix(np.array(list(columns.numeric))[found].tolist())
    rows = Grid.of_index(frame.index, _default_dim(samples, features), grid.names)
    return Parts(values, rows, features, columns.extras(rows), tuple(notes))


def _refuse_text(columns: SplitDataFrame, missing: pd.Index) -> None:
    for column in columns.other.values():
        if column.name in missing:
            raise ValueError(
                f"Column {quote(column.name)} of new was fitted as numbers, but has the type "
                f"{column.dtype} and holds {quote(misreads.first_non_number(column))}. "
                "Convert it with pandas.to_numeric."
            )


def _wrong_shape(shape: tuple[int, ...], grid: Grid) -> ValueError:
    return ValueError(
        f"new has numbers of shape {shape}, but each fitted sample has the shape {grid.shape}. "
        f"Pass one such sample, or a matrix with {grid.size} columns in the fitted order."
    )


def _align_array(array: Any, samples: Grid, features: Features) -> Parts:
    grid = features.grid
    if (values := numbers.as_real(array, "new")) is None:
        if array.ndim not in (1, 2) or numbers.is_lazy(array):
            raise fields.no_numbers(array.dtype, "new")
        frame = mixed_dataframe(np.atleast_2d(array))
        if features.kind == "array":
            return _align_frame(frame, samples, features)
        return replace(
            _align_frame(frame, samples, replace(features, kind="array")), features=features
        )
    all_dims = {*samples.dims, *grid.dims}
    other_axes = features.kind == "array" and samples.dims != ("sample",)
    if other_axes and all_dims == set(array_dims(values.ndim)):
        return _align_fields(label_array(values), samples, features)
    if values.shape in (grid.shape, (grid.size,)) or (not values.ndim and grid.size == 1):
        values = values[None]
    if values.shape[1:] not in (grid.shape, (grid.size,)) and (values.ndim, grid.size) != (1, 1):
        raise _wrong_shape(array.shape, grid)
    rows = Grid.of_index(pd.RangeIndex(len(values)), _default_dim(samples, features))
    notes = () if features.kind == "array" else (_BY_POSITION,)
    return Parts(numbers.flatten(values, 1), rows, features, {}, notes)


def _align_unnamed_field(new: xr.DataArray, samples: Grid, features: Features) -> Parts:
    """Match a DataArray by position to a fit of a plain array, keeping its sample labels."""
    parts = replace(_align_array(new.data, samples, features), notes=(_BY_POSITION,))
    if new.shape[:1] == parts.samples.shape and new.shape != features.grid.shape:
        return replace(parts, samples=Grid.of_xarray(new, new.dims[:1]))
    return parts


def _pick_variables(new: xr.DataArray | xr.Dataset, features: Features) -> list[xr.DataArray]:
    """Find the counterpart of each fitted variable."""
    names = [variable.name for variable in features.variables]
    if isinstance(new, xr.DataArray):
        if features.kind == "dataset" and features.share_dims and features.dim in new.indexes:
            new = new.to_dataset(features.dim)
        elif len(names) == 1:
            return [new]
        else:
            raise ValueError(f"new is one DataArray. Pass a Dataset with {listing(names)}.")
    if features.kind != "dataset" and len(new.data_vars) == 1:
        return list(new.data_vars.values())
    if missing := [name for name in names if name not in new.data_vars]:
        raise ValueError(
            f"new lacks the fitted variables {listing(missing)}; it has "
            f"{listing(list(new.data_vars)) or 'none'}. Rename, add or select them."
        )
    return [new[name] for name in names]


def _align_fields(new: xr.DataArray | xr.Dataset, samples: Grid, features: Features) -> Parts:
    arrays = _pick_variables(new, features)
    notes = fields.storage_notes(arrays, "new")
    matrices, rows = [], None
    for array, variable in zip(arrays, features.variables, strict=True):
        array, said = _on_grid(array, variable)
        array, dims = _with_sample_dims(array, variable.grid, samples, features)
        rows = rows or Grid.of_xarray(array, dims)
        if set(dims) != set(rows.dims):
            raise ValueError(
                f"Variable {quote(array.name)} of new has samples along {listing(dims)}, and "
                f"others along {listing(rows.dims)}. Give them all the same sample dimensions."
            )
        if (matrix := fields.matrix_of(array, rows.dims, variable.grid.dims, "new")) is None:
            raise fields.no_numbers(array.dtype, "new")
        matrices.append(matrix)
        notes += said
    assert rows is not None
    if len(rows.dims) > len(samples.dims):
        notes.append(f"Every cell along {listing(rows.dims)} was read as a new sample.")
    used = {array.name for array in arrays}
    rest = (
        [a for name, a in new.data_vars.items() if name not in used]
        if isinstance(new, xr.Dataset)
        else []
    )
    if rest:
        notes.append(f"Ignored variables that were not fitted: {listing([a.name for a in rest])}.")
    extras = fields.extras_of(rest, rows)
    return Parts(
        numbers.side_by_side(matrices), rows, features, extras, tuple(dict.fromkeys(notes))
    )


def _on_grid(array: xr.DataArray, variable: Variable) -> tuple[xr.DataArray, list[str]]:
    """Check an array against a fitted variable, and put its cells in the fitted order."""
    grid = variable.grid
    array = matching.restack(array, grid)
    if missing := [dim for dim in grid.dims if dim not in array.dims]:
        raise ValueError(
            f"new lacks the fitted dimensions {listing(missing)}; it has "
            f"{listing(array.dims) or 'none'}. Rename them, or put it on the fitted grid."
        )
    array, notes = matching.conform(array, grid, "new")
    _check_unindexed(array, grid)
    if variable.units and (units := fields.units_of(array)) and units != variable.units:
        notes.append(
            f"new has the units {quote(units)} where the fitted data has {quote(variable.units)}. "
            "Nothing was converted."
        )
        warn(notes[-1])
    return array, notes


def _check_unindexed(array: xr.DataArray, grid: Grid) -> None:
    """Compare the coordinates, such as a curvilinear grid's, that alone identify cells."""
    for name in grid.auxiliary:
        coord = grid.coords[name]
        if name not in array.coords or all(map(grid.is_labelled, coord.dims)):
            continue
        if not _same_values(coord.labels, array[name], coord.dims):
            raise ValueError(
                f"The coordinate {quote(name)} of new differs from the fitted one. "
                "Put new on the fitted grid, or drop that coordinate to match by position."
            )


def _same_values(fitted: pd.Index, coord: xr.DataArray, dims: Sequence[Any]) -> bool:
    if set(coord.dims) != set(dims):
        return False
    offered = as_labels(coord.variable.transpose(*dims).to_numpy())
    if fitted.dtype.kind == offered.dtype.kind == "f":
        return np.allclose(fitted, offered, rtol=matching.COORDINATE_RTOL, atol=0, equal_nan=True)
    return fitted.astype(object).equals(offered.astype(object))


def _with_sample_dims(
    array: xr.DataArray, grid: Grid, samples: Grid, features: Features
) -> tuple[xr.DataArray, list[Any]]:
    """Find the sample dimensions, restoring those that a selection has made scalar."""
    for dim in samples.dims:
        if dim not in array.dims and dim in array.coords and not array[dim].ndim:
            array = array.expand_dims(dim)
    if array.ndim == len(grid.dims):
        array = array.expand_dims(free_name(_default_dim(samples, features), array.coords))
    own = [dim for dim in array.dims if dim not in grid.dims]
    return array, list(dict.fromkeys([dim for dim in samples.dims if dim in own] + own))
