"""Fit a baseline to the columns of a table."""

import math
from collections.abc import Sequence

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.baseline.candidates import SEGMENT_ROWS, offered
from robust_nb.core.prepare.baseline.model import Baseline, Effect
from robust_nb.core.prepare.baseline.robust import MAD_TO_SD, fit_robustly, positive_median
from robust_nb.core.prepare.baseline.runs import yearly_twins
from robust_nb.core.prepare.baseline.smoother import Smoother

GREGORIAN_YEAR = 365.2425
# Cells this many column deviations out take no part, and spreads stay above this share of one.
# Together they keep the sums within the digits of a float.
GROSS, FINEST = 1e7, 1e-5
# Features are fitted in batches of about this many cells, but never so few that a row which
# is a little off in all of them goes unseen.
BATCH_CELLS, BATCH_FEATURES = 100_000, 32
# Rows this many deviations out along a covariate must agree with the curve of the others. More
# of them than would fill two of its segments are a regime of their own, such as an idle machine.
REMOTE, REMOTE_ROWS = 3.0, 2 * SEGMENT_ROWS


def fit_baseline(
    values: Array, context: Array, kinds: Sequence[str], years: Sequence[float] | None = None
) -> Baseline:
    """Fit a robust centre and spread for each feature, as functions of the context.

    Parameters
    ----------
    values : ndarray, shape (m, d)
        In any units, with NaN for gaps.
    context : ndarray, shape (m, c)
        NaN where it is unknown.
    kinds : sequence of str
        For each column of the context: ``"level"`` for codes from 0, ``"number"``, or
        ``"time"`` for days since a midnight.
    years : sequence of float, optional
        For each column, the days in its calendar's year.
    """
    years = years or [GREGORIAN_YEAR] * len(kinds)
    origin, unit, floor = _describe(values)
    with np.errstate(over="ignore"):
        scaled = (values - origin) / unit
    scaled[np.abs(scaled) > GROSS] = np.nan
    # By level, then by time, so that a run's rows are neighbours whatever their order was.
    keys = sorted(range(len(kinds)), key=lambda at: ("number", "time", "level").index(kinds[at]))
    rows = np.lexsort([np.nansum(np.abs(scaled), axis=1), *context.T[keys]])
    for term in offered(context, kinds, years, spread=False):
        if term.order == 1:
            rows = rows[term.knows(context[rows])]
    if len(rows) < 2:
        raise ValueError(
            "Fewer than two samples have all of by= and given= and share their levels with "
            "another sample. Name fewer columns, or fill their gaps."
        )
    scaled, context = scaled[rows], context[rows]
    centres = [
        Smoother(
            term, context, term.order == 1 and any(kinds[c.column] == "number" for c in term.curves)
        )
        for term in offered(context, kinds, years, spread=False)
    ]
    spreads = [Smoother(term, context) for term in offered(context, kinds, years, spread=True)]
    batches, twins = _batches(scaled), _twins(context, kinds, years)
    remote, fits = _remote(context[:, [kind != "level" for kind in kinds]]), []
    for batch in batches:
        sides = fit_robustly(centres, spreads, scaled.take(batch, 1), floor[batch], remote, twins)
        fits.append([[part.effect() for part in side.parts] for side in sides])
    dealt = np.concatenate(batches)
    centre, log_spread = (_joined([fit[side] for fit in fits]) for side in (0, 1))
    times = tuple(at for at, kind in enumerate(kinds) if kind == "time")
    baseline = Baseline(origin[dealt], unit[dealt], floor[dealt], centre, log_spread, times)
    return baseline.take(np.argsort(dealt))


def _twins(context: Array, kinds: Sequence[str], years: Sequence[float]) -> Index | None:
    """Pair rows across years. With no time there are no pairs, and None says there is no order."""
    if "time" not in kinds:
        return np.empty((0, len(context)), np.intp) if kinds.count("number") == 1 else None
    last = max(at for at, kind in enumerate(kinds) if kind == "time")
    return yearly_twins(np.nan_to_num(context[:, last]), years[last])


def _remote(covariates: Array) -> Mask:
    """Mark the few rows so far out along a covariate that they alone would place a curve."""
    middle, unit, _ = _describe(covariates)
    places = (covariates - middle) / unit
    few = min(REMOTE_ROWS, len(places) // 5)
    low, high = np.sort(places, axis=0)[[few, -1 - few]]
    beyond = (places < np.minimum(low, -REMOTE)) | (places > np.maximum(high, REMOTE))
    return np.asarray(beyond.any(axis=1))


def _describe(values: Array) -> tuple[Array, Array, Array]:
    """Give each column's median, its spread, and its least spread in that unit."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    seen = np.count_nonzero(~np.isnan(ordered), axis=0)
    origin = np.nan_to_num(ordered[(seen - 1) // 2, np.arange(values.shape[1])])
    with np.errstate(over="ignore"):
        unit = MAD_TO_SD * positive_median(np.abs(ordered - origin))
        steps = np.diff(ordered, axis=0)
    unit = np.where(unit > 0, unit, np.where(origin != 0, np.abs(origin), 1.0))
    # Where most cells repeat another, the step between levels is noise of known size.
    coarse = 2 * np.count_nonzero(steps == 0, axis=0) >= seen
    floor = np.where(coarse, np.fmin(positive_median(steps) / unit, 1) / 2, 0)
    return origin, unit, np.maximum(floor, FINEST)


def _batches(scaled: Array) -> list[Index]:
    """Deal the features into batches, by their content and not their position."""
    count = math.ceil(scaled.shape[1] / max(BATCH_CELLS // len(scaled), BATCH_FEATURES))
    order = np.argsort(np.nansum(np.abs(scaled), axis=0))
    return [order[start::count] for start in range(count)]


def _joined(batches: list[list[Effect]]) -> tuple[Effect, ...]:
    """Put the batches' features side by side."""
    return tuple(
        Effect(
            alike[0].term,
            np.hstack([effect.coefficients for effect in alike]),
            np.hstack([effect.variances for effect in alike]),
        )
        for alike in zip(*batches, strict=True)
    )
