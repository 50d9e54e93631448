"""The findings in plain words say what was planted."""

import re
from dataclasses import replace

import numpy as np
import pytest

import robust_nb as rn
from robust_nb.charts.kit import safe
from robust_nb.charts.kit.findings import findings
from robust_nb.core.filter.reasons import Reason
from tests.charts import inputs


def test_a_planted_group_is_counted_and_its_pull_on_the_estimates_is_told(table):
    said = findings(table._result)
    assert said.headline == "20 of 400 rows (5.0%) were rejected."
    assert said.found[0].startswith("20 rows")
    assert "moves the mean of" in said.moved[0] and "4 other means" in said.moved[0]
    assert "correlation" in said.moved[1]


@pytest.mark.parametrize("reason", list(Reason))
def test_every_reason_makes_a_sentence(table, reason):
    result = replace(
        table._result, groups=[replace(g, reason=reason) for g in table._result.groups]
    )
    assert re.match(r"20 rows (form|have|are|lie in|were dropped) ", findings(result).found[0])


def test_a_clean_table_has_nothing_to_tell():
    said = findings(rn.RobustReport(inputs.table(bad=0))._result)
    assert (said.headline, said.found, said.moved) == ("All 400 rows were kept.", (), ())


@pytest.mark.parametrize(
    ("numbers", "written"),
    [
        ((1.0, -2e-15), ("1", "0")),
        ((3e-15, 1e-15), ("3e-15", "1e-15")),
        ((5.0, 12.345), ("5", "12.3")),
        ((1013.21, 1013.27), ("1013.21", "1013.27")),
    ],
)
def test_two_numbers_get_the_digits_that_tell_them_apart(numbers, written):
    assert safe.apart(*np.array(numbers)) == written
