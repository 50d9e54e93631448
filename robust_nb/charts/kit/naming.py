"""The names of samples and features, written so that they can be told apart."""

import re
from typing import Any

import numpy as np
import pandas as pd

from robust_nb.charts.kit import safe
from robust_nb.labelled import Layout

# Up to this many features, a name is shortened against all the others, and so reads the same in
# every chart. Beyond it, only against those that are shown with it.
MOST_COMPARED = 2000
_BARE_DATE = re.compile(r"\d{4}-\d\d-\d\d(?=,|$)")


def sample_names(layout: Layout, rows: Any) -> list[str]:
    """Name some samples. Where others have a time of day, so has one at midnight."""
    names = layout.sample_names(rows)
    if not any(map(_BARE_DATE.search, names)):
        return names
    index = layout.sample_index
    timed = any(map(has_clock, getattr(index, "levels", [index])))
    return [_BARE_DATE.sub(r"\g<0> 00:00:00", name) for name in names] if timed else names


def has_clock(labels: pd.Index) -> bool:
    """Tell whether some labels are times, and not all at midnight."""
    parts = (getattr(labels, part, 0) for part in ("hour", "minute", "second"))
    return any(np.any(np.asarray(part) > 0) for part in parts)


def short_names(layout: Layout, positions: Any, longest: int) -> list[str]:
    """Name some features in plain text of at most `longest` characters."""
    names = layout.feature_names(positions)
    if layout.n_features > MOST_COMPARED or all(len(name) <= longest for name in names):
        return safe.abbreviate(names, longest)
    every = safe.abbreviate(layout.feature_names(), longest)
    return [every[position] for position in positions]


def feature_labels(layout: Layout, positions: Any, longest: int) -> list[str]:
    """Name some features for the places of an axis."""
    return safe.distinct(short_names(layout, positions, longest))


def feature_title(layout: Layout, position: int) -> str:
    """Name one feature, with its unit."""
    (name,) = short_names(layout, [position], safe.LONGEST_TEXT)
    return safe.with_unit(name, layout.feature_units([position])[0])
