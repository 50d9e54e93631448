"""Take the columns that describe a sample's context out of its features."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from robust_nb.labelled.aligning import matching
from robust_nb.labelled.features import Parts
from robust_nb.labelled.grid import Coord, as_labels
from robust_nb.labelled.reading.arrow import without_arrow
from robust_nb.labelled.wording import quote, text

Taken = dict[str, pd.Series | xr.DataArray]


def take_aside(data: Any, names: Collection[str]) -> tuple[Any, Taken]:
    """Give normalised data without the named columns, and those that it had."""
    if not names:
        return data, {}
    if isinstance(data, pd.DataFrame):
        found = _positions(data.columns, names)
        rest = [at for at in range(data.shape[1]) if at not in found.values()]
        taken: Taken = {name: data.iloc[:, at] for name, at in found.items()}
        return (data.iloc[:, rest] if found else data), taken
    if not isinstance(data, xr.DataArray | xr.Dataset):
        return data, {}
    # Selecting one sample leaves its coordinates without a dimension.
    taken = {text(key): c for key, c in data.coords.items() if text(key) in names and not c.ndim}
    if isinstance(data, xr.Dataset):
        keys = [key for key in data.data_vars if text(key) in names]
        return data.drop_vars(keys), taken | {text(key): data[key] for key in keys}
    for dim in data.dims:
        if dim in data.indexes and data.indexes[dim].inferred_type == "string":
            found = _positions(data.indexes[dim], set(names) - {*map(text, data.coords)})
            taken |= {name: data.isel({dim: at}, drop=True) for name, at in found.items()}
            data = data.drop_isel({dim: list(found.values())}) if found else data
    return data, taken


def _positions(columns: pd.Index, names: Collection[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for at, name in enumerate(map(text, columns)):
        if name in found:
            raise ValueError(f"Several columns are named {quote(name)}. Rename all but one.")
        if name in names:
            found[name] = at
    return found


def with_aside(parts: Parts, taken: Taken) -> Parts:
    """Add the columns of `take_aside` to those that the reader set aside."""
    extras = dict(parts.extras)
    for name, column in taken.items():
        if isinstance(column, pd.Series):
            extras[name] = Coord(parts.samples.dims, without_arrow(as_labels(column)))
        elif name not in parts.samples.names:
            values = matching.spread(column, parts.samples, f"The context {quote(name)}")
            extras[name] = Coord(parts.samples.dims, as_labels(values))
    return replace(parts, extras=extras)
