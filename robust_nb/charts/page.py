"""The whole report as one page that needs no network and no Python."""

import json

import altair as alt
import numpy as np

from robust_nb.charts import components, samples
from robust_nb.charts.colouring import by_cluster, by_group
from robust_nb.charts.correlations import correlation_chart
from robust_nb.charts.groups import overview_chart
from robust_nb.charts.mixture import mixture_chart
from robust_nb.charts.panels import SamplePanels
from robust_nb.charts.picture import specification
from robust_nb.charts.rounds import eigenvalue_chart, replay_chart
from robust_nb.charts.script import asset, bundle
from robust_nb.charts.summary import findings_html, groups_html, notes_html
from robust_nb.charts.tables import sample_columns, table_html
from robust_nb.results.result import Result

MOST_GROUPS = 50
MOST_ROWS = 25
# The browser itself then refuses any request. Vega compiles its expressions with eval.
POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'unsafe-inline'; img-src data:"
)


def page_html(result: Result) -> str:
    """Write the summary and the interactive charts as one HTML document."""
    sections = "".join(
        f"<h2>{title}</h2>{''.join(parts)}" for title, parts in _sections(result).items()
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Robust report</title>
<link rel="icon" href="data:,">
<style>{asset(__package__, "page.css")}</style>
</head>
<body>
<h1>Robust report</h1>
{findings_html(result)}{notes_html(result)}
<p>Point at a mark to read it. Drag over samples to highlight them in every chart.</p>
<noscript><p>The charts need JavaScript.</p></noscript>
{sections}
<script type="module">{bundle(__package__, "page.js")}</script>
</body>
</html>
"""


def _sections(result: Result) -> dict[str, list[str]]:
    highest = np.argsort(-result.score, kind="stable")[:MOST_ROWS]
    pair = (0, 1)
    sections = {
        "Groups": [
            _figure(overview_chart(SamplePanels(result, by_group(result), linked=True))),
            groups_html(result, MOST_GROUPS),
        ],
        "Rejected rows": [
            _figure(samples.rejected_chart(SamplePanels(result, linked=True))),
            f"<p>The {len(highest)} highest scores:</p>",
            table_html(sample_columns(result), highest),
        ],
        "The filter, round by round": [
            _figure(replay_chart(result, slider=True)),
            _figure(eigenvalue_chart(result)),
        ],
        "Principal components": [
            _figure(samples.pca_chart(SamplePanels(result, linked=True), pair)),
            _figure(components.diagnostic_chart(SamplePanels(result, linked=True))),
            _figure(components.loading_chart(result, pair)),
        ],
        "Correlations": [_figure(correlation_chart(result))],
    }
    if result.clusters is not None:
        panels = SamplePanels(result, by_cluster(result), linked=True)
        sections["Mixture"] = [_figure(mixture_chart(panels, pair))]
    return sections


def _figure(chart: alt.TopLevelMixin) -> str:
    # No "<" may reach a script element, whatever a label holds.
    spec = json.dumps(specification(chart), separators=(",", ":")).replace("<", "\\u003c")
    return f'<figure><div></div><script type="application/json">{spec}</script></figure>'
