"""The columns of the table of rows: the verdict, then the user's own values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from robust_nb._types import Array, Index
from robust_nb.charts import safe, tables
from robust_nb.dashboard.paged_table import Listable, Marked
from robust_nb.results.result import Result
from robust_nb.results.source import Source

# Beyond this, scrolling sideways finds nothing, and "Why this row" draws curves or maps.
MOST_FEATURES = 30
LONGEST_TITLE = 28


class RowColumns:
    """Lays out the rows of one result. It reads the data a page at a time."""

    def __init__(self, result: Result, source: Source) -> None:
        self._result, self._source = result, source
        self._page: tuple[bytes | None, Array] = None, np.empty(0)
        label, verdict, score, *rest = tables.sample_columns(result)
        self._texts = [label, verdict, *rest[3:]]
        self.features = np.arange(result.layout.n_features)[: MOST_FEATURES * source.available]
        names = safe.abbreviate(result.layout.feature_names(self.features), LONGEST_TITLE)
        own = [
            _Values(name, j, self) for name, j in zip(names, self.features.tolist(), strict=True)
        ]
        self.columns: list[Listable] = [label, verdict, score, *own, *rest[3:]]

    def find(self, rows: Index, query: str) -> Index:
        """Give the rows with `query` in their label, verdict or text. An exact label leads."""
        query, texts = query.casefold(), self._searched
        held = np.any([text.iloc[rows].str.contains(query, regex=False) for text in texts], axis=0)
        found = rows[held]
        return found[np.argsort(texts[0].iloc[found].to_numpy() != query, kind="stable")]

    def write(self, feature: int, rows: Index) -> list[str | Marked]:
        """Give one feature's cells."""
        if self._page[0] != rows.tobytes():
            self._page = rows.tobytes(), np.asarray(self._source.require("").values[rows])
        return [tables.NOTHING if np.isnan(v) else f"{v:.7g}" for v in self._page[1][:, feature]]

    def sort(self, feature: int, rows: Index, descending: bool) -> Index:
        """Order rows by a feature, with its gaps last."""
        values = self._source.column(feature)[rows]
        return rows[np.argsort(-values if descending else values, kind="stable")]

    @cached_property
    def _searched(self) -> list[pd.Series]:
        everyone = np.arange(self._result.layout.n_samples)
        return [pd.Series(column.write(everyone)).str.casefold() for column in self._texts]


@dataclass(frozen=True)
class _Values:
    """One of the user's numeric columns."""

    title: str
    feature: int
    owner: RowColumns
    numeric: bool = True

    def write(self, rows: Index) -> list[str | Marked]:
        return self.owner.write(self.feature, rows)

    def sort(self, rows: Index, descending: bool) -> Index:
        return self.owner.sort(self.feature, rows, descending)
