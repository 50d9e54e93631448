"""The tables of groups, clusters and samples, and the buttons that overrule verdicts."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import numpy as np

from robust_nb._types import Index
from robust_nb.charts import safe, tables
from robust_nb.dashboard import parts
from robust_nb.dashboard.table import Table
from robust_nb.results.result import Result

SAMPLES_A_PAGE = 8
GROUPS_A_PAGE = 5
BY_SCORE = (2, True)
HOW_TO_SELECT = "Drag over a chart, or click a point or a table row, to select."


class Lists:
    """The three tables, and the line of buttons above that of the samples.

    Parameters
    ----------
    select : callable
        Gets rows to select, and whether the table of samples should list just them.
    force : callable
        Gets rows to refit with, and whether they are to be kept or dropped.
    undo : callable
    guard : callable
        Wraps each handler of the user's actions.
    """

    _result: Result

    def __init__(
        self,
        select: Callable[[Index, bool], None],
        force: Callable[[Index, bool], None],
        undo: Callable[[], None],
        guard: Callable[..., Any],
    ) -> None:
        self._select, self._editable = select, False
        self._selected = self._listed = np.array([], dtype=np.intp)
        self.groups = Table(
            guard(lambda i, extend: self._pick_all(self._in_group(i), extend)),
            guard(lambda i: force(self._in_group(i), True)),
            page_size=GROUPS_A_PAGE,
        )
        self.clusters = Table(
            guard(lambda i, extend: self._pick_all(self._in_cluster(i), extend)),
            guard(lambda i: force(self._in_cluster(i), False)),
            page_size=GROUPS_A_PAGE,
        )
        self.samples = Table(guard(self._pick_one), page_size=SAMPLES_A_PAGE, order=BY_SCORE)
        for table, name in ((self.groups, "groups"), (self.clusters, "clusters")):
            table.add_class(f"rn-{name}")
        self.samples.add_class("rn-samples")
        self._count = parts.markup()
        self._keep = parts.button(
            "Keep", "Refit with the selection kept", guard(lambda: force(self._selected, True))
        )
        self._drop = parts.button(
            "Drop", "Refit with the selection dropped", guard(lambda: force(self._selected, False))
        )
        self._clear = parts.button(
            "Clear", "Select nothing", guard(lambda: select(self._selected[:0], True))
        )
        self._undo = parts.button("Undo", "Go back to the previous report", guard(undo))
        buttons = (self._keep, self._drop, self._clear, self._undo)
        actions = parts.bar(self._count, *buttons, look="rn-shaded rn-actions")
        self.widget = widgets.VBox([self.groups, self.clusters, actions, self.samples])

    def load(self, result: Result, editable: bool, can_undo: bool) -> None:
        """Show another result. Without its data, a report is not `editable`."""
        self._result, self._editable = result, editable
        self._columns = tables.sample_columns(result)
        groups = range(len(result.groups))
        clusters = range(0 if result.clusters is None else len(result.clusters.weights))
        self.groups.show(
            tables.group_columns(result),
            np.array(groups, dtype=np.intp),
            "Rejected groups. One that is a real part of your data can be put back." * bool(groups),
            {i: "Put back" for i in groups if editable and result.groups[i].stage != "infinite"},
        )
        self.clusters.show(
            tables.cluster_columns(result),
            np.array(clusters, dtype=np.intp),
            "",
            {i: "Drop all" for i in clusters if editable},
        )
        self._undo.disabled = not can_undo
        self._relist()
        self.select(self._selected, relist=False)

    def select(self, rows: Index, relist: bool) -> None:
        """Mark the selected rows, and with `relist` list just them."""
        self._selected = rows
        rejected = int(self._result.rejected[rows].sum())
        words = f"{safe.count(len(rows), 'row')} selected: {len(rows) - rejected:,} kept, "
        self._count.value = (
            parts.paragraph(f"{words}{rejected:,} rejected", "rn-count")
            if len(rows)
            else parts.paragraph(HOW_TO_SELECT, "rn-hint")
        )
        self._clear.disabled = not len(rows)
        self._keep.disabled = self._drop.disabled = not (len(rows) and self._editable)
        with self.samples.hold_sync():
            if relist:
                self._listed = rows
                self._relist()
            # Where the table lists the selection, marking every line would say nothing.
            self.samples.mark(rows[:0] if len(rows) > 1 and relist else rows)

    def _relist(self) -> None:
        rows, caption = self._listed, f"{safe.count(len(self._listed), 'row')} from the selection"
        if not len(rows):
            rows = np.flatnonzero(self._result.rejected)
            caption = safe.count(len(rows), "rejected row")
        if not len(rows):
            rows, caption = np.arange(len(self._result.group)), "All rows; none was rejected"
        self.samples.show(self._columns, rows, caption)

    def _in_group(self, group: int) -> Index:
        return np.flatnonzero(self._result.group == group)

    def _in_cluster(self, cluster: int) -> Index:
        clusters = self._result.clusters
        return (
            self._selected[:0] if clusters is None else np.flatnonzero(clusters.labels == cluster)
        )

    def _pick_all(self, rows: Index, extend: bool) -> None:
        self._select(np.union1d(self._selected, rows) if extend else rows, True)

    def _pick_one(self, row: int, extend: bool) -> None:
        rows = np.array([row], dtype=np.intp)
        self._select(np.setxor1d(self._selected, rows) if extend else rows, False)
