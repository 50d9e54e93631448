"""Error and time beside MinCovDet, Isolation Forest and, where R has it, rrcov."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _output import is_quick, publish, timed
from sklearn.covariance import MinCovDet
from sklearn.ensemble import IsolationForest

import robust_nb as rn

Fit = tuple[float, np.ndarray, np.ndarray]
# The last cases are where the MCD does well: few features, or few rows.
CASES = [
    ("clean", 10_000, 50),
    ("gross", 10_000, 50),
    ("near_cluster", 10_000, 50),
    ("tight_cluster", 10_000, 50),
    ("five_clusters", 10_000, 50),
    ("overlapping", 10_000, 50),
    ("inflated", 1_000, 10),
    ("far_cluster", 100, 3),
]


def ours(x: np.ndarray) -> Fit:
    """Fit the default report."""
    seconds, report = timed(lambda: rn.RobustReport(x, progress=False))
    return seconds, report.mean.values, report.covariance.values


def min_cov_det(x: np.ndarray) -> Fit:
    """Fit scikit-learn's FastMCD with its defaults."""
    seconds, fit = timed(lambda: MinCovDet(random_state=0).fit(x), runs=1)
    return seconds, fit.location_, fit.covariance_


def isolation_forest(x: np.ndarray) -> Fit:
    """Take the moments of the rows that a default forest keeps. Only the forest is timed."""
    seconds, labels = timed(lambda: IsolationForest(random_state=0).fit_predict(x))
    return seconds, x[labels > 0].mean(axis=0), np.cov(x[labels > 0], rowvar=False)


def rrcov(method: str, x: np.ndarray) -> Fit:
    """Fit in R, which times the fit alone."""
    n, d = x.shape
    with tempfile.TemporaryDirectory() as folder:
        table, result = Path(folder, "table"), Path(folder, "result")
        x.tofile(table)
        script = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script, method, str(n), str(d), table, result], check=True)
        values = np.fromfile(result)
    return values[0], values[1 : d + 1], values[d + 1 :].reshape(d, d)


def methods() -> dict[str, Callable[[np.ndarray], Fit]]:
    """List what is installed."""
    found = {"robust_nb": ours, "MinCovDet": min_cov_det, "Isolation Forest": isolation_forest}
    check = ["Rscript", "-e", "library(rrcov)"]
    if shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode:
        return found | {name: partial(rrcov, name) for name in ("CovMcd", "CovOgk", "PcaHubert")}
    print("R or rrcov is missing (Debian: r-cran-rrcov), so its methods are left out.")
    return found


if __name__ == "__main__":
    quick = is_quick(__doc__)
    fits, errors, times = methods(), [], []
    for name, n, d in CASES[-2:] if quick else CASES:
        sample = rn.datasets.draw(name, n, d, 0.1)
        found = {method: fit(sample.data) for method, fit in fits.items()}
        case = {"Attack": name, "Size": f"{n} x {d}"}
        errors.append(case | {m: float(max(sample.ratios(*f[1:]))) for m, f in found.items()})
        times.append(case | {m: float(f[0]) for m, f in found.items()})
    publish("peers_error", pd.DataFrame(errors), None, page="performance.md", quick=quick)
    publish("peers_time", pd.DataFrame(times), None, page="performance.md", quick=quick)
