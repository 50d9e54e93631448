"""The buttons that answer "what now?": the fit's own advice, and the offer of a repair."""

from collections.abc import Callable
from typing import Any

import anywidget
import numpy as np
import traitlets

from robust_nb.charts.display.script import asset
from robust_nb.charts.kit import safe
from robust_nb.core.filter.boundary import CellRule
from robust_nb.results.result import Advice, Result

# A row with more than this share of its cells flagged is bad as a whole, and beyond repair.
MOST_FLAGGED = 0.5
WHAT_A_REPAIR_DOES = (
    "Keep the rows whose only fault is a marked cell. The estimates ignore those cells, and "
    "report.repair() puts the expected values in their place."
)
REVIEW = Advice(
    "These rows stand apart, but were kept. Drop a group if you know it to be bad.",
    "Review the spared rows",
)


class AdviceButtons(anywidget.AnyWidget):
    """A button for each advised action.

    Parameters
    ----------
    refit : callable
        Gets the changed options as keywords.
    review : callable
        Shows the spared groups.
    guard : callable
        Wraps the handler of the user's actions.
    """

    _esm = asset(__package__, "advice.js")
    offers = traitlets.List[dict[str, str]]().tag(sync=True)

    def __init__(
        self, refit: Callable[..., None], review: Callable[[], None], guard: Callable[..., Any]
    ) -> None:
        super().__init__()
        self._refit, self._review = refit, review
        self._advice: dict[str, Advice] = {}
        self.on_msg(guard(lambda _, message, buffers: self._follow(message["label"])))

    def load(self, result: Result, editable: bool) -> None:
        """Show the advice on another result. Without its data, a report is not `editable`."""
        self._advice = {a.label: a for a in _actions(result) if editable or a is REVIEW}
        self.offers = [{"label": a.label, "sentence": a.sentence} for a in self._advice.values()]

    def _follow(self, label: str) -> None:
        advice = self._advice.get(label)
        if advice is REVIEW:
            self._review()
        elif advice is not None:
            self._refit(**advice.changes)


def _actions(result: Result) -> list[Advice]:
    """Give the actions. A context may explain the other findings, so it leads."""
    actions = [advice for advice in result.advice if advice.label]
    if count := _repairable(result):
        label = f"Repair the cells of {safe.count(count, 'row')}"
        actions.append(Advice(WHAT_A_REPAIR_DOES, label, {"cells": "repair"}))
    if result.spared:
        actions.append(REVIEW)
    # Scaling changes no verdict, so it comes last.
    return sorted(actions, key=lambda a: ("scale" in a.changes, not {"by", "given"} & {*a.changes}))


def _repairable(result: Result) -> int:
    """Count the rows that the fit rejected with a few flagged cells."""
    rows, cells, model = result.blame.rows, result.blame.cells, result.model
    if not any(boundary.cell_rule is CellRule.REJECT for boundary in model.boundaries.each):
        return 0
    few = (cells.flagged > 0) & (cells.flagged <= MOST_FLAGGED * result.layout.n_features)
    by_fit = result.rejected[rows] & ~np.isin(rows, result.options.drop)
    # A code counts as missing already, and an infinite cell always rejects its row.
    reading = np.isfinite(cells.observed) & ~np.isin(cells.observed, model.preparation.codes.values)
    return int(np.sum(few & by_fit & reading))
