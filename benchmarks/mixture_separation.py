"""How often pairwise distances and spectral projection separate two Gaussians."""

import altair as alt
import numpy as np
import pandas as pd
from _output import is_quick, publish

from robust_nb import datasets, mixtures
from robust_nb.charts import style

ROWS_A_FEATURE = 4
RIGHT = 0.99
GAPS = (3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 18, 20)
METHODS = {
    "Pairwise distances": lambda x: mixtures.separate_by_distance(x).labels,
    "Spectral projection": mixtures.spectral_clustering,
}


def successes(d: int, gap: float, trials: int) -> list[dict]:
    """Run both methods on the same samples."""
    rows = []
    for seed in range(trials):
        sample = datasets.mixture(ROWS_A_FEATURE * d, d, 2, gap, 0, "scatter", seed)
        for method, cluster in METHODS.items():
            same = np.mean(cluster(sample.data).values == sample.labels)
            success = max(same, 1 - same) >= RIGHT
            rows.append({"method": method, "d": d, "gap": gap, "success": success})
    return rows


def gaps_needed(rates: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the least gap at which nine trials in ten succeed, beside the guarantee."""
    table = rates[rates.success >= 0.9].pivot_table("gap", "d", "method", "min").reset_index()
    table["required_gap"] = [mixtures.required_gap(ROWS_A_FEATURE * d, d) for d in table.d]
    return table


def chart(rates: pd.DataFrame) -> alt.FacetChart:
    """Draw success against the gap, a line a dimension."""
    lines = (
        alt.Chart(rates, width=style.PANEL_WIDTH, height=style.PANEL_HEIGHT)
        .mark_line(point=True)
        .encode(
            alt.X("gap:Q", title="Gap between the centres, in standard deviations"),
            alt.Y("success:Q", title=f"Trials with {RIGHT:.0%} of labels right").axis(format="%"),
            alt.Color("d:N", title="Features").scale(range=list(style.CATEGORIES)),
        )
    )
    return lines.facet(column=alt.Column("method:N", title=None))


if __name__ == "__main__":
    quick = is_quick(__doc__)
    dimensions, trials = ((25, 100), 3) if quick else ((25, 50, 100, 200, 400), 10)
    runs = pd.DataFrame([r for d in dimensions for gap in GAPS for r in successes(d, gap, trials)])
    rates = runs.groupby(["method", "d", "gap"], as_index=False).success.mean()
    publish("mixture_separation", gaps_needed(rates), chart(rates), page="mixtures.md", quick=quick)
