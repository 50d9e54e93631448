"""The chart of rejected and spared groups."""

from collections import Counter
from typing import Any

import altair as alt

from robust_nb.charts import safe, style
from robust_nb.charts.colouring import MOST_SPARED, by_group, largest_groups
from robust_nb.charts.panels import SamplePanels
from robust_nb.charts.samples import robust_panel
from robust_nb.results.result import Result

MOST_BARS = 12


def overview_chart(panels: SamplePanels) -> alt.HConcatChart:
    """Draw where the groups lie, beside how many rows each holds."""
    return panels.finish(robust_panel(panels, (0, 1)), group_chart(panels.result))


def group_chart(result: Result) -> alt.LayerChart:
    """Draw the rows of each rejected group, and of each spared one."""
    colours = by_group(result).colours or {}
    bars: list[tuple[Any, ...]] = []
    for groups, prefix, most in (
        (result.groups, "", MOST_BARS),
        (result.spared, "spared ", MOST_SPARED),
    ):
        shown = largest_groups(groups, most)
        for i in shown:
            name = f"{prefix or 'group '}{i}".capitalize()
            bars.append((name, groups[i].size, colours.get(f"{prefix}{i}"), groups[i].reason))
        if rest := sum(group.size for i, group in enumerate(groups) if i not in shown):
            bars.append((f"{len(groups) - len(shown)} more {prefix}", rest, None, "smaller groups"))
    totals: Counter[str] = Counter()
    for group in result.groups:
        totals[group.stage] += group.size
    names, sizes, hues, reasons = ([bar[j] for bar in bars] for j in range(4))
    data = safe.table(group=names, rows=sizes, hue=[h or style.GREY for h in hues], reason=reasons)
    longest = max(sizes, default=1)
    base = alt.Chart(data).encode(
        alt.X(
            "rows:Q",
            title="Rows",
            scale=alt.Scale(domain=[0, 1.2 * longest], nice=False),
            axis=alt.Axis(tickCount=min(5, longest), format=",d"),
        ),
        alt.Y("group:N", title=None, sort=None, axis=alt.Axis(ticks=False, labelPadding=6)),
    )
    marks = base.mark_bar(size=15).encode(
        alt.Fill("hue:N", scale=None), tooltip=["group:N", "rows:Q", "reason:N"]
    )
    counts = base.mark_text(align="left", dx=4).encode(text=alt.Text("rows:Q", format=","))
    by_stage = ", ".join(f"{stage} {size:,}" for stage, size in totals.items())
    title = style.heading(
        "Rows in each group", f"Rejected, by stage: {by_stage}" if totals else "No row was rejected"
    )
    height = min(30 * max(len(bars), 2), style.PANEL_HEIGHT)
    return alt.LayerChart(layer=[marks, counts], title=title, width=280, height=height)
