"""Moments merge exactly, and both kinds of rows read alike."""

import threading
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from robust_nb.rows import Moments, Part, as_rows, both_hashes, row_hashes

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)


@quick
@given(st.integers(0, 40), st.sampled_from([0, 1e8]))
def test_merged_moments_are_those_of_all_rows(split, offset):
    data = np.random.default_rng(split).normal(size=(40, 3)) + offset
    merged = Moments.of(data[:split]) + Moments.of(data[split:])
    np.testing.assert_allclose(merged.mean, data.mean(axis=0), atol=1e-12)
    np.testing.assert_allclose(merged.covariance, np.cov(data.T), atol=1e-7)
    rest = merged - Moments.of(data[30:])
    np.testing.assert_allclose(rest.covariance, np.cov(data[:30].T), atol=1e-7)


@quick
@given(st.integers(1, 60), st.integers(1, 5))
def test_any_chunking_reads_the_same(height, width):
    data = np.arange(250, dtype=np.int16).reshape(50, 5)
    weights = np.linspace(0, 1, 50)

    def work(block, weights):
        return Part({"sum": block.sum(axis=1)}, {"weighted": weights @ block})

    for matrix in (data, da.from_array(data, chunks=(height, width))):
        rows = as_rows(matrix).map(lambda block: 2 * block[:, :4], 4)
        found = rows.scan(work, weights)
        np.testing.assert_array_equal(found.each["sum"], 2 * data[:, :4].sum(axis=1))
        np.testing.assert_allclose(found.total["weighted"], 2 * weights @ data[:, :4])
        np.testing.assert_array_equal(rows.take(np.array([3, 49])), 2 * data[[3, 49], :4])
        assert rows.shape == (50, 4)


def test_a_threaded_read_keeps_row_order_and_gives_blas_its_threads_back():
    data = np.arange(200_000.0)[:, None]

    def work(block):
        if block[0, 0] < 0:
            raise InterruptedError
        return Part({"first": block[:, 0]}, {"sum": block.sum()})

    with threadpool_limits(2):
        before = threadpool_info()
        found = as_rows(data).scan(work)
        with pytest.raises(InterruptedError):
            as_rows(-data).scan(work)
        assert threadpool_info() == before
    np.testing.assert_array_equal(found.each["first"], data[:, 0])
    assert found.total["sum"] == data.sum()


@pytest.mark.parametrize(("asked", "threads"), [("", 6), ("3", 3), ("1", 1)])
def test_a_read_is_threaded_under_a_blas_that_cannot_be_seen(asked, threads, monkeypatch):
    sizes = []

    def recording(size, **options):
        sizes.append(size)
        return ThreadPoolExecutor(size, **options)

    monkeypatch.setattr(ThreadpoolController, "info", lambda self: [])
    monkeypatch.setattr("robust_nb.rows.memory.ThreadPoolExecutor", recording)
    monkeypatch.setattr("os.cpu_count", lambda: 6)
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", asked)
    found = as_rows(np.ones((200_000, 1))).scan(lambda block: Part(total={"sum": block.sum()}))
    assert (found.total["sum"], sizes) == (200_000, [threads])


def test_every_worker_thread_limits_blas_itself(monkeypatch):
    limited, limit = set(), ThreadpoolController.limit

    def recording(self, **options):
        limited.add(threading.get_ident())
        return limit(self, **options)

    monkeypatch.setattr(ThreadpoolController, "limit", recording)
    found = as_rows(np.zeros((200_000, 1))).scan(
        lambda block: Part(total={"unlimited": threading.get_ident() not in limited})
    )
    assert not found.total["unlimited"]


@pytest.mark.parametrize("chunks", [(30, -1), (7, 2), ((1, 0, 40, 9), -1)])
def test_deferred_outputs_take_vectors_share_their_work_and_have_even_chunks(chunks, monkeypatch):
    monkeypatch.setattr("robust_nb.rows.chunked.TASK_CELLS", 5 * 8)
    data, seen = np.arange(250.0).reshape(50, 5), []
    vectors = np.arange(50), da.from_array(-data, 11), np.empty((50, 0))

    def work(block, numbers, opposite, nothing):
        seen.extend(numbers)
        return Part({"sum": block[:, 0] + numbers, "twice": block - opposite, "none": nothing})

    found = as_rows(da.from_array(data, chunks)).defer(work, *vectors)
    assert not seen
    for array in found.values():
        *heights, last = array.chunks[0]
        assert len(set(heights)) == 1 and last <= heights[0]
    (found,) = dask.compute(found)
    assert sorted(seen) == list(range(50))
    np.testing.assert_array_equal(found["sum"], data[:, 0] + np.arange(50))
    np.testing.assert_array_equal(found["twice"], 2 * data)
    assert found["none"].shape == (50, 0)


def test_hashes_see_values_but_not_their_storage():
    block = np.random.default_rng(0).normal(size=(9000, 7))
    block[0, :2] = 0.0, np.nan
    other = np.asfortranarray(block)
    other[0, :2] = -0.0, -np.nan
    np.testing.assert_array_equal(both_hashes(other), both_hashes(block))
    np.testing.assert_array_equal(row_hashes(block[:, ::-1]), row_hashes(block))
    np.testing.assert_array_equal(row_hashes(block[5000:]), row_hashes(block)[5000:])
    assert (both_hashes(block[:, ::-1]).ordered != both_hashes(block).ordered).all()


@pytest.mark.parametrize("unit", [1, 0.5, 0.1, 1e6])
def test_hashes_of_round_numbers_are_distinct_and_even(unit):
    block = unit * (np.indices((31, 31, 31)).reshape(3, -1).T - 15.0)
    unordered, ordered = both_hashes(block)
    assert len(np.unique(ordered)) == len(block)
    assert len(np.unique(unordered)) == len(np.unique(np.sort(block), axis=0))
    bits = np.unpackbits(np.unique(unordered).view(np.uint8)).reshape(-1, 64)
    assert np.abs(bits.mean(axis=0) - 0.5).max() < 0.03
