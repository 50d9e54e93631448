"""What the paper's four experiments share: measuring, tabulating and drawing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from robust_nb.charts import safe, style
from robust_nb.comparison import compare
from robust_nb.datasets import Sample

PAGE = "experiments.md"
EXCESS = alt.Y("y:Q", title="Excess error", scale=alt.Scale(nice=False, padding=8))
# A method has one colour in every chart. Robust rivals, listed by prefix, are dashed.
COLOURS = {
    "filter_mean": style.BLUE,
    "filter_mean (sigma=1)": style.GREEN,
    "filter_mean (bounded)": style.PURPLE,
    "filter_covariance": style.BLUE,
    "RobustReport": style.GREEN,
    "sample_mean": style.GREY,
    "sample_covariance": style.GREY,
    "pruned": style.OLIVE,
    "coordinate": style.PURPLE,
    "geometric": style.ORANGE,
    "ransac": style.VERMILION,
    "lrv": style.SKY,
}


def errors(
    sample: Sample,
    column: str,
    methods: Sequence[str],
    extra: Mapping[str, Callable[..., Any]] | None = None,
) -> pd.Series:
    """Give one column of `compare`, and print every note, so that no failure goes unseen."""
    found = compare(sample, methods, extra=extra)
    print(found.caption, flush=True)
    for name, remark in (found.left_out | found.notes).items():
        print(f"  {name}: {remark}")
    return found.table[column]


def excess(error: pd.Series) -> dict[str, float]:
    """Subtract the oracle's error from the others, as the paper does."""
    # Four decimals hide rounding error, and adding zero turns -0.0 into 0.0.
    rest = (error.drop("oracle") - error["oracle"]).round(4) + 0.0
    return {"oracle": error["oracle"], **rest}


def lines(table: pd.DataFrame, title: str, y: alt.Y = EXCESS) -> alt.LayerChart:
    """Draw each method's excess error against d."""
    methods = [name for name in table.loc[:, "d":].columns[1:] if name != "oracle"]
    long = table.melt("d", methods, "method").dropna()
    data = safe.table(x=long["d"], method=long["method"].tolist(), y=long["value"])
    colours = {name: COLOURS.get(name) or COLOURS[name.split("_")[0]] for name in methods}
    dashes = [[1, 0] if name in COLOURS else list(style.DASH) for name in methods]
    legend = alt.Legend(title=None, symbolType="stroke", symbolSize=500)
    base = alt.Chart(data).encode(
        x=alt.X("x:Q", title="d", scale=alt.Scale(zero=False, nice=False, padding=8)),
        y=y,
        color=alt.Color("method:N", scale=style.colour_scale(colours), legend=legend),
    )
    dash = alt.StrokeDash("method:N", scale=alt.Scale(domain=methods, range=dashes), legend=legend)
    points = base.mark_circle(size=25, opacity=1)
    return (base.mark_line().encode(strokeDash=dash) + points).properties(
        title=style.heading(title), width=style.PANEL_WIDTH, height=style.PANEL_HEIGHT
    )


def panels(table: pd.DataFrame, y: alt.Y = EXCESS) -> alt.ConcatChart:
    """Draw one panel against d for each scenario."""
    groups = table.groupby("scenario", sort=False)
    return alt.concat(*(lines(rows, str(name), y) for name, rows in groups), columns=2)
