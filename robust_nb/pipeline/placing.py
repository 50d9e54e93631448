"""The last read: every row's distances and PCA scores, and the features behind each group."""

from dataclasses import replace
from functools import partial

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.gaussian.classical import Shortcut
from robust_nb.core.gaussian.pca import Projection, guide_lines
from robust_nb.core.gaussian.shapes import Gaussian, as_if_complete
from robust_nb.core.model import Model
from robust_nb.core.prepare.survey import Columns
from robust_nb.pipeline.estimates import Estimate
from robust_nb.pipeline.grouping import Grouping
from robust_nb.results.result import NO_GROUP, Correlations, Group, Pca
from robust_nb.rows import Part, Rows

# Members read to name a group's features, and how many features are named.
_PROBED_MEMBERS = 200
_NAMED_FEATURES = 5
# A feature is named if it carries this share of what the leading one does.
_NAMED_SHARE = 0.25
# As many as a heat map can label, chosen among this many whose variances changed most.
_CORRELATED_FEATURES = 30
_CORRELATION_CANDIDATES = 500

_PLACES = ("scores", "score_distance", "orthogonal_distance")


def place_rows(
    rows: Rows, model: Model, classical: Estimate, cluster: Index, grouping: Grouping
) -> tuple[dict[str, Array], tuple[Group, ...]]:
    """Give the per-row measures, robust and classical, and the groups with their features."""
    # Both vectors travel to dask's workers, so they take the smallest types that will do.
    cluster = cluster.astype(np.min_scalar_type(len(model.panel.judges)))
    probed = np.full(len(cluster), NO_GROUP, np.min_scalar_type(-len(grouping.groups) - 1))
    for i in range(len(grouping.groups)):
        members = np.flatnonzero(grouping.group == i)
        probed[members[:: -(-len(members) // _PROBED_MEMBERS)]] = i
    shortcut = Shortcut.between(model.gaussian, classical.gaussian)
    found = rows.scan(partial(_place, model, classical, shortcut), cluster, probed)
    groups = tuple(
        replace(group, features=model.columns.used[_leading(found.total[i])])
        for i, group in enumerate(grouping.groups)
    )
    return found.each, groups


def _place(
    model: Model,
    classical: Estimate,
    shortcut: Shortcut | None,
    block: Array,
    cluster: Index,
    probed: Index,
) -> Part:
    view, part = model.gaussian.view(block), Part()
    if model.panel.mixture:
        squares = np.empty(len(block))
        for i in np.unique(cluster):
            gaussian, own = model.gaussian_of(i), cluster == i
            rows = gaussian.view(block[own]).filled
            squares[own] = gaussian.squared_distance(rows)
            _add_blame(part, gaussian, rows, probed[own])
    else:
        squares = view.squared_length if shortcut else model.gaussian.squared_distance(view.filled)
        _add_blame(part, model.gaussian, view.filled, probed)
    if shortcut:
        classical_squares = shortcut.squared_distance(view.white, view.squared_length)
    else:
        classical_squares = classical.gaussian.squared_distance(view.filled)
    for prefix, values, projection in (
        ("", squares, model.projection),
        ("classical_", classical_squares, classical.projection),
    ):
        complete = as_if_complete(values, view.missing, block.shape[1])
        part.each[f"{prefix}distance"] = np.sqrt(complete)
        for name, place in zip(_PLACES, projection.project(view.filled), strict=True):
            part.each[prefix + name] = place
    return part


def _add_blame(part: Part, gaussian: Gaussian, rows: Array, probed: Index) -> None:
    """Sum each probed row's shares of its distance, so that no one row speaks for its group."""
    for group in np.unique(probed[probed != NO_GROUP]):
        shares = gaussian.attribute(rows[probed == group])
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        part.total[group] = part.total.get(group, 0) + shares.sum(axis=0)


def _leading(blame: Array) -> Index:
    order = np.argsort(-blame, kind="stable")[:_NAMED_FEATURES]
    return order[blame[order] > _NAMED_SHARE * blame.max()]


def pca_result(
    projection: Projection,
    columns: Columns,
    places: dict[str, Array],
    prefix: str,
    fitted: np.ndarray,
) -> Pca:
    """Put a projection in the user's units and features."""
    count = projection.axes.shape[1]
    shares = projection.variances / (projection.total or 1.0)
    scores, score_distance, orthogonal = (places[prefix + name] for name in _PLACES)
    with np.errstate(over="ignore"):
        multiplier = projection.stretch * (projection.unit / columns.scaler.scale)
        variances = projection.variances[:count] * projection.unit * projection.unit
    return Pca(
        columns.spread_out(columns.scaler.restore(projection.mean)),
        columns.spread_out(multiplier),
        columns.spread_out(projection.axes.T),
        variances,
        shares[:count],
        scores,
        score_distance,
        orthogonal,
        *guide_lines(count, orthogonal[fitted]),
        shares,
    )


def compare_correlations(robust: Gaussian, classical: Gaussian, used: Index) -> Correlations:
    """Pick the features whose correlations the rejected rows change most."""
    varying = np.flatnonzero(robust.column_variances > 0)
    inflation = np.log(classical.column_variances[varying]) - np.log(
        robust.column_variances[varying]
    )
    chosen = varying[np.argsort(-inflation, kind="stable")[:_CORRELATION_CANDIDATES]]
    change = np.abs(_correlation(robust, chosen) - _correlation(classical, chosen))
    order = np.argsort(-change.max(axis=1, initial=0), kind="stable")
    chosen = np.sort(chosen[order[:_CORRELATED_FEATURES]])
    return Correlations(used[chosen], _correlation(robust, chosen), _correlation(classical, chosen))


def _correlation(gaussian: Gaussian, columns: Index) -> Array:
    spread = np.sqrt(gaussian.column_variances[columns])
    return np.clip(gaussian.covariance_of(columns) / spread / spread[:, None], -1, 1)
