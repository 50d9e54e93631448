"""A report's own display: static HTML with a picture.

It holds no script and no style sheet, and takes its colours from the page. So it looks the same
offline, in an untrusted notebook, and in a dark theme.
"""

from base64 import b64encode
from html import escape
from typing import Any

import numpy as np

from robust_nb.charts.display.renderer import RendererError
from robust_nb.charts.kit import safe
from robust_nb.charts.kit.colouring import by_cluster, largest_groups
from robust_nb.charts.kit.panels import SamplePanels
from robust_nb.charts.kit.tables import fault_columns, group_columns, table_html, worst_cell_columns
from robust_nb.charts.kit.verdicts import strangest
from robust_nb.charts.picture import png, specification
from robust_nb.charts.plots.samples import robust_panel, score_panel
from robust_nb.results.episodes import episode_sentences, told_by_episodes
from robust_nb.results.result import Result
from robust_nb.results.summary import headline

MOST_ROWS = 5
MOST_GROUPS = 8
# Enough to show the shape of the data in a picture of about 50 kB.
PICTURE_POINTS = 1200
# Darker than the palette's green and vermilion, to carry white text.
GOOD, DOUBTFUL = "#00775a", "#b84f00"
# JupyterLab and MathJax would otherwise typeset whatever lies between two dollar signs.
NO_MATH = "tex2jax_ignore mathjax_ignore"


def summary_html(result: Result) -> str:
    """State the findings, picture the samples, and list the worst rows, groups and notes."""
    parts = [
        _status_html(result),
        _picture_html(result),
        _episodes_html(result),
        _rows_html(result),
    ]
    parts += [_groups_html(result, False), _groups_html(result, True), _notes_html(result)]
    return f'<div class="{NO_MATH}">{"".join(parts)}</div>'


def summary_picture(result: Result) -> dict[str, Any]:
    """Give the Vega-Lite of the one chart that stands for a report."""
    colouring = by_cluster(result) if result.clusters is not None else None
    panels = SamplePanels(result, colouring, most=PICTURE_POINTS)
    return specification(panels.finish(score_panel(panels), robust_panel(panels, (0, 1))))


def _picture_html(result: Result) -> str:
    try:
        image, size = png(summary_picture(result))
    except RendererError as error:
        return f"<p><em>There is no picture. {escape(str(error))}</em></p>"
    source = f"data:image/png;base64,{b64encode(image).decode()}"
    return (
        f'<p><img src="{source}" width="{size["width"]}" '
        'alt="The score of each sample, and the samples on the robust principal components"></p>'
    )


def _status_html(result: Result) -> str:
    """Give the status as a badge, the findings in a sentence, and any warnings."""
    colour = GOOD if result.status == "converged" else DOUBTFUL
    badge = f"background-color:{colour};color:#ffffff;padding:2px 8px;border-radius:10px"
    alert = f"border-left:3px solid {DOUBTFUL};padding-left:10px;margin:6px 0"
    warnings = "".join(f'<p style="{alert}">{escape(text)}</p>' for text in result.warnings)
    return (
        f'<p style="font-size:15px;line-height:1.5;margin:4px 0"><span style="{badge};'
        f'font-size:12px">{result.status}</span>&ensp;<b>{escape(headline(result))}</b></p>{warnings}'
    )


def _episodes_html(result: Result) -> str:
    told = escape(" ".join(episode_sentences(result)))
    return told and f"<p>{told}</p>"


def _rows_html(result: Result) -> str:
    """List the strangest rows, each with its worst cell."""
    rows = strangest(result)
    rows = rows[~told_by_episodes(result)[rows]]
    if not len(rows):
        return ""
    first = rows[:MOST_ROWS]
    table = table_html(
        fault_columns(result, first, worst_cell_columns(result, shows_levels=True)), first
    )
    return table + _more(len(rows) - MOST_ROWS, "more row", "to_dataframe()")


def _groups_html(result: Result, spared: bool) -> str:
    """List the largest rejected or spared groups."""
    groups = result.spared if spared else result.groups
    if not groups:
        return ""
    table = table_html(group_columns(result, spared), np.array(largest_groups(groups, MOST_GROUPS)))
    return table + _more(
        len(groups) - MOST_GROUPS, "smaller group", "spared" if spared else "groups"
    )


def _more(count: int, noun: str, where: str) -> str:
    return f"<p>And {safe.count(count, noun)}; see <code>report.{where}</code>.</p>" * (count > 0)


def _notes_html(result: Result) -> str:
    """List what the fit dropped or assumed. Its warnings stand with the findings."""
    items = "".join(f"<li>{escape(n)}</li>" for n in result.notes if n not in result.warnings)
    return f'<ul style="margin:4px 0;line-height:1.5">{items}</ul>' if items else ""
