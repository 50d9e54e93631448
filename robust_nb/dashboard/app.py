"""The dashboard: one report and one selection, which all its parts follow."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import ipywidgets as widgets
import numpy as np
import pandas as pd
import traitlets
from IPython.display import display

from robust_nb._types import Index
from robust_nb.dashboard import still
from robust_nb.dashboard.code.call import python_call
from robust_nb.dashboard.code.code_box import CodeBox
from robust_nb.dashboard.code.repair_call import repair_call
from robust_nb.dashboard.kit import parts
from robust_nb.dashboard.kit.paged_table import NO_ROWS
from robust_nb.dashboard.review import writing
from robust_nb.dashboard.review.decisions import ACCEPTED, DECLINED, TYPED, Proposals, Review
from robust_nb.dashboard.review.panel import ReviewPanel
from robust_nb.dashboard.settings.form import Settings
from robust_nb.dashboard.state import overrule
from robust_nb.dashboard.state.history import History
from robust_nb.dashboard.state.refitting import Refitter
from robust_nb.dashboard.tabs.group_lists import GroupLists
from robust_nb.dashboard.tabs.views import Views
from robust_nb.dashboard.top.actions import Actions
from robust_nb.dashboard.top.advice import AdviceButtons, with_pending_codes
from robust_nb.dashboard.top.header import Header
from robust_nb.dashboard.top.row_list import RowList
from robust_nb.results.result import Result
from robust_nb.results.source import Source
from robust_nb.results.summary import headline

_OPENED: WeakValueDictionary[str, "Dashboard"] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class _Picked:
    """A selection made in the dashboard. It has positions, since labels may repeat."""

    rows: Index
    relist: bool = True
    brushed: bool = False


class Dashboard(widgets.VBox):
    """See what a report found, in which rows and cells and why, and overrule it.

    Make one with ``report.dashboard()``. `keep`, `drop` and `refit` work in the background, as
    the buttons do; `wait` gives their result. `accept` and `decline` decide on single cells, and
    `repaired` is the table that results.

    Attributes
    ----------
    report : RobustReport
        The report on show. Observe it with ``dashboard.observe(handler, "report")``.
    selection : list
        The labels of the selected samples. Set it to labels or a boolean mask, or observe it.
    error : Exception or None
        Why the last action failed.
    """

    report = traitlets.Any(read_only=True)
    selection = traitlets.Any([])
    error = traitlets.Any(read_only=True)

    def __init__(
        self,
        report: Any,
        result_of: Callable[[Any], Result],
        source_of: Callable[[Any], Source],
        refit: Callable[..., Any],
    ) -> None:
        super().__init__(_dom_classes=["rn-dashboard"])
        self._result_of, self._source_of = result_of, source_of
        self._origin, self._history, self._rows = report, History(report), NO_ROWS
        self._overruler = overrule.Overruler()
        # Refits finish in their own thread, while the user's actions arrive in the kernel's.
        self._lock = threading.RLock()
        self._refitter = Refitter(
            refit,
            self._lock,
            on_progress=lambda progress: self._actions.run(progress),
            on_report=self._guard(self._advance),
            on_error=self._rest,
        )
        self._key, self._frame = secrets.token_hex(4), self
        _OPENED[self._key] = self
        self._build()

    def _build(self) -> None:
        guard = self._guard
        handlers = {
            "Cancel": self.cancel,
            "Keep": self.keep,
            "Drop": self.drop,
            "Clear": lambda: self._pick(NO_ROWS),
            "Undo": self.undo,
            "Redo": self.redo,
        }
        self._actions = Actions({name: guard(handler) for name, handler in handlers.items()})
        self._header = Header(AdviceButtons(self._follow, self._open_tab, guard))
        self._settings = Settings(self.refit, guard)
        self._list = RowList(self._pick_row, self._pick_group, self._actions.say, guard)
        self._groups = GroupLists(self._pick_group, self._force, guard)
        self._changes = ReviewPanel(self._decide, self._pick_change, self.undo, guard)
        self._views: Views = Views(
            lambda rows, brushed: self._pick(rows, brushed=brushed),
            guard,
            changes=self._changes.widget,
            list_changes=self._list_changes,
            groups=self._groups.widget,
            settings=self._settings.widget,
            code=CodeBox(lambda: self.code),
            scale=self._settings.controls["scale"],
        )
        self._show()
        cover = parts.markup(still.cover_html(self._key))
        parts.show(cover, False)
        top = (self._header.widget, self._list.table, self._actions.widget)
        self.children = (*top, self._views.widget, cover)

    @staticmethod
    def reopen(key: str | None = None) -> "Dashboard":
        """Show a dashboard of this kernel again, after a reload of the browser has lost it.

        It is the same object, with all its decisions. The static summary that took the dashboard's
        place shows its `key`. The default is the latest dashboard.
        """
        if (board := _OPENED.get(key or next(reversed(list(_OPENED)), ""))) is None:
            raise ValueError(
                "This kernel has no such dashboard, so it was restarted or another was started. "
                "Run the notebook again."
            )
        with board._lock:
            # The browser may have lost every widget that it was sent, so it gets new ones.
            board._build()
            board._pick(board._rows)
            board._frame = widgets.VBox(board.children, _dom_classes=["rn-dashboard"])
        return board

    @property
    def changes(self) -> pd.DataFrame:
        """The rows of ``report.changes()``, each with its ``decision``.

        That is ``"open"``, ``"accepted"``, ``"typed"`` or ``"declined"``. For one that was accepted
        or typed, ``new`` is the value in `repaired`.
        """
        self._source.require("dashboard.changes")
        return self._review.labelled()

    @property
    def repaired(self) -> Any:
        """A copy of the data, in its own type and with every sample, with the accepted changes."""
        review = self._review
        review.source.current("dashboard.repaired")
        return writing.written(review.source.data, review.source.result.layout, review.written)

    @property
    def selected_positions(self) -> Index:
        """The positions of the selected samples, for labels that repeat."""
        return self._rows.copy()

    @property
    def code(self) -> str:
        """The Python that reproduces `report` and `repaired`, in terms of the notebook's variables.

        Outside a notebook, it calls the data ``data``, any feature weights ``weights``, and a
        ``by``, ``given`` or ``sample_weight`` that was passed as an array by that name.
        """
        origin = self._origin
        fit = python_call(self._result, self._source.data, origin, self._result_of(origin))
        return "\n".join([fit, *repair_call(self._review)])

    @property
    def busy(self) -> bool:
        """Whether a refit is running."""
        return self._refitter.busy

    def keep(self, labels: Any = None) -> None:
        """Refit with some samples kept: by default the selection, else labels or a mask."""
        self._force(self._rows if labels is None else self._result.layout.positions(labels), True)

    def drop(self, labels: Any = None) -> None:
        """Refit with some samples dropped: by default the selection, else labels or a mask."""
        self._force(self._rows if labels is None else self._result.layout.positions(labels), False)

    def accept(self, only: Any = None, value: float | None = None) -> None:
        """Accept some of the `changes`: by default all that are open.

        Parameters
        ----------
        only : list of (label, feature) pairs, rows of `changes`, or boolean mask, optional
        value : float, optional
            Write this in place of the proposed values. NaN makes the cells missing.
        """
        with self._lock:
            state, new = (ACCEPTED, np.nan) if value is None else (TYPED, float(value))
            self._decide(self._review.find(only), state, new)

    def decline(self, only: Any = None) -> None:
        """Leave some cells as they are: by default those of all open `changes`. See `accept`."""
        with self._lock:
            self._decide(self._review.find(only), DECLINED, np.nan)

    def refit(self, **options: Any) -> None:
        """Refit with other options of `RobustReport`. Forced verdicts stay."""
        if verdicts := sorted(set(options) & {"keep", "drop"}):
            raise TypeError(
                f"{verdicts[0]}= is not an option here. Call dashboard.{verdicts[0]}()."
            )
        with self._lock:
            self._start(overrule.forced(self._result, self._refitter.pending) | options)

    def cancel(self) -> None:
        """Abandon the running refit."""
        with self._lock:
            self._refitter.cancel()
            self._rest()

    def undo(self) -> None:
        """Take back the last change, if there is one, even while its refit runs."""
        with self._lock:
            if self.busy and len(self._history.present.batches) <= self._decided_at_request:
                self._refitter.withdraw(self.report)
                if not self.busy:
                    self._rest()
            elif self._history.past:
                self._history.undo()
                self._show_step()

    def redo(self) -> None:
        """Make the change again that `undo` took back, unless another was made since."""
        with self._lock:
            if self._history.future and not self.busy:
                self._history.redo()
                self._show_step()

    def wait(self, timeout: float | None = None) -> Any:
        """Wait for the running refit and return `report`. If the refit failed, raise its error."""
        self._refitter.wait(timeout)
        if self.error is not None:
            raise self.error
        return self.report

    def __repr__(self) -> str:
        return f"Dashboard: {headline(self._result)}"

    def _ipython_display_(self) -> None:
        # Two outputs, since JupyterLab prefers even a dead widget to a picture in the same one.
        display(self._frame._repr_mimebundle_(), raw=True)
        html = still.still_html(self._result, self._key)
        display({"text/html": html, "text/plain": repr(self)}, raw=True)

    @property
    def _result(self) -> Result:
        return self._result_of(self.report)

    @property
    def _source(self) -> Source:
        return self._source_of(self.report)

    @traitlets.validate("selection")
    def _select(self, proposal: Any) -> list[Any]:
        """Show a selection and give its labels.

        This is a validator and not an observer, because selecting another row with the same label
        leaves the trait unchanged and would not notify an observer.
        """
        picked, layout = proposal.value, self._result.layout
        if not isinstance(picked, _Picked):
            picked = _Picked(NO_ROWS if picked is None else layout.positions(picked))
        with self._lock:
            self._rows = picked.rows
            self._list.select(picked.rows, picked.relist)
            self._actions.select(self._result, picked.rows, self._source.available)
            self._views.select(picked.rows, picked.brushed)
        return list(layout.sample_index[picked.rows].tolist())

    def _pick(self, rows: Index, relist: bool = True, brushed: bool = False) -> None:
        self.selection = _Picked(rows, relist, brushed)

    def _pick_row(self, row: int, extend: bool) -> None:
        rows = np.array([row], dtype=np.intp)
        self._pick(np.setxor1d(self._rows, rows) if extend else rows, relist=False)
        self._views.explain()

    def _pick_change(self, row: int) -> None:
        # Do not relist: the table of rows would shrink, and move the review's buttons under the
        # pointer.
        self._pick(np.array([row], dtype=np.intp), relist=False)

    def _pick_group(self, rows: Index, extend: bool) -> None:
        self._pick(np.union1d(self._rows, rows) if extend else rows)

    def _open_tab(self, name: str) -> None:
        self._views.tab.value = name

    def _follow(self, **options: Any) -> None:
        self.refit(**with_pending_codes(options, self._refitter.pending))

    def _decide(self, places: Index, state: str, value: float) -> None:
        review = self._review
        if state == TYPED and len(places):
            rows, columns = review.table[["row", "column"]].to_numpy()[places].T
            writing.check_held(self._source.data, self._result.layout, rows, columns, value)
        if batch := review.deciding(places, state, value):
            self._history.decided(batch)
            self._show_step()

    def _list_changes(self) -> None:
        self._changes.load(self._review, self._list.worst_first)
        self._header.advice.load(self._review)

    def _force(self, rows: Index, keep: bool) -> None:
        if not len(rows):
            raise ValueError("No sample is selected. Set dashboard.selection, or pass labels.")
        with self._lock:
            if options := self._overruler.options(self._result, self._refitter.pending, rows, keep):
                self._start(options)

    def _start(self, options: dict[str, Any]) -> None:
        self.set_trait("error", None)
        self._decided_at_request = len(self._history.present.batches)
        self._actions.run()
        self._refitter.start(self.report, options)

    def _advance(self, report: Any) -> None:
        self._history.refitted(report)
        self._show()

    def _show_step(self) -> None:
        """Show the history's current step. If the report is the same, redraw only the review."""
        if self._history.present.report is not self.report:
            self._show()
            return
        self._show_review(self._review.proposals)
        self._views.refresh()
        if not self.busy:
            self._actions.rest("", bool(self._history.past), bool(self._history.future))
            self.set_trait("error", None)

    def _show_review(self, proposals: Proposals) -> None:
        self._review = Review(proposals, self._history.present.decisions)
        self._list.repair(self._review.written)
        self._header.advice.load(self._review)

    def _show(self) -> None:
        # Observers of `report` run last, when every part agrees with it.
        with self.hold_trait_notifications():
            self.set_trait("report", self._history.present.report)
            result, source = self._result, self._source
            self._rest()
            self._header.load(result)
            self._list.load(result, source)
            self._show_review(Proposals(source))
            self._actions.select(result, self._rows, source.available)
            self._groups.load(result, source.available)
            self._views.load(result, source, self._list.worst_first)

    def _rest(self, error: Exception | None = None) -> None:
        """Make the controls agree with the report on show, and say what went wrong, if anything."""
        self._settings.reflect(self._source)
        message = f"That did not work, so nothing has changed. {str(error) or repr(error)}"
        history = self._history
        self._actions.rest(message if error else "", bool(history.past), bool(history.future))
        self.set_trait("error", error)

    def _guard(self, handler: Callable[..., Any]) -> Callable[..., None]:
        """Make a handler show its exception, which a notebook would otherwise hide in its log."""

        def guarded(*args: Any, **kwargs: Any) -> None:
            with self._lock:
                try:
                    handler(*args, **kwargs)
                except Exception as error:
                    self._refitter.cancel()
                    self._rest(error)

        return guarded
