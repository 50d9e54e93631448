"""The default rule: a short list of tests, in order, that ends in one frozen boundary.

1. `damage`: do bad cells touch so many rows that they must be repaired instead?
2. `gross`: rows that would swamp any covariance.
3. `scouting`: groups beyond a valley in the density. `sparing` decides which of them go.
4. `far` and `cells`: single rows and cells, against the `body` that remains.
5. `relations`: breaches of exact sums, which a transform would hide.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.boundary import Boundary, CellRule, Verdicts
from robust_nb.core.filter.budget import within_budget
from robust_nb.core.filter.cuts import ConeCut, Cut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.filter.reasons import Sparing
from robust_nb.core.rules.auto.body import Body, fit_body, hidden_handful, suspects
from robust_nb.core.rules.auto.cells import cell_cut
from robust_nb.core.rules.auto.damage import is_riddled, stray_cells, without_bad_cells
from robust_nb.core.rules.auto.findings import distance_finding, findings_of, group_finding
from robust_nb.core.rules.auto.gappy_relations import relation_cut_through_gaps
from robust_nb.core.rules.auto.gross import gross_cut
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.ranking import ranking_core
from robust_nb.core.rules.auto.scouting import Candidate, Scouted, final_cut, scout
from robust_nb.core.rules.auto.sparing import sparings

# A group's cut accounts for rows up to this many times the distance of its furthest member.
# Further ones are called far, since they merely lie on the same side.
GROUP_REACH = 1.2
# A spared group of this share stays in the Gaussian, so that the other tests spare it too.
PINNED_SHARE = 0.03
# Where there are such subpopulations there are also smaller ones, of a few rows each, which no tail
# foretells. The limit for far rows is then this much wider.
STRUCTURE_MARGIN = 1.2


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
        One for each cut, in order, then one for the cell cut if it rejects rows.
    closing : Finding
        What came nearest to another cut.
    saved : int
        Rows that only the budget saved.
    pilot : Pilot
        With gaps for the cells that were repaired before the fit.
    """

    boundary: Boundary
    findings: list[Finding]
    closing: Finding
    spared: list[SparedGroup]
    saved: int
    pilot: Pilot


@dataclass(frozen=True, eq=False)
class AutoRule:
    """Assumes only that honest rows have no wide empty stretch between them.

    Attributes
    ----------
    gaussian : bool
        The user vouches that honest rows are Gaussian, so no tail or group is spared.
    tick : callable
        Called at each step. It may raise to cancel.
    is_subgroup : callable
        Says whether some rows are a real part of a mixture's cluster. Such a group is spared.
    """

    cell_rule: CellRule
    gaussian: bool
    tick: Callable[[], object]
    is_subgroup: Callable[[Mask], bool] | None = None

    def rule(self, pilot: Pilot, eligible: Mask, room: int) -> Ruling:
        """Draw a boundary that rejects at most `room` of the `eligible` rows."""
        whole, (pilot, cell_rule) = pilot, self.repaired(pilot, eligible, room)
        among, scouted, reasons = self._groups(pilot, eligible, room)
        verdicts = list(zip(scouted.groups, reasons, strict=True))
        rejected = [group for group, reason in verdicts if reason is None]
        body = self._body(pilot, among, verdicts)
        boundary = _boundary(pilot, body, eligible, among, rejected, cell_rule)

        view = body.view if pilot is whole else body.view.gaussian.view(whole.sample)

        @cache
        def judge(trial: Boundary) -> tuple[Array, Verdicts]:
            found = trial.judge(view, whole.linear)
            return found.ratio[eligible], found

        if cell_rule is CellRule.REJECT and np.count_nonzero(judge(boundary)[0] > 1) > room:
            boundary = replace(boundary, cell_rule=CellRule.REPAIR)
        boundary, judged, saved = within_budget(boundary, judge, room)
        cones = [i for i, cut in enumerate(boundary.cuts) if isinstance(cut, ConeCut)]
        evidence = {i: group.strength for i, group in zip(cones, rejected, strict=True)}
        kept = eligible & (judged.ratio <= 1)
        return Ruling(
            boundary,
            findings_of(boundary, judged, eligible, evidence),
            _closing(scouted, body, kept),
            [SparedGroup(g.cut, reason, g.separation) for g, reason in verdicts if reason],
            saved + sum(int(g.members.sum()) for g, reason in verdicts if reason is Sparing.LARGE),
            pilot,
        )

    def repaired(self, pilot: Pilot, eligible: Mask, room: int) -> tuple[Pilot, CellRule]:
        """Put gaps in the bad cells, if that was asked for or they touch too many rows."""
        if self.cell_rule is not CellRule.IGNORE:
            strays = stray_cells(pilot) & eligible[:, None]
            if self.cell_rule is CellRule.REPAIR or is_riddled(strays, room):
                return without_bad_cells(
                    pilot, strays, eligible, not self.gaussian
                ), CellRule.REPAIR
        return pilot, self.cell_rule

    def set_aside(self, pilot: Pilot, room: int) -> Mask:
        """Mark the cells that are repaired, and the rows outside the main body, spared or not."""
        everyone = np.ones(len(pilot.sample), dtype=bool)
        gaps, pilot = np.isnan(pilot.sample), self.repaired(pilot, everyone, room)[0]
        among, scouted, reasons = self._groups(pilot, everyone, room)
        # If the search never came to an end, there is no main body to tell spared groups from.
        reasons = [None if scouted.miss else reason for reason in reasons]
        groups = list(zip(scouted.groups, reasons, strict=True))
        rule = replace(self, cell_rule=CellRule.IGNORE)
        fitted = rule._body(pilot, among, groups).fitted
        return (np.isnan(pilot.sample) | ~fitted[:, None]) & ~gaps

    def _groups(
        self, pilot: Pilot, eligible: Mask, room: int
    ) -> tuple[Mask, Scouted, list[Sparing | None]]:
        """Give the rows that are not gross, the groups among them, and the reasons to keep any."""
        gross, lengths = gross_cut(pilot.sample)
        among = eligible & (lengths <= gross.limit)
        scouted = scout(pilot, among, not self.gaussian, self.tick)
        reasons = sparings(pilot, scouted, among, room, self.gaussian)
        for i, group in enumerate(scouted.groups):
            if self.is_subgroup and self.is_subgroup(group.members):
                reasons[i] = Sparing.MANY
        # A new view, so that the whitened rows of the search are freed.
        view = scouted.body.view.gaussian.view(pilot.sample, scouted.body.view.gaps)
        return among, replace(scouted, body=replace(scouted.body, view=view)), reasons

    def _body(
        self, pilot: Pilot, among: Mask, groups: list[tuple[Candidate, Sparing | None]]
    ) -> Body:
        left, pinned = among.copy(), np.zeros_like(among)
        for group, reason in groups:
            if reason is None:
                left &= ~group.members
            elif group.members.sum() >= PINNED_SHARE * among.sum():
                pinned |= group.members
        start, cells = left & ~suspects(pilot, left), self.cell_rule is not CellRule.IGNORE
        fit = partial(fit_body, pilot, left, heavy_tails=not self.gaussian, cells=cells)
        body = fit(start, pinned)
        if (handful := hidden_handful(pilot, left, body, not self.gaussian)) is not None:
            body = fit(body.fitted & ~handful, pinned)
        if not pinned.any():
            return body
        return replace(body, far=replace(body.far, limit=STRUCTURE_MARGIN * body.far.limit))


def _boundary(
    pilot: Pilot,
    body: Body,
    eligible: Mask,
    among: Mask,
    groups: list[Candidate],
    cell_rule: CellRule,
) -> Boundary:
    cuts: list[tuple[Cut, float]] = []
    if (eligible & ~among).any():
        cuts.append((gross_cut(pilot.sample)[0], np.inf))
    for group in groups:
        reach = max(GROUP_REACH * body.distance[group.members].max(), body.far.limit)
        cuts.append((final_cut(pilot, body, group), reach))
    cuts.append((body.far, np.inf))
    if pilot.tall and pilot.linear is not pilot.sample:
        relations = relation_cut_through_gaps(pilot.linear, body.fitted, pilot.rounding[1])
        cuts += [(relations, np.inf)] if relations else []
    return Boundary(
        body.view.gaussian,
        body.far,
        tuple(cut for cut, _ in cuts),
        np.array([reach for _, reach in cuts]),
        body.cells or cell_cut(body.view, body.fitted, body.fitted, pilot.total)[0],
        cell_rule,
        *ranking_core(pilot, body),
    )


def _closing(scouted: Scouted, body: Body, kept: Mask) -> Finding:
    miss, searched = scouted.miss, kept & scouted.body.fitted
    if miss is not None and searched.any():
        return group_finding(miss.cut, miss.values, searched, miss.strength)
    distance = np.minimum(body.far.measure(body.view), body.far.limit)
    return distance_finding(body.far, distance, kept)
