"""A boundary's cuts as findings for the filter loop, in the words that the trace shows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.boundary import Boundary, Verdicts
from robust_nb.core.filter.cuts import BallCut, ConeCut, Cut, EllipsoidCut, RelationCut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.filter.reasons import Reason

FAR_AXIS = "distance on the judged scales (deviations)"
_WORDS: dict[type, tuple[Reason, str, str]] = {
    BallCut: (Reason.GROSS, "largest distance from the medians", "distance (deviations)"),
    EllipsoidCut: (Reason.FAR, "largest robust distance", FAR_AXIS),
    RelationCut: (Reason.RELATION, "largest breach of an exact relation", "breach (deviations)"),
}
_ODDS_TESTS = {
    Reason.FAR: "highest score of a whole sample",
    Reason.CELL: "highest score of a cell",
}


def findings_of(
    boundary: Boundary,
    verdicts: Verdicts,
    rows: Mask,
    evidence: Mapping[int, float],
    distances: Array,
) -> list[Finding]:
    """Give one finding a test that rejects rows, on the `rows` that it keeps or accounts for.

    `evidence` is that for each group, by the position of its cut.
    """
    findings, mistakes = [], boundary.mistakes

    def seen_by(i: int) -> tuple[Array, Mask]:
        own = rows & ((verdicts.ratio <= 1) | (verdicts.cut == i))
        return verdicts.ratios[i] * boundary.limits[i], own

    for i, cut in enumerate(boundary.cuts):
        if isinstance(cut, ConeCut):
            findings.append(group_finding(cut, *seen_by(i), evidence[i]))
        else:
            findings.append(distance_finding(cut, *seen_by(i)))
    for reason, test in _ODDS_TESTS.items() if np.isfinite(mistakes.limit) else ():
        scores, own = seen_by(len(findings))
        scores = np.where(verdicts.ratio <= 1, verdicts.score * mistakes.limit, scores)
        found = Finding("prune", test, scores[own].max(), mistakes.limit, "score", scores, mistakes)
        findings.append(replace(found, rows=own, reason=reason, distances=distances))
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
