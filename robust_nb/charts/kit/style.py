"""The one palette, and the look of axes and titles on light and dark pages.

The hues are Okabe and Ito's, which stay apart under the common kinds of colour blindness. Olive
stands in for their yellow, which fades on white.
"""

from typing import Any

import altair as alt

BLUE = "#1f7fc0"
ORANGE = "#e69f00"
GREEN = "#009e73"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
OLIVE = "#999933"
VERMILION = "#d55e00"
GREY = "#8c9196"
# For kept rows behind several coloured groups.
SLATE = "#8fb1cc"

KEPT = ROBUST = BLUE
REJECTED = VERMILION
CLASSICAL = GUIDE = GREY
# Vermilion comes last, since elsewhere it means "rejected".
CATEGORIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, OLIVE, VERMILION)
# Without its ends, which fade on a dark and on a white page.
SEQUENTIAL: Any = {"name": "viridis", "extent": [0.15, 0.9]}
# The name of a range that each theme sets, so that zero fades into the paper.
DIVERGING: Any = "diverging"
DASH = (5, 4)

# Two panels, with their axes, fit a notebook cell on a laptop screen.
PANEL_WIDTH = 350
PANEL_HEIGHT = 270
FULL_WIDTH = 760
# Characters of small print that fit that width.
LINE = 110

_FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"


def _config(paper: str, ink: str, faint: str, grid: str, diverging: Any) -> dict[str, Any]:
    labels = {"labelColor": faint, "labelFontSize": 11}
    titles = {"titleColor": ink, "titleFontSize": 12, "titleFontWeight": "normal"}
    return {
        "background": paper,
        "padding": 8,
        "font": _FONT,
        "view": {"stroke": None},
        "range": {DIVERGING: diverging},
        "text": {"color": ink, "fontSize": 11},
        "rule": {"color": ink},
        "axis": {**labels, **titles, "gridColor": grid, "domainColor": GREY, "tickColor": GREY},
        "legend": {**labels, **titles, "labelColor": ink, "layout": {"margin": 28}},
        "header": {**labels, **titles},
        "title": {"color": ink, "subtitleColor": faint},
    }


# Applied when a chart is drawn, not stored in it: a chart with a config cannot be concatenated.
LIGHT = _config(
    paper="#ffffff",
    ink="#1f2328",
    faint="#59636e",
    grid="#eceef0",
    diverging={"scheme": "blueorange"},
)
DARK = _config(
    paper="#111111",
    ink="#e6edf3",
    faint="#aab2bb",
    grid="#2b2f34",
    diverging=["#2f8fd8", "#24282d", "#d9730d"],
)


def heading(text: str, *remarks: str) -> alt.TitleParams:
    """Give a panel its title, with each remark that is not empty on a line beneath."""
    return alt.TitleParams(
        text,
        subtitle=[remark for remark in remarks if remark] or alt.Undefined,
        anchor="start",
        frame="group",
        fontSize=13,
        subtitleFontSize=11,
        offset=8,
    )


def banner(text: str, *remarks: str) -> alt.TitleParams:
    """Give several panels one title, with each remark that is not empty on a line beneath."""
    subtitle = [remark for remark in remarks if remark] or alt.Undefined
    return alt.TitleParams(text, subtitle=subtitle, anchor="start", fontSize=15, offset=14)


def footnote(*remarks: str) -> Any:
    """Give a whole chart its small print, or nothing if every remark is empty."""
    lines = [remark for remark in remarks if remark]
    if not lines:
        return alt.Undefined
    return alt.TitleParams(
        lines, orient="bottom", anchor="start", fontSize=11, fontWeight="normal", offset=10
    )


def unless(channel: Any, usual: Any, cases: dict[str, Any]) -> Any:
    """Give a channel such as `alt.SizeValue` a constant, unless the test of a case holds.

    `alt.when` does the same, but then searches the whole schema for the channel's class.
    """
    return channel(
        usual, condition=[{"test": test, "value": value} for test, value in cases.items()]
    )


def colour_scale(colours: dict[str, str]) -> alt.Scale:
    """Tie each name to its colour, in the order given."""
    return alt.Scale(domain=list(colours), range=list(colours.values()))
