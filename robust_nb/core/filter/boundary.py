"""The frozen boundary of one population: the filter's cuts, and the odds of a mistake."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Protocol, Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.density.shapes import DenseShapes
from robust_nb.core.filter.cuts import ConeCut, Cut, RelationCut
from robust_nb.core.gaussian.shapes import Gaussian
from robust_nb.core.mistakes.blame import CellVerdicts, blame
from robust_nb.core.mistakes.chances import CLEAR_SHARE, NAMED_SHARE, Chances
from robust_nb.core.mistakes.measure import cut_log_odds, score_of
from robust_nb.core.mistakes.odds import Odds
from robust_nb.core.mistakes.written import Written


class CellRule(StrEnum):
    """What becomes of a bad cell."""

    IGNORE = "ignore"
    REJECT = "reject"
    # It is a gap, and its row stays.
    REPAIR = "repair"
    # The same in the fitted rows, since too many would go. New rows are rejected.
    TOLERATE = "tolerate"

    @property
    def makes_gaps(self) -> bool:
        """Whether a bad cell of a kept row counts as a gap."""
        return self in (CellRule.REPAIR, CellRule.TOLERATE)


@dataclass(frozen=True, eq=False)
class Verdicts:
    """How some rows stand to a boundary.

    Attributes
    ----------
    ratios : ndarray, shape (tests, n)
        The measure of each of the boundary's `limits`, over that limit.
    cut : ndarray of int
        The position in `ratios` of the test that accounts for each row.
    score : ndarray
        Above 1 exactly for the rows that are rejected.
    measure : ndarray
        What a p-value is read from: the score, had no bad cell been forgiven.
    flagged : ndarray of bool or None
        The cells that count as gaps, if any do.
    log_density : ndarray or float
        Of each working row, over all its accounts; NaN if the boundary has no density.
    """

    ratios: Array
    cut: Index
    score: Array
    measure: Array
    flagged: Mask | None
    log_density: Array | float = np.nan

    def __getitem__(self, rows: Index | slice) -> Self:
        flagged = None if self.flagged is None else self.flagged[rows]
        logs = np.broadcast_to(self.log_density, self.score.shape)[rows]
        per_row = self.cut[rows], self.score[rows], self.measure[rows]
        return type(self)(self.ratios[:, rows], *per_row, flagged, logs)

    @property
    def ratio(self) -> Array:
        """The largest measure over its limit."""
        return self.ratios.max(axis=0)


class Judge(Protocol):
    """A `Boundary`, or what a saved report of an older format has in its place."""

    @property
    def gaussian(self) -> Gaussian:
        """The fit of the population's body, in the working space."""

    @property
    def cuts(self) -> tuple[Cut, ...]:
        """The filter's cuts."""

    @property
    def cell_rule(self) -> CellRule:
        """What becomes of a bad cell."""

    def judge(self, written: Written, least: Array) -> Verdicts:
        """Measure rows. A test that lies outside the boundary has given them the ratios `least`."""

    def assess(self, written: Written) -> CellVerdicts:
        """Judge every cell."""

    def widened(self, factor: float) -> Self:
        """Multiply every limit that rejects rows."""


@dataclass(frozen=True, eq=False)
class OddsCut(Cut):
    """The score that a row's odds of a mistake give. The limit is infinite if it rejects none."""

    odds: Odds

    def measure(self, rows: tuple[Written, Chances]) -> Array:
        """Give the score of rows that have been weighed."""
        return score_of(self.odds.ranked(rows[1].log_odds, rows[0]))


@dataclass(frozen=True, eq=False)
class Boundary:
    """A row is rejected if it is past a cut of the filter, or likely to hold a mistake.

    `reach` is, for each cut, the distance up to which it accounts for the rows past it.
    """

    gaussian: Gaussian
    cuts: tuple[Cut, ...]
    reach: Array
    mistakes: OddsCut
    cell_rule: CellRule

    @property
    def limits(self) -> list[float]:
        """Those of the cuts; then that of the odds, for rows wrong as a whole and for bad cells."""
        return [*(cut.limit for cut in self.cuts), self.mistakes.limit, self.mistakes.limit]

    def judge(self, written: Written, least: Array | float = 0.0) -> Verdicts:
        """Measure rows. A test that lies outside the boundary has given them the ratios `least`."""
        return _Hearing(self, written, False).verdicts(least)

    def assess(self, written: Written) -> CellVerdicts:
        """Judge every cell."""
        hearing = _Hearing(self, written, True)
        flagged = hearing.bad & (self.cell_rule is not CellRule.IGNORE)
        if not self.cell_rule.makes_gaps:
            flagged &= hearing.verdicts(0.0).ratio[:, None] > 1
        shares = np.where(hearing.grouped, CLEAR_SHARE, NAMED_SHARE)[hearing.chances.evidence.rows]
        found = blame(
            self.mistakes.odds, written, hearing.chances, flagged, hearing.chances.changes(shares)
        )
        for cut in self.cuts:
            if isinstance(cut, RelationCut):
                found = _with_breaches(found, cut, written)
        return found

    def widened(self, factor: float) -> Self:
        """Multiply every limit that rejects rows."""
        cuts = tuple(replace(cut, limit=factor * cut.limit) for cut in self.cuts)
        mistakes = replace(self.mistakes, limit=factor * self.mistakes.limit)
        return replace(self, cuts=cuts, mistakes=mistakes)


class _Hearing:
    """Some rows before a boundary: the cuts that they are past, and their bad cells.

    The members of a group go anyway, so only a `thorough` hearing seeks several bad cells in them.
    """

    def __init__(self, boundary: Boundary, written: Written, thorough: bool) -> None:
        self.boundary, self.written = boundary, written
        odds, working = boundary.mistakes.odds, written.rows.working
        shapes, scene, squares = odds.density.folds[0], None, None
        if isinstance(shapes, DenseShapes) and shapes.repeats(boundary.gaussian):
            scene = odds.scene(written, np.arange(len(working)))
            squares = scene.conditioned.squares[0] if scene.rows is working else None
        self.ratios, self.claims = self._measure(written, squares)
        cones = [isinstance(cut, ConeCut) for cut in boundary.cuts]
        grouped: Mask = self.claims[np.flatnonzero(cones)].sum(axis=0) > 0
        self.chances = chances = odds.weigh(written, grouped & (not thorough), scene=scene)
        named = grouped & chances.clearly_named if grouped.any() else grouped
        self.grouped, self.bad = grouped & ~named, chances.bad_cells(working.shape)
        self.claims[:, named] = False
        # A member of a group has bad cells only if they account for it.
        if len(doubted := np.flatnonzero(self.grouped & self.bad.any(axis=1))):
            left = self._measure(written[doubted].without(self.bad[doubted]))[0]
            self.bad[doubted] &= left.max(axis=0)[:, None] <= 1

    def _measure(self, written: Written, squares: Array | None = None) -> tuple[Array, Mask]:
        """Give the ratios of the filter's cuts, and where a cut accounts for a row.

        The rows' squared distances under the boundary's Gaussian may be known.
        """
        boundary, rows = self.boundary, written.rows
        view, ratios = (
            boundary.gaussian.view(rows.working),
            np.zeros((len(boundary.cuts), len(rows))),
        )
        if squares is not None:
            view.squared_length = squares
        for i, cut in enumerate(boundary.cuts):
            ratios[i] = (
                cut.measure(rows.straight if isinstance(cut, RelationCut) else view) / cut.limit
            )
        claims = ratios > 1
        if (bounded := claims[np.isfinite(boundary.reach)].any(axis=0)).any():
            distance = (
                boundary.gaussian.view(rows.working[bounded]).distance
                if squares is None
                else view.distance[bounded]
            )
            claims[:, bounded] &= distance <= boundary.reach[:, None]
        return ratios, claims

    def verdicts(self, least: Array | float) -> Verdicts:
        boundary, chances, flagged = self.boundary, self.chances, None
        ratios, claims = self.ratios.copy(), self.claims.copy()
        odds, has_bad = boundary.mistakes.measure((self.written, chances)), self.bad.any(axis=1)
        measure = np.maximum(odds, _cut_scores(ratios, least))
        decisive, in_cells = odds.copy(), has_bad | (chances.whole < 0)
        if boundary.cell_rule.makes_gaps:
            flagged = self.bad & ~self.grouped[:, None]
            # A row with no other cell has nothing to be repaired from.
            others = ~(flagged | np.isnan(self.written.rows.working))
            if len(rows := np.flatnonzero(flagged.any(axis=1) & others.any(axis=1))):
                ratios[:, rows], claims[:, rows] = self._measure(
                    self.written[rows].without(flagged[rows])
                )
                decisive[rows], in_cells[rows] = score_of(chances.whole[rows]), False
        decisive /= boundary.mistakes.limit
        in_cells &= boundary.cell_rule is not CellRule.IGNORE
        both = np.array([~in_cells, in_cells]) * decisive
        # Rows that the odds do not reject are still ranked by them.
        score: Array = np.maximum(
            np.maximum(decisive, _cut_scores(ratios, least)), odds / (1 + odds)
        )
        ratios, claims = np.vstack([ratios, both]), np.vstack([claims, both > 1])
        rejected = np.maximum(ratios.max(axis=0), least) > 1
        score = np.where(rejected, np.maximum(score, np.nextafter(1, 2)), np.minimum(score, 1))
        cut = np.where(claims.any(axis=0), claims.argmax(axis=0), ratios.argmax(axis=0))
        return Verdicts(ratios, cut, score, measure, flagged, chances.log_density)


def _cut_scores(ratios: Array, least: Array | float) -> Array:
    return score_of(cut_log_odds(np.maximum(ratios.max(axis=0, initial=0), least)))


def _with_breaches(found: CellVerdicts, cut: RelationCut, written: Written) -> CellVerdicts:
    """Blame a breached relation on its terms, and predict the likeliest of them from the others.

    The odds are blind to a relation that a transform bends, so they may flag none of those cells.
    """
    linear, scaler = written.rows.linear, written.preparation.linear
    rows, terms, residuals = cut.breaches(linear)
    suspects = (terms != 0) & ~written.preparation.trusted
    flagged = found.flagged[rows]
    alone = np.count_nonzero(flagged & suspects, axis=1) == 1
    wanted = suspects.any(axis=1) & (alone | ~flagged.any(axis=1))
    rows, terms, residuals, suspects = (v[wanted] for v in (rows, terms, residuals, suspects))
    columns = np.where(suspects, found.probability[rows], -1).argmax(axis=1)
    cell, weights = (rows, columns), terms[np.arange(len(rows)), columns]
    values = scaler.center[columns] + scaler.scale[columns] * (linear[cell] - residuals / weights)
    found.expected[cell] = written.place(rows, columns, values)[0]
    open_ = ~found.flagged[cell]
    shares = suspects[open_] / np.count_nonzero(suspects[open_], axis=1, keepdims=True)
    # They share the blame, in the order that the odds gave them.
    found.probability[rows[open_]] += shares * (1 - found.probability[rows[open_]])
    found.rival[rows[open_]] = suspects[open_]
    found.rival[cell] = False
    return found
