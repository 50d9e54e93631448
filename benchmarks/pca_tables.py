"""Robust PCA on the real tables, beside classical PCA and rrcov's PcaHubert.

Needs ``pip install ".[benchmarks]"``, and R with rrcov. A quick run takes a quarter of the tables.
"""

import subprocess
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from _output import is_quick, publish
from real_tables import FEWEST_VALUES, TABLES, load, with_group, with_slips
from tqdm import tqdm

import robust_nb as rn

# Each table is fitted eight times, so only every sixth is taken.
STEP = 6
LEAST_ROWS, LEAST_COLUMNS, MOST_COLUMNS = 50, 3, 60


class Fit(NamedTuple):
    """Two axes as rows, every row's scores, and the rows that the method calls regular."""

    axes: np.ndarray
    scores: np.ndarray
    kept: np.ndarray


def ours(tables: list[np.ndarray], space: str) -> Iterator[Fit]:
    """Fit the report."""
    for x in tables:
        report = rn.RobustReport(x, scale=True, n_components=2, pca_space=space, progress=False)
        yield Fit(report.pca.components.values, report.pca.scores.values, ~report.rejected.values)


def classical(tables: list[np.ndarray]) -> Iterator[Fit]:
    """Decompose the correlations of all rows."""
    for x in tables:
        standard = (x - x.mean(axis=0)) / x.std(axis=0)
        axes = np.linalg.svd(standard, full_matrices=False)[2][:2]
        yield Fit(axes, standard @ axes.T, np.ones(len(x), bool))


def pca_hubert(tables: list[np.ndarray]) -> Iterator[Fit]:
    """Run ROBPCA on columns divided by their median absolute deviations."""
    n, d = tables[0].shape
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(i)) for i in range(len(tables))]
        for x, file in zip(tables, files, strict=True):
            x.tofile(file)
        script = Path(__file__).with_name("pca_peers.R")
        subprocess.run(["Rscript", script, str(n), str(d), *files], check=True, capture_output=True)
        for file in files:
            axes, scores, kept = np.split(np.fromfile(file), [2 * d, 2 * d + 2 * n])
            yield Fit(axes.reshape(2, d), scores.reshape(2, n).T, kept > 0)


METHODS = {
    "robust_nb": partial(ours, space="judged"),
    'robust_nb, `pca_space="data"`': partial(ours, space="data"),
    "Classical PCA": classical,
    "PcaHubert": pca_hubert,
}


def figures(clean: Fit, damaged: Fit) -> dict[str, float]:
    """Measure how few rows own a component, and how far damage turns the first."""
    scores = clean.scores[clean.kept]
    squares = np.sort((scores - scores.mean(axis=0)) ** 2, axis=0)[::-1]
    owned = squares[: max(2, len(scores) // 100)].sum(axis=0) / squares.sum(axis=0)
    within = min(np.linalg.norm(clean.axes @ damaged.axes[0]), 1)
    return {
        "Tables where 1% of the rows own a component": owned.max() > 1 / 3,
        "Degrees that damage turns PC1": np.degrees(np.arccos(within)),
        "Untouched rows set aside": 1 - clean.kept.mean(),
    }


def measure(name: str) -> Iterator[dict[str, object]]:
    """Run each method on a table's complete measurements, as they are and damaged."""
    numbers = load(name).select_dtypes("number")
    numbers = numbers.loc[:, numbers.nunique() >= FEWEST_VALUES].dropna()
    if len(numbers) < LEAST_ROWS or not LEAST_COLUMNS <= numbers.shape[1] <= MOST_COLUMNS:
        return
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    damaged = with_slips(pd.DataFrame(with_group(numbers, rng)[0]), rng)[0]
    tables = [numbers.to_numpy(float), damaged]
    try:
        found = {method: figures(*fit(tables)) for method, fit in METHODS.items()}
    except subprocess.CalledProcessError as error:
        print(f"Left out {name}, on which PcaHubert fails: {error.stderr.decode().strip()}")
        return
    yield from ({"Method": method} | each for method, each in found.items())


if __name__ == "__main__":
    quick = is_quick(__doc__)
    warnings.simplefilter("ignore", rn.RobustWarning)
    names = TABLES[:: 4 * STEP if quick else STEP]
    found = pd.DataFrame([row for name in tqdm(names, disable=None) for row in measure(name)])
    methods = found.groupby("Method", sort=False)
    table = methods.mean().assign(Tables=methods.size()).reset_index()
    publish("pca_tables", table, None, page="pca.md", quick=quick)
