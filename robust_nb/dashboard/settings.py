"""The controls that refit, and the line that tells how a refit is going."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from robust_nb.charts import safe
from robust_nb.core.progress import Progress
from robust_nb.dashboard import parts
from robust_nb.results.options import MODELS, SPHERICAL_MODELS
from robust_nb.results.result import Result

MOST_OFFERED = 10
# Stands for None, which a menu takes to mean that nothing is chosen.
UNSET = 0
STAGES = {
    "read": "reading the data",
    "mixture": "fitting the mixture",
    "prune": "pruning",
    "filter": "filtering",
    "estimate": "estimating",
    "score": "scoring",
}


class Settings:
    """Controls for the main options. A change calls `on_change` with the option as a keyword."""

    def __init__(self, on_change: Callable[..., None]) -> None:
        self._on_change = on_change
        self._share = widgets.FloatSlider(
            description="Reject at most",
            tooltip="max_contamination: an upper bound on the share of rejected rows",
            min=0.01,
            max=0.49,
            step=0.01,
            readout_format=".0%",
            continuous_update=False,
            layout={"width": "270px"},
        )
        self._controls = {
            "max_contamination": self._share,
            "model": widgets.Dropdown(description="Model", options=MODELS),
            "n_components": widgets.Dropdown(description="Components"),
            "n_clusters": widgets.Dropdown(description="Clusters"),
        }
        self._watcher = parts.Controls(self._changed)
        self._watcher.watch(*self._controls.values())
        self.widget = parts.bar(*self._controls.values(), look="rn-shaded")

    def reflect(self, result: Result, enabled: bool) -> None:
        """Show the options of a result."""
        options, layout = result.options, result.layout
        share = float(options.max_contamination)
        most = min(layout.n_features, layout.n_samples - 1, MOST_OFFERED)
        menus = {
            "n_components": [("auto", UNSET), *_counts(1, most, options.n_components)],
            "n_clusters": [
                ("none", UNSET),
                ("auto", "auto"),
                *_counts(2, MOST_OFFERED, options.n_clusters),
            ],
        }
        with self._watcher.quietly():
            self._share.min, self._share.max = min(0.01, share), max(0.49, share)
            self._share.value = share
            self._share.readout_format = ".0%" if round(share, 2) == share else ".1%"
            self._controls["model"].value = options.model
            for name, choices in menus.items():
                parts.offer(self._controls[name], choices, getattr(options, name))
        for control in self._controls.values():
            control.disabled = not enabled

    def _changed(self, control: widgets.ValueWidget) -> None:
        name = next(name for name, known in self._controls.items() if known is control)
        change = {
            name: round(control.value, 6) if control is self._share else control.value or None
        }
        if name == "model" and control.value not in SPHERICAL_MODELS:
            change["sigma"] = None
        self._on_change(**change)


class Activity:
    """Shows a running refit with its Cancel button, or why the last one gave no report."""

    def __init__(self, on_cancel: Callable[[], None]) -> None:
        self._bar = widgets.IntProgress(max=len(STAGES) + 1, layout={"width": "200px"})
        self._step, self._message = widgets.Label(), parts.markup()
        cancel = parts.button("Cancel", "Stop, and keep the report on show", on_cancel)
        self._running = parts.bar(self._bar, cancel, self._step)
        self.widget = widgets.VBox([self._running, self._message])
        self.rest()

    def run(self, progress: Progress | None = None) -> None:
        """Show that a refit has started, or how far it has come."""
        words, done = "Refitting", 0
        if progress is not None and progress.stage in STAGES:
            words += f": {STAGES[progress.stage]}"
            done = max(self._bar.value, list(STAGES).index(progress.stage) + 1)
            if progress.removed:
                words += f", {safe.count(progress.removed, 'row')} removed"
        self._bar.value, self._step.value, self._message.value = done, f"{words}…", ""
        parts.show(self._running, True)

    def rest(self, message: str = "") -> None:
        """Hide the progress bar, and show any message."""
        parts.show(self._running, False)
        self._message.value = parts.paragraph(message, "rn-alert")


def _counts(least: int, most: int, current: Any) -> list[tuple[str, Any]]:
    counts = {*range(least, most + 1), *([] if current in (None, "auto") else [int(current)])}
    return [(str(count), count) for count in sorted(counts)]
