from types import SimpleNamespace

import numpy as np
import pytest

from robust_nb.core.filter.loop import run_filter
from robust_nb.core.rules.theorems import sphere
from robust_nb.core.rules.theorems.bounded import bounded_rules
from robust_nb.core.rules.theorems.polynomial import PolynomialRule
from robust_nb.core.rules.theorems.subgaussian import subgaussian_rules
from robust_nb.rows import as_rows
from tests.theorems.samples import ATTACKS, draw

RULES = {
    "subgaussian": lambda rows: subgaussian_rules(rows, 0.25, None),
    "bounded": lambda rows: bounded_rules(rows, 0.25, 1.0, np.random.default_rng(0)),
    "polynomial": lambda rows: [PolynomialRule(rows, 0.25, np.random.default_rng(0))],
}


def run(name, x, eligible=None):
    eligible = np.ones(len(x), bool) if eligible is None else eligible
    return run_filter(RULES[name](as_rows(x)), eligible, len(x) // 4)


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("attack", ATTACKS)
def test_frozen_cuts_reproduce_the_verdicts(name, attack):
    x = 1e6 + draw(attack, 2000, 10, 0.15)[0]
    outcome = run(name, x)
    seen = SimpleNamespace(filled=x)
    verdicts = np.any([cut.measure(seen) > cut.limit for cut in outcome.cuts.values()], axis=0)
    assert verdicts.sum() > 100
    np.testing.assert_array_equal(verdicts, ~outcome.kept)


@pytest.mark.parametrize("name", RULES)
def test_rows_that_are_not_kept_have_no_influence(name):
    x, _ = draw("near_cluster", 2000, 10)
    eligible = np.arange(2000) % 3 > 0
    spoiled = np.where(eligible[:, None], x, 1e100)
    np.testing.assert_array_equal(run(name, x, eligible).kept, run(name, spoiled, eligible).kept)


def test_the_gram_matrix_is_summed_once(monkeypatch):
    summed, add_up = [], sphere.Sphere._sum
    monkeypatch.setattr(
        sphere.Sphere, "_sum", lambda self, rows: summed.append(rows.sum()) or add_up(self, rows)
    )
    x, _ = draw("five_clusters", 4000, 20)
    x[:10] = 1e50
    outcome = run("subgaussian", x)
    assert len(outcome.cuts) > 2
    assert sum(summed) == len(x) + (~outcome.kept).sum() - 10


def test_subtracting_gross_rows_loses_no_digits():
    x, planted = draw(lambda rng, m, d: 1e9 * rng.standard_normal((m, d)), 500, 4)
    shared = sphere.Sphere(as_rows(x), 0.1, 1.0)
    shared.locate(np.ones(500, bool))
    shared.moments(np.ones(500, bool))
    np.testing.assert_allclose(
        shared.moments(~planted).covariance, np.cov(x[~planted].T), atol=1e-5
    )
