"""What a scree plot shows beside the variances: their errors, and the level of the noise."""

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.rank import noise_edge, standing_out
from robust_nb.core.gaussian.sampling import Errors
from robust_nb.results.intervals import MOST_ROWS, design_of
from robust_nb.results.result import Result


def scree_guides(result: Result, level: float) -> tuple[Array, float]:
    """Give bounds for the shares in `scree`, and the largest share that equal noise would reach.

    Neither needs the data. The report's components have errors from their scores, and later ones
    those of Gaussian rows, as in North's rule.
    """
    pca, model = result.pca, result.model
    positions, design, count = design_of(result, MOST_ROWS)
    scores = pca.scores[positions]
    squares = np.nan_to_num(scores / (np.abs(scores).max(axis=0) + np.finfo(float).tiny)) ** 2
    means = design.shares @ squares / design.shares.sum()
    own = design.errors(squares / np.where(means > 0, means, 1))
    later = np.ones(len(pca.scree) - len(means))
    errors = Errors(np.r_[own.size, later * np.sqrt(2 / count)], np.r_[own.freedom, later * count])
    varies = ~model.gaussian.constant & (model.projection.stretch > 0)
    rank, width = len(means), int(np.count_nonzero(varies))
    if result.options.n_components != "auto":
        rank = standing_out(pca.scree, 1.0, count, width)
    noise = noise_edge(max(1 - pca.scree[:rank].sum(), 0), rank, count, width)
    return np.minimum(pca.scree * np.exp(errors.offsets(level)), 1), float(noise)
