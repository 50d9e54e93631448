"""A transformer that repairs cells, as an imputer fills gaps."""

from functools import partial
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from robust_nb._types import Array, Mask
from robust_nb.core.cells import Cells
from robust_nb.core.prepare.preparation import no_context
from robust_nb.estimators._base import FilterTransformer
from robust_nb.labelled.wrapping.casting import into_array
from robust_nb.results.repairing import Repair, check_fill, learn_repairer
from robust_nb.rows import Part, as_rows


class CellRepairer(OneToOneFeatureMixin, FilterTransformer):
    """Replace each cell that does not fit its row, as `RobustReport.repair` does.

    Every row stays, and every other cell keeps its value. New values are ones that the fitted
    columns can hold.

    Parameters
    ----------
    fill : {"auto", "expected", "nan"}, default "auto"
        Undo a slip where one is found, and otherwise predict; always put in what the row's other
        cells predict; or leave a gap for a later step.
    missing : bool, default False
        Also fill the gaps. They stay in identifiers and trusted columns, and where the fit had
        no data for a column, or none for a whole level of another column.
    n_clusters, max_contamination
        As for `RobustReport`.
    transforms : "auto", None, str or mapping, default "auto"
        `RobustReport`'s ``transform``.
    missing_values, valid_range, trusted
        As for `RobustReport`. Keys are column labels, which for an array are positions.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    support_, status_, notes_
        As on `FilterCovariance`.

    Examples
    --------
    >>> import robust_nb as rn
    >>> X = np.random.default_rng(0).normal(50, 1, (200, 3))
    >>> X[7, 1] *= 10
    >>> bool(rn.estimators.CellRepairer().fit_transform(X)[7, 1] == X[7, 1] / 10)
    True
    """

    def __init__(
        self,
        *,
        fill: Literal["auto", "expected", "nan"] = "auto",
        missing: bool = False,
        n_clusters: int | Literal["auto"] | None = None,
        max_contamination: float = 0.25,
        transforms: Any = "auto",
        missing_values: Any = "auto",
        valid_range: Any = None,
        trusted: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.fill = fill
        self.missing = missing
        self.n_clusters = n_clusters
        self.max_contamination = max_contamination
        self.transforms = transforms
        self.missing_values = missing_values
        self.valid_range = valid_range
        self.trusted = trusted
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the columns of `X`, which may have bad cells and NaN, say of each other."""
        check_fill(self.fill, self.missing)
        options = self._options(cells="repair", n_clusters=self.n_clusters)
        result = self._adopt(self._analyse(X, options))
        assert result.marks is not None
        rows, no_labels = as_rows(self._validated(X)), no_context(len(result.marks))
        self._repairer = learn_repairer(result, rows, result.marks, no_labels)
        return self

    def transform(self, X: Any) -> Array:
        """Give a copy of `X` with its bad cells replaced."""
        values = self._validated(X)
        work = partial(self._repair, values.dtype)
        return as_rows(values).scan(work).each["rows"]

    def is_flagged(self, X: Any) -> Mask:
        """Mark the bad cells of `X`."""
        return as_rows(self._validated(X)).scan(self._flag).each["flagged"]

    def _cells(self, block: Array) -> Cells:
        return Cells(self._model.preparation, self._model.boundaries, block, no_context(len(block)))

    def _flag(self, block: Array) -> Part:
        return Part({"flagged": self._cells(block).flagged})

    def _repair(self, dtype: np.dtype, block: Array) -> Part:
        plan, nothing = (
            Repair(self._model, self._repairer, self.fill, self.missing),
            no_context(len(block)),
        )
        found = plan.values(block, nothing, nothing, np.arange(len(block))).each
        return Part(
            {"rows": into_array(block.astype(dtype), found["new"], found["changed"], dtype)}
        )
