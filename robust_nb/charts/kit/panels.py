"""Scatter panels of the samples, which share one thinned table and one selection."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np

from robust_nb._types import Index, Mask
from robust_nb.charts.kit import safe, style
from robust_nb.charts.kit.colouring import Colouring, by_verdict
from robust_nb.charts.kit.naming import sample_names
from robust_nb.charts.kit.rulers import Ruler
from robust_nb.charts.kit.verdicts import group_names, verdicts, worst_cells
from robust_nb.results.result import Result

# About 0.8 MB of JSON for two panels, which a browser redraws in a tenth of a second.
MOST_POINTS = 4000
# Kept rows are thinned first, but rejected ones get no more than this share of the marks, or their
# true share if that is larger. Otherwise a small minority would look like the majority.
REJECTED_SHARE = 0.25
LONGEST_NAME = 40

# Parameters of a linked chart. CHOSEN maps the selected rows to 1, or is null without a selection.
BRUSH, CHOSEN, RINGED = "brush", "chosen", "ringed"


class SamplePanels:
    """Draws one chart of the samples, and keeps the positions of thinned-out rows for brushing.

    Parameters
    ----------
    result : Result
    colouring : Colouring, optional
        By default, the verdict.
    linked : bool
        Give the panels a brush, and let the page or dashboard highlight rows.
    include : sequence of int
        Rows that thinning must spare.
    most : int
        How many rows to draw.
    brush_remark : str
        Small print on the brush, for a chart that is thinned.
    """

    def __init__(
        self,
        result: Result,
        colouring: Colouring | None = None,
        *,
        linked: bool = False,
        include: Sequence[int] | Index = (),
        most: int = MOST_POINTS,
        brush_remark: str = "",
    ) -> None:
        self.result = result
        self.colouring = colouring or by_verdict(result)
        self.linked, self._brush_remark = linked, brush_remark
        self.rows = _thin(result, most, np.asarray(include, dtype=np.intp))
        self._rulers: dict[str, Ruler] = {}
        self._pinned: dict[str, Mask] = {}
        self._views: list[str] = []

    def panel(
        self,
        x: Ruler,
        y: Ruler,
        title: str,
        remark: str = "",
        *,
        behind: Sequence[alt.Chart] = (),
        guides: Sequence[alt.Chart] = (),
        width: int = style.PANEL_WIDTH,
        height: int = style.PANEL_HEIGHT,
    ) -> alt.LayerChart:
        """Draw the samples on two rulers, between the layers `behind` and the `guides`."""
        number = len(self._views)
        across, up = f"x{number}", f"y{number}"
        self._rulers |= {across: x, up: y}
        self._views.append(f"samples{number}_points")
        placed = alt.Chart().encode(x.encode(alt.X, across), y.encode(alt.Y, up))
        # Only a brush needs names, and they would collide when a user joins two charts.
        points = self._points(placed)
        layers = [
            *behind,
            points.properties(name=self._views[-1]) if self.linked else points,
            *guides,
        ]
        if (pinned := x.pinned | y.pinned).any():
            self._pinned[f"off{number}"] = pinned
            box = placed.mark_square(filled=False, size=190, strokeWidth=1, color=style.GUIDE)
            layers.append(box.transform_filter(f"datum.off{number}"))
        if self.linked:
            ring = placed.mark_point(size=220, strokeWidth=2, color=style.ORANGE, opacity=1)
            layers.append(ring.transform_filter(f"{RINGED} && {CHOSEN} && {CHOSEN}[datum.row]"))
        heading = style.heading(title, remark)
        return alt.LayerChart(layer=layers, title=heading, width=width, height=height)

    def finish(self, *panels: Any, remark: str = "") -> alt.HConcatChart:
        """Set panels side by side, and give them their data and small print."""
        chart = alt.hconcat(*panels, spacing=28, title=style.footnote(remark, *self._remarks()))
        if self.linked:
            chart.params = _link(chart, self._views)
        # Last, since Altair copies and hashes whatever data a chart holds as it is composed.
        chart.data = self._table()
        return chart

    def inside(self, brush: Mapping[str, Sequence[float]]) -> Index:
        """Find all rows, drawn or not, within a brush's range on each of its fields."""
        within = np.full(len(self.result.group), bool(brush))
        for name, ends in brush.items():
            values = self._rulers[name].values
            within &= (values >= min(ends)) & (values <= max(ends))
        return np.flatnonzero(within)

    def _points(self, placed: alt.Chart) -> alt.Chart:
        crowded = len(self.rows) > 1000
        plain, faded = (0.65, 0.05) if crowded else (0.8, 0.15)
        opacity = alt.OpacityValue(plain)
        if self.linked:
            cases = {f"!{CHOSEN}": plain, f"{CHOSEN}[datum.row]": 1}
            opacity = style.unless(alt.OpacityValue, faded, cases)
        small, large = (14, 34) if crowded else (34, 64)
        tips = {"name:N": "Sample", "fate:N": "Verdict", "score:N": "Score", "group:N": "Group"}
        if self.colouring.title not in tips.values():
            tips["colour:N"] = "Colour"
        if len(self.result.blame.rows):
            tips["cell:N"] = "Worst cell"
        return placed.mark_point(filled=True, strokeWidth=0).encode(
            color=self.colouring.colour("colour"),
            shape=self.colouring.shape("colour"),
            size=style.unless(alt.SizeValue, large, {"datum.verdict == 'kept'": small}),
            opacity=opacity,
            tooltip=[alt.Tooltip(name, title=title) for name, title in tips.items()],
        )

    def _table(self) -> dict[str, Any]:
        result, rows = self.result, self.rows
        columns = {name: ruler.cells(rows) for name, ruler in self._rulers.items()}
        columns |= {name: mask[rows].astype(int).tolist() for name, mask in self._pinned.items()}
        names = sample_names(result.layout, rows)
        return safe.table(
            row=rows,
            name=[safe.text(name) for name in safe.abbreviate(names, LONGEST_NAME)],
            verdict=by_verdict(result).cells(rows),
            score=[safe.number(score) for score in result.score[rows].tolist()],
            fate=verdicts(result)[rows],
            group=group_names(result)[rows],
            cell=[
                safe.text(cell, 2 * safe.LONGEST_TEXT) or "none"
                for cell in worst_cells(result, rows)
            ],
            colour=self.colouring.cells(rows),
            **columns,
        )

    def _remarks(self) -> list[str]:
        empty = np.isnan(self.result.score)
        gaps = np.any([np.isnan(ruler.values) for ruler in self._rulers.values()], axis=0)
        counts = {
            "Off the scale, and boxed at its edge: {}.": np.any(list(self._pinned.values()), 0),
            "Not drawn: {} with no measurements.": gaps & empty,
            "Not drawn: {} with a missing value on an axis.": gaps & ~empty,
        }
        odd = [
            sentence.format(safe.count(n, "row"))
            for sentence, rows in counts.items()
            if (n := int(np.sum(rows)))
        ]
        return [*self._thinning(), " ".join(odd), self.colouring.remark]

    def _thinning(self) -> list[str]:
        rejected = self.result.rejected
        if len(self.rows) == len(rejected):
            return []
        drawn = int(rejected[self.rows].sum())
        share = "all" if drawn == rejected.sum() else f"{drawn:,} of"
        counts = f"Thinned: showing {len(self.rows) - drawn:,} of {(~rejected).sum():,} kept rows"
        if drawn:
            counts += (
                f" and {share} {rejected.sum():,} rejected, which are "
                f"{safe.number(100 * drawn / len(self.rows), 2)}% of the marks and "
                f"{safe.number(100 * rejected.mean(), 2)}% of the data"
            )
        return [f"{counts}.", self._brush_remark]


def guide(**at: float) -> alt.Chart:
    """Draw a dashed line across a panel, at ``x=`` or ``y=``."""
    line = alt.Chart(safe.table(one=[1])).mark_rule(color=style.GUIDE, strokeDash=style.DASH)
    channels = {"x": alt.XDatum, "y": alt.YDatum}
    return line.encode(*(channels[name](value) for name, value in at.items()))


def _link(chart: alt.HConcatChart, views: list[str]) -> list[Any]:
    # Altair renames a panel's layers when it concatenates them.
    names = [
        layer.name
        for part in chart.hconcat
        for panel in getattr(part, "vconcat", [part])
        for layer in getattr(panel, "layer", ())
        if str(layer.name).startswith(tuple(views))
    ]
    box = alt.BrushConfig(fill=style.ORANGE, fillOpacity=0.12, stroke=style.ORANGE, strokeWidth=1.5)
    select = alt.IntervalSelectionConfig(type="interval", zoom=False, translate=False, mark=box)
    return [
        alt.TopLevelSelectionParameter(name=BRUSH, select=select, views=names),
        alt.VariableParameter(name=CHOSEN, value=None),
        alt.VariableParameter(name=RINGED, value=False),
    ]


def _thin(result: Result, most: int, include: Index) -> Index:
    """Choose the rows to draw: kept ones first, so that rejected ones lie on top."""
    kept, rejected = np.flatnonzero(~result.rejected), np.flatnonzero(result.rejected)
    share = max(REJECTED_SHARE, len(rejected) / len(result.rejected))
    quota = min(len(rejected), max(int(share * most), most - len(kept)))
    # Rows of large groups are dropped first, so that a small group is drawn whole.
    sizes = np.bincount(result.group + 1)[result.group + 1]
    turn = np.random.default_rng(0).random(len(sizes)) * sizes
    turn[include] = -2
    chosen = []
    for rows, places in ((kept, most - quota), (rejected, quota)):
        # The 1st, 2nd, 4th, 8th... highest scores show how far the tail goes. Drawing all of the
        # highest would make a band that the data does not have.
        ranks = 2 ** np.arange(len(rows).bit_length()) - 1
        highest = rows[np.argsort(-result.score[rows])[ranks]]
        turn[highest] = np.minimum(turn[highest], -1)
        chosen.append(np.sort(rows[np.argsort(turn[rows])[:places]]))
    return np.concatenate(chosen)
