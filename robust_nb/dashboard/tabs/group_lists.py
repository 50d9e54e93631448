"""The tables of groups and clusters, each with a button that overrules the fit."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import numpy as np

from robust_nb._types import Index
from robust_nb.charts.kit import tables
from robust_nb.dashboard.kit.paged_table import NO_ROWS, Action, PagedTable
from robust_nb.results.result import Result

GROUPS_A_PAGE = 5
PUT_BACK, DROP_ALL = Action("keep", "Put back"), Action("drop", "Drop all")


class GroupLists:
    """Lists the rejected groups, the spared ones and the clusters.

    Parameters
    ----------
    select : callable
        Gets a clicked group's rows, and whether they extend the selection.
    force : callable
        Gets rows to refit with, and whether they are to be kept or dropped.
    guard : callable
        Wraps each handler of the user's actions.
    """

    def __init__(
        self,
        select: Callable[[Index, bool], None],
        force: Callable[[Index, bool], None],
        guard: Callable[..., Any],
    ) -> None:
        self._labels: dict[str, Index] = {}

        def table(kind: str, keep: bool) -> PagedTable:
            return PagedTable(
                guard,
                look=f"rn-{kind}",
                page_size=GROUPS_A_PAGE,
                on_pick=lambda i, extend: select(np.flatnonzero(self._labels[kind] == i), extend),
                on_act=lambda i, *_: force(np.flatnonzero(self._labels[kind] == i), keep),
            )

        self.rejected, self.spared = table("rejected", True), table("spared", False)
        self.clusters = table("clusters", False)
        self.widget = widgets.VBox([self.rejected, self.spared, self.clusters])

    def load(self, result: Result, editable: bool) -> None:
        """Show another result. Without its data, a report is not `editable`."""
        groups, clusters = result.groups, result.clusters
        self._labels = {
            "rejected": result.group,
            "spared": result.spared_group,
            "clusters": NO_ROWS if clusters is None else clusters.labels,
        }
        self.rejected.show(
            tables.group_columns(result),
            np.arange(len(groups)),
            "Rejected groups. One that is a real part of your data can be put back.",
            lambda i: [PUT_BACK] * (editable and groups[i].stage != "infinite"),
        )
        self.spared.show(
            tables.group_columns(result, spared=True),
            np.arange(len(result.spared)),
            "Spared groups, which stand apart but were kept. Drop one that you know to be bad.",
            lambda _: [DROP_ALL] * editable,
        )
        count = 0 if clusters is None else len(clusters.weights)
        self.clusters.show(
            tables.cluster_columns(result),
            np.arange(count),
            "Clusters of the kept rows.",
            lambda _: [DROP_ALL] * editable,
        )
