"""Using a dashboard from Python as the browser would."""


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
