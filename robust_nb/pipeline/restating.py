"""Estimates restated in the user's units and features."""

from dataclasses import dataclass, replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.trace import Round
from robust_nb.core.gaussian.pca import Projection, guide_lines
from robust_nb.core.gaussian.shapes import Gaussian
from robust_nb.core.model import PLACES, Model, correlation_of
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.pipeline.judging import Judgement
from robust_nb.results.result import Correlations, Pca
from robust_nb.rows.moments import Span

# As many as a heat map can label, chosen among this many whose variances changed most.
_CORRELATED_FEATURES = 30
_CORRELATION_CANDIDATES = 500


@dataclass(frozen=True, eq=False)
class MeanBaseline:
    """What a mean is set against: the kept rows' average baseline, and the span of each column."""

    usual: Array | float
    span: Span | None


def center_in_units(
    linear: Array, preparation: Preparation, baseline: MeanBaseline | None = None
) -> Array:
    """Restate one or more means. Under a baseline they are residuals, unless that is passed."""
    center = preparation.linear.restore(linear)
    if baseline:
        center = center + baseline.usual
        # Filling a rarely seen column can extrapolate past all of its cells. The Gaussian keeps
        # that centre, since moving one coordinate would take it off its exact relations.
        center = baseline.span.clip(center) if baseline.span else center
    if baseline or not preparation.baseline:
        center = preparation.transforms.roll(center)
    return preparation.spread_out(center)


def mean_baseline(judged: Judgement) -> MeanBaseline:
    """Average the baseline, if there is one, over the kept rows."""
    return MeanBaseline(judged.usual / judged.kept_weights.sum(), judged.span)


def round_in_units(round_: Round, preparation: Preparation) -> Round:
    """Express a round's direction as a unit vector over the user's features, in their units."""
    if round_.direction is None:
        return round_
    scale = preparation.linear.scale
    direction = round_.direction * (scale.min() / scale)
    direction /= np.abs(direction).max() or 1.0
    direction /= np.linalg.norm(direction) or 1.0
    return replace(round_, direction=preparation.spread_out(direction))


def pca_result(
    projection: Projection,
    model: Model,
    center: Array,
    places: dict[str, Array],
    prefix: str,
    fitted: Mask,
) -> Pca:
    """Put a projection in the user's units and features."""
    count, preparation = projection.axes.shape[1], model.preparation
    shares = projection.variances / (projection.total or 1.0)
    scores, score_distance, orthogonal = (places[prefix + name] for name in PLACES)
    with np.errstate(over="ignore"):
        multiplier = projection.stretch * projection.unit / model.pca_fit.space.scale
        variances = projection.variances[:count] * projection.unit * projection.unit
    return Pca(
        center,
        preparation.spread_out(multiplier),
        preparation.spread_out(projection.axes.T),
        variances,
        shares[:count],
        scores,
        score_distance,
        orthogonal,
        *guide_lines(count, orthogonal, fitted),
        shares,
    )


def compare_correlations(robust: Gaussian, classical: Gaussian, used: Index) -> Correlations:
    """Pick the features whose correlations the rejected rows change most."""
    varying = np.flatnonzero(~robust.constant & ~classical.constant)
    inflation = np.log(classical.column_variances[varying]) - np.log(
        robust.column_variances[varying]
    )
    chosen = varying[np.argsort(-inflation, kind="stable")[:_CORRELATION_CANDIDATES]]
    change = np.abs(correlation_of(robust, chosen) - correlation_of(classical, chosen))
    order = np.argsort(-change.max(axis=1, initial=0), kind="stable")
    chosen = chosen[order[:_CORRELATED_FEATURES]]
    chosen = chosen[np.argsort(used[chosen])]
    return Correlations(
        used[chosen], correlation_of(robust, chosen), correlation_of(classical, chosen)
    )
