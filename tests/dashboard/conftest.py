import os

import pytest

from tests.dashboard import lab as harness


@pytest.fixture(scope="module")
def browser():
    if harness.EXECUTABLE is None:
        reason = f"Browser tests need {harness.BROWSER} on PATH"
        if os.environ.get("ROBUST_NB_REQUIRE_BROWSER"):
            pytest.fail(f"{reason}, and ROBUST_NB_REQUIRE_BROWSER is set")
        pytest.skip(reason)
    with harness.launch() as browser:
        yield browser


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with harness.jupyterlab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab
