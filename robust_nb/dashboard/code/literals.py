"""Values written as Python."""

from itertools import groupby
from typing import Any

import numpy as np

# Longer lists are given as positions, whose runs can be written as ranges.
MOST_LABELS = 500
SHORTEST_RANGE = 5


class _Infinite(float):
    def __repr__(self) -> str:
        return f'float("{float(self)}")'


def literal(value: Any) -> str:
    """Write a value so that it needs no import."""
    return repr(plain(value))


def plain(value: Any) -> Any:
    """Give a value whose repr is a literal. Dates and other objects become their text."""
    if isinstance(value, tuple | list):
        return type(value)(map(plain, value))
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and np.isinf(value):
        return _Infinite(value)
    if isinstance(value, int | None) or (isinstance(value, float) and not np.isnan(value)):
        return value
    return str(value).removesuffix("" if type(value) is str else " 00:00:00")


def runs(positions: list[int]) -> str:
    """Write a list of increasing positions."""
    parts: list[str] = []
    for _, pairs in groupby(enumerate(positions), lambda pair: pair[1] - pair[0]):
        run = [position for _, position in pairs]
        long = len(run) >= SHORTEST_RANGE
        parts += [f"*range({run[0]}, {run[-1] + 1})"] if long else map(str, run)
    return f"[{', '.join(parts)}]"
