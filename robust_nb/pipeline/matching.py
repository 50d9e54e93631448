"""Finding the level of a set-aside column that a group of rows coincides with."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from robust_nb.labelled import Layout
from robust_nb.labelled.wording import quote
from robust_nb.pipeline.grouping import Grouping

# A group matches a level when they share this much of their union.
LEAST_OVERLAP = 0.8
# Any one or two rows match a level of an identifier.
LEAST_ROWS = 3


def with_matches(grouping: Grouping, layout: Layout) -> Grouping:
    """Give each group the column and level that it matches best, if any."""
    groups = list(grouping.groups)
    best = {i: LEAST_OVERLAP for i, group in enumerate(groups) if group.size >= LEAST_ROWS}
    for name, codes, levels in _categories(layout) if best else ():
        sizes = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
        for i in best:
            shared = np.bincount(codes[grouping.group == i] + 1, minlength=len(levels) + 1)[1:]
            overlap = shared / (sizes + groups[i].size - shared)
            if overlap.max(initial=0) > best[i]:
                best[i] = overlap.max()
                groups[i] = replace(groups[i], match=(name, quote(levels[overlap.argmax()])))
    return replace(grouping, groups=tuple(groups))


def _categories(layout: Layout) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name, values in layout.extras.items():
        try:
            codes, levels = pd.factorize(values)
        except TypeError:
            # Cells such as lists cannot be levels.
            continue
        yield name, codes, levels
