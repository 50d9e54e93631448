"""The widget that shows code, with a button that copies it."""

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from robust_nb.charts.display.script import asset


class CodeBox(anywidget.AnyWidget):
    """Shows what `write` gives, and asks again whenever the user reaches for it."""

    _esm = asset(__package__, "code_box.js")
    text = traitlets.Unicode().tag(sync=True)

    def __init__(self, write: Callable[[], str]) -> None:
        super().__init__()
        self._write = write
        self.on_msg(self.refresh)

    def refresh(self, *_: Any) -> None:
        """Write the code anew."""
        self.text = self._write()
