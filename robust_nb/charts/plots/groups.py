"""The charts of rejected and spared groups, and of the features that are blamed."""

from typing import Any

import altair as alt
import numpy as np

from robust_nb.charts.kit import profiles, safe, style
from robust_nb.charts.kit.colouring import MOST_SPARED, by_group, largest_groups
from robust_nb.charts.kit.naming import feature_labels
from robust_nb.charts.kit.panels import SamplePanels
from robust_nb.charts.kit.verdicts import blamed_features
from robust_nb.charts.plots.samples import robust_panel
from robust_nb.results.result import Result

MOST_BARS = 12
MOST_BLAMED = 6


def overview_chart(panels: SamplePanels) -> alt.HConcatChart:
    """Draw where the groups lie, beside their sizes and the features that are blamed."""
    result = panels.result
    side = [group_chart(result)] if len(result.groups) + len(result.spared) > 1 else []
    side += [_blamed_chart(result)] if len(blamed_features(result)) else []
    return panels.finish(robust_panel(panels, (0, 1)), *([alt.vconcat(*side)] if side else []))


def group_chart(result: Result) -> alt.LayerChart:
    """Draw the rows of each rejected group, and of each spared one."""
    colours = by_group(result).colours or {}
    bars: list[tuple[Any, ...]] = []
    kinds = (result.groups, "", MOST_BARS), (result.spared, "spared ", MOST_SPARED)
    for groups, prefix, most in kinds:
        shown = largest_groups(groups, most)
        for i in shown:
            name, why = f"{prefix or 'group '}{i}", f"{groups[i].reason} ({groups[i].stage})"
            bars.append((name.capitalize(), groups[i].size, colours.get(f"{prefix}{i}"), why))
        if rest := sum(group.size for i, group in enumerate(groups) if i not in shown):
            bars.append((f"{len(groups) - len(shown)} more {prefix}", rest, None, "smaller groups"))
    names, sizes, hues, reasons = ([bar[j] for bar in bars] for j in range(4))
    spared = sum(group.size for group in result.spared)
    totals = f"{result.rejected.sum():,} rejected" + f", {spared:,} spared" * bool(spared)
    title = style.heading("Rows in each group", totals if bars else "No row was rejected")
    return _counts(title, names, sizes, [hue or style.GREY for hue in hues], why=reasons)


def _blamed_chart(result: Result) -> alt.LayerChart:
    counts = np.bincount(blamed_features(result))
    features = profiles.strongest(np.where(counts, counts, np.nan), MOST_BLAMED)
    total = int(np.count_nonzero(counts))
    remark = f"The {len(features)} commonest of {total:,} features" * (len(features) < total)
    names = feature_labels(result.layout, features, 22)
    title = style.heading("Where the worst cells are", remark)
    return _counts(title, names, counts[features].tolist(), [style.GREY] * len(names))


def _counts(
    title: Any, names: list[str], sizes: list[int], hues: list[str], **tips: list[str]
) -> alt.LayerChart:
    longest = max(sizes, default=1)
    labels = alt.Axis(ticks=False, labelPadding=6, labelLimit=0)
    base = alt.Chart(safe.table(name=names, rows=sizes, hue=hues, **tips)).encode(
        alt.X(
            "rows:Q",
            title="Rows",
            scale=alt.Scale(domain=[0, 1.25 * longest], nice=False),
            axis=alt.Axis(tickCount=min(4, longest), format=",d"),
        ),
        alt.Y("name:N", title=None, sort=None, axis=labels),
    )
    marks = base.mark_bar(size=14).encode(
        alt.Fill("hue:N", scale=None), tooltip=["name:N", "rows:Q", *(f"{tip}:N" for tip in tips)]
    )
    counts = base.mark_text(align="left", dx=4).encode(text=alt.Text("rows:Q", format=","))
    height = profiles.BAR_STEP * max(len(names), 2)
    return alt.LayerChart(layer=[marks, counts], title=title, width=260, height=height)
