"""The whole report as one page, for a reader with no network and no Python."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

import altair as alt
import jinja2
import numpy as np

from robust_nb._support import warn
from robust_nb._types import Index
from robust_nb.charts.display.script import asset, bundle
from robust_nb.charts.kit import safe, tables
from robust_nb.charts.kit.colouring import by_cluster, by_group, largest_groups
from robust_nb.charts.kit.findings import findings
from robust_nb.charts.kit.panels import MOST_POINTS, SamplePanels
from robust_nb.charts.kit.verdicts import strangest
from robust_nb.charts.page.disclosure import Secrets, named_columns
from robust_nb.charts.picture import specification
from robust_nb.charts.plots import components, samples
from robust_nb.charts.plots.baseline import baseline_chart, default_feature, quiet_verdicts
from robust_nb.charts.plots.biplot import biplot_chart
from robust_nb.charts.plots.cells import ROWS, cell_chart
from robust_nb.charts.plots.correlations import correlation_chart
from robust_nb.charts.plots.groups import overview_chart
from robust_nb.charts.plots.mixture import mixture_chart
from robust_nb.charts.plots.rounds import replay_chart, stopping_chart
from robust_nb.charts.plots.series import series_chart
from robust_nb.labelled.wording import listing
from robust_nb.results.episodes import told_by_episodes
from robust_nb.results.result import Result
from robust_nb.results.source import Source

MOST_GROUPS = 50
# About 1 MB of the page.
MOST_ROWS = 2000
# A table this long needs no search box.
SEEN_AT_ONCE = 10
PAIR = (0, 1)
# On a phone, the cell map has room for the values of this many columns.
MOST_NUMBERED = 6


@dataclass(frozen=True)
class _Listing:
    columns: list[tables.Column]
    rows: Index
    caption: str = ""
    remark: str = ""

    @property
    def searchable(self) -> bool:
        return len(self.rows) > SEEN_AT_ONCE

    @property
    def lines(self) -> list[tuple[int, Any]]:
        """Give each row with its cells: the column, the text, and the place when sorted."""
        cells = []
        for column in self.columns:
            place = {row: i for i, row in enumerate(column.sort(self.rows, False).tolist())}
            texts = zip(self.rows.tolist(), column.write(self.rows), strict=True)
            cells.append([(column, text, place[row]) for row, text in texts])
        return list(zip(self.rows.tolist(), zip(*cells, strict=True), strict=True))


@dataclass(frozen=True)
class _Section:
    anchor: str
    title: str
    about: str
    drawn: list[alt.TopLevelMixin] = field(default_factory=list)
    tables: list[_Listing] = field(default_factory=list)

    @property
    def charts(self) -> list[dict[str, Any]]:
        return [specification(chart) for chart in self.drawn]


def page_html(result: Result, source: Source, title: str | None = None, columns: Any = None) -> str:
    """Write the findings, the rejected rows and the interactive charts as one HTML document.

    Of the set-aside columns, only those that `columns` names are shown.
    """
    layout = result.layout
    shown = named_columns(layout, columns)
    secrets = Secrets(result, shown)
    hidden, notes = secrets.columns, secrets.sayable(result.notes)
    cells, from_data = _from_data(result, source, secrets)
    sections = [
        _rows(result, cells, shown),
        *from_data,
        *_groups(result, hidden),
        *_background(result, source),
    ]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.from_string(asset(__package__, "page.html")).render(
        title="Data check" if title is None else title,
        size=f"{safe.count(layout.n_samples, 'row')} of "
        f"{safe.count(layout.n_features, 'measurement')}",
        findings=findings(result, [*hidden, *(each.name for each in secrets.covariates)]),
        warnings=[note for note in notes if note in result.warnings],
        notes=[note for note in notes if note not in result.warnings],
        sections=sections,
        disclosed=_disclosed(result, shown, [section.anchor for section in sections]),
        withheld=_withheld(secrets, len(result.notes) - len(notes)),
        nothing=tables.NOTHING,
        licences=asset(__package__, "licences.txt"),
        css=asset(__package__, "page.css"),
        script=bundle(__package__, "page.js"),
    )
    # A label can hold half of a surrogate pair, which no file can.
    return page.encode(errors="replace").decode()


def _listed(result: Result) -> Index:
    """Give the faulty rows, but for those that the sentences on episodes account for."""
    rows = strangest(result)
    return rows[~told_by_episodes(result)[rows]]


def _rows(result: Result, cells: list[tables.Column], shown: list[str]) -> _Section:
    faulty = _listed(result)
    rows = faulty[:MOST_ROWS]
    about = "A score above 1 rejects a row."
    listings = []
    if len(rows):
        about = (
            "The strangest come first, each with any cells that do not fit it, and the values that "
            f"its other cells lead one to expect. {about}"
        )
        limit = f"This page lists {len(rows):,} of the {len(faulty):,} rows, its limit."
        columns = tables.fault_columns(result, rows, cells, shown)
        listings = [_Listing(columns, rows, remark=limit * (len(rows) < len(faulty)))]
    about += " Point at a mark or tap it to read it; drag over marks to find them in every chart."
    chart = samples.rejected_chart(SamplePanels(result, linked=True))
    return _Section("rows", "Rows", about, [chart], listings)


def _from_data(
    result: Result, source: Source, secrets: Secrets
) -> tuple[list[tables.Column], list[_Section]]:
    """Give the columns on bad cells, and the sections that read the data.

    Without the data, the page has only each row's worst cell.
    """
    try:
        if source.available:
            cells = tables.bad_cell_columns(source, _listed(result)[:MOST_ROWS])
            return cells, [*_cells(result, source), *_context(result, source, secrets)]
    except (ValueError, OSError) as error:
        warn(f"The page leaves out the charts that need the data. {error}")
    return tables.worst_cell_columns(result), []


def _cells(result: Result, source: Source) -> list[_Section]:
    rows = min(len(strangest(result)), ROWS)
    if not rows:
        return []
    about = "Each cell is compared with what the other cells of its row predict."
    chart = cell_chart(result, source, rows=rows, numbered=MOST_NUMBERED)
    return [_Section("cells", "Cells", about, [chart])]


def _context(result: Result, source: Source, secrets: Secrets) -> list[_Section]:
    # The chart would give away each drawn row's context.
    if secrets.covariates or not result.context:
        return []
    feature = default_feature(result)
    panels = SamplePanels(result, quiet_verdicts(result), linked=True)
    about = "Each row is compared with what is usual in its context: its baseline."
    chart = baseline_chart(panels, feature, source.column(feature))
    charts: list[alt.TopLevelMixin] = [chart]
    if feature in result.model.boundaries.episodes.feature:
        charts.insert(0, series_chart(result, feature, source.column(feature)))
    return [_Section("context", "Context", about, charts)]


def _groups(result: Result, hidden: Container[str]) -> list[_Section]:
    listings = []
    for spared, caption in ((False, "Rejected"), (True, "Standing apart, but kept")):
        groups = result.spared if spared else result.groups
        if largest := largest_groups(groups, MOST_GROUPS):
            limit = f"This page lists the {len(largest)} largest of {len(groups):,} groups."
            columns = tables.group_columns(result, spared, hidden)
            remark = limit * (len(largest) < len(groups))
            listings.append(_Listing(columns, np.array(largest), caption, remark))
    if not listings:
        return []
    chart = overview_chart(SamplePanels(result, by_group(result), linked=True))
    about = "Rows that stand out together. Their separation is in standard deviations of the rest."
    return [_Section("groups", "Groups", about, [chart], listings)]


def _loadings(result: Result, source: Source) -> Any:
    try:
        return components.loading_chart(result, PAIR, source)
    except (ValueError, OSError):
        # The data has changed or gone, and a map can do without its dots.
        return components.loading_chart(result, PAIR)


def _background(result: Result, source: Source) -> list[_Section]:
    """Give the sections on the estimates and the method."""
    sections = [
        _Section(
            "estimates",
            "Estimates",
            '"Classical" uses all rows, and "robust" only the kept ones. Principal components '
            "(PC1, PC2) are the directions in which the rows vary most.",
            [
                correlation_chart(result),
                samples.pca_chart(SamplePanels(result, linked=True), PAIR),
                *(
                    [biplot_chart(SamplePanels(result, linked=True), PAIR)]
                    if len(result.pca.components) > 1
                    else []
                ),
                _loadings(result, source),
                components.diagnostic_chart(SamplePanels(result, linked=True)),
            ],
        ),
        _Section(
            "method",
            "Method",
            "The filter works in rounds. Each looks for the direction in which the rows depart "
            "most from one cloud, and cuts off those that stand out along it.",
            [replay_chart(result, slider=True), stopping_chart(result)],
        ),
    ]
    if result.clusters is not None:
        chart = mixture_chart(SamplePanels(result, by_cluster(result), linked=True), PAIR)
        about = "The kept rows fall into clusters. Each row is judged against its own."
        sections.insert(0, _Section("clusters", "Clusters", about, [chart]))
    return sections


def _disclosed(result: Result, shown: list[str], anchors: list[str]) -> list[str]:
    n = result.layout.n_samples
    drawn = "every row" if n <= MOST_POINTS else f"{MOST_POINTS:,} of the rows"
    sentences = [
        "The names of the columns, and summaries such as correlations and components.",
        f"The label, score, distances and principal components of {drawn}. With few columns, "
        "the components give a row's values away.",
        f"The label and up to {tables.MOST_CELLS} bad cells of each row that is listed or drawn.",
        f"The values of up to {ROWS} rows, in the chart of cells." * ("cells" in anchors),
        f"The context, and one column's values, of {drawn}." * ("context" in anchors),
        f"The listed rows' values of {listing(shown)}." * bool(shown),
    ]
    return [sentence for sentence in sentences if sentence]


def _withheld(secrets: Secrets, notes: int) -> str:
    hidden = list(dict.fromkeys([*secrets.columns, *(each.name for each in secrets.covariates)]))
    if not hidden:
        return ""
    left_out = f" For that reason it leaves out {safe.count(notes, 'note')}." if notes else ""
    return f"It holds no value of {listing(hidden)}.{left_out}"
