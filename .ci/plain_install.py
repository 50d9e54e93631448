"""Check that an install with no extras fits, draws, saves and loads, and names missing extras."""

from collections.abc import Callable
from pathlib import Path

import robust_nb as rn


def assert_names(extra: str, call: Callable[[], object]) -> None:
    """Check that a call fails for want of an extra, and says which."""
    try:
        call()
    except ImportError as error:
        assert f"[{extra}]" in str(error), error
    else:
        raise AssertionError(f"The {extra} extra is installed, so this check shows nothing.")


sample = rn.datasets.draw("far_cluster", 500, 10, 0.1)
report = rn.RobustReport(sample.data)
assert (report.rejected.values == sample.planted).all()
report.plot.pca().save("pca.png")
assert Path("pca.png").read_bytes().startswith(b"\x89PNG")
report.dashboard()
report.to_html("report.html")
report.save("report.nc")
assert rn.RobustReport.load("report.nc").score.equals(report.score)
assert_names("sklearn", lambda: rn.estimators.RobustPCA)
assert_names("notebooks", rn.datasets.load_penguins)
