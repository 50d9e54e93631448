"""Kinds of table that analysts bring, each with its right result."""

import numpy as np
import pandas as pd
import pytest

import robust_nb as rn


def linked(rng, n, d, correlation):
    """Standard normal columns that share one factor."""
    shared = np.sqrt(correlation) * rng.normal(size=(n, 1))
    return shared + np.sqrt(1 - correlation) * rng.normal(size=(n, d))


def check(data, bad=0, lost=0.01, **options):
    """The first `bad` rows go, and at most the share `lost` of the others."""
    report = rn.RobustReport(data, **options)
    assert report.rejected[:bad].all()
    assert report.rejected[bad:].mean() <= lost
    return report


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


def test_the_rich_are_honest_but_an_amount_in_thousands_is_not(rng):
    money = np.exp(10 + 1.4 * linked(rng, 1000, 4, 0.85))
    money[:5, 1] /= 1000
    report = check(money, 5)
    assert report.cells.flagged[:5, 1].all()


def test_half_the_detection_limit_is_a_value(rng):
    found = np.exp(linked(rng, 400, 6, 0.5))
    limits = np.diag(np.quantile(found, np.linspace(0.1, 0.35, 6), axis=0))
    written = np.where(found < limits, limits / 2, found)
    report = check(written)
    np.testing.assert_allclose(report.mean, report.clean().mean(axis=0))
    assert any("share one value" in note for note in report.notes)


def test_the_zeros_of_the_night_are_no_group(rng):
    sun = np.where(np.arange(1440) % 24 < 5, 0, rng.normal(600, 90, 1440))
    check(np.c_[sun, sun[:, None] * rng.normal(5, 0.2, (1440, 2)), rng.normal(15, 4, 1440)])


def test_rounded_shares_need_not_add_up_exactly(rng):
    shares = np.round(100 * rng.dirichlet([30, 20, 15], 600), 2)
    shares[:3, 0] += 5
    check(shares, 3)


def test_a_cent_of_rounding_is_no_error(rng):
    parts = rng.normal([500, 60], [90, 12], (800, 2)).round(2)
    total = parts.sum(axis=1) + rng.choice([0, 0.01, -0.01], 800, p=[0.9, 0.05, 0.05])
    total[:3] += 10
    check(np.c_[parts, total].round(2), 3)


@pytest.mark.parametrize(("unit", "turn"), [("degrees", 360), ("radians", 2 * np.pi)])
def test_bearings_wrap_around_north(unit, turn, rng):
    bearing = rng.normal(5, 16, 800) % 360
    bearing[:4] = 185
    table = pd.DataFrame({"bearing": bearing * turn / 360, "air": rng.normal(9, 3, 800)})
    report = check(table, 4, transform={"bearing": unit})
    assert report.mean[0] * 360 / turn == pytest.approx(5, abs=2)
    assert ((report.cells.expected[:, 0] >= 0) & (report.cells.expected[:, 0] < turn)).all()


def test_a_gap_beside_a_constant_is_no_reason_to_reject(rng):
    rows = np.c_[rng.normal(size=(500, 1)) * [1, 2], np.full(500, 7.3)]
    rows[::20, 0] = np.nan
    check(rows, lost=0)
