import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from robust_nb.estimators import (
    CellRepairer,
    FilterCovariance,
    FilterOutlierDetector,
    RobustGaussianMixture,
    RobustPCA,
)

pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")

ESTIMATORS = [
    FilterCovariance(),
    FilterOutlierDetector(),
    RobustPCA(),
    RobustGaussianMixture(),
    CellRepairer(),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


def table(n=400):
    values = np.random.default_rng(0).normal(size=(n, 12))
    values[: n // 10] += 8
    values[100::7, 1] = np.nan
    return pd.DataFrame(values, columns=list("abcdefghijkl"))


def expected_failures(estimator):
    if not isinstance(estimator, FilterOutlierDetector):
        return {}
    weights = "verdicts take no account of weights, but do of repeated or removed rows"
    failures = {"check_sample_weight_equivalence_on_dense_data": weights}
    if estimator.contamination != "auto":
        return failures
    reason = "demands outliers among clean Gaussian blobs, where the filter rightly finds none"
    return failures | dict.fromkeys(["check_outliers_fit_predict", "check_outliers_train"], reason)


@estimator_checks.parametrize_with_checks(
    [*ESTIMATORS, FilterOutlierDetector(contamination=0.1)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_estimator
def test_scikit_learns_check_of_column_names(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
@pytest.mark.parametrize("kind", [RobustPCA, CellRepairer])
def test_scikit_learns_checks_of_output_names(check, kind):
    check(kind.__name__, kind())


@each_estimator
def test_a_cloned_and_pickled_pipeline_finds_the_planted_rows_despite_gaps(estimator):
    data = table()
    pipeline = make_pipeline(StandardScaler(), estimator).set_output(transform="pandas")
    pipeline = pickle.loads(pickle.dumps(clone(pipeline).fit(data)))
    last = pipeline[-1]
    assert last.feature_names_in_.tolist() == data.columns.tolist()
    assert not last.support_[:40].any()
    assert last.support_[40:].mean() > 0.98
    np.testing.assert_array_equal(last.is_outlier(pipeline[:-1].transform(data)), ~last.support_)


@each_estimator
def test_the_training_data_is_not_kept(estimator):
    data = table(5000)
    assert len(pickle.dumps(clone(estimator).fit(data))) < 2 * data["a"].nbytes


@each_estimator
def test_a_column_without_data_is_named_in_the_notes(estimator):
    fitted = clone(estimator).fit(table().assign(depth=np.nan))
    assert "depth" in " ".join(fitted.notes_)
    assert not fitted.support_[:40].any()


@pytest.mark.parametrize("seed", [None, np.random.RandomState(1), np.int64(5)], ids=type)
def test_random_state_is_as_in_scikit_learn(seed):
    estimator = FilterCovariance(random_state=seed).fit(table())
    assert estimator.random_state is seed
    assert np.abs(estimator.location_).max() < 0.2


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (FilterCovariance(max_contamination=0.7), "max_contamination=0.7"),
        (FilterCovariance(random_state="one"), "random_state='one'"),
        (FilterOutlierDetector(contamination=10), "contamination=10"),
        (FilterCovariance(shrinkage=2), "shrinkage=2"),
        (CellRepairer(fill="mean"), "fill='mean'"),
        (CellRepairer(fill="nan", missing=True), "missing=True"),
        (CellRepairer(transforms={"z": "log"}), "names 'z'"),
        (RobustPCA(13), "n_components=13"),
        (RobustPCA(1.5), "n_components=1.5"),
        (RobustGaussianMixture(None), "n_components=None"),
        (RobustGaussianMixture(covariance_type="round"), "covariance_type='round'"),
    ],
)
def test_a_bad_parameter_is_named_by_fit(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(table())


def test_without_scikit_learn_the_message_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import robust_nb as rn; rn.estimators"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[sklearn]"' in run.stderr
