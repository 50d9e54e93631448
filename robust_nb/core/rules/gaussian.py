"""The rule for rows that the user vouches are Gaussian: it also trims groups that overlap them."""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import cast

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.cuts import Cut, HalfSpaceCut, QuadricCut
from robust_nb.core.frame import DenseFrame, View
from robust_nb.core.frame_cuts import SparingCut
from robust_nb.core.loop import Finding
from robust_nb.core.pilot import Pilot
from robust_nb.core.rules.gaussian_lines import Tail, strongest_line
from robust_nb.core.rules.polynomial import PolynomialRule, whitening
from robust_nb.core.thresholds import gaussian as limits
from robust_nb.core.thresholds import theorems
from robust_nb.core.thresholds.filter import EXACT_RELATION
from robust_nb.rows import Moments, as_rows

# The cuts that take honest rows with them.
TRIMMING = (HalfSpaceCut, QuadricCut, SparingCut)

_AXIS_STARTS = 2


@dataclass(frozen=True, eq=False)
class _Space:
    """Whitened coordinates ``(row - mean) @ basis``; ``mean + lift @ point`` leads back."""

    mean: Array
    basis: Array
    lift: Array


class GaussianRule:
    """Cut the Gaussian tail along a searched direction, or the tail of a degree-2 polynomial.

    A Gaussian cut along one direction is no longer Gaussian there, and would draw every later
    search. Its uncorrelated coordinates are untouched, so the search goes on in those alone.

    Attributes
    ----------
    notes : tuple of str
        What the last look had to leave out.
    """

    def __init__(self, pilot: Pilot) -> None:
        self.notes: tuple[str, ...] = ()
        self._pilot = pilot
        self._trimmed = np.empty((pilot.sample.shape[1], 0))
        self._waiting: list[Finding] = []
        # Rows with gaps whose completion was cut. The verdict goes by their observed cells, but
        # the tests must not meet the same tail again.
        self._spent = np.zeros(len(pilot.sample), dtype=bool)
        self._completed: Array | None = None

    def inspect(self, kept: Mask, room: int) -> Finding:
        """Give the next cut that removes rows, or else the nearest miss."""
        view = self._pilot.view(kept)
        if self._completed is None:
            self._completed = _complete(view, self._pilot.rng)
        while True:
            self._waiting = self._waiting or self._look(view, self._completed, kept & ~self._spent)
            finding = self._waiting.pop(0)
            if (cut := finding.cut) is None:
                return finding
            values = cut.measure(view)
            spent = cut.measure(_whole(self._completed)) > cut.limit
            fresh = (spent & kept & ~self._spent).any()
            self._spent |= spent
            if (values[kept] > cut.limit).any() or not (fresh or self._waiting):
                return replace(finding, values=values)

    def _look(self, view: View, rows: Array, kept: Mask) -> list[Finding]:
        """Run both tests. A finding has a cut only if its test fired."""
        space = self._space(view, rows[kept])
        white = (rows[kept] - space.mean) @ space.basis
        count, rank = white.shape
        distances = np.sqrt(view.squared_radius)
        quiet = _line_finding(0.0, "robust distance (deviations)", distances)
        if not rank:
            return [quiet]
        found = PolynomialRule(as_rows(white), 0.0, self._pilot.rng).inspect(
            np.ones(count, dtype=bool), count
        )
        hints = np.eye(rank)[:, -_AXIS_STARTS:]
        if found.direction is not None:
            hints = np.c_[hints, found.direction]
        fired = found.cut is not None and found.statistic > found.threshold
        by_polynomial = (
            np.count_nonzero(found.values > found.cut.limit) if fired and found.cut else 0
        )
        quiet = replace(quiet, statistic=found.statistic / found.threshold)
        if count < max(limits.LINE_ROWS_PER_FEATURE * rank, limits.LEAST_LINE_ROWS):
            self.notes = (_FEW_FOR_LINES,)
        else:
            line = strongest_line(white, hints, self._pilot.rng)
            by_line = sum(np.sum(white @ t.direction - t.offset > t.limit) for t in line.tails)
            sharper = found.direction is not None
            sharper |= by_polynomial < limits.POLYNOMIAL_ADVANTAGE * by_line
            if line.evidence > 1 and by_line and sharper:
                self._trimmed = np.c_[self._trimmed, space.basis @ line.direction]
                return [_tail_finding(space, tail, line.evidence, distances) for tail in line.tails]
            quiet = replace(quiet, statistic=max(quiet.statistic, line.evidence * bool(by_line)))
        if not by_polynomial:
            return [quiet]
        if found.direction is not None:
            self._trimmed = np.c_[self._trimmed, space.basis @ found.direction]
        return [_polynomial_finding(space, found)]

    def _space(self, view: View, rows: Array) -> _Space:
        """Whiten the untied columns, and leave out the directions that were trimmed."""
        mean, width = view.frame.mean, rows.shape[1]
        smooth = np.flatnonzero(view.frame.blur == 0)
        nothing = _Space(mean, np.empty((width, 0)), np.empty((width, 0)))
        if len(smooth) > theorems.MAX_POLYNOMIAL_FEATURES:
            self.notes = (_TOO_WIDE,)
            return nothing
        if not len(smooth):
            self.notes = (_ALL_TIED,)
            return nothing
        if not self._pilot.tall or len(rows) < theorems.LEAST_ROWS_PER_FEATURE * len(smooth):
            self.notes = (_FEW_FOR_BOTH,)
            return nothing
        moments = Moments.of(rows)
        inner = np.ix_(smooth, smooth)
        whitener = whitening(Moments(moments.count, moments.mean[smooth], moments.scatter[inner]))
        basis = np.zeros((width, whitener.shape[1]))
        basis[smooth] = whitener
        # What an exact relation leaves is rounding, or the floor that filling gaps adds.
        basis = basis[:, np.linalg.norm(basis, axis=0) < 1 / EXACT_RELATION]
        lift = moments.covariance @ basis
        rest = np.linalg.qr(lift.T @ self._trimmed, "complete")[0][:, self._trimmed.shape[1] :]
        return _Space(moments.mean, basis @ rest, lift @ rest)


_SKIPPED = "Bad samples that overlap the others may remain."
_TOO_WIDE = (
    f'model="gaussian" skipped its tail tests, which take up to '
    f"{theorems.MAX_POLYNOMIAL_FEATURES:,} features. {_SKIPPED}"
)
_ALL_TIED = f'model="gaussian" skipped its tail tests, since every feature is tied. {_SKIPPED}'
_FEW_FOR_BOTH = (
    f'model="gaussian" skipped its tail tests, which need {theorems.LEAST_ROWS_PER_FEATURE} '
    f"samples a feature. {_SKIPPED}"
)
_FEW_FOR_LINES = (
    f'model="gaussian" ran its polynomial test but skipped the one for faint groups, which needs '
    f"{limits.LINE_ROWS_PER_FEATURE} samples a feature and {limits.LEAST_LINE_ROWS} in all. "
    f"{_SKIPPED}"
)


def _complete(view: View, rng: np.random.Generator) -> Array:
    """Fill gaps by random draws, since expectations would make the rows too narrow a Gaussian."""
    frame = view.frame
    if not view.missing.any() or not isinstance(frame, DenseFrame):
        return view.filled
    draws = frame.mean + rng.standard_normal(view.block.shape) @ np.linalg.inv(frame.whitener)
    return view.filled + draws - frame.fill(np.where(np.isnan(view.block), np.nan, draws))


def _whole(rows: Array) -> SimpleNamespace:
    return SimpleNamespace(filled=rows, missing=np.zeros(len(rows)))


def _line_finding(evidence: float, axis: str, values: Array) -> Finding:
    return Finding(
        stage="filter",
        test="evidence for a tail fuller than a Gaussian's",
        statistic=evidence,
        threshold=1.0,
        axis=axis,
        values=values,
        reason="in a tail too full for a Gaussian, to one side",
    )


def _tail_finding(space: _Space, tail: Tail, evidence: float, values: Array) -> Finding:
    direction = space.basis @ tail.direction
    cut = HalfSpaceCut(tail.limit, direction, float(space.mean @ direction + tail.offset))
    finding = _line_finding(evidence, "projection (deviations)", values)
    return replace(finding, cut=cut, direction=direction)


def _polynomial_finding(space: _Space, found: Finding) -> Finding:
    """Restate a finding on whitened rows for the standardised ones."""
    white = cast(QuadricCut, found.cut)
    center = space.mean + space.lift @ white.center
    cut: Cut = replace(white, center=center, form=space.basis @ white.form @ space.basis.T)
    if found.direction is not None:
        reason = "in tails too full for a Gaussian, along one direction"
        return replace(found, cut=cut, direction=space.basis @ found.direction, reason=reason)
    if not white.offset:
        return replace(found, cut=cut, reason="too spread out for a Gaussian in several directions")
    cut = SparingCut(cut.limit, cut, int(limits.MOST_MISSING * len(center)))
    return replace(
        found, cut=cut, reason="too near the centre for a Gaussian in several directions"
    )
