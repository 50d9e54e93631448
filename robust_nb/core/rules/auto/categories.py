"""Telling whether a group is simply the rows of one category, written as a number."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.prepare.repeats import MANY_LEVELS
from robust_nb.core.rules.auto.pilot import Pilot

# A group is a category's rows if the two share this much of their union.
LEVEL_MATCH = 0.9


def is_category(pilot: Pilot, members: Mask, among: Mask) -> bool:
    """Say whether some levels of a column with few mark the group out.

    Rows that have levels of their own in most columns are rather copies of a bad row.
    """
    matches = 0
    for column in pilot.linear[among][:, pilot.discrete].T:
        levels, which = np.unique(column, return_inverse=True)
        if not _is_grid(levels[~np.isnan(levels)]):
            continue
        inside = np.bincount(which, members[among])
        outside = np.bincount(which) - inside
        own = inside > outside
        overlap = inside[own].sum() / (members.sum() + outside[own].sum())
        matches += overlap >= LEVEL_MATCH
    return 0 < matches <= pilot.sample.shape[1] / 2


def _is_grid(levels: Array) -> bool:
    """Say whether these could be the numbers of a few categories."""
    if not 1 < len(levels) < MANY_LEVELS:
        return False
    steps = np.diff(levels) / np.diff(levels).min()
    return bool(np.allclose(steps, np.rint(steps), rtol=0, atol=1e-3))
