"""The chart of robust and classical correlations."""

from typing import Any

import altair as alt
import numpy as np

from robust_nb.charts.kit import safe, style
from robust_nb.charts.kit.naming import feature_labels
from robust_nb.charts.kit.scales import bent_remark
from robust_nb.results.result import Result

SIDE = 215
LONGEST_NAME = 22
# Up to this many features, a cell has room for its number.
MOST_NUMBERED = 7


def correlation_chart(result: Result) -> alt.HConcatChart:
    """Draw both matrices and their difference, on one colour scale."""
    found = result.correlations
    names = np.array(feature_labels(result.layout, found.features, LONGEST_NAME), dtype=object)
    m = len(names)
    panels = [
        _matrix("robust", "Robust correlation", "Of the kept rows", names.tolist(), labelled=True),
        _matrix("classical", "Classical correlation", "Of all rows", names.tolist()),
        _matrix("difference", "Classical minus robust", "What bad rows did", names.tolist()),
    ]
    remark = f"Showing the {m} of {result.layout.n_features:,} features where the two differ most."
    title = style.footnote(
        remark if m < result.layout.n_features else "", bent_remark(result, pca=False)
    )
    chart = alt.hconcat(*panels, spacing=16, title=title)
    chart.data = safe.table(
        row=np.repeat(names, m),
        column=np.tile(names, m),
        robust=safe.cells(found.robust.ravel(), 3),
        classical=safe.cells(found.classical.ravel(), 3),
        difference=safe.cells((found.classical - found.robust).ravel(), 3),
    )
    return chart


def _matrix(
    name: str, title: str, remark: str, order: list[str], labelled: bool = False
) -> alt.LayerChart:
    labels: dict[str, Any] = {
        "ticks": False,
        "domain": False,
        "labelLimit": 0,
        "labelOverlap": "greedy",
    }
    labels |= {"labelFontSize": 11 if len(order) < 16 else 9, "labelPadding": 4}
    places = alt.Scale(domain=order)
    base = alt.Chart().encode(
        alt.X("column:N", title=None, scale=places, axis=alt.Axis(**labels)),
        alt.Y("row:N", title=None, scale=places, axis=alt.Axis(labels=labelled, **labels)),
    )
    scale = alt.Scale(range=style.DIVERGING, interpolate="lab", domain=[-1, 1], clamp=True)
    legend = alt.Legend(orient="bottom", gradientLength=180, gradientThickness=10)
    shade = alt.Color(f"{name}:Q", title=None, scale=scale, legend=legend)
    tips = ["row:N", "column:N", "robust:Q", "classical:Q", "difference:Q"]
    layers = [base.mark_rect().encode(shade, tooltip=tips)]
    if len(order) <= MOST_NUMBERED:
        ink = alt.when(f"abs(datum.{name}) > 0.65").then(alt.value("white"))
        numbers = base.mark_text(fontSize=10).encode(
            text=alt.Text(f"{name}:Q", format=".2f"), color=ink
        )
        layers.append(numbers)
    return alt.LayerChart(layer=layers, title=style.heading(title, remark), width=SIDE, height=SIDE)
