"""``missing_values``, ``valid_range`` and ``trusted`` in plain form, checked once."""

import math
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from robust_nb.labelled.wording import quote, text

Values = list[float] | Literal["auto"] | None
MissingValues = Values | dict[str, Values]
Range = tuple[float | None, float | None]
ValidRange = Range | dict[str, Range] | None


def plain_missing_values(given: Any) -> MissingValues:
    """Give "auto", None or a list of numbers, for all features or by name."""
    if isinstance(given, Mapping):
        return {text(k): _values(f"missing_values[{quote(k)}]", v) for k, v in given.items()}
    return _values("missing_values", given)


def plain_valid_range(given: Any) -> ValidRange:
    """Give a pair with None for an open end, for all features or by name."""
    if isinstance(given, Mapping):
        return {text(k): _range(f"valid_range[{quote(k)}]", v) for k, v in given.items()}
    return None if given is None else _range("valid_range", given)


def plain_trusted(given: Any) -> list[str] | None:
    """Give a list of names."""
    if given is None:
        return None
    return [text(name) for name in (given if pd.api.types.is_list_like(given) else [given])]


def _values(shown: str, given: Any) -> Values:
    if given is None or (isinstance(given, str) and given == "auto"):
        return None if given is None else "auto"
    values = list(given) if pd.api.types.is_list_like(given) else [given]
    # A Series could mean its values, or a value for each label.
    if isinstance(given, pd.Series) or not all(map(_is_number, values)):
        raise ValueError(
            f"{shown}={quote(given)} is not allowed. Pass numbers such as [-999], "
            '"auto" or None, for all features or in a dict from their names.'
        )
    return sorted({_short(value) for value in values if not math.isnan(value)})


def _range(shown: str, given: Any) -> Range:
    ends = list(given) if isinstance(given, tuple | list | np.ndarray) else []
    ends = [None, None] if given is None else ends
    if len(ends) != 2 or not all(e is None or (_is_number(e) and not math.isnan(e)) for e in ends):
        raise ValueError(
            f"{shown}={given!r} is not a range. Pass (lowest, highest), with None for an open end, "
            "for all features or in a dict from their names."
        )
    low, high = -math.inf if ends[0] is None else ends[0], math.inf if ends[1] is None else ends[1]
    if low > high:
        raise ValueError(f"{shown}={given!r} is reversed. Pass the lowest value first.")
    return (None if low == -math.inf else _short(low), None if high == math.inf else _short(high))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def _short(value: Any) -> float:
    """Keep a whole number whole, so that notes and generated code show it as it was typed."""
    value = float(value)
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
