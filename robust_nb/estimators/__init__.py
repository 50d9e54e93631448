"""scikit-learn estimators over the fit that `RobustReport` runs."""

from robust_nb._support import require

require("sklearn", "sklearn")

from robust_nb.estimators._covariance import FilterCovariance, FilterOutlierDetector  # noqa: E402
from robust_nb.estimators._mixture import RobustGaussianMixture  # noqa: E402
from robust_nb.estimators._pca import RobustPCA  # noqa: E402
from robust_nb.estimators._repair import CellRepairer  # noqa: E402

__all__ = [
    "CellRepairer",
    "FilterCovariance",
    "FilterOutlierDetector",
    "RobustGaussianMixture",
    "RobustPCA",
]
