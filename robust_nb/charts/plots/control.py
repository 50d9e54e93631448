"""The control chart: how far new samples lie along the components and off them, and their drift."""

from collections import Counter
from textwrap import wrap
from typing import Any

import altair as alt
import numpy as np
import xarray as xr

from robust_nb._types import Array, Index, Mask
from robust_nb.charts.kit import rulers, safe, style
from robust_nb.charts.kit.naming import sample_names
from robust_nb.charts.kit.panels import LONGEST_NAME, MOST_POINTS, guide
from robust_nb.charts.kit.rulers import Ruler
from robust_nb.charts.plots.samples import label_ruler, score_unit
from robust_nb.pipeline.monitoring import NewSamples

HEIGHT = 170
MOST_COUNTED = 5
# The room that a label takes, in pixels.
LETTER, LINE = 6, 12
LOOKS = {
    "in control": (style.KEPT, "circle"),
    "over the limit": (style.ORANGE, "triangle-up"),
    "rejected": (style.REJECTED, "cross"),
}
_NEEDED = (
    "score_distance",
    "orthogonal_distance",
    "p_value",
    "rejected",
    "leading_feature",
    "reason",
    "drift",
    "drifting",
)


def control_chart(samples: NewSamples, level: float) -> alt.ConcatChart:
    """Draw both distances and the drift, under limits that honest samples keep with this chance."""
    result, layout, judged = samples.result, samples.table.layout, samples.charted(1 - level)
    # One compute call, so that lazy data is read once.
    computed = xr.Dataset(
        {name: ("row", judged[name]) for name in _NEEDED if name in judged}
    ).compute()
    found = {str(name): values.values for name, values in computed.items()}
    off_title = safe.with_unit("Orthogonal distance", score_unit(result))
    measures = {
        "score_distance": ("Score distance [sd]", "Along the components (T²)"),
        "orthogonal_distance": (off_title, "Off the components (Q)"),
    }
    limits = {name: getattr(result.monitor, name).limit(1 - level) for name in measures}
    remarks = [line for note in samples.notes for line in wrap(note, style.LINE)]
    if len(result.pca.components) >= len(result.model.preparation.used):
        del measures["orthogonal_distance"]
        remarks.append("There is no Q, since the components span all the features.")

    if "drift" in found:
        measures["drift"] = "Moving average over its limit", "Lasting shifts (EWMA)"
        limits["drift"] = 1.0

    with np.errstate(all="ignore"):
        excess = np.nan_to_num([found[name] / limits[name] for name in measures])
    alarm = found["rejected"] | (excess > 1).any(axis=0)
    remarks += wrap(_unseen(found["reason"][alarm & (excess <= 1).all(axis=0)]), style.LINE)
    blamed = found["leading_feature"].astype(object)
    if "drift" in found:
        # A row that only continues a shift has no bad cell of its own to name.
        only = (excess[-1] > 1) & (excess[:-1] <= 1).all(axis=0) & ~found["rejected"]
        blamed[only] = result.layout.feature_names(found["drifting"][only])
    rows = _thin(alarm, excess.max(axis=0))
    if len(rows) < len(alarm):
        remarks.append(f"Thinned: showing {len(rows):,} of {len(alarm):,} samples, alarms first.")

    x = label_ruler(layout)
    features, which = np.unique(blamed[rows].astype(str), return_inverse=True)
    leading = np.array(safe.distinct(features, 24), dtype=object)[which]
    columns: dict[str, Any] = {
        "at": x.cells(rows),
        "name": [
            safe.text(name) for name in safe.abbreviate(sample_names(layout, rows), LONGEST_NAME)
        ],
        "feature": leading,
        "reason": [reason or "no" for reason in found["reason"][rows].tolist()],
        "p": [safe.number(p, 2) for p in found["p_value"][rows]],
    }
    panels = []
    for i, (name, (axis, title)) in enumerate(measures.items()):
        # A row with an infinite cell has no distances, but must not vanish.
        values = np.where(np.isnan(found[name]) & found["rejected"], np.inf, found[name])
        y = rulers.size(values, axis, limits[name])
        state = np.select([found["rejected"], excess[i] > 1], [2, 1])[rows]
        # An alarm is named in the panel where it stands out most.
        named = _spaced(x, y, rows, (alarm & (excess.argmax(axis=0) == i))[rows], leading)
        data = safe.table(
            **columns,
            value=y.cells(rows),
            exact=[safe.number(value) for value in values[rows]],
            state=np.array(list(LOOKS))[state],
            named=named.astype(int).tolist(),
        )
        remark = f"Dashes: the {100 * level:g}% limit, {safe.number(limits[name])}"
        remark += ". Far values are drawn at the top" if y.pinned.any() else ""
        panels.append(_panel(data, x, y, limits[name], style.heading(title, remark)))
    head = f"{safe.count(int(alarm.sum()), 'alarm')} in {safe.count(len(alarm), 'new sample')}"
    lines = [*_tally(blamed[alarm]), *remarks]
    heading = style.banner(head, *(safe.text(line, style.LINE) for line in lines))
    return alt.concat(*panels, columns=1, title=heading)


def _unseen(reasons: np.ndarray) -> str:
    """Say why the rows that are under every limit were rejected all the same."""
    counts = Counter(reasons.tolist()).most_common()
    listed = "; ".join(f"{reason} ({count:,})" for reason, count in counts)
    return listed and f"Under every limit, but rejected for: {listed}."


def _thin(alarm: Mask, excess: Array) -> Index:
    """Choose the rows to draw: the worst alarms for up to half of the marks, the rest by lot."""
    turn = np.random.default_rng(0).random(len(alarm))
    alarms = np.flatnonzero(alarm)
    turn[alarms[np.argsort(-excess[alarms])[: MOST_POINTS // 2]]] = -1
    return np.sort(np.argsort(turn)[:MOST_POINTS])


def _tally(features: np.ndarray) -> list[str]:
    counts = Counter(features.tolist())
    top = counts.most_common(MOST_COUNTED)
    names = safe.abbreviate([feature for feature, _ in top], 24)
    listed = [f"{name} ({count:,})" for name, (_, count) in zip(names, top, strict=True)]
    listed += [f"{len(counts) - len(top):,} more"] * (len(counts) > len(top))
    return wrap(f"Leading features: {'; '.join(listed)}.", style.LINE) if counts else []


def _spaced(x: Ruler, y: Ruler, rows: Index, wanted: Mask, labels: np.ndarray) -> Mask:
    """Mark the wanted labels that have room, the highest first."""
    across, up = x.shares(rows) * style.FULL_WIDTH, y.shares(rows) * HEIGHT
    half = LETTER * np.array([len(label) + 1 for label in labels]) / 2
    chosen = np.zeros(len(rows), dtype=bool)
    for i in np.flatnonzero(wanted)[np.argsort(-up[wanted])]:
        close = (np.abs(across - across[i]) < half + half[i]) & chosen
        # A run of alarms with one cause needs its name only once.
        chosen[i] = not (close & ((np.abs(up - up[i]) < LINE) | (labels == labels[i]))).any()
    return chosen


def _panel(data: Any, x: Ruler, y: Ruler, limit: float, title: Any) -> alt.LayerChart:
    base = alt.Chart().encode(x.encode(alt.X, "at"), y.encode(alt.Y, "value"))
    colours, shapes = zip(*LOOKS.values(), strict=True)
    legend = alt.Legend(orient="bottom", title=None, symbolOpacity=1)
    tips = {"name": "Sample", "state": "State", "exact": "Value", "p": "p-value"}
    tips |= {"feature": "Leading feature", "reason": "Rejected"}
    points = base.mark_point(filled=True, opacity=0.9).encode(
        alt.Color("state:N", scale=alt.Scale(domain=list(LOOKS), range=colours), legend=legend),
        alt.Shape("state:N", scale=alt.Scale(domain=list(LOOKS), range=shapes), legend=legend),
        size=style.unless(alt.SizeValue, 60, {"datum.state == 'in control'": 18}),
        tooltip=[alt.Tooltip(f"{name}:N", title=title) for name, title in tips.items()],
    )
    names = base.mark_text(dy=-10, fontSize=10).encode(text="feature:N")
    layers = [
        base.mark_line(color=style.GUIDE, strokeWidth=0.7, opacity=0.5),
        *([guide(y=limit)] if np.isfinite(limit) else []),
        points,
        names.transform_filter("datum.named"),
    ]
    chart = alt.LayerChart(layer=layers, title=title, width=style.FULL_WIDTH, height=HEIGHT)
    chart.data = data
    return chart
