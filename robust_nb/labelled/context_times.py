"""Dates of every type as days on one axis, and back."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Array
from robust_nb.labelled.calendars import is_cftime
from robust_nb.labelled.reading.arrow import without_arrow
from robust_nb.labelled.saving.tagging import zone_name

# The calendar of NumPy's and pandas' dates, and a name for durations, which have none.
STANDARD, ELAPSED = "standard", "elapsed"
_EPOCH = "days since 1970-01-01"
_YEARS = {"360_day": 360.0, "noleap": 365.0, "all_leap": 366.0, "julian": 365.25}
_GREGORIAN_YEAR = 365.2425
_DAY = np.timedelta64(1, "D")


def as_times(labels: pd.Index) -> pd.Index | None:
    """Give an index of dates, durations or cftime dates; None if the labels are none of these.

    Text counts only in ISO 8601, since 01/02/2024 names two different days.
    """
    labels = without_arrow(labels)
    if isinstance(labels, pd.CategoricalIndex):
        labels = pd.Index(np.asarray(labels))
    if isinstance(labels, pd.PeriodIndex):
        return labels.to_timestamp()
    if isinstance(labels, pd.DatetimeIndex | pd.TimedeltaIndex):
        return labels
    present = labels.dropna()
    if not len(present) or labels.dtype.kind != "O":
        return None
    if is_cftime(present[0]):
        return labels
    if present.inferred_type == "timedelta":
        return pd.to_timedelta(labels)
    if present.inferred_type == "string":
        if not re.match(r"\s*\d{4}[-/]\d\d", present[0]):
            return None
        labels = labels.str.strip()
    elif present.inferred_type not in ("date", "datetime", "datetime64"):
        return None
    try:
        first = pd.Timestamp(present[0])
        times = pd.to_datetime(labels, format="ISO8601", utc=first.tz is not None)
    except ValueError:
        return None
    # Offsets in text change with summer time, and name no zone that would say when.
    return times.tz_convert(first.tz) if first.tz and not isinstance(present[0], str) else times


def clock_of(times: pd.Index) -> tuple[str, str]:
    """Give the calendar and the time zone, which is empty if there is none."""
    if isinstance(times, pd.TimedeltaIndex):
        return ELAPSED, ""
    if isinstance(times, pd.DatetimeIndex):
        return STANDARD, zone_name(times.tz) or ""
    calendar = times.dropna()[0].calendar
    return (STANDARD if calendar == "proleptic_gregorian" else calendar), ""


def year_length(calendar: str) -> float:
    """Give the days in a calendar's year."""
    return _YEARS.get(calendar, _GREGORIAN_YEAR)


def on_wall_clock(times: pd.Index, zone: str) -> pd.Index:
    """Give the local times in a zone, which daily habits follow. Times with no zone are local."""
    if getattr(times, "tz", None) is None:
        return times
    return (times.tz_convert(zone) if zone else times).tz_localize(None)


def to_days(times: pd.Index) -> Array:
    """Count days since 1970 began, in times without a zone. Missing ones give NaN."""
    if isinstance(times, pd.TimedeltaIndex):
        return np.asarray(times.to_numpy() / _DAY)
    if isinstance(times, pd.DatetimeIndex):
        return np.asarray((times.to_numpy() - np.datetime64(0, "D")) / _DAY)
    import cftime

    days, present = np.full(len(times), np.nan), ~times.isna()
    days[present] = cftime.date2num(times[present].to_numpy(), _EPOCH)
    return days


def from_days(days: Array, calendar: str) -> pd.Index:
    """Undo `to_days`, to the millisecond."""
    if calendar in (STANDARD, ELAPSED):
        elapsed = np.round(days * 86_400_000).astype("m8[ms]")
        return pd.Index(elapsed if calendar == ELAPSED else np.datetime64(0, "ms") + elapsed)
    import cftime

    dates, present = np.full(len(days), None), ~np.isnan(days)
    dates[present] = cftime.num2date(days[present], _EPOCH, calendar)
    return pd.Index(dates, dtype=object)


def part_of(times: pd.Index, part: str) -> pd.Index | None:
    """Give a part such as ``"month"`` or ``"season"`` as xarray does, or None if it has none."""
    present = np.flatnonzero(~times.isna())
    dates = xr.DataArray(times[present].to_numpy()).dt
    if part in ("week", "weekofyear") and isinstance(times, pd.DatetimeIndex):
        values = dates.isocalendar().week
    elif not isinstance(values := getattr(dates, part, None), xr.DataArray):
        return None
    return pd.Index(pd.Series(values.to_numpy(), present).reindex(range(len(times))))
