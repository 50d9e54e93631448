"""Time and accuracy of a mixture report beside scikit-learn's GaussianMixture(n_init=3)."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from _output import is_quick, publish, timed
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import robust_nb as rn
from robust_nb import datasets

FEATURES, CLUSTERS, GAP = 50, 5, 6


def ours(x: np.ndarray, kind: str) -> np.ndarray:
    """Label the rows by a whole report, filter included."""
    report = rn.RobustReport(x, n_clusters=CLUSTERS, covariance_type=kind, progress=False)
    return report.mixture.labels.values


def theirs(x: np.ndarray, kind: str) -> np.ndarray:
    """Label the rows by scikit-learn."""
    return GaussianMixture(CLUSTERS, covariance_type=kind, n_init=3, random_state=0).fit_predict(x)


def measure(label: Callable, sample: datasets.MixtureSample, kind: str) -> tuple[float, float]:
    """Give the median seconds, and the adjusted Rand index on the honest rows."""
    seconds, labels = timed(lambda: label(sample.data, kind))
    honest = sample.labels >= 0
    return seconds, adjusted_rand_score(sample.labels[honest], labels[honest])


if __name__ == "__main__":
    quick = is_quick(__doc__)
    rows = []
    for name, eps in [("clean", 0), ("10% contaminant", 0.1)]:
        sample = datasets.mixture(
            5_000 if quick else 100_000, FEATURES, CLUSTERS, GAP, eps, "clump"
        )
        for kind in ("spherical", "diag", "tied", "full"):
            rows.append((name, kind, *measure(ours, sample, kind), *measure(theirs, sample, kind)))
    columns = ["Data", "Type", "Seconds", "ARI", "scikit-learn seconds", "scikit-learn ARI"]
    table = pd.DataFrame(rows, columns=columns)
    publish("mixture_speed", table, None, page="mixtures.md", quick=quick)
