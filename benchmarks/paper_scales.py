"""The paper's mean experiment under scaled, diagonal and rotated covariances."""

import _output
import _paper
import pandas as pd

from robust_nb import datasets

EPS = 0.1
SCENARIOS = ("half_identity", "double_identity", "diagonal", "rotated")
METHODS = (
    "sample_mean",
    "geometric_median",
    "filter_mean",
    "filter_mean (bounded)",
    "RobustReport",
)


def measure(scenario: str, d: int) -> dict[str, object]:
    """Run every method at n = 10 d / eps^2. None is told the scale."""
    sample = datasets.draw(scenario, round(10 * d / EPS**2), d, EPS)
    error = _paper.errors(sample, "mean_error", METHODS)
    return {"scenario": scenario, "d": d, **_paper.excess(error)}


if __name__ == "__main__":
    quick = _output.is_quick(__doc__)
    sizes = (20, 40) if quick else (100, 200, 400)
    table = pd.DataFrame(measure(scenario, d) for scenario in SCENARIOS for d in sizes)
    chart = _paper.panels(table)
    _output.publish("paper_scales", table, chart, page=_paper.PAGE, quick=quick)
