"""The chart of one feature along its time, with its episodes."""

from textwrap import wrap

import altair as alt
import numpy as np

from robust_nb._types import Array, Index
from robust_nb.charts.kit import rulers, safe, style
from robust_nb.charts.kit.panels import MOST_POINTS
from robust_nb.charts.kit.scales import feature_ruler
from robust_nb.core.series.episodes import Kind
from robust_nb.results.episodes import episode_sentences
from robust_nb.results.result import Result

COLOURS = {"spike": style.VERMILION, "stuck": style.PURPLE, "shift": style.ORANGE}
# Of more levels than this, those with the most cells in episodes are drawn.
MOST_LINES = 6


def series_chart(result: Result, feature: int, values: Array) -> alt.LayerChart:
    """Draw a feature's `values` as a line for each level, and what is expected in its episodes."""
    episodes, memory = result.model.boundaries.episodes, result.model.memory
    assert memory
    time, places = result.context.covariates[memory.columns[0]], result.context.values
    places = places[:, memory.columns]
    own = episodes.of_feature(feature)
    marked, _, entries = own.find(values[:, None], np.array([feature]), result.context.values)
    line = np.unique(np.nan_to_num(places[:, 1:], nan=-1), return_inverse=True, axis=0)[1].ravel()
    lines = np.argsort(-np.bincount(line[marked], minlength=line.max() + 1), kind="stable")
    drawn = np.isin(line, lines[:MOST_LINES]) & ~np.isnan(places[:, 0] + values)
    marked, entries = marked[drawn[marked]], entries[drawn[marked]]

    x = rulers.labels(time.decode(places[:, 0]), time.name)
    both = np.r_[np.where(drawn, values, np.nan), own.expected[entries]]
    y = feature_ruler(result, feature, both, np.r_[drawn & ~result.rejected, entries >= 0])
    rows = np.flatnonzero(drawn)
    rows = _outline(rows[np.lexsort((places[rows, 0], line[rows]))], values)
    readings = alt.Chart(safe.table(at=x.cells(rows), value=y.cells(rows), line=line[rows]))
    some = np.arange(len(marked))[:: max(-(-len(marked) // MOST_POINTS), 1)]
    some = np.union1d(some, np.unique(own.episode[entries], return_index=True)[1][:MOST_POINTS])
    table = safe.table(
        at=x.cells(marked[some]),
        value=y.cells(marked[some]),
        expected=y.cells(len(values) + some),
        kind=[Kind(kind).name.lower() for kind in own.kind[entries[some]]],
        episode=own.episode[entries[some]],
        read=[safe.number(value, 6) for value in values[marked[some]]],
        meant=[safe.number(value, 6) for value in own.expected[entries[some]]],
    )
    at, height = x.encode(alt.X, "at"), y.encode(alt.Y, "value")
    layers = [
        readings.mark_line(color=style.SLATE, strokeWidth=1).encode(at, height, detail="line:N")
    ]
    if len(marked):
        legend = alt.Legend(orient="bottom", title=None, symbolOpacity=1)
        colour = alt.Color("kind:N", scale=style.colour_scale(COLOURS), legend=legend)
        tips = {"episode": "Episode", "kind": "Kind", "read": "Observed", "meant": "Expected"}
        cells = alt.Chart(table).encode(at)
        layers += [
            cells.mark_circle(color=style.ROBUST, size=9, opacity=1).encode(
                y.encode(alt.Y, "expected")
            ),
            cells.mark_circle(opacity=0.9).encode(
                height,
                colour,
                size=style.unless(alt.SizeValue, 16, {"datum.kind == 'spike'": 70}),
                tooltip=[alt.Tooltip(f"{name}:N", title=title) for name, title in tips.items()],
            ),
        ]
    remarks = wrap(" ".join(episode_sentences(result, feature=feature)), style.LINE)
    remarks += ["Blue dots are the expected values."] * bool(len(marked))
    if len(lines) > MOST_LINES:
        remarks.append(f"Showing {MOST_LINES} of {len(lines):,} levels, those with episodes first.")
    head = safe.count(len(np.unique(own.episode)), "episode")
    title = style.banner(head, *(safe.text(remark, style.LINE) for remark in remarks))
    return alt.LayerChart(
        layer=layers, title=title, width=style.FULL_WIDTH, height=style.PANEL_HEIGHT
    )


def _outline(rows: Index, values: Array) -> Index:
    """Thin rows in order to the lowest and highest of each stretch, which keeps every peak."""
    if len(rows) <= MOST_POINTS:
        return rows
    stretches = np.array_split(rows, MOST_POINTS // 2)
    ends = [own[np.unique([values[own].argmin(), values[own].argmax()])] for own in stretches]
    return np.concatenate(ends)
