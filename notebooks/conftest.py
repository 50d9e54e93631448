"""How nbval runs the tutorials. Its options are in pyproject.toml."""

from functools import cache

import pytest

import robust_nb as rn
from notebooks.refresh import without_widgets

DOWNLOADS = {
    "03_genes_mirror_geography.ipynb": rn.datasets.load_europe,
    "04_gridded_field.ipynb": rn.datasets.load_sea_temperature,
}


def pytest_configure(config):
    # nbval would look for this file from the working folder.
    if name := config.option.nbval_sanitize_with:
        config.option.nbval_sanitize_with = config.rootpath / name


@cache
def why_unavailable(loader):
    try:
        loader()
    except rn.datasets.DataUnavailableError as error:
        return str(error)
    return None


def pytest_runtest_setup(item):
    """Skip a notebook whose data cannot be had, and compare only what a notebook stores."""
    if (loader := DOWNLOADS.get(item.path.name)) and (reason := why_unavailable(loader)):
        pytest.skip(reason)
    # Whether a fit shows a progress bar depends on the machine's speed.
    compare = item.compare_outputs
    item.compare_outputs = lambda new, stored: compare(without_widgets(new), stored)
