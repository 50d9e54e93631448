"""A fitted baseline, and its value in any context."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.baseline.terms import Curve, Designs, Term

# A curve goes on beyond its range with its average slope over this last share of the range.
# The slope at the very end is several times noisier.
SLOPE_STRETCH = 0.25
# This many stretches beyond its range, a curve says nothing. The cap keeps squares finite.
FARTHEST = 1e6
# A trend goes on if its steps over this many equal stretches agree: their mean is this many of its
# errors from zero, as for one random walk in thirty and hardly any series that returns to a level.
WANDER_STEPS, STEADY = 12, 2.5
# A row pulls the centre towards itself by at most this share: that of one of a pair.
MOST_LEVERAGE = 0.5
# A context that the fit never saw is taken to be as far out as this share of the known ones.
KNOWN_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Effect:
    """One fitted term, for every feature.

    Attributes
    ----------
    term : Term
    coefficients, variances : ndarray, shape (n_coefficients, d)
        The term's design takes these to its value and to that value's sampling variance.
    """

    term: Term
    coefficients: Array
    variances: Array

    @cached_property
    def typical(self) -> Array:
        """The value in a context that the term does not know."""
        return np.median(self.coefficients, axis=0)

    @cached_property
    def scatter(self) -> Array:
        """The variance to add in such a context."""
        squares = (self.coefficients - self.typical) ** 2
        return np.quantile(squares, KNOWN_SHARE, axis=0, method="higher")

    def at(self, context: Array) -> tuple[Array, Array]:
        """Give the value and its sampling variance. Both are 0 where the term knows nothing."""
        design = self.term.design(context)
        return design @ self.coefficients, design @ self.variances

    def beyond(self, context: Array, curve: Curve) -> tuple[Array, Array]:
        """Continue a curve in a straight line: give the change from its end, and its variance."""
        end = curve.place(context)
        excess = context[:, curve.column] - end
        step = np.sign(excess) * SLOPE_STRETCH * np.ptp(curve.knots)
        probes = np.repeat(context[None], 3, axis=0)
        probes[:, :, curve.column] = end - np.arange(3)[:, None] * step
        (last, last_error), (before, before_error), (earlier, _) = map(self.at, probes)
        reach = np.minimum(excess / step, FARTHEST)[:, None]
        # A slope that has just changed may change as much again.
        bend = last - 2 * before + earlier
        return reach * (last - before), reach**2 * (last_error + before_error + bend**2)

    def wandering(self, context: Array, curve: Curve) -> tuple[Array, Array]:
        """Give the weight of a trend that goes on, and the variance of one that only wanders.

        That is how far it moved within its range, over as long as these rows lie beyond it.
        """
        labels = np.nan_to_num(context[:, list(self.term.groups.columns)], nan=-1)
        first, which = np.unique(labels, True, True, axis=0)[1:]
        probes = np.repeat(context[first][None], WANDER_STEPS + 1, axis=0)
        probes[:, :, curve.column] = np.linspace(curve.knots[0], curve.knots[-1], len(probes))[
            :, None
        ]
        path = self.at(probes.reshape(-1, context.shape[1]))[0].reshape(*probes.shape[:2], -1)
        steps, which = np.diff(path, axis=0), which.ravel()
        drift = WANDER_STEPS * steps.mean(axis=0) ** 2
        noise = STEADY**2 * steps.var(axis=0, ddof=1)
        steady = 1 / (1 + np.minimum(noise / np.maximum(drift, 1e-300), 1e30) ** 4)
        lags = np.arange(1, WANDER_STEPS // 2 + 1)
        moved = np.maximum.accumulate([np.mean((path[k:] - path[:-k]) ** 2, axis=0) for k in lags])
        # The ends of a curve stray the farthest, and the series may return from there.
        ends = ((path[[0, -1]] - path.mean(axis=0)) ** 2 + path.var(axis=0))[
            (context[:, curve.column] > curve.knots[0]).astype(np.intp), which
        ]
        away = np.abs(context[:, curve.column] - curve.place(context)) / np.ptp(curve.knots)
        away = np.minimum(away * WANDER_STEPS, FARTHEST)
        below = np.clip(away.astype(np.intp), 1, len(lags) - 1)
        share = np.clip(away - below, 0, 1)[:, None]
        variance = (1 - share) * moved[below - 1, which] + share * moved[below, which]
        # Nearer and farther than those lags, it grows as a random walk does.
        growth = away / np.clip(away, 1, len(lags))
        return steady[which], np.maximum(variance, ends) * growth[:, None]


@dataclass(frozen=True, eq=False)
class Baseline:
    """The centre and spread of each feature as sums of effects of the context.

    Attributes
    ----------
    origin, unit : ndarray, shape (d,)
        The effects describe ``(value - origin) / unit``.
    floor : ndarray, shape (d,)
        The least spread, in those units.
    centre, log_spread : tuple of Effect
        With no `log_spread`, the spread is 1 in the data's units everywhere.
    times : tuple of int
        The columns of the context along which a trend may be mere wandering.
    """

    origin: Array
    unit: Array
    floor: Array
    centre: tuple[Effect, ...]
    log_spread: tuple[Effect, ...]
    times: tuple[int, ...] = ()

    def at(self, context: Array, fitted: bool = False) -> tuple[Array, Array]:
        """Give the centre and the spread of each cell, each of shape (n, d).

        Parameters
        ----------
        context : ndarray, shape (n, c)
        fitted : bool
            Honest rows of the fit drew the centre towards themselves, while new and bad ones
            meet its error. Limits are learnt from the first kind with a narrower spread, so that
            they hold for the second.
        """
        if not len(context):
            return np.empty((0, len(self.unit))), np.empty((0, len(self.unit)))
        designs = Designs(context)
        centre, error, unknown = self._add_up(self.centre, designs)
        for effect in self.centre:
            for curve in effect.term.curves:
                if (rows := _outside(curve, context)).any():
                    change, variance = effect.beyond(context[rows], curve)
                    if curve.column in self.times:
                        steady, wander = effect.wandering(context[rows], curve)
                        change, variance = (
                            steady * change,
                            steady * variance + (1 - steady) * wander,
                        )
                    centre[rows] += change
                    unknown[rows] += variance
        if not self.log_spread:
            return self.origin + self.unit * centre, np.ones(centre.shape)
        log_spread, log_error, log_unknown = self._add_up(self.log_spread, designs)
        log_spread += np.sqrt(log_unknown)
        if fitted:
            variance = np.exp(2 * log_spread)
            variance -= np.minimum(error, MOST_LEVERAGE * variance)
        else:
            # To first order, the widening from a Gaussian to Student's t.
            variance = np.exp(2 * log_spread + 4 * np.minimum(log_error, MOST_LEVERAGE)) + error
        spread = np.maximum(np.sqrt(variance + unknown), self.floor)
        return self.origin + self.unit * centre, self.unit * spread

    def wander(self, context: Array) -> Array:
        """Give the variance that wandering trends add, some time beyond the fitted range."""
        total = np.zeros((len(context), len(self.unit)))
        for effect in self.centre:
            for curve in effect.term.curves:
                if curve.column in self.times and not curve.period:
                    later = context.copy()
                    later[:, curve.column] = curve.knots[-1] + SLOPE_STRETCH * np.ptp(curve.knots)
                    steady, variance = effect.wandering(later, curve)
                    total += (1 - steady) * variance
        return np.asarray(total * self.unit**2)

    def without_trend(self, context: Array, column: int) -> Array:
        """Give the centre less its trends along a column, which could follow a lasting fault."""
        steady = tuple(
            effect
            for effect in self.centre
            if not any(c.column == column and not c.period for c in effect.term.curves)
        )
        return np.asarray(self.origin + self.unit * self._add_up(steady, Designs(context))[0])

    def _add_up(self, effects: tuple[Effect, ...], designs: Designs) -> tuple[Array, Array, Array]:
        """Sum the values, their sampling variances, and the scatter of what is unknown."""
        shape = len(designs.context), len(self.unit)
        if not effects:
            return np.zeros(shape), np.zeros(shape), np.zeros(shape)
        design, unknown = designs.of([effect.term for effect in effects]), np.zeros(shape)
        total = design @ np.vstack([effect.coefficients for effect in effects])
        error = design @ np.vstack([effect.variances for effect in effects])
        for effect in effects:
            if (strangers := designs.strangers(effect.term)).any():
                total[strangers] += effect.typical
                unknown[strangers] += effect.scatter
        return total, error, unknown

    def take(self, features: Index) -> "Baseline":
        """Select some features, and drop the interactions that none of them uses."""

        def taken(effects: tuple[Effect, ...]) -> tuple[Effect, ...]:
            return tuple(
                replace(e, coefficients=coefficients, variances=e.variances.take(features, 1))
                for e in effects
                if (coefficients := e.coefficients.take(features, 1)).any() or e.term.order <= 1
            )

        origin, unit, floor = self.origin[features], self.unit[features], self.floor[features]
        return Baseline(origin, unit, floor, taken(self.centre), taken(self.log_spread), self.times)

    def knows(self, context: Array, column: int) -> Mask:
        """Mark the rows whose level in a column has a centre of its own."""
        labels = (e.term for e in self.centre if e.term.is_label)
        term = next((term for term in labels if term.groups.columns[0] == column), None)
        return term.knows(context) if term else np.zeros(len(context), dtype=bool)

    def is_strange(self, context: Array) -> Mask:
        """Mark the rows whose context is missing, unseen or beyond the fitted range."""
        strange = (self.extrapolates(context) | np.isnan(context)).any(axis=1)
        for effect in self.centre:
            if effect.term.is_label:
                strange |= ~effect.term.knows(context)
        return np.asarray(strange)

    def range_of(self, column: int) -> Array:
        """Give the ends of the curves along a column."""
        curves = (curve for effect in self.centre for curve in effect.term.curves)
        return next(c.knots[[0, -1]] for c in curves if c.column == column and not c.period)

    def extrapolates(self, context: Array) -> Mask:
        """Mark the cells of the context, shape (n, c), that lie beyond the fitted range."""
        marks = np.zeros(context.shape, dtype=bool)
        for effect in self.centre:
            for curve in effect.term.curves:
                marks[:, curve.column] |= _outside(curve, context)
        return marks

    def shaped_by(self, column: int, period: float = 0.0) -> Mask:
        """Mark the features whose centre follows a column, or its cycle of this many days."""
        found = np.zeros(len(self.unit), dtype=bool)
        for effect in self.centre:
            groups, curves = effect.term.groups, effect.term.curves
            parts = [*zip(groups.columns, groups.moduli, strict=True)]
            parts += [(curve.column, curve.period) for curve in curves]
            if (column, period) in parts:
                found |= effect.coefficients.any(axis=0)
        return found


def _outside(curve: Curve, context: Array) -> Mask:
    values = context[:, curve.column]
    return ((values < curve.knots[0]) | (values > curve.knots[-1])) & (not curve.period)
