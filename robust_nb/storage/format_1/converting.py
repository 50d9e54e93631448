"""The nodes of format 1 as a result of today that gives the same verdicts and scores.

That version had no transforms and judged no cells, so those parts are filled in as switched off.
"""

import numpy as np
from scipy.special import ndtri

from robust_nb.core.boundaries import Boundaries
from robust_nb.core.cells import Leading
from robust_nb.core.filter.boundary import CellRule
from robust_nb.core.filter.cuts import BallCut, ConeCut, Cut, EllipsoidCut, QuadricCut, SlabCut
from robust_nb.core.filter.reasons import Reason
from robust_nb.core.filter.trace import Histogram, Round, Spectrum
from robust_nb.core.gaussian.pca import Projection
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, LowRankGaussian
from robust_nb.core.mixture.model import Mixture
from robust_nb.core.model import Model
from robust_nb.core.monitoring import Law, Monitor, left_out, sized_law
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.core.prepare.repeats import NO_REPEATS
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.prepare.transforms import Transforms
from robust_nb.labelled.context import Context
from robust_nb.results.options import Options
from robust_nb.results.result import NO_GROUP, Blame, Clusters, Correlations, Group, Pca, Result
from robust_nb.storage.format_1.reading import Node
from robust_nb.storage.format_2.boundary import GaussianBoundary
from robust_nb.storage.format_2.cell_cut import CellCut

# The cell cut rejects nothing here. It only says which cells are too far out to predict the others
# in `explain`: those that a Gaussian table of this size would show with this probability.
_CELL_CHANCE = 0.01
# With this many typical cells counted beside a row's own, no row is allowed extra noise.
_NO_ROW_NOISE = 1e30


def convert(old: Node) -> Result:
    """Convert the node of a whole result."""
    rows, values = np.empty(0, np.intp), np.empty(0)
    return Result(
        layout=old.layout,
        options=Options(**old.options.fields(), transform=None, cells=False, pca_space="data"),
        status=old.status,
        notes=old.notes,
        mean=old.mean,
        score=old.score,
        distance=old.distance,
        classical_distance=old.classical_distance,
        group=old.group,
        groups=tuple(Group(**group.fields()) for group in old.groups),
        spared_group=np.full(len(old.group), NO_GROUP),
        spared=(),
        blame=Blame(rows, Leading(rows, values, values, rows, rows, rows, rows)),
        rounds=tuple(map(_round, old.rounds)),
        pca=Pca(**old.pca.fields()),
        classical_pca=Pca(**old.classical_pca.fields()),
        correlations=Correlations(**old.correlations.fields()),
        clusters=old.clusters and Clusters(**old.clusters.fields()),
        model=_model(old.model),
        context=Context.empty(len(old.group)),
        monitor=_monitor(old),
        marks=None,
        advice=(),
        warnings=old.warnings,
    )


def _monitor(old: Node) -> Monitor:
    """Learn the laws from the kept rows' stored distances, which understate a wide table's."""
    kept, count = old.group == NO_GROUP, old.model.frame.count

    def law(distances: np.ndarray, rows: np.ndarray) -> Law:
        return sized_law(distances[rows], np.empty(0), count)

    laws, reasons = [], []
    for i, judge in enumerate(old.model.panel.judges):
        own, frame = kept & (old.clusters.labels == i if old.clusters else True), judge.frame
        dense = frame.kind == "dense_frame"
        laws.append(
            law(np.sqrt(left_out(old.distance**2, frame.count)) if dense else old.distance, own)
        )
        by_limit = {round_.cut: round_.reason for round_ in old.rounds if round_.removed}
        found = [by_limit.get(cut.limit) or _usual_reason(cut) for cut in judge.cuts]
        reasons.append(tuple(map(str, [*found, Reason.CELL])))
    pca = law(old.pca.score_distance, kept), law(old.pca.orthogonal_distance, kept)
    return Monitor(tuple(laws), *pca, tuple(reasons))


def _usual_reason(cut: Node) -> Reason:
    """Tell the reason from the shape, for a cut whose limit was moved after its round."""
    if cut.kind != "group_cut":
        return Reason.FAR
    if abs(cut.across) <= abs(cut.along):
        return Reason.SHIFTED_GROUP
    return Reason.WIDE_GROUP if cut.across > 0 else Reason.TIGHT_GROUP


def _round(old: Node) -> Round:
    fields = old.fields()
    fields["histogram"] = Histogram(**old.histogram.fields())
    fields["spectrum"] = old.spectrum and Spectrum(**old.spectrum.fields())
    return Round(**fields)


def _model(old: Node) -> Model:
    used, scaler = old.columns.used, Scaler(**old.columns.scaler.fields())
    preparation = Preparation(
        width=old.columns.width,
        used=used,
        codes=NO_REPEATS,
        heaps=NO_REPEATS,
        transforms=Transforms.none(len(used)),
        baseline=None,
        linear=scaler,
        working=scaler,
    )
    mixture = old.panel.mixture and Mixture(
        **{
            name.replace("spare", "contaminant"): v
            for name, v in old.panel.mixture.fields().items()
        }
    )
    boundaries = Boundaries(tuple(map(_boundary, old.panel.judges)), mixture)
    projection = Projection(**old.projection.fields())
    # When the budget ran out, rows were rejected only past `leniency` times each limit.
    return Model(preparation, boundaries.widened(old.leniency), _gaussian(old.frame), projection)


def _boundary(old: Node) -> GaussianBoundary:
    gaussian = _gaussian(old.frame)
    width = len(gaussian.mean)
    limit = -ndtri(_CELL_CHANCE / (2 * gaussian.count * width))
    return GaussianBoundary(
        gaussian=gaussian,
        far=EllipsoidCut(**old.far.fields()),
        cuts=tuple(map(_cut, old.cuts)),
        reach=old.reach,
        cells=CellCut(limit, np.ones(width), 1.0, _NO_ROW_NOISE),
        cell_rule=CellRule.IGNORE,
        core=old.core and _gaussian(old.core),
        unit=old.far.limit / (old.core_weight if old.core else 1.0),
        # The score jumped at the boundary, which this repeats.
        sharpness=np.inf,
    )


def _gaussian(old: Node) -> Gaussian:
    shapes = {"dense_frame": DenseGaussian, "subspace_frame": LowRankGaussian}
    fields = old.fields()
    return shapes[old.kind](nugget=fields.pop("blur"), **fields)


def _cut(old: Node) -> Cut:
    match old.kind:
        case "far_cut":
            return EllipsoidCut(**old.fields())
        case "ball_cut":
            return BallCut(**old.fields())
        case "slab_cut" | "half_space_cut":
            return SlabCut(**old.fields(), two_sided=old.kind == "slab_cut")
        case "quadric_cut":
            return QuadricCut(**old.fields())
        case "group_cut":
            own = old.frame and _gaussian(old.frame)
            return ConeCut(
                old.limit, old.direction, old.offset, old.along, old.across, old.middle, own
            )
        case "sparing_cut":
            return QuadricCut(**old.cut.fields(), most_missing=old.most_missing)
        case "rescaled_cut" if old.cut.kind == "ball_cut":
            return BallCut(old.limit, old.cut.center, old.stretch)
        case "rescaled_cut" if old.cut.kind == "slab_cut":
            return SlabCut(old.limit, old.cut.direction * old.stretch, old.cut.offset)
    raise ValueError(f"it holds an unknown cut, {old.kind!r}")
