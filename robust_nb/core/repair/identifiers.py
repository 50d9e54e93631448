"""Columns that name their rows. No other cell can predict a name."""

import re
from collections.abc import Callable

import numpy as np

from robust_nb._types import Array, Index, Mask

# Measurements tie about half as often as they fall on neighbouring numbers. So this many
# neighbours with no tie happen once in 2,000 columns. A smaller table needs most of its rows.
NEIGHBOURS, NEIGHBOUR_SHARE, LEAST_ROWS = 15, 0.75, 8
# Keys are sometimes entered twice, up to this often for each pair of neighbours.
TIES = 0.05
# In a panel this share of at least this many evenly spaced keys have the same number of rows.
BALANCED, LEAST_KEYS = 0.9, 10
# Whole numbers that only a 64-bit integer holds exactly are keys or time stamps.
_HUGE = (2.0**53, 2.0**64)
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KEY_WORDS = {"id", "uid", "key", "code", "serial", "zip", "zipcode", "postcode"}


def find_identifiers(readings: Array, names: Callable[[Index], list[str]]) -> Mask:
    """Mark the columns of whole numbers that are named or spread as keys are."""
    found = np.zeros(readings.shape[1], dtype=bool)
    whole = np.flatnonzero(~(np.abs(readings - np.rint(readings)) > 0).any(axis=0))
    for j, name in zip(whole.tolist(), names(whole), strict=True):
        words = [word.lower() for word in _WORDS.findall(name)]
        found[j] = bool(_KEY_WORDS & {*words[:1], *words[-1:]}) or _counts_rows(readings[:, j])
    return found


def _counts_rows(column: Array) -> bool:
    keys, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(keys) < LEAST_ROWS:
        return False
    with np.errstate(over="ignore"):
        steps = np.diff(keys)
    neighbours, ties = np.count_nonzero(steps == steps.min()), counts.sum() - len(keys)
    if neighbours >= min(NEIGHBOURS, NEIGHBOUR_SHARE * len(keys)) and ties <= TIES * neighbours:
        return True
    balanced = min(np.bincount(counts).max(), neighbours + 1) >= BALANCED * len(keys)
    huge = _HUGE[0] < abs(keys[len(keys) // 2]) < _HUGE[1]
    return bool(huge or (balanced and len(keys) >= LEAST_KEYS))
