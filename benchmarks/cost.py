"""Time and memory beside np.cov, the floor for any covariance."""

import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from _output import is_quick, publish, timed

import robust_nb as rn


def report(x: np.ndarray) -> object:
    """Fit the default report with two components."""
    return rn.RobustReport(x, n_components=2, progress=False).pca.scores


def filter_mean(x: np.ndarray) -> object:
    """Run Theorem 3.1 with the scale known."""
    return rn.filter_mean(x, 0.1, sigma=1.0).mean


def measure(call: Callable[[np.ndarray], object], x: np.ndarray) -> dict[str, object]:
    """Give one row of the table. A wide table has no covariance to compare with."""
    seconds = timed(partial(call, x))[0]
    floor = timed(partial(np.cov, x, rowvar=False))[0] if len(x) > x.shape[1] else np.nan
    tracemalloc.start()
    call(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "Call": call.__name__,
        "Size": f"{x.shape[0]} x {x.shape[1]}",
        "Seconds": seconds,
        "Times np.cov": seconds / floor,
        "Extra memory, MB": peak / 1e6,
        "Times the input": peak / x.nbytes,
    }


def import_seconds() -> float:
    """Time ``import robust_nb`` in a new process that has imported xarray."""
    code = "import time, xarray; t = time.time(); import robust_nb; print(time.time() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


if __name__ == "__main__":
    quick = is_quick(__doc__)
    rows = []
    for n, d in [(10_000, 50), (100_000, 100), (40_000, 400), (400_000, 400)][: 1 if quick else 4]:
        x = rn.datasets.draw("paper_mean", n, d, 0.1).data
        rows.append(measure(report, x))
    rows.append(measure(filter_mean, x))
    x = np.random.default_rng(0).standard_normal((200, 5_000 if quick else 100_000))
    x[:20, :1_000] += 3
    rows.append(measure(report, x))
    rows.append({"Call": "import, after xarray", "Size": "", "Seconds": import_seconds()})
    publish("cost", pd.DataFrame(rows), None, page="performance.md", quick=quick)
