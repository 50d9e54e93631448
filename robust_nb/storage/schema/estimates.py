"""What is estimated from the kept rows: Gaussians, principal components and clusters."""

from robust_nb.core.gaussian.pca import Projection
from robust_nb.core.gaussian.shapes import DenseGaussian, LowRankGaussian
from robust_nb.core.gaussian.shrinkage import Shrunk
from robust_nb.results import result
from robust_nb.storage.fields import (
    REAL,
    REALS,
    TEXT,
    WHOLE,
    WHOLES,
    Field,
    OneOf,
    Record,
    optional,
)

_MOMENTS: dict[str, Field | tuple[str, Field]] = {
    "mean": REALS,
    "count": WHOLE,
    "blur": ("nugget", REALS),
}
GAUSSIAN = OneOf(
    dense=Record(DenseGaussian, **_MOMENTS, covariance=REALS),
    low_rank=Record(LowRankGaussian, **_MOMENTS, axes=REALS, variances=REALS, noise=REALS),
)

PROJECTION = Record(
    Projection,
    mean=REALS,
    stretch=REALS,
    unit=REAL,
    axes=REALS,
    variances=REALS,
    total=REAL,
    column_variances=optional(REALS),
)
SHRUNK = Record(Shrunk, loadings=REALS, noise=REALS, weight=REAL)
CORRELATIONS = Record(result.Correlations, features=WHOLES, robust=REALS, classical=REALS)
PCA = Record(
    result.Pca,
    center=REALS,
    multiplier=REALS,
    components=REALS,
    explained_variance=REALS,
    explained_variance_ratio=REALS,
    scores=REALS,
    score_distance=REALS,
    orthogonal_distance=REALS,
    score_cutoff=REAL,
    orthogonal_cutoff=REAL,
    scree=REALS,
)
CLUSTERS = Record(
    result.Clusters,
    labels=WHOLES,
    probabilities=REALS,
    weights=REALS,
    means=REALS,
    covariances=REALS,
    covariance_type=TEXT,
    tried=WHOLES,
    criterion=REALS,
)
