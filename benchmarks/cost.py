"""Time and memory beside np.cov, the floor for any covariance."""

import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from _output import is_quick, publish, timed

import robust_nb as rn

# In pairs, of which the second has ten times the rows.
SIZES = [
    (10_000, 50),
    (100_000, 50),
    (100_000, 100),
    (1_000_000, 100),
    (40_000, 400),
    (400_000, 400),
]


def report(x: np.ndarray, **options: Any) -> object:
    """Fit the default report with two components."""
    return rn.RobustReport(x, n_components=2, progress=False, **options).pca.scores


def report_and_table(x: np.ndarray) -> object:
    """Also ask for the blame of the rejected rows, which a fit puts off."""
    return rn.RobustReport(x, n_components=2, progress=False).to_dataframe()


def filter_mean(x: np.ndarray) -> object:
    """Run Theorem 3.1 with the scale known."""
    return rn.filter_mean(x, 0.1, sigma=1.0).mean


def measure(call: Callable[[np.ndarray], object], x: np.ndarray) -> dict[str, object]:
    """Give one row of the table. A wide table is compared with its thin SVD."""
    seconds, tall = timed(partial(call, x))[0], len(x) > x.shape[1]
    plain = partial(np.cov, x, rowvar=False) if tall else partial(np.linalg.svd, x, False)
    floor = timed(plain)[0]
    tracemalloc.start()
    call(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "Call": call.__name__,
        "Size": f"{x.shape[0]} x {x.shape[1]}",
        "Seconds": seconds,
        "Times NumPy": seconds / floor,
        "Extra memory, MB": peak / 1e6,
        "Times the input": peak / x.nbytes,
    }


def extras(quick: bool) -> list[dict[str, object]]:
    """Time what gaps, the cell search, skewed columns and a time add to a fit."""
    rng = np.random.default_rng(0)
    whole = rng.standard_normal((2_000, 20 if quick else 200))
    gappy, half = whole.copy(), whole.shape[1] // 2
    gappy[:500, :half] = gappy[500:1_000, half:] = np.nan
    clean = rn.datasets.draw("clean", 2_000 if quick else 10_000, 50, 0.1).data
    logs = rng.standard_normal((2_000, 8)) + rng.standard_normal((2_000, 1))
    long = rng.standard_normal((5_000 if quick else 500_000, 20))
    long += rng.standard_normal((len(long), 1))
    times = pd.date_range("2010", periods=len(long), freq="10min")
    pairs = [
        ("Two blocks of gaps", gappy, partial(report, whole), {}),
        ("The cell search, on a clean table", clean, partial(report, clean, cells=False), {}),
        ("Skewed columns", np.exp(0.6 * logs), partial(report, logs), {}),
        ("A time in `given`", long, partial(report, long), {"given": times}),
    ]
    rows = []
    for name, x, plain, options in pairs:
        seconds, without = timed(partial(report, x, **options))[0], timed(plain)[0]
        size = f"{x.shape[0]} x {x.shape[1]}"
        rows.append(
            {"With": name, "Size": size, "Seconds": seconds, "Times without": seconds / without}
        )
    return rows


def import_seconds() -> float:
    """Time ``import robust_nb`` in a new process that has imported xarray."""
    code = "import time, xarray; t = time.time(); import robust_nb; print(time.time() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


if __name__ == "__main__":
    quick = is_quick(__doc__)
    rows = []
    for n, d in SIZES[:1] if quick else SIZES:
        x = rn.datasets.draw("paper_mean", n, d, 0.1).data
        rows.append(measure(report, x))
    rows += [measure(report_and_table, x), measure(filter_mean, x)]
    x = np.random.default_rng(0).standard_normal((200, 5_000 if quick else 100_000))
    x[:20, :1_000] += 3
    rows.append(measure(report, x))
    rows.append({"Call": "import, after xarray", "Size": "", "Seconds": import_seconds()})
    publish("cost", pd.DataFrame(rows), None, page="performance.md", quick=quick)
    publish("cost_extras", pd.DataFrame(extras(quick)), None, page="performance.md", quick=quick)
