"""Using a dashboard from Python as the browser would, and a table to use it on."""

import numpy as np
import pandas as pd

SLIPPED = [7, 70]


def parcels():
    """Mass follows length, and two masses are a thousand times too small."""
    rng = np.random.default_rng(0)
    length, width, height, noise = rng.normal(size=(4, 200))
    sizes = {"length": 40 + 3 * length, "width": 20 + width, "height": 10 + height}
    frame = pd.DataFrame(sizes | {"mass": 4000 + 300 * length + 30 * noise})
    frame.loc[SLIPPED, "mass"] /= 1000
    return frame


def text_of(widget):
    own = getattr(widget, "value", getattr(widget, "text", ""))
    return str(own) + "".join(map(text_of, getattr(widget, "children", ())))


def press(table, **message):
    """Send a table what the browser would."""
    table._handle_custom_msg(message | {"serial": table.content["serial"]}, [])


def keys(table):
    return [row["key"] for row in table.content["rows"]]


def titles(table):
    return [column["title"] for column in table.content["columns"]]


def open_view(board, view):
    views = board._views
    if view in views.more.options:
        views.more.value, view = view, "More"
    views.tab.value = view


def lines(table):
    """The rows on show, each a mapping from the titles to the cells."""
    return [dict(zip(titles(table), row["cells"], strict=True)) for row in table.content["rows"]]


def offers(board):
    return [offer["label"] for offer in board._header.advice.offers]


def follow(board, start):
    """Press the advice whose label has this start, and give the new report."""
    (label,) = [label for label in offers(board) if label.startswith(start)]
    board._header.advice._handle_custom_msg({"label": label}, [])
    return board.wait()


def run(code, data):
    """Run a dashboard's code, and give its variables."""
    names = {"data": data}
    exec(code, names)
    return names
