"""A result's mixture under the user's labels, and what all such views share."""

from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from robust_nb.labelled import FEATURE, FEATURE_OTHER, SAMPLE, Layout
from robust_nb.labelled.wording import counted
from robust_nb.results.result import Clusters

Labelled = xr.DataArray | xr.Dataset


def frozen(values: Any) -> Any:
    """Give a read-only view, so that no edit of a returned array can change a report."""
    if not isinstance(values, np.ndarray):
        return values
    view = values.view()
    view.flags.writeable = False
    return view


class MixtureResult:
    """The populations among the kept samples. Get one from `RobustReport.mixture`.

    Attributes
    ----------
    labels : DataArray
        Each sample's cluster; -1 if it is rejected or wholly missing.
    probabilities : DataArray
        Over samples and ``cluster``, given that the sample belongs to one.
    weights, means, covariances : DataArray
        In the data's units. Covariances are full matrices whatever their type.
    covariance_type : str
    criterion : DataArray
        The BIC of each number of clusters that was tried; lower is better.
    """

    def __init__(self, clusters: Clusters, layout: Layout) -> None:
        def wrap(name: str, *dims: Any, units: bool = False) -> xr.DataArray:
            return layout.wrap(frozen(getattr(clusters, name)), dims, name, units)

        self.labels = wrap("labels", SAMPLE)
        self.probabilities = wrap("probabilities", SAMPLE, "cluster")
        self.weights = wrap("weights", "cluster")
        self.means = layout.wrap_own(frozen(clusters.means), ("cluster", FEATURE), "means", True)
        self.covariances = wrap("covariances", "cluster", FEATURE, FEATURE_OTHER, units=True)
        self.covariance_type = clusters.covariance_type
        self.criterion = xr.DataArray(
            frozen(clusters.criterion), {"n_clusters": clusters.tried}, name="criterion"
        )

    def __repr__(self) -> str:
        shares = ", ".join(f"{weight:.1%}" for weight in self.weights.values)
        count = counted(self.weights.size, "cluster")
        return f"Gaussian mixture: {count} ({self.covariance_type}) with weights {shares}"


def check_level(level: float) -> None:
    """Refuse a level that cannot be that of a control limit or an interval."""
    if not (isinstance(level, Real) and 0.5 <= level < 1):
        raise ValueError(
            f"level={level!r} is not in [0.5, 1). Pass 0.99 to be wrong once in a hundred times."
        )
