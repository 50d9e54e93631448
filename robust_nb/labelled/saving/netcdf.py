"""Labelled results in a form that netCDF stores and plain xarray reads."""

import re
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb.labelled.grid import as_labels
from robust_nb.labelled.numbers import from_objects
from robust_nb.labelled.reading.fields import CF_PACKING
from robust_nb.labelled.wording import free_name, text

# netCDF allows 256 bytes, and a character takes up to four.
MAX_NAME_LENGTH = 60
# Attributes to drop: they describe the user's original file, and readers would apply them here.
_INSTRUCTIONS = {*CF_PACKING, "bounds", "coordinates", "dtype", "CLASS", "NAME"}


def netcdf_safe(dataset: xr.Dataset) -> xr.Dataset:
    """Rewrite whatever netCDF cannot store, for people to read rather than to restore.

    MultiIndexes become their levels, dates with a time zone become UTC, nullable numbers become
    floats, and other objects become text, empty where missing. In names, slashes, white space
    and control characters become underscores.
    """
    stacked = [dim for dim in dataset.dims if isinstance(dataset.indexes.get(dim), pd.MultiIndex)]
    kept = {name: v for name, v in dataset.variables.items() if name not in stacked}
    for dim in stacked:
        index = dataset.indexes[dim]
        for level in index.names:
            # Unlike the level's variable, the index keeps the time zone.
            kept[level] = xr.Variable(dim, index.get_level_values(level), kept[level].attrs)
    names = _safe_names([*dataset.dims, *kept])
    variables = {
        names[name]: xr.Variable([names[dim] for dim in variable.dims], *_storable(variable))
        for name, variable in kept.items()
    }
    coords = {names[name]: variables.pop(names[name]) for name in dataset.coords if name in kept}
    return xr.Dataset(variables, coords, _safe_attrs(dataset.attrs))


def _safe_names(names: list[Any]) -> dict[Any, str]:
    wanted = {
        name: re.sub(r"^\W|[/\s\x00-\x1f\x7f]", "_", _safe_text(name))[:MAX_NAME_LENGTH] or "_"
        for name in names
    }
    safe = {name: new for name, new in wanted.items() if name == new}
    for name, new in wanted.items():
        if name not in safe:
            safe[name] = free_name(new, safe.values())
    return safe


def _safe_text(value: Any) -> str:
    return text(value).replace("\0", "").encode(errors="replace").decode()


def _safe_attrs(attrs: dict[Any, Any]) -> dict[str, Any]:
    kept = [key for key in attrs if key not in _INSTRUCTIONS and not str(key).startswith("_")]
    return {name: _safe_attr(attrs[key]) for key, name in _safe_names(kept).items()}


def _safe_attr(value: Any) -> Any:
    if isinstance(value, list | tuple) and value and all(isinstance(v, str) for v in value):
        return [_safe_text(item) for item in value]
    if isinstance(value, list | tuple) and not all(isinstance(v, int | float) for v in value):
        return _safe_text(value)
    numbers = np.asarray(value)
    if numbers.dtype.kind in "biuf" and numbers.ndim <= 1:
        return (numbers.astype(np.int8) if numbers.dtype == bool else numbers)[()]
    return _safe_text(value)


def _storable(variable: xr.Variable) -> tuple[Any, dict[str, Any]]:
    """Give a variable's values and attributes."""
    attrs = _safe_attrs(variable.attrs)
    if isinstance(variable.dtype, np.dtype) and variable.dtype.kind in "biufMm":
        values = variable.to_numpy()
    else:
        labels = as_labels(variable.data)
        if isinstance(labels, pd.CategoricalIndex):
            labels = as_labels(np.asarray(labels))
        if labels.inferred_type == "datetime" or getattr(labels, "tz", None):
            labels = pd.to_datetime(labels, utc=True).tz_convert(None)
            attrs["time_zone"] = "UTC"
        values = _plain(labels).reshape(variable.shape)
    if values.dtype.kind in "MmO":
        attrs = {key: value for key, value in attrs.items() if key not in ("units", "calendar")}
    elif "since" in str(attrs.get("units")):
        # A mean or a variance in such units would be decoded as dates, or fail to be.
        attrs["original_units"] = attrs.pop("units")
    return values.astype(np.float32) if values.dtype == np.float16 else values, attrs


def _plain(labels: pd.Index) -> np.ndarray:
    values = labels.to_numpy()
    if values.dtype.kind in "biufMm":
        return values
    if len(values) and all(hasattr(value, "has_year_zero") for value in values):
        return values
    if len(values) and (numbers := from_objects(values)) is not None:
        return numbers
    missing = pd.isna(values)
    written = ["" if absent else _safe_text(v) for v, absent in zip(values, missing, strict=True)]
    return np.array(written, dtype=str)
