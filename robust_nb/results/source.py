"""The data behind a result, for the questions that the result alone cannot answer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.cells import Cells
from robust_nb.core.model import Model
from robust_nb.labelled import Table
from robust_nb.labelled.context import INDEX, Context, align_in_context
from robust_nb.labelled.wording import counted, quote
from robust_nb.results.fingerprint import Fingerprint, guarded
from robust_nb.results.result import Explanation, Result
from robust_nb.rows import Part, as_rows

CELL_VARIABLES = ("flagged", "expected", "deviation", "probability")


@dataclass(frozen=True, eq=False)
class Source:
    """The user's object and its matrix, which a loaded report may lack. Neither is a copy."""

    result: Result
    data: Any = None
    table: Table | None = None
    fingerprint: Fingerprint | None = None

    @classmethod
    def of(cls, result: Result, data: Any, table: Table) -> Self:
        """Join a result to the data that it was fitted on."""
        return cls(result, data, table, Fingerprint.of(data, table, result.marks))

    @property
    def available(self) -> bool:
        """Whether the data is at hand."""
        return self.table is not None

    def require(self, purpose: str) -> Table:
        """Give the table, or say how to supply it."""
        if self.table is None:
            raise ValueError(
                f"{purpose} needs the original data, which a saved report does not hold. "
                "Supply it with RobustReport.load(path, data=...)."
            )
        return self.table

    def current(self, purpose: str) -> Table:
        """Give the table after checking that the user's object has not changed since the fit."""
        table = self.require(purpose)
        assert self.fingerprint is not None
        values = self.fingerprint.check(self.data)
        _check_context(self.result, self.data)
        return replace(table, values=values)

    @cached_property
    def context(self) -> Array:
        """The context of each sample."""
        return self.result.context.values

    @cached_property
    def _vouched(self) -> Mask:
        return np.isin(np.arange(self.result.layout.n_samples), self.result.options.keep)

    def column(self, feature: int) -> Array:
        """Read one feature of every sample."""
        return np.asarray(self.require("Reading a column").values[:, feature], dtype=np.float64)

    def rows(self, positions: Index, purpose: str = "Reading samples") -> Array:
        """Read some samples, in any order, and check that they are the fitted ones."""
        block = np.asarray(self.require(purpose).values[positions], dtype=np.float64)
        assert self.fingerprint is not None
        self.fingerprint.check_rows(block, positions)
        return block

    def cells(self, positions: Index) -> Cells:
        """Judge the cells of some samples."""
        model, block = self.result.model, self.rows(positions, "Judging cells")
        context, vouched = self.context[positions], self._vouched[positions]
        return Cells(model.preparation, model.boundaries, block, context, vouched)

    def all_cells(self, purpose: str) -> Mapping[str, Any]:
        """Give the `CELL_VARIABLES` of every sample, lazily if the data is lazy."""
        rows = as_rows(self.current(purpose).values)
        assert self.fingerprint is not None
        work = guarded(partial(_cells, self.result.model))
        return rows.defer(work, self.fingerprint.marks, self.context, self._vouched)

    def explain(self, position: int) -> Explanation:
        """Explain one of the fitted samples."""
        where = np.array([position])
        row = self.rows(where, "Explaining a sample")
        vouched, rejected = self._vouched[where], self.result.rejected[where]
        return explain_row(self.result.model, row, self.context[where], position, vouched, rejected)


def _check_context(result: Result, data: Any) -> None:
    """Raise if a column or coordinate that gave the samples their context has been edited."""
    layout, fitted = result.layout, result.context
    if not fitted.columns:
        return
    present = {*layout.align(data, fitted.columns).layout.sample_keys, INDEX}
    own = [
        c.named and bool({c.name, c.name.rpartition(".")[0]} & present) for c in fitted.covariates
    ]
    named = Context(tuple(compress(fitted.covariates, own)), fitted.values[:, own])
    if not named:
        return
    try:
        now = align_in_context(layout, named, data, named.names("by"), named.names("given"))[1]
    except ValueError as error:
        raise ValueError(f"The data has changed since the fit. {error}") from error
    edited = (now.values != named.values) & ~(np.isnan(now.values) & np.isnan(named.values))
    if edited.any():
        j = int(edited.any(axis=0).argmax())
        raise ValueError(
            f"The data has changed since the fit: {quote(named.covariates[j].name)} has other "
            f"values in {counted(edited[:, j].sum(), 'sample')}. Fit it again."
        )


def _cells(model: Model, block: Array, context: Array, vouched: Mask) -> Part:
    cells = Cells(model.preparation, model.boundaries, block, context, vouched)
    return Part({name: getattr(cells, name) for name in CELL_VARIABLES})


def explain_row(
    model: Model,
    row: Array,
    context: Array,
    position: int,
    vouched: Mask | bool = False,
    rejected: Mask | bool = False,
) -> Explanation:
    """Explain a matrix of one row. The flags say whether the user kept it, and whether it went."""
    preparation, boundaries, infinite = model.preparation, model.boundaries, np.isinf(row[0])
    infinite &= ~preparation.no_reading(row)[0]
    cells = Cells(preparation, boundaries, row, context, vouched)
    rows = preparation(np.where(infinite, np.nan, row), context)
    cluster = boundaries.clusters(rows)[1]
    rows = boundaries.repair(preparation, rows, ~np.atleast_1d(vouched | rejected))
    [(_, view)] = model.distance_views(rows, cluster)
    parts = np.where(np.isnan(view.block), np.nan, view.gaussian.attribute(view.filled))[0]
    # A row at the centre can still have a distance, for its gaps.
    parts += np.nansum(parts) == 0
    parts = preparation.spread_out(parts / (np.nansum(parts) or 1.0) * view.distance**2)
    return Explanation(
        position=position,
        contribution=np.where(infinite, np.inf, parts),
        observed=row[0].copy(),
        expected=cells.expected[0],
        deviation=cells.deviation[0],
        flagged=cells.flagged[0],
        rival=cells.rivals[0],
        change=cells.change[0],
        leading=int(cells.leading_feature[0]),
        level=int(cells.level[0]),
    )
