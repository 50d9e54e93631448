"""The table of rows: all of them with the worst first, or just the selection."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.charts.kit import safe
from robust_nb.charts.kit.verdicts import with_flagged_cells
from robust_nb.dashboard.kit.paged_table import NO_ROWS, PagedTable
from robust_nb.dashboard.top.episode_folds import episode_folds
from robust_nb.dashboard.top.row_columns import RowColumns
from robust_nb.results.result import Result
from robust_nb.results.source import Source

# As many as leave room for the findings and a chart in a window 720 pixels high.
ROWS_A_PAGE = 6


class RowList:
    """Decides which rows the table lists and marks.

    Parameters
    ----------
    on_pick : callable
        Gets a clicked row, and whether the click extends the selection.
    on_pick_episode : callable
        The same for a clicked episode, whose rows it gets.
    on_unreadable : callable
        Gets the reason, if the data can no longer be read.
    guard : callable
        Wraps each handler of the user's actions.
    """

    _columns: RowColumns

    def __init__(
        self,
        on_pick: Callable[[int, bool], None],
        on_pick_episode: Callable[[Index, bool], None],
        on_unreadable: Callable[[str], None],
        guard: Callable[..., Any],
    ) -> None:
        self._on_unreadable = on_unreadable
        self._listed = self.worst_first = NO_ROWS
        self._ranks: Array | None = None
        self.table = PagedTable(
            guard,
            look="rn-rows",
            page_size=ROWS_A_PAGE,
            on_pick=on_pick,
            on_pick_fold=on_pick_episode,
            find=lambda rows, query: self._columns.find(rows, query),
        )

    def load(self, result: Result, source: Source) -> None:
        """Take another result, which `repair` then lists at the same place in the table."""
        self._ranks = _ranks(result, self._ranks)
        self.worst_first = np.lexsort(self._ranks)
        self._columns = RowColumns(result, source, self.worst_first, self._on_unreadable)
        self._episodes = episode_folds(result)
        self._width = result.layout.n_features

    def repair(self, written: Mapping[tuple[int, int], float]) -> None:
        """List the rows, with the values that were accepted for some of their cells."""
        self._columns.repair(written)
        self._relist()

    def select(self, rows: Index, relist: bool) -> None:
        """Mark the selected rows, or with `relist` list just them."""
        with self.table.hold_sync():
            if relist and not np.array_equal(rows, self._listed):
                self._listed = rows
                self.table.rewind()
                self._relist()
            # Where the table lists the selection, marking every line would say nothing.
            self.table.mark(NO_ROWS if len(rows) > 1 and relist else rows)

    def _relist(self) -> None:
        rows = self.worst_first
        caption = safe.count(len(rows), "row")
        if len(self._listed):
            rows = rows[np.isin(rows, self._listed)]
            caption = f"{safe.count(len(rows), 'row')} from the selection"
        if 0 < (shown := len(self._columns.features)) < self._width:
            caption += f" with {shown} of {self._width:,} features"
        folds = [] if len(self._listed) else self._episodes
        self.table.show(self._columns.columns, rows, caption, order="the worst first", folds=folds)


def _ranks(result: Result, earlier: Array | None) -> Array:
    """Give two keys that order the rows: those with a fault, the spared and the rest, by score.

    A row whose verdict is forced keeps its `earlier` keys, so that it stays where the user saw it.
    """
    troubled = (result.score > 1) | result.rejected | with_flagged_cells(result)
    ranks = np.array([-result.score, np.select([troubled, result.spared_group >= 0], [0, 1], 2)])
    if earlier is not None and earlier.shape == ranks.shape:
        forced = [*result.options.keep, *result.options.drop]
        ranks[:, forced] = earlier[:, forced]
    return ranks
