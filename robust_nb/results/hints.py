"""The likely cause of a bad cell, in words."""

import numpy as np

from robust_nb.core.cells import NO_FEATURE
from robust_nb.labelled import Layout
from robust_nb.labelled.wording import listing
from robust_nb.results.result import Explanation, Result


def hint(slip: float, rivals: list[str]) -> str:
    """Describe the factor by which a cell would fit, and the features that may be wrong instead."""
    parts = []
    if np.isfinite(slip):
        size = abs(slip)
        steps = ["its sign is changed"] if slip < 0 else []
        if size != 1:
            verb = "multiplied" if size > 1 else "divided"
            steps.append(f"it is {verb} by {max(size, 1 / size):,.0f}")
        parts.append(f"fits if {' and '.join(steps)}")
    if rivals:
        parts.append(f"the bad cell could as well be in {listing(rivals)}")
    return "; ".join(parts)


def cell_hints(explanation: Explanation, layout: Layout) -> np.ndarray:
    """Give one hint a feature, empty for most."""
    hints = np.full(len(explanation.flagged), "", dtype=object)
    rivals = layout.feature_names(np.flatnonzero(explanation.rival))
    for j in np.flatnonzero(explanation.flagged):
        hints[j] = hint(explanation.slip[j], rivals)
    return hints.astype(str)


def blame_columns(result: Result) -> dict[str, np.ndarray]:
    """Give each sample's worst cell as columns, empty for the samples that have none."""
    rows, cells, layout = result.blame.rows, result.blame.cells, result.layout
    names, hints = np.full((2, layout.n_samples), "", dtype=object)
    observed, expected = np.full((2, layout.n_samples), np.nan)
    features, which = np.unique(cells.feature, return_inverse=True)
    names[rows] = np.array(layout.feature_names(features), dtype=object)[which]
    observed[rows], expected[rows] = cells.observed, cells.expected
    causes = np.unique(np.c_[np.nan_to_num(cells.slip), cells.rival], axis=0)
    for slip, rival in causes:
        rivals = [] if rival == NO_FEATURE else layout.feature_names([int(rival)])
        same = (np.nan_to_num(cells.slip) == slip) & (cells.rival == rival)
        hints[rows[same]] = hint(slip or np.nan, rivals)
    return {"leading_feature": names, "observed": observed, "expected": expected, "hint": hints}
