"""Fit Zarr stores with two workers of 1 GB each. The stores are removed afterwards."""

import multiprocessing
import resource
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import psutil
import xarray as xr
from _output import is_quick, publish, timed
from distributed import Client, LocalCluster

import robust_nb as rn

CHUNK_CELLS, SHIFT = 5_000_000, 8.0
OPTIONS = {
    "defaults": {},
    'cells="repair"': {"cells": "repair"},
    'by="site"': {"by": "site"},
    'given="load"': {"given": "load"},
    'given="time"': {"given": "time"},
}
# Rows, features and the options tried.
STORES = [(300_000, 10, ["defaults"]), (3_000_000, 10, [*OPTIONS]), (3_000_000, 250, ["defaults"])]
QUICK_STORES = [(50_000, 25, ["defaults", 'by="site"'])]


def write_store(path: Path, n: int, d: int) -> None:
    """Write Gaussian rows, with every tenth one shifted along the diagonal."""
    height = min(CHUNK_CELLS // d, 100_000)
    noise = da.random.default_rng(0).standard_normal((n, d), chunks=(height, -1))
    planted = da.arange(n, chunks=height) % 10 == 0
    values = noise + planted[:, None] * (SHIFT / np.sqrt(d))
    xr.Dataset({"x": (("sample", "feature"), values)}).to_zarr(
        path, consolidated=False, encoding={"x": {"compressors": None}}
    )


def counted(block: np.ndarray, log: Path) -> np.ndarray:
    """Add one byte to the log for each chunk that is read."""
    with log.open("ab") as file:
        file.write(b".")
    return block


def peak_megabytes() -> float:
    """Give this process's peak resident memory, which Linux reports in kB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


@contextmanager
def own_memory() -> Iterator[list[int]]:
    """Sample this process's resident bytes, less those that files back, every 5 ms."""
    process, done, sizes = psutil.Process(), threading.Event(), list[int]()

    def watch() -> None:
        while not done.wait(0.005):
            info = process.memory_info()
            sizes.append(info.rss - info.shared)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield sizes
    finally:
        done.set()
        thread.join()


def measure(store: Path, option: str) -> dict[str, object]:
    """Fit on a new cluster, and give one row of the table."""
    limits = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB"}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **limits) as cluster,
        Client(cluster) as client,
    ):
        data, log = xr.open_zarr(store, consolidated=False).x, store.with_name("reads")
        n, rng = len(data), np.random.default_rng(0)
        context = {
            "site": rng.integers(0, 5, n),
            "load": rng.random(n),
            "time": pd.date_range("2010", periods=n, freq="min"),
        }
        used = context.keys() & OPTIONS[option].values()
        data = data.assign_coords({name: ("sample", context[name]) for name in used})
        # A small fit first, so that imports count neither as time nor as memory.
        rn.RobustReport(data[:1_000], progress=False)
        log.write_bytes(b"")
        data = data.copy(data=data.data.map_blocks(counted, log, meta=np.empty((0, 0))))
        with own_memory() as sizes:
            seconds, report = timed(
                lambda: rn.RobustReport(data, progress=False, **OPTIONS[option]), runs=1
            )
        resident = peak_megabytes()
        planted, rejected = np.arange(n) % 10 == 0, report.rejected.values
        return {
            "Size": f"{n} x {data.shape[1]}",
            "GB": data.nbytes / 1e9,
            "Options": f"`{option}`" if OPTIONS[option] else option,
            "Seconds": seconds,
            "Reads": log.stat().st_size / data.data.npartitions,
            "Worker, MB": max(client.run(peak_megabytes).values()),
            "Client, MB": resident,
            "Client, bytes a sample": (max(sizes) - sizes[0]) / n,
            "Bad rows kept": int((planted & ~rejected).sum()),
            "Honest rows lost": int((~planted & rejected).sum()),
        }


if __name__ == "__main__":
    quick, rows = is_quick(__doc__), []
    for n, d, options in QUICK_STORES if quick else STORES:
        with tempfile.TemporaryDirectory() as folder:
            store = Path(folder, "store.zarr")
            write_store(store, n, d)
            for option in options:
                # A new process for each fit, so that none inherits memory from the last.
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as client:
                    rows.append(client.submit(measure, store, option).result())
    publish("zarr_store", pd.DataFrame(rows), None, page="performance.md", quick=quick)
