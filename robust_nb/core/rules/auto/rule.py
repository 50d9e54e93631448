"""The default rule: a short list of tests, in order, that ends in one frozen boundary.

1. `damage`: do bad cells touch so many rows that the filter must go without them?
2. `gross`: rows that would swamp any covariance.
3. `scouting`: groups beyond a valley in the density. `sparing` decides which of them go.
4. `relations`: breaches of exact sums, which a transform or a few like breaches would hide.
5. The odds of a mistake, against a density of the rows that remain.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.boundary import Boundary, CellRule, OddsCut, Verdicts
from robust_nb.core.filter.budget import within_budget
from robust_nb.core.filter.cuts import ConeCut, Cut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.filter.reasons import Sparing
from robust_nb.core.mistakes.learning import Lesson, learn
from robust_nb.core.mistakes.measure import cut_log_odds
from robust_nb.core.mistakes.odds import Odds
from robust_nb.core.mistakes.written import Written
from robust_nb.core.rules.auto.body import Body, fit_body
from robust_nb.core.rules.auto.damage import is_riddled, stray_cells, without_strays
from robust_nb.core.rules.auto.findings import distance_finding, findings_of, group_finding
from robust_nb.core.rules.auto.gappy_relations import relation_cut_through_gaps
from robust_nb.core.rules.auto.gross import gross_cut
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.relations import may_hold
from robust_nb.core.rules.auto.scouting import Candidate, Scouted, final_cut, scout
from robust_nb.core.rules.auto.sparing import sparings

# A group's cut accounts for rows up to this many times the distance of its furthest member.
# Further ones are called far, since they merely lie on the same side.
GROUP_REACH = 1.2
# A spared group of this share stays in the Gaussian of the body.
PINNED_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class SparedGroup:
    """A group that stands apart but is kept."""

    cut: ConeCut
    reason: Sparing
    separation: float


@dataclass(frozen=True, eq=False)
class Ruling:
    """A boundary, and how it came about.

    Attributes
    ----------
    findings : list of Finding
        One for each cut, in order, then two for the odds if they reject rows.
    closing : Finding
        What came nearest to another cut.
    saved : int
        Rows that only the budget saved.
    unseen : ndarray
        The log odds of honest rows, each as if it were new.
    verdicts : Verdicts
        On the written rows.
    pilot : Pilot
        With gaps for the cells that were repaired before the fit.
    """

    boundary: Boundary
    findings: list[Finding]
    closing: Finding
    spared: list[SparedGroup]
    saved: int
    unseen: Array
    verdicts: Verdicts
    pilot: Pilot


@dataclass(frozen=True, eq=False)
class AutoRule:
    """Assumes only that honest rows have no wide empty stretch between them.

    Attributes
    ----------
    gaussian : bool
        The user vouches that honest rows are Gaussian, so no tail or group is spared.
    share : float
        The largest share of the rows that may be rejected.
    tick : callable
        Called at each step. It may raise to cancel.
    is_subgroup : callable
        Says whether some rows are a real part of a mixture's cluster. Such a group is spared.
    pooled : Odds or None
        Those of the whole table, if the rows are one level of it.
    """

    cell_rule: CellRule
    gaussian: bool
    share: float
    tick: Callable[[], object]
    is_subgroup: Callable[[Mask], bool] | None = None
    pooled: Odds | None = None

    def rule(self, pilot: Pilot, written: Written, eligible: Mask, budget: int) -> Ruling:
        """Draw a boundary that rejects at most `budget` of the `eligible` rows.

        The pilot holds the `written` rows, but with any known mistakes undone.
        """
        pilot, cell_rule = self.repaired(pilot, eligible, budget)
        among, scouted, reasons = self._groups(pilot, eligible, budget)
        verdicts = list(zip(scouted.groups, reasons, strict=True))
        rejected = [group for group, reason in verdicts if reason is None]
        left, body = self._body(pilot, among, verdicts, scouted.body)
        cuts = _cuts(pilot, body, left, not among[eligible].all(), rejected, self.gaussian)
        # A group's cut also takes its far members, which must not vouch for others like them.
        for cut in cuts:
            if isinstance(cut, ConeCut):
                left = left & (body.fitted | (cut.measure(body.view) <= cut.limit))
        spared = np.full(len(left), -1)
        for i, (group, reason) in enumerate(verdicts):
            spared[group.members & (reason is not None)] = i
        plain = self.gaussian or (body.is_gaussian and spared.max() < 0)
        usable, guide = body.fitted if plain else left, body.view.gaussian
        lesson = Lesson(
            written, pilot.sample, left, usable, spared, guide, plain, pilot.total, self.pooled
        )
        odds, unseen = learn(lesson, self.tick)
        # The user who vouches for a Gaussian has its own limit for far rows among the cuts.
        mistakes = OddsCut(np.inf if self.gaussian else 1.0, odds)
        boundary = Boundary(guide, tuple(cuts), np.array([*cuts.values()]), mistakes, cell_rule)

        @cache
        def judge(trial: Boundary) -> tuple[Array, Verdicts]:
            found = trial.judge(written)
            return found.ratio[eligible], found

        if cell_rule is CellRule.REJECT and np.count_nonzero(judge(boundary)[0] > 1) > budget:
            boundary = replace(boundary, cell_rule=CellRule.TOLERATE)
        boundary, judged, saved = within_budget(boundary, judge, budget)
        cones = [i for i, cut in enumerate(boundary.cuts) if isinstance(cut, ConeCut)]
        evidence = {i: group.strength for i, group in zip(cones, rejected, strict=True)}
        nearest = judged.ratios[: len(cuts), : len(unseen)].max(axis=0, initial=0)
        return Ruling(
            boundary,
            findings_of(boundary, judged, eligible, evidence, body.view.distance),
            _closing(scouted, body, eligible & (judged.ratio <= 1)),
            [SparedGroup(g.cut, reason, g.separation) for g, reason in verdicts if reason],
            saved + sum(int(g.members.sum()) for g, reason in verdicts if reason is Sparing.LARGE),
            np.maximum(unseen, cut_log_odds(nearest)),
            judged,
            pilot,
        )

    def repaired(self, pilot: Pilot, eligible: Mask, budget: int) -> tuple[Pilot, CellRule]:
        """Put gaps in the stray cells, if repairs were asked for or they touch too many rows."""
        if self.cell_rule is not CellRule.IGNORE:
            strays = stray_cells(pilot) & eligible[:, None]
            if self.cell_rule is CellRule.REPAIR:
                return without_strays(pilot, strays), CellRule.REPAIR
            if is_riddled(strays, min(budget, int(self.share * eligible.sum()))):
                return without_strays(pilot, strays), CellRule.TOLERATE
        return pilot, self.cell_rule

    def set_aside(self, pilot: Pilot, budget: int) -> Mask:
        """Mark the cells that are repaired, and the rows outside the main body, spared or not."""
        everyone = np.ones(len(pilot.sample), dtype=bool)
        gaps, pilot = np.isnan(pilot.sample), self.repaired(pilot, everyone, budget)[0]
        among, scouted, reasons = self._groups(pilot, everyone, budget)
        # A search that never came to an end was peeling a tail, unless it left a Gaussian.
        if scouted.miss or scouted.body.is_gaussian:
            reasons = [None] * len(reasons)
        groups = list(zip(scouted.groups, reasons, strict=True))
        left, body = self._body(pilot, among, groups, scouted.body)
        # More far or gross rows than may go are an honest tail, and the scale is wrong.
        fitted = body.fitted if np.count_nonzero(~body.fitted) <= budget else left
        fitted = fitted if np.count_nonzero(~among) <= budget else fitted | ~among
        return (np.isnan(pilot.sample) | ~fitted[:, None]) & ~gaps

    def _groups(
        self, pilot: Pilot, eligible: Mask, budget: int
    ) -> tuple[Mask, Scouted, list[Sparing | None]]:
        """Give the rows that are not gross, the groups among them, and the reasons to keep any."""
        gross, lengths = gross_cut(pilot.sample)
        among = eligible & (lengths <= gross.limit)
        scouted = scout(pilot, among, not self.gaussian, self.tick)
        reasons = sparings(pilot, scouted, among, budget, self.share, self.gaussian)
        for i, group in enumerate(scouted.groups):
            if self.is_subgroup and self.is_subgroup(group.members):
                reasons[i] = Sparing.MANY
        # A new view, so that the whitened rows of the search are freed.
        view = scouted.body.view.gaussian.view(pilot.sample, scouted.body.view.gaps)
        return among, replace(scouted, body=replace(scouted.body, view=view)), reasons

    def _body(
        self, pilot: Pilot, among: Mask, groups: list[tuple[Candidate, Sparing | None]], last: Body
    ) -> tuple[Mask, Body]:
        """Give the rows that the rejected groups leave, and their body. The search's was `last`."""
        left, pinned = among.copy(), np.zeros_like(among)
        for group, reason in groups:
            if reason is None:
                left &= ~group.members
            elif group.members.sum() >= PINNED_SHARE * among.sum():
                pinned |= group.members
        if all(reason is None for _, reason in groups):
            return left, last
        return left, fit_body(pilot, left, left, pinned, not self.gaussian)


def _cuts(
    pilot: Pilot, body: Body, left: Mask, gross: bool, groups: list[Candidate], gaussian: bool
) -> dict[Cut, float]:
    """Give the filter's cuts in order, each with its reach."""
    cuts: dict[Cut, float] = {gross_cut(pilot.sample)[0]: np.inf} if gross else {}
    for group in groups:
        furthest = body.view.gaussian.view(pilot.sample[group.members]).distance.max()
        cuts[final_cut(pilot, body, group, left)] = GROUP_REACH * furthest
    if gaussian:
        cuts[body.far] = np.inf
    if pilot.tall and (pilot.linear is not pilot.sample or may_hold(body.view, body.fitted)):
        relations = relation_cut_through_gaps(pilot.linear, body.fitted, pilot.rounding[1])
        cuts |= {relations: np.inf} if relations else {}
    return cuts


def _closing(scouted: Scouted, body: Body, kept: Mask) -> Finding:
    miss, searched = scouted.miss, kept & scouted.body.fitted
    if miss is not None and searched.any():
        return group_finding(miss.cut, miss.values, searched, miss.strength)
    distance = np.minimum(body.far.measure(body.view), body.far.limit)
    return distance_finding(body.far, distance, kept)
