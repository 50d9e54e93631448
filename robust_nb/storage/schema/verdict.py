"""All that judges a row: boundaries, cuts, the mixture, and the laws behind p-values."""

import numpy as np

from robust_nb.core.boundaries import Boundaries
from robust_nb.core.filter import cuts
from robust_nb.core.filter.boundary import Boundary, CellRule
from robust_nb.core.filter.cell_cut import CellCut
from robust_nb.core.mixture.model import Mixture
from robust_nb.core.monitoring import Law, Monitor
from robust_nb.storage.fields import (
    REAL,
    REALS,
    TEXT,
    TRUTH,
    Converted,
    Many,
    OneOf,
    Record,
    optional,
)
from robust_nb.storage.schema.estimates import GAUSSIAN
from robust_nb.storage.schema.options import ARGUMENT
from robust_nb.storage.schema.preparation import REPEATS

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
_BOUNDARY = Record(
    Boundary,
    gaussian=GAUSSIAN,
    distance=("far", _ELLIPSOID),
    cut=("cuts", Many(_CUT)),
    reach=REALS,
    cells=Record(CellCut, limit=REAL, allowance=REALS, typical=REAL, steadiness=REAL),
    cell_rule=Converted(TEXT, str, CellRule),
    ranking=("core", optional(GAUSSIAN)),
    unit=REAL,
)
_MIXTURE = Record(
    Mixture,
    weights=REALS,
    means=REALS,
    covariances=REALS,
    clump_weights=REALS,
    clump_means=REALS,
    clump_covariances=REALS,
    tail=REAL,
    heaps=REPEATS,
    heap_rates=REALS,
)
VERDICT = Record(
    Boundaries,
    boundary=("each", Many(_BOUNDARY)),
    sharpness=REAL,
    mixture=optional(_MIXTURE),
    clump_limit=REAL,
)

_LAW = Record(Law, log_distances=REALS, log_chances=REALS)
MONITOR = Record(
    Monitor,
    distance=("distances", Many(_LAW)),
    score_distance=_LAW,
    orthogonal_distance=_LAW,
    reasons=Many(ARGUMENT),
)
