"""What a scree plot shows beside the variances: their errors, and how many stand out."""

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.rank import covariance_root, find_rank
from robust_nb.core.gaussian.sampling import Errors
from robust_nb.core.gaussian.shapes import DenseGaussian
from robust_nb.results.intervals import MOST_ROWS, design_of
from robust_nb.results.result import Result


def scree_bounds(result: Result, level: float) -> Array:
    """Give the lower and the upper bounds of the shares in `scree`, without reading the data.

    The report's components have errors from their scores, and later ones those of Gaussian rows,
    as in North's rule.
    """
    pca = result.pca
    positions, design, count = design_of(result, MOST_ROWS)
    scores = pca.scores[positions]
    squares = np.nan_to_num(scores / (np.abs(scores).max(axis=0) + np.finfo(float).tiny)) ** 2
    means = design.shares @ squares / design.shares.sum()
    own = design.errors(squares / np.where(means > 0, means, 1))
    later = np.ones(len(pca.scree) - len(means))
    errors = Errors(np.r_[own.size, later * np.sqrt(2 / count)], np.r_[own.freedom, later * count])
    return np.minimum(pca.scree * np.exp(errors.offsets(level)), 1)


def automatic_rank(result: Result) -> int | None:
    """Give the number of components that ``n_components="auto"`` keeps, or would have kept.

    It is None for a wide table that was fitted otherwise: the test needs the whole covariance,
    of which such a fit holds only the leading part.
    """
    if result.options.n_components == "auto":
        return len(result.pca.components)
    model = result.model
    if not isinstance(gaussian := model.pca_fit.gaussian, DenseGaussian):
        return None
    _, _, rows = design_of(result, MOST_ROWS)
    return find_rank(covariance_root(gaussian) * model.projection.stretch, rows)
