"""Makes Altair's restyling methods work on the library's compound charts.

Vega-Lite has three limits that this works around: a row of panels has no size of its own, a chart
has only one title, and a config cannot override what a chart states itself.
"""

from collections.abc import Iterator
from typing import Any

import altair as alt

_ROWS = ("hconcat", "vconcat", "concat")
# These suit only a legend that lies under its chart.
_BOTTOM_LEGEND = ("titleOrient", "columns", "offset")


def plain(part: Any) -> dict[str, Any]:
    """Give a config or a title as nested dictionaries, which are empty if it is not set."""
    if part is alt.Undefined:
        return {}
    return dict((alt.Config(**part) if isinstance(part, dict) else part).to_dict())


def resized(chart: Any, **sizes: Any) -> Any:
    """Give the largest panel this ``width`` or ``height``. The others keep their proportion."""
    chart = _with_copied_panels(chart)
    for side, size in sizes.items():
        stated: list[Any] = [getattr(panel, side, None) for panel in _panels(chart)]
        largest = max(filter(_is_number, stated), default=1)
        for panel, old in zip(_panels(chart), stated, strict=True):
            scaled = _is_number(size) and _is_number(old)
            panel.validate_property(side, size)
            panel[side] = round(size * old / largest) if scaled else size
    return chart


def retitled(old: Any, new: Any) -> Any:
    """Give the title `new`, over the small print of the title `old`."""
    if not isinstance(old, alt.TitleParams):
        return new
    stated = plain(old)
    is_footnote = stated.get("orient") == "bottom"
    remarks = _lines(stated.get("text" if is_footnote else "subtitle"))
    if not new or new is alt.Undefined:
        return old if is_footnote else new
    asked = new.to_dict() if isinstance(new, alt.SchemaBase) else new
    asked = asked if isinstance(asked, dict) and "text" in asked else {"text": asked}
    subtitle = list(dict.fromkeys(_lines(asked.get("subtitle")) + remarks)) or alt.Undefined
    usual = {"anchor": "start", "fontSize": 15, "subtitleFontSize": 11, "offset": 12}
    return alt.TitleParams(**usual | asked | {"subtitle": subtitle})


def give_way(spec: dict[str, Any], config: dict[str, Any]) -> None:
    """Remove from a specification whatever would overrule the user's config."""
    _remove(spec.get("title"), config.get("title", ()))
    legend = list(config.get("legend", ()))
    channels = spec.get("encoding", {})
    for name, channel in channels.items():
        if isinstance(channel, dict):
            _remove(channel.get("axis"), [*config.get("axis", ()), *config.get(_axis(name), ())])
            for part in (channel, channel.get("condition")):
                if isinstance(part, dict):
                    _remove(part.get("legend"), [*legend, *_BOTTOM_LEGEND * ("orient" in legend)])
    if isinstance(mark := spec.get("mark"), dict):
        asked = [*config.get("mark", ()), *config.get(mark["type"], ())]
        _remove(mark, asked)
        # A channel that shows data stays. One that holds a constant is only a style.
        _remove(channels, [name for name in asked if _is_constant(channels.get(name))])
    for key in (*_ROWS, "layer"):
        for part in spec.get(key, ()):
            give_way(part, config)


def _axis(channel: str) -> str:
    return f"axis{channel.upper()}"


def _is_constant(channel: Any) -> bool:
    return (
        isinstance(channel, dict)
        and "value" in channel
        and "field" not in channel.get("condition", ())
    )


def _remove(properties: Any, names: Any) -> None:
    if isinstance(properties, dict):
        for name in names:
            properties.pop(name, None)


def _lines(text: Any) -> list[str]:
    return [text] if isinstance(text, str) else list(text) if isinstance(text, list) else []


def _is_number(size: Any) -> bool:
    return isinstance(size, int | float)


def _row(chart: Any) -> str | None:
    return next((key for key in _ROWS if hasattr(chart, key)), None)


def _panels(chart: Any) -> Iterator[Any]:
    if key := _row(chart):
        for part in chart[key]:
            yield from _panels(part)
    else:
        yield chart


def _with_copied_panels(chart: Any) -> Any:
    """Copy a chart down to its panels. A deep copy would go through all their data."""
    copy = chart.copy(deep=False)
    if key := _row(chart):
        copy[key] = [_with_copied_panels(part) for part in chart[key]]
    return copy
