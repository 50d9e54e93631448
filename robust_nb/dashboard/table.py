"""A sortable, paged table whose rows can be chosen. Only the page on show goes to the browser."""

from collections.abc import Callable, Mapping
from typing import Any

import anywidget
import numpy as np
import traitlets

from robust_nb._types import Index
from robust_nb.charts.script import asset
from robust_nb.charts.tables import Column


class Table(anywidget.AnyWidget):
    """Lists rows of some columns.

    Parameters
    ----------
    on_pick : callable
        Gets a clicked row, and whether the click extends the selection.
    on_act : callable, optional
        Gets the row whose button was pressed.
    page_size : int
    order : (int, bool)
        The column that sorts the rows at first, and whether it descends.
    """

    _esm = asset(__package__, "table.js")
    content = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        on_pick: Callable[[int, bool], None],
        on_act: Callable[[int], None] | None = None,
        *,
        page_size: int,
        order: tuple[int, bool] = (0, False),
    ) -> None:
        super().__init__()
        self._on_pick, self._on_act = on_pick, on_act
        self._page_size, self._order, self._page = page_size, order, 0
        self._columns: list[Column] = []
        self._rows = self._chosen = np.array([], dtype=np.intp)
        self._actions: Mapping[int, str] = {}
        self._caption = ""
        self.on_msg(self._receive)

    def show(
        self,
        columns: list[Column],
        rows: Index,
        caption: str,
        actions: Mapping[int, str] | None = None,
    ) -> None:
        """List `rows`, from the first page. `actions` gives some of them a button."""
        self._columns, self._rows, self._caption = columns, rows, caption
        self._actions = actions or {}
        self._sort()

    def mark(self, rows: Index) -> None:
        """Show which of the listed rows are selected."""
        self._chosen = rows
        self._send_page()

    def _sort(self) -> None:
        column, descending = self._order
        if column < len(self._columns):
            self._rows = self._columns[column].sort(self._rows, descending)
        self._page = 0
        self._send_page()

    def _send_page(self) -> None:
        rows = self._rows[self._page * self._page_size :][: self._page_size]
        cells = zip(*(column.write(rows) for column in self._columns), strict=True)
        chosen = np.isin(rows, self._chosen).tolist()
        order = {self._order[0]: "descending" if self._order[1] else "ascending"}
        self.content = {
            "caption": self._caption,
            "page": self._page,
            "pages": -(-len(self._rows) // self._page_size),
            "columns": [
                {"title": column.title, "numeric": column.numeric, "order": order.get(i, "none")}
                for i, column in enumerate(self._columns)
            ],
            "rows": [
                {"key": key, "cells": line, "chosen": marked, "action": self._actions.get(key)}
                for key, line, marked in zip(rows.tolist(), cells, chosen, strict=True)
            ],
        }

    def _receive(self, _: Any, message: dict[str, Any], buffers: Any) -> None:
        if "sort" in message:
            column = message["sort"]
            again = column == self._order[0]
            self._order = (column, not self._order[1] if again else False)
            self._sort()
        elif "page" in message:
            self._page = message["page"]
            self._send_page()
        elif "pick" in message:
            self._on_pick(message["pick"], message["extend"])
        elif self._on_act is not None:
            self._on_act(message["act"])
