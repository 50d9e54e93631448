import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import robust_nb as rn
from robust_nb.core.mixture import fit
from robust_nb.labelled import read
from robust_nb.pipeline.fit import fit as fit_table
from robust_nb.results.options import Options


@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize("attack", ["scatter", "clump"])
def test_the_report_finds_populations_and_rejects_junk(rng, attack, gaps):
    sample = rn.datasets.mixture(2000, 30, 3, 7, 0.1, attack)
    x = np.where(rng.uniform(size=sample.data.shape) < gaps, np.nan, sample.data)
    report = rn.RobustReport(x, n_clusters=3, progress=False)
    labels, honest = report.mixture.labels.values, sample.labels >= 0
    assert adjusted_rand_score(sample.labels[honest], labels[honest]) > 0.98
    assert (labels[~honest] == -1).mean() > 0.97
    assert np.array_equal(report.rejected, labels == -1)
    assert report.mean.values == pytest.approx(np.nanmean(x[honest], axis=0), abs=0.03)


def test_apply_and_a_saved_report_repeat_the_fit(tmp_path):
    x = rn.datasets.mixture(1000, 10, 2, 6, 0.1, "clump").data
    report = rn.RobustReport(x, n_clusters=2, progress=False)
    report.save(tmp_path / "fit.nc")
    for frozen in (report, rn.RobustReport.load(tmp_path / "fit.nc")):
        applied = frozen.apply(x)
        assert np.array_equal(applied.rejected, report.rejected)
        assert np.array_equal(applied.cluster, report.mixture.labels)


@pytest.mark.parametrize("units", [[1, 1000], [1, 1], [1e6, 1e-6]])
def test_unequal_units(rng, units):
    truth = np.repeat([0, 1], 300)
    x = (rng.standard_normal((600, 2)) + np.outer(truth, [8, 0])) * units
    labels = rn.RobustReport(x, n_clusters=2, progress=False).mixture.labels.values
    assert max((labels == truth).mean(), (labels == 1 - truth).mean()) >= 0.99


def test_skewed_populations_keep_their_rows(rng):
    x = rng.exponential(size=(2000, 10)) + 5 * (np.arange(2000) % 2)[:, None]
    assert rn.RobustReport(x, n_clusters=2, progress=False).rejected.mean() < 0.03


def test_a_contaminant_past_the_budget_is_not_rejected():
    x = rn.datasets.mixture(1000, 10, 2, 6, 0.11, "clump").data
    report = rn.RobustReport(x, n_clusters=3, max_contamination=0.1, progress=False)
    assert report.rejected.mean() <= 0.1
    assert report.mixture.weights.min() == pytest.approx(0.11, abs=0.005)


def test_failure_to_converge_is_a_warning_and_a_note(rng, monkeypatch):
    monkeypatch.setattr(fit, "MAX_STEPS", 2)
    monkeypatch.setattr(fit, "TOLERANCE", 1e-12)
    with pytest.warns(rn.RobustWarning, match="converge"):
        report = rn.RobustReport(rng.standard_normal((500, 2)), n_clusters=3, progress=False)
    assert any("converge" in note for note in report.notes)


def test_misplaced_decimals_do_not_take_the_component_of_a_close_species():
    table = rn.datasets.load_penguins().dropna(subset="body_mass_g")
    bad = np.arange(len(table)) % 28 == 10
    table.loc[bad, "flipper_length_mm"] /= 10
    labels = rn.RobustReport(table, n_clusters=3, progress=False).mixture.labels.values
    assert (labels[bad] == -1).all()
    assert adjusted_rand_score(table.species[~bad], labels[~bad]) > 0.9


def test_a_small_distant_component_is_kept_with_a_note(rng):
    x = rng.normal(size=(630, 3))
    x[300:600, 0] += 12
    x[600:, 1] += 20
    report = rn.RobustReport(x, n_clusters=3, progress=False)
    assert (report.mixture.labels[600:] == 2).mean() > 0.9
    assert any("kept as a population" in note for note in report.notes)


@pytest.mark.filterwarnings("error")
def test_units_too_far_apart_to_square(rng):
    x = rng.normal(size=(400, 3))
    x[200:] += 8
    report = rn.RobustReport(x * [1e100, 1e-100, 1], n_clusters=2, progress=False)
    assert adjusted_rand_score(np.arange(400) // 200, report.mixture.labels) > 0.98


def test_notes_name_the_contaminants_and_a_count_that_bic_prefers(rng):
    x = np.r_[rng.uniform(size=(900, 2)), 9 + 0.01 * rng.standard_normal((100, 2))]
    notes = " ".join(rn.RobustReport(x, n_clusters="auto", progress=False).notes)
    assert "1 contaminant group with 10.0%" in notes
    assert "BIC is lowest at" in notes


def test_a_note_says_when_rows_are_too_few_for_the_covariances(rng):
    x = rng.standard_normal((40, 30)) + 5 * (np.arange(40) % 2)[:, None]
    for kind in ("diag", "full"):
        report = rn.RobustReport(x, n_clusters=2, covariance_type=kind, progress=False)
        assert any("too few rows for" in note for note in report.notes) == (kind == "full")


def test_progress_can_cancel(rng):
    def cancel(progress):
        if (progress.stage, progress.round) == ("mixture", 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_table(read(rng.standard_normal((200, 3))), Options(n_clusters=2), cancel)


def test_dropping_a_cluster_leaves_the_others_as_they_are():
    table = rn.datasets.load_penguins().dropna(subset="body_mass_g").select_dtypes("float")
    report = rn.RobustReport(table, n_clusters=3, progress=False)
    before = report.mixture.labels.values
    after = report.refit(drop=table.index[before == 0], n_clusters=2).mixture.labels.values
    assert adjusted_rand_score(before, after) > 0.98


def test_heavy_tails_are_no_junk(rng):
    x = rng.lognormal(size=(300, 1)) * rng.standard_normal((300, 2))
    assert rn.RobustReport(x, n_clusters="auto", progress=False).rejected.mean() < 0.03


@pytest.mark.parametrize("junk", [120, 200])
@pytest.mark.parametrize("seed", range(6))
def test_scatter_around_two_close_populations_gets_no_component(seed, junk):
    rng, truth = np.random.default_rng(seed), np.repeat([0, 1], 300)
    x = rng.standard_normal((600, 10)) + 2.5 / np.sqrt(2) * np.eye(10)[truth]
    x = np.vstack([x, x.mean(axis=0) + 2 * rng.standard_normal((junk, 10))])
    labels = rn.RobustReport(x, n_clusters=2, progress=False).mixture.labels.values
    # At 2.5 deviations apart, the true model itself reaches 0.62.
    assert adjusted_rand_score(truth, labels[:600]) > 0.45
