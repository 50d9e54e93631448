"""Sentences on the estimates: their weights, and the scale of the PCA."""

from collections.abc import Iterator

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.weighting import effective_count
from robust_nb.core.model import Model
from robust_nb.labelled.wording import counted
from robust_nb.pipeline.judging import Judgement
from robust_nb.results.result import Advice

# A few rows own a component if a hundredth of them, or two, give this share of its variance.
# In Gaussian rows that many give 8%, and of this fewest number of rows 22%.
OWNED_SHARE, LEAST_ROWS = 1 / 3, 50
_CHECKED_COMPONENTS = 2


def weight_notes(judged: Judgement) -> Iterator[str]:
    """Say what the weights cost, and how much weight was rejected."""
    if (weights := judged.reader.weights) is None:
        return
    lost = weights[~judged.kept & ~judged.blank].sum() / weights[~judged.blank].sum()
    yield (
        f"The estimates are weighted, and as precise as those of about "
        f"{effective_count(weights[judged.kept]):,.0f} equal samples. Verdicts take no account of "
        f"the weights; rejected samples hold {lost:.1%} of the weight."
    )


def space_advice(model: Model, scores: Array, judged: Judgement) -> Iterator[Advice]:
    """Point out a component in the data's units that a few kept rows own."""
    if model.judged is None or model.bends_pca or judged.kept.sum() < LEAST_ROWS:
        return
    scores = scores[judged.kept, :_CHECKED_COMPONENTS]
    squares = (scores / (np.abs(scores).max() or 1.0)) ** 2 * judged.kept_weights[judged.kept, None]
    few = max(len(scores) // 100, 2)
    shares = np.partition(squares, -few, axis=0)[-few:].sum(axis=0)
    shares /= np.maximum(squares.sum(axis=0), np.finfo(float).tiny)
    if len(owned := np.flatnonzero(shares > OWNED_SHARE)):
        sentence = (
            f"Just {counted(few, 'kept sample')} give {shares[owned[0]]:.0%} of the variance of "
            f"PC{owned[0] + 1}, since skewed features enter it in the data's units. To take them "
            'on the scale on which they were judged, pass pca_space="judged".'
        )
        yield Advice(sentence, "Take the PCA on the judged scale", {"pca_space": "judged"})
