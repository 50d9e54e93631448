"""A boundary's cuts as findings for the filter loop, in the words that the trace shows."""

from collections.abc import Mapping

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.boundary import Boundary, CellRule, Verdicts
from robust_nb.core.filter.cell_cut import CellCut
from robust_nb.core.filter.cuts import BallCut, ConeCut, Cut, EllipsoidCut, RelationCut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.filter.reasons import Reason

FAR_AXIS = "distance on the judged scales (deviations)"
_WORDS: dict[type, tuple[Reason, str, str]] = {
    BallCut: (Reason.GROSS, "largest distance from the medians", "distance (deviations)"),
    EllipsoidCut: (Reason.FAR, "largest robust distance", FAR_AXIS),
    RelationCut: (Reason.RELATION, "largest breach of an exact relation", "breach (deviations)"),
    CellCut: (Reason.CELL, "largest deviation of a cell", "worst cell (deviations)"),
}


def findings_of(
    boundary: Boundary, verdicts: Verdicts, rows: Mask, evidence: Mapping[int, float]
) -> list[Finding]:
    """Give one finding a cut, on the `rows` that it keeps or accounts for.

    `evidence` is that for each group, by the position of its cut.
    """
    cuts = [*boundary.cuts, boundary.cells][: None if boundary.cell_rule is CellRule.REJECT else -1]
    findings = []
    for i, cut in enumerate(cuts):
        own = rows & ((verdicts.ratio <= 1) | (verdicts.cut == i))
        values = verdicts.ratios[i] * cut.limit
        if isinstance(cut, ConeCut):
            findings.append(group_finding(cut, values, own, evidence[i]))
        else:
            findings.append(distance_finding(cut, values, own))
    return findings


def distance_finding(cut: Cut, values: Array, rows: Mask) -> Finding:
    """Describe a cut on single rows."""
    reason, test, axis = _WORDS[type(cut)]
    largest = float(values[rows].max())
    return Finding("prune", test, largest, cut.limit, axis, values, cut, rows=rows, reason=reason)


def group_finding(cut: ConeCut, values: Array, rows: Mask, evidence: float) -> Finding:
    """Describe a group, or the nearest miss."""
    axis, reason = "projection", Reason.SHIFTED_GROUP
    if cut.across > abs(cut.along):
        axis, reason = "distance from the centre", Reason.WIDE_GROUP
    elif -cut.across > abs(cut.along):
        axis, reason = "nearness to the group", Reason.TIGHT_GROUP
    return Finding(
        stage="filter",
        test="evidence for a separate group",
        statistic=evidence,
        threshold=1.0,
        axis=f"{axis} (deviations)",
        reason=reason,
        values=values,
        cut=cut,
        rows=rows,
        direction=np.sign(cut.along) * cut.direction if cut.direction.any() else None,
    )
