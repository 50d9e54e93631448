"""The cell map: which cells are too high or too low for their rows."""

from functools import partial
from typing import Any

import altair as alt
import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.charts.kit import profiles, safe, style
from robust_nb.charts.kit.geometry import Geometry, geometry
from robust_nb.charts.kit.naming import feature_labels
from robust_nb.charts.kit.verdicts import Subject, verdicts, with_flagged_cells
from robust_nb.results.hints import hint
from robust_nb.results.result import Result
from robust_nb.results.source import Source

ROWS = 25
MOST_ROWS = 200
MOST_COLUMNS = 40
# The rows to draw are chosen among as many as hold this many cells, or else among `rows`.
SEARCHED_CELLS = 200_000
# A cell that is not flagged gets a tint beyond this many deviations, as about 1% of honest ones do.
TINTED = 2.5
# Up to this many columns, a cell has room for its value.
MOST_NUMBERED = 12
CELL_WIDTH, CELL_HEIGHT, WIDEST = 64, 18, 680
MOST_STRETCHES = 300
# Indexed by a cell's level, plus two. The tints are transparent, to suit either theme.
LOOKS = {
    "too low": style.BLUE,
    "low": f"{style.BLUE}48",
    "ordinary": f"{style.GREY}26",
    "high": f"{style.VERMILION}48",
    "too high": style.VERMILION,
}
_LEGEND = alt.Legend(
    orient="bottom", title=None, symbolType="square", symbolOpacity=1, symbolStrokeWidth=0
)


class _Judged:
    """The cells of some samples, as matrices."""

    def __init__(self, source: Source, rows: Index) -> None:
        self.observed = source.rows(rows, "The cell map")
        cells = source.cells(rows)
        self.flagged, self.expected, self.slips = cells.flagged, cells.expected, cells.slips
        self.coded = cells.coded
        self.deviation = np.clip(cells.deviation, -1e100, 1e100)
        size = np.where(self.flagged, 2, np.abs(self.deviation) > TINTED)
        # From -2 for too low to 2 for too high; NaN for a cell that was not judged.
        self.level = np.where(self.deviation < 0, -1.0, 1.0) * size
        self.level[np.isnan(self.deviation) & ~self.flagged] = np.nan

    @property
    def strength(self) -> Array:
        """Positive numbers that put flagged cells first, and then large deviations."""
        return np.asarray(1e3 * self.flagged + np.log1p(np.nan_to_num(np.abs(self.deviation))))

    def words(self, rows: Any, features: Index) -> dict[str, list[str]]:
        """Write the tooltips of some cells."""
        at = rows, features
        pairs = zip(self.observed[at], self.expected[at], strict=True)
        names = list(LOOKS)
        return {
            "verdict": ["missing" if np.isnan(x) else names[int(x) + 2] for x in self.level[at]],
            "observed": [safe.reading(value) for value in self.observed[at]],
            "expected": [safe.apart(*pair)[1] for pair in pairs],
        }


def cell_chart(
    result: Result,
    source: Source,
    position: int | None = None,
    rows: int = ROWS,
    numbered: int = MOST_NUMBERED,
) -> Any:
    """Draw a table's strangest `rows`, or one sample's curve or map: by default the strangest's.

    A table of up to `numbered` columns shows its values.
    """
    candidates = _candidates(result, rows) if position is None else np.array([position])
    judged = _Judged(source, candidates)
    # Codes do not count, since a note names them and they would crowd out all else. Rows with no
    # other flagged cell tie, and so stay in the candidates' order.
    sizes = np.log(2 + np.abs(np.nan_to_num(judged.deviation)))
    excess = np.where(judged.flagged & ~judged.coded, sizes, 0).sum(axis=1)
    order = np.argsort(-excess, kind="stable")[:rows]
    first = int(order[0])
    shape = geometry(result, judged.strength[first])
    if not shape.axes:
        return _table(result, judged, candidates[order], order, numbered)
    draw = _curve if len(shape.axes) == 1 else _maps
    unit = result.layout.feature_units(shape.features[:1])[0]
    flagged = f"{safe.count(int(judged.flagged[first].sum()), 'cell')} flagged."
    remarks = flagged, shape.remark, profiles.thinning(shape)
    chart = draw(shape, judged, first, unit)
    chart.title = Subject.fitted(result, int(candidates[first])).title(*remarks)
    return chart


def _candidates(result: Result, rows: int) -> Index:
    """Choose the rows with a flagged cell, and then the highest scores."""
    flagged = with_flagged_cells(result)
    room = min(int(flagged.sum()), SEARCHED_CELLS // result.layout.n_features)
    order = np.lexsort((-np.nan_to_num(result.score, nan=-1), ~flagged))
    return order[: max(room, rows)]


def _colour(missing: bool = False) -> alt.Color:
    looks = LOOKS | ({"missing": "transparent"} if missing else {})
    legend = _LEGEND.copy()
    legend["values"] = list(LOOKS)
    return alt.Color("verdict:N", scale=style.colour_scale(looks), legend=legend)


def _table(
    result: Result, judged: _Judged, rows: Index, lines: Index, numbered: int
) -> alt.LayerChart:
    layout, used = result.layout, np.sort(result.model.preparation.used)
    strength = judged.strength[lines][:, used].sum(axis=0)
    features = np.sort(used[profiles.strongest(strength, MOST_COLUMNS)])
    samples = safe.distinct(layout.sample_names(rows), 24)
    labels = feature_labels(layout, features, 22)
    down, across = np.indices((len(rows), len(features))).reshape(2, -1)
    at = lines[down], features[across]
    data = safe.table(
        sample=np.array(samples, dtype=object)[down],
        fate=verdicts(result)[rows][down],
        feature=np.array(labels, dtype=object)[across],
        brief=[safe.number(value, 4) for value in judged.observed[at]],
        hint=[hint(slip, []) or "none" for slip in judged.slips[at]],
        **judged.words(*at),
    )
    width = min(CELL_WIDTH * len(features), WIDEST)
    axis: dict[str, Any] = {"ticks": False, "domain": False, "labelLimit": 0, "labelPadding": 5}
    top = alt.Axis(orient="top", labelAngle=-40, labelAlign="left", labelBaseline="middle", **axis)
    base = alt.Chart().encode(
        alt.X("feature:N", title=None, scale=alt.Scale(domain=labels, padding=0.04), axis=top),
        alt.Y("sample:N", title=None, scale=alt.Scale(domain=samples, padding=0.08), axis=axis),
        tooltip=[
            "sample:N",
            alt.Tooltip("fate:N", title="row"),
            "feature:N",
            alt.Tooltip("verdict:N", title="cell"),
            "observed:N",
            "expected:N",
            "hint:N",
        ],
    )
    layers = [base.mark_rect().encode(_colour(missing=True))]
    if len(features) <= numbered:
        ink = alt.when("indexof(datum.verdict, 'too') == 0").then(alt.value("white"))
        layers.append(base.mark_text(fontSize=10).encode(text="brief:N", color=ink))
    title = style.heading(
        "Cells against their rows", *_counts(result, judged.flagged[lines], features)
    )
    chart = alt.LayerChart(layer=layers, title=title, width=width, height=CELL_HEIGHT * len(rows))
    chart.data = data
    return chart


def _counts(result: Result, flagged: Mask, features: Index) -> list[str]:
    total, used = int(result.blame.cells.flagged.sum()), len(result.model.preparation.used)
    found = (
        f"{flagged[:, features].sum():,} of {safe.count(total, 'flagged cell')}, in full colour."
    )
    order = f"The {len(flagged)} strangest rows, worst first. " if len(flagged) > 1 else ""
    columns = f"The {len(features)} most affected of {used:,} columns."
    return [order + (found if total else "No cell is flagged."), columns * (len(features) < used)]


def _curve(shape: Geometry, judged: _Judged, line: int, unit: str) -> alt.LayerChart:
    both = {"expected": judged.expected[line], "observed": judged.observed[line]}
    curves = profiles.curves(shape, both, [style.GUIDE, style.GREEN], safe.with_unit("Value", unit))
    (along,) = shape.axes.values()
    order = np.argsort(along)
    features, along = shape.features[order], along[order]
    sides = np.where(judged.flagged[line, features], judged.level[line, features], 0)
    runs = np.split(np.arange(len(sides)), np.flatnonzero(np.diff(sides)) + 1)
    strength = judged.strength[line, features]
    runs = sorted((run for run in runs if sides[run[0]]), key=lambda run: -strength[run].max())
    peaks = np.array([run[strength[run].argmax()] for run in runs[:MOST_STRETCHES]], dtype=np.intp)
    edges = np.r_[along[0], (along[1:] + along[:-1]) / 2, along[-1]]
    data = safe.table(
        at=[float(edges[run[0]]) for run in runs[:MOST_STRETCHES]],
        end=[float(edges[run[-1] + 1]) for run in runs[:MOST_STRETCHES]],
        peak=along[peaks],
        **judged.words(line, features[peaks]),
    )
    flags = style.colour_scale({name: LOOKS[name] for name in ("too low", "too high")})
    # The offset keeps a stretch of one cell in sight.
    bands = alt.Chart(data).mark_rect(opacity=0.3, x2Offset=1.5)
    bands = bands.encode(
        curves.encoding.x,
        alt.X2("end:Q"),
        alt.Fill("verdict:N", scale=flags, legend=_LEGEND),
        tooltip=["verdict:N", alt.Tooltip("peak:Q", title="most at"), "observed:N", "expected:N"],
    )
    chart = alt.LayerChart(layer=[bands, curves], width=style.FULL_WIDTH, height=style.PANEL_HEIGHT)
    return chart.resolve_scale(fill="independent", color="independent")


def _maps(shape: Geometry, judged: _Judged, line: int, unit: str) -> alt.HConcatChart:
    observed = judged.observed[line]
    shades = profiles.sequential(observed[shape.features])
    values = profiles.field(shape, observed, shades, style.PANEL_WIDTH)
    strength = np.where(np.isnan(judged.level[line]), np.nan, judged.strength[line])
    flags = profiles.field(shape, strength, shades, style.PANEL_WIDTH, partial(judged.words, line))
    # Tints that overlapped would show as a grid.
    flags = flags.mark_rect().encode(_colour())
    return alt.hconcat(
        flags.properties(title=style.heading("Cells against the rest of the sample")),
        values.properties(title=style.heading(safe.with_unit("Observed", unit))),
        spacing=28,
    ).resolve_scale(color="independent")
