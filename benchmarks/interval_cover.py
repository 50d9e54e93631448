"""How often the 90% intervals hold their true values, with the rejection of rows included."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from _output import is_quick, publish
from scipy.signal import lfilter
from tqdm import tqdm

import robust_nb as rn

LEVEL = 0.9
# The truth of a skewed table is that of this many honest rows.
POPULATION = 200_000
Rng = np.random.Generator


class Case(NamedTuple):
    """`honest` draws rows of the population. `sample` gives the table, and the fit's options."""

    honest: Callable[[Rng, int], np.ndarray]
    sample: Callable[[Rng, "Case"], tuple[Any, dict[str, Any]]]
    rows: int = 400
    logs: bool = False
    scale: bool = False


def gaussian(rng: Rng, n: int, d: int = 6) -> np.ndarray:
    """Draw columns that share one factor, to unequal degrees."""
    return rng.normal(size=(n, 1)) * np.linspace(0.5, 1, d) + 0.7 * rng.normal(size=(n, d))


def student(freedom: float) -> Callable[[Rng, int], np.ndarray]:
    """Give whole rows heavy tails."""
    return lambda rng, n: gaussian(rng, n) / np.sqrt(rng.chisquare(freedom, (n, 1)) / freedom)


def plain(rng: Rng, case: Case) -> tuple[Any, dict[str, Any]]:
    """Leave the rows as they are."""
    return case.honest(rng, case.rows), {"transform": "log"} if case.logs else {}


def grouped(rng: Rng, case: Case) -> tuple[Any, dict[str, Any]]:
    """Shift 8% of the rows."""
    x = case.honest(rng, case.rows)
    x[: case.rows * 8 // 100, :2] += [12, -12]
    return x, {}


def gappy(rng: Rng, case: Case) -> tuple[Any, dict[str, Any]]:
    """Blank a fifth of the cells."""
    x = case.honest(rng, case.rows)
    return np.where(rng.random(x.shape) < 0.2, np.nan, x), {}


def surveyed(rng: Rng, case: Case) -> tuple[Any, dict[str, Any]]:
    """Draw rows with a high first cell four times as often, and weigh them less."""
    x = case.honest(rng, 2 * case.rows)
    chance = np.where(x[:, 0] > 0, 0.8, 0.2)
    drawn = rng.random(len(x)) < chance
    return x[drawn], {"sample_weight": 1 / chance[drawn]}


def series(given: str | None) -> Callable[[Rng, Case], tuple[Any, dict[str, Any]]]:
    """Correlate each row by 0.7 with the last."""

    def sample(rng: Rng, case: Case) -> tuple[Any, dict[str, Any]]:
        x = lfilter([np.sqrt(1 - 0.7**2)], [1, -0.7], case.honest(rng, case.rows + 50), axis=0)
        days = pd.date_range("2020", periods=case.rows, name="time")
        return pd.DataFrame(x[50:], days), {"given": given}

    return sample


def lognormal(rng: Rng, n: int) -> np.ndarray:
    """Draw columns whose logs have deviations of about 1."""
    return np.exp(gaussian(rng, n))


CASES = {
    "Gaussian": Case(gaussian, plain),
    "Gaussian, 50 rows": Case(gaussian, plain, 50),
    "Gaussian, `scale=True`": Case(gaussian, plain, scale=True),
    "8% in a bad group": Case(gaussian, grouped),
    "Student, 10 degrees": Case(student(10), plain),
    "Student, 5 degrees": Case(student(5), plain),
    "Lognormal, `scale=True`": Case(
        lognormal, lambda rng, c: (c.honest(rng, c.rows), {}), 400, True, True
    ),
    "20% of cells missing": Case(gaussian, gappy),
    "Survey weights of 1 and 4": Case(gaussian, surveyed),
    "Memory 0.7, `given` the time": Case(gaussian, series("time")),
    "Memory 0.7, not told": Case(gaussian, series(None)),
    "60 rows of 150 features": Case(lambda rng, n: gaussian(rng, n, 150), plain, 60),
}


def truths(case: Case) -> dict[str, np.ndarray]:
    """Give the population's values, on the scale on which the PCA is taken."""
    x = case.honest(np.random.default_rng(0), POPULATION)
    judged = np.log(x) if case.logs else x
    correlation = np.corrcoef(judged.T)
    values, axes = np.linalg.eigh(correlation if case.scale else np.cov(judged.T))
    return {
        "Mean": x.mean(axis=0),
        "First variance": values[-1],
        "First component": np.abs(axes[:, -1]),
        "Correlations": correlation[np.triu_indices(len(values), 1)],
    }


def cover(case: Case, draws: int) -> dict[str, float]:
    """Give the share of intervals that hold the truth, and of rows that are rejected."""
    truth, found = truths(case), []
    for draw in range(draws):
        data, options = case.sample(np.random.default_rng([1, draw]), case)
        report = rn.RobustReport(data, n_components=2, scale=case.scale, progress=False, **options)
        bounds = report.intervals(LEVEL, progress=False)
        pairs = np.triu_indices(report.mean.size, 1)
        ends = [
            bounds["mean"].values,
            bounds.explained_variance.values[:, 0],
            bounds.components.values[:, 0],
            bounds.correlation.values[:, pairs[0], pairs[1]],
        ]
        held = [
            np.mean((low <= t) & (t <= high))
            for (low, high), t in zip(ends, truth.values(), strict=True)
        ]
        found.append([*held, report.rejected.values.mean(), bounds.distinct.values[1]])
    names = [*truth, "Rows rejected", "PC2 called distinct"]
    return dict(zip(names, np.mean(found, axis=0).round(3), strict=True))


if __name__ == "__main__":
    quick = is_quick(__doc__)
    warnings.simplefilter("ignore", rn.RobustWarning)
    rows = [
        {"Data": name} | cover(case, 10 if quick else 100)
        for name, case in tqdm(CASES.items(), disable=None)
    ]
    publish("interval_cover", pd.DataFrame(rows), None, page="pca.md", quick=quick)
