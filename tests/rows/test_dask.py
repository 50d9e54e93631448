"""The same report on dask-backed data."""

import os
import signal
import tracemalloc
from collections import Counter

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import robust_nb as rn
from robust_nb.rows import as_rows


class Counted:
    """An array that counts how often each of its parts is read."""

    def __init__(self, values):
        self.values, self.reads = values, Counter()
        self.shape, self.dtype, self.ndim = values.shape, values.dtype, values.ndim

    def __getitem__(self, key):
        part = self.values[key]
        self.reads[repr(key)] += part.size > 0
        return part

    def lazy(self, chunks):
        return da.from_array(self, chunks=chunks, name=False, meta=self.values[:0])


def spoiled(n=30_000, d=12):
    data = rn.datasets.draw("far_cluster", n, d, 0.1).data
    data[np.random.default_rng(0).random(data.shape) < 0.01] = np.nan
    data[5], data[6, 2], data[7] = np.nan, np.inf, 1e300
    return data


def assert_same(lazy, eager):
    np.testing.assert_array_equal(lazy.rejected, eager.rejected)
    np.testing.assert_allclose(lazy.score, eager.score, rtol=1e-8)
    xr.testing.assert_allclose(lazy.mean, eager.mean, rtol=1e-9)
    xr.testing.assert_allclose(lazy.covariance, eager.covariance, rtol=1e-7)
    assert lazy.notes == eager.notes


@pytest.mark.parametrize("chunks", [(4001, -1), (7000, 5), (-1, 1), ((1, 0, 29_999), -1)])
def test_any_chunking_gives_the_result_in_memory_in_few_reads(chunks):
    data = Counted(spoiled())
    assert_same(
        rn.RobustReport(xr.DataArray(data.lazy(chunks))), rn.RobustReport(xr.DataArray(data.values))
    )
    assert 1 <= max(data.reads.values()) <= 8


def test_a_wide_table_with_land_is_read_at_most_eight_times(monkeypatch):
    monkeypatch.setattr("robust_nb.pipeline.census.PILOT_CELLS", 100 * 2100)
    values = np.random.default_rng(0).normal(size=(300, 2100))
    values[:15, :200] += 4
    values[1:, -3:] = np.nan
    data = Counted(values)
    assert_same(rn.RobustReport(data.lazy((50, 700))), rn.RobustReport(values))
    assert max(data.reads.values()) <= 8


def test_clean_and_apply_stay_lazy():
    data = Counted(spoiled(3000))
    array = xr.DataArray(data.lazy((500, 4)), dims=("time", "x"))
    report = array.robust.report()
    data.reads.clear()
    clean, applied = report.clean(), report.apply(array)
    assert not any(data.reads.values())
    np.testing.assert_array_equal(clean, data.values[~report.rejected.values])
    applied = applied.compute()
    assert max(data.reads.values()) == 2
    np.testing.assert_array_equal(applied.rejected, report.rejected)
    np.testing.assert_allclose(applied.pca_scores, report.pca.scores, rtol=1e-9)


def test_the_data_is_never_gathered():
    data = da.random.default_rng(0).standard_normal((400_000, 100), chunks=(10_000, -1))
    rn.RobustReport(data[:300])
    tracemalloc.start()
    with dask.config.set(scheduler="synchronous"):
        rn.RobustReport(data, n_components=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * data.nbytes


def test_a_long_table_keeps_its_results_on_disk(monkeypatch, client):
    monkeypatch.setattr("robust_nb.rows.chunked.SPILL_ROWS", 1_000)
    monkeypatch.setattr("robust_nb.rows.chunked.FETCHED_ROWS", 3_000)
    data = spoiled(8_000)
    lazy, eager = rn.RobustReport(da.from_array(data, (1_500, 5))), rn.RobustReport(data)
    assert_same(lazy, eager)
    pd.testing.assert_frame_equal(lazy.to_dataframe(), eager.to_dataframe(), rtol=1e-6)
    owner = lazy.score.values
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    assert isinstance(owner, np.memmap)


def test_a_zarr_dataset_with_a_mixture_draws_and_explains(tmp_path):
    sample = rn.datasets.mixture(3000, 6, 3, 8, 0.05, "scatter")
    values = np.where(np.random.default_rng(0).random((3000, 6)) < 0.02, np.nan, sample.data)
    eager = xr.Dataset({"a": (("t", "x"), values[:, :5]), "b": ("t", values[:, 5])})
    eager.chunk(t=700, x=2).to_zarr(tmp_path / "store", consolidated=False)
    lazy = xr.open_zarr(tmp_path / "store", consolidated=False)[["a", "b"]]
    first, second = (rn.RobustReport(data, n_clusters=3) for data in (lazy, eager))
    assert_same(first, second)
    np.testing.assert_array_equal(first.mixture.labels, second.mixture.labels)
    xr.testing.assert_allclose(first.explain(position=9), second.explain(position=9))
    assert first.plot.mixture().to_dict()
    dashboard = first.dashboard()
    dashboard.selection = [9]
    assert list(dashboard.selection) == [9]


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_same_answer(client):
    data = spoiled()
    lazy = da.from_array(data, chunks=(4000, 5))
    assert_same(rn.RobustReport(lazy), rn.RobustReport(data))
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0
    sample = rn.datasets.draw("paper_mean", 4000, 20, 0.1).data
    found = rn.filter_mean(da.from_array(sample, chunks=(1000, 8)), 0.1)
    np.testing.assert_allclose(found.mean, rn.filter_mean(sample, 0.1).mean, rtol=1e-6)


def test_losing_a_worker_changes_nothing(client, tmp_path):
    data, marker = spoiled(), tmp_path / "kill"
    before = set(client.run(os.getpid).values())

    def poisoned(block, path=str(marker)):
        try:
            os.remove(path)
        except FileNotFoundError:
            return block
        os.kill(os.getpid(), signal.SIGKILL)

    def arm(step):
        if step.stage == "score":
            marker.touch()

    lazy = da.from_array(data, chunks=(3000, -1)).map_blocks(poisoned, meta=data[:0])
    assert_same(rn.RobustReport(lazy, progress=arm), rn.RobustReport(data))
    client.wait_for_workers(2, timeout=60)
    assert not marker.exists()
    assert set(client.run(os.getpid).values()) != before


def test_taking_rows_reads_only_their_chunks():
    values, read = np.arange(2_000.0).reshape(1_000, 2), []

    def noted(block):
        read.append(block[0, 0])
        return block

    lazy = da.from_array(values, (100, 2)).map_blocks(noted, meta=values[:0])
    positions = np.array([250, 251, 799])
    with dask.config.set(scheduler="synchronous"):
        np.testing.assert_array_equal(as_rows(lazy).take(positions), values[positions])
        assert sorted(read) == [400, 1_400]
        assert as_rows(lazy).take(positions[:0]).shape == (0, 2)
