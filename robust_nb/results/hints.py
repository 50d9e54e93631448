"""The likely cause of a bad cell or row, in words."""

import numpy as np

from robust_nb._types import Index
from robust_nb.core.cells import NO_FEATURE
from robust_nb.core.levels import NO_LEVEL
from robust_nb.core.mistakes.changes import (
    CHANGES,
    IN_EPISODE,
    NO_READING,
    SWAPPED,
    UNNAMED,
    mistake_names,
)
from robust_nb.labelled.wording import listing, quote
from robust_nb.results.result import Explanation, Result


def hint(change: int, others: list[str]) -> str:
    """Describe a cell's named mistake, and the `others` of its swap or that rival it."""
    if change == SWAPPED:
        return f"fits if it is swapped with {listing(others) if others else 'another cell'}"
    if change <= IN_EPISODE:
        return f"{mistake_names(np.array([change]))[0]}; see report.episodes"
    parts = [f"fits if {CHANGES[change].undoing}"] if change >= 0 else []
    if change == NO_READING:
        parts.append("the zero may stand for no reading")
    if others:
        parts.append(f"the bad cell could as well be in {listing(others)}")
    return "; ".join(parts)


def _label_hint(result: Result, level: int, shows_levels: bool) -> str:
    levels = result.model.boundaries.levels
    assert levels
    covariates = [result.context.covariates[j] for j in levels.columns]
    labels = (
        f"{c.name} = {quote(c.levels[int(code)])}" if shows_levels else f"another {c.name}"
        for c, code in zip(covariates, levels.keys[level], strict=True)
    )
    return f"the sample fits {' and '.join(labels)}"


def cell_hints(explanation: Explanation, result: Result, shows_levels: bool = False) -> np.ndarray:
    """Give one hint a feature, empty for most. Levels may be private, so are named on request."""
    hints, names = np.full(len(explanation.flagged), "", dtype=object), result.layout.feature_names
    swapped: Index = np.flatnonzero(explanation.change == SWAPPED)
    for j in np.flatnonzero(explanation.change != UNNAMED):
        hints[j] = hint(explanation.change[j], names(swapped[swapped != j]) if j in swapped else [])
    if explanation.level != NO_LEVEL:
        hints[explanation.leading] = _label_hint(result, explanation.level, shows_levels)
    elif explanation.rival.any():
        rivals = names(np.flatnonzero(explanation.rival))
        hints[explanation.leading] = hint(explanation.change[explanation.leading], rivals)
    return hints.astype(str)


def blame_columns(result: Result, shows_levels: bool = False) -> dict[str, np.ndarray]:
    """Give each sample's worst cell as columns, empty for the samples that have none."""
    rows, cells, layout = result.blame.rows, result.blame.cells, result.layout
    names, hints = np.full((2, layout.n_samples), "", dtype=object)
    observed, expected = np.full((2, layout.n_samples), np.nan)
    features, which = np.unique(cells.feature, return_inverse=True)
    names[rows] = np.array(layout.feature_names(features), dtype=object)[which]
    observed[rows], expected[rows] = cells.observed, cells.expected
    causes = np.c_[cells.change, cells.rival, cells.level].astype(np.intp)
    causes, which = np.unique(causes, axis=0, return_inverse=True)
    words = [
        _label_hint(result, level, shows_levels)
        if level != NO_LEVEL
        else hint(change, layout.feature_names([rival] if rival != NO_FEATURE else []))
        for change, rival, level in causes.tolist()
    ]
    hints[rows] = np.array(words, dtype=object)[which.ravel()]
    return {"leading_feature": names, "observed": observed, "expected": expected, "hint": hints}
