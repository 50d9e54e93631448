"""Time the dashboard in JupyterLab and Chromium, and weigh its charts.

Run from the root of the repository: ``python -m benchmarks.dashboard``.
"""

import os
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

import pandas as pd
from nbformat.v4 import new_code_cell

from benchmarks._output import is_quick, publish
from tests.dashboard.lab import Notebook, jupyterlab, launch

REPEATS = 5
FIT = """
import robust_nb as rn
data = rn.datasets.draw("five_clusters", {n}, 20, 0.1).data
report = rn.RobustReport(data, progress=False)
report._repr_html_()  # As a user would look at it first. This imports Altair.
"""
VIEWS = ["Why this row", "Groups", "PCA", "Replay", "Outlier map", "Loadings", "Two features"]
# Runs from the release of the mouse to the frame after the highlight, which follows the table.
STOPWATCH = """() => {
  const view = document.querySelector(".rn-canvas .vega-embed").vega;
  window.lap = new Promise((done) => addEventListener("pointerup", (event) => {
    const stop = () => done(performance.now() - event.timeStamp);
    view.addSignalListener("chosen", () => requestAnimationFrame(() => setTimeout(stop)));
  }, { once: true, capture: true }));
}"""


def first_paint(tab: Notebook) -> float:
    """Time one run of the cell ``report.dashboard()``, until its chart is on the screen."""
    tab.command("notebook:clear-all-cell-outputs")
    tab.canvas.wait_for(state="detached")
    start = time.perf_counter()
    tab.command("notebook:run-cell")
    tab.page.wait_for_function("document.querySelector('.rn-canvas[data-view] canvas')")
    return time.perf_counter() - start


def open_view(tab: Notebook, view: str) -> tuple[float, float]:
    """Give the seconds that a view takes to open, and the megabytes of its chart."""
    start = time.perf_counter()
    tab.show(view)
    seconds = time.perf_counter() - start
    return seconds, int(tab.python("print(len(board._views.canvas.scene['spec']))")) / 1e6


def brush(tab: Notebook, share: float) -> float:
    """Time the answer to a brush around the leftmost `share` of the samples."""
    points = sorted(tab.points(), key=lambda point: point["x"])
    tab.drag_around(points[: int(share * len(points))], release=False)
    tab.page.wait_for_timeout(500)
    tab.page.evaluate(STOPWATCH)
    tab.page.mouse.up()
    return float(tab.page.evaluate("window.lap")) / 1000


def measure(n: int) -> pd.DataFrame:
    """Drive two notebooks: one with an empty cache folder, then one through all measurements."""
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, XDG_CACHE_HOME=folder),
        jupyterlab(Path(folder)) as lab,
        launch() as browser,
    ):
        firsts = []
        for name in ("first", "second"):
            tab = lab.open(browser, name, [new_code_cell("(board := report.dashboard())")])
            tab.python(FIT.format(n=n))
            firsts.append(first_paint(tab))
        warm = [first_paint(tab) for _ in range(REPEATS)]
        seconds, sizes = zip(*(open_view(tab, view) for view in [*VIEWS, "Rejected"]), strict=True)
        brushes = [brush(tab, (i + 1) / REPEATS) for i in range(REPEATS)]
    found = {
        "First paint, once after installing [s]": firsts[:1],
        "First paint, first dashboard in a kernel [s]": firsts[1:],
        "First paint, later dashboards [s]": warm,
        "Opening another view [s]": seconds,
        "Answer to a brush [s]": brushes,
        "Size of a chart [MB]": sizes,
    }
    rows = [(name, median(values), max(values), len(values)) for name, values in found.items()]
    return pd.DataFrame(rows, columns=[f"{n:,} samples", "Median", "Worst", "Runs"])


if __name__ == "__main__":
    quick = is_quick(__doc__)
    publish(
        "dashboard", measure(5000 if quick else 100_000), None, page="dashboard.md", quick=quick
    )
