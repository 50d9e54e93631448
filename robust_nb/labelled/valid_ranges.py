"""The valid ranges that CF attributes give to the variables of an xarray object."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from robust_nb.labelled.layout import Layout
from robust_nb.labelled.wording import text

# Decoding a packed value rounds it by far less than this share of a step.
_STEP_SLACK = 0.25


@dataclass(frozen=True)
class StatedRange:
    """A variable's `name`, its `features`, and its range in the decoded units."""

    name: str
    features: range
    low: float
    high: float


def stated_ranges(data: Any, layout: Layout) -> list[StatedRange]:
    """Read ``valid_range``, or ``valid_min`` and ``valid_max``, of each fitted variable."""
    if not isinstance(data, xr.DataArray | xr.Dataset):
        return []
    features, found = layout._features, []
    for variable, start in zip(features.variables, features.bounds.tolist(), strict=False):
        array = data[variable.name] if isinstance(data, xr.Dataset) else data
        low, high = _ends(array)
        if np.isfinite([low, high]).any():
            name = "data" if variable.name is None else text(variable.name)
            found.append(StatedRange(name, range(start, start + variable.grid.size), low, high))
    return found


def _ends(array: xr.DataArray) -> tuple[float, float]:
    attrs, encoding = array.attrs, array.encoding
    ends = list(np.ravel(attrs.get("valid_range", [])))
    if len(ends) != 2:
        ends = [attrs.get("valid_min"), attrs.get("valid_max")]
    low, high = _decoded(ends[0], encoding, -1), _decoded(ends[1], encoding, 1)
    flipped = encoding.get("scale_factor", 1) < 0 and any(_is_packed(e, encoding) for e in ends)
    low, high = (high, low) if flipped else (low, high)
    return -np.inf if np.isnan(low) else low, np.inf if np.isnan(high) else high


def _is_packed(end: Any, encoding: dict[Any, Any]) -> bool:
    """CF states the range in the stored type. Files that use floats mean the decoded units."""
    scaled = "scale_factor" in encoding or "add_offset" in encoding
    return scaled and np.asarray(end).dtype.kind in "iu"


def _decoded(end: Any, encoding: dict[Any, Any], side: int) -> float:
    value = np.ravel(end)
    if value.size != 1 or value.dtype.kind not in "iuf":
        return np.nan
    if value.dtype.kind == "i" and str(encoding.get("_Unsigned")).lower() == "true":
        value = value.astype(f"u{np.dtype(encoding.get('dtype', value.dtype)).itemsize}")
    if not _is_packed(end, encoding):
        return float(value[0])
    scale, offset = float(encoding.get("scale_factor", 1)), float(encoding.get("add_offset", 0))
    return (float(value[0]) + side * _STEP_SLACK) * scale + offset
