"""Estimators side by side: a row a method, a panel a measure."""

import textwrap
from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from robust_nb.charts.kit import rulers, safe, style
from robust_nb.charts.picture import finished

PANEL_WIDTH = 135
ROW_HEIGHT = 18
# As many as a panel has room to label.
MOST_TICKS = 3
COLOURS = {
    "oracle": style.GREEN,
    "rival": style.CLASSICAL,
    "filter": style.ROBUST,
    "extra": style.ORANGE,
}
# Column, title, and whether its values span orders of magnitude.
MEASURES = (
    ("mean_error", "Mean error", True),
    ("covariance_error", "Covariance error", True),
    ("total_variation", "Total variation", False),
    ("seconds", "Seconds", True),
)


def comparison(table: pd.DataFrame, caption: str, left_out: Sequence[str]) -> alt.HConcatChart:
    """Draw the table of `compare`, with the oracle's errors as dashed lines."""
    names = safe.distinct(table.index)
    panels = [
        _panel(table, names, *measure, labelled=position == 0)
        for position, measure in enumerate(MEASURES)
    ]
    absent = f"Left out: {', '.join(left_out)}." if left_out else ""
    remarks = textwrap.wrap(
        f"{caption}. Lower is better; dashed lines mark the oracle. "
        f"Methods for the mean alone have no dot in the middle panels. {absent}",
        style.LINE,
    )
    return finished(alt.hconcat(*panels, spacing=18, title=style.footnote(*remarks)))


def _panel(
    table: pd.DataFrame, names: list[str], column: str, title: str, log: bool, labelled: bool
) -> alt.LayerChart:
    # A log axis has no place for an error of exactly zero.
    values = table[column].where(table[column] > 0) if log else table[column]
    data = safe.table(method=names, kind=table["kind"].tolist(), value=values)
    scale = alt.Scale(type="log", nice=False, padding=10) if log else alt.Scale(domain=[0, 1])
    ticks = _log_ticks(values) if log else [0, 0.5, 1]
    axis = alt.Axis(values=ticks, format=".5~g", tickCount=100, labelOverlap="greedy", grid=False)
    base = alt.Chart(data).encode(x=alt.X("value:Q", title=None, scale=scale, axis=axis))
    rows = alt.Axis(labels=labelled, ticks=False, domain=False, grid=True, labelPadding=6)
    present = {kind: colour for kind, colour in COLOURS.items() if kind in set(table["kind"])}
    dots = base.mark_circle(size=70, opacity=1).encode(
        y=alt.Y("method:N", title=None, scale=alt.Scale(domain=names), axis=rows),
        color=alt.Color(
            "kind:N",
            scale=style.colour_scale(present),
            legend=alt.Legend(title=None, orient="bottom"),
        ),
        tooltip=["method:N", alt.Tooltip("value:Q", title=title, format=".3g")],
    )
    oracle = base.transform_filter(alt.FieldEqualPredicate(field="kind", equal="oracle"))
    guide = oracle.mark_rule(color=COLOURS["oracle"], strokeDash=style.DASH)
    best = table.loc[table["kind"] == "oracle", column].dropna()
    remark = f"Oracle: {safe.number(best.iloc[0])}" if len(best) else "\N{NO-BREAK SPACE}"
    return (guide + dots).properties(
        title=style.heading(title, remark), width=PANEL_WIDTH, height=ROW_HEIGHT * len(names)
    )


def _log_ticks(values: pd.Series) -> list[float]:
    """Give few enough ticks that each has a label."""
    finite = values[np.isfinite(values)]
    if finite.empty:
        return []
    low, high = finite.min(), finite.max()
    ticks = rulers.log_ticks(low, high, fine=True)
    if len(ticks) < 2:
        return sorted({float(f"{end:.2g}") for end in (low, high)})
    return ticks[:: -(-len(ticks) // MOST_TICKS)]
