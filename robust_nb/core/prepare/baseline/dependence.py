"""A quick test of whether a baseline would be worth its fit."""

import numpy as np
from scipy.special import fdtrc

from robust_nb._types import Array, Index
from robust_nb.core.prepare.baseline.candidates import LEAST_CYCLES, SEGMENT_ROWS, WEEK

# Context that explains half of the variance hides errors 1.4 times the size of those it would
# let a fit find. It must do so, on average, in this share of the features.
STRONG, FEATURE_SHARE = 0.5, 0.25
# The chance of a false finding in a table with ten candidates stays under one in a thousand.
LEVEL = 1e-4
# Cells count up to this many deviations, so that a few gross ones explain nothing.
CLIP = 4.0
# Steps in a trend or a cycle. Twelve hold 98% of the variance of a sine.
STEPS = 12


def explained(rows: Array, column: Array, kind: str, year: float) -> float:
    """Give the share of variance that a covariate explains if it is strong, or else 0.

    `rows` are standardised robustly. The share is that of the features which depend on it most.
    """
    known = ~np.isnan(column)
    column, left = column[known], np.clip(np.nan_to_num(rows[known]), -CLIP, CLIP)
    if len(column) < 2 * SEGMENT_ROWS:
        return 0.0
    left -= left.mean(axis=0)
    total, used = np.sum(left**2, axis=0), 0
    for steps in _steps(column, kind, year):
        groups, counts = np.unique(steps, return_inverse=True, return_counts=True)[1:]
        order = np.argsort(groups, kind="stable")
        left -= (np.add.reduceat(left[order], counts.cumsum() - counts) / counts[:, None])[groups]
        used += len(counts) - 1
    spare = len(column) - 1 - used
    if min(used, spare) < 1 or not total.any():
        return 0.0
    rest = np.sort(np.sum(left**2, axis=0)[total > 0] / total[total > 0])
    unexplained = max(float(rest[: int(np.ceil(FEATURE_SHARE * len(rest)))].mean()), 1e-12)
    share = 1 - unexplained * (len(column) - 1) / spare
    chance = fdtrc(used, spare, (1 / unexplained - 1) * spare / used)
    return share if share >= STRONG and chance < LEVEL else 0.0


def _steps(column: Array, kind: str, year: float) -> list[Index]:
    """Give ways to group the rows: by level, or by stretches of a covariate and of its cycles."""
    if kind == "level":
        return [column.astype(np.intp)]
    count = min(STEPS, len(column) // SEGMENT_ROWS)
    found = [np.searchsorted(np.quantile(column, np.arange(1, count) / count), column)]
    cycles = [(1, STEPS), (WEEK, WEEK), (year, STEPS)] if kind == "time" else []
    for period, steps in cycles:
        if np.ptp(column) >= LEAST_CYCLES * period:
            # The offset keeps the first of a month clear of a step's edge.
            found.append(np.floor(column / period * steps + 0.25).astype(np.intp) % steps)
    return found
