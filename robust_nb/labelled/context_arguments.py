"""The forms that ``by=`` and ``given=`` take, reduced to names and to one value a sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb.labelled.aligning import matching
from robust_nb.labelled.context_aside import take_aside
from robust_nb.labelled.grid import as_labels
from robust_nb.labelled.layout import Layout
from robust_nb.labelled.numbers import unmask
from robust_nb.labelled.reading.inputs import normalise
from robust_nb.labelled.wording import counted, listing, text

# A longer list of distinct items holds values. No baseline can be fitted to so many covariates.
MOST_NAMES = 20


@dataclass(frozen=True, eq=False)
class Item:
    """One covariate as the user gave it: a name to look up, or `values` and perhaps their name."""

    name: str | None
    values: Any = None


def items_of(argument: str, value: Any) -> list[Item]:
    """Split an argument into its covariates."""
    if value is None:
        return []
    if isinstance(value, str | int | np.integer) and not isinstance(value, bool):
        return [Item(text(value))]
    if isinstance(value, Mapping | pd.DataFrame | xr.Dataset):
        return [Item(text(name), column) for name, column in value.items()]
    if isinstance(value, pd.MultiIndex):
        return [
            i for at in range(value.nlevels) for i in items_of(argument, value.get_level_values(at))
        ]
    if isinstance(value, pd.Series | pd.Index | xr.DataArray):
        return [Item(None if value.name is None else text(value.name), value)]
    if isinstance(value, list | tuple):
        return _list_items(argument, value)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return [Item(None, value)]
    try:
        plain = normalise(value, argument)
    except TypeError:
        raise TypeError(
            f"{argument} has the unsupported type {type(value).__name__}. Pass the name of a "
            "column or coordinate, a list of names, or an array with one value a sample."
        ) from None
    if isinstance(plain, pd.Series | pd.DataFrame):
        # Its index is only a by-product of the conversion.
        return [Item(item.name, item.values.array) for item in items_of(argument, plain)]
    return [Item(None, plain)]


def _list_items(argument: str, entries: list[Any] | tuple[Any, ...]) -> list[Item]:
    if len(entries) <= MOST_NAMES:
        nested = any(pd.api.types.is_list_like(entry) for entry in entries)
        wordy = all(isinstance(entry, str) for entry in entries)
        if nested or (wordy and len(set(entries)) == len(entries)):
            return [item for entry in entries for item in items_of(argument, entry)]
    table = bool(entries) and isinstance(entries[0], list | tuple | np.ndarray)
    return [Item(None, np.array(entries, dtype=object) if table else pd.Series(entries).array)]


def by_name_if_column(item: Item, data: Any) -> Item:
    """Read ``data["wind"]`` as ``"wind"``, so that the column is no feature."""
    if item.name is None or item.values is None:
        return item
    column = take_aside(normalise(data, "data"), [item.name])[1].get(item.name)
    if column is None:
        return item
    if isinstance(item.values, pd.Series | xr.DataArray):
        same = column.equals(item.values)
    else:
        same = as_labels(column).equals(as_labels(item.values))
    return Item(item.name) if same else item


def per_sample(argument: str, values: Any, layout: Layout) -> list[pd.Index]:
    """Give the one or more columns of some values. Labelled ones are matched by label."""
    if isinstance(values, xr.DataArray) and set(values.dims) & set(layout._samples.names):
        return [as_labels(_spread(argument, values, layout))]
    if isinstance(values, pd.Series):
        values = _by_label(argument, values, layout)
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        values = unmask(values)
    count = layout.n_samples
    if not values.ndim:
        return [as_labels(values).repeat(count)]
    if values.shape in ((count,), layout.sample_shape):
        return [as_labels(values)]
    if values.ndim == 2 and len(values) == count and values.shape[1] <= MOST_NAMES:
        return [as_labels(column) for column in values.T]
    found = counted(len(values), "value") if values.ndim == 1 else f"the shape {values.shape}"
    raise ValueError(
        f"{argument} has {found}, but there are {counted(count, 'sample')}. Pass one value a "
        "sample, or the names of columns as text."
    )


def _spread(argument: str, values: xr.DataArray, layout: Layout) -> np.ndarray:
    try:
        return matching.spread(values, layout._samples, argument)
    except ValueError as error:
        raise ValueError(f"{argument} does not fit the samples. {error}") from None


def _by_label(argument: str, values: pd.Series, layout: Layout) -> pd.Series:
    index = layout.sample_index
    found = matching.match(index, values.index)
    if (found >= 0).all():
        return values.iloc[found]
    unlabelled = any(side.equals(pd.RangeIndex(len(side))) for side in (index, values.index))
    if unlabelled or len(values) != len(index):
        return values
    raise ValueError(
        f"{argument} is a Series that lacks the samples {listing(index[found < 0])}. Give it the "
        "data's index, or pass its to_numpy() to match by position."
    )
