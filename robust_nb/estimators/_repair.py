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
from robust_nb.results.cleaning import check_fill, to_replace
from robust_nb.results.source import CELL_VARIABLES
from robust_nb.rows import Part, as_rows


class CellRepairer(OneToOneFeatureMixin, FilterTransformer):
    """Replace each cell that does not fit its row, as `RobustReport.repair` does.

    Every row stays, and every other cell keeps its value. Missing-value codes seen in the fit and
    infinite cells are always replaced.

    Parameters
    ----------
    fill : {"expected", "nan"}, default "expected"
        Put in what the row's other cells predict, or leave a gap for a later step.
    missing : bool, default False
        Also fill the gaps. A column that had no data in the fit stays empty.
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
    >>> round(rn.estimators.CellRepairer().fit_transform(X)[7, 1])
    50
    """

    def __init__(
        self,
        *,
        fill: Literal["expected", "nan"] = "expected",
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
        self._adopt(self._analyse(X, self._options(cells="repair", n_clusters=self.n_clusters)))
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
        cells = self._cells(block)
        found = {name: getattr(cells, name) for name in CELL_VARIABLES}
        new = found["expected"] if self.fill == "expected" else np.full(block.shape, np.nan)
        changed = to_replace(found, self.missing)
        return Part({"rows": into_array(block.astype(dtype), new, changed, dtype)})
