"""The boundaries of all populations together, and the verdicts and scores that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.boundary import Boundary, CellRule, Judge, Verdicts
from robust_nb.core.filter.cuts import Cut
from robust_nb.core.levels import NO_LEVEL, Levels
from robust_nb.core.mistakes.measure import score_of
from robust_nb.core.mistakes.written import Written
from robust_nb.core.mixture.model import Mixture
from robust_nb.core.prepare.preparation import Preparation, Prepared
from robust_nb.core.relabelling import label_odds
from robust_nb.core.series.episodes import NO_EPISODES, Episodes

# Stands for a cut in the rows of a contaminant that the mixture set apart.
CONTAMINANT = -1
# The same in the rows of an episode, from which its `Kind` is then subtracted.
EPISODE = -2
NO_MARKER = -1
# Other labels are tried on rows from this score on, which about one honest row in twenty has.
RELABELLED_FROM = 0.38


@dataclass(frozen=True, eq=False)
class Judged:
    """What the boundaries say of some rows. Fields shared with `Verdicts` mean the same.

    Attributes
    ----------
    ratio : ndarray
        The largest measure over its limit. It is 0 for a row with no reading.
    cut, cluster : ndarray of int
        The test that accounts for the row, and the population to which that test belongs.
    marker : ndarray of int
        The first of its population's markers that the row is past, or `NO_MARKER`.
    level : ndarray of int
        For a rejected row whose label is likelier wrong than right, the position of its likeliest
        level; otherwise `NO_LEVEL`.
    flagged : ndarray of bool or None
        The cells of kept rows that count as gaps, if any do.
    """

    rejected: Mask
    score: Array
    measure: Array
    ratio: Array
    cut: Index
    cluster: Index
    marker: Index
    probabilities: Array | None
    flagged: Mask | None
    level: Index
    log_density: Array


@dataclass(frozen=True, eq=False)
class Boundaries:
    """One boundary a population. The `mixture` or the `levels`, if any, send each row to its own.

    A row is in a contaminant when ``1 + log1p(x)`` exceeds `contaminant_limit`, where x > 0 is its
    log odds. The same limit holds for the score of a wrong label. The cells of `episodes` are gaps
    to the boundaries, and count against their rows with the odds of their episodes.
    """

    each: tuple[Judge, ...]
    mixture: Mixture | None = None
    contaminant_limit: float = 1.0
    levels: Levels | None = None
    episodes: Episodes = NO_EPISODES

    def judge(
        self,
        preparation: Preparation,
        rows: Prepared,
        markers: Sequence[Sequence[Cut]] = (),
        known: Verdicts | None = None,
    ) -> Judged:
        """Judge rows. `markers` are further cuts for each population, which reject nothing.

        With one population, its verdicts on the rows may be `known`.
        """
        own, columns, entries = self.episodes.find(rows.values, preparation.used, rows.context)
        cells = np.zeros(rows.working.shape, dtype=bool) if len(own) else None
        if cells is not None:
            cells[own, columns] = True
        judged = self._judge(preparation, rows.without(cells), markers, known)
        if self.levels:
            odd = (judged.measure > RELABELLED_FROM) & ~rows.infinite
            odd[own] = False
            self._relabel(preparation, rows, judged, np.flatnonzero(odd))
        if cells is not None:
            self._add_episodes(judged, own, entries)
            if judged.flagged is not None:
                judged.flagged[:] = (judged.flagged | cells) & ~judged.rejected[:, None]
        return judged

    def _add_episodes(self, judged: Judged, rows: Index, entries: Index) -> None:
        """Let the strongest episode of each of some rows join its verdict."""
        order = np.argsort(-self.episodes.log_odds[entries], kind="stable")
        rows, first = np.unique(rows[order], return_index=True)
        entries = entries[order[first]]
        scores = score_of(self.episodes.log_odds[entries])
        ratios = scores / self.episodes.limit
        judged.measure[rows] = np.fmax(judged.measure[rows], scores)
        judged.ratio[rows] = np.fmax(judged.ratio[rows], ratios)
        judged.score[rows] = np.fmax(judged.score[rows], np.fmax(ratios, scores / (1 + scores)))
        judged.rejected[rows[ratios > 1]] = True
        judged.cut[rows[ratios > 1]] = EPISODE - self.episodes.kind[entries[ratios > 1]]

    def _relabel(
        self, preparation: Preparation, rows: Prepared, judged: Judged, odd: Index
    ) -> None:
        """Let the odds of a wrong label join the verdicts on the `odd` rows."""
        assert self.levels
        if not len(odd):
            return

        def weigh(other: Prepared) -> Array:
            logs = np.empty(len(other))
            for judge, own, written in self.parts(preparation, other):
                assert isinstance(judge, Boundary)
                logs[own] = judge.mistakes.odds.weigh(written, settled=True).log_density
            return logs

        level, log_odds = label_odds(
            self.levels, preparation, rows[odd], judged.log_density[odd], weigh
        )
        likely, level, scores = (
            odd[log_odds > 0],
            level[log_odds > 0],
            score_of(log_odds[log_odds > 0]),
        )
        # Such a row is wrong as a whole, which is the first test after its population's cuts.
        whole = np.array([len(judge.cuts) for judge in self.each])[judged.cluster[likely]]
        judged.cut[likely] = np.where(
            judged.rejected[likely], np.minimum(judged.cut[likely], whole), whole
        )
        judged.measure[likely] = np.maximum(judged.measure[likely], scores)
        for values in (judged.ratio, judged.score):
            values[likely] = np.maximum(values[likely], scores / self.contaminant_limit)
        judged.rejected[likely] = judged.ratio[likely] > 1
        judged.level[likely] = np.where(judged.rejected[likely], level, NO_LEVEL)
        if judged.flagged is not None:
            judged.flagged[judged.rejected] = False

    def _judge(
        self,
        preparation: Preparation,
        rows: Prepared,
        markers: Sequence[Sequence[Cut]],
        known: Verdicts | None,
    ) -> Judged:
        contaminated, ratio, score, measure, logs = np.zeros((5, len(rows)))
        cut, marker = np.full((2, len(rows)), NO_MARKER, dtype=np.intp)
        probabilities, cluster = self.clusters(rows)
        if self.mixture:
            odds = self.mixture.contaminant_odds(rows.working)
            contaminated = (odds > 0) * (1 + np.log1p(odds.clip(0))) / self.contaminant_limit
        flagged = np.zeros(rows.working.shape, bool) if self.makes_gaps else None
        for judge, own, written in self.parts(preparation, rows, cluster):
            found = known or judge.judge(written, contaminated[own])
            ratio[own], cut[own] = found.ratio, found.cut
            score[own], measure[own], logs[own] = found.score, found.measure, found.log_density
            if markers and (cuts := markers[cluster[own][0]]):
                view = judge.gaussian.view(written.rows.working)
                past = np.array([each.measure(view) > each.limit for each in cuts])
                marker[own] = np.where(past.any(axis=0), past.argmax(axis=0), NO_MARKER)
            if flagged is not None and found.flagged is not None:
                flagged[own] = found.flagged
        ratio, cut[contaminated > 0] = np.maximum(ratio, contaminated) * ~rows.blank, CONTAMINANT
        rejected = (ratio > 1) | rows.infinite
        for values in (score, measure):
            values[rows.infinite], values[rows.blank] = np.inf, np.nan
        flagged = None if flagged is None else flagged & ~rejected[:, None]
        level = np.full(len(rows), NO_LEVEL)
        return Judged(
            rejected,
            score,
            measure,
            ratio,
            cut,
            cluster,
            marker,
            probabilities,
            flagged,
            level,
            logs,
        )

    @property
    def makes_gaps(self) -> bool:
        """Whether bad cells of kept rows count as gaps."""
        return self.episodes.limit > 1 or any(judge.cell_rule.makes_gaps for judge in self.each)

    def repair(self, preparation: Preparation, rows: Prepared, which: Mask) -> Prepared:
        """Put gaps in those flagged cells of some rows that count as gaps."""
        if not (self.makes_gaps and which.any()):
            return rows
        flagged = np.zeros(rows.working.shape, dtype=bool)
        flagged[which] = self.judge(preparation, rows[which]).flagged
        return rows.without(flagged)

    def clusters(self, rows: Prepared) -> tuple[Array | None, Index]:
        """Give each row's probabilities, if there is a mixture, and its population."""
        if self.mixture:
            probabilities = self.mixture.posterior(rows)
            return probabilities, probabilities.argmax(axis=1)
        if self.levels:
            return None, self.levels.population(rows.context)
        return None, np.zeros(len(rows), dtype=np.intp)

    def parts(
        self, preparation: Preparation, rows: Prepared, cluster: Index | None = None
    ) -> Iterator[tuple[Judge, Mask | slice, Written]]:
        """Give each population that has rows: its boundary, which rows they are, and the rows."""
        cluster = self.clusters(rows)[1] if cluster is None else cluster
        present = np.unique(cluster).tolist()
        for i in present:
            own = slice(None) if len(present) == 1 else cluster == i
            yield self.each[i], own, Written(preparation, rows[own])

    def widened(self, factor: float) -> Self:
        """Multiply every limit that rejects rows."""
        each = tuple(boundary.widened(factor) for boundary in self.each)
        episodes = self.episodes and replace(self.episodes, limit=factor * self.episodes.limit)
        return replace(
            self, each=each, contaminant_limit=factor * self.contaminant_limit, episodes=episodes
        )

    def with_cell_rule(self, old: CellRule, new: CellRule) -> Self:
        """Change the rule of the populations that have the `old` one."""
        each = (
            replace(b, cell_rule=new) if isinstance(b, Boundary) and b.cell_rule is old else b
            for b in self.each
        )
        return replace(self, each=tuple(each))
