"""New samples against a frozen fit: verdicts, distances, p-values and causes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.boundaries import CONTAMINANT, EPISODE, Judged
from robust_nb.core.cells import Cells
from robust_nb.core.filter.reasons import EPISODE_REASONS, Reason
from robust_nb.core.model import Model
from robust_nb.core.monitoring import Monitor
from robust_nb.core.prepare.preparation import Prepared
from robust_nb.core.series.memory import Timeline
from robust_nb.labelled import Table
from robust_nb.labelled.context import Context, align_in_context
from robust_nb.labelled.sample_weights import weight_columns
from robust_nb.pipeline.context_notes import new_context_notes
from robust_nb.pipeline.series import time_columns
from robust_nb.results.result import Explanation, Result
from robust_nb.results.source import explain_row
from robust_nb.rows import Part, as_rows
from robust_nb.rows.base import Work


@dataclass(frozen=True, eq=False)
class NewSamples:
    """Samples that took no part in a fit, in its features and with their context."""

    result: Result
    table: Table
    context: Context

    @classmethod
    def of(cls, result: Result, new: Any, by: Any = None, given: Any = None) -> "NewSamples":
        """Read them. `by` and `given` are needed only for context that `new` does not hold."""
        aside = weight_columns(result.options.sample_weight)
        return cls(result, *align_in_context(result.layout, result.context, new, by, given, aside))

    @cached_property
    def model(self) -> Model:
        """The fit that judges them, with their own episodes. Finding those reads them once."""
        model = self.result.model.for_new_rows()
        if not model.memory:
            return model
        timeline = Timeline(as_rows(self.table.values), self.context.values, model.memory.columns)
        episodes = model.memory.search(timeline, model.preparation)
        if episodes and self.result.options.cells == "repair":
            episodes = episodes.tolerated()
        return replace(model, boundaries=replace(model.boundaries, episodes=episodes))

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on all that was set aside, unknown or extrapolated."""
        baseline = self.result.model.preparation.baseline
        said = new_context_notes(baseline, self.context, self.table.layout) if baseline else ()
        return (*self.table.notes, *said)

    def judge(self, model: Model | None = None) -> Mapping[str, Any]:
        """Give the variables of `RobustReport.apply` as flat arrays, lazy if the data is.

        Samples that were taken from a larger batch are judged by its `model`.
        """
        rows = as_rows(self.table.values)
        # Objects take a pointer a row, but Zarr stores only text of a fixed width.
        kind = object if rows.in_memory else str
        names = np.array([*self.result.layout.feature_names(), ""], dtype=kind)
        work = partial(_explained, model or self.model, self.result.monitor, names)
        return rows.defer(work, self.context.values)

    def charted(self, chance: float) -> Mapping[str, Any]:
        """As `judge`, with any ``drift`` over its limit, and which feature is ``drifting``."""
        rows, monitor = as_rows(self.table.values), self.result.monitor
        names = np.array([*self.result.layout.feature_names(), ""], dtype=str)
        judge = partial(_explained, self.model, monitor, names)
        work = partial(_follow, judge, self.model, monitor, time_columns(self.context), chance)
        return rows.defer(work, self.context.values)

    def explain(self, position: int) -> Explanation:
        """Explain one of them."""
        row = np.asarray(self.table.values[[position]], dtype=np.float64)
        model, context = self.model, self.context.values[[position]]
        rejected = model.apply(row, context).each["rejected"]
        return explain_row(model, row, context, position, rejected=rejected)


def _explained(
    model: Model, monitor: Monitor, names: np.ndarray, block: Array, context: Array
) -> Part:
    preparation, boundaries = model.preparation, model.boundaries
    rows, judged, found = model.judge(block, context)
    p_value = np.empty(len(block))
    for i in np.unique(judged.cluster).tolist():
        own = judged.cluster == i
        p_value[own] = monitor.scores[i].p_value(judged.measure[own])
    p_value[rows.blank], p_value[rows.infinite] = np.nan, 0.0
    cells = Cells(preparation, boundaries, block, context)
    found |= {
        "p_value": p_value,
        "reason": _reasons(monitor, rows, judged, object if names.dtype == object else str),
        "leading_feature": names[np.where(rows.blank, -1, cells.leading_feature)],
        "flagged": cells.flagged,
    }
    if preparation.baseline:
        found["extrapolated"] = preparation.baseline.is_strange(context)
    return Part(found)


def _follow(
    judge: Work,
    model: Model,
    monitor: Monitor,
    columns: Index,
    chance: float,
    block: Array,
    context: Array,
) -> Part:
    """Add the moving average, which starts afresh in each block."""
    part = judge(block, context)
    if monitor.drift:
        rows = model.preparation(np.where(np.isinf(block), np.nan, block), context)
        order = np.lexsort((np.arange(len(block)), *context[:, columns[:1]].T))
        ratios, which = monitor.drift.follow(model.filled(rows)[order], chance)
        back = np.argsort(order)
        part.each |= {"drift": ratios[back], "drifting": model.preparation.used[which[back]]}
    return part


def _reasons(monitor: Monitor, rows: Prepared, judged: Judged, kind: type) -> np.ndarray:
    listed = [reason for reasons in monitor.reasons for reason in reasons]
    first = np.cumsum([0, *map(len, monitor.reasons)])
    others = [*map(str, (*EPISODE_REASONS[::-1], Reason.CONTAMINANT, Reason.INFINITE)), ""]
    cases = [~judged.rejected, rows.infinite, judged.cut == CONTAMINANT, judged.cut <= EPISODE]
    choices: list[Any] = [-1, -2, -3, judged.cut - EPISODE - 4]
    which = np.select(cases, choices, first[judged.cluster] + judged.cut)
    return np.array(listed + others, dtype=kind)[which]
