"""Charts of the filter's rounds: eigenvalue trajectories, and what each round saw and cut."""

from typing import Any

import altair as alt
import numpy as np

from robust_nb._types import Array
from robust_nb.charts.kit import rulers, safe, style
from robust_nb.charts.kit.colouring import VERDICTS
from robust_nb.charts.kit.panels import guide
from robust_nb.charts.plots.mixture import spectra_panel
from robust_nb.core.filter.trace import HISTOGRAM_REACH, Round
from robust_nb.results.result import Result

# The parameter that holds the replayed round.
STEP = "step"
# One gross row can raise an eigenvalue to 1e200; ratios outside this range are drawn at its ends.
EIGENVALUE_RANGE = (1e-3, 1e4)
# How far a statistic lies below its threshold says little, and it can be zero.
STATISTIC_RANGE = (0.2, 1e4)
# The share of a ratio axis that is left free at each end, for a mark and its number.
HEADROOM = 0.1
LINES = {
    "largest": style.BLUE,
    "next largest": style.SKY,
    "smallest": style.PURPLE,
    "clean level": style.GUIDE,
}
# The foot of the histogram's logarithmic axis, low enough for a single row to show.
FLOOR = 0.5
ENDINGS = {
    "converged": "The filter went on until it found nothing",
    "budget": "The filter stopped when the budget ran out",
    "stalled": "The filter stalled: it found no place to cut",
}
CAPTIONS: dict[str, dict[str, Any]] = {
    "title": {"x": 0, "y": -30, "align": "left", "fontSize": 13, "fontWeight": "bold"},
    "test": {"x": 0, "y": -14, "align": "left", "limit": style.PANEL_WIDTH + 20},
    "axis": {"x": 0, "y": "height", "dy": 29, "align": "left", "limit": style.PANEL_WIDTH + 20},
}


def eigenvalue_chart(result: Result) -> alt.HConcatChart:
    """Draw the eigenvalues, by round or by cluster, beside the statistic that stops the filter."""
    return _beside(_eigenvalue_panel(result), _stopping(result))


def stopping_chart(result: Result) -> alt.HConcatChart:
    """Draw only the statistic that stops the filter."""
    return _beside(_stopping(result))


def replay_chart(result: Result, step: int = 0, *, slider: bool = False) -> alt.HConcatChart:
    """Draw the trajectories up to one round, beside that round's histogram."""
    rounds = result.rounds
    control: Any = alt.Undefined
    if slider and len(rounds) > 1:
        control = alt.binding_range(min=0, max=len(rounds) - 1, step=1, name="Round ")
    # Two replays that a user joins need a parameter each.
    name = f"{STEP}_{step}_of_{len(rounds)}" if slider else STEP
    chart = _beside(_eigenvalue_panel(result, name), _histograms(rounds, name))
    chart.params = [alt.VariableParameter(name=name, value=step, bind=control)]
    return chart


def _eigenvalue_panel(result: Result, step: str = "") -> alt.LayerChart:
    # In a mixture the eigenvalues hardly change by round, as each cluster starts from a robust fit.
    return _trajectories(result.rounds, step) if result.clusters is None else spectra_panel(result)


def _beside(*panels: alt.LayerChart) -> alt.HConcatChart:
    """Set panels side by side, each over its own legend."""
    own: dict[str, Any] = dict.fromkeys(("color", "shape", "stroke", "strokeDash"), "independent")
    return alt.hconcat(*panels, spacing=28).resolve_scale(**own)


def _round_axis(rounds: tuple[Round, ...]) -> alt.X:
    last = max(len(rounds) - 1, 0)
    scale = alt.Scale(domain=[-0.4, last + 0.4], nice=False, zero=False)
    ticks = list(range(0, last + 1, 1 + last // 12))
    axis = alt.Axis(values=ticks, format="d", grid=False)
    return alt.X("round:Q", title="Round", scale=scale, axis=axis)


def _ratio_axis(values: Array, title: str, limits: tuple[float, float]) -> tuple[alt.Y, Array]:
    """Give a logarithmic axis around 1, and the values as drawn on it."""
    drawn = np.clip(values, *limits)
    low, high = np.nanmin(drawn, initial=0.7), np.nanmax(drawn, initial=1.4)
    margin = (high / low) ** HEADROOM
    low, high = low / margin, high * margin
    ticks = rulers.log_ticks(low, high, fine=True)
    axis = alt.Axis(values=ticks, tickCount=100, format=",~g", labelOverlap="greedy")
    scale = alt.Scale(type="log", domain=[low, high], nice=False)
    if ends := np.unique(drawn[(values < drawn) | (values > drawn)]).tolist():
        title += f", clipped at {' and '.join(map(safe.number, ends))}"
    return alt.Y("drawn:Q", title=title, scale=scale, axis=axis), drawn


def _trajectories(rounds: tuple[Round, ...], step: str = "") -> alt.LayerChart:
    """Draw the eigenvalues by round: up to that in the parameter `step`, if one is named."""
    points = [
        (i, kind, line, value)
        for i, record in enumerate(rounds)
        for line, (kind, value) in enumerate(_eigenvalues(record))
    ]
    steps, kinds, lines, values = ([point[j] for point in points] for j in range(4))
    ratios = np.array(values, dtype=float)
    y, drawn = _ratio_axis(ratios, "Eigenvalue ÷ clean variance", EIGENVALUE_RANGE)
    data = safe.table(round=steps, kind=kinds, line=lines, drawn=drawn, value=ratios)
    colours = {kind: colour for kind, colour in LINES.items() if kind in kinds} or LINES
    legend = alt.Legend(
        orient="bottom", title=None, symbolOpacity=1, symbolType="stroke", symbolSize=300
    )
    base = alt.Chart().encode(_round_axis(rounds), y, detail="line:N")
    scale = style.colour_scale(colours)
    dashes = [list(style.DASH) if kind == "clean level" else [1, 0] for kind in colours]
    # The smallest often runs along the next largest, so it is drawn over them, and finer.
    wide, clean = "datum.kind == 'next largest'", "datum.kind == 'clean level'"
    path = base.mark_line().encode(
        alt.Stroke("kind:N", scale=scale, legend=legend),
        alt.StrokeDash(
            "kind:N", scale=alt.Scale(domain=list(colours), range=dashes), legend=legend
        ),
        strokeWidth=style.unless(alt.StrokeWidthValue, 2, {wide: 4}),
    )
    tips = ["round:Q", alt.Tooltip("kind:N", title="line"), alt.Tooltip("value:Q", format=".4~g")]
    dots = base.mark_point(filled=True, opacity=1).encode(
        alt.Fill("kind:N", scale=scale, legend=None),
        tooltip=tips,
        size=style.unless(alt.SizeValue, 40, {wide: 75}),
        shape=style.unless(alt.ShapeValue, "circle", {clean: "M-2,-.2H2V.2H-2Z"}),
    )
    layers = [path, dots]
    if step:
        now = alt.Chart(safe.table(one=[1])).transform_calculate(round=step)
        now = now.mark_rule(color=style.GUIDE, strokeWidth=18, opacity=0.2, clip=True)
        past = [layer.transform_filter(f"datum.round <= {step}") for layer in layers]
        layers = [now.encode(_round_axis(rounds)), path.encode(alt.OpacityValue(0.2)), *past]
    about = "Bad rows lift the largest above the clean level"
    chart = _panel(layers, style.heading("Eigenvalues by round", about))
    chart.data = data
    return chart


def _eigenvalues(record: Round) -> list[tuple[str, float]]:
    spectrum = record.spectrum
    if spectrum is None or not len(spectrum.leading):
        return []
    largest, *others = spectrum.leading.tolist()
    return [
        *(("next largest", value) for value in others),
        ("smallest", spectrum.smallest),
        ("clean level", spectrum.clean_level),
        ("largest", largest),
    ]


def _stopping(result: Result) -> alt.LayerChart:
    rounds = result.rounds
    with np.errstate(all="ignore"):
        ratio = np.divide([r.statistic for r in rounds], [r.threshold for r in rounds])
    y, drawn = _ratio_axis(ratio, "Statistic ÷ threshold", STATISTIC_RANGE)
    data = safe.table(
        round=list(range(len(rounds))),
        drawn=drawn,
        test=[_test(record) for record in rounds],
        removed=[record.removed for record in rounds],
        outcome=["removed rows" if record.removed else "removed none" for record in rounds],
    )
    outcomes = {"removed rows": style.REJECTED, "removed none": style.KEPT}
    legend = alt.Legend(orient="bottom", title=None)
    shapes = alt.Scale(domain=list(outcomes), range=["cross", "circle"])
    x = _round_axis(rounds)
    if result.clusters is not None:
        owners = [int(record.cluster) for record in rounds]
        x["title"] = "Round (cluster)"
        x["axis"]["labelExpr"] = f"datum.value + ' (' + {owners}[datum.value] + ')'"
    base = alt.Chart(data).encode(x, y)
    stems = base.mark_rule(color=style.GUIDE).encode(alt.Y2Datum(1))
    dots = base.mark_point(filled=True, size=90, opacity=1).encode(
        alt.Color("outcome:N", scale=style.colour_scale(outcomes), legend=legend),
        alt.Shape("outcome:N", scale=shapes, legend=legend),
        tooltip=["round:Q", "test:N", "removed:Q"],
    )
    layers = [guide(y=1), stems, dots]
    about = "It goes on while a round stands above the dashed line"
    if len(rounds) <= 12:
        counts = base.mark_text(dy=-11).encode(text=alt.Text("removed:Q", format=","))
        layers.append(counts.transform_filter("datum.removed > 0"))
        about = "It cuts above the dashed line. Numbers are rows removed"
    return _panel(layers, style.heading(ENDINGS[result.status], about))


def _test(record: Round) -> str:
    statistic, threshold = safe.number(record.statistic), safe.number(record.threshold)
    return f"{_of_round(record.test)}: {statistic}, threshold {threshold}"


def _of_round(words: str) -> str:
    """Reword a round's axis title, since "robust distance" means that under the final fit."""
    return words.replace("robust distance", "distance from this round's fit")


def _histograms(rounds: tuple[Round, ...], step: str) -> alt.LayerChart:
    """Hold every round's histogram, and draw that of the round in the parameter `step`."""
    now = alt.Chart().transform_filter(f"datum.round == {step}")
    bins = now.transform_flatten(["left", "right", "kept", "removed", "expected"])
    top = max((r.histogram.kept.max() + r.histogram.removed.max() for r in rounds), default=1) * 1.5
    axis = alt.Axis(values=rulers.log_ticks(1, max(top, 2)), tickCount=100, format=",d")
    scale = alt.Scale(type="log", domain=[FLOOR, max(top, 2)], nice=False)

    def height(name: str) -> alt.Y:
        return alt.Y(f"{name}:Q", title="Rows, log scale", scale=scale, axis=axis, stack=None)

    def across(name: str) -> alt.X:
        scale = alt.Scale(zero=False, nice=False, padding=6)
        return alt.X(f"{name}:Q", title=None, scale=scale, axis=alt.Axis(tickCount=7, grid=False))

    colours = {**VERDICTS, "Gaussian fit": style.ORANGE}
    legend = alt.Legend(orient="bottom", title=None, offset=24, symbolType="square")
    colour = alt.Color("kind:N", scale=style.colour_scale(colours), legend=legend)
    bars = (
        bins.transform_fold(["kept", "removed"], as_=["part", "rows"])
        .transform_filter("datum.rows > 0")
        .transform_calculate(
            kind="datum.part == 'kept' ? 'kept' : 'rejected'",
            top="datum.part == 'kept' ? datum.kept : datum.kept + datum.removed",
            foot=f"datum.part == 'kept' ? {FLOOR} : max(datum.kept, {FLOOR})",
        )
        .mark_rect()
        .encode(across("left"), height("top"), colour, x2="right:Q", y2="foot:Q")
        .encode(tooltip=[alt.Tooltip("kind:N", title="verdict"), "rows:Q"])
    )
    tail = (
        bins.transform_calculate(middle="(datum.left + datum.right) / 2", kind="'Gaussian fit'")
        .transform_filter(f"datum.expected >= {FLOOR}")
        .mark_line(strokeWidth=2, interpolate="monotone")
        .encode(across("middle"), height("expected"), colour)
    )
    cuts = now.transform_flatten(["cut"]).encode(across("cut"))
    line = cuts.mark_rule(color=style.REJECTED, strokeDash=style.DASH, strokeWidth=1.5)
    word = cuts.mark_text(text="cut", y=6, dx=4, align="left")
    # Titles cannot change with a parameter, so they are marks.
    captions = [now.mark_text(**place).encode(text=f"{name}:N") for name, place in CAPTIONS.items()]
    mixed = any(record.cluster for record in rounds)
    chart = _panel([bars, tail, line, word, *captions], alt.Undefined)
    chart.data = {"values": [_histogram(i, record, mixed) for i, record in enumerate(rounds)]}
    return chart


def _histogram(step: int, record: Round, mixed: bool) -> dict[str, Any]:
    bins = record.histogram
    cuts = [-record.cut, record.cut] if record.two_sided else [record.cut]
    stage = f"{record.stage}, cluster {record.cluster}" if mixed else record.stage
    clipped = np.abs(bins.edges).max() >= HISTOGRAM_REACH * record.cut
    outcome = (
        f"removed {safe.count(record.removed, 'row')}" if record.removed else "removed nothing"
    )
    return {
        "round": step,
        "title": f"Round {step} ({stage}) {outcome}",
        "test": _test(record),
        "axis": _of_round(record.axis) + ("; end bar: all beyond" if clipped else ""),
        "cut": [cut for cut in safe.cells(np.array(cuts)) if cut is not None],
        "left": safe.cells(bins.edges[:-1]),
        "right": safe.cells(bins.edges[1:]),
        "kept": bins.kept.astype(int).tolist(),
        "removed": bins.removed.astype(int).tolist(),
        "expected": safe.cells(bins.expected, 3),
    }


def _panel(layers: list[Any], title: Any) -> alt.LayerChart:
    return alt.LayerChart(
        layer=layers, title=title, width=style.PANEL_WIDTH, height=style.PANEL_HEIGHT
    )
