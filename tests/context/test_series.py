"""Spikes, stuck runs and shifts, against the faults that were planted."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

import robust_nb as rn

STUCK, SHIFTED, SPIKE = slice(300, 372), slice(700, 820), 150


def wander(rng, n, d, memory):
    noise = rng.standard_normal((n + 2000, d)) * np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], noise, axis=0)[2000:]


def station(seed=0, n=1000):
    rng, time = np.random.default_rng(seed), pd.date_range("2022-05-01", periods=n, freq="h")
    air = 15 + 4 * np.sin(2 * np.pi * np.arange(n) / 24)[:, None] + 3 * wander(rng, n, 1, 0.98)
    table = pd.DataFrame(air + 0.4 * rng.standard_normal((n, 4)), time.rename("time"), list("abcd"))
    return table.assign(pressure=1013 + 7 * wander(rng, n, 1, 0.997)[:, 0]).round(2)


def faulty(seed=0):
    table = station(seed)
    table.iloc[STUCK, 4] = table.iloc[STUCK.start - 1, 4]
    table.iloc[SHIFTED, 0] += 2.5
    table.iloc[SPIKE, 4] += 8
    return table


def found(report):
    return list(zip(report.episodes.feature.values, report.episodes.kind.values, strict=True))


ALL = [("pressure", "spike"), ("pressure", "stuck"), ("a", "shift")]


@pytest.fixture(scope="module")
def report():
    return rn.RobustReport(faulty(), given="time")


def test_each_fault_is_one_episode_with_its_times_and_size(report):
    episodes, time = report.episodes.to_dataframe(), faulty().index
    assert found(report) == ALL
    assert list(episodes.start[:2]) == [time[SPIKE], time[STUCK.start]]
    assert episodes.end[1] == time[STUCK.stop - 1]
    assert abs(episodes.start[2] - time[SHIFTED.start]) <= pd.Timedelta("2h")
    assert episodes["size"][0] == pytest.approx(8, abs=1.5)
    assert episodes["size"][2] == pytest.approx(2.5, abs=0.2)


def test_every_view_agrees_about_an_episode(report):
    table, cells, changes = faulty(), report.cells, report.changes()
    bad = np.zeros(table.shape, dtype=bool)
    bad[STUCK, 4] = bad[SHIFTED, 0] = bad[SPIKE, 4] = True
    flagged = cells.flagged.values
    assert (flagged != bad).sum() <= 3
    assert (report.rejected.values == flagged.any(axis=1)).all()
    assert (report.rejected == (report.score > 1)).all()
    assert (cells.probability.values[flagged] > 0.5).all()
    assert changes.reason.value_counts()["a stuck reading"] >= 70
    assert "stuck" in report.explain(position=330).hint.values[4]
    again = report.apply(table)
    assert (again.flagged.values == flagged).all()
    assert (again.p_value.values[report.rejected.values] < 0.01).all()
    assert again.reason.values[330] == report.to_dataframe().reason.iloc[330] == "a stuck reading"


def test_repair_comes_close_to_the_true_readings(report):
    error = (report.repair() - station()).abs()
    assert error.a.iloc[SHIFTED].median() < 0.2
    assert error.pressure.iloc[SPIKE] < 1.5
    assert error.pressure.iloc[STUCK].mean() < 3
    assert not error[["b", "c", "d"]].to_numpy().any()


def test_words_and_chart_tell_of_episodes(report, tmp_path):
    words = "pressure was stuck from 13 to 16 May 2022"
    report.to_html(tmp_path / "page.html")
    assert words in repr(report)
    assert words in (tmp_path / "page.html").read_text()
    assert words in str(report.plot.series("pressure").to_dict()["title"])


def test_a_page_keeps_the_times_of_a_set_aside_column_to_itself(tmp_path):
    rn.RobustReport(faulty().reset_index(), given="time").to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "pressure was stuck for 72 readings" in page
    assert "May 2022" not in page


def test_a_saved_report_has_the_episodes_and_finds_new_ones(report, tmp_path):
    report.save(tmp_path / "report.nc")
    loaded = rn.RobustReport.load(tmp_path / "report.nc", data=faulty())
    xr.testing.assert_identical(loaded.episodes, report.episodes)
    new = station(n=1200).iloc[1000:].copy()
    new.iloc[50:90, 4] = new.iloc[49, 4]
    assert (loaded.apply(new).reason.values[50:90] == "a stuck reading").all()


def test_the_order_of_rows_and_laziness_change_nothing(report):
    shuffled = rn.RobustReport(faulty().sample(frac=1, random_state=0), given="time")
    xr.testing.assert_allclose(shuffled.episodes, report.episodes)
    lazy = xr.DataArray(faulty(), dims=("time", "sensor")).chunk(time=130)
    assert (rn.RobustReport(lazy, given="time").rejected.values == report.rejected.values).all()


def test_gaps_and_uneven_and_repeated_times():
    rng, table = np.random.default_rng(1), faulty(1)
    table = table.mask(rng.random(table.shape) < 0.05)[rng.random(len(table)) > 0.2]
    table = pd.concat([table.drop(faulty().index[SPIKE], errors="ignore"), table[500:550]])
    table = pd.concat([table, faulty(1).iloc[[SPIKE]]])
    assert found(rn.RobustReport(table, given="time")) == ALL


def test_each_level_is_its_own_series():
    table = pd.concat([station(2).assign(site="north"), faulty(3).assign(site="south")])
    report = rn.RobustReport(table, given="time", by="site")
    assert found(report) == ALL
    assert set(report.episodes.site.values) == {"south"}
    assert report.rejected.values[:1000].sum() <= 2


def test_dry_spells_nights_coarse_gauges_and_regimes_are_no_episodes():
    rng, table = np.random.default_rng(4), station(4)
    table.iloc[600:, :4] += 12
    table["rain"] = np.maximum(wander(rng, 1000, 1, 0.98)[:, 0] - 0.8, 0).round(2)
    table["sun"] = (np.maximum(np.sin(np.arange(1000) * np.pi / 12), 0) * rng.random(1000)).round(3)
    table["coarse"] = np.round(2 * wander(rng, 1000, 1, 0.995)[:, 0])
    assert found(rn.RobustReport(table, given="time")) == []


@pytest.mark.parametrize(
    ("columns", "rows", "size"),
    [("abcd", slice(400, 600), 1.2), ("abcd", slice(650, None), 2), ("ab", slice(400, 550), 4)],
)
def test_a_small_or_long_shift_and_one_of_a_pair_are_found(columns, rows, size):
    table = station(7)[list(columns)]
    table.iloc[rows, 1] += size
    episodes = rn.RobustReport(table, given="time").episodes
    assert (episodes.feature.item(), episodes.kind.item()) == ("b", "shift")
    assert episodes["size"].item() == pytest.approx(size, abs=0.2)


def test_many_spikes_do_not_excuse_one_another():
    table = station(7)
    table.iloc[20::50, 4] += 8
    assert found(rn.RobustReport(table, given="time")) == [("pressure", "spike")] * 20


def test_a_slipped_point_in_a_series_is_still_undone_exactly():
    table = station(5)
    table.iloc[400, 4] *= 10
    repaired = rn.RobustReport(table, given="time").repair()
    assert repaired.iloc[400, 4] == pytest.approx(station(5).iloc[400, 4], abs=1e-9)


def test_options_have_their_say(report):
    mended = report.refit(cells="repair")
    assert found(mended) == ALL
    assert not mended.rejected.any()
    assert mended.clean().pressure.iloc[STUCK].isna().all()
    assert found(report.refit(trusted="pressure")) == [("a", "shift")]
    assert report.refit(cells=False).episodes is None


def test_a_fit_without_context_gives_the_call_only_if_it_would_find_something():
    table = station(6)
    assert not any("stuck runs" in note for note in rn.RobustReport(table).notes)
    table.iloc[300:320, 4] = table.iloc[299, 4]
    [note] = [note for note in rn.RobustReport(table).notes if "stuck runs" in note]
    assert "refit(given='time')" in note


def drifts(report, new):
    chart = report.plot.control(new).to_dict()
    return pd.DataFrame(chart["datasets"][chart["concat"][-1]["data"]["name"]])


def test_the_moving_average_shows_a_shift_that_single_rows_do_not():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(1400, 1)) + rng.normal(size=(1400, 5)), columns=[*"abcde"]
    )
    table.loc[1200:, "c"] += 1.5
    report = rn.RobustReport(table[:1000])
    drawn = drifts(report, table[1000:])
    assert (report.apply(table[1200:]).p_value < 0.01).mean() < 0.15
    assert (drawn.value[:200] > 1).mean() < 0.04
    assert (drawn.value[220:] > 1).mean() > 0.8
    assert drawn.feature[220:].mode().item() == "c"


def test_the_control_chart_says_why_a_row_under_its_limits_is_an_alarm():
    table = station(n=1200)
    table.iloc[1050:1090, 4] = table.iloc[1049, 4]
    chart = rn.RobustReport(table[:1000], given="time").plot.control(table[1000:])
    assert "rejected for: a stuck reading" in " ".join(chart.to_dict()["title"]["subtitle"])


@pytest.mark.parametrize("options", [{}, {"given": "time"}])
def test_alarms_keep_their_rate_on_series_with_memory(options):
    rng, days = np.random.default_rng(0), pd.date_range("2020", periods=700, name="time")
    draws = [pd.DataFrame(wander(rng, 700, 4, 0.95), days) for _ in range(8)]
    alarms = [rn.RobustReport(x[:500], **options).apply(x[500:]).p_value < 0.01 for x in draws]
    assert np.mean(alarms) < 0.03


def test_a_column_that_rests_at_zero_every_winter_is_not_stuck():
    rng = np.random.default_rng(0)
    season = np.cos(2 * np.pi * np.arange(1100) / 365.25)
    growth = np.where(season > 0.5, 0, 20 + rng.normal(size=1100))
    days = pd.date_range("2020-01-01", periods=1100, name="day")
    table = pd.DataFrame({"growth": growth, "warmth": rng.normal(size=1100) - 8 * season}, days)
    report = rn.RobustReport(table, given="day")
    assert not report.episodes.sizes["episode"]
    assert report.cells.flagged.sum() <= 5
