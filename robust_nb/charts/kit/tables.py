"""The columns of the tables of samples, groups and clusters, for any view to lay out."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from html import escape
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from robust_nb._types import Index
from robust_nb.charts.kit import safe
from robust_nb.charts.kit.naming import short_names
from robust_nb.charts.kit.verdicts import LONGEST_NAME, match, verdicts
from robust_nb.results.hints import blame_columns
from robust_nb.results.result import Result

MOST_EXTRAS = 3
MOST_NAMED = 3
NOTHING = "\N{EN DASH}"


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a table.

    Attributes
    ----------
    values : pandas.Index
        What the column sorts by, one for each row that the table could list.
    write : callable
        Gives the plain text of some rows. Only the rows on show are ever written.
    """

    title: str
    values: pd.Index
    write: Callable[[Index], list[str]]

    @property
    def numeric(self) -> bool:
        """Whether the cells are numbers, which align on the right."""
        return self.values.dtype.kind in "iuf"

    def sort(self, rows: Index, descending: bool) -> Index:
        """Order rows by this column, with missing values last."""
        values = self.values[rows]
        try:
            _, order = values.sort_values(return_indexer=True, ascending=not descending)
        except TypeError:
            # Labels of mixed types have no order but that of their text.
            _, order = values.map(str).sort_values(return_indexer=True, ascending=not descending)
        return np.asarray(rows[order])


def sample_columns(result: Result) -> list[Column]:
    """Describe each sample: its label, verdict and distances, and the user's own text columns."""
    columns = [
        label_column(result),
        _words("Verdict", verdicts(result)),
        _numbers("Score", result.score),
        _numbers("Robust distance", result.distance),
        _numbers("Classical distance", result.classical_distance),
        _counts("Group", result.group),
    ]
    if result.clusters is not None:
        columns.append(_counts("Cluster", result.clusters.labels))
    extras = islice(result.layout.extras.items(), MOST_EXTRAS)
    return columns + [_words(str(name), values) for name, values in extras]


def label_column(result: Result) -> Column:
    """Name each sample."""
    layout = result.layout
    return Column("Sample", layout.sample_index, lambda rows: list(layout.sample_names(rows)))


def worst_cell_columns(result: Result) -> list[Column]:
    """Give the worst cell of each rejected or repaired sample: its column, values and hint."""
    found, blame = blame_columns(result), result.blame
    observed, expected = found["observed"], found["expected"]
    names = np.full(len(observed), None)
    features, which = np.unique(blame.cells.feature, return_inverse=True)
    names[blame.rows] = np.array(short_names(result.layout, features, LONGEST_NAME), object)[which]

    def write_expected(rows: Index) -> list[str]:
        return [safe.apart(observed[row], expected[row])[1] for row in rows]

    return [
        _words("Worst cell", names),
        _column("Value", observed, safe.reading),
        Column("Expected", pd.Index(expected), write_expected),
        _words("Hint", [hint or None for hint in found["hint"]]),
    ]


def fault_columns(result: Result, rows: Index, extras: Sequence[str] = ()) -> list[Column]:
    """Say what is wrong with some samples, beside the set-aside columns `extras`.

    Columns that are empty in all of `rows` are left out.
    """
    kept = "kept, without its bad cells"
    reasons = np.array([*(group.reason for group in result.groups), kept], dtype=object)
    own = [_words(name, result.layout.extras[name]) for name in extras]
    cell = [c for c in worst_cell_columns(result) if c.values[rows].notna().any()]
    why = _words("Why", reasons[result.group])
    return [label_column(result), *own, *cell, why, _numbers("Score", result.score)]


def group_columns(
    result: Result, spared: bool = False, hidden: Container[str] = ()
) -> list[Column]:
    """Describe each rejected or each spared group. A match with a `hidden` column is not told."""
    groups, layout = result.spared if spared else result.groups, result.layout
    features = ["; ".join(short_names(layout, g.features[:MOST_NAMED], 30)) for g in groups]
    matches = [match(group, hidden) or None for group in groups]
    return [
        _counts("Spared group" if spared else "Group", np.arange(len(groups))),
        _counts("Rows", [group.size for group in groups]),
        _words("Why kept" if spared else "Why", [group.reason for group in groups]),
        _numbers("Separation [sd]", [group.separation for group in groups]),
        _words("Leading features", features),
        *([_words("Matches", matches)] if any(matches) else []),
    ]


def cluster_columns(result: Result) -> list[Column]:
    """Describe each component of the mixture, if there is one."""
    if result.clusters is None:
        return []
    labels, weights = result.clusters.labels, result.clusters.weights
    return [
        _counts("Cluster", np.arange(len(weights))),
        _counts("Rows", np.bincount(labels[labels >= 0], minlength=len(weights))),
        _numbers("Weight", weights),
    ]


def table_html(columns: list[Column], rows: Index) -> str:
    """Write some rows as a static table, in markup that an untrusted notebook leaves alone."""

    def line(tag: str, cells: Any) -> str:
        sides = ("right" if column.numeric else "left" for column in columns)
        pairs = zip(sides, map(escape, cells), strict=True)
        inner = "".join(f'<{tag} style="text-align:{s}">{cell}</{tag}>' for s, cell in pairs)
        return f"<tr>{inner}</tr>"

    head = line("th", [column.title for column in columns])
    lines = zip(*(column.write(rows) for column in columns), strict=True)
    body = "".join(line("td", cells) for cells in lines)
    return f'<table style="margin:8px 0"><thead>{head}</thead><tbody>{body}</tbody></table>'


def _column(title: str, values: Any, write: Callable[[Any], str]) -> Column:
    index = pd.Index(values, tupleize_cols=False)
    return Column(title, index, lambda rows: [write(value) for value in index[rows]])


def _numbers(title: str, values: Any) -> Column:
    return _column(title, values, safe.number)


def _counts(title: str, values: Any) -> Column:
    return _column(title, values, lambda n: f"{n:,}" if n >= 0 else NOTHING)


def _words(title: str, values: Any) -> Column:
    return _column(title, values, lambda v: NOTHING if pd.isna(v) is True else safe.shorten(v, 120))
