"""The controls in which users say what they know of a column: its codes, range and trust."""

import re
from typing import Any

import ipywidgets as widgets

from robust_nb.charts.kit import safe
from robust_nb.dashboard.kit import parts
from robust_nb.dashboard.kit.typed import typed_number
from robust_nb.dashboard.settings.transform_menus import ALL
from robust_nb.labelled.wording import listing, text
from robust_nb.results.options import by_feature
from robust_nb.results.result import Result

_DEFAULTS: dict[str, Any] = {"missing_values": "auto", "valid_range": None}
MOST_TOLD = 6


class Declarations:
    """Shows and sets ``missing_values``, ``valid_range`` and ``trusted`` for a `feature`."""

    _result: Result

    def __init__(self, feature: widgets.Dropdown) -> None:
        self._feature = feature
        self.codes, self.low, self.high = (widgets.Text(continuous_update=False) for _ in range(3))
        self.trusted = widgets.Checkbox(indent=False)
        self.summary = parts.markup()

    def reflect(self, result: Result) -> None:
        """Show the declarations of a fit."""
        self._result = result
        # Edits are written here at once, so that a second edit during a refit keeps the first.
        self._asked = {name: getattr(result.options, name) for name in (*_DEFAULTS, "trusted")}
        self.summary.value = parts.paragraph(self._told(), "rn-faint")
        self.show()

    def show(self) -> None:
        """Show what was declared for the chosen feature."""
        codes, ends = self._own("missing_values"), self._own("valid_range") or (None, None)
        self.codes.value = "" if codes == "auto" else _codes_text(codes)
        self.low.value, self.high.value = ("" if end is None else text(end) for end in ends)
        boxes = {self.codes: "missing_values", self.low: "valid_range", self.high: "valid_range"}
        for box, option in boxes.items():
            varies = self._feature.value == ALL and isinstance(self._asked[option], dict)
            box.placeholder = "by column" if varies else "auto" if box is self.codes else "no limit"
        self.trusted.value = self._feature.value in self._trusted()
        self.trusted.disabled = self._feature.value == ALL or self.codes.disabled

    def chosen(self, control: widgets.ValueWidget) -> dict[str, Any]:
        """Give the option that one of the controls has changed."""
        if control is self.trusted:
            name, value = "trusted", self._trusting(control.value)
        elif control is self.codes:
            name, value = "missing_values", self._with("missing_values", _codes(control.value))
        else:
            ends = tuple(_end(box.value) for box in (self.low, self.high))
            name, value = (
                "valid_range",
                self._with("valid_range", None if ends == (None, None) else ends),
            )
        self._asked[name] = value
        return {name: value}

    def _own(self, option: str) -> Any:
        asked = self._asked[option]
        if not isinstance(asked, dict):
            return asked
        return by_feature(option, asked, self._result.layout).get(
            self._feature.value, _DEFAULTS[option]
        )

    def _with(self, option: str, value: Any) -> Any:
        if self._feature.value == ALL:
            return value
        asked, names, default = (
            self._asked[option],
            self._result.layout.feature_names(),
            _DEFAULTS[option],
        )
        if not isinstance(asked, dict):
            asked = dict.fromkeys(names, asked)
        asked = asked | {names[self._feature.value]: value}
        return {name: each for name, each in asked.items() if each != default} or default

    def _trusted(self) -> dict[int, str]:
        """Give the name under which each trusted feature was declared."""
        layout = self._result.layout
        aside = set(layout.sample_keys) - set(layout.feature_names())
        named = {name: name for name in self._asked["trusted"] or () if name not in aside}
        return by_feature("trusted", named, layout)

    def _trusting(self, trust: bool) -> list[str] | None:
        names, chosen = self._result.layout.feature_names(), self._feature.value
        asked, known = self._asked["trusted"] or [], self._trusted()
        if trust:
            return [*asked, names[chosen]]
        # One name may stand for all the cells of a variable, of which the others stay trusted.
        others = [
            names[j] for j, name in known.items() if name == known.get(chosen) and j != chosen
        ]
        return [name for name in asked if name != known.get(chosen)] + others or None

    def _told(self) -> str:
        """List the declarations, since the controls show those of one feature at a time."""
        told = []
        for option, write in (("missing_values", _codes_told), ("valid_range", _range_told)):
            asked = self._asked[option]
            named = asked if isinstance(asked, dict) else {"All columns": asked}
            told += [
                f"{safe.shorten(name, 40)}: {write(value)}."
                for name, value in named.items()
                if value != _DEFAULTS[option]
            ]
        told[MOST_TOLD:] = [f"And {len(told) - MOST_TOLD:,} more."] * (len(told) > MOST_TOLD)
        trusted = self._asked["trusted"]
        return " ".join(told + ([f"Trusted: {listing(trusted)}."] if trusted else []))


def _codes(typed: str) -> Any:
    word = typed.strip().casefold()
    if word in ("", "auto", "none"):
        return None if word == "none" else "auto"
    remedy = "Missing codes takes numbers such as -999, 0 with a space after each comma"
    # "9,999" could be one code or two.
    if re.search(r"\d,\d", typed):
        raise ValueError(f"{remedy}, not {typed!r}.")
    return [typed_number(part, remedy) for part in re.findall(r"[^\s,;]+", typed)]


def _end(typed: str) -> float | None:
    return typed_number(typed, "A limit takes a number, or nothing") if typed.strip() else None


def _codes_text(codes: list[float] | None) -> str:
    return ", ".join(map(text, codes or ())) or "none"


def _codes_told(codes: list[float] | None) -> str:
    return f"missing if {_codes_text(codes)}" if codes else "no missing codes"


def _range_told(ends: tuple[Any, Any]) -> str:
    said = [
        f"{word} {text(end)}"
        for word, end in zip(("from", "up to"), ends, strict=True)
        if end is not None
    ]
    return f"valid {' '.join(said) or 'at any value'}"
