"""The JavaScript that draws live charts, with Vega inside it so that it needs no network."""

import json
from functools import cache
from importlib.resources import files

import vl_convert

from robust_nb.charts.picture import VEGA_LITE
from robust_nb.charts.style import DARK, LIGHT


def asset(package: str, name: str) -> str:
    """Read a text file that ships with the library."""
    return files(package).joinpath(name).read_text(encoding="utf-8")


@cache
def bundle(package: str, name: str) -> str:
    """Join Vega, ``draw.js`` and a script that uses them into one module of about 0.9 MB."""
    themes = f"const THEMES = {json.dumps({'light': LIGHT, 'dark': DARK})};"
    source = "\n".join([themes, asset("robust_nb.charts", "draw.js"), asset(package, name)])
    return vl_convert.javascript_bundle(source, VEGA_LITE)
