"""The plain result of a fit. Views read it; nothing changes it.

Arrays are flat: ``n`` runs over all samples and ``d`` over all features of the layout, with NaN
for features that were set aside. The layout puts the user's labels back.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.cells import Leading
from robust_nb.core.filter.loop import Status
from robust_nb.core.filter.trace import Round
from robust_nb.core.model import Model
from robust_nb.core.monitoring import Monitor
from robust_nb.labelled import Layout
from robust_nb.labelled.context import Context
from robust_nb.results.fingerprint import Marks
from robust_nb.results.later import Later
from robust_nb.results.options import Options

NO_GROUP = -1


@dataclass(frozen=True, eq=False)
class Group:
    """Rows that were rejected or spared together, for one reason.

    Attributes
    ----------
    size : int
    stage : {"infinite", "prune", "filter", "mixture", "series", "user"}
    round : int
        Position in `Result.rounds` of the round that removed them, or -1.
    separation : float
        How far they lie from the kept rows, in standard deviations. NaN if that has no meaning.
    features : ndarray of int
        Positions of the few features that set them apart, strongest first.
    reason : str
        The value of a `Reason`, or of a `Sparing`. It holds none of the user's text.
    match : tuple of str or None
        The set-aside column, and its level as quoted text, with which the rows coincide.
    """

    size: int
    stage: str
    round: int
    separation: float
    features: Index
    reason: str
    match: tuple[str, str] | None = None


@dataclass(frozen=True, eq=False)
class Blame:
    """The worst cell of each row that the filter rejected, or that is kept with a flagged cell.

    `rows` holds their increasing positions.
    """

    rows: Index
    cells: Later[Leading] = Later()


@dataclass(frozen=True)
class Advice:
    """A `sentence` that is among the notes, and maybe a `label` for a refit with some `changes`."""

    sentence: str
    label: str = ""
    changes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Pca:
    """Principal components, and every sample's place along them.

    Attributes
    ----------
    center : ndarray, shape (d,)
        In the data's units. That of a classical PCA is the plain mean, whatever its space.
    multiplier : ndarray, shape (d,)
        Applied to centred features before projecting: ones, unless scaled or weighted.
    components : ndarray, shape (k, d)
        Orthonormal, largest loading positive.
    explained_variance, explained_variance_ratio : ndarray, shape (k,)
    scores : ndarray, shape (n, k)
    score_distance, orthogonal_distance : ndarray, shape (n,)
    score_cutoff, orthogonal_cutoff : float
        The customary 97.5% guide lines of the outlier map. They decide no verdict.
    scree : ndarray
        Shares of variance of the leading components, more than k where there are more.
    """

    center: Array
    multiplier: Array
    components: Array
    explained_variance: Array
    explained_variance_ratio: Array
    scores: Array
    score_distance: Array
    orthogonal_distance: Array
    score_cutoff: float
    orthogonal_cutoff: float
    scree: Array


@dataclass(frozen=True, eq=False)
class Correlations:
    """Correlations on the judged scale of the few features where robust and classical differ most.

    Attributes
    ----------
    features : ndarray of int, shape (m,)
        Increasing positions; all that vary, when there are few.
    robust, classical : ndarray, shape (m, m)
    """

    features: Index
    robust: Array
    classical: Array


@dataclass(frozen=True, eq=False)
class Clusters:
    """A fitted mixture, in the data's units.

    Attributes
    ----------
    labels : ndarray of int, shape (n,)
        -1 for rejected and wholly missing rows.
    probabilities : ndarray, shape (n, c)
    weights : ndarray, shape (c,)
    means : ndarray, shape (c, d)
    covariances : ndarray, shape (c, d, d)
    covariance_type : str
    tried : ndarray of int
        The numbers of components that were compared; only c itself when it was given.
    criterion : ndarray
        The BIC of each; lower is better.
    """

    labels: Index
    probabilities: Array
    weights: Array
    means: Array
    covariances: Array
    covariance_type: str
    tried: Index
    criterion: Array


@dataclass(frozen=True, eq=False)
class Result:
    """All that a fit found.

    Attributes
    ----------
    score : ndarray, shape (n,)
        Above 1 exactly when the fit rejects the row. NaN for a wholly missing row, inf for one
        with an infinite cell. Gross rows can reach 1e100, here and in all per-sample arrays.
    distance, classical_distance : ndarray, shape (n,)
        Mahalanobis distances under the robust fit, and under that of all rows.
    group : ndarray of int, shape (n,)
        Position in `groups`, or `NO_GROUP` for a kept row.
    spared_group : ndarray of int, shape (n,)
        Likewise in `spared`, the groups that stand apart but were kept.
    pca, classical_pca : Pca
        Of the kept rows, and of all rows. The second has the signs of the first.
    model : Model
        The frozen fit, which scores and explains any row.
    context : Context
        Of each sample. It is empty, and false, without ``by`` and ``given``.
    monitor : Monitor
        The laws of a new row's distances, which give p-values and control limits.
    marks : ndarray or None
        A hash of each fitted row, by which changed data is noticed; None if it is not known.
    warnings : tuple of str
        Those of the notes that the analyst must not miss.
    """

    layout: Layout
    options: Options
    status: Status
    notes: tuple[str, ...]
    mean: Array
    score: Array
    distance: Array
    classical_distance: Array
    group: Index
    groups: tuple[Group, ...]
    spared_group: Index
    spared: tuple[Group, ...]
    blame: Blame
    rounds: tuple[Round, ...]
    pca: Pca
    classical_pca: Pca
    correlations: Correlations
    clusters: Clusters | None
    model: Model
    context: Context
    marks: Marks | None
    advice: tuple[Advice, ...]
    warnings: tuple[str, ...]
    monitor: Later[Monitor] = Later()

    @property
    def rejected(self) -> Mask:
        """The verdicts, forced ones included."""
        return np.asarray(self.group != NO_GROUP)


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why one sample has its distance. Each array has shape (d,).

    Attributes
    ----------
    contribution : ndarray
        Each feature's share of the squared distance; never negative. NaN where the cell is missing.
    observed, expected : ndarray
        The cell, and its value predicted from the row's other, unflagged cells.
    deviation : ndarray
        ``observed - expected`` in standard deviations of that prediction, on the column's scale.
    flagged, rival : ndarray of bool
        The bad cells; and the others that could be the bad one in place of the `leading` one.
    change : ndarray of int
    leading, level : int
        The feature of the worst cell. The other two are as in `Cells`.
    """

    position: int
    contribution: Array
    observed: Array
    expected: Array
    deviation: Array
    flagged: Mask
    rival: Mask
    change: Index
    leading: int
    level: int
