"""The methods that Diakonikolas et al. (2017) compare their filter with.

Each is called as ``method(data, eps=0.1, *, sample_dim=None, random_state=0)`` and returns an
`Estimate`. `METHODS` maps their names to them.
"""

from types import MappingProxyType

from robust_nb.baselines._arrays import SizeLimitError
from robust_nb.baselines._convention import Estimate
from robust_nb.baselines._methods import (
    coordinate_median,
    geometric_median,
    lrv_covariance,
    lrv_mean,
    pruned_covariance,
    pruned_mean,
    ransac_covariance,
    ransac_mean,
    sample_covariance,
    sample_mean,
    tournament,
    tukey_median,
)

__all__ = [
    "METHODS",
    "Estimate",
    "SizeLimitError",
    "coordinate_median",
    "geometric_median",
    "lrv_covariance",
    "lrv_mean",
    "pruned_covariance",
    "pruned_mean",
    "ransac_covariance",
    "ransac_mean",
    "sample_covariance",
    "sample_mean",
    "tournament",
    "tukey_median",
]

_MEANS = (
    sample_mean,
    coordinate_median,
    geometric_median,
    pruned_mean,
    ransac_mean,
    lrv_mean,
    tukey_median,
    tournament,
)
_COVARIANCES = (sample_covariance, pruned_covariance, ransac_covariance, lrv_covariance)
METHODS = MappingProxyType({method.__name__: method for method in (*_MEANS, *_COVARIANCES)})
