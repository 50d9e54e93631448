"""Format 2: the name and type of everything that a saved report holds.

The keywords below are the stored names, which docs/saved-format.md defines and which never change.
When an attribute is renamed, pair its stored name with the new one: ``limit=("bound", REAL)``.
A new field raises `FORMAT`, and must be `optional` or `Many` so that older files still load.
"""

import json
from typing import Any

import numpy as np

from robust_nb.core.boundaries import Boundaries
from robust_nb.core.cells import Leading
from robust_nb.core.filter import cuts, trace
from robust_nb.core.filter.boundary import Boundary, CellRule
from robust_nb.core.filter.cell_cut import CellCut
from robust_nb.core.gaussian.pca import Projection
from robust_nb.core.gaussian.shapes import DenseGaussian, LowRankGaussian
from robust_nb.core.gaussian.shrinkage import Shrunk
from robust_nb.core.mixture.model import Mixture
from robust_nb.core.model import Model
from robust_nb.core.monitoring import Law, Monitor
from robust_nb.core.prepare.baseline import Baseline, Curve, Effect, Groups, Term
from robust_nb.core.prepare.baseline.shares import Shares
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.core.prepare.repeats import Repeats
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.prepare.transforms import Transforms
from robust_nb.labelled import Layout
from robust_nb.labelled.context import Context, Covariate
from robust_nb.labelled.saving.tagging import tag, untag
from robust_nb.results import result
from robust_nb.results.options import Options
from robust_nb.storage.fields import (
    REAL,
    REALS,
    TEXT,
    TRUTH,
    WHOLE,
    WHOLES,
    Arrays,
    Converted,
    Field,
    Many,
    Numbers,
    OneOf,
    Record,
    optional,
)

FORMAT = 2


class _Labels(Field):
    """The one layout of a report, which encodes itself since labels can be of any type."""

    def write(self, name: str, values: list[Any]) -> Arrays:
        [layout] = values
        return {f"{name}.{key}": array for key, array in layout.to_arrays().items()}

    def read(self, name: str, count: int, arrays: Arrays) -> list[Any]:
        own = {key.removeprefix(f"{name}."): array for key, array in arrays.items()}
        return [Layout.from_arrays(own)]


# An argument of the user's that can be of several types.
_ARGUMENT = Converted(TEXT, lambda value: json.dumps(tag(value)), lambda s: untag(json.loads(s)))
_POSITIONS = Converted(WHOLES, np.array, lambda stored: tuple(stored.tolist()))

_COVARIATE = Record(
    Covariate,
    name=TEXT,
    kind=TEXT,
    named=TRUTH,
    level=("levels", Many(TEXT)),
    calendar=TEXT,
    zone=TEXT,
)
_TERM = Record(
    Term,
    groups=Record(Groups, columns=WHOLES, moduli=WHOLES, keys=WHOLES),
    curve=("curves", Many(Record(Curve, column=WHOLE, knots=REALS, period=REAL, closed=TRUTH))),
)
_EFFECTS = Many(Record(Effect, term=_TERM, coefficients=REALS, variances=REALS))
_BASELINE = Record(
    Baseline, origin=REALS, unit=REALS, floor=REALS, centre=_EFFECTS, log_spread=_EFFECTS
)
_LAW = Record(Law, log_distances=REALS, log_chances=REALS)
_MONITOR = Record(
    Monitor,
    distance=("distances", Many(_LAW)),
    score_distance=_LAW,
    orthogonal_distance=_LAW,
    reasons=Many(_ARGUMENT),
)

_SCALING = Record(Scaler, center=REALS, scale=REALS)
_REPEATS = Record(Repeats, columns=WHOLES, values=REALS)
_PREPARATION = Record(
    Preparation,
    width=WHOLE,
    used=WHOLES,
    codes=_REPEATS,
    heaps=_REPEATS,
    transform=(
        "transforms",
        Record(Transforms, origin=REALS, width=REALS, turn=REALS, start=REALS),
    ),
    baseline=optional(_BASELINE),
    heap_shares=optional(Record(Shares, effect=("effects", _EFFECTS), least=REALS)),
    linear=_SCALING,
    working=_SCALING,
)

_MOMENTS: dict[str, Field] = {"mean": REALS, "count": WHOLE, "blur": REALS}
_GAUSSIAN = OneOf(
    dense=Record(DenseGaussian, **_MOMENTS, covariance=REALS),
    low_rank=Record(LowRankGaussian, **_MOMENTS, axes=REALS, variances=REALS, noise=REALS),
)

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
        gaussian=optional(_GAUSSIAN),
    ),
    quadric=Record(
        cuts.QuadricCut, limit=REAL, center=REALS, form=REALS, offset=REAL, most_missing=REAL
    ),
    relation=Record(cuts.RelationCut, limit=REAL, directions=REALS, offsets=REALS),
)
_BOUNDARY = Record(
    Boundary,
    gaussian=_GAUSSIAN,
    distance=("far", _ELLIPSOID),
    cut=("cuts", Many(_CUT)),
    reach=REALS,
    cells=Record(CellCut, limit=REAL, allowance=REALS, typical=REAL, steadiness=REAL),
    cell_rule=Converted(TEXT, str, CellRule),
    ranking=("core", optional(_GAUSSIAN)),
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
    heaps=_REPEATS,
    heap_rates=REALS,
)
_VERDICT = Record(
    Boundaries,
    boundary=("each", Many(_BOUNDARY)),
    sharpness=REAL,
    mixture=optional(_MIXTURE),
    clump_limit=REAL,
)
_MODEL = Record(
    Model,
    preparation=_PREPARATION,
    verdict=("boundaries", _VERDICT),
    gaussian=_GAUSSIAN,
    projection=Record(
        Projection, mean=REALS, stretch=REALS, unit=REAL, axes=REALS, variances=REALS, total=REAL
    ),
    shrunk=optional(Record(Shrunk, loadings=REALS, noise=REALS, weight=REAL)),
)

_OPTIONS = Record(
    Options,
    max_contamination=REAL,
    model=TEXT,
    sigma=_ARGUMENT,
    n_components=_ARGUMENT,
    n_clusters=_ARGUMENT,
    covariance_type=TEXT,
    transform=_ARGUMENT,
    cells=_ARGUMENT,
    shrinkage=_ARGUMENT,
    scale=TRUTH,
    feature_weights=optional(REALS),
    random_state=_ARGUMENT,
    keep=_POSITIONS,
    drop=_POSITIONS,
)
_GROUP = Record(
    result.Group,
    size=WHOLE,
    stage=TEXT,
    round=WHOLE,
    separation=REAL,
    features=WHOLES,
    reason=TEXT,
    match=Converted(Many(TEXT), lambda match: match or (), lambda stored: stored or None),
)
_WORST_CELLS = Record(
    Leading,
    feature=WHOLES,
    observed=REALS,
    expected=REALS,
    flagged=WHOLES,
    slip=REALS,
    rival=WHOLES,
)
_ROUND = Record(
    trace.Round,
    stage=TEXT,
    test=TEXT,
    statistic=REAL,
    threshold=REAL,
    axis=TEXT,
    cut=REAL,
    two_sided=TRUTH,
    removed=WHOLE,
    histogram=Record(trace.Histogram, edges=REALS, kept=REALS, removed=REALS, expected=REALS),
    spectrum=optional(Record(trace.Spectrum, leading=REALS, smallest=REAL, clean_level=REAL)),
    direction=optional(REALS),
    separation=REAL,
    cluster=WHOLE,
    reason=TEXT,
)
_PCA = Record(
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
_CLUSTERS = Record(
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

REPORT = Record(
    result.Result,
    labels=("layout", _Labels()),
    options=_OPTIONS,
    model=_MODEL,
    context=Record(Context, covariate=("covariates", Many(_COVARIATE)), values=REALS),
    monitor=_MONITOR,
    status=TEXT,
    note=("notes", Many(TEXT)),
    warning=("warnings", Many(TEXT)),
    advice=Many(Record(result.Advice, sentence=TEXT, label=TEXT, changes=_ARGUMENT)),
    mean=REALS,
    score=REALS,
    distance=REALS,
    classical_distance=REALS,
    rejected_group=("group", Numbers(np.int32)),
    spared_group=Numbers(np.int32),
    row_hash=("marks", optional(Numbers(np.uint32))),
    rejected=("groups", Many(_GROUP)),
    spared=Many(_GROUP),
    blame=Record(result.Blame, rows=WHOLES, cell=("cells", _WORST_CELLS)),
    round=("rounds", Many(_ROUND)),
    pca=_PCA,
    classical_pca=_PCA,
    correlations=Record(result.Correlations, features=WHOLES, robust=REALS, classical=REALS),
    clusters=optional(_CLUSTERS),
)


def to_arrays(found: result.Result) -> Arrays:
    """Give the named arrays that hold a result."""
    return REPORT.write("report", [found])


def from_arrays(arrays: Arrays) -> result.Result:
    """Undo `to_arrays`."""
    return REPORT.read("report", 1, arrays)[0]
