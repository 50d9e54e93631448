import importlib
import json
import pkgutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import robust_nb as rn
from robust_nb import core
from robust_nb.core.filter.cuts import Cut
from robust_nb.core.gaussian.shapes import Gaussian
from robust_nb.storage import schema as storage_schema
from robust_nb.storage.schema import CLASSES, FORMAT, MIGRATIONS
from tests.storage.inputs import fitted

FIXTURES = Path(__file__).parent / "fixtures"
each_format = pytest.mark.parametrize("version", range(1, FORMAT + 1))


def record(version):
    return json.loads((FIXTURES / f"format_{version}.json").read_text())


def descendants(cls):
    for child in cls.__subclasses__():
        yield child
        yield from descendants(child)


def test_every_cut_and_frame_can_be_saved():
    for package in (core,):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    found = [*descendants(Cut), *descendants(Gaussian)]
    assert {c for c in found if c.__module__.startswith("robust_nb.")} <= set(CLASSES.values())


def test_the_stored_fields_are_those_of_the_format():
    stored = {
        name: sorted(f.name.replace("gaussian", "frame") for f in fields(cls))
        for name, cls in CLASSES.items()
    }
    assert stored == record(FORMAT)["fields"], (
        "The saved format has changed. Raise FORMAT, add a step to MIGRATIONS in "
        "storage_schema.py, and run tests/storage/fixtures/write.py."
    )
    assert set(MIGRATIONS) == set(range(1, FORMAT))


@each_format
@pytest.mark.parametrize("name", ["table", "mixture"])
def test_reports_of_every_format_still_open_and_judge_alike(version, name):
    report = rn.RobustReport.load(FIXTURES / f"format_{version}_{name}.nc")
    expected = record(version)[name]
    assert report.mean.values.tolist() == expected["mean"]
    assert_allclose(report.covariance, expected["covariance"])
    assert np.flatnonzero(report.rejected).tolist() == expected["rejected"] == list(range(12))
    applied = report.apply(pd.DataFrame(expected["rows"]))
    for key, values in expected["applied"].items():
        assert_allclose(applied[key], values, rtol=1e-6)


@each_format
def test_the_fixtures_hold_their_labels_and_their_truth(version):
    table = rn.RobustReport.load(FIXTURES / f"format_{version}_table.nc")
    assert table.to_dataframe().loc["2020-01-02", "site"] == "south"
    assert_allclose(table.mean, [10, 20, 30], atol=0.3)
    with xr.open_dataset(FIXTURES / f"format_{version}_mixture.nc") as plain:
        assert_allclose(plain["mixture_means"], [[0, 0], [12, 0]], atol=0.4)


def test_a_migration_brings_an_older_file_up_to_date(tmp_path, monkeypatch):
    def step(name, stored):
        return name, stored | {"notes": ("migrated",)} if name == "result" else stored

    fitted("array")[1].save(tmp_path / "old.nc")
    monkeypatch.setattr(storage_schema, "FORMAT", FORMAT + 1)
    monkeypatch.setitem(MIGRATIONS, FORMAT, step)
    assert rn.RobustReport.load(tmp_path / "old.nc").notes == ("migrated",)


def test_only_registered_classes_are_built(tmp_path, monkeypatch):
    fitted("array")[1].save(tmp_path / "report.nc")
    monkeypatch.delitem(CLASSES, "scaler")
    with pytest.raises(ValueError, match="scaler"):
        rn.RobustReport.load(tmp_path / "report.nc")
