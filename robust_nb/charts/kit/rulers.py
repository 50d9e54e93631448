"""Axes that one gross row cannot squash. Values past an end are drawn at that end."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Array, Index, Mask
from robust_nb.charts.kit import safe

# An axis extends past the middle 80% of the rows by at most this many times their range. That is
# about 25 standard deviations, so honest rows still fill a fifth of the panel.
REACH = 10
# Curves and maps reach further, since one narrow peak may be all that they have to show.
CURVE_REACH = 1e4
# An axis of scores or distances is linear up to this multiple of its typical value, and logarithmic
# if it must reach further. The next constant is the multiple at which it ends.
LINEAR_UP_TO = 6
LOG_UP_TO = 1e4
# Positions are stored to this fraction of the axis, far below a pixel.
RESOLUTION = 1e-4
PADDING = 10
MOST_LEVEL_TICKS = 40


@dataclass(frozen=True, eq=False)
class Ruler:
    """One axis of a chart: its scale and title, and every sample's position on it.

    Attributes
    ----------
    values : ndarray, shape (n,)
        As drawn: within `domain`, or NaN.
    pinned : ndarray of bool, shape (n,)
        Samples that lie past an end.
    scale, axis : dict
        Further Vega-Lite properties.
    """

    title: str
    values: Array
    pinned: Mask
    domain: tuple[float, float]
    kind: Any = "quantitative"
    scale: dict[str, Any] = field(default_factory=dict)
    axis: dict[str, Any] = field(default_factory=dict)

    def encode(self, channel: Any, name: str) -> Any:
        """Put the field `name` on `alt.X` or `alt.Y`."""
        scale = alt.Scale(domain=self.domain, nice=False, zero=False, padding=PADDING, **self.scale)
        axis = alt.Axis(
            **{"tickCount": 6, "labelOverlap": "greedy", "labelSeparation": 4, **self.axis}
        )
        return channel(field=name, type=self.kind, title=self.title, scale=scale, axis=axis)

    def cells(self, rows: Index) -> list[float | None]:
        """List some samples' values, without digits that no screen could show."""
        low, high = self.domain
        span = self.scale.get("constant", high - low)
        digits = np.log10(max(abs(low), abs(high)) / span / RESOLUTION)
        return safe.cells(self.values[rows], int(np.ceil(digits)) + 1)

    def part(self, rows: slice) -> "Ruler":
        """Give the same axis for only some of its values."""
        return replace(self, values=self.values[rows], pinned=self.pinned[rows])

    def shares(self, rows: Index) -> Array:
        """Give some samples' places along the axis, from 0 to 1."""
        places = np.r_[self.domain, self.values[rows]]
        if constant := self.scale.get("constant"):
            places = np.sign(places) * np.log1p(np.abs(places) / constant)
        return np.asarray((places[2:] - places[0]) / (places[1] - places[0]))


def linear(values: Array, usual: Mask, title: str, allowance: float = REACH) -> Ruler:
    """Make an even axis that holds the `usual` samples, and the others as far as it can."""
    return _even(title, values, *reach(values, usual, allowance))


def between(values: Array, low: float, high: float, title: str) -> Ruler:
    """Make an even axis with given ends."""
    return _even(title, values, low, high)


def close_up(values: Array, usual: Mask, title: str) -> Ruler:
    """Make an even axis of which the `usual` samples fill at least half."""
    low, high = reach(values[usual], usual[usual])
    near = values[np.abs(values - (low + high) / 2) <= high - low]
    return _even(title, values, float(near.min(initial=low)), float(near.max(initial=high)))


def _even(title: str, values: Array, low: float, high: float) -> Ruler:
    if low == high:
        margin = abs(low) / 2 or 1.0
        low, high = low - margin, high + margin
    return _ruler(title, values, low, high, axis=tick_format(low, high))


def reach(values: Array, usual: Mask, allowance: float = REACH) -> tuple[float, float]:
    """Give the range of the values that are not gross beside the `usual` ones."""
    finite = np.isfinite(values)
    if not finite.any():
        return 0.0, 1.0
    drawable = np.clip(values, -1e150, 1e150)
    low, high = _middle(drawable[finite & usual] if (finite & usual).any() else drawable[finite])
    margin = allowance * (high - low) if high > low else np.inf
    near = drawable[finite & (drawable >= low - margin) & (drawable <= high + margin)]
    return float(near.min()), float(near.max())


def size(values: Array, title: str, guide: float = 0.0) -> Ruler:
    """Make an axis from zero for a score or a distance, which also holds the value `guide`."""
    finite = values[np.isfinite(values)]
    guide = guide if np.isfinite(guide) else 0.0
    typical = max(guide, float(np.median(finite)) if len(finite) else 0.0) or 1.0
    high = float(finite[finite <= LOG_UP_TO * typical].max(initial=typical))
    if (values > high).any():
        # Leave a gap, so that pinned rows do not pass for the largest of the others.
        high *= 2
    if high <= LINEAR_UP_TO * typical:
        return _ruler(title, values, 0.0, high, axis=tick_format(0.0, high))
    ticks = [0.0, *log_ticks(typical / 2, high)]
    return _ruler(
        f"{title}, log scale",
        values,
        0.0,
        high,
        scale={"type": "symlog", "constant": typical / 2},
        axis={"values": ticks, "tickCount": len(ticks), "labelExpr": _LOG_LABEL},
    )


_LOG_LABEL = "format(datum.value, datum.value < 1e6 ? ',~g' : '~e')"


def log_ticks(low: float, high: float, *, fine: bool = False) -> list[float]:
    """Give round numbers between two positive ones, evenly spread on a logarithmic axis.

    With `fine`, an axis shorter than a decade gets more of them, such as 1.5.
    """
    decades = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    leads: tuple[float, ...] = (1, 2, 5) if high / low < 500 else (1,)
    if fine and high / low < 10:
        leads = (1, 1.5, 2, 3, 5, 7)
    ticks = (float(f"{lead}e{decade}") for decade in decades for lead in leads)
    return [tick for tick in ticks if low <= tick <= high]


def labels(index: pd.Index, name: str) -> Ruler:
    """Make an axis of sample labels: dates or numbers where they are such, else positions."""
    name = safe.text(name)
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if index.inferred_type == "date":
        index = pd.DatetimeIndex(index)
    if isinstance(index, pd.DatetimeIndex):
        # The labels' own clock, whatever the time zone of the browser.
        elapsed = index.tz_localize(None).to_numpy() - np.datetime64(0, "s")
        values = elapsed / np.timedelta64(1, "ms")
        return _spanning(name, values, kind="temporal", scale={"type": "utc"})
    if isinstance(index, pd.TimedeltaIndex):
        return _spanning(f"{name} [s]", np.asarray(index.total_seconds(), dtype=float))
    if isinstance(index, xr.CFTimeIndex):
        years = [date.year + (date.dayofyr - 1 + date.hour / 24) / 366 for date in index]
        return _spanning(f"{name} [year]", np.array(years), axis={"format": "~f"})
    if index.dtype.kind in "iuf":
        whole = {"format": "d", "tickMinStep": 1} if index.dtype.kind != "f" else {"format": "~f"}
        return _spanning(name, index.to_numpy(dtype=float, na_value=np.nan), axis=whole)
    positions = np.arange(len(index), dtype=float)
    return _spanning(f"{name}, by position", positions, axis={"format": "d", "tickMinStep": 1})


def levels(places: Array, names: Sequence[str], title: str) -> Ruler:
    """Make an axis on which level i stands at i."""
    ticks = list(range(0, len(names), -(-len(names) // MOST_LEVEL_TICKS)))
    shown = safe.distinct([names[tick] for tick in ticks], 20)
    texts = json.dumps(dict(zip(ticks, shown, strict=True)))
    axis = {"values": ticks, "tickCount": len(ticks), "labelExpr": f"{texts}[datum.value]"}
    slant = {"labelAngle": -40, "labelSeparation": 0, "labelOverlap": False}
    axis |= {"grid": False} | (slant if sum(len(name) + 3 for name in shown) > 80 else {})
    return _ruler(safe.text(title), places, -0.5, len(names) - 0.5, axis=axis)


def _middle(values: Array) -> tuple[float, float]:
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    return float(low), float(high)


def tick_format(low: float, high: float) -> dict[str, str]:
    """Give the properties that write the ticks of an axis or legend with this range."""
    largest = max(abs(low), abs(high))
    if not 1e-3 < largest < 1e6:
        return {"format": "~e"}
    return {"format": "~f"} if largest < safe.GROUPED_FROM else {}


def _spanning(title: str, values: Array, **properties: Any) -> Ruler:
    low, high = reach(values, np.isfinite(values), np.inf)
    return _ruler(
        title, values, low, high if high > low else low + 1 + abs(low) / 1e6, **properties
    )


def _ruler(title: str, values: Array, low: float, high: float, **properties: Any) -> Ruler:
    pinned = (values < low) | (values > high)
    return Ruler(title, np.clip(values, low, high), pinned, (low, high), **properties)
