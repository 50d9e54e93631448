"""The JavaScript that draws live charts, with Vega inside it so that it needs no network."""

import json
from functools import cache
from importlib.resources import files

import altair as alt
import vl_convert

from robust_nb.charts.style import DARK, LIGHT

# Such as "v6.4": what the installed Altair writes.
VEGA_LITE = alt.SCHEMA_VERSION.rpartition(".")[0]


def asset(package: str, name: str) -> str:
    """Read a text file that ships with the library."""
    return files(package).joinpath(name).read_text(encoding="utf-8")


def bundle(package: str, name: str) -> str:
    """Join Vega, ``draw.js`` and a script that uses them into one module of about 0.9 MB."""
    return f"{drawing_script()}\n{asset(package, name)}"


@cache
def drawing_script() -> str:
    """Give the script that defines ``draw``. Packing Vega takes seconds, so it is done once."""
    vega = vl_convert.javascript_bundle("handOver(vegaEmbed);", vl_version=VEGA_LITE)
    return "\n".join(
        [
            # The function keeps the packer's names apart from ours.
            f"let vegaEmbed;\n((handOver) => {{{vega}\n}})((embed) => (vegaEmbed = embed));",
            f"const THEMES = {json.dumps({'light': LIGHT, 'dark': DARK})};",
            asset(__package__, "narrow.js"),
            asset(__package__, "draw.js"),
        ]
    )
