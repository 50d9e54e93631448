"""Excess error of the mean against dimension, on the paper's first experiment."""

import _output
import _paper
import pandas as pd

from robust_nb import datasets
from robust_nb.filters import filter_mean

EPS = 0.1
METHODS = (
    "sample_mean",
    "pruned_mean",
    "coordinate_median",
    "geometric_median",
    "ransac_mean",
    "lrv_mean",
    "filter_mean",
)


def measure(d: int) -> dict[str, float]:
    """Run every method at n = 10 d / eps^2."""
    sample = datasets.draw("paper_mean", round(10 * d / EPS**2), d, EPS)
    told = {"filter_mean (sigma=1)": lambda x: filter_mean(x, EPS, sigma=1.0).mean}
    return {"d": d, **_paper.excess(_paper.errors(sample, "mean_error", METHODS, told))}


if __name__ == "__main__":
    quick = _output.is_quick(__doc__)
    table = pd.DataFrame(map(measure, (20, 40, 60) if quick else range(100, 401, 50)))
    best = table[["d", "lrv_mean", "filter_mean", "filter_mean (sigma=1)"]]
    chart = _paper.lines(table, "All methods") | _paper.lines(best, "LRV and the filter, enlarged")
    _output.publish("paper_mean", table, chart, page=_paper.PAGE, quick=quick)
