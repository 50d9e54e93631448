"""A copy of the user's object with other numbers in it."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Array
from robust_nb.labelled import FEATURE, SAMPLE, Layout
from robust_nb.labelled.frames import SplitFrame
from robust_nb.labelled.inputs import as_narwhals, normalise
from robust_nb.labelled.reading import label_array, mixed_frame


def with_values(data: Any, layout: Layout, matrix: Array) -> Any:
    """Put a matrix back into the object that `layout` was read from. All else is kept."""
    if isinstance(data, xr.DataArray | xr.Dataset):
        return _into_xarray(data, layout.wrap_own(matrix, (SAMPLE, FEATURE)))
    if isinstance(data, pd.Series):
        return pd.Series(matrix[:, 0], data.index, name=data.name).__finalize__(data)
    if isinstance(data, pd.DataFrame):
        return _into_frame(data, matrix)
    plain = normalise(data, "data")
    if isinstance(plain, np.ndarray):
        return _into_array(plain, layout, matrix)
    changed = with_values(plain, layout, matrix)
    foreign = as_narwhals(data, "data")
    return changed if foreign is None else _into_foreign(foreign, pd.DataFrame(changed), matrix)


def _into_xarray(data: Any, labelled: Any) -> Any:
    if isinstance(data, xr.Dataset):
        changed = {name: _into_xarray(data[name], labelled[name]) for name in labelled}
        return data.copy(deep=True).assign(changed)
    copy = data.copy(data=labelled.transpose(*data.dims).to_numpy())
    copy.encoding = {}  # Packing meant for the old range would wrap planted values on saving.
    return copy


def _into_array(array: np.ndarray, layout: Layout, matrix: Array) -> np.ndarray:
    if array.dtype.kind not in "biuf" and array.ndim <= 2:
        mixed = _into_frame(mixed_frame(array).infer_objects(), matrix)
        return mixed.to_numpy().reshape(array.shape)
    if array.ndim == 1:
        values = matrix[:, 0]
    else:
        values = with_values(label_array(np.asarray(array)), layout, matrix).to_numpy()
    if isinstance(array, np.ma.MaskedArray):
        return np.ma.array(values, mask=np.ma.getmaskarray(array).copy())
    return values


def _feature_positions(frame: pd.DataFrame, matrix: Array) -> list[int]:
    # Of the numeric columns only a first one of saved row numbers is ever set aside.
    return list(SplitFrame.of(frame, "data").numeric)[-matrix.shape[1] :]


def _into_frame(frame: pd.DataFrame, matrix: Array) -> pd.DataFrame:
    copy = frame.copy()
    for position, column in zip(_feature_positions(frame, matrix), matrix.T, strict=True):
        copy.isetitem(position, column)
    return copy


def _into_foreign(foreign: Any, frame: pd.DataFrame, matrix: Array) -> Any:
    import narwhals as nw

    def column(old: Any, values: Array) -> Any:
        new = nw.new_series(old.name, values, backend=old.implementation)
        return new.zip_with(~old.is_null(), old.cast(nw.Float64))

    if isinstance(foreign, nw.Series):
        return column(foreign, matrix[:, 0]).to_native()
    olds = [foreign[:, position] for position in _feature_positions(frame, matrix)]
    return foreign.with_columns(*map(column, olds, matrix.T)).to_native()
