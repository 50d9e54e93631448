"""Charts of the principal components themselves: their variances and their loadings."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.charts.kit import profiles, safe, style
from robust_nb.charts.kit.geometry import SHORTEST_CURVE, geometry
from robust_nb.charts.kit.panels import SamplePanels
from robust_nb.charts.kit.scales import bent_remark
from robust_nb.charts.plots.samples import outlier_panel
from robust_nb.labelled.numbers import is_lazy
from robust_nb.results.intervals import Intervals
from robust_nb.results.result import Result
from robust_nb.results.scree import automatic_rank, scree_bounds
from robust_nb.results.source import Source

# The scree plot shows the usual number of components, or a few past those kept, up to the most.
USUAL_SCREE, MOST_SCREE = 15, 60
LEVEL = 0.95
FITS = {"robust": style.ROBUST, "classical": style.CLASSICAL}


def diagnostic_chart(panels: SamplePanels) -> alt.HConcatChart:
    """Draw the outlier map beside the scree plot."""
    chart = panels.finish(
        outlier_panel(panels), scree_chart(panels.result), remark=bent_remark(panels.result)
    )
    return chart.resolve_scale(color="independent", shape="independent")


def scree_chart(result: Result) -> alt.LayerChart:
    """Draw each component's share of the variance, for both fits, and how many stand out."""
    used, rank = len(result.pca.components), automatic_rank(result)
    shown = min(max(USUAL_SCREE, used + 3, (rank or 0) + 3), MOST_SCREE)
    shares = {"classical": result.classical_pca.scree, "robust": result.pca.scree}
    shares = {fit: values[:shown] for fit, values in shares.items()}
    data = safe.table(
        fit=[fit for fit, values in shares.items() for _ in values],
        component=np.concatenate([1 + np.arange(len(values)) for values in shares.values()]),
        share=np.concatenate(list(shares.values())),
    )
    legend = alt.Legend(orient="bottom", title=None, symbolOpacity=1)
    colours = style.colour_scale(FITS)
    x = alt.X(
        "component:O",
        title="Component",
        axis=alt.Axis(labelAngle=0, labelOverlap="parity"),
        scale=alt.Scale(type="band", padding=0),
    )
    base = alt.Chart(data).encode(
        x,
        alt.Y("share:Q", title="Share of variance", axis=alt.Axis(format="%", tickCount=5)),
    )
    lines = base.mark_line().encode(alt.Stroke("fit:N", scale=colours, legend=None))
    shapes = alt.Scale(domain=list(FITS), range=["circle", "square"])
    dots = base.mark_point(filled=True, size=55, opacity=1).encode(
        alt.Color("fit:N", scale=colours, legend=legend),
        alt.Shape("fit:N", scale=shapes, legend=legend),
        tooltip=["fit:N", "component:O", alt.Tooltip("share:Q", format=".1%")],
    )
    low, high = scree_bounds(result, LEVEL)[:, :shown]
    ends = safe.table(component=1 + np.arange(len(low)), share=low, high=high)
    bars = base.mark_rule(color=style.ROBUST, strokeWidth=1.5).encode(alt.Y2("high:Q"))
    layers = [lines, bars.properties(data=ends), dots]
    choice = 'For the number above the noise: n_components="auto"'
    if rank is not None:
        choice = f'n_components="auto" keeps {rank}'
        # The test gives each feature its own noise, so no one level on this axis stands for it.
        if rank <= len(low):
            divider = alt.Chart(safe.table(component=[rank])).encode(x.bandPosition(1))
            layers.append(divider.mark_rule(color=style.GUIDE, strokeDash=style.DASH))
            choice += ", left of the dashes"
    return alt.LayerChart(
        layer=layers,
        title=style.heading(
            "Scree plot", f"The report uses {used}. Bars: {LEVEL:.0%} intervals", choice
        ),
        width=style.PANEL_WIDTH,
        height=style.PANEL_HEIGHT,
    )


def loading_chart(
    result: Result, wanted: Sequence[int], source: Source | None = None, level: float | None = None
) -> alt.ConcatChart:
    """Draw robust and classical loadings: bars for a table, curves for spectra, maps for a grid.

    Maps mark the loadings that differ from zero. Lazy data is read for that only given a `level`.
    """
    robust, classical = result.pca.components, result.classical_pca.components
    shown = [k for k in dict.fromkeys(wanted) if k < len(robust)]
    loadings = {
        k: {"classical": classical[k], "robust": robust[k]}
        if k < len(classical)
        else {"classical": np.full_like(robust[k], np.nan), "robust": robust[k]}
        for k in shown
    }
    shape = geometry(result, np.sum(robust[shown] ** 2, axis=0))
    panels: list[Any] = []
    nonzero = _nonzero(source, shown, level) if source and len(shape.axes) == 2 else {}
    for k, fits in loadings.items():
        if len(shape.axes) == 2:
            colours = profiles.diverging(*robust[shown])
            panels += [
                profiles.field(
                    shape,
                    values,
                    colours,
                    style.PANEL_WIDTH,
                    marked=nonzero.get(k) if fit == "robust" else None,
                ).properties(title=style.heading(f"PC{k + 1}, {fit} loadings"))
                for fit, values in fits.items()
            ]
        elif shape.axes:
            lines = profiles.curves(shape, fits, [FITS[fit] for fit in fits], "Loading")
            title = style.heading(f"PC{k + 1} loadings")
            panels.append(lines.properties(title=title, width=style.FULL_WIDTH, height=140))
        else:
            panels.append(_loading_bars(result, k, fits))
    dots = (
        f"Dots: the loading's {100 * (level or LEVEL):g}% interval, taken alone, excludes zero."
        * bool(nonzero)
    )
    title = style.footnote(shape.remark, profiles.thinning(shape), bent_remark(result), dots)
    return alt.concat(*panels, columns=1 if len(shape.axes) == 1 else 2, title=title)


def _nonzero(source: Source, components: Sequence[int], level: float | None) -> dict[int, Mask]:
    if level is None and (source.table is None or is_lazy(source.table.values)):
        return {}
    intervals = Intervals(source, level or LEVEL)
    return {k: intervals.component(k).prod(axis=0) > 0 for k in components}


def _loading_bars(result: Result, k: int, fits: dict[str, Array]) -> Any:
    layout = result.layout
    features = profiles.strongest(np.abs(fits["robust"]), SHORTEST_CURVE - 1)
    remark = "Bars are robust, ticks classical"
    if layout.n_features < SHORTEST_CURVE:
        features = np.sort(features)
    else:
        remark += f". The {len(features)} largest of {layout.n_features:,}"
    x = alt.X("value:Q", title="Loading", axis=alt.Axis(tickCount=5))
    robust, classical = fits["robust"][features], fits["classical"][features]
    base = profiles.bars(layout, features, robust, x, classical=classical)
    tips = [
        alt.Tooltip("name:N", title="feature"),
        alt.Tooltip("value:Q", title="robust"),
        "classical:Q",
    ]
    return alt.layer(
        base.mark_bar(color=style.ROBUST, size=12).encode(tooltip=tips),
        base.mark_tick(color=style.CLASSICAL, thickness=3, size=18, opacity=1).encode(
            alt.X("classical:Q", title="Loading"), tooltip=tips
        ),
        title=style.heading(f"PC{k + 1} loadings", remark),
        width=290,
    )
