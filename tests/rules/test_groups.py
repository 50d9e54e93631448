"""Valleys, and the search for the groups beyond them."""

import numpy as np
import pytest

import robust_nb as rn
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.scouting import scout
from robust_nb.core.rules.auto.valleys import find_valleys


def valley(values):
    ordered = np.sort(values)
    found = find_valleys(ordered[None, len(ordered) // 2 :], len(ordered), 10)
    return found.strength[0], found.cut(0)


def groups_in(rows, rng):
    pilot = Pilot(rows, rows, np.zeros((2, rows.shape[1])), len(rows), rng)
    return scout(pilot, np.ones(len(rows), dtype=bool), True, lambda: None).groups


def test_a_valley_is_cut_between_the_body_and_the_group(rng):
    strength, cut = valley(np.r_[rng.normal(size=900), rng.normal(8, 1, 100)])
    assert strength > 1
    assert 3 < cut < 5.5


@pytest.mark.parametrize("law", ["normal", "uniform", "exponential", "standard_cauchy"])
def test_a_density_that_only_falls_has_no_valley(law, rng):
    assert max(valley(getattr(rng, law)(size=2000))[0] for _ in range(20)) < 1


def test_a_shallow_dip_is_no_valley(rng):
    assert valley(np.r_[rng.normal(size=18_000), rng.normal(3.7, 1, 2000)])[0] < 1


@pytest.mark.parametrize(("shift", "spread"), [(7, 1), (5, 0.1), (0, 0.05), (0, 3)])
def test_shifted_tight_central_and_inflated_groups_are_found(shift, spread, rng):
    rows = rng.normal(size=(2000, 30))
    rows[:200] = spread * rows[:200] + shift / np.sqrt(30)
    report = rn.RobustReport(rows)
    assert report.rejected[:200].mean() > 0.97
    assert report.rejected[200:].mean() < 0.005


def test_the_most_separated_group_comes_first(rng):
    rows = rng.normal(size=(1000, 10))
    rows[:120, 0] += 7
    rows[120:200, 1] += 12
    first, second = groups_in(rows, rng)
    assert first.members[120:200].all()
    assert second.members[:120].mean() > 0.97


@pytest.mark.parametrize("shape", [(60, 25), (300, 100), (1000, 5)])
def test_a_search_among_gaussian_rows_finds_nothing(shape, rng):
    assert not any(groups_in(rng.normal(size=shape), rng) for _ in range(3))


def test_the_levels_of_a_discrete_column_are_no_groups(rng):
    assert not groups_in(np.c_[rng.random(1000) < 0.2, rng.normal(size=(1000, 3))], rng)


def test_a_tight_fifth_is_found_among_few_heavy_tailed_rows(rng):
    rows = rng.normal(size=(300, 300)) / np.sqrt(rng.chisquare(3, (300, 1)) / 3)
    rows[:60] = rng.normal(size=300) + 0.3 * rng.normal(size=(60, 300))
    rejected = rn.RobustReport(rows).rejected.values
    assert rejected[:60].all()
    assert rejected[60:].sum() <= 5


def test_a_cut_follows_a_group_that_trails_towards_the_body():
    sample = rn.datasets.draw("paper_spiked", 10_000, 50, 0.2)
    report = rn.RobustReport(sample.data)
    assert report.rejected.values[sample.planted].mean() > 0.95


def test_a_small_table_needs_less_evidence_for_its_group(rng):
    caught = []
    for _ in range(10):
        rows = rng.normal(size=(100, 3))
        rows[:10] = 0.5 * rows[:10] + 5 / np.sqrt(3)
        caught.append(rn.RobustReport(rows).rejected[:10].all().item())
    assert sum(caught) >= 7


def test_with_few_rows_a_group_is_found_in_the_leading_components(rng):
    rows = rng.normal(size=(300, 100))
    rows[:45] += 0.8
    np.testing.assert_array_equal(rn.RobustReport(rows).rejected, np.arange(300) < 45)


def test_a_full_tail_leads_to_a_group_whose_valley_no_direction_shows():
    sample = rn.datasets.draw("paper_spiked", 10_000, 50, 0.2, random_state=2)
    assert rn.RobustReport(sample.data).rejected.values[sample.planted].mean() > 0.9


def test_a_shifted_group_is_cut_by_a_plane(rng):
    for _ in range(8):
        rows = rng.normal(size=(1000, 10))
        rows[:100, 0] += 8
        [group] = groups_in(rows, rng)
        assert group.cut.across == 0
