"""The tabs of the dashboard: which chart each draws, and with which controls."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import altair as alt
import ipywidgets as widgets
import numpy as np

from robust_nb._types import Index
from robust_nb.charts import colouring, components, rounds, safe, samples, style
from robust_nb.charts.cloud import Cloud
from robust_nb.charts.colouring import Colouring
from robust_nb.charts.correlations import correlation_chart
from robust_nb.charts.groups import group_chart, overview_chart
from robust_nb.charts.mixture import mixture_chart
from robust_nb.charts.why import why_chart
from robust_nb.dashboard import parts
from robust_nb.dashboard.canvas import MOST_RINGED, Canvas
from robust_nb.results.result import Result
from robust_nb.results.source import Source

OVERVIEW, REPLAY, MIXTURE, WHY = "Overview", "Replay", "Mixture", "Why this row"
# A menu lists this many evenly spaced features, and all that the report singles out.
MOST_LISTED = 200
MILLISECONDS_A_ROUND = 1200
HOW_TO_ASK = "Click a row of the table to explain it. Of several, the highest score is shown."
NO_DATA = "This view needs the data, which RobustReport.load(path, data=...) supplies."


@dataclass(frozen=True)
class Tab:
    """One view. `draw` gives its chart, or a sentence on why there is none."""

    draw: Callable[[], alt.TopLevelMixin | str]
    controls: tuple[widgets.Widget, ...] = ()
    hint: str = ""


class Views:
    """Tabs over one canvas. Only the chart on show is built and sent.

    Parameters
    ----------
    on_select : callable
        Gets the rows that the user picks in a chart, and whether a brush is around them.
    guard : callable
        Wraps each handler of the user's actions.
    """

    _result: Result
    _source: Source

    def __init__(self, on_select: Callable[[Index, bool], None], guard: Callable[..., Any]) -> None:
        self._on_select = on_select
        self._selected = np.array([], dtype=np.intp)
        self._cloud: Cloud | None = None
        self.canvas = Canvas(guard(lambda rows: on_select(rows, True)))
        menu = widgets.Dropdown
        self._x, self._y = menu(description="Across"), menu(description="Up")
        self._first, self._second = menu(description="Across"), menu(description="Up")
        self._loading, self._colour = menu(description="Component"), menu(description="Colour by")
        self._round = widgets.IntSlider(description="Round", layout={"width": "320px"})
        self._play = widgets.Play(interval=MILLISECONDS_A_ROUND, show_repeat=False)
        widgets.jslink((self._play, "value"), (self._round, "value"))
        self._went = parts.button("Select this round's rows", "", guard(self._select_round))
        self._tabs = self._make_tabs()
        self.tab = widgets.ToggleButtons(options=list(self._tabs), _dom_classes=["rn-tabs"])
        self._bar, self._hint = parts.bar(), parts.markup()
        self._watcher = parts.Controls(guard(self._changed))
        menus = (self._x, self._y, self._first, self._second, self._loading, self._colour)
        self._watcher.watch(self.tab, self._round, *menus)
        self.widget = widgets.VBox([self.tab, self._bar, self._hint, self.canvas])

    def load(self, result: Result, source: Source) -> None:
        """Show another result, keeping the user's choices where it allows them."""
        self._result, self._source = result, source
        count = len(result.pca.components)
        pcs = [(f"PC{k + 1}", k) for k in range(count)]
        listed, leading = _listed_features(result)
        colours = [(f"{name} (report)", ("own", name)) for name in colouring.OWN]
        colours = colours if result.clusters is not None else colours[:-1]
        colours += [(safe.shorten(name), ("extra", name)) for name in result.layout.extras]
        colours += [(name, ("feature", j)) for name, j in listed if source.available]
        with self._watcher.quietly():
            parts.offer(self._x, pcs, self._x.value)
            parts.offer(self._y, pcs if count > 1 else [("samples", 1)], self._y.value, 1)
            parts.offer(self._loading, pcs, self._loading.value)
            parts.offer(self._first, listed, self._first.value, leading[0])
            parts.offer(self._second, listed, self._second.value, *leading[1:])
            parts.offer(self._colour, colours, self._colour.value)
            self._round.max = self._play.max = max(len(result.rounds) - 1, 0)
        self._draw()

    def select(self, rows: Index, brushed: bool) -> None:
        """Highlight rows, drawing again if the chart depends on them."""
        self._selected = rows
        thinned_out = self._cloud is not None and not np.isin(self._few(), self._cloud.rows).all()
        if self.tab.value == WHY or (thinned_out and not brushed):
            self._draw()
        else:
            self.canvas.highlight(rows, brushed)

    def still(self) -> alt.TopLevelMixin:
        """Give a chart that stands in for the views. It has no samples, so it is quick to draw."""
        title = style.heading(
            "A dashboard appears here when the notebook runs",
            "Brush samples, see why each was rejected, keep or drop them, and refit.",
            *textwrap.wrap(f"Its views: {', '.join(self._tabs)}.", 75),
        )
        title.offset = 18
        return alt.vconcat(group_chart(self._result), title=title)

    def _make_tabs(self) -> dict[str, Tab]:
        colour, pair = self._colour, (self._x, self._y)
        return {
            OVERVIEW: Tab(lambda: overview_chart(self._samples(colouring.by_group(self._result)))),
            REPLAY: Tab(
                lambda: rounds.replay_chart(self._result, self._round.value),
                (self._play, self._round, self._went),
            ),
            "Rejected": Tab(lambda: samples.rejected_chart(self._samples()), (colour,)),
            "PCA": Tab(lambda: samples.pca_chart(self._samples(), self._pair()), (*pair, colour)),
            "Outlier map": Tab(lambda: components.diagnostic_chart(self._samples()), (colour,)),
            "Loadings": Tab(self._loadings, (self._loading,)),
            "Features": Tab(self._features, (self._first, self._second, colour)),
            "Covariance": Tab(lambda: correlation_chart(self._result)),
            MIXTURE: Tab(self._mixture, pair),
            WHY: Tab(self._why, hint=HOW_TO_ASK),
        }

    def _changed(self, control: widgets.ValueWidget) -> None:
        if control is self._round:
            self._show_round()
        else:
            self._draw()

    def _draw(self) -> None:
        tab, self._cloud = self._tabs[self.tab.value], None
        drawn = tab.draw()
        words, chart = (drawn, None) if isinstance(drawn, str) else (tab.hint, drawn)
        self._hint.value = parts.paragraph(words, "rn-hint")
        self._bar.children = () if chart is None else tab.controls
        with self.canvas.hold_sync():
            self.canvas.show(self.tab.value, chart, self._cloud)
            self.canvas.highlight(self._selected, brushed=False)
            self._show_round()

    def _show_round(self) -> None:
        self.canvas.signal(**{rounds.STEP: self._round.value})
        self._went.disabled = not self._round_groups()

    def _round_groups(self) -> list[int]:
        return [i for i, g in enumerate(self._result.groups) if g.round == self._round.value]

    def _select_round(self) -> None:
        self._on_select(np.flatnonzero(np.isin(self._result.group, self._round_groups())), False)

    def _few(self) -> Index:
        """Give the selected rows if they are few enough to be looked for one by one."""
        return self._selected if len(self._selected) <= MOST_RINGED else self._selected[:0]

    def _samples(self, colours: Colouring | None = None) -> Cloud:
        colours = colours or self._chosen_colouring()
        self._cloud = Cloud(self._result, colours, linked=True, include=self._few())
        return self._cloud

    def _chosen_colouring(self) -> Colouring:
        result, (kind, key) = self._result, self._colour.value
        if kind == "own":
            return colouring.OWN[key](result)
        if kind == "extra":
            return colouring.by_values(result, result.layout.extras[key], key)
        return colouring.by_feature(result, self._source, key)

    def _pair(self) -> samples.Pair:
        return self._x.value, self._y.value

    def _loadings(self) -> alt.TopLevelMixin:
        return components.loading_chart(self._result, [self._loading.value])

    def _features(self) -> alt.TopLevelMixin | str:
        if not self._source.available:
            return NO_DATA
        pair = self._first.value, self._second.value
        columns = {j: self._source.column(j) for j in pair}
        return samples.columns_chart(self._samples(), columns, pair)

    def _mixture(self) -> alt.TopLevelMixin | str:
        if self._result.clusters is None:
            return "This report fits one population. To look for several, set Clusters above."
        return mixture_chart(self._samples(colouring.by_cluster(self._result)), self._pair())

    def _why(self) -> alt.TopLevelMixin | str:
        if not self._source.available:
            return NO_DATA
        score = self._result.score
        rows = self._selected if len(self._selected) else np.arange(len(score))
        strangest = int(rows[np.argmax(np.nan_to_num(score[rows], nan=-1))])
        return why_chart(self._result, self._source.explain(strangest))


def _listed_features(result: Result) -> tuple[list[tuple[str, Any]], list[int]]:
    """Give the menu of features, and their positions with the most telling first."""
    layout = result.layout
    by_size = sorted(result.groups, key=lambda group: -group.size)[:MOST_LISTED]
    leading = [int(j) for group in by_size for j in group.features]
    spread = np.linspace(0, layout.n_features - 1, min(layout.n_features, MOST_LISTED)).round()
    leading = list(
        dict.fromkeys([*leading, *result.correlations.features.tolist(), *map(int, spread)])
    )
    listed = sorted(leading)
    names = map(safe.shorten, layout.feature_names(listed))
    return list(zip(names, listed, strict=True)), leading
