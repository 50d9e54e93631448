"""The widget that shows one live chart at a time.

``alt.JupyterChart`` does not fit: it cannot be told a selection, it keeps the listeners of every
chart it has shown, and it ignores the notebook's theme.
"""

import json
from collections.abc import Callable
from typing import Any

import altair as alt
import anywidget
import numpy as np
import traitlets

from robust_nb._types import Index
from robust_nb.charts.display.script import asset, bundle
from robust_nb.charts.kit.panels import RINGED, SamplePanels
from robust_nb.charts.picture import specification

# A selection this small is easy to miss, so its rows get a ring.
MOST_RINGED = 5


class Canvas(anywidget.AnyWidget):
    """Shows a chart, highlights rows in it, and calls `on_select` with those that the user picks.

    A dashboard has only one, since each sends its own copy of Vega to the browser.
    """

    scene: Any = traitlets.Dict({"spec": None, "serial": 0, "name": ""}).tag(sync=True)
    signals = traitlets.Dict().tag(sync=True)

    def __init__(self, on_select: Callable[[Index], None]) -> None:
        self._esm = bundle(__package__, "canvas.js")
        self._css = asset(__package__, "dashboard.css")
        super().__init__()
        self.panels: SamplePanels | None = None
        self._on_select = on_select
        self.on_msg(self._receive)

    def show(self, name: str, chart: alt.TopLevelMixin | None, panels: SamplePanels | None) -> None:
        """Replace the chart. `panels` are those that drew it, if it shows samples."""
        self.panels = panels
        spec = None if chart is None else json.dumps(specification(chart), separators=(",", ":"))
        self.scene = {"spec": spec, "serial": self.scene["serial"] + 1, "name": name}

    def highlight(self, rows: Index, brushed: bool) -> None:
        """Fade all but `rows`. Unless they were `brushed` here, the brush is taken away."""
        drawn = None
        if self.panels is not None and len(rows):
            drawn = np.intersect1d(rows, self.panels.rows).tolist()
        self.signal(rows=drawn, brushed=brushed, **{RINGED: len(rows) <= MOST_RINGED})

    def signal(self, **values: Any) -> None:
        """Set parameters of the chart without sending its data again."""
        self.signals = self.signals | values

    def _receive(self, _: Any, gesture: dict[str, Any], buffers: Any) -> None:
        # A gesture on a chart that has since been replaced would be read on the wrong axes.
        if self.panels is None or gesture["serial"] != self.scene["serial"]:
            return
        if "brush" in gesture:
            self._on_select(self.panels.inside(gesture["brush"]))
        else:
            row = gesture["row"]
            self._on_select(np.array([] if row is None else [row], dtype=np.intp))
