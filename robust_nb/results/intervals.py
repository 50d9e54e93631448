"""Confidence intervals for a result's estimates, from one read of its kept rows."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import xarray as xr

from robust_nb._types import Array, Index
from robust_nb.core.gaussian.fitting import draw_gaps, principal_axes
from robust_nb.core.gaussian.gaps import has_gaps
from robust_nb.core.gaussian.sampling import Design, Eigenpairs
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian
from robust_nb.core.gaussian.weighting import effective_count
from robust_nb.core.model import Fitted
from robust_nb.core.prepare.space import Space
from robust_nb.core.progress import Callback, Progress, silent
from robust_nb.labelled import FEATURE, FEATURE_OTHER
from robust_nb.results import tables
from robust_nb.results.options import weights_of
from robust_nb.results.result import Result
from robust_nb.results.source import Source

# Errors are learnt from this many rows, which fix them to about 2%, or from this many cells.
MOST_ROWS, MOST_CELLS, LEAST_ROWS = 20_000, 20_000_000, 100
# A longer series is read in this many stretches, so that its memory shows.
STRETCHES = 4
# Up to here the correlations' bounds take 4 MB, and come unasked.
CORRELATED_FEATURES = 500
_LARGEST_LOG = 50.0


def kept_in_order(result: Result) -> tuple[Index, bool]:
    """Give the rows behind the estimates, and whether they are in the order of a time.

    Each level of ``by`` is then a series of its own. Other rows are ordered by their content.
    """
    kept, context = np.flatnonzero(~result.rejected & ~np.isnan(result.score)), result.context
    times = [at for at, covariate in enumerate(context.covariates) if covariate.kind == "time"]
    keys = [] if result.marks is None else [result.marks[kept]]
    if times:
        # Parts of a date, such as "time.month", cut one series and do not make several.
        levels = [at for at in context.level_columns if "." not in context.covariates[at].name]
        keys += list(context.values[kept][:, [times[0], *levels]].T)
    return (kept[np.lexsort(keys)] if keys else kept), bool(times)


def design_of(result: Result, most: int) -> tuple[Index, Design, float]:
    """Choose at most so many kept rows. Also give the effective number of all of them."""
    kept, in_time = kept_in_order(result)
    weights = weights_of(result.options, result.layout)
    weights = np.ones(len(kept)) if weights is None else weights[kept]
    kept, weights = kept[weights > 0], weights[weights > 0]
    count = effective_count(weights)
    if len(kept) > most:
        starts = np.linspace(0, len(kept) - most // STRETCHES, STRETCHES).astype(np.intp)
        chosen = np.unique(starts[:, None] + np.arange(most // STRETCHES))
        kept, weights = kept[chosen], weights[chosen]
    return kept, Design(weights / np.sqrt(count * weights @ weights), in_time), count


class Intervals:
    """The bounds at one level, with a first axis of two and over all the user's features."""

    def __init__(self, source: Source, level: float, progress: Callback = silent) -> None:
        self._result = result = source.result
        self._level, self._progress, self._model = level, progress, result.model
        most = int(np.clip(MOST_CELLS // result.layout.n_features, LEAST_ROWS, MOST_ROWS))
        positions, self._design, self._count = design_of(result, most)
        progress(Progress("read"))
        order, preparation = np.argsort(positions), result.model.preparation
        block = source.rows(positions[order], "intervals()")[np.argsort(order)]
        rows = preparation(block, source.context[positions])
        free = ~np.isin(positions, result.options.keep)
        self._rows = result.model.boundaries.repair(preparation, rows, free)

    def _centred(self, fit: Fitted) -> tuple[Array, Array]:
        """Give complete rows, and the factor by which gaps widen each column's variances."""
        rows, gaussian = fit.space.rows(self._model.preparation, self._rows), fit.gaussian
        filled = draw_gaps(gaussian, rows, np.random.default_rng(0)) - gaussian.mean
        return filled * ~gaussian.constant, _lost_to_gaps(gaussian, rows)

    @property
    def mean(self) -> Array:
        """Of the mean, in the data's units."""
        preparation = self._model.preparation
        errors = self._design.errors(
            *self._centred(Fitted(Space.linear(preparation), self._model.gaussian))
        )
        offsets = errors.offsets(self._level) * preparation.linear.scale
        return self._result.mean + preparation.spread_out(offsets)

    @property
    def correlation(self) -> Array:
        """Of the correlations, on the judged scale."""
        model = self._model
        found = model.correlation()
        errors = self._design.correlation_errors(*self._centred(model.judged or model.pca_fit))
        with np.errstate(divide="ignore"):
            bounds = np.tanh(np.arctanh(found) + errors.offsets(self._level))
        return model.preparation.spread_out(bounds, axes=2)

    @cached_property
    def _pairs(self) -> tuple[Eigenpairs, Array]:
        fit, projection = self._model.pca_fit, self._model.projection
        centred, inflation = self._centred(fit)
        rows, stretch = centred * projection.stretch, projection.stretch
        if isinstance(fit.gaussian, DenseGaussian):
            values, axes = np.linalg.eigh(fit.gaussian.covariance * stretch * stretch[:, None])
            values, axes = np.maximum(values[::-1], 0), axes[:, ::-1]
        else:
            shares = self._design.shares / self._design.shares.mean()
            values, axes = principal_axes(rows * np.sqrt(shares)[:, None], len(rows))
        relative = None
        if self._result.options.scale:
            relative = centred**2 / np.where(stretch > 0, fit.gaussian.column_variances, 1)
        return Eigenpairs(rows, values, axes, relative), inflation

    @cached_property
    def _variance_influence(self) -> tuple[Array, Array]:
        """Of the report's components and the next."""
        (pairs, inflation), count = self._pairs, len(self._result.pca.components) + 1
        return pairs.variance_influence(count), inflation @ pairs.axes[:, :count] ** 2

    @property
    def explained_variance(self) -> Array:
        """Of the components' variances."""
        variances, pairs = self._result.pca.explained_variance, self._pairs[0]
        errors = self._design.errors(*self._variance_influence)
        # The logarithm has already taken out most of the skew.
        logs = replace(errors, skew=errors.skew / 2).offsets(self._level)[:, : len(variances)]
        logs -= [pairs.log_bias(k, errors.size[k], self._count) for k in range(len(variances))]
        return variances * np.exp([np.minimum(logs[0], 0), np.clip(logs[1], 0, _LARGEST_LOG)])

    @property
    def too_close(self) -> Index:
        """The components that cannot be told from the next.

        This is North's rule at the intervals' level. Two equal variances are found apart by a
        Rayleigh variable, whose scale is the error of their difference.
        """
        influence, inflation = self._variance_influence
        variances = self._pairs[0].variances[: influence.shape[1]]
        errors = self._design.errors(np.diff(influence, axis=1), inflation[1:])
        reach = np.sqrt(errors.freedom * ((1 - self._level) ** (-2 / errors.freedom) - 1))
        return np.flatnonzero(variances[1:] >= variances[:-1] * np.exp(-reach * errors.size))

    def component(self, k: int) -> Array:
        """Of one component's entries."""
        self._progress(Progress("estimate", k))
        pairs, _ = self._pairs
        # An entry's error comes from what its feature does not share, which no other cell tells.
        seen = np.maximum(np.mean(~np.isnan(self._rows.linear), axis=0), 1 / len(self._rows))
        errors = self._design.errors(pairs.axis_influence(k), 1 / seen)
        offsets = replace(errors, skew=0.0).offsets(self._level)
        bounds = self._result.pca.components[k] + self._model.preparation.spread_out(offsets)
        return np.clip(bounds, -1, 1)

    def to_dataset(self, correlation: bool | None) -> xr.Dataset:
        """Label them all. By default the correlations are left out for many features."""
        layout, count = self._result.layout, len(self._result.pca.components)
        components = np.stack([self.component(k) for k in range(count)], axis=1)
        found = {
            "mean": layout.wrap(self.mean, ("bound", FEATURE), units=True),
            "explained_variance": layout.wrap(self.explained_variance, ("bound", "component")),
            "components": layout.wrap(components, ("bound", "component", FEATURE)),
        }
        if layout.n_features <= CORRELATED_FEATURES if correlation is None else correlation:
            found["correlation"] = layout.wrap(self.correlation, ("bound", FEATURE, FEATURE_OTHER))
        close = self.too_close
        distinct = ~np.isin(np.arange(count), [close, close + 1])
        coords = {
            layout.free_name("bound"): ["lower", "upper"],
            layout.free_name("distinct"): (layout.free_name("component"), distinct),
        }
        notes = [
            f"PC{k + 1} and PC{k + 2} have variances too close to tell apart: any mix of the two "
            "fits as well, so the intervals of their entries do not hold."
            for k in close
        ]
        if correlation is None and "correlation" not in found:
            notes.append("The correlations were left out for their size. Pass correlation=True.")
        attrs = {"level": self._level} | ({"notes": " ".join(notes)} if notes else {})
        return tables.gather(found).assign_coords(coords).assign_attrs(attrs)


def _lost_to_gaps(gaussian: Gaussian, rows: Array) -> Array:
    """Of a missing cell, only the part that its row does not predict is lost."""
    if not has_gaps(rows):
        return np.ones(rows.shape[1])
    missing = np.isnan(rows)
    unexplained = np.sum(gaussian.view(rows).cell_errors ** 2 * missing, axis=0)
    unexplained /= np.where(gaussian.constant, np.inf, gaussian.column_variances)
    return 1 + unexplained / np.maximum(np.count_nonzero(~missing, axis=0), 1)
