"""The columns of the table of rows: the verdict and the cell to blame, then the user's values."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from robust_nb._types import Index, Mask
from robust_nb.charts.kit import safe, tables
from robust_nb.charts.kit.naming import short_names
from robust_nb.charts.kit.verdicts import bad_cell_counts, blamed_features, with_flagged_cells
from robust_nb.dashboard.kit.paged_table import NO_ROWS, Listable, Marked
from robust_nb.dashboard.kit.typed import typed_numbers
from robust_nb.results.result import Result
from robust_nb.results.source import Source

# The most features listed. More are too many to scroll through, and "Why this row" draws them.
MOST_FEATURES = 30
LONGEST_TITLE = 28
# With more features, those listed are chosen from this many of the worst rows: one page.
ROWS_LOOKED_AT = 6
# Columns that the table leaves to the charts.
LEFT_OUT = ("Robust distance", "Classical distance", "Group")


class RowColumns:
    """Lays out the rows of one result. It reads the data a page at a time.

    Parameters
    ----------
    worst_first : ndarray of int
        The order of the rows. Of many features, those that are amiss in the first are shown.
    on_unreadable : callable
        Gets the reason, if the data can no longer be read. The values are then left blank.
    """

    def __init__(
        self,
        result: Result,
        source: Source,
        worst_first: Index,
        on_unreadable: Callable[[str], None],
    ) -> None:
        self._result, self._source, self._on_unreadable = result, source, on_unreadable
        self._page: tuple[Index, list[list[str | Marked]]] = NO_ROWS, []
        label, verdict, score, *rest = tables.sample_columns(result)
        rest = [column for column in rest if column.title not in LEFT_OUT]
        if result.groups or result.spared:
            rest.insert(0, _why_column(result))
        *blame, hint = tables.worst_cell_columns(result, shows_levels=True)
        blame = [column for column in blame if column.values.notna().any()]
        self._numbers = blame[1:2]
        hints = [hint] if hint.values.notna().any() else []
        self._searched: dict[int, pd.Series] = {}
        self._verdicts = verdict.values
        self._written: Mapping[tuple[int, int], float] = {}
        self._texts = [label, verdict, *blame[:1], *hints, *rest]
        self.features = _shown_features(source, worst_first) if source.available else NO_ROWS
        names = short_names(result.layout, self.features, LONGEST_TITLE)
        own = [_Values(name, place, self) for place, name in enumerate(names)]
        # With many features the text columns come first, or they would be far off screen.
        words: list[Listable] = [*hints, *rest]
        last = [*own, *words] if result.layout.n_features <= MOST_FEATURES else [*words, *own]
        self.columns: list[Listable] = [label, verdict, score, *blame, *last]

    def repair(self, written: Mapping[tuple[int, int], float]) -> None:
        """Show the accepted values of some rows and features, and say so in their verdicts."""
        if not (written or self._written):
            return
        self._written, self._page = written, (NO_ROWS, [])
        verdicts, bad = (
            self._verdicts.to_numpy(dtype=object, copy=True),
            bad_cell_counts(self._result),
        )
        for row, count in Counter(row for row, _ in written).items():
            verdicts[row] = "repaired" if count >= bad[row] else "partly repaired"
        self.columns[1] = self._texts[1] = tables.words("Verdict", verdicts)
        self._searched.pop(1, None)

    def find(self, rows: Index, query: str) -> Index:
        """Give the rows that hold `query` in a text or as a value. An exact label leads."""
        query, texts = query.casefold(), list(map(self._folded, range(len(self._texts))))
        held = [text.iloc[rows].str.contains(query, regex=False) for text in texts]
        for number in typed_numbers(query):
            held += [text.iloc[rows] == f"{number:.15g}" for text in texts]
            held.append(self._holding(number)[rows])
        found = rows[np.any(held, axis=0)]
        return found[np.argsort(texts[0].iloc[found].to_numpy() != query, kind="stable")]

    def write(self, place: int, rows: Index) -> list[str | Marked]:
        """Give the cells of one of `features`."""
        if not np.array_equal(self._page[0], rows):
            self._page = rows, self._read(rows) if len(rows) else []
        return [line[place] for line in self._page[1]]

    def sort(self, place: int, rows: Index, descending: bool) -> Index:
        """Order rows by one of `features`, with its gaps last."""
        values = self._source.column(int(self.features[place]))[rows]
        return rows[np.argsort(-values if descending else values, kind="stable")]

    def _read(self, rows: Index) -> list[list[str | Marked]]:
        try:
            values, cells = self._source.rows(rows), self._source.cells(rows)
        except (ValueError, OSError) as error:
            self._on_unreadable(str(error))
            return [[""] * len(self.features) for _ in rows]
        blocks = (values, cells.flagged, cells.expected)
        shown = (block[:, self.features] for block in blocks)
        new = [[self._written.get((i, j)) for j in self.features.tolist()] for i in rows.tolist()]
        return [list(map(_cell, *row)) for row in zip(*shown, new, strict=True)]

    def _holding(self, number: float) -> Mask:
        """Find a number among the values, as they are shown. Lazy data is not read for a search."""
        columns = [column.values.to_numpy() for column in self._numbers]
        table = self._source.table
        if table is not None and isinstance(table.values, np.ndarray):
            columns += [table.values[:, j] for j in self.features]
        held = np.zeros(self._result.layout.n_samples, dtype=bool)
        for values in columns:
            near = np.flatnonzero(np.isclose(values.astype(float), number, rtol=1e-6, atol=0))
            found, which = np.unique(values[near], return_inverse=True)
            same = np.array([safe.reading(float(v)) == safe.reading(number) for v in found], bool)
            held[near[same[which]]] = True
        for (row, _), new in self._written.items():
            held[row] |= new == number
        return held

    def _folded(self, place: int) -> pd.Series:
        if place not in self._searched:
            everyone = np.arange(self._result.layout.n_samples)
            self._searched[place] = pd.Series(self._texts[place].write(everyone)).str.casefold()
        return self._searched[place]


@dataclass(frozen=True)
class _Values:
    """One of the user's numeric columns."""

    title: str
    place: int
    owner: RowColumns
    numeric: bool = True

    def write(self, rows: Index) -> list[str | Marked]:
        return self.owner.write(self.place, rows)

    def sort(self, rows: Index, descending: bool) -> Index:
        return self.owner.sort(self.place, rows, descending)


def _why_column(result: Result) -> tables.Column:
    """Give the reason of each row's group, rejected or spared."""
    reasons = np.array([*(g.reason for g in (*result.groups, *result.spared)), tables.NOTHING])
    spared = result.spared_group >= 0
    group = np.where(spared, len(result.groups) + result.spared_group, result.group)
    words = pd.Index(reasons.astype(object)[group], dtype=object)
    return tables.Column("Why", words, lambda rows: list(words[rows]))


def _shown_features(source: Source, worst_first: Index) -> Index:
    """Give all the features, or else those that are most amiss in the first rows."""
    result = source.result
    width = result.layout.n_features
    if width <= MOST_FEATURES:
        return np.arange(width)
    rows = worst_first[:ROWS_LOOKED_AT]
    flagged, shares = np.zeros((2, width))
    # If the data cannot be read, the first page says so.
    with suppress(ValueError, OSError):
        for row in rows[(result.rejected | with_flagged_cells(result))[rows]].tolist():
            # Neighbouring bad cells predict one another and may go unflagged, so contributions
            # count too.
            explanation = source.explain(row)
            parts = np.nan_to_num(explanation.contribution).clip(0, 1e100)
            flagged, shares = flagged + explanation.flagged, shares + parts / (parts.sum() or 1)
    blamed = np.bincount(blamed_features(result), minlength=width)
    used = np.isin(np.arange(width), result.model.preparation.used)
    return np.lexsort((~used, -shares, -np.maximum(flagged, blamed)))[:MOST_FEATURES]


def _cell(value: float, flagged: bool, expected: float, new: float | None) -> str | Marked:
    text = safe.reading(value)
    if new is not None:
        return Marked(text=safe.reading(new), look="rn-repaired", hint=f"Repaired. It was {text}")
    hint = f"{text} does not fit its row. Expected: {safe.apart(value, expected)[1]}"
    return Marked(text=text, look="rn-flagged", hint=hint) if flagged else text
