import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import robust_nb as rn
from tests.storage.fixtures.write import results, table

FIXTURES = Path(__file__).parent / "fixtures"
FILES = sorted(FIXTURES.glob("format_*/*.nc"))

pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")


def assert_as_recorded(report, record):
    found = results(report, table(record["new"]))
    for name in record.keys() - {"values", "new"}:
        if record[name].dtype.kind == "f":
            # An orthogonal distance near zero is the root of a difference of squares.
            slack = 1e-4 if name == "apply.orthogonal_distance" else 1e-9
            assert_allclose(found[name], record[name], 1e-6, slack, err_msg=name)
        else:
            assert_array_equal(found[name], record[name], err_msg=name)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_file_of_any_format_gives_the_results_and_verdicts_that_it_gave(path):
    record = dict(np.load(path.with_suffix(".npz")))
    assert 0 < record["apply.rejected"].sum() < len(record["new"])
    data = table(record["values"])
    report = rn.RobustReport.load(path, data)
    assert_as_recorded(report, record)
    assert report.clean().index.equals(data.index[~record["rejected"]])
    assert report.to_dataframe()["site"].tolist() == data["site"].tolist()
    worst = int(np.nanargmax(np.where(record["score"] < 1e6, record["score"], 0)))
    contribution = report.explain(position=worst)["contribution"]
    assert_allclose(contribution.sum(), record["distance"][worst] ** 2, 1e-6)


@pytest.mark.parametrize("name", ["mixture", "subgaussian", "wide"])
def test_a_converted_report_saves_again(name, tmp_path):
    record = dict(np.load(FIXTURES / "format_1" / f"{name}.npz"))
    rn.RobustReport.load(FIXTURES / "format_1" / f"{name}.nc").save(tmp_path / "again.nc")
    assert_as_recorded(rn.RobustReport.load(tmp_path / "again.nc"), record)


@pytest.mark.parametrize("name", ["gaps", "wide", "central", "subgaussian"])
def test_a_converted_report_gives_its_own_rows_the_reasons_that_they_had(name):
    report = rn.RobustReport.load(FIXTURES / "format_1" / f"{name}.nc")
    applied = report.apply(table(np.load(FIXTURES / "format_1" / f"{name}.npz")["values"]))
    rejected = applied["rejected"].to_numpy() & report.rejected.to_numpy()
    assert rejected.any()
    assert_array_equal(applied["reason"][rejected], report.to_dataframe()["reason"][rejected])


def test_the_files_of_format_1_hold_all_26_classes_that_it_stored():
    found = set()
    for path in FIXTURES.glob("format_1/*.nc"):
        with h5py.File(path) as file:
            document = file["robust_nb/document"][...].tobytes()
        json.loads(document, object_hook=lambda node: found.add(node.get("class")))
    assert len(found - {None}) == 26
