"""Altair charts that show as pictures, and come alive while a kernel runs.

Altair's default display fetches its JavaScript from the web, so it is blank offline and in an
untrusted notebook. Changing the renderer would change every other chart in the session.
"""

import json
from functools import cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar, cast

import altair as alt
from PIL import Image, PngImagePlugin

from robust_nb.charts.display import live, restyling
from robust_nb.charts.display.renderer import RendererError, convert
from robust_nb.charts.display.script import VEGA_LITE
from robust_nb.charts.kit.style import LIGHT

AnyChart = TypeVar("AnyChart", bound=alt.TopLevelMixin)

# Sharp on a dense screen, at about half the bytes of a full doubling.
PIXEL_RATIO = 1.5
# The key under which `to_dict` passes the user's config down to the charts inside a join.
_CONFIG = "robust_nb.config"
_VIEW_SIZES = {"width": "continuousWidth", "height": "continuousHeight"}
# Joined charts share these scales by default, which paints one's levels in the other's colours.
_OWN_SCALES: dict[str, Any] = dict.fromkeys(
    ("color", "fill", "stroke", "shape", "strokeDash"), "independent"
)


class _Pictured:
    """Displays a PNG. Altair's methods copy a chart with its class, so restyling keeps this."""

    def _repr_mimebundle_(self: Any, *args: Any, **kwargs: Any) -> Any:
        if alt.renderers.active != "default":
            return cast(Any, super())._repr_mimebundle_(*args, **kwargs)
        try:
            image, size = png(self.to_dict(context={"pre_transform": False}))
        except RendererError as error:
            return {"text/plain": f"This chart has no picture. {error}"}
        return {"image/png": image, "text/plain": "<Altair chart>"}, {"image/png": size}

    def properties(self: Any, **properties: Any) -> Any:
        """Set top-level properties. A width or a height is that of the largest panel."""
        sizes = {side: properties.pop(side) for side in _VIEW_SIZES if side in properties}
        return alt.TopLevelMixin.properties(restyling.resized(self, **sizes), **properties)

    def to_dict(self: Any, *args: Any, context: Any = None, **kwargs: Any) -> Any:
        """Write the chart as Vega-Lite."""
        context = {_CONFIG: restyling.plain(self.config)} | (context or {})
        return _plain(self).to_dict(*args, context=context, **kwargs)

    def save(self: Any, fp: Any, format: Any = None, *args: Any, **kwargs: Any) -> None:
        """Write the chart to a file, as Altair does."""
        if (format or Path(str(fp)).suffix.lstrip(".")) in ("png", "svg", "pdf"):
            # Altair runs the renderer in this process, so first see that it can run at all.
            convert("vega_to_svg", {})
        alt.TopLevelMixin.save(self, fp, format, *args, **kwargs)

    def interactive(self: Any, *args: Any, **kwargs: Any) -> Any:
        """Make the axes pan and zoom, and leave the display to Altair, in any front end."""
        return _plain(self).interactive(*args, **kwargs)

    def __add__(self: Any, other: Any) -> Any:
        return pictured(alt.layer(self, other))

    def __or__(self: Any, other: Any) -> Any:
        return pictured(alt.hconcat(self, other))

    def __and__(self: Any, other: Any) -> Any:
        return pictured(alt.vconcat(self, other))

    def __reduce__(self) -> Any:
        # Pickle cannot find a class that was made on demand by its name.
        return _mixed, (type(self).__bases__[0], _plain(self))


class _Finished(_Pictured):
    """One of the library's charts. Its styles give way to the user's, and its small print stays."""

    def properties(self: Any, **properties: Any) -> Any:
        """Set top-level properties. The small print goes under a new title."""
        if "title" in properties:
            properties["title"] = restyling.retitled(self.title, properties["title"])
        return super().properties(**properties)

    def to_dict(self: Any, *args: Any, context: Any = None, **kwargs: Any) -> Any:
        """Write the chart as Vega-Lite."""
        config = (context or {}).get(_CONFIG) or restyling.plain(self.config)
        view = config.get("view", {})
        sizes = {side: view[name] for side, name in _VIEW_SIZES.items() if name in view}
        spec = _Pictured.to_dict(restyling.resized(self, **sizes), *args, context=context, **kwargs)
        restyling.give_way(spec, config)
        if "layer" in spec or (context or {}).get("top_level", True):
            return spec
        # The panels share their scales with one another, but not with the chart that holds them.
        return {"vconcat": [spec], "resolve": {"scale": _OWN_SCALES}}


def pictured(chart: AnyChart) -> AnyChart:
    """Give the same Altair chart, but shown in a notebook as a picture.

    The picture needs no network, no kernel and no trust. While the kernel runs, it has tooltips
    and follows the notebook's theme. If the user has enabled a renderer of their own, that one
    draws the chart instead.
    """
    return chart if isinstance(chart, _Pictured) else cast(AnyChart, _mixed(_Pictured, chart))


def finished(chart: AnyChart) -> AnyChart:
    """Hand one of the library's charts to the user: pictured, and open to restyling."""
    own = chart.resolve_scale(**_OWN_SCALES) if isinstance(chart, alt.LayerChart) else chart
    return cast(AnyChart, _mixed(_Finished, own))


def specification(chart: alt.TopLevelMixin) -> dict[str, Any]:
    """Give the Vega-Lite of one of the library's own charts, free of the user's Altair theme."""
    spec = chart.to_dict(validate=False, context={"pre_transform": False})
    return {k: v for k, v in spec.items() if k not in ("config", "usermeta", "background")}


def png(spec: dict[str, Any]) -> tuple[bytes, dict[str, int]]:
    """Draw a specification on white. Returns the file, and its width and height on a page."""
    text = json.dumps(spec, separators=(",", ":"))
    drawn = convert("vegalite_to_png", text, vl_version=VEGA_LITE, scale=PIXEL_RATIO, config=LIGHT)
    key, tags = sha256(text.encode()).hexdigest()[:20], PngImagePlugin.PngInfo()
    tags.add_text(live.TAG, key)
    live.offer(key, text)
    image, file = Image.open(BytesIO(drawn)), BytesIO()
    # With 256 colours, the picture takes a fifth of the room in a saved notebook.
    image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "png", pnginfo=tags)
    width, height = (round(side / PIXEL_RATIO) for side in image.size)
    return file.getvalue(), {"width": width, "height": height}


@cache
def _subclass(mixin: type, kind: type) -> type:
    return type(kind.__name__, (mixin, kind), {"__module__": __name__})


def _mixed(mixin: type, chart: Any) -> Any:
    kind: type = type(chart)
    return _copy_as(_subclass(mixin, kind), chart)


def _plain(chart: Any) -> Any:
    return _copy_as(type(chart).__bases__[-1], chart)


def _copy_as(kind: type, chart: Any) -> Any:
    copy: Any = object.__new__(kind)
    vars(copy).update(vars(chart.copy(deep=False)))
    return copy
