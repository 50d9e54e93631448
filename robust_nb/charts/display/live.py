"""Brings a notebook's pictures to life while their kernel runs.

An output is only ever a PNG, so a saved notebook holds no script and no lost widget. The PNG
carries a key. One widget, which is never displayed, watches the page for such pictures, asks the
kernel for their charts, and draws these in their place.

Both plainer ways lose the picture. JupyterLab prefers a displayed widget to a PNG even when its
kernel is gone, and its own Vega renderer asks for consent in an untrusted notebook.
"""

from typing import Any

import anywidget
import traitlets
from IPython.core.getipython import get_ipython

from robust_nb.charts.display.script import asset, drawing_script

# The name of the PNG's text field that holds the key. live.js looks for it.
TAG = "robust_nb"
# A chart takes up to 2 MB. Older ones stay pictures when the page is reloaded.
MOST_CHARTS = 64


class _Watcher(anywidget.AnyWidget):
    _esm = asset(__package__, "live.js")
    # The keys of this kernel's charts, so that the page knows which kernel to ask for a picture.
    offered: Any = traitlets.List().tag(sync=True)

    def __init__(self) -> None:
        super().__init__()
        self.specs: dict[str, str] = {}
        self.on_msg(self._answer)

    def _answer(self, _: Any, request: dict[str, Any], buffers: Any) -> None:
        # Vega goes only to a browser that asks, so a notebook run by a script never stores it.
        script = f"{drawing_script()}\nexport {{ draw }};" if request["script"] else None
        self.send({"key": request["key"], "spec": self.specs.get(request["key"]), "script": script})


_watcher: _Watcher | None = None


def offer(key: str, spec: str) -> None:
    """Let the browser draw this Vega-Lite in place of the picture that carries `key`."""
    global _watcher
    if not hasattr(get_ipython(), "kernel"):
        return
    if _watcher is None or _watcher.comm is None:
        _watcher = _Watcher()
    others = [(known, text) for known, text in _watcher.specs.items() if known != key]
    _watcher.specs = dict([*others, (key, spec)][-MOST_CHARTS:])
    _watcher.offered = list(_watcher.specs)
