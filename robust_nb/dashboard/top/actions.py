"""The bar that acts on the selection and the history, and tells how a refit is going."""

from collections.abc import Callable, Mapping

import anywidget
import ipywidgets as widgets
import traitlets

from robust_nb._types import Index
from robust_nb.charts.display.script import asset
from robust_nb.charts.kit import safe
from robust_nb.core.progress import Progress
from robust_nb.dashboard.kit import parts
from robust_nb.results.result import Result

HOW_TO_SELECT = "Click a row to see why, or drag over a chart."
TOOLTIPS = {
    "Cancel": "Stop, and keep the report on show",
    "Keep": "Refit with the selection kept as it is, marked cells and all",
    "Drop": "Refit with the selection dropped",
    "Clear": "Select nothing",
    "Undo": "Take back the last change",
    "Redo": "Make the undone change again",
}
STAGES = {
    "read": "reading the data",
    "mixture": "fitting the mixture",
    "prune": "pruning",
    "filter": "filtering",
    "score": "scoring",
    "estimate": "estimating",
}


class Alert(anywidget.AnyWidget):
    """A message that scrolls into view when it appears."""

    _esm = asset(__package__, "alert.js")
    text = traitlets.Unicode().tag(sync=True)


class Actions:
    """One line, whose height never changes, and an alert under it.

    Parameters
    ----------
    handlers : mapping
        What each button of `TOOLTIPS` does.
    """

    def __init__(self, handlers: Mapping[str, Callable[[], None]]) -> None:
        self.buttons = {
            name: parts.button(name, tip, handlers[name]) for name, tip in TOOLTIPS.items()
        }
        self.alert = Alert()
        self._count, self._step = parts.markup(), parts.markup()
        self._progress = widgets.IntProgress(max=len(STAGES) + 1, layout={"width": "80px"})
        self._running = (self._progress, self._step, self.buttons["Cancel"])
        for words in (self._count, self._step):
            words.add_class("rn-words")
        line = (self._count, self._progress, self._step, *self.buttons.values())
        self.widget = widgets.VBox([parts.bar(*line, look="rn-shaded rn-actions"), self.alert])

    def select(self, result: Result, rows: Index, editable: bool) -> None:
        """Count the selected rows, and offer what can be done with them."""
        rejected = int(result.rejected[rows].sum())
        words = f"{safe.count(len(rows), 'row')} selected: {len(rows) - rejected:,} kept, "
        self._count.value = (
            parts.paragraph(f"{words}{rejected:,} rejected", "rn-count")
            if len(rows)
            else parts.paragraph(HOW_TO_SELECT, "rn-faint")
        )
        acting = bool(len(rows)) and editable
        self._enable(Keep=acting, Drop=acting, Clear=bool(len(rows)))

    def run(self, progress: Progress | None = None) -> None:
        """Show that a refit has started, or how far it has come."""
        if progress is None:
            self._progress.value, self.alert.text = 0, ""
            self._step.value = parts.paragraph("Refitting…", "")
            self._enable(Undo=True, Redo=False)
            self._show_running(True)
        elif progress.stage in STAGES:
            self._progress.value = max(self._progress.value, list(STAGES).index(progress.stage) + 1)
            self._step.value = parts.paragraph(f"Refitting: {STAGES[progress.stage]}…", "")

    def rest(self, message: str, can_undo: bool, can_redo: bool) -> None:
        """Show that no refit is running, and any message."""
        self._show_running(False)
        self._enable(Undo=can_undo, Redo=can_redo)
        self.say(message)

    def say(self, message: str) -> None:
        """Show a message in the alert."""
        self.alert.text = message

    def _enable(self, **enabled: bool) -> None:
        for name, value in enabled.items():
            self.buttons[name].disabled = not value

    def _show_running(self, running: bool) -> None:
        parts.show(self._count, not running)
        for widget in self._running:
            parts.show(widget, running)
