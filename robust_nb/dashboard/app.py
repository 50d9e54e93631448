"""The dashboard: one report and one selection, which all its parts follow."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

import ipywidgets as widgets
import numpy as np
import traitlets

from robust_nb._types import Index
from robust_nb.charts.picture import png_bundle, specification
from robust_nb.charts.summary import findings_html, notes_html
from robust_nb.dashboard import parts
from robust_nb.dashboard.call import python_call
from robust_nb.dashboard.lists import Lists
from robust_nb.dashboard.refitting import Refitter
from robust_nb.dashboard.settings import Activity, Settings
from robust_nb.dashboard.views import MIXTURE, OVERVIEW, Views
from robust_nb.results.result import Result
from robust_nb.results.source import Source
from robust_nb.results.summary import headline

# Each step back holds a whole report in memory.
UNDO_STEPS = 30


@dataclass(frozen=True, eq=False)
class _Picked:
    """A selection made in the dashboard. It has positions, since labels may repeat."""

    rows: Index
    relist: bool = True
    brushed: bool = False


class Dashboard(widgets.VBox):
    """Linked views of a report, in which to see what was rejected and why, and to overrule it.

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
        self._rows = np.array([], dtype=np.intp)
        self._history: deque[Any] = deque(maxlen=UNDO_STEPS)
        # Refits finish in their own thread, while the user's actions arrive in the kernel's.
        self._lock = threading.RLock()
        guard = self._guard
        self._settings, self._activity = Settings(guard(self.refit)), Activity(self.cancel)
        self._refitter = Refitter(
            refit,
            self._lock,
            on_progress=self._activity.run,
            on_report=guard(self._advance),
            on_error=self._rest,
        )
        self._views = Views(lambda rows, brushed: self._pick(rows, brushed=brushed), guard)
        self._lists = Lists(self._pick, self._force, self.undo, guard)
        self._findings, self._foot = parts.markup(), parts.markup()
        self._views.tab.observe(self._arrange, "value")
        self._show(report)
        self._arrange()
        top = (self._findings, self._settings.widget, self._activity.widget)
        self.children = (*top, self._views.widget, self._lists.widget, self._foot)

    @property
    def selected_positions(self) -> Index:
        """The positions of the selected samples, for labels that repeat."""
        return self._rows.copy()

    @property
    def code(self) -> str:
        """The Python that reproduces `report` from `data`, and from `weights` if it had any."""
        return python_call(self._result)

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
            self._start(self._forced() | options)

    def cancel(self) -> None:
        """Abandon the running refit."""
        with self._lock:
            self._refitter.cancel()
            self._rest()

    def undo(self) -> None:
        """Go back to the previous report, if there is one."""
        with self._lock:
            self.cancel()
            if self._history:
                self._show(self._history.pop())

    def wait(self, timeout: float | None = None) -> Any:
        """Wait for the running refit and return `report`. If the refit failed, raise its error."""
        self._refitter.wait(timeout)
        if self.error is not None:
            raise self.error
        return self.report

    def __repr__(self) -> str:
        return f"Dashboard: {headline(self._result)}"

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        # Viewers without widgets, such as GitHub's, fall back on the picture.
        picture, metadata = png_bundle(specification(self._views.still()))
        return picture | super()._repr_mimebundle_(**kwargs), metadata

    @property
    def _result(self) -> Result:
        return self._result_of(self.report)

    @traitlets.validate("selection")
    def _select(self, proposal: Any) -> list[Any]:
        """Show a selection and give its labels. An observer would miss a change among repeats."""
        picked, layout = proposal.value, self._result.layout
        if not isinstance(picked, _Picked):
            picked = _Picked(self._rows[:0] if picked is None else layout.positions(picked))
        with self._lock:
            self._rows = picked.rows
            self._lists.select(picked.rows, picked.relist)
            self._views.select(picked.rows, picked.brushed)
        return list(layout.sample_index[picked.rows].tolist())

    def _pick(self, rows: Index, relist: bool = True, brushed: bool = False) -> None:
        self.selection = _Picked(rows, relist, brushed)

    def _forced(self) -> dict[str, Any]:
        options = self._result.options
        return {"keep": options.keep, "drop": options.drop} | self._refitter.pending

    def _force(self, rows: Index, keep: bool) -> None:
        if not len(rows):
            raise ValueError("No sample is selected. Set dashboard.selection, or pass labels.")
        wanted, opposite = ("keep", "drop") if keep else ("drop", "keep")
        with self._lock:
            forced, named = self._forced(), set(rows.tolist())
            forced[wanted] = tuple(sorted(set(forced[wanted]) | named))
            forced[opposite] = tuple(sorted(set(forced[opposite]) - named))
            self._start(forced)

    def _start(self, options: dict[str, Any]) -> None:
        self.set_trait("error", None)
        self._activity.run()
        self._refitter.start(self.report, options)

    def _advance(self, report: Any) -> None:
        self._history.append(self.report)
        self._show(report)

    def _show(self, report: Any) -> None:
        # Observers of `report` run last, when every part agrees with it.
        with self.hold_trait_notifications():
            self.set_trait("report", report)
            result, source = self._result, self._source_of(report)
            self._findings.value, notes = findings_html(result), notes_html(result)
            self._foot.value = (
                (notes and parts.paragraph("Notes:", "rn-hint") + notes)
                + parts.paragraph("To reproduce this report:", "rn-hint")
                + f'<pre class="rn-shaded">{escape(self.code)}</pre>'
            )
            self._rest()
            self._lists.load(result, source.available, can_undo=bool(self._history))
            self._views.load(result, source)

    def _arrange(self, _: Any = None) -> None:
        parts.show(self._lists.groups, self._views.tab.value == OVERVIEW)
        parts.show(self._lists.clusters, self._views.tab.value == MIXTURE)

    def _rest(self, error: Exception | None = None) -> None:
        """Make the controls agree with the report on show, and say what went wrong, if anything."""
        self._settings.reflect(self._result, self._source_of(self.report).available)
        reason = f"{type(error).__name__}: {error}"
        self._activity.rest(f"That did not work, so this report stays. {reason}" if error else "")
        self.set_trait("error", error)

    def _guard(self, handler: Callable[..., Any]) -> Callable[..., None]:
        """Make a handler show its exception, which a notebook would otherwise hide in its log."""

        def guarded(*args: Any, **kwargs: Any) -> None:
            with self._lock:
                try:
                    handler(*args, **kwargs)
                except Exception as error:
                    self._rest(error)

        return guarded
