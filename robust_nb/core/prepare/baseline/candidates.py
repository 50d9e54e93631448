"""The terms that a context offers. The fit keeps those that the data supports."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from robust_nb._types import Array
from robust_nb.core.prepare.baseline.terms import Curve, Groups, Term

WEEK = 7
# The most segments in a curve. A trend has few, so that it cannot follow a short episode; a
# day has one for each half hour, and a year one for each half month.
COVARIATE_SEGMENTS, TREND_SEGMENTS, DAY_SEGMENTS, YEAR_SEGMENTS = 24, 12, 48, 24
# Rows for each segment of a centre. A spread needs twice as many for the same relative error.
SEGMENT_ROWS = 10
# Segments each way in a surface, whose cost grows with the cube of their product.
SURFACE_SEGMENTS, SURFACE_CYCLE_SEGMENTS = 2, 12
# With more curves than this, pairs of them are too many to try.
MOST_PAIRED = 5
# Rows that a group needs for a constant of its own, and for a curve of its own.
LEVEL_ROWS, CURVE_ROWS = 2, 8
# A cycle seen only once cannot be told from a trend. Two years of months span 23 of them.
LEAST_CYCLES = 1.9
# Values this many times the range of the central 90% beyond it do not stretch a curve. The
# largest of 20,000 log-normal values is at about 10.
STRAY_RANGES = 30


def offered(
    context: Array, kinds: Sequence[str], years: Sequence[float], spread: bool
) -> list[Term]:
    """List the terms for the centre or the spread, the constant and main effects first."""
    everyone = Groups.of(context, {}, 1)
    labels = [{column: 0} for column, kind in enumerate(kinds) if kind == "level"]
    crossed = [{column: 0 for label in labels for column in label}] if len(labels) > 1 else []
    times = [column for column, kind in enumerate(kinds) if kind == "time"]
    weekdays = [{column: WEEK} for column in times if _repeats(context[:, column], WEEK)]
    crossed += [label | weekday for label in labels for weekday in weekdays]

    def curves(rows: float, surface: bool = False) -> list[Curve]:
        most = int(rows / SEGMENT_ROWS / (2 if spread else 1))
        return _curves(context, kinds, years, most, spread, surface)

    terms = [Term(everyone)]
    terms += [Term(Groups.of(context, label, LEVEL_ROWS)) for label in labels + weekdays]
    terms += [Term(everyone, (curve,)) for curve in curves(len(context))]
    terms += [Term(Groups.of(context, label, LEVEL_ROWS)) for label in crossed]
    for label in labels + weekdays:
        groups = Groups.of(context, label, CURVE_ROWS)
        if len(groups.keys) < 2:
            continue
        for curve in curves(len(context) / len(groups.keys)):
            if label in weekdays and curve.period != 1:
                continue
            if label in weekdays:
                # One weekday ends where the next begins, not where it began itself.
                curve = Curve(curve.column, curve.knots, curve.period)
            terms.append(Term(groups, (curve,)))
    sides = curves(len(context), surface=True)
    if not spread and len(sides) <= MOST_PAIRED:
        terms += [Term(everyone, pair) for pair in combinations(sides, 2)]
    return [term for term in terms if term.shape[0]]


def _curves(
    context: Array,
    kinds: Sequence[str],
    years: Sequence[float],
    most: int,
    spread: bool,
    surface: bool,
) -> list[Curve]:
    """Give the cycles, then the covariates, then the trends, with `most` segments or fewer."""
    cycles, covariates, trends = [], [], []
    for column, kind in enumerate(kinds):
        values = context[:, column][~np.isnan(context[:, column])]
        if kind == "level" or len(np.unique(values)) < 2:
            continue
        if kind == "number":
            segments = SURFACE_SEGMENTS if surface else COVARIATE_SEGMENTS
            covariates.append(Curve(column, _knots(values, min(segments, most))))
            continue
        # A spread that could follow a noisy episode would excuse it.
        segments = 1 if surface or spread else min(TREND_SEGMENTS, most // 2)
        trends.append(Curve(column, _knots(values, segments)))
        for period, finest in ((1.0, DAY_SEGMENTS), (years[column], YEAR_SEGMENTS)):
            if _repeats(values, period):
                finest = SURFACE_CYCLE_SEGMENTS if surface else finest
                phases = len(np.unique(np.round(values / period * finest) % finest))
                segments = max(min(finest if 2 * phases > finest else phases, 3 * most), 4)
                cycles.append(Curve(column, np.linspace(0, period, segments + 1), period, True))
    return cycles + covariates + trends


def _repeats(times: Array, period: float) -> bool:
    """Say whether the times span a cycle often enough, and meet it in more than one phase."""
    times = times[~np.isnan(times)]
    if not len(times) or np.ptp(times) < LEAST_CYCLES * period:
        return False
    return bool(np.abs(np.exp(2j * np.pi * times / period).mean()) < 0.99)


def _knots(values: Array, segments: int) -> Array:
    """Put knots at quantiles, closer in the tails, where equal shares lie far apart."""
    low, high = np.quantile(values, [0.05, 0.95])
    if high > low:
        reach = STRAY_RANGES * (high - low)
        values = values[(values >= low - reach) & (values <= high + reach)]
    even = np.linspace(0, 1, max(segments, 1) + 1)
    knots = np.unique(np.quantile(values, (even + np.sin(even * np.pi / 2) ** 2) / 2))
    # Values that differ by rounding error would make a segment of no length.
    return np.delete(knots, np.flatnonzero(np.diff(knots[:-1]) < 1e-9 * np.ptp(knots)) + 1)
