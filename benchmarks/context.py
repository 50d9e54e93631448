"""Verdicts in context, the calibration of p-values, and shrinkage beside Ledoit-Wolf."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from _output import is_quick, publish, timed
from sklearn.covariance import ledoit_wolf

import robust_nb as rn

Rng = np.random.Generator
ROWS = 1_200
STEPS = np.arange(ROWS)
DAYS, HOURS = (pd.date_range("2021", periods=ROWS, freq=step) for step in "Dh")
SEASON = 10 * np.sin(2 * np.pi * STEPS / 365.25)
SITES = (np.sqrt(STEPS) + 1).astype(int)
LOAD = STEPS * 7 % ROWS / 120
SCATTERED, RUN = STEPS[50::100], STEPS[500:600]
OPEN = (HOURS.hour >= 8) & (HOURS.hour < 18) & (HOURS.day_of_week < 5)
# The centre, the spread, the rows with a cell eight deviations off, and the arguments.
CONTEXTS: dict[str, tuple[Any, Any, np.ndarray, dict[str, Any]]] = {
    "35 sites, 1 to 67 rows each": (SITES * 13 % 35, 1 + SITES % 2, SCATTERED, {"by": SITES}),
    "S-curve of a load": (50 * np.tanh(LOAD - 5), 1 + LOAD / 3, SCATTERED, {"given": LOAD}),
    "Trend and seasons": (SEASON + STEPS / 30, 1, SCATTERED, {"given": DAYS}),
    "The same, bad rows in one run": (SEASON + STEPS / 30, 1, RUN, {"given": DAYS}),
    "Growth": (30 * np.exp(STEPS / 300), np.exp(STEPS / 300), SCATTERED, {"given": DAYS}),
    "Office hours, 7 weeks": (20 * OPEN, 1, SCATTERED, {"given": HOURS}),
    "A lasting step": (10 * (STEPS > 720), 1, SCATTERED, {"given": DAYS}),
}
LAWS: dict[str, Callable[[Rng, tuple[int, int]], np.ndarray]] = {
    "Gaussian": lambda rng, s: rng.normal(size=s),
    "Student rows, 5 df": lambda rng, s: rng.normal(size=s) / np.sqrt(rng.gamma(2.5, 1, (s[0], 1))),
    "Lognormal, sigma 0.75": lambda rng, s: rng.lognormal(sigma=0.75, size=s),
}
SHAPES = [(30, 10), (1_000, 8), (60, 200)]


def verdicts(name: str, draws: int) -> dict[str, Any]:
    """Give the percentages of bad rows caught and of honest rows lost, with context and without."""
    centre, spread, bad, arguments = CONTEXTS[name]
    shares = []
    for seed in range(draws):
        noise = np.random.default_rng(seed).normal(size=(ROWS, 3))
        noise[bad, 0] += 8
        x = (centre + spread * noise.T).T * [1, 2, 3]
        x[:, 2] = noise[:, 2]
        fits = (rn.RobustReport(x, progress=False, **a).rejected.values for a in (arguments, {}))
        shares.append([(found[bad].mean(), np.delete(found, bad).mean()) for found in fits])
    columns = ["Caught", "Lost", "Caught without", "Lost without"]
    return {"Context": name} | dict(zip(columns, percent(shares).ravel(), strict=True))


def percent(shares: Any) -> np.ndarray:
    """Average over draws."""
    return np.round(100 * np.mean(shares, axis=0), 1)


def alarms(law: str, n: int, d: int, draws: int) -> dict[str, Any]:
    """Give the percentages of new honest rows beyond each limit at 1%."""
    shares = []
    for seed in range(draws):
        x = LAWS[law](np.random.default_rng(seed), (n + 1_000, d))
        report = rn.RobustReport(x[:n], n_components=2, progress=False)
        found, limits = report.apply(x[n:]), report.pca.limits(0.99)
        beyond = [found["p_value"] < 0.01, *(found[name] > limits[name] for name in limits)]
        shares.append([marks.values.mean() for marks in beyond])
    found = dict(zip(["p_value", "T²", "Q"], percent(shares), strict=True))
    return {"Honest rows": law, "Reference": f"{n} x {d}"} | found


def risk(n: int, d: int, freedom: float, factors: int, draws: int) -> dict[str, Any]:
    """Give the least-variance portfolio's true volatility, over Ledoit-Wolf's."""
    ratios = []
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        loadings = rng.normal([1, 0, 0], 0.5, (d, 3))[:, :factors]
        truth = loadings @ loadings.T + np.diag(rng.uniform(0.5, 4, d) if factors else np.ones(d))
        x = rng.multivariate_normal(np.zeros(d), truth, n)
        x /= np.sqrt(rng.chisquare(freedom, (n, 1)) / freedom)
        ours = rn.RobustReport(x, shrinkage="auto", progress=False).covariance.values
        weights = [np.linalg.solve(each, np.ones(d)) for each in (ours, ledoit_wolf(x)[0])]
        ratios.append(np.divide(*(np.sqrt(w @ truth @ w) / w.sum() for w in weights)))
    tails = f"Student, {freedom} df" if freedom < 100 else "Gaussian"
    ratio = round(float(np.mean(ratios)), 2)
    return {"Returns": f"{n} x {d}", "Tails": tails, "Factors": factors, "Risk ratio": ratio}


def seconds(n: int, d: int) -> dict[str, Any]:
    """Time a seasonal table with no context, by month, and along its time."""
    rng, days = np.random.default_rng(0), np.linspace(0, 3_650, n)
    x = rng.normal(size=(n, d)) + np.outer(np.sin(days / 58.13), rng.normal(0, 3, d))
    time = pd.Timestamp("2010") + pd.to_timedelta(days, "D")
    calls = {"No context": {}, "by month": {"by": time.month}, "given time": {"given": time}}
    return {"Table": f"{n:,} x {d:,}"} | {
        name: round(timed(lambda a=a: rn.RobustReport(x, progress=False, **a), 1)[0], 2)
        for name, a in calls.items()
    }


if __name__ == "__main__":
    quick = is_quick(__doc__)
    warnings.simplefilter("ignore", rn.RobustWarning)
    draws = 1 if quick else 20
    sizes = [(200, 5)] if quick else [(1_500, 5), (500_000, 20), (360, 3_000)]
    returns = [(60, 40, 10**6, 3), (60, 40, 4, 3), (41, 40, 10**6, 3), (30, 100, 4, 3)]
    returns += [(15, 5, 10**6, 3), (60, 40, 10**6, 0)]
    tables = {
        ("context", "context.md"): [verdicts(name, min(draws, 5)) for name in CONTEXTS],
        ("context_seconds", "context.md"): [seconds(*size) for size in sizes],
        ("alarms", "monitoring.md"): [alarms(law, *s, draws) for law in LAWS for s in SHAPES],
        ("shrinkage", "shrinkage.md"): [risk(*case, draws) for case in returns],
    }
    for (name, page), rows in tables.items():
        publish(name, pd.DataFrame(rows), None, page=page, quick=quick)
