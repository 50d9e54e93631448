"""The JavaScript that draws live charts, with Vega inside it so that it needs no network."""

import json
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import altair as alt
import platformdirs
import vl_convert

from robust_nb.charts.kit.style import DARK, LIGHT
from robust_nb.storage.writing import replace_file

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
    """Give the script that defines ``draw``."""
    vega = packed_vega(platformdirs.user_cache_path("robust_nb"))
    return "\n".join(
        [
            # The function keeps the packer's names apart from ours.
            f"let vegaEmbed;\n((handOver) => {{{vega}\n}})((embed) => (vegaEmbed = embed));",
            f"const THEMES = {json.dumps({'light': LIGHT, 'dark': DARK})};",
            asset(__package__, "narrow.js"),
            asset(__package__, "draw.js"),
        ]
    )


def packed_vega(folder: Path) -> str:
    """Give Vega as one script. Packing takes seconds, so `folder` keeps it for other kernels."""
    path = folder / f"vega-{VEGA_LITE}-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return path.read_text(encoding="utf-8")
    vega = vl_convert.javascript_bundle("handOver(vegaEmbed);", vl_version=VEGA_LITE)
    # A folder that cannot be written costs only time.
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        replace_file(path, memoryview(vega.encode()))
    return vega
