"""The frozen fit: what it takes to judge, score and explain any row."""

from dataclasses import dataclass, replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.boundaries import Boundaries
from robust_nb.core.filter.boundary import CellRule
from robust_nb.core.gaussian.pca import Projection
from robust_nb.core.gaussian.shapes import Gaussian, View
from robust_nb.core.gaussian.shrinkage import Shrunk
from robust_nb.core.prepare.preparation import Preparation, Prepared
from robust_nb.rows import Part

# The matrix then takes 800 MB.
MAX_COVARIANCE_FEATURES = 10_000


@dataclass(frozen=True, eq=False)
class Model:
    """All that a report knows apart from its samples.

    `gaussian` and `projection` are those of all kept rows, in the linear space. `shrunk`, if
    asked for, takes the Gaussian's place in `covariance` only.
    """

    preparation: Preparation
    boundaries: Boundaries
    gaussian: Gaussian
    projection: Projection
    shrunk: Shrunk | None = None

    def apply(self, block: Array, context: Array) -> Part:
        """Judge rows of the user's matrix."""
        rows = self.preparation(block, context)
        judged = self.boundaries.judge(self.preparation, rows)
        view = self.gaussian.view(rows.without(judged.flagged).linear)
        places = self.projection.project(view.filled)[0]
        places[rows.infinite | rows.blank] = np.nan
        found = {"score": judged.score, "rejected": judged.rejected, "pca_scores": places}
        if self.boundaries.mixture is not None:
            found["cluster"] = np.where(judged.rejected | rows.blank, -1, judged.cluster)
        return Part(found)

    def distance_views(self, rows: Prepared, cluster: Index) -> list[tuple[Mask | slice, View]]:
        """Give the views in which rows have their `distance`: with a mixture, their cluster's."""
        if self.boundaries.mixture is None:
            return [(slice(None), self.gaussian.view(rows.linear))]
        parts = self.boundaries.parts(self.preparation, rows, cluster)
        return [(own, judge.gaussian.view(written.rows.working)) for judge, own, written in parts]

    def for_new_rows(self) -> "Model":
        """Give the fit that judges new rows: a bad cell is tolerated only in the fitted ones."""
        boundaries = self.boundaries.with_cell_rule(CellRule.TOLERATE, CellRule.REJECT)
        return replace(self, boundaries=boundaries)

    def covariance(self) -> Array:
        """Build the covariance in the user's units."""
        width = self.preparation.width
        if width > MAX_COVARIANCE_FEATURES:
            raise ValueError(
                f"The covariance of {width:,} features would take {8e-9 * width**2:,.1f} GB; the "
                f"limit is {MAX_COVARIANCE_FEATURES:,} features. Use report.pca, whose components "
                "and explained_variance are its leading part."
            )
        if self.shrunk:
            return self.preparation.covariances(self.shrunk.covariance())
        everything: Index = np.arange(len(self.preparation.used))
        return self.preparation.covariances(self.gaussian.covariance_of(everything))
