"""Fit a 6 GB Zarr store with two workers of 1 GB each. The store is removed afterwards."""

import resource
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from _output import is_quick, publish, timed
from distributed import Client, LocalCluster

import robust_nb as rn

FEATURES, CHUNK_ROWS, SHIFT = 250, 20_000, 8.0


def write_store(path: Path, n: int) -> None:
    """Write Gaussian rows, with every tenth one shifted along the diagonal."""
    noise = da.random.default_rng(0).standard_normal((n, FEATURES), chunks=(CHUNK_ROWS, -1))
    planted = da.arange(n, chunks=CHUNK_ROWS) % 10 == 0
    values = noise + planted[:, None] * (SHIFT / np.sqrt(FEATURES))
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


if __name__ == "__main__":
    quick = is_quick(__doc__)
    n = 100_000 if quick else 3_000_000
    limits = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB"}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(host="127.0.0.1", dashboard_address=None, **limits) as cluster,
        Client(cluster) as client,
    ):
        store, log = Path(folder, "store.zarr"), Path(folder, "reads")
        write_store(store, n)
        data = xr.open_zarr(store, consolidated=False).x
        data = data.copy(data=data.data.map_blocks(counted, log, meta=np.empty((0, 0))))
        seconds, report = timed(lambda: rn.RobustReport(data, progress=False), runs=1)
        planted, rejected = np.arange(n) % 10 == 0, report.rejected.values
        row = {
            "Store, GB": data.nbytes / 1e9,
            "Seconds": seconds,
            "Passes": log.stat().st_size / data.data.npartitions,
            "Peak of a worker, MB": max(client.run(peak_megabytes).values()),
            "Peak of the client, MB": peak_megabytes(),
            "Bad rows kept": int((planted & ~rejected).sum()),
            "Honest rows lost": int((~planted & rejected).sum()),
        }
    publish("zarr_store", pd.DataFrame([row]), None, page="performance.md", quick=quick)
