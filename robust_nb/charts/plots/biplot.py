"""The biplot: the samples' scores, with an arrow for each feature."""

import altair as alt
import numpy as np

from robust_nb._types import Array, Index
from robust_nb.charts.kit import profiles, rulers, safe, style
from robust_nb.charts.kit.geometry import geometry
from robust_nb.charts.kit.naming import feature_labels
from robust_nb.charts.kit.panels import SamplePanels
from robust_nb.charts.kit.rulers import Ruler
from robust_nb.charts.kit.scales import bent_remark
from robust_nb.results.pca import feature_loadings, rotate

SIDE, MOST_ARROWS, LONGEST_NAME = 440, 12, 24
# Of a curve or a map only so many are drawn, since neighbours point the same way.
MOST_NEIGHBOURS = 6
# The least and the most that the axes reach, in deviations, and the share of that reach at which an
# arrow stands for a correlation of 1.
LEAST_REACH, MOST_REACH, CIRCLE = 3.0, 8.0, 0.62
# The height of a label and the width of one of its letters, in pixels.
LINE, LETTER = 12, 5.6
# An arrowhead's two strokes, in pixels and radians.
BARB, BARB_ANGLE = 7, 0.4


def biplot_chart(
    panels: SamplePanels, pair: tuple[int, int], rotated: bool = False
) -> alt.HConcatChart:
    """Draw standardised scores, and each feature's correlations with the two components."""
    result = panels.result
    pca = rotate(result.model, result.pca) if rotated else result.pca
    both, name = list(pair), "RC" if rotated else "PC"
    sizes = np.sqrt(pca.explained_variance[both])
    with np.errstate(invalid="ignore"):
        scores = pca.scores[:, both] / np.where(sizes > 0, sizes, 1)
    reach = float(
        np.clip(
            np.fmax.reduce(np.abs(scores[~result.rejected]), axis=None), LEAST_REACH, MOST_REACH
        )
    )
    x, y = (
        rulers.between(
            values,
            -reach,
            reach,
            f"{name}{k + 1} [sd], {pca.explained_variance_ratio[k]:.0%} of variance",
        )
        for k, values in zip(pair, scores.T, strict=True)
    )
    loadings = feature_loadings(result.model, pca)[both].T
    smooth = bool(geometry(result, np.sum(loadings**2, axis=1)).axes)
    features = _telling(loadings, MOST_NEIGHBOURS if smooth else MOST_ARROWS)
    names = feature_labels(result.layout, features, LONGEST_NAME)
    remark = "Arrows are correlations with the components, 1 at the circle"
    if len(features) < result.layout.n_features:
        remark += f"; {len(features)} of {result.layout.n_features:,} features"
    turn = np.linspace(0, 2 * np.pi, 73)
    rim = safe.table(
        step=np.arange(73), across=CIRCLE * reach * np.cos(turn), up=CIRCLE * reach * np.sin(turn)
    )
    circle = alt.Chart(rim).mark_line(color=style.GUIDE, strokeDash=style.DASH, strokeWidth=1)
    panel = panels.panel(
        x,
        y,
        "Biplot, rotated by varimax" if rotated else "Biplot",
        remark,
        behind=[circle.encode(x.encode(alt.X, "across"), y.encode(alt.Y, "up"), order="step:Q")],
        guides=_arrows(x, y, names, loadings[features], reach),
        width=SIDE,
        height=SIDE,
    )
    return panels.finish(panel, remark=bent_remark(result))


def _telling(loadings: Array, most: int) -> Index:
    """Choose long arrows that differ: each is the farthest from the origin and those before it."""
    known = profiles.strongest(np.hypot(*loadings.T), len(loadings))
    if len(known) <= most:
        return known
    loadings, chosen = loadings[known], []
    lengths = apart = np.hypot(*loadings.T)
    for _ in range(most):
        chosen.append(int(np.argmax(apart * lengths**2)))
        apart = np.minimum(apart, np.hypot(*(loadings - loadings[chosen[-1]]).T))
    return known[np.unique(chosen)]


def _arrows(x: Ruler, y: Ruler, names: list[str], loadings: Array, reach: float) -> list[alt.Chart]:
    tips, pixel = loadings * CIRCLE * reach, 2 * reach / SIDE
    widths = LETTER * pixel * np.array([len(name) for name in names])
    right = tips[:, 0] >= 0
    starts = np.where(right, tips[:, 0] + 7 * pixel, tips[:, 0] - 7 * pixel - widths)
    heights = _apart(tips[:, 1], starts, widths, LINE * pixel)
    points = tips @ [1, 1j]
    barbs = points - BARB * pixel * np.exp(
        1j * (np.add.outer([BARB_ANGLE, -BARB_ANGLE], np.angle(points)))
    )
    data = safe.table(
        feature=names,
        across=tips[:, 0],
        up=tips[:, 1],
        beside=tips[:, 0] + np.where(right, 7, -7) * pixel,
        height=heights,
        left_across=barbs[0].real,
        left_up=barbs[0].imag,
        right_across=barbs[1].real,
        right_up=barbs[1].imag,
        first=safe.cells(loadings[:, 0], 2),
        second=safe.cells(loadings[:, 1], 2),
    )
    tooltip = [
        alt.Tooltip("feature:N"),
        alt.Tooltip("first:Q", title="across"),
        alt.Tooltip("second:Q", title="up"),
    ]
    ends = alt.Chart(data).encode(x.encode(alt.X, "across"), y.encode(alt.Y, "up"), tooltip=tooltip)
    lines = ends.mark_rule(strokeWidth=1.2, strokeCap="round")
    labels = ends.mark_text(align=alt.ExprRef("datum.across < 0 ? 'right' : 'left'"), fontSize=11)
    return [
        lines.encode(x2=alt.X2Datum(0), y2=alt.Y2Datum(0)),
        *(lines.encode(x2=f"{side}_across:Q", y2=f"{side}_up:Q") for side in ("left", "right")),
        labels.encode(x.encode(alt.X, "beside"), y.encode(alt.Y, "height"), text="feature:N"),
    ]


def _apart(heights: Array, starts: Array, widths: Array, line: float) -> Array:
    """Move labels away from the horizontal axis until none covers another."""
    heights, order = heights.copy(), np.argsort(np.abs(heights))
    for at, i in enumerate(order):
        placed, side = order[:at], np.copysign(1, heights[i])
        beside = (starts[placed] < starts[i] + widths[i]) & (starts[i] < (starts + widths)[placed])
        for other in np.sort(side * heights[placed[beside]]):
            if abs(side * heights[i] - other) < line:
                heights[i] = side * (other + line)
    return heights
