"""The two menus that set ``transform``: which features, and on which scale to judge them."""

from dataclasses import replace
from typing import Any

import ipywidgets as widgets

from robust_nb.dashboard.kit import parts
from robust_nb.dashboard.kit.feature_menu import listed_features
from robust_nb.results.options import TRANSFORMS, asked_transforms
from robust_nb.results.result import Result

ALL = -1
BY_COLUMN = "by column"


class TransformMenus:
    """Choosing a `feature` only shows its `scale`. Choosing that changes the option."""

    _result: Result
    _asked: Any

    def __init__(self) -> None:
        self.feature = widgets.Dropdown(description="Column")
        self.scale = widgets.Dropdown()

    def reflect(self, result: Result) -> None:
        """List a result's features, with the scale of any that was transformed."""
        self._result, self._asked = result, result.options.transform
        preparation = result.model.preparation
        used = dict(zip(preparation.used.tolist(), preparation.scale_names(), strict=True))
        entries = [
            (name if used.get(j, "linear") == "linear" else f"{name} ({used[j]})", j)
            for name, j in listed_features(result)[0]
        ]
        parts.offer(self.feature, [("all columns", ALL), *entries], self.feature.value)
        self.show_scale()

    def show_scale(self) -> None:
        """Show what was asked for the chosen feature."""
        asked = self._asked
        scales = [("linear", parts.UNSET), *((name, name) for name in TRANSFORMS)]
        if isinstance(asked, dict) and self.feature.value == ALL:
            scales, asked = [(BY_COLUMN, BY_COLUMN), *scales], BY_COLUMN
        elif isinstance(asked, dict):
            options = replace(self._result.options, transform=asked)
            asked = asked_transforms(options, self._result.layout).get(self.feature.value, "auto")
        parts.offer(self.scale, scales, asked or parts.UNSET)

    def chosen(self) -> Any:
        """Give the option, with the choices for other features that still await their refit."""
        scale, layout = self.scale.value or None, self._result.layout
        if self.feature.value == ALL:
            self._asked = self._asked if scale == BY_COLUMN else scale
            return self._asked
        named = self._asked
        if not isinstance(named, dict):
            named = {} if named == "auto" else dict.fromkeys(layout.feature_names(), named)
        named = named | {layout.feature_names([self.feature.value])[0]: scale}
        self._asked = {name: each for name, each in named.items() if each != "auto"} or "auto"
        return self._asked
