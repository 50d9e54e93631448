"""The JavaScript that draws live charts, with Vega inside it so that it needs no network."""

import json
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import altair as alt
import platformdirs

from robust_nb._support import warn
from robust_nb.charts.display.renderer import RendererError, convert
from robust_nb.charts.kit.style import DARK, LIGHT
from robust_nb.storage.writing import replace_file

# Such as "v6.4": what the installed Altair writes.
VEGA_LITE = alt.SCHEMA_VERSION.rpartition(".")[0]
_HAND_OVER = "handOver(vegaEmbed);"


def asset(package: str, name: str) -> str:
    """Read a text file that ships with the library."""
    return files(package).joinpath(name).read_text(encoding="utf-8")


def bundle(package: str, name: str) -> str:
    """Join Vega, ``draw.js`` and a script that uses them into one module of about 0.9 MB."""
    return f"{drawing_script()}\n{asset(package, name)}"


def drawing_script() -> str:
    """Give the script that defines ``draw``. If Vega cannot be packed, ``draw`` throws why."""
    try:
        vega = packed_vega()
    except RendererError as error:
        warn(f"Interactive charts cannot be drawn. {error}")
        vega = f"handOver(() => {{ throw new Error({json.dumps(str(error))}); }});"
    return "\n".join(
        [
            # The wrapping function keeps the bundle's variable names from clashing with ours.
            f"let vegaEmbed;\n((handOver) => {{{vega}\n}})((embed) => (vegaEmbed = embed));",
            f"const THEMES = {json.dumps({'light': LIGHT, 'dark': DARK})};",
            asset(__package__, "narrow.js"),
            asset(__package__, "draw.js"),
        ]
    )


@cache
def packed_vega() -> str:
    """Give Vega as one script. Packing takes seconds, so a cache folder keeps it, if there is one.

    The file's first line is a digest of the script and of all that decides it, so a file that is
    damaged or was packed in another way is never used.
    """
    recipe = f"{VEGA_LITE} {version('vl-convert-python')} {_HAND_OVER}"
    path = _cache_file(f"vega-{_digest(recipe)[:16]}.js")
    with suppress(OSError, ValueError):
        seal, _, vega = (path.read_bytes().decode() if path else "").partition("\n")
        if seal == _digest(recipe + vega):
            return vega
    vega = convert("javascript_bundle", _HAND_OVER, vl_version=VEGA_LITE)
    # A folder that cannot be written costs only time.
    with suppress(OSError):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, memoryview(f"{_digest(recipe + vega)}\n{vega}".encode()))
    return str(vega)


def _cache_file(name: str) -> Path | None:
    # For a user with no home folder, platformdirs raises or gives a path that starts with "~".
    with suppress(RuntimeError, KeyError):
        if (folder := platformdirs.user_cache_path("robust_nb")).is_absolute():
            return folder / name
    return None


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
