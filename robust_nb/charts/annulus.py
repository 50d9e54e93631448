"""Observed radii against the shell that the Gaussian annulus theorem predicts."""

import altair as alt
import numpy as np
from scipy.special import chdtr

from robust_nb._types import Array
from robust_nb.charts.kit import safe, style
from robust_nb.charts.picture import finished

BINS = 60
# The axis ends this many half-widths from the shell, so that one gross row cannot squash it.
REACH = 6
OBSERVED, PREDICTED = "Observed", "Spherical Gaussian"


def annulus(radii: Array, d: int, beta: float, inside: float, expected: float) -> alt.LayerChart:
    """Draw a histogram of radii over the shell sqrt(d) +- beta, with the predicted counts."""
    middle, unit = np.sqrt(d), max(beta, 3)
    low = max(0, middle - REACH * unit, min(radii.min(), middle - 1.2 * unit))
    high = min(middle + REACH * unit, max(radii.max(), middle + 1.2 * unit))
    counts, edges = np.histogram(np.clip(radii, low, high), BINS, (low, high))
    bins = safe.table(
        start=edges[:-1],
        stop=edges[1:],
        middle=(edges[:-1] + edges[1:]) / 2,
        observed=counts,
        predicted=len(radii) * np.diff(chdtr(d, edges**2)),
    )
    scale = alt.Scale(domain=[float(low), float(high)], nice=False, zero=False)
    x = alt.X("start:Q", title="Distance from the mean, in standard deviations", scale=scale)
    colours = style.colour_scale({OBSERVED: style.BLUE, PREDICTED: style.ORANGE})
    colour = alt.Color("series:N", scale=colours, legend=alt.Legend(orient="bottom", title=None))

    shell = (
        alt.Chart(safe.table(start=[float(max(middle - beta, 0))], stop=[float(middle + beta)]))
        .mark_rect(color=style.GUIDE, opacity=0.15)
        .encode(x, x2="stop:Q")
    )
    bars = (
        alt.Chart(bins)
        .transform_calculate(series=repr(OBSERVED))
        .mark_rect()
        .encode(
            x,
            alt.Y("observed:Q", title="Rows"),
            x2="stop:Q",
            y2=alt.datum(0),
            color=colour,
            tooltip=["start:Q", "stop:Q", "observed:Q", alt.Tooltip("predicted:Q", format=".1f")],
        )
    )
    curve = (
        alt.Chart(bins)
        .mark_line(interpolate="monotone", color=style.ORANGE)
        .encode(x="middle:Q", y="predicted:Q")
    )
    pinned = int(((radii < low) | (radii > high)).sum())
    title = style.heading(
        f"Radii against the shell √{d} ± {safe.number(beta)} (shaded)",
        f"{inside:.1%} of {safe.count(len(radii), 'row')} lie in it; "
        f"a spherical Gaussian puts {expected:.1%} there.",
        f"The end bars include {safe.count(pinned, 'row')} beyond the axis." if pinned else "",
    )
    chart = alt.LayerChart(layer=[shell, bars, curve], title=title)
    return finished(chart.properties(width=style.FULL_WIDTH, height=style.PANEL_HEIGHT))
