"""All that judges a row: boundaries, cuts, the mixture, and the laws behind p-values."""

from typing import Any

import numpy as np

from robust_nb.core.boundaries import Boundaries
from robust_nb.core.density.density import Density
from robust_nb.core.density.low_rank import LowRankShape
from robust_nb.core.density.shapes import DenseShapes
from robust_nb.core.filter import cuts
from robust_nb.core.filter.boundary import Boundary, CellRule, OddsCut
from robust_nb.core.levels import Levels
from robust_nb.core.mistakes.odds import Odds
from robust_nb.core.mistakes.rarity import Rarity
from robust_nb.core.mistakes.rates import Rates
from robust_nb.core.mixture.model import Mixture
from robust_nb.core.monitoring import Law, Monitor
from robust_nb.core.series.episodes import NO_EPISODES
from robust_nb.storage.fields import (
    REAL,
    REALS,
    TEXT,
    TRUTH,
    WHOLE,
    WHOLES,
    Converted,
    Many,
    OneOf,
    Record,
    added,
    optional,
)
from robust_nb.storage.format_2.boundary import GaussianBoundary
from robust_nb.storage.format_2.cell_cut import CellCut
from robust_nb.storage.schema.estimates import GAUSSIAN
from robust_nb.storage.schema.options import ARGUMENT
from robust_nb.storage.schema.preparation import REPEATS
from robust_nb.storage.schema.series import DRIFT, EPISODES

_ELLIPSOID = Record(cuts.EllipsoidCut, limit=REAL, residual_weight=REAL)
_CUT = OneOf(
    ellipsoid=_ELLIPSOID,
    ball=Record(
        cuts.BallCut, limit=REAL, center=REALS, stretch=Converted(REALS, np.atleast_1d, np.asarray)
    ),
    slab=Record(cuts.SlabCut, limit=REAL, direction=REALS, offset=REAL, two_sided=TRUTH),
    cone=Record(
        cuts.ConeCut,
        limit=REAL,
        direction=REALS,
        offset=REAL,
        along=REAL,
        across=REAL,
        middle=REAL,
        gaussian=optional(GAUSSIAN),
    ),
    quadric=Record(
        cuts.QuadricCut, limit=REAL, center=REALS, form=REALS, offset=REAL, most_missing=REAL
    ),
    relation=Record(cuts.RelationCut, limit=REAL, directions=REALS, offsets=REALS),
)
_SHAPES = OneOf(
    dense=Record(DenseShapes, means=REALS, scatters=REALS, count=WHOLE),
    low_rank=Record(LowRankShape, mean=REALS, loadings=REALS, noise=REALS, noise_freedom=REAL),
)
_ODDS = Record(
    Odds,
    density=Record(
        Density, shapes=("folds", Many(_SHAPES)), log_weights=REALS, freedom=REAL, stretch=REAL
    ),
    table_cells=("size", WHOLE),
    rarity=optional(Record(Rarity, core=GAUSSIAN, offset=REAL, slope=REAL)),
    rates=Record(
        Rates,
        common=REALS,
        columns=WHOLES,
        own=REALS,
        swap=REAL,
        pairs=WHOLES,
        swaps=REALS,
        row=REAL,
    ),
)
_FILTER: dict[str, Any] = {
    "gaussian": GAUSSIAN,
    "cut": ("cuts", Many(_CUT)),
    "reach": REALS,
    "cell_rule": Converted(TEXT, str, CellRule),
}
_BOUNDARY = OneOf(
    odds=Record(Boundary, **_FILTER, mistakes=Record(OddsCut, limit=REAL, odds=_ODDS)),
    gaussian=Record(
        GaussianBoundary,
        **_FILTER,
        distance=("far", _ELLIPSOID),
        cells=Record(CellCut, limit=REAL, allowance=REALS, typical=REAL, steadiness=REAL),
        ranking=("core", optional(GAUSSIAN)),
        unit=REAL,
        sharpness=REAL,
        ruler=optional(GAUSSIAN),
    ),
)
_MIXTURE = Record(
    Mixture,
    weights=REALS,
    means=REALS,
    covariances=REALS,
    clump_weights=("contaminant_weights", REALS),
    clump_means=("contaminant_means", REALS),
    clump_covariances=("contaminant_covariances", REALS),
    tail=REAL,
    heaps=REPEATS,
    heap_rates=REALS,
)
VERDICT = Record(
    Boundaries,
    boundary=("each", Many(_BOUNDARY)),
    mixture=optional(_MIXTURE),
    clump_limit=("contaminant_limit", REAL),
    levels=optional(Record(Levels, columns=WHOLES, keys=REALS, own=WHOLE)),
    episodes=added(EPISODES, NO_EPISODES),
)

_LAW = Record(Law, log_distances=REALS, log_chances=REALS)
MONITOR = Record(
    Monitor,
    distance=("scores", Many(_LAW)),
    score_distance=_LAW,
    orthogonal_distance=_LAW,
    reasons=Many(ARGUMENT),
    drift=optional(DRIFT),
)
