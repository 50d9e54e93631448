"""Small data sets with planted rows, and a reader of what Vega really draws."""

import numpy as np
import pandas as pd
import vl_convert
import xarray as xr

MARKUP = '</script><img src="x" onerror="document.title=\'ran\'"> $1 and $2'
NAMES = ["plain", "1100.5", "mass [kg]", "ratio a:b", "o'clock"]
SYNTAX = ['say "hi"', "C:\\users\\x", "two\nlines", "constructor", "image", MARKUP]


def shifted(n=400, d=5, bad=20, seed=0):
    """Normal rows, of which the first `bad` are moved by 8 in every column."""
    rows = np.random.default_rng(seed).normal(size=(n, d))
    rows[:bad] += 8
    return rows


def table(n=400, bad=20, columns="abcde"):
    frame = pd.DataFrame(shifted(n, len(columns), bad), columns=list(columns))
    frame.index = pd.Index([f"s{i}" for i in range(n)], name="specimen")
    return frame.assign(site=np.resize(["north", "south"], n))


def spectra(n=60, d=200):
    """Two smooth shapes plus noise; the first four spectra carry a bump at 150 to 170."""
    rng = np.random.default_rng(0)
    shapes = np.sin(np.outer([1, 3], np.linspace(0, np.pi, d)))
    rows = rng.normal(size=(n, 2)) * [3, 2] @ shapes + 0.05 * rng.normal(size=(n, d))
    rows[:4, 150:170] += 3
    wavelength = ("wavelength", 1000.0 + 2 * np.arange(d), {"units": "nm"})
    return xr.DataArray(rows, {"wavelength": wavelength}, ("scan", "wavelength"))


def grid(n=120, shape=(4, 5)):
    """One pattern plus noise, with a cell that is always missing and four noisy days."""
    rng = np.random.default_rng(0)
    pattern = np.outer(np.hanning(shape[0] + 2)[1:-1], np.linspace(-1, 1, shape[1]))
    cells = 5 * rng.normal(size=(n, 1, 1)) * pattern + 0.2 * rng.normal(size=(n, *shape))
    cells[:4] += 6 * rng.normal(size=(4, *shape))
    cells[:, 0, 0] = np.nan
    coords = {
        "time": pd.date_range("2001-01-01", periods=n),
        "lat": np.linspace(10, 40, shape[0]),
        "lon": np.linspace(0, 60, shape[1]),
    }
    return xr.DataArray(cells, coords, name="temp", attrs={"units": "K"})


def populations():
    """Three clusters of 150 rows, after ten rows of scattered junk."""
    rng = np.random.default_rng(0)
    centres = np.repeat([[0, 0, 0], [12, 0, 0], [0, 10, 0]], 150, axis=0)
    return np.vstack([60 * rng.normal(size=(10, 3)), centres + rng.normal(size=(450, 3))])


class Drawing:
    """The marks of a chart, as Vega lays them out."""

    def __init__(self, chart):
        self.spec = chart.to_dict()
        self._marks = list(_walk(vl_convert.vegalite_to_scenegraph(self.spec)["scenegraph"]))

    def marks(self, kind):
        """One list of items for each layer of this kind that shows data."""
        data = (m for m in self._marks if m["marktype"] == kind and m["role"] == "mark")
        return [mark["items"] for mark in data if mark["items"]]

    def parts(self, role):
        """The items of titles, axes or legends, by Vega's name for their role."""
        return [item for mark in self._marks if mark["role"] == role for item in mark["items"]]

    @property
    def words(self):
        texts = (i.get("text") for m in self._marks if m["marktype"] == "text" for i in m["items"])
        lines = [line for text in texts for line in (text if isinstance(text, list) else [text])]
        return "\n".join(map(str, lines)).replace("\N{WORD JOINER}", "")

    @property
    def records(self):
        return pd.DataFrame(self.spec["datasets"][self.spec["data"]["name"]])


def _walk(node):
    if "marktype" in node:
        yield node
    for item in node.get("items", ()):
        yield from _walk(item)
