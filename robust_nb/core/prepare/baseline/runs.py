"""Tell a run of bad samples from a bend that the curve has yet to follow.

Either is a stretch of neighbouring rows to one side of the centre. A run begins or ends with a
jump, and a bend comes and goes smoothly.
"""

import numpy as np

from robust_nb._types import Array, Index, Mask

# Rows in the running median, which passes over one or two outliers and keeps a jump sharp.
WINDOW = 5
# A stretch lies this many deviations out: over four times the noise of that median.
AWAY = 2.5
# A jump is the change from one window to the next. It is at least this many deviations, four times
# its noise, and at least this share of the stretch's height, which no steep flank is.
JUMP, JUMP_SHARE = 3.0, 0.5
# A run of less than this share of the rows, a quarter of a trend's segment, moves no stiff curve.
# More long runs than this in one feature may be the turns of a cycle.
LONG_SHARE, FEW = 0.02, 3
# A lone jump is six times its noise, which chance does not give in 20,000 rows, and this many times
# any other change. What lies beyond it is a run if it is at most this share of the rows.
LONE_JUMP, LONE_RATIO, END_SHARE = 4.5, 1.5, 0.2
# The median size of the change between two windows of Gaussian noise, and the most by which the
# spread is corrected to match it.
USUAL_CHANGE, MOST_NARROWING = 0.51, 10


def runs_and_bends(deviations: Array, early: bool, twins: Index) -> tuple[Mask, Mask]:
    """Mark the cells in runs and those in bends, given rows in the order of a covariate.

    `early` in a fit, a cycle with sharp edges looks like many runs, so only a few long ones count.
    A run that `twins` finds again in other years is a season, and so counts as a bend.
    """
    count, width = deviations.shape
    level = _running_median(deviations)
    ends = np.zeros(level.shape, dtype=bool)
    if count > WINDOW:
        # The spread may still be too wide, which the changes from window to window give away.
        noise = np.median(np.abs(level[WINDOW:] - level[:-WINDOW]), axis=0) / USUAL_CHANGE
        narrowed = level / np.clip(noise, 1 / MOST_NARROWING, 1)
        ends, level = _end_runs(narrowed), narrowed if early else level
    level = level.T.ravel()
    side = np.sign(level) * (np.abs(level) > AWAY)
    changes = np.r_[True, side[1:] != side[:-1]]
    changes[::count] = True
    starts = np.flatnonzero(changes)
    lengths = np.diff(starts, append=len(side))
    first = starts - starts % count

    def step(at: np.ndarray) -> Array:
        after = np.minimum(at + WINDOW // 2, first + count - 1)
        before = np.maximum(at - WINDOW // 2 - 1, first)
        return np.abs(level[after] - level[before]) * (at % count > 0)

    height = np.abs(np.add.reduceat(level, starts)) / lengths
    jump = np.maximum(step(starts), step(starts + lengths))
    away, abrupt = side[starts] != 0, jump > np.maximum(JUMP, JUMP_SHARE * height)
    runs = away & abrupt
    if early:
        runs &= lengths > LONG_SHARE * count
        runs &= np.bincount(starts // count, runs)[starts // count] <= FEW
    in_run, in_bend = np.repeat([runs, away & ~abrupt], lengths, axis=1).reshape(2, width, count)
    if len(twins) and runs.any():
        sides = side.reshape(width, count)
        again = np.any([(sides[:, rows] == sides) & (rows >= 0) for rows in twins], axis=0)
        seasons = runs & (np.add.reduceat(again.ravel(), starts, dtype=np.intp) > lengths / 2)
        in_season = np.repeat(seasons, lengths).reshape(width, count)
        in_run, in_bend = in_run & ~in_season, in_bend | in_season
    return ends | (in_run.T & ~(early & ends.any(axis=0))), in_bend.T & ~ends


def _end_runs(level: Array) -> Mask:
    """Mark the cells between a feature's only jump and a nearby end.

    A stiff curve can cut across such a jump, and leave neither side far enough away to be a run.
    """
    changes, rows = np.abs(level[WINDOW:] - level[:-WINDOW]), np.arange(len(level))[:, None]
    size, place = changes.max(axis=0), changes.argmax(axis=0) + WINDOW // 2
    elsewhere = np.abs(rows[: len(changes)] + WINDOW // 2 - place) > WINDOW
    only = size > np.maximum(LONE_JUMP, LONE_RATIO * np.max(changes * elsewhere, axis=0))
    late, early = place > (1 - END_SHARE) * len(level), place < END_SHARE * len(level)
    return only & ((late & (rows >= place)) | (early & (rows <= place)))


def yearly_twins(days: Array, year: float) -> Index:
    """Find for each row those a year before and after it, or -1; shape (2, n).

    The rows are in order of time within each level. A level begins where the time falls back.
    """
    place = days + np.cumsum(np.diff(days, prepend=days[0]) < 0) * (np.ptp(days) + 2 * year)
    wanted = place + np.array([[-year], [year]])
    found = np.searchsorted((place[1:] + place[:-1]) / 2, wanted)
    return np.where(np.abs(place[found] - wanted) < year / 24, found, -1)


def _running_median(values: Array) -> Array:
    """Take the median of each five rows by comparisons, several times faster than by sorting."""
    padded = np.pad(values, ((2, 2), (0, 0)), "reflect")
    low, high = np.minimum(padded[:-1], padded[1:]), np.maximum(padded[:-1], padded[1:])
    one, other = np.maximum(low[:-3], low[3:]), np.minimum(high[:-3], high[3:])
    return np.clip(values, np.minimum(one, other), np.maximum(one, other))
