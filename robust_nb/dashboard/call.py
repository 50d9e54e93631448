"""The Python call that reproduces a report."""

from dataclasses import fields
from itertools import groupby
from typing import Any

import numpy as np

from robust_nb.labelled import Layout
from robust_nb.results.options import Options
from robust_nb.results.result import Result

# Longer lists are given as positions, whose runs can be written as ranges.
MOST_LABELS = 500
SHORTEST_RANGE = 5
_SPECIAL = ("keep", "drop", "feature_weights")


def python_call(result: Result) -> str:
    """Write code that fits this result again, given the user's `data` and any `weights`."""
    options, layout = result.options, result.layout
    dims = layout.sample_dims
    arguments = ["data", f"sample_dim={dims[0] if len(dims) == 1 else list(dims)!r}"]
    for option in fields(Options):
        value = getattr(options, option.name)
        if option.name not in _SPECIAL and value != option.default:
            arguments.append(f"{option.name}={_plain(value)!r}")
    if options.feature_weights is not None:
        arguments.append("feature_weights=weights")
    lines = ["import robust_nb as rn", f"report = rn.RobustReport({', '.join(arguments)})"]
    verdicts = {"keep": options.keep, "drop": options.drop}
    if forced := [_forced(name, rows, layout) for name, rows in verdicts.items() if rows]:
        lines.append(f"report = report.refit({', '.join(forced)})")
    return "\n".join(lines)


def _forced(name: str, rows: tuple[int, ...], layout: Layout) -> str:
    """Name rows by their labels, if those can be written down and select just these rows."""
    positions = sorted(map(int, rows))
    if len(positions) <= MOST_LABELS:
        labels = [_plain(label) for label in layout.sample_index[positions]]
        try:
            if layout.positions(labels).tolist() == positions:
                return f"{name}={labels!r}"
        except ValueError:
            pass
    return f"{name}_positions=[{', '.join(_runs(positions))}]"


def _plain(value: Any) -> Any:
    """Give a value whose repr is a literal. Dates and other objects become their text."""
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, np.generic):
        value = value.item()
    literal = isinstance(value, int | None) or (isinstance(value, float) and np.isfinite(value))
    return value if literal else str(value).removesuffix("" if type(value) is str else " 00:00:00")


def _runs(positions: list[int]) -> list[str]:
    parts: list[str] = []
    for _, pairs in groupby(enumerate(positions), lambda pair: pair[1] - pair[0]):
        run = [position for _, position in pairs]
        long = len(run) >= SHORTEST_RANGE
        parts += [f"*range({run[0]}, {run[-1] + 1})"] if long else map(str, run)
    return parts
