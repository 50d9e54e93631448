"""One number for each feature, from whatever the user has."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Array
from robust_nb.labelled import numbers
from robust_nb.labelled.aligning import matching
from robust_nb.labelled.features import Features
from robust_nb.labelled.grid import Grid
from robust_nb.labelled.reading.inputs import normalise
from robust_nb.labelled.wording import listing, quote


def per_feature(obj: Any, features: Features, argument: str) -> Array:
    """Give a new vector in column order."""
    values = _flatten(obj, features, argument)
    real = numbers.as_real(values, argument)
    if real is None:
        raise ValueError(f"{argument} must hold numbers, but it holds {listing(values)}.")
    return np.array(real, dtype=np.float64)


def _flatten(obj: Any, features: Features, argument: str) -> np.ndarray:
    grid, joined = features.grid, features.kind == "dataset"
    if isinstance(obj, xr.DataArray) and joined and features.dim not in obj.dims:
        return _over_variables(obj, features, argument)
    if joined and isinstance(obj, Mapping | pd.Series) and np.ndim(next(iter(obj.keys()), 0)) == 0:
        return _by_variable(obj, features, argument)
    if isinstance(obj, xr.Dataset) and len(obj.data_vars) == 1:
        obj = next(iter(obj.data_vars.values()))
    if isinstance(obj, Mapping):
        obj = pd.Series({name: np.asarray(value)[()] for name, value in obj.items()})
    return _on_grid(obj, grid, argument)


def _on_grid(obj: Any, grid: Grid, argument: str) -> np.ndarray:
    if isinstance(obj, pd.Series) and len(grid.keys) > 1 and obj.index.name in grid.keys:
        obj = obj.to_xarray()
    if isinstance(obj, xr.DataArray):
        return matching.spread(obj, grid, argument)
    if isinstance(obj, pd.DataFrame):
        obj = obj.stack(future_stack=True)
    if isinstance(obj, pd.Series):
        return obj.to_numpy()[matching.match_all(grid.index, obj.index, argument, "columns")]
    values = np.asarray(obj) if np.isscalar(obj) else numbers.unmask(normalise(obj, argument))
    if values.shape not in (grid.shape, (grid.size,)):
        raise ValueError(
            f"{argument} has the shape {values.shape}, but the features have the shape "
            f"{grid.shape}. Pass one number a feature, or a DataArray to broadcast by label."
        )
    return values.ravel()


def _by_variable(obj: Any, features: Features, argument: str) -> np.ndarray:
    pieces = []
    for variable in features.variables:
        if variable.name not in obj:
            raise ValueError(
                f"{argument} lacks the variable {quote(variable.name)}; it has "
                f"{listing(list(obj.keys())) or 'none'}. Give an entry for each variable."
            )
        entry = obj[variable.name]
        entry = xr.DataArray(entry) if np.isscalar(entry) else entry
        pieces.append(_on_grid(entry, variable.grid, argument))
    return np.concatenate(pieces)


def _over_variables(array: xr.DataArray, features: Features, argument: str) -> np.ndarray:
    pieces = []
    for variable in features.variables:
        try:
            pieces.append(matching.spread(array, variable.grid, argument))
        except ValueError as error:
            raise ValueError(
                f"For variable {quote(variable.name)}: {error} "
                "A Dataset or dict can give each variable its own entry."
            ) from None
    return np.concatenate(pieces)
