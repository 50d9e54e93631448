"""A shift: a stretch in which a feature keeps one distance from what its peers predict."""

from collections.abc import Iterator

import numpy as np

from robust_nb._types import Array
from robust_nb.core.series.episodes import Kind, Stretch
from robust_nb.core.series.peers import spread_of

# The lengths, in readings, over which the series' own swings are learnt.
LENGTHS = 4 ** np.arange(5)
# A swing is learnt from at least this many separate stretches.
LEAST_STRETCHES = 8
# The limit, in swings of the stretch's length. Gaussian noise reaches 5 somewhere in a million
# readings, and a swing that is learnt from few stretches may be a third too small.
SWINGS = 8.0
# The sizes that are sought, in deviations of one reading. A smaller shift is not worth a repair.
SIZES = (1.5, 4.0, 12.0)
# Shorter stretches are spikes, or bad cells.
SHORTEST = 6
# An edge is measured over this many readings each way. It holds this share of the shift, and is
# this many times the usual change over as many readings.
EDGE, EDGE_SHARE, EDGE_SWINGS = 16, 0.6, 4.0
# Within a shift the readings scatter at most this many times as widely as usual.
SCATTER = 2.0
# Each size and sign is tried on this many stretches.
TRIES = 4


def _means(values: Array, length: int) -> Array:
    sums = np.r_[0, values.cumsum()]
    return np.asarray((sums[length:] - sums[:-length]) / length)


def shift_habits(left: Array, grain: float) -> tuple[float, Array]:
    """Give the centre of what peers leave, and how far its mean strays over each of the `LENGTHS`.

    A long shift would pass for the series' own swing, so the likeliest one is left out. It is
    sought with the swings from one stretch to the next, which a shift hardly changes.
    """
    local = np.array([usual_jump(left, length) for length in LENGTHS.tolist()]) / 2**0.5
    local[0] = max(local[0], grain / 2)
    local = np.where(len(left) >= LEAST_STRETCHES * LENGTHS, local, np.inf)
    local = np.maximum(np.minimum.accumulate(local), local[0] / LENGTHS**0.5)
    minor = [s for s in shifts(left, local) if s.stop - s.start < len(left) / 2]
    if minor:
        likeliest = max(minor, key=lambda s: s.size**2 * (s.stop - s.start))
        left = np.r_[left[: likeliest.start], left[likeliest.stop :]]
    centre = float(np.median(left))
    return centre, _swings(left - centre, grain)


def _swings(left: Array, grain: float) -> Array:
    swings = np.full(len(LENGTHS), max(spread_of(left), grain / 2))
    for i, length in enumerate(LENGTHS[1:], 1):
        swings[i] = swings[i - 1]
        if LEAST_STRETCHES * length <= len(left):
            # No mean is steadier than that of independent readings.
            swings[i] = max(spread_of(_means(left, length)), swings[i - 1] / 2)
    return swings


def jump(values: Array, at: int, length: int) -> float:
    """Give the change from the readings before one to those from it on."""
    return float(np.median(values[at : at + length]) - np.median(values[max(at - length, 0) : at]))


def usual_jump(values: Array, length: int) -> float:
    """Give the deviation of such changes, or 0 if there are too few readings."""
    means = _means(values, length) if len(values) > 2 * length else np.zeros(length)
    return spread_of(means[length:] - means[:-length])


def kinks(values: Array) -> Array:
    """Give the step to each reading less the mean of those beside it, which a cycle shares."""
    steps = np.pad(np.diff(values), (2, 1), "edge")
    return np.asarray(steps[1:-1] - (steps[:-2] + steps[2:]) / 2)


def shifts(left: Array, swings: Array) -> Iterator[Stretch]:
    """Find the shifts in what peers leave of readings without gaps. They may overlap."""
    if not swings[0] or len(left) < SHORTEST:
        return
    for size in np.outer(SIZES, (swings[0], -swings[0])).ravel():
        # The log odds of this shift against none, bounded so that no one reading decides.
        gains = np.clip(left / size - 0.5, -1, 1)
        for _ in range(TRIES):
            start, stop = _best(gains)
            if gains[start:stop].sum() < SHORTEST / 2:
                break
            gains[start:stop] = -1
            # The ends are then placed for the size that the stretch turns out to have.
            first = max(start - EDGE, 0)
            height = np.median(left[start:stop]) or size
            start, stop = _best(np.clip(left[first : stop + EDGE] / height - 0.5, -1, 1))
            if found := _judged(left, first + start, first + stop, swings):
                yield found


def _best(gains: Array) -> tuple[int, int]:
    """Give the stretch with the largest sum."""
    sums = np.r_[0, gains.cumsum()]
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return int(np.argmin(sums[: stop + 1])), stop


def _judged(left: Array, start: int, stop: int, swings: Array) -> Stretch | None:
    if stop - start < SHORTEST:
        return None
    # A few readings between a stretch and an end of the series are no return to normal.
    start, stop = start * (start >= SHORTEST // 2), stop if len(left) - stop > 2 else len(left)
    size = float(np.median(left[start:stop]))
    strength = abs(size) / np.interp(np.log(stop - start), np.log(LENGTHS), swings) / SWINGS
    # The mean of few readings has their own long tails.
    strength /= 1 + SHORTEST / (stop - start)
    if strength <= 1 or abs(size) < SIZES[0] * swings[0]:
        return None
    if spread_of(left[start:stop] - size) > SCATTER * swings[0]:
        return None
    length = min(EDGE, stop - start)
    least = max(EDGE_SHARE * abs(size), EDGE_SWINGS * usual_jump(left, length))
    edges = [(at, sign) for at, sign in ((start, 1), (stop, -1)) if 0 < at < len(left)]
    if any(sign * np.sign(size) * jump(left, at, length) < least for at, sign in edges):
        return None
    # With no edge in sight, a shift cannot be told from a relation that wanders.
    if not edges and swings[-1] > swings[0] / 2:
        return None
    return Stretch(Kind.SHIFT, start, stop, strength, size)
