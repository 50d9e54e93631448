"""The baseline recovers a known centre and spread."""

import numpy as np
import pytest

from robust_nb.core.prepare.baseline import fit_baseline
from robust_nb.core.prepare.baseline.dependence import explained

YEAR = 365.2425


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fitted(values, *columns, kinds):
    context = np.column_stack(columns).astype(float)
    baseline = fit_baseline(values[:, None], context, kinds)
    return baseline, *(side[:, 0] for side in baseline.at(context))


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def test_small_levels_borrow_their_spread(rng):
    level = np.r_[np.repeat([0, 1], 300), np.repeat(np.arange(2, 22), 3)]
    truth, sizes = rng.normal(0, 20, 22)[level], np.where(level == 1, 2.0, 1.0)
    _, centre, spread = fitted(rng.normal(truth, sizes), level, kinds=["level"])
    assert rms(centre - truth) < 0.3
    np.testing.assert_allclose(spread[[0, 300]], [1, 2], rtol=0.15)
    # Three rows alone would give a deviation under 0.4 about one time in seven.
    assert spread[600:].min() > 0.4


def test_an_unseen_level_is_as_wide_as_the_levels_differ(rng):
    level = np.arange(600) % 20
    values = rng.normal(rng.normal(0, 10, 20)[level])
    centre, spread = fitted(values, level, kinds=["level"])[0].at(np.array([[-1.0], [np.nan]]))
    assert np.abs(centre).max() < 6
    assert ((spread > 8) & (spread < 25)).all()


def test_a_curve_and_its_spread_despite_a_local_third_of_bad_rows(rng):
    load = rng.uniform(0, 10, 1500)
    truth, sizes = 100 / (1 + np.exp(5 - load)), 0.5 + load / 4
    bad = (load > 7) & (rng.random(1500) < 0.3)
    _, centre, spread = fitted(np.where(bad, 30, rng.normal(truth, sizes)), load, kinds=["number"])
    assert rms((centre - truth) / sizes) < 0.15
    assert rms(np.log(spread / sizes)) < 0.12


def test_trend_and_cycles_on_uneven_times(rng):
    days = rng.uniform(0, 1500, 2000)
    truth = days / 100 + 4 * np.sin(2 * np.pi * days) + 6 * np.cos(2 * np.pi * days / YEAR)
    baseline, centre, _ = fitted(rng.normal(truth), days, kinds=["time"])
    assert rms(centre - truth) < 0.2
    assert [baseline.shaped_by(0, period)[0] for period in (0, 1, 7, YEAR)] == [1, 1, 0, 1]


def test_noise_has_no_shape(rng):
    baseline, centre, _ = fitted(rng.normal(size=1000), np.arange(1000), kinds=["time"])
    assert np.ptp(centre) == 0
    assert not baseline.shaped_by(0, 7).any()


@pytest.mark.parametrize("run", [slice(0, 80), slice(400, 520), slice(900, 1000)])
def test_a_run_does_not_bend_it(rng, run):
    days = np.arange(1000)
    truth = days / 50 + 5 * np.sin(2 * np.pi * days / YEAR)
    values = rng.normal(truth)
    values[run] += 8
    _, centre, spread = fitted(values, days, kinds=["time"])
    assert np.abs(centre - truth).max() < 1
    assert spread.max() < 1.3


@pytest.mark.parametrize(
    "shape",
    [lambda days: 0.3 * np.maximum(days - 950, 0), lambda days: 10.0 * (days % YEAR // 60 == 3)],
    ids=["late rise", "closed each summer"],
)
def test_honest_bends_are_followed(rng, shape):
    days = np.arange(1096)
    values = rng.normal(shape(days))
    _, centre, spread = fitted(values, days, kinds=["time"])
    assert np.mean(np.abs(values - centre) > 4 * spread) < 0.01
    assert np.median(spread) < 1.3


def test_a_few_remote_rows_do_not_place_the_curve(rng):
    load = np.r_[rng.normal(size=200), np.full(10, 7.0)]
    _, centre, _ = fitted(rng.normal(5 * load * (load < 7)), load, kinds=["number"])
    assert centre[-1] == pytest.approx(35, abs=3)


def test_a_trend_goes_on_beyond_its_range(rng):
    days = np.arange(300)
    baseline = fitted(rng.normal(days / 10), days, kinds=["time"])[0]
    later = np.array([[150.0], [330.0], [3000.0]])
    centre, spread = baseline.at(later)
    assert (np.abs(centre - later / 10) < 2 * spread).all()
    assert spread[1] < 1.5 < spread[2]
    assert baseline.extrapolates(later)[:, 0].tolist() == [False, True, True]


def test_the_order_of_rows_and_features_does_not_matter(rng):
    context = np.c_[rng.integers(0, 3, 300), rng.integers(0, 100, 300)].astype(float)
    values = rng.normal(context @ rng.normal(size=(2, 3)))
    order, kinds = rng.permutation(300), ["level", "time"]
    one = fit_baseline(values, context, kinds).at(context)
    other = fit_baseline(values[order, ::-1], context[order], kinds).at(context)
    np.testing.assert_allclose(one, np.array(other)[..., ::-1], atol=1e-8)


def test_strong_dependence_is_told_from_none(rng):
    days, noise = np.arange(1000.0), rng.normal(size=(1000, 4))
    weekly = noise + 4 * (days % 7 > 4)[:, None]
    assert explained(weekly / weekly.std(), days, "time", YEAR) == pytest.approx(0.77, abs=0.05)
    assert explained(noise, days, "time", YEAR) == 0
    assert explained(noise, days // 2, "level", YEAR) == 0
