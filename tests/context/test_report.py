"""`by`, `given` and monitoring through the whole report."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import robust_nb as rn

BAD = [30, 395, 760]
FEATURES = ["heat", "flow", "noise"]


def said(notes, *words):
    return any(all(word in note for word in words) for note in notes)


@pytest.fixture(scope="module")
def plant():
    """Three sites with seasons and a trend, and its true baseline. Three rows are out of season."""
    rng, days = np.random.default_rng(0), np.arange(1100)
    site = rng.choice(["a", "b", "c"], len(days))
    season = 10 * np.cos(2 * np.pi * days / 365.25)
    truth = np.c_[50 + season + 20 * (site == "b"), days / 40, 0 * days]
    values = truth + rng.normal(size=truth.shape) @ [[1, 0.6, 0], [0, 0.8, 0], [0, 0, 1]]
    values[BAD, 0] -= 15
    index = pd.date_range("2020-01-01", periods=len(days), name="day")
    return pd.DataFrame(values, index, FEATURES).assign(site=site), truth


@pytest.fixture(scope="module")
def report(plant):
    return rn.RobustReport(plant[0][:1000], by="site", given="day")


def test_estimates_in_context(plant, report):
    table, truth = plant[0][:1000], plant[1][:1000]
    assert np.flatnonzero(report.rejected).tolist() == BAD
    assert np.abs(report.baseline - truth).max() < 0.6
    np.testing.assert_allclose(report.mean, table[FEATURES].drop(table.index[BAD]).mean())
    np.testing.assert_allclose(report.covariance, [[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]], atol=0.12)
    assert said(report.notes, "a trend in", "a yearly cycle in 1 feature")
    assert np.abs(report.repair().heat.iloc[BAD] - truth[BAD, 0]).max() < 3
    np.testing.assert_allclose(report.apply(table).score, report.score)


def test_a_fit_without_context_gives_the_call_to_make(plant, report):
    plain = rn.RobustReport(plant[0][:1000])
    assert plain.baseline is None
    assert said(plain.notes, "refit(given='day')")
    assert said(plain.notes, "refit(by='site')")
    xr.testing.assert_allclose(plain.refit(by="site").refit(given="day").score, report.score)
    xr.testing.assert_allclose(report.refit(by=None, given=None).score, plain.score)


def test_new_samples_from_a_loaded_report(plant, report, tmp_path):
    report.save(tmp_path / "plant.nc")
    loaded, new = rn.RobustReport.load(tmp_path / "plant.nc"), plant[0][1000:].copy()
    new.iloc[10, 1] += 9
    new.iloc[[20, 21], 3] = ["d", None]
    found = loaded.apply(new)
    xr.testing.assert_allclose(found.p_value, report.apply(new).p_value)
    xr.testing.assert_allclose(loaded.baseline, report.baseline)
    assert np.flatnonzero(found.rejected).tolist() == [10]
    assert found.p_value[10] < 1e-5
    assert found.leading_feature[10] == "flow"
    assert found.flagged[10].values.tolist() == [False, True, False]
    assert (found.reason != "").equals(found.rejected)
    assert found.extrapolated.all()
    for words in ("extrapolates for 100 samples", "'d'", "'site' is missing in 1 sample"):
        assert words in found.attrs["notes"]
    explained = loaded.explain(new.index[10], data=new)
    assert explained.expected[1] == pytest.approx(1010 / 40, abs=3)
    assert explained.contribution.sum() == pytest.approx(found.distance[10].item() ** 2)


def test_lazy_data_gives_the_same_and_stays_lazy(plant, report):
    lazy = plant[0][:1000].to_xarray().chunk(day=300)
    other = rn.RobustReport(lazy, by="site", given="day")
    assert other.baseline.heat.chunks
    assert other.apply(lazy).p_value.chunks
    np.testing.assert_allclose(other.baseline.heat, report.baseline[:, 0])
    np.testing.assert_allclose(other.score, report.score)


def test_odd_levels_and_gaps_get_a_result_and_a_note():
    rng = np.random.default_rng(0)
    site, load = np.arange(300) % 10.0, rng.uniform(0, 10, 300)
    values = rng.normal(10 * site + 3 * load, size=(2, 300)).T
    site[:2], load[2] = [99, np.nan], np.nan
    report = rn.RobustReport(values, by={"site": site}, given={"load": load})
    assert not report.rejected[:3].any()
    assert report.rejected.mean() < 0.01
    assert said(report.notes, "only one sample", "'99'")
    assert said(report.notes, "'site' is missing in 1 sample")
    assert said(report.notes, "'load' is missing in 1 sample")
    with pytest.raises(ValueError, match="pass it as given="):
        rn.RobustReport(values, by=load)


def test_a_zero_is_ordinary_only_where_zeros_are():
    rng = np.random.default_rng(0)
    wind = rng.uniform(0, 15, 800)
    power = np.where(wind < 3, 0, (wind - 2) * rng.normal(100, 5, 800))
    stopped = np.flatnonzero(wind > 8)[:12]
    power[stopped] = 0
    table = pd.DataFrame({"wind": wind, "power": power, "air": rng.normal(size=800)})
    report = rn.RobustReport(table, given="wind")
    assert report.rejected[stopped].all()
    assert report.rejected.sum() < 16
    assert (report.baseline[wind < 2.5, 0] == 0).all()


def test_a_fixed_price_is_no_missing_value_code():
    rng = np.random.default_rng(0)
    rent = np.arange(400) % 10 == 0
    values = np.c_[np.where(rent, 1200, rng.normal(40, 5, 400)), rng.normal(size=400)]
    report = rn.RobustReport(values, by=rent)
    assert not report.cells.flagged.any()
    assert report.mean[0] == pytest.approx(values[:, 0].mean())


def test_clusters_are_found_beneath_a_trend():
    rng, steps = np.random.default_rng(0), np.arange(600)
    kind = rng.random(600) < 0.4
    values = rng.normal(size=(600, 2)) + steps[:, None] / 10 + kind[:, None] * [7, -7]
    mixture = rn.RobustReport(values, given=steps, n_clusters=2).mixture
    assert np.mean(mixture.labels == kind) > 0.97
    assert np.abs(mixture.means - [[30, 30], [37, 23]]).max() < 1


@pytest.mark.parametrize(("n", "d"), [(40, 8), (40, 120), (1500, 8)])
def test_p_values_and_control_limits_are_calibrated(n, d):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(8):
        rows = rng.normal(size=(n + 500, 2)) @ rng.normal(size=(2, d)) + rng.normal(
            size=(n + 500, d)
        )
        report = rn.RobustReport(rows[:n], n_components=2)
        found, limits = report.apply(rows[n:]), report.pca.limits(0.95)
        alarms.append(
            [(found.p_value < 0.05).mean(), *((found[k] > limits[k]).mean() for k in limits)]
        )
    assert ((np.mean(alarms, axis=0) > 0.02) & (np.mean(alarms, axis=0) < 0.09)).all()


def test_scales_chosen_from_few_rows_do_not_inflate_the_alarms():
    rows = np.random.default_rng(0).lognormal(sigma=0.75, size=(560, 100))
    assert (rn.RobustReport(rows[:60]).apply(rows[60:]).p_value < 0.01).mean() < 0.1


def test_row_numbers_with_holes_are_not_advised_as_context():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.arange(300)[:, None] / 30 + rng.normal(size=(300, 3)))
    notes = rn.RobustReport(table.rename_axis("case").drop([3, 70])).notes
    assert not any("given=" in note for note in notes)
