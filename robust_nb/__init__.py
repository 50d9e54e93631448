"""Robust statistics in high dimensions, for notebooks. Start with `RobustReport`."""

import importlib
from typing import TYPE_CHECKING, Any

from robust_nb import _accessor  # noqa: F401  (registers `.robust` on xarray objects)
from robust_nb._support import RobustWarning

if TYPE_CHECKING:
    from robust_nb import baselines, datasets, estimators, mixtures
    from robust_nb.charts.picture import pictured
    from robust_nb.charts.plots import Plots
    from robust_nb.comparison import Comparison, compare
    from robust_nb.core.progress import Progress
    from robust_nb.dashboard import Dashboard
    from robust_nb.filters import (
        CovarianceResult,
        FilterResult,
        MeanResult,
        filter_covariance,
        filter_mean,
        naive_prune,
    )
    from robust_nb.report import RobustReport
    from robust_nb.results.pca import PcaResult
    from robust_nb.results.views import MixtureResult

__version__ = "0.2.0"
__all__ = [
    "Comparison",
    "CovarianceResult",
    "Dashboard",
    "FilterResult",
    "MeanResult",
    "MixtureResult",
    "PcaResult",
    "Plots",
    "Progress",
    "RobustReport",
    "RobustWarning",
    "baselines",
    "compare",
    "datasets",
    "estimators",
    "filter_covariance",
    "filter_mean",
    "mixtures",
    "naive_prune",
    "pictured",
]

# Loaded on first use: SciPy alone takes a third of a second to import.
_HOMES = {
    "Comparison": "comparison",
    "CovarianceResult": "filters",
    "Dashboard": "dashboard",
    "FilterResult": "filters",
    "MeanResult": "filters",
    "MixtureResult": "results.views",
    "PcaResult": "results.pca",
    "Plots": "charts.plots",
    "Progress": "core.progress",
    "RobustReport": "report",
    "compare": "comparison",
    "filter_covariance": "filters",
    "filter_mean": "filters",
    "naive_prune": "filters",
    "pictured": "charts.picture",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
