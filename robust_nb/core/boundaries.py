"""The boundaries of all populations together, and the verdicts and scores that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.boundary import Boundary
from robust_nb.core.filter.cuts import Cut
from robust_nb.core.gaussian.shapes import View
from robust_nb.core.mixture.model import Mixture
from robust_nb.core.prepare.preparation import Prepared

# Stands for a cut in the rows of a clump that the mixture set apart.
CLUMP = -1
NO_MARKER = -1


@dataclass(frozen=True, eq=False)
class Judged:
    """What the boundaries say of some rows.

    Attributes
    ----------
    ratio : ndarray
        The largest measure over its limit. It is 0 for a row with no reading.
    cut, cluster : ndarray of int
        The cut that accounts for the row, and the population to which that cut belongs.
    marker : ndarray of int
        The first of its population's markers that the row is past, or `NO_MARKER`.
    flagged : ndarray of bool or None
        The cells of kept rows that count as gaps, if any do.
    """

    rejected: Mask
    score: Array
    ratio: Array
    cut: Index
    cluster: Index
    marker: Index
    probabilities: Array | None
    flagged: Mask | None


@dataclass(frozen=True, eq=False)
class Boundaries:
    """One boundary a population, and the mixture, if any, that sends each row to its own.

    Attributes
    ----------
    sharpness : float
        The power at which a row's ratio draws its score to 1; see `scores`.
    clump_limit : float
        A row is in a clump when ``1 + log1p(x)`` exceeds this, where x > 0 is its log odds.
    """

    each: tuple[Boundary, ...]
    sharpness: float
    mixture: Mixture | None = None
    clump_limit: float = 1.0

    def judge(self, rows: Prepared, markers: Sequence[Sequence[Cut]] = ()) -> Judged:
        """Judge rows. `markers` are further cuts for each population, which reject nothing."""
        count = len(rows.working)
        ratio, strangeness = np.zeros((2, count))
        cut, marker = np.full((2, count), NO_MARKER, dtype=np.intp)
        probabilities, cluster = self.clusters(rows)
        flagged = None
        for i, own, view, linear in self.views(rows, cluster):
            found = self.each[i].judge(view, linear)
            ratio[own], cut[own] = found.ratio, found.cut
            strangeness[own] = self.each[i].strangeness(view, linear)
            if markers and markers[i]:
                past = np.array([each.measure(view) > each.limit for each in markers[i]])
                marker[own] = np.where(past.any(axis=0), past.argmax(axis=0), NO_MARKER)
            if found.flagged is not None:
                flagged = np.zeros(rows.working.shape, bool) if flagged is None else flagged
                flagged[own] = found.flagged
        if self.mixture:
            odds = self.mixture.clump_odds(rows.working)
            cut[odds > 0] = CLUMP
            ratio = np.maximum(ratio, (odds > 0) * (1 + np.log1p(odds.clip(0))) / self.clump_limit)
        ratio[rows.blank] = 0
        rejected, score = (ratio > 1) | rows.infinite, scores(ratio, strangeness, self.sharpness)
        score[rows.infinite], score[rows.blank] = np.inf, np.nan
        flagged = None if flagged is None else flagged & ~rejected[:, None]
        return Judged(rejected, score, ratio, cut, cluster, marker, probabilities, flagged)

    def repair(self, rows: Prepared, which: Mask) -> Prepared:
        """Put gaps in those flagged cells of some rows that count as gaps."""
        flagged = self.judge(rows).flagged if which.any() else None
        return rows if flagged is None else rows.without(flagged & which[:, None])

    def clusters(self, rows: Prepared) -> tuple[Array | None, Index]:
        """Give each row's probabilities, if there is a mixture, and its likeliest population."""
        if self.mixture is None:
            return None, np.zeros(len(rows.working), dtype=np.intp)
        probabilities = self.mixture.posterior(rows)
        return probabilities, probabilities.argmax(axis=1)

    def views(
        self, rows: Prepared, cluster: Index
    ) -> Iterator[tuple[int, Mask | slice, View, Array]]:
        """Give each population that has rows: which they are, its view, and their linear cells."""
        if self.mixture is None:
            yield 0, slice(None), self.each[0].view(rows.working), rows.straight
            return
        for i in np.unique(cluster).tolist():
            own = cluster == i
            working = rows.working[own]
            linear = working if rows.straight is rows.working else rows.straight[own]
            yield i, own, self.each[i].view(working), linear

    def widened(self, factor: float) -> Self:
        """Multiply every limit that rejects rows."""
        each = tuple(boundary.widened(factor) for boundary in self.each)
        return replace(self, each=each, clump_limit=factor * self.clump_limit)


def scores(ratio: Array, strangeness: Array, sharpness: float) -> Array:
    """Give scores that exceed 1 exactly where `ratio` does.

    Away from the boundary the score follows the strangeness s, as ``s / sqrt(1 + s**2)`` inside
    and ``sqrt(1 + s**2) * ratio ** (2 / sharpness)`` outside. Near it, ``ratio ** sharpness`` joins
    the two without a jump.
    """
    above = np.hypot(1, strangeness)
    with np.errstate(over="ignore", under="ignore"):
        most = above * np.maximum(ratio, 1) ** (2 / sharpness)
        score = np.clip(np.maximum(ratio, 0) ** sharpness, strangeness / above, most)
    return np.where(ratio > 1, np.maximum(score, np.nextafter(1, 2)), np.minimum(score, 1))
