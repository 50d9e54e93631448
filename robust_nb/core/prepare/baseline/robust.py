"""The robust fit of a centre and a spread to standardised features.

It starts as a median would, with curves too stiff to follow a run of bad samples. Then far cells
lose all weight, and the curves are freed step by step. A curve can so creep along any smooth
shape, but cannot jump to a run.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtr, chdtrc

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.baseline.backfit import Backfit
from robust_nb.core.prepare.baseline.runs import runs_and_bends
from robust_nb.core.prepare.baseline.smoother import Smoother

MAD_TO_SD = 1.4826
# Sweeps of the start, and a curve's degrees of freedom during them: a little over a parabola's.
START_SWEEPS, START_FREEDOM = 6, 3.5
# Each of the next sweeps frees the centre's curves by this factor, up to about 20.
LOOSENING, FREE_FROM = 1.4, 12
# Meanwhile the spread is like a median deviation, with curves no freer than a line. One that
# widened around a run would let the centre in.
SPREAD_FREEDOM = 2.0
MOST_SWEEPS = 30
# A stage ends early once no feature's cells move by this much, in deviations, on average.
SETTLED = 0.1
# In the start, a cell pulls no harder than one at this many deviations.
START_PULL = 0.7
# Later it has full weight up to the first of these deviations, and none beyond the second.
FULL_WEIGHT, NO_WEIGHT = 2.0, 4.0
# For the spread, squares are capped at the first of these deviations and ignored beyond the
# second, which a spread that starts at half its true size still reaches past.
CAPPED, IGNORED = 2.5, 5.0
# A capped Gaussian square: its mean, its slope against the log of the spread, its variance.
_MEAN = chdtr(3, CAPPED**2) + CAPPED**2 * chdtrc(1, CAPPED**2)
_SLOPE = 2 * chdtr(3, CAPPED**2)
_VARIANCE = 3 * chdtr(5, CAPPED**2) + CAPPED**4 * chdtrc(1, CAPPED**2) - _MEAN**2
# The median-like step, gain * (square - c) / (square + c), is 0 on average for a Gaussian at this
# c, and has about unit variance at this gain.
_BALANCE, _GAIN = 0.3745, 1.5


def fit_robustly(
    centres: Sequence[Smoother],
    spreads: Sequence[Smoother],
    values: Array,
    floor: Array,
    remote: Mask,
    twins: Index | None,
) -> tuple[Backfit, Backfit]:
    """Refit the centre and the log of the spread in turn, until they settle.

    The `remote` rows take no part in the start, and later only if they agree with it. `twins` is as
    for `runs_and_bends`, or None if the rows are in no covariate's order.
    """
    centre, log_spread = Backfit(centres, values.shape), Backfit(spreads, values.shape)
    seen, target = ~np.isnan(values), np.nan_to_num(values)
    error = np.zeros(values.shape)
    sweep = 0
    while sweep < MOST_SWEEPS:
        start, free = sweep < START_SWEEPS, sweep >= FREE_FROM
        freedom = np.inf if free else START_FREEDOM * LOOSENING ** max(sweep - START_SWEEPS, 0)
        # Interactions wait until the main effects have taken what is theirs.
        order = 0 if sweep % 2 else 1 if sweep == 0 else np.inf
        earlier = centre.total.copy(), log_spread.total.copy()
        variance = np.maximum(np.exp(2 * log_spread.total), floor**2)
        deviations = (target - centre.total) * seen / np.sqrt(variance + error)
        sizes = np.abs(deviations)
        if start:
            trusted, weights = seen & ~remote[:, None], 1 / np.maximum(sizes, START_PULL)
        else:
            trusted = seen & _ordinary_rows(sizes, seen)[:, None]
            trusted &= ~remote[:, None] | (sizes < NO_WEIGHT)
            weights = np.clip((NO_WEIGHT - sizes) / (NO_WEIGHT - FULL_WEIGHT), 0, 1)
        if twins is not None and sweep:
            runs, bends = runs_and_bends(deviations, start, twins)
            trusted = trusted & ~runs
            if not start:
                trusted |= bends & seen
                weights[bends] = FULL_WEIGHT / np.maximum(sizes[bends], FULL_WEIGHT)
        weights *= trusted / variance
        centre.sweep(target, weights, freedom, order, variance.mean(axis=0))
        error = centre.error()
        # A cell that drew the centre towards itself has a smaller residual than its noise.
        own = 1 - np.minimum(error * weights, 0.75)
        residuals = (target - centre.total) / np.sqrt(own * variance)
        squares = residuals**2 if free or twins is None else _local_squares(residuals, seen)
        squares += floor**2 / 2 / variance
        step, precision = _spread_step(squares, not free)
        wanted = np.log(variance) / 2 + step
        freedom = np.inf if free else SPREAD_FREEDOM
        log_spread.sweep(wanted, precision * own * trusted, freedom, order, 0 * floor)
        moved = np.abs(centre.total - earlier[0]) / np.sqrt(variance)
        moved += np.abs(log_spread.total - earlier[1])
        sweep += 1
        if order > 1 and moved.mean(axis=0).max() < SETTLED:
            sweep = START_SWEEPS if start else MOST_SWEEPS if free else FREE_FROM
    return centre, log_spread


def _spread_step(squares: Array, like_median: bool) -> tuple[Array, Array]:
    """Give the change in the log of the spread that each cell asks for, and its precision."""
    if like_median:
        return _GAIN * (squares - _BALANCE) / (squares + _BALANCE), np.ones(1)
    step = (np.minimum(squares, CAPPED**2) - _MEAN) / _SLOPE
    return step, (squares < IGNORED**2) * (_SLOPE**2 / _VARIANCE)


def _local_squares(residuals: Array, seen: Mask) -> Array:
    """Give squares of the usual size, of which those in a run are no larger than the others.

    A run is far from the centre, but each of its cells is close to the one before.
    """
    squares = residuals**2
    local = np.minimum(squares, (residuals - np.roll(residuals, 1, axis=0)) ** 2 / 2)
    usual, least = (positive_median(sizes * seen) for sizes in (squares, local))
    return local * np.nan_to_num(usual / least, nan=1.0)


def positive_median(sizes: Array) -> Array:
    """Give the lower median of each column's positive cells, or NaN."""
    ordered = np.sort(np.where(sizes > 0, sizes, np.nan), axis=0)
    return ordered[(np.count_nonzero(sizes > 0, axis=0) - 1) // 2, np.arange(sizes.shape[1])]


def _ordinary_rows(sizes: Array, seen: Mask) -> Mask:
    """Mark all but the rows that are a little off in many cells, which no one cell gives away."""
    counts = np.maximum(np.count_nonzero(seen, axis=1), 1)
    # The cube root of a mean square is close to Gaussian.
    roots = np.cbrt(np.sum(np.minimum(sizes, NO_WEIGHT) ** 2, axis=1, where=seen) / counts)
    lower, middle = np.quantile(roots, [0.25, 0.5])
    spread = np.maximum(MAD_TO_SD * (middle - lower), np.sqrt(2 / 9 / counts))
    return np.asarray(roots <= max(middle, 1) + NO_WEIGHT * spread)
