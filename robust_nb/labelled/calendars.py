"""Dates of the calendars that climate models use, which the optional package cftime provides."""

import sys
from typing import Any


def is_cftime(value: Any) -> bool:
    """Tell whether a value is a cftime date. None can exist unless cftime has been imported."""
    cftime = sys.modules.get("cftime")
    return cftime is not None and isinstance(value, cftime.datetime)
