"""Small widgets in the dashboard's style, and controls that code can set without callbacks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import ipywidgets as widgets

from robust_nb.charts.summary import NO_MATH

# Stands for None, which a menu takes to mean that nothing is chosen.
UNSET = ""


class Controls:
    """Tells `on_change` of the user's changes to widgets, and not of those made in `quietly`."""

    def __init__(self, on_change: Callable[[Any], None]) -> None:
        self._on_change = on_change
        self._quiet = False

    def watch(self, *controls: widgets.ValueWidget) -> None:
        """Report changes of these widgets' values, passing the widget."""
        for control in controls:
            control.observe(self._changed, "value")

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Ignore changes meanwhile."""
        self._quiet = True
        try:
            yield
        finally:
            self._quiet = False

    def _changed(self, change: Any) -> None:
        if not self._quiet:
            self._on_change(change.owner)


def offer(menu: widgets.Dropdown, choices: list[tuple[str, Any]], *preferred: Any) -> None:
    """Fill a menu, and choose the first of `preferred` that it holds, or else its first entry."""
    values = [value for _, value in choices]
    index = next((values.index(value) for value in preferred if value in values), 0)
    menu.options = choices
    menu.index = index if choices else None


def bar(*children: widgets.Widget, look: str = "") -> widgets.HBox:
    """Set widgets in a line that wraps."""
    return widgets.HBox(children, _dom_classes=["rn-bar", *look.split()])


def button(label: str, tooltip: str, action: Callable[[], object]) -> widgets.Button:
    """Make a button."""
    made = widgets.Button(description=label, tooltip=tooltip)
    made.on_click(lambda _: action())
    return made


def markup(html: str = "") -> widgets.HTML:
    """Make a place for HTML, in which dollar signs stay dollar signs."""
    return widgets.HTML(html, _dom_classes=NO_MATH.split())


def paragraph(text: str, look: str) -> str:
    """Write plain text as HTML with the class `look`, or nothing if there is no text."""
    return f'<div class="{look}">{escape(text)}</div>' if text else ""


def show(widget: widgets.Widget, visible: bool) -> None:
    """Show or hide a widget."""
    widget.layout.display = None if visible else "none"
