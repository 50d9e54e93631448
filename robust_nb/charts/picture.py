"""Altair charts that show as pictures, and come alive while a kernel runs.

Altair's default display fetches its JavaScript from the web, so it is blank offline and in an
untrusted notebook. Changing the renderer would change every other chart in the session.
"""

import json
from hashlib import sha256
from io import BytesIO
from typing import Any, TypeVar, cast

import altair as alt
import vl_convert
from PIL import Image, PngImagePlugin

from robust_nb.charts.display import live, restyling
from robust_nb.charts.display.script import VEGA_LITE
from robust_nb.charts.kit.style import LIGHT

AnyChart = TypeVar("AnyChart", bound=alt.TopLevelMixin)

# Sharp on a dense screen, at about half the bytes of a full doubling.
PIXEL_RATIO = 1.5
# Where a chart leaves the user's config for the charts inside it, as it is written out.
_CONFIG = "robust_nb.config"
_VIEW_SIZES = {"width": "continuousWidth", "height": "continuousHeight"}
_LEGENDS = ("color", "fill", "stroke", "shape", "strokeDash")


class _Pictured:
    """Displays a PNG. Altair's methods copy a chart with its class, so restyling keeps this."""

    def _repr_mimebundle_(self: Any, *args: Any, **kwargs: Any) -> Any:
        if alt.renderers.active != "default":
            return alt.TopLevelMixin._repr_mimebundle_(self, *args, **kwargs)
        return png_bundle(self.to_dict(context={"pre_transform": False}))

    def properties(self: Any, **properties: Any) -> Any:
        """Set top-level properties. A width or a height is that of the largest panel."""
        sizes = {side: properties.pop(side) for side in _VIEW_SIZES if side in properties}
        return alt.TopLevelMixin.properties(restyling.resized(self, **sizes), **properties)

    def to_dict(self: Any, *args: Any, context: Any = None, **kwargs: Any) -> Any:
        """Write the chart as Vega-Lite."""
        context = {_CONFIG: _config(self)} | (context or {})
        return alt.TopLevelMixin.to_dict(self, *args, context=context, **kwargs)

    def interactive(self: Any, *args: Any, **kwargs: Any) -> Any:
        """Make the axes pan and zoom, and leave the display to Altair, in any front end."""
        return _as_class(self, type(self).__bases__[-1]).interactive(*args, **kwargs)

    def __add__(self: Any, other: Any) -> Any:
        return pictured(alt.layer(self, other))

    def __or__(self: Any, other: Any) -> Any:
        return _joined(alt.hconcat, self, other)

    def __and__(self: Any, other: Any) -> Any:
        return _joined(alt.vconcat, self, other)


class _Finished(_Pictured):
    """One of the library's charts. Its styles give way to the user's, and its small print stays."""

    def properties(self: Any, **properties: Any) -> Any:
        """Set top-level properties. The small print goes under a new title."""
        if "title" in properties:
            properties["title"] = restyling.retitled(self.title, properties["title"])
        return super().properties(**properties)

    def to_dict(self: Any, *args: Any, context: Any = None, **kwargs: Any) -> Any:
        """Write the chart as Vega-Lite."""
        config = (context or {}).get(_CONFIG) or _config(self)
        view = config.get("view", {})
        sizes = {side: view[name] for side, name in _VIEW_SIZES.items() if name in view}
        spec = _Pictured.to_dict(restyling.resized(self, **sizes), *args, context=context, **kwargs)
        restyling.give_way(spec, config)
        return spec


class _Chart(_Pictured, alt.Chart): ...


class _LayerChart(_Pictured, alt.LayerChart): ...


class _HConcatChart(_Pictured, alt.HConcatChart): ...


class _VConcatChart(_Pictured, alt.VConcatChart): ...


class _ConcatChart(_Pictured, alt.ConcatChart): ...


class _FacetChart(_Pictured, alt.FacetChart): ...


class _FinishedLayers(_Finished, alt.LayerChart): ...


class _FinishedRow(_Finished, alt.HConcatChart): ...


class _FinishedGrid(_Finished, alt.ConcatChart): ...


_PICTURED = {kind.__bases__[-1]: kind for kind in _Pictured.__subclasses__()}
_FINISHED = {kind.__bases__[-1]: kind for kind in _Finished.__subclasses__()}


def pictured(chart: AnyChart) -> AnyChart:
    """Give the same Altair chart, but shown in a notebook as a picture.

    The picture needs no network, no kernel and no trust. While the kernel runs, it has tooltips
    and follows the notebook's theme. If the user has enabled a renderer of their own, that one
    draws the chart instead.
    """
    return cast(AnyChart, _as_class(chart, _PICTURED.get(type(chart), type(chart))))


def finished(chart: AnyChart) -> AnyChart:
    """Hand one of the library's charts to the user: pictured, and open to restyling."""
    return cast(AnyChart, _as_class(chart, _FINISHED[type(chart)]))


def specification(chart: alt.TopLevelMixin) -> dict[str, Any]:
    """Give the Vega-Lite of one of the library's own charts, free of the user's Altair theme."""
    spec = chart.to_dict(validate=False, context={"pre_transform": False})
    return {k: v for k, v in spec.items() if k not in ("config", "usermeta", "background")}


def png(spec: dict[str, Any]) -> tuple[bytes, int]:
    """Draw a specification on white. Returns the file and its width on a page, in pixels."""
    text = json.dumps(spec, separators=(",", ":"))
    drawn = vl_convert.vegalite_to_png(spec, vl_version=VEGA_LITE, scale=PIXEL_RATIO, config=LIGHT)
    key, tags = sha256(text.encode()).hexdigest()[:20], PngImagePlugin.PngInfo()
    tags.add_text(live.TAG, key)
    live.offer(key, text)
    image, file = Image.open(BytesIO(drawn)), BytesIO()
    # With 256 colours, the picture takes a fifth of the room in a saved notebook.
    image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "png", pnginfo=tags)
    return file.getvalue(), round(image.width / PIXEL_RATIO)


def png_bundle(spec: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give the notebook output, and its metadata, that shows a specification as a picture."""
    image, width = png(spec)
    return {"image/png": image, "text/plain": "<Altair chart>"}, {"image/png": {"width": width}}


def _joined(join: Any, *charts: Any) -> Any:
    chart = pictured(join(*charts))
    if not any(isinstance(part, _Finished) for part in charts):
        return chart
    # Shared scales would paint one chart's levels in the colours of the other's.
    return chart.resolve_scale(**dict.fromkeys(_LEGENDS, "independent"))


def _config(chart: Any) -> dict[str, Any]:
    config = chart._get("config", {})
    return dict(alt.Config(**config).to_dict() if isinstance(config, dict) else config.to_dict())


def _as_class(chart: Any, kind: type) -> Any:
    copy = chart.copy(deep=False)
    # Altair's own __setattr__ would store this as a property of the chart.
    object.__setattr__(copy, "__class__", kind)
    return copy
