"""The dashboard: one report and one selection, which all its parts follow."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets
import numpy as np
import traitlets
from IPython.display import display

from robust_nb._types import Index
from robust_nb.dashboard import still
from robust_nb.dashboard.code.call import python_call
from robust_nb.dashboard.code.code_box import CodeBox
from robust_nb.dashboard.kit import parts
from robust_nb.dashboard.kit.paged_table import NO_ROWS
from robust_nb.dashboard.settings.form import Settings
from robust_nb.dashboard.state import overrule
from robust_nb.dashboard.state.history import History
from robust_nb.dashboard.state.refitting import Refitter
from robust_nb.dashboard.tabs.group_lists import GroupLists
from robust_nb.dashboard.tabs.views import Views
from robust_nb.dashboard.top.actions import Actions
from robust_nb.dashboard.top.advice import AdviceButtons
from robust_nb.dashboard.top.header import Header
from robust_nb.dashboard.top.row_list import RowList
from robust_nb.results.result import Result
from robust_nb.results.source import Source
from robust_nb.results.summary import headline


@dataclass(frozen=True, eq=False)
class _Picked:
    """A selection made in the dashboard. It has positions, since labels may repeat."""

    rows: Index
    relist: bool = True
    brushed: bool = False


class Dashboard(widgets.VBox):
    """See what a report found, in which rows and cells and why, and overrule it.

    Make one with ``report.dashboard()``. `keep`, `drop` and `refit` work in the background, as
    the buttons do; `wait` gives their result.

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
        self._refitter = Refitter(
            refit,
            self._lock,
            on_progress=self._actions.run,
            on_report=guard(self._advance),
            on_error=self._rest,
        )
        self._header = Header(AdviceButtons(self.refit, lambda: self._views.show_groups(), guard))
        self._settings = Settings(self.refit, guard)
        self._list = RowList(self._pick_row, self._actions.say, guard)
        self._groups = GroupLists(self._pick_group, self._force, guard)
        self._views: Views = Views(
            lambda rows, brushed: self._pick(rows, brushed=brushed),
            guard,
            groups=self._groups.widget,
            settings=self._settings.widget,
            code=CodeBox(lambda: self.code),
            scale=self._settings.controls["scale"],
        )
        self._show()
        cover = parts.markup(still.cover_html(self.model_id))
        parts.show(cover, False)
        top = (self._header.widget, self._list.table, self._actions.widget)
        self.children = (*top, self._views.widget, cover)

    @property
    def selected_positions(self) -> Index:
        """The positions of the selected samples, for labels that repeat."""
        return self._rows.copy()

    @property
    def code(self) -> str:
        """The Python that reproduces `report`, in terms of the notebook's variables.

        Outside a notebook, it calls the data ``data``, any feature weights ``weights``, and a
        ``by`` or ``given`` that was passed as an array by that name.
        """
        origin = self._origin
        return python_call(self._result, self._source.data, origin, self._result_of(origin))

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
            if self.busy:
                self._refitter.withdraw(self.report)
                if not self.busy:
                    self._rest()
            elif self._history.past:
                self._history.undo()
                self._show()

    def redo(self) -> None:
        """Bring back the report that `undo` left, unless another change was made since."""
        with self._lock:
            if self._history.future and not self.busy:
                self._history.redo()
                self._show()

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
        display(self._repr_mimebundle_(), raw=True)
        html = still.still_html(self._result, self.model_id)
        display({"text/html": html, "text/plain": repr(self)}, raw=True)

    @property
    def _result(self) -> Result:
        return self._result_of(self.report)

    @property
    def _source(self) -> Source:
        return self._source_of(self.report)

    @traitlets.validate("selection")
    def _select(self, proposal: Any) -> list[Any]:
        """Show a selection and give its labels. An observer would miss a change among repeats."""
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

    def _pick_group(self, rows: Index, extend: bool) -> None:
        self._pick(np.union1d(self._rows, rows) if extend else rows)

    def _force(self, rows: Index, keep: bool) -> None:
        if not len(rows):
            raise ValueError("No sample is selected. Set dashboard.selection, or pass labels.")
        with self._lock:
            if options := self._overruler.options(self._result, self._refitter.pending, rows, keep):
                self._start(options)

    def _start(self, options: dict[str, Any]) -> None:
        self.set_trait("error", None)
        self._actions.run()
        self._refitter.start(self.report, options)

    def _advance(self, report: Any) -> None:
        self._history.advance(report)
        self._show()

    def _show(self) -> None:
        # Observers of `report` run last, when every part agrees with it.
        with self.hold_trait_notifications():
            self.set_trait("report", self._history.present)
            result, source = self._result, self._source
            self._rest()
            self._header.load(result, source.available)
            self._list.load(result, source)
            self._actions.select(result, self._rows, source.available)
            self._groups.load(result, source.available)
            self._views.load(result, source, self._list.worst_first)

    def _rest(self, error: Exception | None = None) -> None:
        """Make the controls agree with the report on show, and say what went wrong, if anything."""
        self._settings.reflect(self._source)
        message = f"That did not work, so this report stays. {str(error) or repr(error)}"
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
