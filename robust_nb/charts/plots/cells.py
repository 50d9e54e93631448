"""The cell map: which cells are too high or too low for their rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import altair as alt
import numpy as np
import xarray as xr

from robust_nb._types import Array, Index, Mask
from robust_nb.charts.kit import profiles, safe, style
from robust_nb.charts.kit.geometry import Geometry, geometry
from robust_nb.charts.kit.naming import feature_labels, sample_names
from robust_nb.charts.kit.verdicts import Subject, bad_cell_counts, cell_hint, verdicts
from robust_nb.labelled import Layout
from robust_nb.pipeline.monitoring import NewSamples
from robust_nb.results.hints import cell_hints
from robust_nb.results.result import Result
from robust_nb.results.source import Source

ROWS = 25
MOST_ROWS = 200
MOST_COLUMNS = 40
# To choose the rows to draw, this many cells are judged, or `rows` rows if that is more.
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


@dataclass(frozen=True, eq=False)
class _Judged:
    """The cells of some samples, as matrices."""

    observed: Array
    expected: Array
    deviation: Array
    flagged: Mask
    coded: Mask
    hints: Callable[[int, int], str]

    @cached_property
    def level(self) -> Array:
        """From -2 for too low to 2 for too high; NaN for a cell that was not judged."""
        size = np.where(self.flagged, 2, np.abs(self.deviation) > TINTED)
        level = np.where(self.deviation < 0, -1.0, 1.0) * size
        return np.where(np.isnan(self.deviation) & ~self.flagged, np.nan, level)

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


@dataclass(frozen=True, eq=False)
class _Samples:
    """The fitted samples or new ones. `flagged` counts each one's flagged cells."""

    layout: Layout
    score: Array
    flagged: Index
    fates: np.ndarray
    subject: Callable[[int], Subject]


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
    subject = partial(Subject.fitted, result)
    samples = _Samples(
        result.layout, result.score, bad_cell_counts(result), verdicts(result), subject
    )
    searched = SEARCHED_CELLS // result.layout.n_features
    candidates = _candidates(samples, position, rows, searched)
    observed, cells = source.rows(candidates, "The cell map"), source.cells(candidates)
    judged = _Judged(
        observed,
        cells.expected,
        cells.deviation,
        cells.flagged,
        cells.coded,
        partial(cell_hint, cells),
    )
    return _chart(result, samples, candidates, judged, rows, numbered)


def new_cell_chart(new: NewSamples, position: int | None, rows: int) -> Any:
    """Draw the same chart of samples that took no part in the fit."""
    result, verdict = new.result, new.judge()
    columns = {name: verdict[name] for name in ("score", "rejected")}
    columns["flagged"] = verdict["flagged"].sum(axis=1)
    # One compute call, so that lazy data is read once.
    found = xr.Dataset({name: ("row", values) for name, values in columns.items()}).compute()
    fates = np.where(found.rejected.values, "new, rejected", "new, accepted")
    subject = partial(Subject.new, new)
    samples = _Samples(new.table.layout, found.score.values, found.flagged.values, fates, subject)
    candidates = _candidates(samples, position, rows, 0)
    each = [new.explain(row) for row in candidates.tolist()]
    hints = [cell_hints(explanation, result) for explanation in each]
    observed, expected, deviation, flagged = (
        np.array([getattr(explanation, name) for explanation in each])
        for name in ("observed", "expected", "deviation", "flagged")
    )
    judged = _Judged(
        observed, expected, deviation, flagged, np.zeros_like(flagged), lambda i, j: hints[i][j]
    )
    return _chart(result, samples, candidates, judged, rows, MOST_NUMBERED)


def _chart(
    result: Result, samples: _Samples, candidates: Index, judged: _Judged, rows: int, numbered: int
) -> Any:
    # Rows are ranked by their flagged cells, except missing-value codes: a note names those, and
    # they would fill the chart. Rows with only codes tie, and keep the candidates' order.
    sizes = np.log(2 + np.abs(np.nan_to_num(judged.deviation)))
    excess = np.where(judged.flagged & ~judged.coded, sizes, 0).sum(axis=1)
    order = np.argsort(-excess, kind="stable")[:rows]
    first = int(order[0])
    shape = geometry(result, judged.strength[first])
    if not shape.axes:
        return _table(result, samples, judged, candidates[order], order, numbered)
    draw = _curve if len(shape.axes) == 1 else _maps
    unit = result.layout.feature_units(shape.features[:1])[0]
    flagged = f"{safe.count(int(judged.flagged[first].sum()), 'cell')} flagged."
    remarks = flagged, shape.remark, profiles.thinning(shape)
    chart = draw(shape, judged, first, unit)
    chart.title = samples.subject(int(candidates[first])).title(*remarks)
    return chart


def _candidates(samples: _Samples, position: int | None, rows: int, searched: int) -> Index:
    """Choose up to `searched` rows with a flagged cell, and make up `rows` by the score."""
    if position is not None:
        return np.array([position])
    order = np.lexsort((-np.nan_to_num(samples.score, nan=-1), samples.flagged == 0))
    return order[: max(min(np.count_nonzero(samples.flagged), searched), rows)]


def _colour(missing: bool = False) -> alt.Color:
    looks = LOOKS | ({"missing": "transparent"} if missing else {})
    legend = _LEGEND.copy()
    legend["values"] = list(LOOKS)
    return alt.Color("verdict:N", scale=style.colour_scale(looks), legend=legend)


def _table(
    result: Result, samples: _Samples, judged: _Judged, rows: Index, lines: Index, numbered: int
) -> alt.LayerChart:
    layout, used = result.layout, np.sort(result.model.preparation.used)
    strength = judged.strength[lines][:, used].sum(axis=0)
    features = np.sort(used[profiles.strongest(strength, MOST_COLUMNS)])
    names = safe.distinct(sample_names(samples.layout, rows), 24)
    labels = feature_labels(layout, features, 22)
    down, across = np.indices((len(rows), len(features))).reshape(2, -1)
    at = lines[down], features[across]
    data = safe.table(
        sample=np.array(names, dtype=object)[down],
        fate=samples.fates[rows][down],
        feature=np.array(labels, dtype=object)[across],
        brief=[safe.number(value, 4) for value in judged.observed[at]],
        hint=[safe.text(judged.hints(*cell)) or "none" for cell in zip(*at, strict=True)],
        **judged.words(*at),
    )
    width = min(CELL_WIDTH * len(features), WIDEST)
    axis: dict[str, Any] = {"ticks": False, "domain": False, "labelLimit": 0, "labelPadding": 5}
    top = alt.Axis(orient="top", labelAngle=-40, labelAlign="left", labelBaseline="middle", **axis)
    base = alt.Chart().encode(
        alt.X("feature:N", title=None, scale=alt.Scale(domain=labels, padding=0.04), axis=top),
        alt.Y("sample:N", title=None, scale=alt.Scale(domain=names, padding=0.08), axis=axis),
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
        "Cells against their rows", *_counts(result, samples, judged.flagged[lines], features)
    )
    chart = alt.LayerChart(layer=layers, title=title, width=width, height=CELL_HEIGHT * len(rows))
    chart.data = data
    return chart


def _counts(result: Result, samples: _Samples, flagged: Mask, features: Index) -> list[str]:
    total, used = int(samples.flagged.sum()), len(result.model.preparation.used)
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
