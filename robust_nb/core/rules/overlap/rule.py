"""The rule for rows that the user vouches are Gaussian: it also trims groups that overlap them."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import ndtr

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.cuts import QuadricCut, SlabCut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.filter.reasons import Reason
from robust_nb.core.gaussian.fitting import draw_gaps
from robust_nb.core.gaussian.shapes import View
from robust_nb.core.precision import EXACT_RELATION
from robust_nb.core.rules.auto.findings import FAR_AXIS
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.overlap import limits
from robust_nb.core.rules.overlap.lines import Line, Tail, strongest_line
from robust_nb.core.rules.overlap.space import Border, Space, free_space
from robust_nb.core.rules.theorems.limits import LEAST_ROWS_PER_FEATURE, MAX_POLYNOMIAL_FEATURES
from robust_nb.core.rules.theorems.polynomial import PolynomialRule
from robust_nb.rows import as_rows

# The cuts that take honest rows with them.
TRIMMING = (SlabCut, QuadricCut)

_TEST = "evidence for a tail fuller than a Gaussian's"
_SKIPPED = 'model="gaussian" skipped {}. Bad samples that overlap the others may remain.'


class GaussianRule:
    """Cut the Gaussian tail along a searched direction, or the tail of a degree-2 polynomial.

    A Gaussian that was cut along one direction is no longer Gaussian there, and would draw every
    later search. Its uncorrelated coordinates are untouched, so the search goes on in those alone.
    Tied columns are not Gaussian either, and take no part.

    Attributes
    ----------
    notes : tuple of str
        The tests that the table's shape ruled out.
    """

    def __init__(self, pilot: Pilot, border: Border | None = None) -> None:
        count, width = pilot.sample.shape
        self.notes: tuple[str, ...] = ()
        self._pilot = pilot
        self._border = border or Border(np.zeros(count, dtype=bool), np.empty((0, width)))
        self._trimmed = np.empty((width, 0))
        self._set_aside = 0
        self._waiting: list[Finding] = []
        # The tests run on their own rows: gaps are filled at random, and `border` exchanges some
        # rows with neighbouring clusters. So `_uncut` tracks those rows apart from the verdicts.
        self._rows: Array | None = None
        self._uncut = np.r_[~self._border.leaving, np.ones(len(self._border.arriving), dtype=bool)]

    def inspect(self, kept: Mask, budget: int) -> Finding:
        """Give the next cut that removes rows, or else the nearest miss."""
        view = self._pilot.view(kept)
        self._uncut[: len(kept)] &= kept
        varies = view.gaussian.column_variances > EXACT_RELATION**2
        smooth = self._pilot.level_nugget <= limits.FINE_ROUNDING * view.gaussian.column_variances
        columns = np.flatnonzero(varies & smooth)
        if self._rows is None:
            if obstacle := self._obstacle(len(columns)):
                self.notes = (_SKIPPED.format(f"its tail tests, {obstacle}"),)
                return _nothing(view, 0.0)
            rows = np.vstack([view.block, self._border.arriving])
            self._rows = draw_gaps(view.gaussian, rows, self._pilot.rng)
        while True:
            self._waiting = self._waiting or self._look(view, self._rows[self._uncut], columns)
            finding = self._waiting.pop(0)
            if (cut := finding.cut) is None:
                return finding
            values = cut.measure(view)
            past = self._uncut & (cut.measure(view.gaussian.view(self._rows)) > cut.limit)
            self._uncut &= ~past
            if (values[kept] > cut.limit).any() or not (past.any() or self._waiting):
                return replace(finding, values=values)

    def _obstacle(self, width: int) -> str:
        if not width:
            return "since every feature is tied or constant"
        if width > MAX_POLYNOMIAL_FEATURES:
            return f"which take up to {MAX_POLYNOMIAL_FEATURES:,} features"
        if not self._pilot.tall or self._uncut.sum() < LEAST_ROWS_PER_FEATURE * width:
            return f"which need {LEAST_ROWS_PER_FEATURE} samples a feature"
        return ""

    def _look(self, view: View, rows: Array, columns: Index) -> list[Finding]:
        """Run both tests. A finding has a cut only if its test fired."""
        space = free_space(rows, columns, self._trimmed, bool(view.missing.any()))
        white = (rows - space.mean) @ space.basis
        if not white.size:
            return [_nothing(view, 0.0)]
        polynomial = self._polynomial(white)
        line = self._line(white, polynomial.direction)
        if line.evidence > 1 and _is_sharper(line, polynomial, white):
            self._trimmed = np.c_[self._trimmed, space.basis @ line.direction]
            if line.tails:
                return [_tail_finding(space, tail, line.evidence) for tail in line.tails]
            self._set_aside += 1
            if self._set_aside > limits.MOST_SET_ASIDE:
                # Evidence with no cut stalls the loop, which tells the user to change the model.
                return [_nothing(view, line.evidence)]
            return self._look(view, rows, columns)
        if not _removed_by(polynomial):
            return [_nothing(view, max(polynomial.statistic / polynomial.threshold, line.evidence))]
        if polynomial.direction is not None:
            self._trimmed = np.c_[self._trimmed, space.basis @ polynomial.direction]
        return [_polynomial_finding(space, polynomial)]

    def _polynomial(self, white: Array) -> Finding:
        rule = PolynomialRule(as_rows(white), 0.0, self._pilot.rng)
        return rule.inspect(np.ones(len(white), dtype=bool), len(white))

    def _line(self, white: Array, hint: Array | None) -> Line:
        count, rank = white.shape
        # The last coordinate starts out as the leading principal axis.
        axis = np.eye(rank)[:, -1]
        if count >= max(limits.LINE_ROWS_PER_FEATURE * rank, limits.LEAST_LINE_ROWS):
            return strongest_line(white, np.c_[axis if hint is None else hint], self._pilot.rng)
        needs = f"{limits.LINE_ROWS_PER_FEATURE} samples a feature and {limits.LEAST_LINE_ROWS}"
        self.notes = (_SKIPPED.format(f"its test for faint groups, which needs {needs} in all"),)
        return Line(axis, 0.0, [])


def _removed_by(finding: Finding) -> int:
    if finding.cut is None or finding.statistic <= finding.threshold:
        return 0
    return int(np.sum(finding.values > finding.cut.limit))


def _is_sharper(line: Line, polynomial: Finding, white: Array) -> bool:
    """Say whether to cut the line rather than the polynomial."""
    if not (rival := _removed_by(polynomial)) or polynomial.direction is not None:
        return True
    # Rows at the centre go first: they make the honest tails of every line look too full.
    if cast(QuadricCut, polynomial.cut).offset:
        return False
    removed = sum(int(np.sum(white @ t.direction - t.offset > t.limit)) for t in line.tails)
    honest = len(white) * sum(float(ndtr(-tail.limit)) for tail in line.tails)
    return rival < limits.POLYNOMIAL_ADVANTAGE * (removed - honest)


def _nothing(view: View, evidence: float) -> Finding:
    return Finding("filter", _TEST, evidence, 1.0, FAR_AXIS, np.sqrt(view.squared_radius))


def _tail_finding(space: Space, tail: Tail, evidence: float) -> Finding:
    direction = space.basis @ tail.direction
    return Finding(
        stage="filter",
        test=_TEST,
        statistic=evidence,
        threshold=1.0,
        axis="projection (deviations)",
        values=np.empty(0),
        cut=SlabCut(tail.limit, direction, float(space.mean @ direction + tail.offset), False),
        direction=direction,
        reason=Reason.FULL_TAIL,
    )


def _polynomial_finding(space: Space, found: Finding) -> Finding:
    """Restate a finding on whitened rows for the standardised ones."""
    white = cast(QuadricCut, found.cut)
    center = space.mean + space.lift @ white.center
    cut = replace(white, center=center, form=space.basis @ white.form @ space.basis.T)
    if found.direction is not None:
        reason = Reason.FULL_TAILS
        return replace(found, cut=cut, direction=space.basis @ found.direction, reason=reason)
    if not white.offset:
        return replace(found, cut=cut, reason=Reason.TOO_SPREAD)
    cut = replace(cut, most_missing=int(limits.MOST_MISSING * len(center)))
    return replace(found, cut=cut, reason=Reason.TOO_CENTRAL)
