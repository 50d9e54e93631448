"""Moments merge exactly, and both kinds of rows read alike."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from robust_nb.rows import Moments, Part, as_rows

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
