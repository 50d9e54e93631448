"""Which features a menu lists."""

from typing import Any

import numpy as np

from robust_nb.charts.kit.naming import short_names
from robust_nb.results.result import Result

# A menu lists this many evenly spaced features, and all that the report singles out.
MOST_LISTED = 200
LONGEST_ENTRY = 36


def listed_features(result: Result) -> tuple[list[tuple[str, Any]], list[int]]:
    """Give the menu of features, and their positions with the most telling first."""
    layout = result.layout
    by_size = sorted(result.groups, key=lambda group: -group.size)[:MOST_LISTED]
    leading = [int(j) for group in by_size for j in group.features]
    spread = np.linspace(0, layout.n_features - 1, min(layout.n_features, MOST_LISTED)).round()
    leading = list(
        dict.fromkeys([*leading, *result.correlations.features.tolist(), *map(int, spread)])
    )
    listed = sorted(leading)
    names = short_names(layout, listed, LONGEST_ENTRY)
    return list(zip(names, listed, strict=True)), leading
