"""Undo the bias that the polynomial filter's cuts leave in a Gaussian's moments."""

from collections.abc import Sequence

import numpy as np

from robust_nb.core.cuts import QuadricCut
from robust_nb.core.rules.polynomial import measure, whitening
from robust_nb.rows import Moments

# Only the few draws that are cut add noise, so this many keep it far below the sample's own.
DRAW_CELLS, MAX_DRAWS = 2**22, 200_000
# Each step leaves about the square of the cut times the share cut: under a third of the bias.
STEPS = 4


def restore_tails(kept: Moments, cuts: Sequence[QuadricCut], rng: np.random.Generator) -> Moments:
    """Add back the honest rows that the cuts are expected to have removed.

    This is Monte Carlo EM for a truncated Gaussian. The result's count stays that of `kept`.
    """
    if not cuts:
        return kept
    size = min(DRAW_CELLS // len(kept.mean), MAX_DRAWS)
    noise = rng.standard_normal((size, len(kept.mean)))
    fitted = kept
    for _ in range(STEPS):
        root = fitted.covariance @ whitening(fitted)
        draws = fitted.mean + noise[:, : root.shape[1]] @ root.T
        cut_off = np.any([measure(cut, draws) > cut.limit for cut in cuts], axis=0)
        # Cuts that take half of the fitted Gaussian say that the rows are not Gaussian.
        if not 0 < cut_off.mean() < 0.5:
            break
        lost = Moments.of(draws[cut_off])
        count = round(kept.count * lost.count / (size - lost.count))
        if not count:
            break
        whole = kept + Moments(count, lost.mean, lost.scatter * (count / lost.count))
        fitted = Moments(kept.count, whole.mean, whole.covariance * (kept.count - 1))
    return fitted
