"""A spike: up to three readings that stand far beyond those on both sides."""

from collections.abc import Iterator

import numpy as np

from robust_nb._types import Array
from robust_nb.core.series.episodes import Kind, Stretch

WIDEST = 3
# The limit, in deviations of a Gaussian step. Two such steps in a row have a chance under 1e-12,
# which leaves room for tails that the quantiles below do not show.
HEIGHT = 5.0
# Two quantiles of the steps' sizes, low enough to pass over the spikes, and a Gaussian's.
QUANTILES, GAUSSIAN = (0.8, 0.95), (1.2816, 1.96)
# The limit grows with this power of their ratio. Student's steps with three degrees of freedom then
# pass it about once in 10,000 readings.
TAIL_POWER = 5
# Peaks of this many deviations may be the spikes themselves, so their steps do not count as a tail.
SUSPECT = 10.0
# A storm raises the limit by as much as it raises the steps within this many readings.
NEARBY = 12
# Peaks of half the limit are the series' own tail if there are this many.
COMPANY = 3


def _steps(times: Array, values: Array, interval: float) -> Array:
    """Give the size of each step, less what a random walk would gain over a gap."""
    return np.asarray(np.abs(np.diff(values)) / _stretching(np.diff(times), interval))


def _stretching(gaps: Array, interval: float) -> Array:
    return np.sqrt(np.maximum(gaps / interval, 1))


def spike_habits(times: Array, values: Array, interval: float, grain: float) -> tuple[float, float]:
    """Give the deviation of a step, and the height from which a peak is a spike.

    Readings are rounded to the `grain`.
    """
    steps = _steps(times, values, interval)
    if not steps.any():
        return 0.0, np.inf
    low, high = np.maximum(np.quantile(steps, QUANTILES), grain) / GAUSSIAN
    if not low:
        return 0.0, np.inf
    heights = np.abs(_peaks(times, values, interval, 1))
    suspect = heights > SUSPECT * low
    if 0 < suspect.mean() < 1 - QUANTILES[1]:
        steps = steps[~(np.r_[suspect, False] | np.r_[False, suspect])]
        low, high = np.maximum(np.quantile(steps, QUANTILES), max(grain, low)) / GAUSSIAN
    limit, heights = HEIGHT * max(low, high) * max(high / low, 1) ** TAIL_POWER, np.sort(heights)
    # Honest peaks thin out gradually, so the limit moves up to where they have stopped.
    while np.diff(np.searchsorted(heights, [limit / 2, limit]))[0] >= COMPANY + np.sum(
        heights > limit
    ):
        limit *= 2**0.5
    return float(low), float(limit)


def _peaks(times: Array, values: Array, interval: float, width: int) -> Array:
    """Give how far each `width` readings, from the second on, all lie beyond both neighbours."""
    count = len(values) - width - 1
    inside = [values[1 + i : 1 + i + count] for i in range(width)]
    before, after = values[:count], values[width + 1 :]
    above = np.minimum.reduce(inside) - np.maximum(before, after)
    below = np.maximum.reduce(inside) - np.minimum(before, after)
    reach = _stretching((times[width + 1 :] - times[:count]) / 2, interval)
    return np.asarray((np.maximum(above, 0) + np.minimum(below, 0)) / reach)


def spikes(
    times: Array, values: Array, interval: float, step: float, limit: float
) -> Iterator[Stretch]:
    """Find the spikes among readings without gaps."""
    taken = np.zeros(len(values), dtype=bool)
    for width in range(min(WIDEST, len(values) - 2), 0, -1):
        heights = _peaks(times, values, interval, width)
        for start in (np.flatnonzero(np.abs(heights) > limit) + 1).tolist():
            stop = start + width
            sides = slice(max(start - NEARBY, 0), start), slice(stop, stop + NEARBY)
            around = np.concatenate([_steps(times[s], values[s], interval) for s in sides])
            storm = np.quantile(around, QUANTILES[0]) / GAUSSIAN[0] if len(around) else step
            strength = abs(heights[start - 1]) / max(limit, limit * storm / step)
            if strength > 1 and not taken[start:stop].any():
                taken[start:stop] = True
                size = values[start:stop].mean() - (values[start - 1] + values[stop]) / 2
                yield Stretch(Kind.SPIKE, start, stop, strength, size)
