"""The static summary, or *still*, that a notebook shows when its dashboard is not running."""

from robust_nb.charts.summary import summary_html
from robust_nb.results.result import Result

# JupyterLab answers a widget that has lost its kernel with "model not found".
_HIDE_LOST_WIDGET = (
    "<style>.jp-OutputArea-child:has(+ * .rn-still) "
    ".jp-OutputArea-output.jupyter-widgets:not(:has(.rn-dashboard)) { display: none; }</style>"
)


def still_html(result: Result, key: str) -> str:
    """Write the summary, under a line on how to get the dashboard called `key` back."""
    words = (
        "<p><em>This is a still of a dashboard, as it opened. To bring it back with your decisions "
        f'while its kernel runs, put <code>import robust_nb; robust_nb.Dashboard.reopen("{key}")'
        "</code> in a new cell. After a restart, run the notebook down to this cell.</em></p>"
    )
    return f'<div class="rn-still rn-{key}">{_HIDE_LOST_WIDGET}{words}{summary_html(result)}</div>'


def cover_html(key: str) -> str:
    """Write the rule that hides that still for as long as its dashboard is on the page."""
    return f"<style>.rn-{key}, .jp-OutputArea-child:has(.rn-{key}) {{ display: none; }}</style>"
