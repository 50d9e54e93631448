"""Choosing each column's scale by how well the mixture then fits.

A column with two modes looks skewed as a whole, so its skew is judged within the components.
"""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mixture.em import State, improve, step
from robust_nb.core.mixture.families import NEGLIGIBLE, RIDGE
from robust_nb.core.mixture.search import TRIAL_STEPS, rank
from robust_nb.core.prepare.repeats import MANY_LEVELS
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.robust_scale import sorted_columns

# A column is transformed by asinh((x - origin) / width). These are the widths tried, as multiples
# of the median's distance from the origin: for a plain logarithm, for milder transforms with the
# origin at zero, and for those with the origin at either end of the column.
_PLAIN, _FROM_ZERO, _FROM_END = 1e-4, (0.3, 1.0), (0.1, 0.4, 1.5)
# A column's ends are taken at this quantile and its complement.
_END = 0.01
# A transform must lower the BIC by this much a row. Removing a skewness s gains about s^2 / 6, so
# one column alone needs s = 0.55.
LEAST_GAIN = 0.05
# Scales are chosen on this many rows. A skew too faint to show in them is harmless.
_ROWS = 1_500


def better_scales(fit: State, free: Mask, families: tuple[str, ...]) -> State | None:
    """Refit with some of the `free` columns bent, if that lowers the BIC.

    Two sets are tried: each column's own best, and logarithms throughout. Closely related columns
    gain only if all of them bend together.
    """
    problem, transforms = fit.problem, fit.problem.preparation.transforms
    readings = problem.preparation.heaps.blank(problem.values)
    now = np.array([transforms.origin, transforms.width])
    own, logs = now.copy(), now.copy()
    read = problem.rng.permutation(np.flatnonzero(fit.labels >= 0))[:_ROWS]
    for j in np.flatnonzero(free).tolist():
        rows = read[~np.isnan(readings[read, j])]
        if len(np.unique(readings[rows, j])) >= MANY_LEVELS:
            bends = _bends(readings[rows, j], problem.jitter[j])
            own[:, j] = bends[_column_bics(fit, rows, j, bends).argmin()]
            logs[:, j] = bends[1] if bends[1, 0] == 0 else own[:, j]
    if np.array_equal(own, now):
        return None
    trials = []
    for origin, width in [own] if np.array_equal(own, logs) else [own, logs]:
        bent = replace(transforms, origin=origin, width=width)
        scaler = Scaler.fit(sorted_columns(bent(readings)))
        preparation = replace(problem.preparation, transforms=bent, working=scaler)
        rescaled = problem.prepared_by(preparation)
        trials += [improve(step(rescaled, each, fit.shares), TRIAL_STEPS) for each in families]
    best = min(trials, key=rank)
    return best if best.bic < fit.bic - LEAST_GAIN * len(problem) else None


def _bends(column: Array, jitter: float) -> Array:
    """List origins and widths: first no bend, then the plain logarithm if the column allows."""
    low, middle, high = np.quantile(column, [_END, 0.5, 1 - _END], method="nearest")
    bends = []
    if low >= 0:
        plain = _PLAIN * middle if column.min() > 0 else max(_PLAIN * middle, 2 * jitter)
        bends += [(0.0, plain), *((0.0, share * middle) for share in _FROM_ZERO)]
    for end in (low, high):
        bends += [(end, max(share * abs(middle - end), 2 * jitter)) for share in _FROM_END]
    return np.array([(0.0, 0.0), *(bend for bend in bends if bend[1] > 0)])


def _column_bics(fit: State, rows: Index, j: int, bends: Array) -> Array:
    """Give the BIC of one column under each bend, with one variance or one a component."""
    problem, shares = fit.problem, fit.shares[:, rows]
    column, unit = problem.values[rows, j, None], problem.preparation.linear.scale[j]
    origin, width = bends[1:].T
    bent = np.c_[(column - np.median(column)) / unit, np.arcsinh((column - origin) / width)]
    slopes = np.c_[np.ones(len(rows)), unit / np.hypot(width, column - origin)]
    counts = shares.sum(axis=1) + NEGLIGIBLE
    bent -= np.median(bent, axis=0)
    sums = shares @ bent
    scatters = shares @ (bent**2 + slopes**2 * (RIDGE + (problem.jitter[j] / unit) ** 2))
    scatters = np.maximum(scatters - sums**2 / counts[:, None], 0)
    pooled, cost = scatters.sum(axis=0) / counts.sum(), np.log(len(problem))
    # One row's worth of the pooled variance keeps a tiny component from deciding.
    each = counts @ np.log((scatters + pooled) / (counts[:, None] + 1)) + (len(fit) - 1) * cost
    misfit = np.minimum(counts.sum() * np.log(pooled), each)
    return misfit - 2 * shares.sum(axis=0) @ np.log(slopes) + cost * np.count_nonzero(bends, axis=1)
