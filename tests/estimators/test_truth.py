"""The estimators against known truth, and against scikit-learn run on the honest rows alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import robust_nb as rn
from robust_nb.estimators import (
    FilterCovariance,
    FilterOutlierDetector,
    RobustGaussianMixture,
    RobustPCA,
)

DEVIATIONS = np.array([8, 5, 3, 2, 1.5, 1])
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
COVARIANCE = ROTATION.T * DEVIATIONS**2 @ ROTATION
BAD = np.arange(3000) < 300


def draw(seed=1):
    """A Gaussian about 10, and a tight tenth that lies along its thinnest axis."""
    white = np.random.default_rng(seed).normal(size=(3000, 6))
    white[BAD] = 0.1 * white[BAD] + [0, 0, 0, 0, 0, 9]
    return 10 + white * DEVIATIONS @ ROTATION


def test_covariance_recovers_the_truth():
    data = draw()
    fitted = FilterCovariance().fit(data)
    assert not fitted.support_[BAD].any()
    assert fitted.support_[~BAD].mean() > 0.99
    assert np.linalg.norm(ROTATION @ (fitted.location_ - 10) / DEVIATIONS) < 0.1
    assert_allclose(np.linalg.eigvals(fitted.precision_ @ COVARIANCE).real, 1, atol=0.15)
    assert_array_equal(fitted.covariance_, rn.RobustReport(data).covariance)
    assert_array_equal(fitted.raw_covariance_, fitted.covariance_)


def test_covariance_methods_mean_what_they_do_in_scikit_learn():
    data = draw()
    ours, theirs = FilterCovariance().fit(data), EmpiricalCovariance().fit(data)
    theirs.location_, theirs.covariance_ = ours.location_, ours.covariance_
    theirs.precision_ = np.linalg.inv(ours.covariance_)
    assert_allclose(ours.get_precision(), theirs.precision_, rtol=1e-5)
    assert_allclose(ours.mahalanobis(data), theirs.mahalanobis(data), rtol=1e-6)
    assert_allclose(ours.dist_, theirs.mahalanobis(data), rtol=1e-6)
    assert ours.score(draw(2)) == pytest.approx(theirs.score(draw(2)))
    for options in ({}, {"norm": "spectral"}, {"scaling": False, "squared": False}):
        expected = theirs.error_norm(COVARIANCE, **options)
        assert ours.error_norm(COVARIANCE, **options) == pytest.approx(expected)


def test_gaps_and_infinite_cells_are_scored_from_what_there_is():
    data = draw()
    data[400, 0], data[401], data[402, 3] = np.nan, np.nan, np.inf
    fitted = FilterCovariance().fit(data)
    assert fitted.support_[400:403].tolist() == [True, False, False]
    assert_allclose(fitted.mahalanobis(data), fitted.dist_)
    marginal = multivariate_normal(fitted.location_[1:], fitted.covariance_[1:, 1:])
    assert fitted.score(data[400:402]) == pytest.approx(marginal.logpdf(data[400, 1:]))
    assert fitted.score(data[402:403]) == -np.inf


def test_a_second_fit_forgets_the_first():
    fitted = FilterCovariance().fit(draw())
    covariance, precision = fitted.covariance_, fitted.precision_
    fitted.fit(2 * draw())
    assert_allclose(fitted.covariance_, 4 * covariance)
    assert_allclose(fitted.precision_, precision / 4)


def test_the_detector_flags_planted_rows_in_new_data_and_spares_clean_data():
    detector, truth = FilterOutlierDetector().fit(draw()), np.where(BAD, -1, 1)
    assert detector.score(draw(2), truth) > 0.99
    assert_array_equal(detector.predict(draw()) == -1, rn.RobustReport(draw()).rejected)
    assert np.mean(detector.fit_predict(draw()[~BAD]) == -1) < 0.005


def test_a_stated_contamination_is_a_quota_filled_with_the_worst_rows():
    flagged = FilterOutlierDetector(contamination=0.2).fit_predict(draw()) == -1
    assert flagged.sum() == 600
    assert flagged[BAD].all()


def test_the_detector_needs_no_covariance_on_wide_data():
    data = np.random.default_rng(0).normal(size=(40, 10_500))
    data[:3] += 5
    detector = FilterOutlierDetector()
    assert np.flatnonzero(detector.fit_predict(data) == -1).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="10,000 features"):
        detector.get_precision()


@pytest.mark.parametrize(("n_components", "whiten"), [(2, False), (6, True), (0.98, False)])
def test_pca_is_scikit_learns_on_the_kept_rows(n_components, whiten):
    data = draw()
    ours = RobustPCA(n_components, whiten=whiten).fit(data)
    theirs = PCA(n_components, whiten=whiten, svd_solver="full").fit(data[ours.support_])
    assert np.abs(np.diag(ours.components_ @ ROTATION.T)).min() > 0.99
    for name in (name for name in vars(theirs) if name.endswith("_")):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, err_msg=name)
    scores = ours.transform(data)
    assert_allclose(scores, theirs.transform(data), atol=1e-9)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))
    # Whitening the scores changes scikit-learn's likelihood of the data, which it should not.
    theirs.whiten = False
    assert_allclose(ours.score_samples(data), theirs.score_samples(data), rtol=1e-6)
    assert_allclose(ours.get_precision(), theirs.get_precision(), rtol=1e-5)


def test_scaled_pca_ignores_units_and_rebuilds_them():
    units = 10.0 ** np.arange(6)
    plain, scaled = (RobustPCA(6, scale=True).fit(draw() * factor) for factor in (1, units))
    assert_allclose(scaled.components_, plain.components_, atol=1e-9)
    assert_allclose(scaled.inverse_transform(scaled.transform(draw() * units)), draw() * units)


def populations():
    """Two unit Gaussians with weights 2/3 and 1/3, and a contaminant labelled -1."""
    labels = np.repeat([0, 1, -1], [1200, 600, 200])
    means = np.array([[0, 0, 0, 0], [7, 0, 0, 0], [0, 60, 0, 0]])
    noise = np.random.default_rng(0).normal(size=(2000, 4))
    return means[labels] + noise * np.where(labels < 0, 0.05, 1)[:, None], labels, means[:2]


@pytest.mark.parametrize("kind", ["spherical", "diag", "tied", "full"])
def test_the_mixture_is_scikit_learns_on_the_honest_rows(kind):
    data, labels, means = populations()
    honest = data[labels >= 0]
    ours = RobustGaussianMixture(2, covariance_type=kind).fit(data)
    assert_allclose(ours.means_, means, atol=0.15)
    assert ours.converged_
    assert np.mean(ours.is_outlier(data) == (labels < 0)) > 0.995
    assert adjusted_rand_score(labels[labels >= 0], ours.predict(honest)) > 0.99
    theirs = GaussianMixture(2, covariance_type=kind, means_init=means, random_state=0).fit(honest)
    for name in ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=0.03, strict=True)
        setattr(theirs, name, getattr(ours, name))
    for method in ("predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, method)(data), getattr(theirs, method)(data), 1e-6, 1e-9)


def test_the_mixture_chooses_its_size():
    assert RobustGaussianMixture("auto").fit(populations()[0]).n_components_ == 2


def test_the_mixtures_samples_have_its_correlations():
    rows, labels = RobustGaussianMixture().fit(draw()).sample(20_000)
    assert not labels.any()
    assert_allclose(rows.mean(axis=0), 10, atol=0.4)
    assert_allclose(np.linalg.eigvals(np.linalg.solve(COVARIANCE, np.cov(rows.T))), 1, atol=0.2)


def test_a_density_beyond_the_range_of_floats_is_refused():
    with pytest.raises(ValueError, match=r"Column 0 .* Change its units"):
        RobustGaussianMixture().fit(draw() * 1e-200)


def test_a_spent_budget_warns():
    with pytest.warns(rn.RobustWarning, match="budget"):
        assert FilterCovariance(max_contamination=0.02).fit(draw()).status_ == "budget"


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_attributes_of_pca_reproduce_its_scores_in_the_type_of_the_data(dtype, scale):
    data = (np.random.default_rng(0).normal(size=(200, 4)) * [1, 10, 100, 0] + 5).astype(dtype)
    pca = RobustPCA(3, scale=scale).fit(data)
    scores = pca.transform(data)
    rebuilt = pca.inverse_transform(scores)
    assert scores.dtype == rebuilt.dtype == dtype
    spreads = data[pca.support_, :3].std(axis=0, ddof=1) if scale else np.ones(3)
    np.testing.assert_allclose(pca.scale_, [*spreads, 1], rtol=1e-5)
    by_hand = (data - pca.mean_) / pca.scale_ @ pca.components_.T
    np.testing.assert_allclose(scores, by_hand, atol=1e-4)
    np.testing.assert_allclose(rebuilt, data, atol=1e-3)


@pytest.mark.parametrize("rows", [40, 400])
def test_a_shrunk_covariance_is_nearer_the_truth_and_sets_the_distances(rows):
    truth = 0.9 * np.eye(50) + 0.1
    data = np.random.default_rng(0).multivariate_normal(np.zeros(50), truth, rows)
    fitted = FilterCovariance(shrinkage="auto").fit(data)
    assert 0 < fitted.shrinkage_ < 1
    assert fitted.error_norm(truth) < 0.7 * EmpiricalCovariance().fit(data).error_norm(truth)
    assert_allclose(fitted.covariance_ @ fitted.precision_, np.eye(50), atol=1e-6)
    centred = data - fitted.location_
    assert_allclose(fitted.dist_, np.sum(centred @ fitted.precision_ * centred, axis=1), 1e-6)


def test_a_stated_shrinkage_scales_the_correlations():
    plain, half = (FilterCovariance(shrinkage=w).fit(draw()) for w in (None, 0.5))
    assert (plain.shrinkage_, half.shrinkage_) == (0, 0.5)
    assert_allclose(half.covariance_, plain.covariance_ * (0.5 + 0.5 * np.eye(6)))


def test_transforms_and_cells_are_the_reports_options():
    data = np.exp(draw()[~BAD] / 10)
    data[:50, 2] *= 1000
    fitted = FilterCovariance(transforms="log", cells="repair").fit(data)
    report = rn.RobustReport(data, transform="log", cells="repair")
    assert fitted.support_[:50].all()
    assert_array_equal(fitted.location_, report.mean)
    assert_allclose(fitted.mahalanobis(data), report.distance**2)
