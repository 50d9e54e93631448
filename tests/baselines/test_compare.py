import numpy as np
import pytest

from robust_nb import baselines, datasets
from robust_nb.charts import picture
from robust_nb.comparison import compare


@pytest.fixture(scope="module")
def sample():
    return datasets.draw("paper_mean", 4_000, 51, 0.1)


@pytest.fixture(scope="module")
def found(sample):
    return compare(sample)


def test_every_rival_is_measured_or_left_out_with_a_reason(found):
    assert set(baselines.METHODS) - set(found.table.index) == set(found.left_out)
    assert "at most 4 features" in found.left_out["tournament"]
    assert "slow" in found.left_out["lrv_covariance"]
    assert "tournament was left out" in repr(found)
    assert (found.table["seconds"].drop("oracle") > 0).all()


def test_errors_are_those_of_the_estimates(sample, found):
    mean, covariance = sample.data.mean(axis=0), np.cov(sample.data.T)
    row = found.table.loc["sample_covariance"]
    assert row["mean_error"] == pytest.approx(np.linalg.norm(mean - 1))
    assert row["covariance_error"] == pytest.approx(np.linalg.norm(covariance - np.eye(51)))
    assert row["total_variation"] == pytest.approx(sample.total_variation(mean, covariance))
    assert np.isnan(found.table.loc["sample_mean", "covariance_error"])


def test_the_filters_come_nearer_the_truth_than_the_medians(found):
    error, variation = found.table["mean_error"], found.table["total_variation"]
    assert error[["filter_mean", "RobustReport"]].max() < error["geometric_median"] / 2
    assert variation["RobustReport"] < variation["sample_covariance"] / 2


def test_the_chart_shows_the_tables_numbers(found):
    spec = found.plot().to_dict()
    drawn = spec["datasets"][spec["hconcat"][0]["data"]["name"]]
    expected = found.table["mean_error"].to_dict()
    assert {row["method"]: row["value"] for row in drawn} == pytest.approx(expected, rel=1e-5)
    assert "tournament" in " ".join(spec["title"]["text"])
    assert picture.png(spec)[0].startswith(b"\x89PNG")


def test_own_methods_join_the_table_and_their_names_stay_text():
    sample = datasets.draw("gaussian", 200, 3, 0.1)
    extra = {"<b>truth</b>": lambda x: (sample.mean, sample.covariance)}
    found = compare(sample, "tukey_median", extra=extra)
    assert found.table.index.tolist() == ["oracle", "tukey_median", "<b>truth</b>"]
    assert found.table["total_variation"].iloc[-1] == 0
    assert found.notes["tukey_median"].startswith("Approximate")
    assert "<b>" not in found._repr_html_()


def test_a_filters_warning_becomes_a_note():
    found = compare(datasets.draw("gross", 500, 3, 0.3), ["filter_mean"], eps=0.01)
    assert "may be far off" in found.notes["filter_mean"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["nope"]}, "methods='nope'"),
        ({"eps": 10}, "eps=10"),
        ({"random_state": -1}, "random_state=-1"),
        ({"extra": {"oracle": np.mean}}, "no other"),
        ({"methods": [], "extra": {"scalar": np.mean}}, "shape"),
        ({"methods": [], "extra": {"vandal": lambda x: x.sort()}}, "read-only"),
    ],
)
def test_bad_arguments_are_named(sample, options, message):
    with pytest.raises(ValueError, match=message):
        compare(sample, **options)


def test_data_without_a_truth_is_refused(sample):
    with pytest.raises(TypeError, match=r"datasets\.draw"):
        compare(sample.data)
