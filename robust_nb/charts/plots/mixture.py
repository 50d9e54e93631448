"""The chart of a mixture: its components among the samples, and the choice of their number."""

from typing import Any

import altair as alt
import numpy as np

from robust_nb.charts.kit import rulers, safe, style
from robust_nb.charts.kit.colouring import by_cluster
from robust_nb.charts.kit.panels import SamplePanels
from robust_nb.charts.kit.rulers import Ruler
from robust_nb.charts.plots.samples import Pair, component_rulers
from robust_nb.results.cluster_shapes import eigenvalues, ellipses
from robust_nb.results.result import Clusters, Result

OUTLINE_SDS = 2
OUTLINE_POINTS = 49
MOST_EIGENVALUES = 12
# Eigenvalues of exact relations are drawn here, since a logarithmic axis has no zero.
LEAST_EIGENVALUE = 1e-4
TOGETHER = "together"


def mixture_chart(panels: SamplePanels, pair: Pair) -> alt.HConcatChart:
    """Draw the components on two robust principal components, beside their weights and the BIC."""
    result = panels.result
    colours = by_cluster(result).colours or {}
    clusters = result.clusters
    assert clusters is not None
    # The clusters are the subject here, so junk far from them is drawn at the edge.
    x, y = component_rulers(result, result.pca, pair, rulers.close_up)
    flat = max(pair) >= len(result.pca.components)
    panel = panels.panel(
        x,
        y,
        f"{safe.count(len(clusters.weights), 'cluster')}, {clusters.covariance_type} covariance",
        "" if flat else f"Outlines lie {OUTLINE_SDS} standard deviations from each centre",
        guides=[] if flat else _outlines(result, clusters, pair, x, y),
        width=430,
    )
    side: list[Any] = [_weights(clusters, colours)]
    if len(clusters.tried) > 1:
        side.append(_criterion(clusters))
    return panels.finish(panel, alt.vconcat(*side))


def spectra_panel(result: Result) -> alt.LayerChart:
    """Draw the eigenvalues of each cluster under those of all clusters together."""
    clusters = result.clusters
    assert clusters is not None
    spectra = eigenvalues(clusters)[:, :MOST_EIGENVALUES]
    colours = dict(list((by_cluster(result).colours or {}).items())[: len(clusters.weights)])
    if clusters.covariance_type == "tied":
        spectra, colours = spectra[-2:], {"each alike": style.ROBUST}
    count, length = spectra.shape
    colours[TOGETHER] = style.GUIDE
    drawn = np.maximum(spectra, LEAST_EIGENVALUE).ravel()
    data = safe.table(
        cluster=np.repeat(list(colours), length),
        rank=np.tile(1 + np.arange(length), count),
        eigenvalue=drawn,
    )
    ends = [drawn.min(initial=1) / 1.3, drawn.max(initial=1) * 1.3]
    axis = alt.Axis(values=rulers.log_ticks(*ends, fine=True), tickCount=100, format=",~g")
    legend = alt.Legend(orient="bottom", titleOrient="left", columns=8, symbolOpacity=1)
    base = alt.Chart(data).encode(
        alt.X("rank:O", title="Eigenvalue, largest first", axis=alt.Axis(labelAngle=0)),
        alt.Y(
            "eigenvalue:Q",
            title="Variance, with each feature's as 1",
            scale=alt.Scale(type="log", domain=ends, nice=False),
            axis=axis,
        ),
        alt.Color("cluster:N", title="Cluster", scale=style.colour_scale(colours), legend=legend),
    )
    tips = ["cluster:N", "rank:O", alt.Tooltip("eigenvalue:Q", format=".3~g")]
    return alt.LayerChart(
        layer=[base.mark_line(), base.mark_circle(size=45, opacity=1).encode(tooltip=tips)],
        title=style.heading(
            "Eigenvalues by cluster", "The drop from the grey line is what the clusters explain"
        ),
        width=style.PANEL_WIDTH,
        height=style.PANEL_HEIGHT,
    )


def _outlines(result: Result, clusters: Clusters, pair: Pair, x: Ruler, y: Ruler) -> list[Any]:
    centres, rims = ellipses(clusters, result.pca.scores[:, pair], OUTLINE_SDS, OUTLINE_POINTS)
    number = np.arange(len(centres))
    place = (x.encode(alt.X, "x"), y.encode(alt.Y, "y"))
    rim = safe.table(
        x=safe.cells(rims[:, 0].ravel(), 9),
        y=safe.cells(rims[:, 1].ravel(), 9),
        cluster=np.repeat(number, OUTLINE_POINTS),
        turn=np.tile(np.arange(OUTLINE_POINTS), len(number)),
    )
    outline = alt.Chart(rim).mark_line(color=style.GUIDE, strokeWidth=1.5, clip=True)
    middle = alt.Chart(safe.table(x=centres[:, 0], y=centres[:, 1], cluster=number)).encode(*place)
    return [
        outline.encode(*place, detail="cluster:N", order="turn:Q"),
        middle.mark_circle(size=260, color="white", stroke=style.GUIDE, opacity=0.9),
        middle.mark_text(fontWeight="bold", color="black").encode(text="cluster:N"),
    ]


def _weights(clusters: Clusters, colours: dict[str, str]) -> alt.Chart:
    names = list(colours)[: len(clusters.weights)]
    data = safe.table(cluster=names, weight=clusters.weights, hue=[colours[n] for n in names])
    bars = alt.Chart(data, title=style.heading("Share of the kept rows"), width=260, height=90)
    return bars.mark_bar().encode(
        alt.X("cluster:N", title="Cluster", sort=None, axis=alt.Axis(labelAngle=0)),
        alt.Y("weight:Q", title=None, axis=alt.Axis(format="%", tickCount=3)),
        alt.Fill("hue:N", scale=None),
        tooltip=["cluster:N", alt.Tooltip("weight:Q", format=".1%")],
    )


def _criterion(clusters: Clusters) -> alt.LayerChart:
    data = safe.table(clusters=clusters.tried, BIC=safe.cells(clusters.criterion, 9))
    base = alt.Chart(data).encode(
        alt.X("clusters:O", title="Number of clusters", axis=alt.Axis(labelAngle=0)),
        alt.Y("BIC:Q", scale=alt.Scale(zero=False, padding=10), axis=alt.Axis(tickCount=3)),
        tooltip=["clusters:O", "BIC:Q"],
    )
    line = base.mark_line(color=style.ROBUST, point=alt.OverlayMarkDef(color=style.ROBUST))
    ring = base.mark_point(size=200, color=style.ORANGE, strokeWidth=2, opacity=1)
    chosen = ring.transform_filter(f"datum.clusters == {len(clusters.weights)}")
    remarks = ["Lower is better; the ring marks the choice"]
    lowest = clusters.tried[np.argsort(clusters.criterion)[0]]
    if lowest > len(clusters.weights):
        remarks.append(f"{lowest} is lower, but splits where the density has no dip")
    title = style.heading("Choice of their number", *remarks)
    return alt.LayerChart(layer=[line, chosen], title=title, width=260, height=100)
