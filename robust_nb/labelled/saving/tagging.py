"""Single labels and attributes as JSON. A list starts with the name of its type."""

import datetime
import decimal
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from robust_nb._support import require
from robust_nb.labelled.calendars import is_cftime

_CFTIME_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


def zone_name(zone: datetime.tzinfo | None) -> str | None:
    """Give a name from which pandas rebuilds a time zone. One without a name becomes UTC."""
    if zone is None:
        return None
    if (offset := zone.utcoffset(None)) is not None and not hasattr(zone, "key"):
        return str(datetime.timezone(offset))
    # dateutil's zones know only the file that they came from.
    path = getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or path or "UTC"


def tag(value: Any) -> Any:
    """Encode a value. One of an unknown type is kept as its text."""
    if value is pd.NA or value is pd.NaT:
        return ["NA" if value is pd.NA else "NaT"]
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufMm":
        stored = value.astype(np.int64) if value.dtype.kind in "Mm" else value
        return ["numpy", value.dtype.str, stored.tolist()]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list | np.ndarray):
        return ["tuple" if isinstance(value, tuple) else "list", *map(tag, value)]
    if isinstance(value, dict):
        return ["dict", *map(tag, value.items())]
    return _tag_scalar(value)


def _tag_scalar(value: Any) -> Any:
    if isinstance(value, datetime.datetime):
        return ["timestamp", value.isoformat(), zone_name(value.tzinfo)]
    if isinstance(value, datetime.date | datetime.time):
        return ["date" if isinstance(value, datetime.date) else "time", value.isoformat()]
    if isinstance(value, datetime.timedelta):
        return ["timedelta", tag(pd.Timedelta(value).to_timedelta64())]
    if isinstance(value, pd.Period):
        return ["period", value.ordinal, value.freqstr]
    if isinstance(value, pd.Interval):
        return ["interval", tag(value.left), tag(value.right), value.closed]
    if isinstance(value, bytes):
        return ["bytes", value.hex()]
    if isinstance(value, decimal.Decimal | uuid.UUID):
        return ["uuid" if isinstance(value, uuid.UUID) else "decimal", str(value)]
    if is_cftime(value):
        parts = (getattr(value, part) for part in _CFTIME_FIELDS)
        return ["cftime", value.calendar, value.has_year_zero, *parts]
    return str(value)


def _cftime(calendar: str, has_year_zero: bool, *parts: int) -> Any:
    # xarray wants the calendar's own subclass, which only a conversion returns.
    cftime = require("cftime", "test")
    options = {"calendar": calendar, "has_year_zero": has_year_zero}
    start = cftime.num2date(0, "days since 2000-01-01", **options)
    return type(start)(*parts, has_year_zero=has_year_zero)


def _timestamp(iso: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(iso).tz_convert(zone) if zone else pd.Timestamp(iso)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "numpy": lambda dtype, values: np.array(values, dtype=dtype)[()],
    "tuple": lambda *items: tuple(map(untag, items)),
    "list": lambda *items: list(map(untag, items)),
    "dict": lambda *items: dict(map(untag, items)),
    "timestamp": _timestamp,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "timedelta": lambda value: pd.Timedelta(untag(value)),
    "period": lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    "interval": lambda left, right, closed: pd.Interval(untag(left), untag(right), closed),
    "bytes": bytes.fromhex,
    "decimal": decimal.Decimal,
    "uuid": uuid.UUID,
    "cftime": _cftime,
}


def untag(value: Any) -> Any:
    """Undo `tag`."""
    return _BUILDERS[value[0]](*value[1:]) if isinstance(value, list) else value
