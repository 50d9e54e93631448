"""The honest rows that a fit's cuts are expected to have taken with the bad ones."""

from collections.abc import Iterator

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.boundary import Judge
from robust_nb.core.gaussian.shapes import Gaussian
from robust_nb.core.rules.overlap.rule import TRIMMING
from robust_nb.core.rules.theorems.restore import trimmed_tails
from robust_nb.labelled.wording import counted
from robust_nb.pipeline.judging import Judgement
from robust_nb.pipeline.populations import Populations
from robust_nb.rows import Moments


def honest_tails(
    populations: Populations, judged: Judgement, rng: np.random.Generator
) -> dict[int, Moments]:
    """Give the tails of each population that was trimmed.

    Only the cuts of ``model="gaussian"`` count. The others fall where honest rows are next to
    absent, or belong to models that do not say what a tail looks like. Tails on a bent scale
    cannot be added to moments in the data's units.
    """
    sizes = np.bincount(judged.cluster[judged.kept], minlength=len(populations.screenings))
    return {
        i: _tails(screening.trimmed, judged.boundaries.each[i], int(sizes[i]), rng)
        for i, screening in enumerate(populations.screenings)
        if sizes[i] > 1 and screening.trimmed and judged.reader.preparation.is_linear
    }


def trimming_notes(populations: Populations, tails: dict[int, Moments]) -> Iterator[str]:
    """Describe the tail tests that were skipped, and the correction."""
    yield from dict.fromkeys(note for found in populations.screenings for note in found.notes)
    if count := sum(tail.count for tail in tails.values()):
        yield (
            "Bad samples overlap the others, so the cuts also rejected honest ones: about "
            f"{counted(count, 'sample')}, if those are Gaussian. The mean and covariance are "
            "corrected for that, and so differ from those of the kept samples."
        )


def _tails(gaussian: Gaussian, boundary: Judge, count: int, rng: np.random.Generator) -> Moments:
    cuts = [cut for cut in boundary.cuts if isinstance(cut, TRIMMING)]

    def is_cut(draws: Array) -> Mask:
        view = gaussian.view(draws)
        return np.any([cut.measure(view) > cut.limit for cut in cuts], axis=0)

    covariance = gaussian.covariance_of(np.arange(len(gaussian.mean)))
    return trimmed_tails(Moments(count, gaussian.mean, covariance * (count - 1)), is_cut, rng)
