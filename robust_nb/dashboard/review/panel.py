"""The tables in which changes are accepted, declined or typed: by kind, and cell by cell."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd

from robust_nb._types import Index
from robust_nb.charts.kit import safe, tables
from robust_nb.charts.kit.naming import sample_names, short_names
from robust_nb.charts.kit.verdicts import LONGEST_NAME
from robust_nb.core.mistakes.changes import SWAPPED, mistake_names
from robust_nb.dashboard.kit import parts
from robust_nb.dashboard.kit.paged_table import NO_ROWS, Action, Listable, Marked, PagedTable
from robust_nb.dashboard.kit.typed import typed_number, typed_numbers
from robust_nb.dashboard.review.decisions import ACCEPTED, DECLINED, OPEN, TYPED, Review

KINDS_A_PAGE, CELLS_A_PAGE = 4, 8
# With more features than this, as on a grid, one kind of change runs across them.
MOST_KIND_FEATURES = 60
(SWAP,) = mistake_names(np.array([SWAPPED]))
BLANKS = ("missing", "nan", "na", "none")
KEYS = "On a line: A accepts, D declines, T types a value, U undoes, and Enter shows why."


class ReviewPanel:
    """Lists a review's changes.

    Parameters
    ----------
    decide : callable
        Gets places in the review's table, their new state, and any typed value.
    explain : callable
        Gets the row of a clicked change.
    undo : callable
    guard : callable
        Wraps each handler of the user's actions.
    """

    _review: Review

    def __init__(
        self,
        decide: Callable[..., None],
        explain: Callable[[int], None],
        undo: Callable[[], None],
        guard: Callable[..., Any],
    ) -> None:
        self._decide, self._explain = decide, explain
        self._shown: tuple[Any, int] | None = None
        self._kind: int | None = None
        table = partial(PagedTable, guard, on_undo=undo)
        self.kinds = table(
            look="rn-kinds",
            page_size=KINDS_A_PAGE,
            on_pick=self._pick_kind,
            on_act=lambda kind, state, typed: self._act(self._of_kind(kind, state), state, typed),
        )
        self.cells = table(
            look="rn-changes",
            page_size=CELLS_A_PAGE,
            on_pick=self._pick_cell,
            on_act=lambda place, state, typed: self._act(np.array([place]), state, typed),
            find=self._find,
        )
        self._words = parts.markup()
        self.buttons = {
            state: parts.button("", tip, guard(partial(self._act_on_all, state)))
            for state, tip in ((ACCEPTED, "Accept every open change"), (DECLINED, "Decline them"))
        }
        self._keys = parts.markup(parts.paragraph(KEYS, "rn-faint rn-keys"))
        top = parts.bar(self._words, *self.buttons.values(), look="rn-tally")
        self.widget = widgets.VBox([top, self.kinds, self.cells, self._keys])

    def load(self, review: Review, worst_first: Index) -> None:
        """Show a review. While it lists the same changes, every line stays in its place."""
        self._review, table = review, review.table
        renumbered = self._shown != (review.proposals, len(table))
        if renumbered:
            self._shown, self._kind = (review.proposals, len(table)), None
            self._arrange(worst_first)
        self._open = (table.state == OPEN).to_numpy()
        self._words.value = parts.paragraph(_tally(review), "")
        left = int(self._open.sum())
        for button, verb in zip(self.buttons.values(), ("Accept", "Decline"), strict=True):
            button.description = f"{verb} {'all' if left == len(table) else 'the other'} {left:,}"
            parts.show(button, left > 0)
        parts.show(self._keys, len(table) > 0)
        parts.show(self.cells, len(table) > 0)
        # A list of kinds with one cell each would only repeat the list of cells.
        kinds = np.arange(len(self._sizes) if len(self._sizes) < len(table) else 0)
        caption = "By kind. Click one to list only its cells."
        self.kinds.show(
            self._kind_columns(), kinds, caption, self._kind_actions, renumbered=renumbered
        )
        self._list_cells(renumbered)
        if renumbered:
            self.kinds.mark(NO_ROWS)
            self.cells.mark(NO_ROWS)

    def _arrange(self, worst_first: Index) -> None:
        """Put the largest kinds first, and the surest cells."""
        table, layout = self._review.table, self._review.source.result.layout
        features, which = np.unique(table.column, return_inverse=True)
        self._names = np.array(short_names(layout, features, LONGEST_NAME), dtype=object)[which]
        # Swaps form one kind across all columns, so that one button accepts both cells of each.
        across = (table.reason == SWAP) | (layout.n_features > MOST_KIND_FEATURES)
        keys = [table.reason, table.column.mask(across, -1)]
        kinds = table.groupby(keys, sort=False).ngroup().to_numpy(dtype=np.intp)
        self._kinds = np.argsort(np.argsort(-np.bincount(kinds), kind="stable"))[kinds]
        self._sizes = np.bincount(self._kinds)
        turn = np.argsort(worst_first)[table.row.to_numpy()]
        self._order = np.lexsort((turn, -table.probability.fillna(0).to_numpy()))

    def _kind_columns(self) -> list[Listable]:
        table = self._review.table
        first = self._order[np.unique(self._kinds[self._order], return_index=True)[1]]
        widths = table.column.groupby(self._kinds).nunique()
        names = [
            f"{n:,} columns" if n > 1 else self._names[i]
            for i, n in zip(first, widths, strict=True)
        ]
        examples = [f"{_value(table.old[i])} → {_value(table.new[i])}" for i in first]
        decided = self._sizes - np.bincount(self._kinds, self._open, len(self._sizes)).astype(int)
        return [
            tables.words("Column", names),
            tables.words("Reason", table.reason.to_numpy()[first]),
            tables.words("Such as", examples),
            tables.counts("Cells", self._sizes),
            tables.counts("Decided", decided),
        ]

    def _kind_actions(self, kind: int) -> list[Action]:
        if not (left := len(self._of_kind(kind, ACCEPTED))):
            return [Action(OPEN, f"Reopen {self._sizes[kind]:,}")]
        return [
            Action(ACCEPTED, f"Accept {left:,}", key="a"),
            Action(DECLINED, f"Decline {left:,}", key="d"),
            Action(TYPED, f"Set {left:,} to…", key="t", entry=True),
        ]

    def _list_cells(self, renumbered: bool) -> None:
        table, layout = self._review.table, self._review.source.result.layout
        rows, states = table.row.to_numpy(), table.state.to_numpy()

        def marked(texts: Callable[[int], str], places: Index) -> list[Any]:
            return [Marked(text=texts(i), look=f"rn-{states[i]}", hint="") for i in places]

        self._columns = [
            tables.Column(
                "Sample", layout.sample_index[rows], lambda i: sample_names(layout, rows[i])
            ),
            tables.words("Column", self._names),
            tables.column("Old", table.old, _value),
            tables.Column(
                "New", pd.Index(table.value), partial(marked, lambda i: _value(table.value[i]))
            ),
            tables.words("Reason", table.reason),
            tables.column("Probability", table.probability, _chance),
            tables.words("Decision", states),
        ]
        listed, caption = self._order, safe.count(len(table), "change")
        if self._kind is not None:
            listed = listed[self._kinds[listed] == self._kind]
            caption = f"{safe.count(len(listed), 'change')} of the chosen kind"
        actions = partial(_cell_actions, states)
        self.cells.show(self._columns, listed, caption, actions, "the surest first", renumbered)

    def _find(self, places: Index, query: str) -> Index:
        label, name, old, _, reason, _, state = self._columns
        query, numbers = query.casefold(), {_value(n) for n in typed_numbers(query)}
        texts = zip(*(each.write(places) for each in (label, name, reason, state)), strict=True)
        worded = [any(query in text.casefold() for text in line) for line in texts]
        values = zip(old.write(places), self._review.table.value.to_numpy()[places], strict=True)
        valued = [not numbers.isdisjoint((before, _value(after))) for before, after in values]
        return np.asarray(places[np.logical_or(worded, valued).astype(bool)])

    def _of_kind(self, kind: int, state: str) -> Index:
        """Give the places that a kind's button moves to `state`. Decided ones can only reopen."""
        return np.flatnonzero((self._kinds == kind) & (self._open != (state == OPEN)))

    def _pick_kind(self, kind: int, extend: bool) -> None:
        self._kind = None if kind == self._kind else kind
        self.kinds.mark(np.array([] if self._kind is None else [kind], dtype=np.intp))
        self.cells.rewind()
        self._list_cells(False)

    def _pick_cell(self, place: int, extend: bool) -> None:
        self.cells.mark(np.array([place]))
        self._explain(int(self._review.table.row[place]))

    def _act_on_all(self, state: str) -> None:
        self._act(np.flatnonzero(self._open), state, "")

    def _act(self, places: Index, state: str, typed: str) -> None:
        blank = state != TYPED or typed.strip().casefold() in BLANKS
        value = np.nan if blank else typed_number(typed, 'Type a number, or "missing"')
        self._decide(places, state, value)


def _cell_actions(states: np.ndarray, place: int) -> list[Action]:
    return [
        Action(ACCEPTED, "Accept", key="a", pressed=states[place] == ACCEPTED),
        Action(DECLINED, "Decline", key="d", pressed=states[place] == DECLINED),
        Action(TYPED, "Set to…", key="t", entry=True),
    ]


def _tally(review: Review) -> str:
    if review.table.empty:
        left = " A repair leaves the marked cells, since they may be true values."
        return f"No change is proposed.{left * review.proposals.possible}"
    if not (changed := len(review.written)):
        return "No cell changes until you accept it."
    return f"dashboard.repaired has {safe.count(changed, 'changed cell')}. Your own data has none."


def _value(value: float) -> str:
    return "missing" if np.isnan(value) else safe.reading(value)


def _chance(probability: float) -> str:
    if np.isnan(probability):
        return tables.NOTHING
    return "over 99%" if 0.99 < probability < 1 else f"{probability:.0%}"
