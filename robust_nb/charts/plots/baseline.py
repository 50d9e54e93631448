"""The chart of one feature over its context, with the baseline and its band."""

from dataclasses import replace
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from robust_nb._types import Array, Index, Mask
from robust_nb.charts.kit import rulers, safe, style
from robust_nb.charts.kit.colouring import Colouring, by_verdict
from robust_nb.charts.kit.panels import SamplePanels, guide
from robust_nb.charts.kit.rulers import Ruler
from robust_nb.charts.kit.scales import bend_of, feature_ruler
from robust_nb.charts.kit.verdicts import blamed_features, with_flagged_cells
from robust_nb.labelled.context import Covariate
from robust_nb.results.baseline import band
from robust_nb.results.result import Result

BAND_SDS = 3
# Each level gets a line of its own colour, up to this many.
MOST_LINES = 6
# The share of its place on the axis over which a level's samples are spread.
LEVEL_WIDTH = 0.7
# No line is drawn if its ups and downs add up to more than this many heights of the panel. It would
# fill the panel solid, as a weekly cycle does over years.
MOST_TRAVEL = 50
# As `rulers.REACH`. The band is the subject here, and the lower panel shows how far a sample lies.
CLOSE_REACH = 1.5
LOWER_HEIGHT = 120
_EDGES = ("low", "centre", "high")


def quiet_verdicts(result: Result) -> Colouring:
    """Colour by verdict, with the kept samples pale enough for a line to show over them."""
    return replace(by_verdict(result), colours={"kept": style.SLATE, "rejected": style.REJECTED})


def default_feature(result: Result) -> int:
    """Choose the feature that is most often blamed, or else the first."""
    used = np.sort(result.model.preparation.used)
    counts = np.bincount(blamed_features(result), minlength=result.layout.n_features)
    return int(used[counts[used].argmax()])


def baseline_chart(
    panels: SamplePanels, feature: int, values: Array, over: int | None = None
) -> alt.HConcatChart:
    """Draw a feature's `values` over a covariate: by default a time, or else a number."""
    result = panels.result
    covariates, context = result.context.covariates, result.context.values
    if over is None:
        over = int(np.argmin([("time", "number", "level").index(c.kind) for c in covariates]))
    x = _covariate_ruler(covariates[over], context[:, over])
    edges = band(result, context, feature, BAND_SDS)
    usual = ~result.rejected & ~with_flagged_cells(result)

    bend = bend_of(result, feature) or np.asarray
    low, centre, high = bend(edges)
    with np.errstate(all="ignore"):
        excess = (bend(values) - centre) / (high - low) * 2 * BAND_SDS
    title = "Deviation [sd]"
    # The axis reaches well past the band, so that a sample drawn at its end is clearly outside.
    y = rulers.linear(np.r_[excess, -2 * BAND_SDS, 2 * BAND_SDS], np.r_[usual, True, True], title)
    both = (
        _values_panel(panels, x, over, feature, np.r_[values[None], edges], usual),
        panels.panel(
            x,
            y.part(slice(len(values))),
            "With the baseline taken off",
            guides=[guide(y=-BAND_SDS), guide(y=BAND_SDS)],
            width=style.FULL_WIDTH,
            height=LOWER_HEIGHT,
        ),
    )
    return panels.finish(alt.vconcat(*both))


def _values_panel(
    panels: SamplePanels, x: Ruler, over: int, feature: int, series: Array, usual: Mask
) -> alt.LayerChart:
    """Draw the first of `series` on the band that the other three describe."""
    result, n = panels.result, len(usual)
    rows = panels.rows[~np.isnan(x.values[panels.rows]) & ~x.pinned[panels.rows]]
    # One axis holds the samples, and after them each edge of the band.
    whole = feature_ruler(result, feature, series.ravel(), np.tile(usual, len(series)), CLOSE_REACH)
    y = whole.part(slice(n))
    columns = {name: whole.cells(rows + n * (i + 1)) for i, name in enumerate(_EDGES)}
    remark = f"The band reaches {BAND_SDS} standard deviations either side"
    lines = _lines(result, over, rows)
    if lines is None or _too_busy(x.values[rows], whole.shares(rows + 2 * n), lines):
        behind, guides = list(_strokes(safe.table(at=x.cells(rows), **columns), x, y)), []
        remark += ". Each sample has its own stroke of it"
    else:
        data = safe.table(at=x.cells(rows), line=lines, **columns)
        levels = result.context.covariates[over].kind == "level"
        shade, centre = _areas(data, x, y, levels, sorted(set(lines)))
        behind, guides = [shade], [centre]
    panel = panels.panel(
        x, y, "Against the baseline", remark, behind=behind, guides=guides, width=style.FULL_WIDTH
    )
    return panel.resolve_scale(stroke="independent")


def _too_busy(across: Array, up: Array, lines: list[str]) -> bool:
    order = np.lexsort((across, np.array(lines)))
    return bool(np.nansum(np.abs(np.diff(up[order]))) > MOST_TRAVEL)


def _covariate_ruler(covariate: Covariate, codes: Array) -> Ruler:
    if covariate.kind == "time":
        return rulers.labels(covariate.decode(codes), covariate.name)
    if covariate.kind == "number":
        return rulers.linear(codes, np.isfinite(codes), safe.text(covariate.name), 2 * CLOSE_REACH)
    spread = LEVEL_WIDTH * (np.random.default_rng(0).random(len(codes)) - 0.5)
    return rulers.levels(codes + spread, covariate.levels, covariate.name)


def _lines(result: Result, over: int, rows: Index) -> list[str] | None:
    """Say which line each row's baseline lies on, or give None if there would be too many lines."""
    covariates, context = result.context.covariates, result.context.values[rows]
    others = [j for j in range(len(covariates)) if j != over]
    if covariates[over].kind == "level":
        return None if others else [str(code) for code in context[:, over]]
    if any(covariates[j].kind != "level" for j in others):
        return None
    levels = [covariates[j].decode(context[:, j]).fillna("(missing)") for j in others]
    names = [", ".join(parts) for parts in zip(*levels, strict=True)] or ["baseline"] * len(rows)
    codes, found = pd.factorize(pd.Index(names))
    if len(found) > MOST_LINES:
        return None
    return list(np.array(safe.distinct(found, 24), dtype=object)[codes])


def _areas(data: Any, x: Ruler, y: Ruler, levels: bool, names: list[str]) -> tuple[Any, Any]:
    base = alt.Chart(data).encode(x.encode(alt.X, "at"), detail="line:N")
    shade = base.mark_area(color=style.GUIDE, opacity=0.2)
    centre = base.mark_line(color=style.ROBUST, strokeWidth=1.5, strokeJoin="round")
    if len(names) > 1 and not levels:
        scale = style.colour_scale(dict(zip(names, style.CATEGORIES, strict=False)))
        legend = alt.Legend(orient="bottom", titleOrient="left", title="Baseline", labelLimit=0)
        centre = centre.encode(alt.Stroke("line:N", scale=scale, legend=legend))
    return shade.encode(y.encode(alt.Y, "low"), y2="high:Q"), centre.encode(
        y.encode(alt.Y, "centre")
    )


def _strokes(data: Any, x: Ruler, y: Ruler) -> tuple[Any, Any]:
    base = alt.Chart(data).encode(x.encode(alt.X, "at"))
    shade = base.mark_rule(color=style.GUIDE, opacity=0.15, strokeWidth=2)
    centre = base.mark_square(color=style.ROBUST, size=6, opacity=0.8)
    return shade.encode(y.encode(alt.Y, "low"), y2="high:Q"), centre.encode(
        y.encode(alt.Y, "centre")
    )
