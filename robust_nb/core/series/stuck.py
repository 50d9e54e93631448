"""A stuck run: one value, repeated for far longer than the series otherwise repeats any."""

from collections.abc import Iterator

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.series.episodes import Kind, Stretch

# A run must be this unlikely, in logs, if each repeat had the usual chance. That is the square of
# one in 200,000, since calm spells make repeats come together.
SURPRISE = 24.0
# A series that changes fewer times is a setting, not a measurement.
LEAST_RUNS = 20
# The longest runs may be the stuck ones, so up to this many, and this share, teach nothing.
SUSPECTS, SUSPECT_SHARE = 5, 0.05
# A value to which the series returns this often, and stays, is one at which it rests.
RESTS = 5
# So is one to which it returns at all, if that holds this share of the series, as a winter does.
SEASON_SHARE = 0.2
# Fewer repeats than this are no run, however fine the gauge.
LEAST_REPEATS = 4
# A step this many times the usual one is a jump.
JUMP = 6.0


def _runs(values: Array) -> tuple[Index, Index]:
    """Give the start of each run of equal values, and its repeats."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return starts, np.diff(starts, append=len(values)) - 1


def stuck_habits(values: Array) -> tuple[float, float, float, float, float]:
    """Give the repeats that make a stuck run, the usual change, and where the series may rest.

    That is at or below a floor, at or above a ceiling, and at one more value, which may be NaN.
    """
    starts, repeats = _runs(values)
    if len(starts) < LEAST_RUNS:
        return np.inf, 0.0, -np.inf, np.inf, np.nan
    levels, counts = np.unique(values[starts[repeats > 0]], return_counts=True)
    # A coarse gauge returns to all of its values, and rests at none in particular.
    often = len(counts) and np.mean(values == levels[counts.argmax()]) > SEASON_SHARE
    rests = len(counts) and counts.max() >= max(2 if often else RESTS, counts.sum() / 2)
    rest = levels[counts.argmax()] if rests else np.nan
    others = np.sort(repeats[values[starts] != rest])
    others = others[: len(others) - min(SUSPECTS, int(SUSPECT_SHARE * len(others)) + 1)]
    first = (others.sum() + 1) / (others.sum() + len(others) + 2)
    # A run that has begun may be likelier to go on. Its chance starts from that of any repeat.
    later = (np.maximum(others - 1, 0).sum() + RESTS * first) / (others.sum() + RESTS)
    limit = max(SURPRISE / -np.log(max(first, later)), LEAST_REPEATS, 2 * others.max(initial=0))
    change = np.median(np.abs(np.diff(values[starts])))
    return float(limit), float(change), float(values.min()), float(values.max()), float(rest)


def stuck_runs(
    values: Array, limit: float, change: float, floor: float, ceiling: float, rest: float
) -> Iterator[Stretch]:
    """Find the stuck runs among readings without gaps."""
    starts, repeats = _runs(values)
    for i in np.flatnonzero((repeats > limit) & (values[starts] != rest)):
        start, stop, value = starts[i], starts[i] + repeats[i] + 1, values[starts[i]]
        sides = np.abs(values[[max(start - 1, 0), min(stop, len(values) - 1)]] - value)
        jumps = sides > JUMP * change
        # Snow melts away and a tank fills up: a bound that is reached without a jump is real.
        if value in (floor, ceiling) and not jumps.any():
            continue
        # The first of them is the last true reading, unless the series jumped to it.
        yield Stretch(Kind.STUCK, start + (start > 0 and not jumps[0]), stop, repeats[i] / limit)
