"""The frozen fit: what it takes to judge, score and explain any row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.boundaries import Boundaries, Judged
from robust_nb.core.filter.boundary import CellRule
from robust_nb.core.gaussian.pca import Projection
from robust_nb.core.gaussian.shapes import Gaussian, View
from robust_nb.core.gaussian.shrinkage import Shrunk
from robust_nb.core.prepare.preparation import Preparation, Prepared
from robust_nb.core.prepare.space import Space
from robust_nb.core.series.episodes import NO_EPISODES
from robust_nb.core.series.memory import Memory
from robust_nb.rows import Part

# The matrix then takes 800 MB.
MAX_COVARIANCE_FEATURES = 10_000
# Where a row lies under a PCA.
PLACES = ("pca_scores", "score_distance", "orthogonal_distance")

Views = list[tuple[Mask | slice, View]]


@dataclass(frozen=True, eq=False)
class Fitted:
    """A space, and the Gaussian of the kept rows in it."""

    space: Space
    gaussian: Gaussian


@dataclass(frozen=True, eq=False)
class Model:
    """All that a report knows apart from its samples.

    `gaussian` is that of all kept rows, in the linear space. `shrunk`, if asked for, takes its
    place in `covariance` only. `judged` is their fit in the judged space, if that differs.
    `projection` acts there if the model `bends_pca`, and otherwise in the linear space.
    `memory` finds episodes, if the samples were judged along a time.
    """

    preparation: Preparation
    boundaries: Boundaries
    gaussian: Gaussian
    projection: Projection
    shrunk: Shrunk | None = None
    judged: Fitted | None = None
    bends_pca: bool = False
    memory: Memory | None = None

    @property
    def pca_fit(self) -> Fitted:
        """The fit that the projection decomposes."""
        if self.judged and self.bends_pca:
            return self.judged
        return Fitted(Space.linear(self.preparation), self.gaussian)

    def pca_rows(self, rows: Prepared, known: View | None = None) -> Array:
        """Give complete rows for the projection. A `known` view of them may save filling again."""
        fit = self.pca_fit
        if known and known.gaussian is fit.gaussian and known.block is rows.linear:
            return known.filled
        return fit.gaussian.view(fit.space.rows(self.preparation, rows)).filled

    def filled(self, rows: Prepared) -> Array:
        """Give working rows with predictions in their gaps, by the population of all levels."""
        return self.boundaries.each[-1].gaussian.view(rows.working).filled

    def rebuild(self, offsets: Array) -> Array:
        """Give rows of the user's matrix, from their offsets from the PCA's centre in its space."""
        preparation = self.preparation
        rows = self.pca_fit.space.restore(preparation, self.projection.mean + offsets)
        rows = rows if preparation.baseline else preparation.transforms.roll(rows)
        return preparation.spread_out(rows)

    def patterns(self, axes: Array) -> Array:
        """Give the offsets, as `rebuild` takes them, of a unit score along each row of `axes`."""
        # A feature with no weight or no variance has no loading, and is rebuilt as its centre.
        stretch = self.projection.stretch
        return axes / np.where(stretch > 0, stretch, np.inf) / self.projection.unit

    def judge(self, block: Array, context: Array) -> tuple[Prepared, Judged, dict[str, Any]]:
        """Give rows of the user's matrix as prepared, their verdicts, and what `apply` returns."""
        rows = self.preparation(block, context)
        judged = self.boundaries.judge(self.preparation, rows)
        found: dict[str, Any] = {"score": judged.score, "rejected": judged.rejected}
        found |= self.place(rows.without(judged.flagged), judged.cluster)[0]
        if self.boundaries.mixture is not None:
            found["cluster"] = np.where(judged.rejected | rows.blank, -1, judged.cluster)
        return rows, judged, found

    def apply(self, block: Array, context: Array) -> Part:
        """Judge and place rows of the user's matrix."""
        return Part(self.judge(block, context)[2])

    def place(self, rows: Prepared, cluster: Index) -> tuple[dict[str, Array], Views]:
        """Give the ``distance`` of rows and their `PLACES`, and the views that measured them."""
        distance, views = np.empty(len(rows)), self.distance_views(rows, cluster)
        for own, view in views:
            distance[own] = view.distance
        places = self.projection.project(self.pca_rows(rows, views[0][1] if views else None))
        return blanked({"distance": distance} | dict(zip(PLACES, places, strict=True)), rows), views

    def distance_views(self, rows: Prepared, cluster: Index) -> Views:
        """Give the views in which rows have their `distance`: with a mixture, their cluster's."""
        if self.boundaries.mixture is None:
            return [(slice(None), self.gaussian.view(rows.linear))]
        parts = self.boundaries.parts(self.preparation, rows, cluster)
        return [(own, judge.gaussian.view(written.rows.working)) for judge, own, written in parts]

    def for_new_rows(self) -> "Model":
        """Give the fit that judges new rows: a bad cell is tolerated only in the fitted ones."""
        boundaries = self.boundaries.with_cell_rule(CellRule.TOLERATE, CellRule.REJECT)
        return replace(self, boundaries=replace(boundaries, episodes=NO_EPISODES))

    def check_square(self, name: str) -> None:
        """Refuse to build a matrix over all pairs of too many features."""
        width = self.preparation.width
        if width > MAX_COVARIANCE_FEATURES:
            raise ValueError(
                f"The {name} of {width:,} features would take {8e-9 * width**2:,.1f} GB; the "
                f"limit is {MAX_COVARIANCE_FEATURES:,} features. Use report.pca, whose components "
                "and explained_variance are its leading part."
            )

    def correlation(self) -> Array:
        """Build the correlations of the used features, on the judged scale."""
        self.check_square("correlation")
        gaussian = self.judged.gaussian if self.judged else self.gaussian
        return correlation_of(gaussian, np.arange(len(gaussian.mean)))

    def covariance(self) -> Array:
        """Build the covariance in the user's units."""
        self.check_square("covariance")
        if self.shrunk:
            return self.preparation.covariances(self.shrunk.covariance())
        everything: Index = np.arange(len(self.preparation.used))
        return self.preparation.covariances(self.gaussian.covariance_of(everything))


def blanked(measures: dict[str, Array], rows: Prepared) -> dict[str, Array]:
    """Put NaN for the rows that cannot be measured; an infinite cell has an infinite distance."""
    for values in measures.values():
        values[rows.infinite | rows.blank] = np.nan
    measures["distance"][rows.infinite] = np.inf
    return measures


def correlation_of(gaussian: Gaussian, columns: Index) -> Array:
    """Give the correlations of some features, with NaN for a constant one."""
    spread = np.sqrt(np.where(gaussian.constant, np.nan, gaussian.column_variances)[columns])
    found = np.clip(gaussian.covariance_of(columns) / np.outer(spread, spread), -1, 1)
    np.fill_diagonal(found, spread / spread)
    return found
