"""A table to search, sort, page and pick from. Only the page on show goes to the browser."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol, TypedDict

import anywidget
import numpy as np
import traitlets

from robust_nb._types import Index
from robust_nb.charts.display.script import asset

NO_ROWS: Index = np.array([], dtype=np.intp)


class Marked(TypedDict):
    """The text of a cell that stands out, with its style class and its tooltip."""

    text: str
    look: str
    hint: str


@dataclass(frozen=True)
class Action:
    """A row's button, or with `entry` its box to type in. On the row, `key` stands for it."""

    name: str
    label: str
    key: str = ""
    entry: bool = False
    pressed: bool | None = None


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows that one line stands for, with its `label` and a `text` across the other columns."""

    rows: Index
    label: str
    text: str


class Listable(Protocol):
    """What the table needs of a column."""

    @property
    def title(self) -> str:
        """The heading."""

    @property
    def numeric(self) -> bool:
        """Whether the cells align on the right."""

    @property
    def write(self) -> Callable[[Index], Sequence[str | Marked]]:
        """Give the cells of some rows."""

    def sort(self, rows: Index, descending: bool) -> Index:
        """Order rows by this column."""


class PagedTable(anywidget.AnyWidget):
    """Lists rows of some columns, and keeps its search, order and page when they are replaced.

    Parameters
    ----------
    guard : callable
        Wraps the handler of the user's actions.
    page_size : int
    on_pick : callable, optional
        Gets a clicked row, and whether the click extends the selection.
    on_pick_fold : callable, optional
        The same for a clicked fold, whose rows it gets.
    on_act : callable, optional
        Gets a row, the name of the action that was taken on it, and any text that was typed.
    on_undo : callable, optional
        Answers the key U on a row.
    find : callable, optional
        Gives those of some rows that match a text. With it, the table has a search box.
    """

    _esm = asset(__package__, "paged_table.js")
    content = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        guard: Callable[..., Any],
        *,
        look: str,
        page_size: int,
        on_pick: Callable[[int, bool], None] | None = None,
        on_pick_fold: Callable[[Index, bool], None] | None = None,
        on_act: Callable[[int, str, str], None] | None = None,
        on_undo: Callable[[], None] | None = None,
        find: Callable[[Index, str], Index] | None = None,
    ) -> None:
        super().__init__(_dom_classes=[look])
        self._on_pick, self._on_act, self._on_undo, self._find = on_pick, on_act, on_undo, find
        self._on_pick_fold = on_pick_fold
        self._folds: Sequence[Fold] = ()
        self._page_size, self._page, self._serial = page_size, 0, 0
        self._sorter: int | None = None
        self._descending, self._query, self._caption, self._order = False, "", "", ""
        self._columns: Sequence[Listable] = ()
        self._given = self._rows = self._chosen = NO_ROWS
        self._actions: Callable[[int], list[Action]] | None = None
        self.on_msg(guard(lambda _, message, buffers: self.receive(message)))

    def show(
        self,
        columns: Sequence[Listable],
        rows: Index,
        caption: str = "",
        actions: Callable[[int], list[Action]] | None = None,
        order: str = "",
        renumbered: bool = True,
        folds: Sequence[Fold] = (),
    ) -> None:
        """List `rows`, in their own `order` until a heading is clicked. Some may have `actions`.

        Each of the `folds` stands where its first row would, until the table is sorted or searched.
        Clicks that the browser sent before this call are ignored if the rows were `renumbered`.
        """
        if self._sorter is not None:
            old = self._sorter
            same = [i for i, c in enumerate(columns) if c.title == self._columns[old].title]
            self._sorter = min(same, key=lambda i: abs(i - old), default=None)
        self._columns, self._given, self._caption = columns, rows, caption
        self._actions, self._order, self._folds = actions, order, folds
        self._serial += renumbered
        self._arrange()

    def rewind(self) -> None:
        """Forget the page and the search, before other rows are shown."""
        self._page, self._query = 0, ""

    def mark(self, rows: Index) -> None:
        """Show which of the listed rows are selected."""
        self._chosen = rows
        self._send_page()

    def receive(self, message: dict[str, Any]) -> None:
        """Answer the browser."""
        match message:
            case {"search": query}:
                self._query, self._page = query, 0
                self._arrange()
            case {"page": page}:
                self._page = page
                self._send_page()
            case {"serial": serial} if serial != self._serial:
                # The user aimed at rows or columns that have since been numbered anew.
                pass
            case {"sort": column}:
                self._turn(column)
            case {"pick": key, "extend": extend} if key < 0 and self._on_pick_fold:
                self._on_pick_fold(self._folds[~key].rows, extend)
            case {"pick": row, "extend": extend} if self._on_pick:
                self._on_pick(row, extend)
            case {"act": row} if self._on_act:
                self._on_act(row, message.get("name", ""), message.get("typed", ""))
            case {"undo": True} if self._on_undo:
                self._on_undo()

    def _turn(self, column: int) -> None:
        """Go from ascending to descending, and from there back to the given order."""
        again = column == self._sorter
        self._sorter = None if again and self._descending else column
        self._descending, self._page = again, 0
        self._arrange()

    def _arrange(self) -> None:
        rows = self._given
        if self._sorter is not None:
            rows = self._columns[self._sorter].sort(rows, self._descending)
        if self._find and self._query.strip():
            rows = self._find(rows, self._query.strip())
        elif self._folds and self._sorter is None:
            rows = _folded(rows, self._folds)
        self._rows = rows
        self._send_page()

    def _send_page(self) -> None:
        pages = -(-len(self._rows) // self._page_size)
        self._page = max(min(self._page, pages - 1), 0)
        rows = self._rows[self._page * self._page_size :][: self._page_size]
        single = zip(*(column.write(rows[rows >= 0]) for column in self._columns), strict=True)
        folds = {key: self._folds[~key] for key in rows[rows < 0].tolist()}
        cells = [
            (folds[key].label, folds[key].text) if key < 0 else next(single)
            for key in rows.tolist()
        ]
        chosen = np.isin(rows, self._chosen).tolist()
        order = {self._sorter: "descending" if self._descending else "ascending"}
        found = f"{len(self._rows):,} found among " if self._query.strip() else ""
        by = self._order if self._sorter is None else f"by {self._columns[self._sorter].title}"

        def actions(row: int) -> list[dict[str, Any]]:
            return [asdict(action) for action in self._actions(row)] if self._actions else []

        self.content = {
            "serial": self._serial,
            "caption": found
            + self._caption
            + f", {by}" * bool(self._order and len(self._rows) > 1),
            "query": self._query if self._find else None,
            "pickable": self._on_pick is not None,
            "undoable": self._on_undo is not None,
            "page": self._page,
            "pages": pages,
            "columns": [
                {"title": column.title, "numeric": column.numeric, "order": order.get(i, "none")}
                for i, column in enumerate(self._columns)
            ],
            "rows": [
                {"key": key, "cells": line, "chosen": marked, "actions": actions(key)}
                for key, line, marked in zip(rows.tolist(), cells, chosen, strict=True)
            ],
        }


def _folded(rows: Index, folds: Sequence[Fold]) -> Index:
    """Replace the rows of fold i by one negative key, ``~i``, at the place of the first."""
    places = np.empty(rows.max() + 1, dtype=np.intp)
    places[rows] = np.arange(len(rows))
    firsts = np.array([places[fold.rows].min() for fold in folds])
    single = ~np.isin(rows, np.concatenate([fold.rows for fold in folds]))
    keys = np.r_[rows[single], ~np.arange(len(folds))]
    return keys[np.argsort(np.r_[np.flatnonzero(single), firsts], kind="stable")]
