"""The fit through gaps: well conditioned, exact where the data is, and fair to new rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robust_nb as rn
from robust_nb.core.gaussian.fitting import fit_gaussian
from robust_nb.core.gaussian.shapes import DenseGaussian

pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def gappy_table(rng, shape, quirks, pattern, share):
    n, d = shape
    data = rng.normal(size=shape) + rng.choice([0, 1, 30]) * rng.normal(size=(n, 1))
    if "ties" in quirks:
        data[:, ::2] = np.round(data[:, ::2])
    if "flag" in quirks:
        data = np.c_[data, data[:, 0] > 1, data[:, 0] <= 1]
    if "skew" in quirks:
        data[:, 1] = np.exp(data[:, 1] / data[:, 1].std())
    if "difference" in quirks:
        data = np.c_[data, data[:, 1] - data[:, 0], 3 * data[:, 0] + 1]
    if "total" in quirks:
        data = np.c_[data, data.sum(axis=1)]
    missing = rng.random(data.shape) < share
    if pattern == "together":
        missing[:, d:] = missing[:, [1]]
    elif pattern == "censored":
        missing &= data[:, :1] < np.quantile(data[:, 0], share)
        missing[:, 1] = data[:, 0] < np.quantile(data[:, 0], share)
    elif pattern == "surveys":
        missing = (np.arange(n)[:, None] < share * n) == (np.arange(data.shape[1]) % 2 == 0)
    elif pattern == "rare":
        missing[:, 0], missing[4:, 1:3] = False, True
    missing[np.argsort(data[:, 0])[-3:]] = False
    return np.where(missing, np.nan, data)


gappy_tables = st.builds(
    gappy_table,
    st.integers(0, 2**32 - 1).map(np.random.default_rng),
    st.sampled_from([(8, 2), (15, 3), (30, 8), (60, 20), (200, 6), (20, 40)]),
    st.sets(st.sampled_from(["ties", "flag", "skew", "difference", "total"])),
    st.sampled_from(["scattered", "together", "censored", "surveys", "rare"]),
    st.sampled_from([0.05, 0.3, 0.6, 0.85]),
)


def assert_possible(mean, covariance, data):
    low, high = np.nanmin(data, axis=0), np.nanmax(data, axis=0)
    assert ((low <= mean) & (mean <= high)).all()
    assert np.isfinite(covariance).all()
    spread = np.sqrt(np.diag(covariance)) + 1e-6
    assert np.linalg.eigvalsh(covariance / np.outer(spread, spread))[0] > -1e-8


@quick
@given(gappy_tables)
def test_estimates_are_possible(data):
    report = rn.RobustReport(data)
    assert_possible(report.mean.values, report.covariance.values, data)
    # The mean is held in its column, but a fit that ran away would still show in the variances.
    assert (np.diag(report.covariance) <= (10 * np.nanmax(np.abs(data), axis=0)) ** 2 + 1e-8).all()


@settings(quick, max_examples=6)
@given(gappy_tables.filter(lambda data: len(data) >= 15 and data.shape[1] < 12))
def test_estimates_of_clusters_are_possible(data):
    clusters = rn.RobustReport(data, n_clusters=2)._result.clusters
    for mean, covariance in zip(clusters.means, clusters.covariances, strict=True):
        assert_possible(mean, covariance, data)


def before_and_after(rng, rows=500, lost=0.3):
    data = rng.normal(size=(rows, 13))
    data[:, 11] = data[:, 10] + 0.2 * data[:, 11]
    data[:, 12] = data[:, 11] - data[:, 10]
    data[:, :10][rng.random((rows, 10)) < 0.25] = np.nan
    data[rng.random(rows) < lost, 11:] = np.nan
    return data


def test_a_fit_stays_put_however_often_it_is_resumed():
    data, gaussian = before_and_after(np.random.default_rng(0)), None
    for _ in range(60):
        gaussian = fit_gaussian(data, True, np.zeros(13), gaussian, 1)
    np.testing.assert_allclose(gaussian.mean, np.nanmean(data, axis=0), atol=0.1)
    np.testing.assert_allclose(gaussian.column_variances, np.nanvar(data, axis=0), rtol=0.15)


def test_gaps_inside_an_exact_relation_are_filled_on_it():
    mixing = np.array([[1, 0.6, -0.4], [0, 0.8, 0.8]])
    gaussian = DenseGaussian(np.zeros(3), 100, np.zeros(3), mixing.T @ mixing)
    filled = gaussian.fill(np.array([[2, np.nan, np.nan]]))
    np.testing.assert_allclose(filled, [2 * mixing[0]], atol=1e-4)


@pytest.mark.parametrize("lost", [0.1, 0.3, 0.7])
@pytest.mark.parametrize("seed", range(2))
def test_a_relation_is_reported_and_its_breach_found(lost, seed):
    data = before_and_after(np.random.default_rng(seed), lost=lost)
    breach = np.flatnonzero(~np.isnan(data[:, 12]))[0]
    data[breach, 12] += 0.05
    report = rn.RobustReport(data)
    assert report.rejected[breach]
    assert report.rejected.mean() < 0.02
    [note] = [note for note in report.notes if "exact linear relation" in note]
    assert all(f"feature {j}" in note for j in (10, 11, 12))
    np.testing.assert_allclose(report.mean, 0, atol=0.2)


def test_a_censored_column_is_restored_from_its_partner():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(4_000, 1)) + 0.2 * rng.normal(size=(4_000, 2))
    data[data[:, 0] < 0, 1] = np.nan
    gaussian = fit_gaussian(data, True, np.zeros(2))
    np.testing.assert_allclose(gaussian.mean, 0, atol=0.1)
    np.testing.assert_allclose(gaussian.column_variances, 1.04, atol=0.15)


def test_columns_that_agree_only_where_a_third_is_seen_do_not_fill_it_wildly():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(600, 4))
    data[:100, 1] = data[:100, 0] + 1e-3 * data[:100, 2]
    start = fit_gaussian(data[:100], True, np.zeros(4))
    data[100:, 2] = np.nan
    gaussian = fit_gaussian(data, True, np.zeros(4), start)
    np.testing.assert_allclose(gaussian.mean, 0, atol=0.5)
    np.testing.assert_allclose(gaussian.column_variances, 1, atol=0.5)


def test_few_complete_rows_make_no_relation():
    rng = np.random.default_rng(0)
    data = np.where(rng.random((60, 20)) < 0.3, np.nan, rng.normal(size=(60, 20)))
    assert np.linalg.eigvalsh(rn.RobustReport(data).covariance)[0] > 0.05


@pytest.mark.parametrize("factors", [0, 3])
@pytest.mark.parametrize(("n", "d", "share"), [(200, 50, 0.2), (80, 10, 0.4), (60, 300, 0.3)])
def test_complete_new_rows_are_judged_with_the_doubt_that_gaps_left(n, d, share, factors):
    rng, found = np.random.default_rng(0), []
    # One reference can be unlucky, with or without gaps.
    for _ in range(3):
        mixing = np.r_[rng.normal(size=(factors, d)), np.eye(d)]
        data, new = (rng.normal(size=(count, len(mixing))) @ mixing for count in (n, 300))
        report = rn.RobustReport(np.where(rng.random(data.shape) < share, np.nan, data))
        judged = report.apply(new)
        wide = report.apply(5 * new)
        found.append([judged.rejected, judged.p_value < 0.01, judged.p_value < 0.5, wide.rejected])
        assert (wide.p_value < 0.01).mean() > 0.9
    rejected, rare, halves, caught = np.mean(found, axis=(0, 2))
    # Few rows of few cells cannot rule out a heavy tail, in which such rows are rare but honest.
    assert caught > (0.6 if d <= 10 else 0.95)
    assert rejected < 0.03
    # A wide reference this small has rougher p-values even when it is complete.
    assert rare < (0.05 if n > d else 0.08)
    assert 0.3 < halves < 0.75


@pytest.mark.parametrize("share", [0, 0.2])
def test_new_rows_are_no_rarer_than_those_of_a_small_reference(share):
    rng = np.random.default_rng(0)
    # Uniform cells are not Gaussian, so their distances rank the ordinary rows.
    data, new = rng.uniform(size=(2, 200, 50))
    report = rn.RobustReport(np.where(rng.random(data.shape) < share, np.nan, data))
    p_values = report.apply(new).p_value
    assert (p_values < 0.01).mean() < 0.05
    assert 0.25 < (p_values < 0.5).mean() < 0.75
