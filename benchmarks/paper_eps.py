"""Each theorem's error against eps, beside its rate."""

from typing import NamedTuple

import _output
import _paper
import altair as alt
import numpy as np
import pandas as pd

from robust_nb import datasets
from robust_nb.charts import safe, style
from robust_nb.filters import filter_covariance, filter_mean

SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2)


class Theorem(NamedTuple):
    """A theorem's rate, and the attacks of which the worst is reported."""

    rate: str
    attacks: tuple[str, ...]


THEOREMS = {
    "3.1": Theorem("eps sqrt(ln(1/eps))", ("paper_mean", "gaussian", "adversary")),
    "3.2": Theorem("sqrt(eps)", ("paper_mean", "gaussian", "adversary")),
    "3.3": Theorem("eps ln(1/eps)", ("paper_spiked", "tight_cluster", "hidden_spike", "adversary")),
}


def measure(theorem: str, eps: float, n: int, d: int) -> dict[str, object]:
    """Give the worst error over the theorem's attacks, with and without the filter."""
    runs = {
        attack: _run(theorem, datasets.draw(attack, n, d, eps), eps)
        for attack in THEOREMS[theorem].attacks
    }
    errors = pd.DataFrame(runs, index=["oracle", "no filter", "filter"]).T
    log = np.log(1 / eps)
    rate = {"3.1": eps * np.sqrt(log), "3.2": np.sqrt(eps), "3.3": eps * log}[theorem]
    return {
        "theorem": theorem,
        "eps": eps,
        **errors.max(),
        "worst attack": errors["filter"].idxmax(),
        "rate": rate,
        "filter / rate": errors["filter"].max() / rate,
    }


def _run(theorem: str, sample: datasets.Sample, eps: float) -> list[float]:
    def covariance(x: np.ndarray) -> tuple[object, object]:
        fit = filter_covariance(x, eps)
        return fit.mean, fit.covariance

    def mean(x: np.ndarray) -> object:
        model = "subgaussian" if theorem == "3.1" else "bounded"
        return filter_mean(x, eps, model=model, sigma=1.0).mean

    what, method = ("covariance", covariance) if theorem == "3.3" else ("mean", mean)
    extra = {f"Theorem {theorem}": method}
    return _paper.errors(sample, f"{what}_error", [f"sample_{what}"], extra).tolist()


def panel(theorem: str, rows: pd.DataFrame) -> alt.Chart:
    """Draw one theorem on logarithmic axes, where a constant factor is a shift."""
    colours = {"no filter": style.GREY, "filter": style.BLUE, "oracle": style.GREEN}
    colours["rate"] = style.ORANGE
    long = rows.melt("eps", list(colours), "line")
    data = safe.table(eps=long["eps"], line=long["line"].tolist(), error=long["value"])
    log = alt.Scale(type="log", nice=False, padding=10)
    return (
        alt.Chart(
            data, title=style.heading(f"Theorem {theorem}", f"rate: {THEOREMS[theorem].rate}")
        )
        .mark_line(point=True)
        .encode(
            x=alt.X("eps:Q", scale=log, axis=alt.Axis(values=[0.01, 0.02, 0.05, 0.1, 0.2])),
            y=alt.Y("error:Q", scale=log, title="Worst error", axis=alt.Axis(format=".5~g")),
            color=alt.Color("line:N", scale=style.colour_scale(colours), title=None),
            strokeDash=alt.when(line="rate").then(alt.value(style.DASH)).otherwise(alt.value([])),
        )
        .properties(width=220, height=style.PANEL_HEIGHT)
    )


if __name__ == "__main__":
    quick = _output.is_quick(__doc__)
    shares, n = (SHARES[1::2], 20_000) if quick else (SHARES, 200_000)
    sizes = {"3.1": 50, "3.2": 50, "3.3": 10}
    table = pd.DataFrame(measure(name, eps, n, d) for name, d in sizes.items() for eps in shares)
    chart = alt.hconcat(*(panel(str(name), rows) for name, rows in table.groupby("theorem")))
    _output.publish("paper_eps", table, chart, page=_paper.PAGE, quick=quick)
