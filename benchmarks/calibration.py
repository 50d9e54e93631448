"""The share of rows that the default report rejects from clean tables of many kinds."""

import warnings

import numpy as np
import pandas as pd
from _output import is_quick, publish

import robust_nb as rn

KINDS = {
    "Gaussian": lambda rng, s: rng.normal(size=s),
    "Student rows, 5 df": lambda rng, s: rng.normal(size=s) / np.sqrt(rng.gamma(2.5, 1, (s[0], 1))),
    "Student cells, 5 df": lambda rng, s: rng.standard_t(5, s),
    "Uniform": lambda rng, s: rng.uniform(size=s),
    "Exponential": lambda rng, s: rng.exponential(size=s),
    "Lognormal, sigma 0.75": lambda rng, s: rng.lognormal(sigma=0.75, size=s),
    "Poisson, mean 2": lambda rng, s: rng.poisson(2, s),
    "Binary, 20% ones": lambda rng, s: rng.uniform(size=s) < 0.2,
}
SHAPES = [(20, 2), (100, 10), (300, 100), (60, 500), (1_000, 2), (5_000, 30)]


def percent_lost(kind: str, shape: tuple[int, int], draws: int) -> float:
    """Average over seeded draws."""
    tables = (KINDS[kind](np.random.default_rng(seed), shape) for seed in range(draws))
    shares = [rn.RobustReport(x, progress=False).rejected.values.mean() for x in tables]
    return round(100 * float(np.mean(shares)), 1)


if __name__ == "__main__":
    quick = is_quick(__doc__)
    warnings.simplefilter("ignore", rn.RobustWarning)
    rows = [
        {"Clean data": kind}
        | {f"{n} x {d}": percent_lost(kind, (n, d), 1 if quick else 20) for n, d in SHAPES}
        for kind in KINDS
    ]
    publish("calibration", pd.DataFrame(rows), None, page="choosing-a-model.md", quick=quick)
