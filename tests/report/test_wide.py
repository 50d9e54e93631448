"""Tables with more features than rows."""

import numpy as np
import pytest

import robust_nb as rn
from robust_nb.core.density.density import Density
from robust_nb.core.density.low_rank import LowRankShape
from robust_nb.core.density.shortlist import Shortlist
from robust_nb.core.density.wide import low_rank_shapes
from robust_nb.core.gaussian.gram import Gram, unit_axes
from robust_nb.core.mistakes.bulk import MOST_COMPARED, mended
from robust_nb.core.prepare.alike import shared_skew
from robust_nb.core.prepare.repeats import NO_REPEATS
from robust_nb.core.prepare.transforms import Transforms
from robust_nb.core.robust_scale import sorted_columns
from robust_nb.pipeline import preparing


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def spectra(rng, count, width=200):
    """Two shapes that vanish at the ends, where the channels hold only noise."""
    shapes = np.sin(np.outer([1, 3], np.linspace(0, np.pi, width)))
    signal = rng.normal(size=(count, 2)) * [3, 2] @ shapes
    return signal + 0.05 * rng.normal(size=signal.shape), signal


@pytest.mark.parametrize("offset", [0, 1e7])
@pytest.mark.parametrize("shape", [(30, 3_000), (30, 16)])
def test_one_gram_matrix_gives_the_pca_of_any_rows(shape, offset, rng):
    rows, stretch = offset + rng.normal(size=shape), rng.uniform(1, 3, shape[1])
    rows[0], chosen = 1e30, np.arange(5, 30)
    gram, centred = Gram(rows, stretch), rows[chosen] - rows[chosen].mean(axis=0)
    left, sizes, axes = np.linalg.svd(centred * stretch, full_matrices=False)
    sums, scores = gram.spectrum(chosen)
    found = gram.regression(chosen, scores[:, :4])
    assert np.allclose(sums[:4], sizes[:4] ** 2)
    assert np.allclose(
        found.left, np.sum((centred - left[:, :4] @ left[:, :4].T @ centred) ** 2, 0)
    )
    cosines = axes[:4] @ unit_axes(found.loadings * stretch[:, None], sums[:4])
    assert np.allclose(np.abs(cosines), np.eye(4), atol=1e-6)


@pytest.mark.parametrize("gross", [0, 1e5])
def test_a_shortlist_predicts_as_the_whole_row_does(gross, rng):
    shapes = [
        LowRankShape(rng.normal(size=90), rng.normal(size=(90, rank)), rng.uniform(0.1, 2, 90))
        for rank in (2, 3)
    ]
    density, everyone = Density(tuple(shapes), np.zeros(1), 5.0, 1.0), np.arange(7)
    rows = np.where(rng.random((7, 90)) < 0.2, np.nan, rng.normal(size=(7, 90)))
    rows[1, 5], rows[1, 6] = gross, 15
    listed = Shortlist.of(density, rows, everyone, 10)
    cells, aside = (everyone[:, None], listed.features), rng.random((7, 10)) < 0.3
    assert 6 in listed.features[1]
    aside[1] = listed.features[1] == 5
    rows[cells] = np.where(aside, np.nan, rows[cells])
    short, whole = listed.condition(everyone, aside, 90), density.condition(rows, everyone)
    assert np.allclose([short.squares, short.log_dets], [whole.squares, whole.log_dets])
    assert np.allclose(short.excess[0], whole.excess[0][cells])
    assert np.allclose(short.stiffness[0], whole.stiffness[0][cells])


def test_a_sample_that_is_not_copied_gives_the_same_report(monkeypatch, rng):
    rows = 20 + spectra(rng, 56, 500)[0]
    rows[3, 100] *= 10
    rows[5, 7], rows[:, 9] = np.nan, np.nan
    usual = rn.RobustReport(rows)
    monkeypatch.setattr(preparing, "LEAN_CELLS", 0)
    lean = rn.RobustReport(rows)
    assert lean.to_dataframe().equals(usual.to_dataframe())
    assert np.isclose(lean.repair()[3, 100], rows[3, 100] / 10)


def test_channels_of_mere_noise_cost_no_honest_spectrum(rng):
    rows = spectra(rng, 256)[0]
    report = rn.RobustReport(rows[:56])
    assert not report.rejected.any()
    assert report.apply(rows[56:])["rejected"].mean() <= 0.02


def test_a_gap_is_not_filled_with_its_first_guess(rng):
    rows, signal = spectra(rng, 56)
    row, scale = np.abs(signal[:, 63]).argmax(), rows.std(axis=0)
    rows[row, 60:66] = np.nan
    shape = low_rank_shapes(rows / scale, np.ones(56, dtype=bool), np.zeros(200), 4)[-1]
    expected = -shape.condition(rows / scale).excess[0] * scale
    assert np.abs(expected - signal)[row, 60:66].max() < 0.1


def test_lognormal_features_all_get_one_scale(rng):
    logs = rng.normal(size=(260, 3)) @ rng.normal(size=(3, 800)) + rng.normal(size=(260, 800))
    rows = np.exp(logs / 2)
    report = rn.RobustReport(rows[:60])
    assert report.rejected.sum() <= 1
    assert report.apply(rows[60:])["rejected"].mean() <= 0.03


def test_a_skew_that_logarithms_would_keep_is_not_shared(rng):
    rows = 1_000 + np.exp(rng.normal(size=(40, 600)) / 2)
    ordered = sorted_columns(rows)
    skew = np.where(np.arange(600) < 200, 0.5, 0)
    assert not shared_skew(skew, ordered, Transforms.none(600))[1].any()
    assert shared_skew(skew, ordered - 1_000, Transforms.none(600))[1].all()


@pytest.mark.parametrize("spread", [1 / 3, 1 / 2])
def test_small_counts_are_no_mistakes(spread, rng):
    logs = spread * rng.normal(size=(200, 4_000))
    logs += rng.normal(size=(200, 1)) * rng.normal(size=4_000) / 3
    rows = rng.poisson(np.exp(logs + rng.normal(3, 1.5, 4_000)))
    report = rn.RobustReport(rows[:100])
    assert report.rejected.mean() <= 0.03
    assert report.apply(rows[100:])["rejected"].mean() <= 0.03


def test_real_spectra_get_expectations_near_their_readings():
    coffee = rn.datasets.load_coffee()
    brazil, vietnam = (np.flatnonzero(coffee["origin"] == name) for name in ("Brasil", "Vietnam"))
    batch = coffee[[*brazil, *vietnam[:4]]]
    report = rn.RobustReport(batch)
    assert list(np.flatnonzero(report.rejected)) == [20, 21, 22, 23]
    errors = np.abs(report.cells.expected - batch).values
    # The readings run from 0 to 1.1.
    assert errors[:20].max() < 0.05 and errors.max() < 0.3 and report.cells.expected.min() > 0


def test_many_like_mistakes_are_undone_in_any_column_of_a_very_wide_table(rng):
    # Near 20 °C, a reading in °F would also fit as one in feet.
    truth = 10 + rng.normal(size=(80, 1)) + rng.normal(size=(80, 3 * MOST_COMPARED))
    rows = truth.copy()
    rows[:12, 1234] = 32 + 1.8 * truth[:12, 1234]
    found = mended(rows, NO_REPEATS, np.zeros(80, np.intp), np.zeros(rows.shape[1], dtype=bool))
    assert np.allclose(found, truth)


def test_few_rows_show_a_bad_cell_though_each_columns_noise_is_in_doubt():
    caught, lost = [], []
    for seed in range(8):
        rows = np.random.default_rng(seed).normal(size=(65, 100))
        rows[45:, 0] += 10
        rejected = rn.RobustReport(rows[:25]).apply(rows[25:]).rejected.values
        caught.append(rejected[20:].mean())
        lost.append(rejected[:20].mean())
    assert np.mean(caught) > 0.5
    assert np.mean(lost) < 0.01


def test_a_column_that_is_narrow_by_chance_costs_few_rows_nothing():
    tables = (np.random.default_rng(seed).uniform(size=(14, 30)) for seed in range(15))
    assert np.mean([rn.RobustReport(rows).rejected.mean() for rows in tables]) < 0.015
