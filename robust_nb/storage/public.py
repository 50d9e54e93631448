"""The part of a saved report that plain xarray shows: results under the user's labels."""

from typing import Any

import numpy as np
import xarray as xr

from robust_nb.labelled import FEATURE, FEATURE_OTHER, SAMPLE, netcdf_safe
from robust_nb.results import tables
from robust_nb.results.result import Result

# The covariance is a second copy of the model's. Up to here it adds at most 2 MB.
SHOWN_COVARIANCE_FEATURES = 500

# For each field its dimensions, and whether it has the data's units.
Fields = dict[str, tuple[tuple[Any, ...], bool]]

_TOP: Fields = {
    "mean": ((FEATURE,), True),
    "rejected": ((SAMPLE,), False),
    "score": ((SAMPLE,), False),
    "distance": ((SAMPLE,), False),
}
_PCA: Fields = {
    "center": ((FEATURE,), True),
    "components": (("component", FEATURE), False),
    "scores": ((SAMPLE, "component"), False),
    "explained_variance": (("component",), False),
    "explained_variance_ratio": (("component",), False),
    "score_distance": ((SAMPLE,), False),
    "orthogonal_distance": ((SAMPLE,), False),
}
_MIXTURE: Fields = {
    "labels": ((SAMPLE,), False),
    "probabilities": ((SAMPLE, "cluster"), False),
    "weights": (("cluster",), False),
    "means": (("cluster", FEATURE), True),
    "covariances": (("cluster", FEATURE, FEATURE_OTHER), True),
}


def public_results(result: Result) -> xr.Dataset:
    """Gather the labelled results in one Dataset that netCDF can store."""
    layout = result.layout
    parts = ("", result, _TOP), ("pca_", result.pca, _PCA), ("mixture_", result.clusters, _MIXTURE)
    variables = {
        prefix + name: layout.wrap(getattr(part, name), dims, units=units)
        for prefix, part, fields in parts
        if part is not None
        for name, (dims, units) in fields.items()
    }
    if layout.n_features <= SHOWN_COVARIANCE_FEATURES:
        dims = (FEATURE, FEATURE_OTHER)
        variables["covariance"] = layout.wrap(result.model.covariance(), dims, units=True)
    variables["transforms"] = tables.transforms_table(result)
    variables["rejected_group"] = layout.wrap(result.group, (SAMPLE,))
    variables["spared_group"] = layout.wrap(result.spared_group, (SAMPLE,))
    for dim, spared in (("group", False), ("spared", True)):
        for name, column in tables.groups_table(result, spared).items():
            variables[f"{dim}_{name}"] = layout.wrap(column.to_numpy(), (dim,))
    # The directions are as large as the rounds times the features, and the model's part has them.
    for name, column in tables.trace_table(result.rounds, layout).drop_vars("direction").items():
        axes = ("round", "rank")[: column.ndim]
        variables[f"trace_{name}"] = layout.wrap(column.to_numpy(), axes)
    return netcdf_safe(tables.gather(variables).assign_attrs(_attributes(result)))


def _attributes(result: Result) -> dict[str, Any]:
    options = {name: value for name, value in vars(result.options).items() if np.isscalar(value)}
    return {"status": result.status, "notes": "\n".join(result.notes), **options}
