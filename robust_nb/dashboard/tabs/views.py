"""The tabs of the dashboard: which chart each draws, and with which controls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import altair as alt
import ipywidgets as widgets
import numpy as np

from robust_nb._types import Index
from robust_nb.charts.kit import colouring, safe
from robust_nb.charts.kit.colouring import Colouring
from robust_nb.charts.kit.panels import SamplePanels
from robust_nb.charts.plots import baseline, components, rounds, samples
from robust_nb.charts.plots.biplot import biplot_chart
from robust_nb.charts.plots.cells import ROWS, cell_chart
from robust_nb.charts.plots.correlations import correlation_chart
from robust_nb.charts.plots.mixture import mixture_chart
from robust_nb.charts.plots.why import why_chart
from robust_nb.dashboard.code.code_box import CodeBox
from robust_nb.dashboard.kit import parts
from robust_nb.dashboard.kit.canvas import MOST_RINGED, Canvas
from robust_nb.dashboard.kit.feature_menu import LONGEST_ENTRY, listed_features
from robust_nb.results.result import Result
from robust_nb.results.source import Source

OVERVIEW, WHY, GROUPS, MORE, CELLS = "Overview", "Why this row", "Groups", "More", "Cells"
CHANGES = "Changes"
COMPARED, BIPLOT, ROTATED = "classical and robust", "biplot", "biplot, rotated"
# The first screen's chart is low, so that it fits a laptop's window with the table.
STRIP = {"width": 720, "height": 80}
MILLISECONDS_A_ROUND = 1200
HOW_TO_SAVE = "A saved notebook forgets the dashboard. Paste this into a cell to keep your choices."
BRUSH_REMARK = "A brush selects undrawn rows too."
NO_DATA = "This view needs the data, which RobustReport.load(path, data=...) supplies."


@dataclass(frozen=True)
class Tab:
    """One view. `draw` gives its chart, or else a sentence. A `panel` stands above either."""

    draw: Callable[[], alt.TopLevelMixin | str]
    controls: tuple[widgets.Widget, ...] = ()
    panel: widgets.Widget | None = None


class Views:
    """Tabs over one canvas. Only the chart on show is built and sent.

    Parameters
    ----------
    on_select : callable
        Gets the rows that the user picks in a chart, and whether a brush is around them.
    guard : callable
        Wraps each handler of the user's actions.
    changes : Widget
    list_changes : callable
        The review of changes, and what fills it.
    groups, settings, code : Widget
        What the tabs of these names hold.
    scale : Widget
        The control among the settings that scales the PCA.
    """

    _result: Result
    _source: Source

    def __init__(
        self,
        on_select: Callable[[Index, bool], None],
        guard: Callable[..., Any],
        *,
        changes: widgets.Widget,
        list_changes: Callable[[], None],
        groups: widgets.Widget,
        settings: widgets.Widget,
        code: CodeBox,
        scale: widgets.Widget,
    ) -> None:
        self._on_select, self._code, self._list_changes = on_select, code, list_changes
        self._selected = np.array([], dtype=np.intp)
        self._panels: SamplePanels | None = None
        self.canvas = Canvas(guard(lambda rows: on_select(rows, True)))
        menu = widgets.Dropdown
        self._x, self._y = menu(description="Across"), menu(description="Up")
        self._first, self._second = menu(description="Across"), menu(description="Up")
        self._loading, self._colour = menu(description="Component"), menu(description="Colour by")
        self._feature = menu(description="Column")
        self._pca_view = menu(description="Show", options=[COMPARED, BIPLOT, ROTATED])
        self._round = widgets.IntSlider(description="Round", layout={"width": "320px"})
        self._play = widgets.Play(interval=MILLISECONDS_A_ROUND, show_repeat=False)
        widgets.link((self._play, "value"), (self._round, "value"))
        self._went = parts.button("Select this round's rows", "", guard(self._select_round))
        pair, colour = (self._x, self._y), self._colour
        self._tabs = {
            OVERVIEW: Tab(self._overview),
            WHY: Tab(self._why),
            CHANGES: Tab(self._changes, panel=changes),
            GROUPS: Tab(self._groups, panel=groups),
            "Settings": Tab(lambda: "", panel=settings),
            "Code": Tab(self._write_code, panel=code),
            "Rejected": Tab(lambda: samples.rejected_chart(self._samples()), (colour,)),
            "PCA": Tab(self._pca, (self._pca_view, *pair, colour, scale)),
            "Eigenvalues": Tab(lambda: rounds.eigenvalue_chart(self._result)),
            "Replay": Tab(self._replay, (self._play, self._round, self._went)),
        }
        self._more = {
            CELLS: Tab(self._cells),
            "Two features": Tab(self._features, (self._first, self._second, colour)),
            "Outlier map": Tab(lambda: components.diagnostic_chart(self._samples()), (colour,)),
            "Loadings": Tab(self._loadings, (self._loading, scale)),
            "Correlations": Tab(lambda: correlation_chart(self._result)),
            "Mixture": Tab(self._mixture, pair),
            "Baseline": Tab(self._baseline, (self._feature,)),
        }
        self.tab = widgets.ToggleButtons(options=[*self._tabs, MORE], _dom_classes=["rn-tabs"])
        self.more = menu(description="Chart", options=list(self._more))
        self._panel, self._bar, self._hint = widgets.VBox(), parts.bar(), parts.markup()
        self._watcher = parts.Controls(guard(self._changed))
        menus = (self.more, *pair, self._first, self._second, self._loading, colour)
        self._watcher.watch(self.tab, self._round, self._feature, self._pca_view, *menus)
        self.widget = widgets.VBox([self.tab, self._panel, self._bar, self._hint, self.canvas])

    def load(self, result: Result, source: Source, worst_first: Index) -> None:
        """Show another result, keeping the user's choices where it allows them."""
        self._result, self._source, self._worst_first = result, source, worst_first
        count = len(result.pca.components)
        pcs = [(f"PC{k + 1}", k) for k in range(count)]
        listed, leading = listed_features(result)
        colours = [(f"{name} (report)", ("own", name)) for name in colouring.OWN]
        colours = colours if result.clusters is not None else colours[:-1]
        extras = list(result.layout.extras)
        short = zip(safe.abbreviate(extras, LONGEST_ENTRY), extras, strict=True)
        colours += [(label, ("extra", name)) for label, name in short]
        colours += [(name, ("feature", j)) for name, j in listed if source.available]
        with self._watcher.quietly():
            parts.offer(self._x, pcs, self._x.value)
            parts.offer(self._y, pcs if count > 1 else [("samples", 1)], self._y.value, 1)
            self._pca_view.disabled = count < 2
            parts.offer(self._loading, pcs, self._loading.value)
            parts.offer(self._first, listed, self._first.value, leading[0])
            parts.offer(self._second, listed, self._second.value, *leading[1:])
            if result.context:
                usual = baseline.default_feature(result)
                parts.offer(self._feature, listed, self._feature.value, usual)
            parts.offer(self._colour, colours, self._colour.value)
            self._round.max = self._play.max = max(len(result.rounds) - 1, 0)
        self._draw()

    def select(self, rows: Index, brushed: bool) -> None:
        """Highlight rows, drawing again if the chart depends on them."""
        self._selected = rows
        thinned_out = self._panels is not None and not np.isin(self._few(), self._panels.rows).all()
        if self.canvas.scene["name"] in (WHY, CHANGES, CELLS) or (thinned_out and not brushed):
            self._draw()
        else:
            self.canvas.highlight(rows, brushed)

    def explain(self) -> None:
        """Turn from the first screen to the reasons for the selected row. Other views stay."""
        if self.tab.value == OVERVIEW and self._source.available:
            self.tab.value = WHY

    def refresh(self) -> None:
        """Follow a decision on cells, which changes no chart."""
        if self.tab.value == CHANGES:
            self._list_changes()
        elif self.tab.value == "Code":
            self._code.refresh()

    def _changed(self, control: widgets.ValueWidget) -> None:
        if control is self._round:
            self._show_round()
        else:
            self._draw()

    def _draw(self) -> None:
        more, self._panels = self.tab.value == MORE, None
        name = self.more.value if more else self.tab.value
        tab = (self._tabs | self._more)[name]
        try:
            drawn = tab.draw()
        except ValueError as error:
            # Show the reason, such as changed data, so that the previous tab's chart does not stay.
            drawn, self._panels = str(error), None
        words, chart = (drawn, None) if isinstance(drawn, str) else ("", drawn)
        self._hint.value = parts.paragraph(words, "rn-hint")
        self._panel.children = (tab.panel,) if tab.panel else ()
        self._bar.children = (self.more,) * more + (() if chart is None else tab.controls)
        with self.canvas.hold_sync():
            self.canvas.show(name, chart, self._panels)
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

    def _samples(self, colours: Colouring | None = None) -> SamplePanels:
        colours = colours or self._chosen_colouring()
        self._panels = SamplePanels(
            self._result, colours, linked=True, include=self._few(), brush_remark=BRUSH_REMARK
        )
        return self._panels

    def _chosen_colouring(self) -> Colouring:
        result, (kind, key) = self._result, self._colour.value
        if kind == "own":
            return colouring.OWN[key](result)
        if kind == "extra":
            return colouring.by_values(result, result.layout.extras[key], key)
        return colouring.by_feature(result, self._source, key)

    def _pair(self) -> samples.Pair:
        return self._x.value, self._y.value

    def _overview(self) -> alt.TopLevelMixin:
        panels = self._samples(colouring.by_verdict(self._result))
        strip = samples.score_panel(panels).properties(**STRIP)
        strip.title = alt.Undefined
        return panels.finish(strip)

    def _groups(self) -> alt.TopLevelMixin | str:
        if self._result.clusters is not None:
            return self._mixture()
        panels = self._samples(colouring.by_group(self._result))
        # The tables above give the groups' sizes.
        return panels.finish(samples.robust_panel(panels, (0, 1)), samples.score_panel(panels))

    def _changes(self) -> alt.TopLevelMixin | str:
        self._list_changes()
        return self._why() if len(self._selected) == 1 or not self._source.available else ""

    def _write_code(self) -> str:
        self._code.refresh()
        return HOW_TO_SAVE

    def _pca(self) -> alt.TopLevelMixin:
        if self._pca_view.value == COMPARED or len(self._result.pca.components) < 2:
            return samples.pca_chart(self._samples(), self._pair())
        return biplot_chart(self._samples(), self._pair(), self._pca_view.value == ROTATED)

    def _replay(self) -> alt.TopLevelMixin:
        return rounds.replay_chart(self._result, self._round.value)

    def _loadings(self) -> alt.TopLevelMixin:
        return components.loading_chart(self._result, [self._loading.value], self._source)

    def _features(self) -> alt.TopLevelMixin | str:
        if not self._source.available:
            return NO_DATA
        pair = self._first.value, self._second.value
        columns = {j: self._source.column(j) for j in pair}
        return samples.columns_chart(self._samples(), columns, pair)

    def _mixture(self) -> alt.TopLevelMixin | str:
        if self._result.clusters is None:
            return "This report fits one population. To look for several, set Clusters in Settings."
        return mixture_chart(self._samples(colouring.by_cluster(self._result)), self._pair())

    def _baseline(self) -> alt.TopLevelMixin | str:
        if not self._result.context:
            return 'This report has no baseline. Set "Judge within" or "Allow for" in Settings.'
        if not self._source.available:
            return NO_DATA
        panels, feature = self._samples(baseline.quiet_verdicts(self._result)), self._feature.value
        return baseline.baseline_chart(panels, feature, self._source.column(feature))

    def _cells(self) -> alt.TopLevelMixin | str:
        if not self._source.available:
            return NO_DATA
        position = int(self._selected[0]) if len(self._selected) == 1 else None
        return cell_chart(self._result, self._source, position, ROWS)

    def _why(self) -> alt.TopLevelMixin | str:
        if not self._source.available:
            return NO_DATA
        rows = self._worst_first
        rows = rows[np.isin(rows, self._selected)] if len(self._selected) else rows
        return why_chart(self._result, self._source.explain(int(rows[0])))
