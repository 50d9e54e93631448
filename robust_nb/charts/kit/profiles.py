"""Panels of values over features: bars, curves and maps."""

from collections.abc import Callable
from typing import Any

import altair as alt
import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.charts.kit import rulers, safe, style
from robust_nb.charts.kit.geometry import Geometry
from robust_nb.charts.kit.naming import feature_labels
from robust_nb.labelled import Layout

BAR_STEP = 20
LONGEST_NAME = 30
# A thinned curve keeps the lowest and the highest point of each of this many stretches.
CURVE_STRETCHES = 500
# A thinned map keeps the strongest cell of each block. Three such maps take about 1 MB.
MAP_BLOCKS = 60


def strongest(strength: Array, most: int) -> Index:
    """Give the positions of the largest values, largest first, leaving out NaN."""
    order = np.argsort(-strength, kind="stable")[:most]
    return np.asarray(order[~np.isnan(strength[order])])


def bars(layout: Layout, features: Index, values: Array, x: alt.X, **columns: Any) -> alt.Chart:
    """Start a chart with one line for each of `features`, whose `values` are the field "value"."""
    names = feature_labels(layout, features, LONGEST_NAME)
    whole = feature_labels(layout, features, safe.LONGEST_TEXT)
    data = safe.table(feature=names, name=whole, value=values, **columns)
    axis = alt.Axis(ticks=False, domain=False, labelPadding=6, labelLimit=0)
    y = alt.Y("feature:N", title=None, scale=alt.Scale(domain=names), axis=axis)
    return alt.Chart(data, height=BAR_STEP * max(len(names), 3)).encode(x, y)


def curves(
    geometry: Geometry, series: dict[str, Array], colours: list[str], title: str
) -> alt.Chart:
    """Draw each of `series`, which hold one value a feature, along the geometry's one axis."""
    ((name, along),) = geometry.axes.items()
    order = np.argsort(along)
    lines = {label: values[geometry.features[order]] for label, values in series.items()}
    everything = np.concatenate(list(lines.values()))
    y = rulers.linear(everything, np.isfinite(everything), title, allowance=rulers.CURVE_REACH)
    x = rulers.linear(along, np.isfinite(along), name, allowance=np.inf)
    picks = {label: _extremes(values) for label, values in lines.items()}
    data = safe.table(
        line=[label for label, pick in picks.items() for _ in pick],
        at=x.cells(order[np.concatenate(list(picks.values()))]),
        value=y.cells(np.concatenate([i * len(order) + p for i, p in enumerate(picks.values())])),
    )
    scale = style.colour_scale(dict(zip(series, colours, strict=True)))
    legend = alt.Legend(orient="bottom", title=None, symbolType="stroke", symbolOpacity=1)
    # A line mark has one tooltip for its whole length, so invisible points give each value its own.
    points = alt.OverlayMarkDef(opacity=0, size=60)
    return (
        alt.Chart(data)
        .mark_line(strokeWidth=1.5, strokeJoin="round", point=points)
        .encode(
            x.encode(alt.X, "at"),
            y.encode(alt.Y, "value"),
            alt.Color("line:N", scale=scale, legend=legend),
            tooltip=["line:N", "at:Q", "value:Q"],
        )
    )


def field(
    geometry: Geometry,
    values: Array,
    colours: alt.Scale,
    width: int,
    describe: Callable[[Index], dict[str, Any]] | None = None,
    marked: Mask | None = None,
) -> Any:
    """Draw one value a feature on the geometry's two axes.

    `describe` gives columns of text on some features, which tooltips show in place of the value.
    The `marked` features get a dot.
    """
    values = values[geometry.features]
    (x_title, x), (y_title, y) = geometry.axes.items()
    (column, x_edges), (row, y_edges) = _blocks(x), _blocks(y)
    order = strongest(np.abs(values), len(values))
    cell = order[np.unique((row * MAP_BLOCKS + column)[order], return_index=True)[1]]
    tips = describe(geometry.features[cell]) if describe else {}
    data = safe.table(
        x=x_edges[column[cell]],
        x2=x_edges[column[cell] + 1],
        y=y_edges[row[cell]],
        y2=y_edges[row[cell] + 1],
        value=safe.cells(np.clip(values[cell], -1e150, 1e150), 4),
        place=[f"{y_title} {y[i]:g}, {x_title} {x[i]:g}" for i in cell],
        **tips,
        **(
            {}
            if marked is None
            else {"marked": marked[geometry.features[cell]].astype(int).tolist()}
        ),
    )

    def place(channel: Any, name: str, title: str, edges: Array) -> Any:
        scale = alt.Scale(domain=[edges[0], edges[-1]], nice=False, zero=False)
        return channel(f"{name}:Q", title=title, scale=scale, axis=alt.Axis(grid=False))

    shape = np.clip(np.ptp(y_edges) / np.ptp(x_edges), 0.5, 1)
    legend = alt.Legend(orient="bottom", title=None, gradientLength=200, gradientThickness=10)
    chart = alt.Chart(data, width=width, height=round(width * shape))
    # The overlap closes the hairlines between cells.
    cells = chart.mark_rect(x2Offset=0.7, y2Offset=-0.7).encode(
        place(alt.X, "x", x_title, x_edges),
        place(alt.Y, "y", y_title, y_edges),
        alt.X2("x2:Q"),
        alt.Y2("y2:Q"),
        alt.Color("value:Q", scale=colours, legend=legend),
        tooltip=["place:N", *([f"{name}:N" for name in tips] or ["value:Q"])],
    )
    if marked is None:
        return cells
    middles = chart.transform_filter("datum.marked").transform_calculate(
        across="(datum.x + datum.x2) / 2", up="(datum.y + datum.y2) / 2"
    )
    dots = middles.mark_circle(size=4, color="black", opacity=0.6, tooltip=False)
    return alt.layer(
        cells,
        dots.encode(place(alt.X, "across", x_title, x_edges), place(alt.Y, "up", y_title, y_edges)),
    )


def sequential(*values: Array) -> alt.Scale:
    """Give a colour scale that holds all the values that are not gross."""
    joined = np.concatenate(values)
    ends = rulers.reach(joined, np.isfinite(joined))
    return alt.Scale(scheme=style.SEQUENTIAL, domain=ends, clamp=True)


def diverging(*values: Array) -> alt.Scale:
    """Give a colour scale that fades at zero and holds all the values."""
    sizes = np.abs(np.concatenate(values))
    end = rulers.reach(sizes, sizes > 0, rulers.CURVE_REACH)[1] or 1.0
    return alt.Scale(range=style.DIVERGING, interpolate="lab", domain=[-end, end], clamp=True)


def thinning(geometry: Geometry) -> str:
    """Say how a curve or map is thinned, if it is."""
    lengths = [len(np.unique(axis)) for axis in geometry.axes.values()]
    if len(lengths) == 1 and lengths[0] > 2 * CURVE_STRETCHES:
        return f"Thinned from {lengths[0]:,} features, keeping peaks and troughs."
    if len(lengths) == 2 and max(lengths) > MAP_BLOCKS:
        return (
            f"Thinned from {lengths[0]:,} by {lengths[1]:,} cells: each block shows its strongest."
        )
    return ""


def _extremes(values: Array) -> Index:
    if len(values) <= 2 * CURVE_STRETCHES:
        return np.arange(len(values))
    picks = []
    for stretch in np.array_split(np.arange(len(values)), CURVE_STRETCHES):
        # NaN sorts last, so these skip gaps unless the stretch is one.
        picks += [stretch[np.argsort(sign * values[stretch])[0]] for sign in (1, -1)]
    return np.unique(picks)


def _blocks(coordinate: Array) -> tuple[Index, Array]:
    """Give each cell's block along one axis, and the edges of the blocks."""
    levels, rank = np.unique(coordinate, return_inverse=True)
    steps = np.diff(levels) if len(levels) > 1 else np.ones(1)
    edges = np.r_[levels[0] - steps[0] / 2, levels[:-1] + steps[: len(levels) - 1] / 2]
    stride = -(-len(levels) // MAP_BLOCKS)
    return rank // stride, np.append(edges[::stride], levels[-1] + steps[-1] / 2)
