"""Undo the bias that cuts leave in a Gaussian's moments."""

from collections.abc import Callable, Sequence

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import QuadricCut
from robust_nb.core.rules.theorems.polynomial import measure, whitening
from robust_nb.rows import Moments

# The size of the Monte Carlo sample. Only the few draws that are cut add noise, so this keeps its
# error far below the data's sampling error.
DRAW_CELLS, MAX_DRAWS = 2**22, 200_000
# A step leaves under a third of the bias of a cut at 2 deviations, and two thirds at 1.25. The
# steps end when the share cut changes by less than this part of itself.
MAX_STEPS, TOLERANCE = 10, 0.02


def trimmed_tails(
    kept: Moments, is_cut: Callable[[Array], Mask], rng: np.random.Generator
) -> Moments:
    """Give the moments of the honest rows that are expected to have been cut from around `kept`.

    This is Monte Carlo EM for a truncated Gaussian.
    """
    size = min(DRAW_CELLS // len(kept.mean), MAX_DRAWS)
    noise = rng.standard_normal((size, len(kept.mean)))
    tails = Moments.of(noise[:0])
    for _ in range(MAX_STEPS):
        fitted = kept + tails
        root = fitted.covariance @ whitening(fitted)
        draws = fitted.mean + noise[:, : root.shape[1]] @ root.T
        lost = Moments.of(draws[is_cut(draws)])
        # If the cuts take half of the fitted Gaussian, the model is wrong and nothing is restored.
        if not 0 < 2 * lost.count < size:
            break
        count = round(kept.count * lost.count / (size - lost.count))
        settled = abs(count - tails.count) <= TOLERANCE * count
        tails = Moments(count, lost.mean, lost.scatter * (count / lost.count))
        if settled:
            break
    return tails


def with_tails(kept: Moments, tails: Sequence[Moments]) -> Moments:
    """Add the tails back. The result's count stays that of `kept`."""
    whole = sum(tails, kept)
    if whole.count == kept.count:
        return kept
    return Moments(kept.count, whole.mean, whole.covariance * (kept.count - 1))


def restore_tails(kept: Moments, cuts: Sequence[QuadricCut], rng: np.random.Generator) -> Moments:
    """Add back the honest rows that the polynomial filter's cuts are expected to have removed."""

    def is_cut(draws: Array) -> Mask:
        return np.any([measure(cut, draws) > cut.limit for cut in cuts], axis=0)

    return with_tails(kept, [trimmed_tails(kept, is_cut, rng)] if cuts else [])
