"""Each input of `awkward.py` gives the result that its docstring states."""

import numpy as np
import pytest
import xarray as xr
from scipy.linalg import subspace_angles

import robust_nb as rn
from tests.report import awkward

pytestmark = [pytest.mark.parametrize("seed", range(3)), pytest.mark.filterwarnings("error")]


def fit(case, **options):
    """Fit, check that the planted rows go, and count the others that go."""
    report = rn.RobustReport(case.X, **options)
    rejected = report.rejected.values
    assert rejected[case.bad].all()
    return report, rejected.sum() - len(case.bad)


def test_one_column_mostly_tied(seed):
    report, _ = fit(awkward.case_one_column_mostly_tied(seed))
    assert abs(report.mean.item() - 2.5) < 0.3
    assert report.score.notnull().all()
    assert any("tied" in note for note in report.notes)


def test_all_rows_identical(seed):
    case = awkward.case_all_rows_identical(seed)
    report, lost = fit(case)
    np.testing.assert_array_equal(report.mean, case.X[0])
    np.testing.assert_allclose(report.covariance, 0, atol=1e-12)
    assert lost == 0
    for values in (report.score, report.distance, report.pca.scores, report.pca.score_distance):
        assert values.notnull().all()


def test_exact_linear_relation(seed):
    case = awkward.case_exact_linear_relation(seed)
    report, _ = fit(case)
    assert set(np.argsort(-report.score.values)[:10]) == set(case.bad)
    (note,) = (note for note in report.notes if "linear relation" in note)
    assert "'feature 0', 'feature 1', 'feature 2'," in note
    assert "3" not in note


def test_one_hot_columns(seed):
    case = awkward.case_one_hot_columns(seed)
    report, _ = fit(case)
    rejected, level = report.rejected.values[20:], case.truth["level"][20:]
    assert max(rejected[level == i].mean() for i in range(4)) <= 0.1
    assert np.linalg.eigvalsh(report.covariance).min() > -1e-10


def test_more_columns_than_rows(seed):
    case = awkward.case_more_columns_than_rows(seed)
    report, lost = fit(case, n_components=2)
    assert lost <= 2
    assert np.degrees(subspace_angles(report.pca.components.T, case.truth["basis"].T).max()) < 10
    assert np.linalg.eigvalsh(report.covariance).min() > 0
    assert any("regularised" in note and "200 features" in note for note in report.notes)


def test_clean_gaussian(seed):
    case = awkward.case_clean_gaussian(seed)
    report, lost = fit(case)
    assert np.trace(report.covariance) / np.trace(np.cov(case.X.T)) == pytest.approx(1, abs=0.03)
    assert lost <= 40


def test_small_clean_table(seed):
    assert fit(awkward.case_small_clean_table(seed))[1] <= 2


@pytest.mark.parametrize("options", [{}, {"max_contamination": 0.2}])
def test_unknown_share(seed, options):
    assert fit(awkward.case_unknown_share(seed), **options)[1] <= 27


def test_off_axis_point(seed):
    report, _ = fit(awkward.case_off_axis_point(seed))
    assert report.score.values.argmax() == 0
    assert set(np.argsort(-report.explain(0).contribution.values)[:2]) == {0, 1}


def test_score_alone_or_in_batch(seed):
    case = awkward.case_score_alone_or_in_batch(seed)
    report, _ = fit(case)
    before = report.apply(case.X)
    batch, alone = report.apply(case.truth["batch"]), report.apply(case.truth["batch"][:1])
    np.testing.assert_allclose(batch.score, alone.score.item(), rtol=1e-10)
    assert batch.rejected.all()
    assert alone.rejected.all()
    xr.testing.assert_identical(report.apply(case.X), before)


@pytest.mark.parametrize("units", [(1, 1), (1e6, 1e-3), (1e-4, 1e4)])
def test_mixture_unequal_units(seed, units):
    case = awkward.case_mixture_unequal_units(seed)
    labels = rn.RobustReport(case.X * units, n_clusters=2).mixture.labels.values
    truth = case.truth["labels"]
    assert max((labels == truth).mean(), (labels == 1 - truth).mean()) >= 0.99


def test_field_with_gaps(seed):
    case = awkward.case_field_with_gaps(seed)
    report, _ = fit(case)
    assert report.score.notnull().sum() == 120
    leading = report.pca.components.isel(component=0)
    assert leading.dims == ("lat", "lon")
    assert np.argwhere(np.isnan(leading.values)).tolist() == [[0, 0]]
    assert abs(np.nansum(leading * case.truth["pattern"])) > 0.95


def test_new_sample_labels(seed):
    case = awkward.case_new_sample_labels(seed)
    found = fit(case)[0].apply(case.truth["new"])
    assert np.isfinite(found.score).sum() == 40
    np.testing.assert_array_equal(found.time, case.truth["new"].time)
    assert found.rejected[20]


def test_stacked_dims_round_trip(seed, tmp_path):
    case = awkward.case_stacked_dims_round_trip(seed)
    report, _ = fit(case)
    report.save(tmp_path / "report.nc")
    loaded = rn.RobustReport.load(tmp_path / "report.nc")
    np.testing.assert_allclose(loaded.apply(case.X).score, report.score, rtol=1e-10)
    assert loaded.pca.components.unstack("cell").dims == ("component", "lat", "lon")


def test_mixed_column_scales(seed):
    case = awkward.case_mixed_column_scales(seed)
    report, _ = fit(case)
    np.testing.assert_array_equal(report.rejected, rn.RobustReport(case.truth["unit"]).rejected)


def test_pca_centre_under_shift(seed):
    report, lost = fit(awkward.case_pca_centre_under_shift(seed))
    assert np.linalg.norm(report.pca.center) < 1
    assert lost <= 18


def test_reordered_columns(seed):
    case = awkward.case_reordered_columns(seed)
    report, _ = fit(case)
    np.testing.assert_allclose(report.apply(case.truth["new"]).score, report.score, rtol=1e-12)


def test_units_too_far_apart_to_divide_leave_the_pca_finite(seed):
    rows = np.random.default_rng(seed).normal(size=(60, 3)) * [1e200, 1e-200, 1]
    pca = rn.RobustReport(rows).pca
    np.testing.assert_allclose(pca.inverse_transform(pca.scores)[:, 0], rows[:, 0], rtol=1e-6)
