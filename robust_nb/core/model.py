"""The frozen fit: what it takes to judge, score and explain any row."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.pca import Projection
from robust_nb.core.gaussian.shapes import Gaussian
from robust_nb.core.judge import Judge
from robust_nb.core.mixture import Mixture
from robust_nb.core.prepare.survey import Columns, odd_rows
from robust_nb.core.thresholds.filter import MAX_COVARIANCE_FEATURES
from robust_nb.rows import Part

# The cut named for rows in a clump that the mixture set apart.
CLUMP = -1


@dataclass(frozen=True, eq=False)
class Panel:
    """One judge a population, and the mixture, if any, that sends each row to its judge."""

    judges: tuple[Judge, ...]
    mixture: Mixture | None = None

    def weigh(self, rows: Array) -> Part:
        """Give `Weighed`'s fields for standardised rows, and `cluster` and `probabilities`."""
        if self.mixture is None:
            cluster = np.zeros(len(rows), dtype=np.intp)
            return Part(self.judges[0].weigh(rows)._asdict() | {"cluster": cluster})
        probabilities = self.mixture.posterior(rows)
        cluster = probabilities.argmax(axis=1)
        ratio, strangeness = np.zeros((2, len(rows)))
        cut = np.zeros(len(rows), dtype=np.intp)
        for i in np.unique(cluster):
            own = cluster == i
            ratio[own], cut[own], strangeness[own] = self.judges[i].weigh(rows[own])
        odds = self.mixture.clump_odds(rows)
        cut[odds > 0] = CLUMP
        ratio = np.where(odds > 0, np.maximum(ratio, 1 + np.log1p(np.abs(odds))), ratio)
        found = {"ratio": ratio, "cut": cut, "strangeness": strangeness, "cluster": cluster}
        return Part(found | {"probabilities": probabilities})


@dataclass(frozen=True, eq=False)
class Model:
    """All that a report knows apart from its samples.

    Attributes
    ----------
    leniency : float
        Rows are rejected above this ratio: 1, unless the budget ran out.
    gaussian, projection
        Of all kept rows.
    """

    columns: Columns
    panel: Panel
    leniency: float
    gaussian: Gaussian
    projection: Projection

    def gaussian_of(self, cluster: int) -> Gaussian:
        """Give the gaussian in which a row's distance is measured and explained."""
        return self.gaussian if self.panel.mixture is None else self.panel.judges[cluster].gaussian

    def apply(self, block: Array) -> Part:
        """Judge rows of the user's matrix."""
        infinite, blank = odd_rows(block, self.columns.used)
        rows = self.columns(block)
        weighed = self.panel.weigh(rows).each
        rejected, score = verdicts(weighed, self.leniency, infinite, blank)
        places = self.projection.project(self.gaussian.view(rows).filled)[0]
        places[infinite | blank] = np.nan
        found = {"score": score, "rejected": rejected, "pca_scores": places}
        if self.panel.mixture is not None:
            found["cluster"] = np.where(rejected | blank, -1, weighed["cluster"])
        return Part(found)

    def covariance(self) -> Array:
        """Build the covariance in the user's units."""
        if self.columns.width > MAX_COVARIANCE_FEATURES:
            raise ValueError(
                f"The covariance of {self.columns.width:,} features would take "
                f"{8e-9 * self.columns.width**2:,.1f} GB; the limit is "
                f"{MAX_COVARIANCE_FEATURES:,} features. Use report.pca, whose components and "
                "explained_variance are its leading part."
            )
        everything: Index = np.arange(len(self.columns.used))
        return self.in_units(self.gaussian.covariance_of(everything))

    def in_units(self, covariances: Array) -> Array:
        """Take covariances of standardised features to the user's units and features."""
        scale = self.columns.scaler.scale
        with np.errstate(over="ignore"):
            scaled = covariances * scale * scale[:, None]
            return self.columns.spread_out(scaled / 2 + scaled.swapaxes(-1, -2) / 2, axes=2)


def verdicts(
    weighed: dict[str, Array], leniency: float, infinite: Mask, blank: Mask
) -> tuple[Mask, Array]:
    """Give the verdicts and scores.

    The score is close to the strangeness where that is small or large, and is bent smoothly so
    that it exceeds 1 exactly for rejected rows.
    """
    rejected = ((weighed["ratio"] > leniency) | infinite) & ~blank
    strangeness = weighed["strangeness"]
    above = np.hypot(1, strangeness)
    score = np.where(rejected, np.maximum(above, np.nextafter(1, 2)), strangeness / above)
    score[infinite], score[blank] = np.inf, np.nan
    return rejected, score
