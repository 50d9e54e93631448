"""The last read: each row's distances, PCA scores and worst cell, and each group's features."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.cells import Cells, Leading
from robust_nb.core.gaussian.classical import Shortcut
from robust_nb.core.gaussian.gaps import as_if_complete
from robust_nb.core.gaussian.shapes import View
from robust_nb.core.model import PLACES, Model, blanked
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.pipeline.estimates import Estimates
from robust_nb.pipeline.grouping import Grouping
from robust_nb.pipeline.judging import Judgement
from robust_nb.results.later import Pending, put_off
from robust_nb.results.result import NO_GROUP, Blame
from robust_nb.rows import Part, Rows
from robust_nb.rows.base import Work

# Members read to name a group's features, and how many features are named.
_PROBED_MEMBERS = 200
_NAMED_FEATURES = 5
# A feature is named if it carries this share of what the leading one does.
_NAMED_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Placed:
    """The per-row `measures`, robust and classical, and the groupings with their features."""

    measures: dict[str, Array]
    blame: Blame
    groupings: list[Grouping]


def place_rows(
    judged: Judgement,
    model: Model,
    classical: Estimates,
    groupings: list[Grouping],
    vouched: Mask,
) -> Placed:
    """Read the table for the last time. The `vouched` rows are those kept on request."""
    members = [np.flatnonzero(g.group == i) for g in groupings for i in range(len(g.groups))]
    probed = np.full(len(vouched), NO_GROUP, np.min_scalar_type(-len(members) - 1))
    for i, rows in enumerate(members):
        probed[rows[:: -(-len(rows) // _PROBED_MEMBERS)]] = i
    shortcut = Shortcut.between(model.gaussian, classical.gaussians[0])
    suspect = judged.filtered | judged.infinite | judged.repaired
    table, context = judged.reader.rows, judged.reader.context
    place = partial(_place, model, classical, shortcut)
    work = partial(_place_and_blame, model, place, not table.in_memory)
    found = table.scan(work, context, suspect, vouched, judged.repaired, judged.cluster, probed)
    each = found.each
    blamed = np.flatnonzero(each.pop("blamed"))
    blame = Blame(blamed, _leading_cells(each, model, table, blamed, context, vouched))
    features = iter(model.preparation.used[_leading(found.total[i])] for i in range(len(members)))
    named = [
        replace(g, groups=tuple(replace(group, features=next(features)) for group in g.groups))
        for g in groupings
    ]
    return Placed(each, blame, named)


def _leading_cells(
    each: dict[str, Any], model: Model, table: Rows, blamed: Index, context: Array, vouched: Mask
) -> Leading | Pending[Leading]:
    """Take them out of what the read gave, or leave them for later if the rows are at hand."""
    if not table.in_memory:
        return Leading(**{name: each.pop(name) for name in Leading.__dataclass_fields__})
    # Indexing copies, so the user may go on to edit the table.
    rows, own = replace(table, matrix=table.matrix[blamed]), (context[blamed], vouched[blamed])
    return put_off(
        lambda: Leading(**rows.scan(partial(_blame, model), *own).each),
        rows.matrix.size,
        table.matrix.size,
    )


def _place_and_blame(
    model: Model,
    place: Work,
    blaming: bool,
    block: Array,
    context: Array,
    suspect: Mask,
    vouched: Mask,
    *more: Any,
) -> Part:
    part = place(block, context, *more)
    suspect = part.each["blamed"] = suspect | _lacks_readings(model.preparation, block)
    if blaming:
        part.each |= _blame(model, block[suspect], context[suspect], vouched[suspect]).each
    return part


def _lacks_readings(preparation: Preparation, block: Array) -> Mask | bool:
    if not (len(preparation.codes) or preparation.declared.makes_gaps):
        return False
    cells = preparation.no_reading(block)
    cells[:, preparation.declared.trusted] = False
    return np.asarray(cells.any(axis=1))


def _blame(model: Model, block: Array, context: Array, vouched: Mask) -> Part:
    return Part(vars(Cells(model.preparation, model.boundaries, block, context, vouched).leading()))


def _place(
    model: Model,
    classical: Estimates,
    shortcut: Shortcut | None,
    block: Array,
    context: Array,
    has_repairs: Mask,
    cluster: Index,
    probed: Index,
) -> Part:
    rows = model.preparation(block, context)
    repaired = model.boundaries.repair(model.preparation, rows, has_repairs)
    robust, views = model.place(repaired, cluster)
    part = Part(robust)
    for own, view in views:
        _add_shares(part, view, probed[own])
    if repaired is not rows or model.boundaries.mixture:
        view = model.gaussian.view(rows.linear)
    if shortcut:
        squares = shortcut.squared_distance(view.white, view.squared_length)
    else:
        squares = classical.gaussians[0].squared_distance(view.filled)
    squares = as_if_complete(squares, view.missing, rows.linear.shape[1])
    places = np.sqrt(squares), *classical.projection.project(model.pca_rows(rows, view))
    plain = blanked(dict(zip(("distance", *PLACES), places, strict=True)), rows)
    part.each |= {f"classical_{name}": values for name, values in plain.items()}
    return part


def _add_shares(part: Part, view: View, probed: Index) -> None:
    """Sum each probed row's shares of its distance, so that no one row speaks for its group."""
    for group in np.unique(probed[probed != NO_GROUP]).tolist():
        shares = view.gaussian.attribute(view.filled[probed == group])
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        part.total[group] = part.total.get(group, 0) + shares.sum(axis=0)


def _leading(shares: Array) -> Index:
    order = np.argsort(-shares, kind="stable")[:_NAMED_FEATURES]
    return order[shares[order] > _NAMED_SHARE * shares.max()]
