"""Properties that hold for every table."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robust_nb as rn

pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")
quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32 - 1)
each_seeded_model = pytest.mark.parametrize(
    "options", [{"model": "gaussian"}, {"model": "bounded"}], ids=lambda options: options["model"]
)


@st.composite
def messy_tables(draw):
    """Tables of any shape, with any mix of outliers, ties, copies, gaps and infinite cells."""
    rng = np.random.default_rng(draw(seeds))
    n, d = draw(st.sampled_from([2, 3, 5, 9, 40, 200])), draw(st.sampled_from([1, 2, 5, 30]))
    data = rng.standard_t(draw(st.sampled_from([1, 3, 100])), (n, d))
    bad = rng.random(n) < draw(st.sampled_from([0, 0.1, 0.4]))
    data[bad] = data[bad] * draw(st.sampled_from([0, 1, 50])) + draw(st.sampled_from([0, 8, 1e200]))
    for quirk in draw(st.sets(st.sampled_from(["round", "constant", "copy", "gaps", "inf"]))):
        if quirk == "round":
            data = np.round(data)
        elif quirk == "constant":
            data = np.c_[data, np.full(n, 0.1)]
        elif quirk == "copy":
            data = np.c_[data, 2 * data[:, 0]]
        else:
            data[2:][rng.random(data[2:].shape) < (0.1 if quirk == "gaps" else 0.005)] = (
                np.nan if quirk == "gaps" else np.inf
            )
    return data


@settings(quick, max_examples=80)
@given(messy_tables(), st.sampled_from([0.02, 0.25, 0.49]))
def test_a_report_is_consistent_with_itself(data, budget):
    before = data.copy()
    report = rn.RobustReport(data, max_contamination=budget)
    np.testing.assert_array_equal(data, before)
    rejected, score = report.rejected.values, report.score.values
    infinite, blank = np.isinf(data).any(axis=1), np.isnan(score)
    assert (rejected & ~infinite).sum() <= budget * len(data)
    np.testing.assert_array_equal(rejected, score > 1)
    # A row goes unscored exactly if it has nothing but gaps and missing-value codes.
    preparation, unread = report._result.model.preparation, np.isnan(data)
    unread[:, preparation.used] |= preparation.codes.cells(preparation.select(data))
    np.testing.assert_array_equal(blank, unread.all(axis=1))
    assert blank[np.isnan(data).all(axis=1)].all()
    assert (np.isnan(data) | report.cells.flagged.values)[blank].all()
    assert report.groups["size"].sum() == rejected.sum()
    assert report.trace.removed.sum() == (rejected & ~infinite).sum()
    assert np.isfinite(report.mean).all()
    again = report.apply(data)
    # A bad cell that the fit had to tolerate may reject a new row.
    tolerated = ~rejected & (report.cells.flagged.values & ~unread).any(axis=1)
    np.testing.assert_array_equal(again.rejected[~tolerated], rejected[~tolerated])
    if not tolerated.any():
        np.testing.assert_allclose(again.score, score, rtol=1e-9)
        np.testing.assert_allclose(again.pca_scores, report.pca.scores, rtol=1e-9)
    if not blank[-1]:
        parts = report.explain(position=-1).contribution
        np.testing.assert_allclose(parts.sum(), report.distance[-1] ** 2, rtol=1e-4, atol=1e-9)


def heavy_tails():
    """Rows on which the seeded models must cut, so that their random choices matter."""
    return np.random.default_rng(0).standard_t(3, (600, 5))


@each_seeded_model
def test_one_seed_gives_one_result(options):
    first, again, other = (
        rn.RobustReport(heavy_tails(), random_state=seed, **options) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first.score, again.score)
    np.testing.assert_array_equal(first.pca.components, again.pca.components)
    assert not first.score.equals(other.score)


@quick
@given(messy_tables(), seeds)
def test_the_default_fit_does_not_depend_on_its_seed(data, seed):
    first, second = rn.RobustReport(data), rn.RobustReport(data, random_state=seed)
    np.testing.assert_array_equal(first.score, second.score)


@quick
@given(st.sampled_from(["near_cluster", "both_sides", "inflated", "paper_spiked", "clean"]), seeds)
def test_units_and_order_of_columns_do_not_change_verdicts(attack, seed):
    rng = np.random.default_rng(seed)
    data = rn.datasets.draw(attack, 1000, 8, 0.1, random_state=seed).data
    data = np.c_[data, rng.integers(0, 3, 1000)]
    units = 10.0 ** rng.integers(-150, 150, 9)
    # The origin does matter: a decimal point slips about zero. So can a sign, to a marginal group,
    # since it moves the starts of the search.
    changed = (data * units)[:, rng.permutation(9)]
    first, second = rn.RobustReport(data), rn.RobustReport(changed)
    np.testing.assert_array_equal(first.rejected, second.rejected)
    np.testing.assert_allclose(first.distance, second.distance, rtol=1e-6)


def test_a_fit_changes_no_global_state():
    state, errors = np.random.get_state()[1].copy(), np.geterr()  # noqa: NPY002
    rn.RobustReport(rn.datasets.draw("gross", 300, 5, 0.1).data)
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    assert np.geterr() == errors


@quick
@given(messy_tables(), seeds)
def test_the_order_of_rows_and_columns_changes_no_verdict(data, seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(len(data)), rng.permutation(data.shape[1])
    shuffled = rn.RobustReport(data[rows][:, columns])
    np.testing.assert_array_equal(shuffled.rejected, rn.RobustReport(data).rejected[rows])


@quick
@given(messy_tables(), st.sampled_from(["auto", "repair"]))
def test_clean_blanks_only_flagged_cells_and_all_that_repair_would_replace(data, cells):
    report = rn.RobustReport(data, cells=cells)
    kept, blank = ~report.rejected.values, np.isnan(report.clean())
    assert (report.cells.flagged.values | np.isnan(data))[kept][blank].all()
    assert blank[(report.repair() != data)[kept]].all()


def test_no_seed_is_a_fresh_seed_that_a_refit_keeps():
    # This model's search starts from random directions, which its trace records.
    first, second = (
        rn.RobustReport(heavy_tails(), model="gaussian", random_state=None) for _ in range(2)
    )
    assert first.refit().trace.equals(first.trace)
    assert second._result.options.random_state != first._result.options.random_state
    clean = np.random.default_rng(0).normal(size=(200, 8))
    found = rn.filter_mean(clean, 0.1, model="bounded", random_state=None)
    np.testing.assert_allclose(found.mean, 0, atol=0.5)
