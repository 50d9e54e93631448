"""The controls that refit with other options."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import ipywidgets as widgets

from robust_nb.dashboard.kit import parts
from robust_nb.dashboard.kit.parts import UNSET
from robust_nb.dashboard.settings import context_menus
from robust_nb.dashboard.settings.declarations import Declarations
from robust_nb.dashboard.settings.transform_menus import TransformMenus
from robust_nb.labelled import Layout
from robust_nb.results.options import MODELS
from robust_nb.results.source import Source

MOST_OFFERED = 10
OFFERED_SHARES = (0.9, 0.95, 0.99)
# Each option's label, and what it is for.
OPTIONS = {
    "max_contamination": ("Reject at most", "A bound on the share of rejected rows, not a quota."),
    "by": ("Judge within", "Compare each row with those that share its label, such as a site."),
    "given": ("Allow for", "Compare each row with a smooth curve along a time or a number."),
    "cells": ("Bad cells", "What becomes of a row in which a cell does not fit the others."),
    "n_clusters": ("Clusters", "Look for several populations, and judge each row in its own."),
    "model": ("Model", "What the good rows are assumed to be. Only auto suits most real data."),
    "sample_weight": ("Weigh rows by", "Weights shape the estimates, but not the verdicts."),
    "n_components": ("Components", "How many the PCA keeps."),
    "pca_space": ("PCA space", "Whether a column that is judged on logs enters the PCA on them."),
    "scale": ("Scale the PCA", "Give columns in different units an equal say."),
}
# The same for the controls that concern the chosen column.
COLUMN_OPTIONS = {
    "transform": ("Scale", "Auto takes logs of skewed columns. Estimates keep their units."),
    "codes": ("Missing codes", 'Values that stand for no reading, such as -999, 0. Or "none".'),
    "low": ("Lowest valid", "A cell outside the valid range counts as missing."),
    "high": ("Highest valid", ""),
    "trusted": ("Trusted", "The column informs the fit, but is never flagged or changed."),
}


class Settings:
    """A control for each of `OPTIONS`. A change calls `on_change` with the option as a keyword."""

    def __init__(self, on_change: Callable[..., None], guard: Callable[..., Any]) -> None:
        self._on_change = on_change
        self._layout: Layout | None = None
        self.transforms = TransformMenus()
        self.declarations = declared = Declarations(self.transforms.feature)
        self._declaring = {
            name: getattr(declared, name) for name in ("codes", "low", "high", "trusted")
        }
        special = self._declaring | {
            "transform": self.transforms.scale,
            "max_contamination": widgets.Text(continuous_update=False),
            "scale": widgets.Checkbox(indent=False),
        }
        self.controls = {
            name: special.get(name) or widgets.Dropdown() for name in OPTIONS | COLUMN_OPTIONS
        }
        lines = []
        for name, (label, purpose) in (OPTIONS | COLUMN_OPTIONS).items():
            self.controls[name].description = label
            if name == "transform":
                heading = parts.markup("What you know of a column").add_class("rn-section")
                lines += [heading, self.transforms.feature, declared.summary]
            lines += [self.controls[name], parts.markup(parts.paragraph(purpose, "rn-faint"))]
        self._watcher = parts.Controls(guard(self._changed))
        self._watcher.watch(self.transforms.feature, *self.controls.values())
        self.widget = widgets.GridBox(lines, _dom_classes=["rn-settings"])

    def reflect(self, source: Source) -> None:
        """Show the options of a fit. Without its data, they cannot be changed."""
        result = source.result
        options, layout = result.options, result.layout
        if layout is not self._layout:
            self._layout, self._candidates = layout, context_menus.candidates(source)
            self._weighing = context_menus.weight_candidates(source)
        most = min(layout.n_features, layout.n_samples - 1, MOST_OFFERED)
        menus: dict[str, list[tuple[str, Any]]] = {
            "cells": [
                ("reject the row", "auto"),
                ("ignore the cell", "repair"),
                ("do not look", False),
            ],
            "model": [(model, model) for model in MODELS],
            "n_components": [
                ("enough for 80%, 2 to 10", UNSET),
                ("all above the noise", "auto"),
                *(
                    (f"enough for {100 * share:g}%", share)
                    for share in _shares(options.n_components)
                ),
                *_counts(1, most, options.n_components),
            ],
            "pca_space": [("as judged", "judged"), ("as in the data", "data")],
            "n_clusters": [
                ("none", UNSET),
                ("auto", "auto"),
                *_counts(2, MOST_OFFERED, options.n_clusters),
            ],
        }
        for control in self.controls.values():
            control.disabled = not source.available
        with self._watcher.quietly():
            self.controls["max_contamination"].value = f"{100 * options.max_contamination:g}%"
            self.controls["scale"].value = bool(options.scale)
            self.transforms.reflect(result)
            self.declarations.reflect(result)
            for name, choices in menus.items():
                parts.offer(self.controls[name], choices, getattr(options, name))
            for name, known in self._candidates.items():
                parts.offer(self.controls[name], context_menus.entries(name, known, result.context))
            self._context, self._weights = result.context, options.sample_weight
            weights = context_menus.weight_entries(self._weighing, self._weights)
            parts.offer(self.controls["sample_weight"], weights)

    def _changed(self, control: widgets.ValueWidget) -> None:
        if control is self.transforms.feature:
            with self._watcher.quietly():
                self.transforms.show_scale()
                self.declarations.show()
            return
        if control in self._declaring.values():
            self._on_change(**self.declarations.chosen(control))
            return
        name = next(name for name, known in self.controls.items() if known is control)
        value = control.value
        if name == "max_contamination":
            value = _share(value)
        elif name == "transform":
            value = self.transforms.chosen()
        elif name in self._candidates and value != UNSET:
            value = self._context if value == context_menus.AS_PASSED else list(value)
        elif name == "sample_weight" and value == context_menus.AS_PASSED:
            self._on_change(sample_weight=self._weights)
            return
        self._on_change(**{name: None if value == UNSET else value})


def _share(typed: str) -> float:
    """Read "10%", "10" and "0.1" alike. A bare number below 1 is a share, as it is in Python."""
    try:
        number = float(typed.replace("%", "").replace(",", "."))
    except ValueError:
        number = 0.0
    share = number / 100 if "%" in typed or number >= 1 else number
    if not 0 < share < 0.5:
        raise ValueError(f"Reject at most takes a share under 50%, such as 10%, not {typed!r}.")
    return round(share, 10)


def _shares(current: Any) -> list[float]:
    return sorted({*OFFERED_SHARES, *([current] if isinstance(current, float) else [])})


def _counts(least: int, most: int, current: Any) -> list[tuple[str, Any]]:
    counts = {*range(least, most + 1), *([int(current)] if isinstance(current, Integral) else [])}
    return [(str(count), count) for count in sorted(counts)]
