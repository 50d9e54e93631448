"""From the user's sample labels to row positions."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Index, Mask
from robust_nb.labelled.aligning import matching
from robust_nb.labelled.calendars import is_cftime
from robust_nb.labelled.grid import Grid, as_labels
from robust_nb.labelled.wording import listing, quote


class UnknownLabelError(KeyError, ValueError):
    """No sample has this label."""

    def __str__(self) -> str:
        # KeyError would print the sentence in quotes.
        return str(self.args[0])


def find(selection: Any, samples: Grid) -> Index:
    """Give the increasing positions that labels or a boolean mask select."""
    if _is_single(selection, samples.index):
        return locate(selection, samples)
    if isinstance(selection, xr.DataArray) and selection.ndim == 1 and selection.dtype.kind == "M":
        # Unlike the values, the index keeps the time zone.
        selection = selection.to_index()
    elif not hasattr(selection, "__array__"):
        selection = pd.Index(list(selection), tupleize_cols=False)
    if (mask := _as_mask(selection, samples)) is not None:
        return np.flatnonzero(mask)
    labels = as_labels(selection)
    index = samples.index
    if index.nlevels > labels.nlevels and {
        len(x) if isinstance(x, tuple) else 0 for x in labels
    } == {index.nlevels}:
        labels = pd.MultiIndex.from_tuples(labels)
    # Labels of the index's own types need no parsing, and can be found all at once.
    if index.is_unique and _types(labels) == _types(index):
        found = matching.match(labels.unique(), index)
        if (found >= 0).all():
            return np.unique(found)
    return np.unique(np.concatenate([np.empty(0, np.intp), *(locate(x, samples) for x in labels)]))


def _types(index: pd.Index) -> list[str]:
    return [level.inferred_type for level in getattr(index, "levels", [index])]


def _is_single(selection: Any, index: pd.Index) -> bool:
    if getattr(selection, "ndim", None) == 0:
        return True
    if isinstance(selection, tuple):
        if isinstance(index, pd.MultiIndex):
            return bool(selection) and not any(isinstance(part, tuple) for part in selection)
        return index.dtype == object and selection in index
    return isinstance(selection, Mapping) or not pd.api.types.is_list_like(selection)


def _as_mask(selection: Any, samples: Grid) -> Mask | None:
    """Give one boolean a sample, or None if the selection is labels."""
    values = np.asarray(selection)
    if pd.api.types.infer_dtype(values.ravel(), skipna=True) != "boolean":
        _refuse_numeric_mask(values, samples)
        return None
    if pd.isna(values).any():
        raise ValueError("The mask has missing values. Fill them with True or False.")
    if isinstance(selection, xr.DataArray):
        return matching.spread(selection, samples, "The mask").astype(bool)
    if isinstance(selection, pd.Series):
        return _series_mask(selection, samples.index)
    if values.shape not in (samples.shape, (samples.size,)):
        raise ValueError(
            f"The mask has the shape {values.shape}, but the samples have the shape "
            f"{samples.shape}. Pass one True or False a sample, or the labels themselves."
        )
    return values.astype(bool).ravel()


def _refuse_numeric_mask(values: np.ndarray, samples: Grid) -> None:
    """Refuse flags, which as labels would silently name the samples 0 and 1."""
    one_a_sample = values.dtype.kind in "iuf" and values.size == samples.size > 2
    if one_a_sample and set(values.flat) in ({0}, {1}, {0, 1}, {-1, 1}):
        raise ValueError(
            f"The selection holds one number a sample, all among {listing(np.unique(values))}, so "
            "it looks like flags and not labels. Pass a boolean mask, such as flags == 1."
        )


def _series_mask(mask: pd.Series, index: pd.Index) -> Mask:
    if not index.is_unique and not mask.index.equals(index):
        raise ValueError(
            "The samples have repeated labels, so a mask in another order is ambiguous. "
            "Pass a mask with the data's own index, or a plain array."
        )
    return mask.to_numpy(dtype=bool)[matching.match_all(index, mask.index, "The mask", "samples")]


def locate(label: Any, samples: Grid) -> Index:
    """Give every position that one label names. A mapping gives a label for each dimension."""
    if isinstance(label, xr.DataArray | np.ndarray) and not label.ndim:
        label = np.asarray(label)[()]
    index = samples.index
    parts = label if isinstance(label, tuple) else (label,)
    if isinstance(label, Mapping):
        known = set(label) <= {*samples.keys, *samples.auxiliary}
        found = _in_all([(samples.flat(key), label[key]) for key in label] if known else [])
    elif not isinstance(index, pd.MultiIndex):
        found = _in_index(index, label)
    elif len(parts) <= index.nlevels:
        found = _in_all([(index.get_level_values(at), part) for at, part in enumerate(parts)])
    else:
        found = _in_all([])
    if not len(found):
        raise UnknownLabelError(
            f"No sample has the label {quote(label)}. The labels along {listing(samples.keys)} "
            f"are {listing(index)}."
        )
    return found


def _in_all(conditions: list[tuple[pd.Index, Any]]) -> Index:
    found = [_in_index(index, label) for index, label in conditions]
    common = found[0] if found else np.empty(0, np.intp)
    for other in found[1:]:
        common = np.intersect1d(common, other)
    return common


def _in_index(index: pd.Index, label: Any) -> Index:
    if len(index) and is_cftime(index[0]):
        # Partial date strings need a sorted CFTimeIndex.
        codes, dates = index.factorize(sort=True)
        return np.flatnonzero(np.isin(codes, _get_loc(xr.CFTimeIndex(dates), label)))
    if isinstance(label, str) and index.inferred_type == "date":
        index = pd.DatetimeIndex(index)
    if isinstance(index, pd.DatetimeIndex) and type(label) is datetime.date:
        label = label.isoformat()
    if getattr(index, "tz", None) and isinstance(label, np.datetime64):
        # One date picked from an xarray coordinate comes in UTC, without its zone.
        label = pd.Timestamp(label, tz="UTC")
    if index.dtype == np.float32 and isinstance(label, float):
        label = np.float32(label)
    return _get_loc(index, label)


def _get_loc(index: pd.Index, label: Any) -> Index:
    try:
        if isinstance(label, slice):
            where = index.slice_indexer(label.start, label.stop, label.step)
        else:
            where = index.get_loc(label)
    except (KeyError, TypeError, ValueError, pd.errors.InvalidIndexError):
        return np.empty(0, np.intp)
    if isinstance(where, int | np.integer):
        return np.array([where], np.intp)
    return np.sort(np.arange(len(index))[where])
