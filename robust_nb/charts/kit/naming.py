"""The names of features, shortened so that they can still be told apart."""

from typing import Any

from robust_nb.charts.kit import safe
from robust_nb.labelled import Layout

# Up to this many features, a name is shortened against all the others, and so reads the same in
# every chart. Beyond it, only against those that are shown with it.
MOST_COMPARED = 2000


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
