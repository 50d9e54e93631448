"""Altair charts that show as pictures.

Altair's default display fetches its JavaScript from the web, so it is blank offline and in an
untrusted notebook. Changing the renderer would change every other chart in the session.
"""

from io import BytesIO
from typing import Any, TypeVar, cast

import altair as alt
import vl_convert
from PIL import Image

from robust_nb.charts.style import LIGHT

AnyChart = TypeVar("AnyChart", bound=alt.TopLevelMixin)

# Sharp on a dense screen, at about half the bytes of a full doubling.
PIXEL_RATIO = 1.5
# Such as "v6.4": what the installed Altair writes.
VEGA_LITE = alt.SCHEMA_VERSION.rpartition(".")[0]


class _Pictured:
    """Displays a PNG. Altair's methods copy a chart with its class, so restyling keeps this."""

    def _repr_mimebundle_(self: Any, *args: Any, **kwargs: Any) -> Any:
        if alt.renderers.active != "default":
            return alt.TopLevelMixin._repr_mimebundle_(self, *args, **kwargs)
        return png_bundle(self.to_dict(context={"pre_transform": False}))

    def interactive(self: Any, *args: Any, **kwargs: Any) -> Any:
        """Make the axes pan and zoom. A picture cannot, so Altair's renderer shows the result."""
        return _as_class(self, type(self).__bases__[-1]).interactive(*args, **kwargs)

    def __add__(self: Any, other: Any) -> Any:
        return pictured(alt.layer(self, other))

    def __or__(self: Any, other: Any) -> Any:
        return pictured(alt.hconcat(self, other))

    def __and__(self: Any, other: Any) -> Any:
        return pictured(alt.vconcat(self, other))


class _Chart(_Pictured, alt.Chart): ...


class _LayerChart(_Pictured, alt.LayerChart): ...


class _HConcatChart(_Pictured, alt.HConcatChart): ...


class _VConcatChart(_Pictured, alt.VConcatChart): ...


class _ConcatChart(_Pictured, alt.ConcatChart): ...


class _FacetChart(_Pictured, alt.FacetChart): ...


_PICTURED = {kind.__bases__[-1]: kind for kind in _Pictured.__subclasses__()}


def pictured(chart: AnyChart) -> AnyChart:
    """Give the same Altair chart, but shown in a notebook as a picture.

    The picture needs no network, no kernel and no trust. If the user has enabled a renderer of
    their own, that one draws the chart instead.
    """
    return cast(AnyChart, _as_class(chart, _PICTURED.get(type(chart), type(chart))))


def specification(chart: alt.TopLevelMixin) -> dict[str, Any]:
    """Give the Vega-Lite of one of the library's own charts, free of the user's Altair theme."""
    spec = chart.to_dict(validate=False, context={"pre_transform": False})
    return {k: v for k, v in spec.items() if k not in ("config", "usermeta", "background")}


def png(spec: dict[str, Any]) -> tuple[bytes, int]:
    """Draw a specification on white. Returns the file and its width on a page, in pixels."""
    drawn = vl_convert.vegalite_to_png(spec, VEGA_LITE, scale=PIXEL_RATIO, config=LIGHT)
    image, file = Image.open(BytesIO(drawn)), BytesIO()
    # With 256 colours, the picture takes a fifth of the room in a saved notebook.
    image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "png")
    return file.getvalue(), round(image.width / PIXEL_RATIO)


def png_bundle(spec: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give the notebook output, and its metadata, that shows a specification as a picture."""
    image, width = png(spec)
    return {"image/png": image, "text/plain": "<Altair chart>"}, {"image/png": {"width": width}}


def _as_class(chart: Any, kind: type) -> Any:
    copy = chart.copy(deep=False)
    # Altair's own __setattr__ would store this as a property of the chart.
    object.__setattr__(copy, "__class__", kind)
    return copy
