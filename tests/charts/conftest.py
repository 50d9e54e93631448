import pytest

import robust_nb as rn
from tests.charts import inputs
from tests.dashboard.conftest import browser, lab  # noqa: F401  (fixtures)


@pytest.fixture(scope="session")
def table():
    return rn.RobustReport(inputs.table(), n_components=3)


@pytest.fixture(scope="session")
def spectra():
    return rn.RobustReport(inputs.spectra(), n_components=2)


@pytest.fixture(scope="session")
def grid():
    return rn.RobustReport(inputs.grid(), n_components=2)


@pytest.fixture(scope="session")
def mixture():
    return rn.RobustReport(inputs.populations(), n_clusters="auto", n_components=2)
