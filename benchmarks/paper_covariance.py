"""Excess error of the covariance against dimension, for isotropic and spiked Gaussians."""

import _output
import _paper
import pandas as pd

from robust_nb import datasets

EPS = 0.05
SCENARIOS = ("paper_isotropic", "paper_spiked")
METHODS = (
    "sample_covariance",
    "pruned_covariance",
    "ransac_covariance",
    "lrv_covariance",
    "filter_covariance",
    "RobustReport",
)
# LRV's cost grows like d^6; beyond this it would outlast all the other runs together.
LRV_LIMIT = 60


def measure(scenario: str, d: int) -> dict[str, object]:
    """Run every method at n = d / (2 eps^2)."""
    sample = datasets.draw(scenario, round(d / (2 * EPS**2)), d, EPS)
    methods = [name for name in METHODS if name != "lrv_covariance" or d <= LRV_LIMIT]
    error = _paper.errors(sample, "covariance_error", methods)
    return {"scenario": scenario, "d": d, **_paper.excess(error)}


if __name__ == "__main__":
    quick = _output.is_quick(__doc__)
    sizes = (10, 20, 30) if quick else range(10, 101, 10)
    table = pd.DataFrame(measure(scenario, d) for scenario in SCENARIOS for d in sizes)
    # The rivals' errors span four orders of magnitude, and an excess can be negative.
    y = _paper.EXCESS.scale(type="symlog", constant=0.1, nice=False, padding=8)
    chart = _paper.panels(
        table, y.axis(values=[0, 0.1, 0.3, 1, 3, 10, 30, 100, 300], format=".5~g")
    )
    _output.publish("paper_covariance", table, chart, page=_paper.PAGE, quick=quick)
