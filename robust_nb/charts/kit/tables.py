"""The columns of the tables of samples, groups and clusters, for any view to lay out."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from robust_nb._types import Index
from robust_nb.charts.kit import safe
from robust_nb.charts.kit.naming import has_clock, sample_names, short_names
from robust_nb.charts.kit.verdicts import (
    LONGEST_NAME,
    NO_CELL,
    bad_cell_counts,
    blamed_features,
    cell_hint,
    match,
    matching,
    unexplained,
    verdicts,
)
from robust_nb.core.levels import NO_LEVEL
from robust_nb.labelled.wording import text
from robust_nb.results.hints import blame_columns
from robust_nb.results.result import Result
from robust_nb.results.source import Source

MOST_EXTRAS = 3
MOST_NAMED = 3
# A row lists this many of its bad cells, and counts the rest.
MOST_CELLS = 5
# To list them, rows are read again: as many as hold this many cells.
MOST_READ = 1_000_000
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
        words("Verdict", verdicts(result)),
        _numbers("Score", result.score),
        _numbers("Robust distance", result.distance),
        _numbers("Classical distance", result.classical_distance),
        counts("Group", result.group),
    ]
    if result.clusters is not None:
        columns.append(counts("Cluster", result.clusters.labels))
    extras = islice(result.layout.extras.items(), MOST_EXTRAS)
    return columns + [words(str(name), values) for name, values in extras]


def label_column(result: Result) -> Column:
    """Name each sample."""
    layout = result.layout
    return Column("Sample", layout.sample_index, lambda rows: sample_names(layout, rows))


def worst_cell_columns(result: Result, shows_levels: bool = False) -> list[Column]:
    """Give the worst of each sample's bad cells: its column, values and hint.

    A sample with no bad cell has a hint only if it fits another level of its context. That level
    may be private, so it is named only with `shows_levels`.
    """
    found, bad = blame_columns(result, shows_levels), bad_cell_counts(result)
    hinted = bad > 0
    hinted[result.blame.rows[result.blame.cells.level != NO_LEVEL]] = True
    rows = np.flatnonzero(bad)
    observed, expected = (np.where(bad, found[n], np.nan) for n in ("observed", "expected"))
    names = np.where(unexplained(result), NO_CELL, np.full(len(bad), None))
    features, which = np.unique(blamed_features(result), return_inverse=True)
    names[rows] = np.array(short_names(result.layout, features, LONGEST_NAME), object)[which]
    worst = words("Worst cell", names)

    def write_names(rows: Index) -> list[str]:
        pairs = zip(worst.write(rows), bad[rows] - 1, strict=True)
        return [f"{name} and {more:,} more" if more > 0 else name for name, more in pairs]

    def write_expected(rows: Index) -> list[str]:
        return [safe.apart(observed[row], expected[row])[1] for row in rows]

    return [
        replace(worst, write=write_names),
        column("Value", observed, safe.reading),
        Column("Expected", pd.Index(expected), write_expected),
        words("Hint", [h if h and n else None for h, n in zip(found["hint"], hinted, strict=True)]),
    ]


def bad_cell_columns(source: Source, rows: Index) -> list[Column]:
    """Give the same columns with a line for each bad cell of these `rows`, the worst first."""
    result = source.result
    worst, bad = worst_cell_columns(result), bad_cell_counts(result)
    several = rows[bad[rows] > 1][: max(MOST_READ // result.layout.n_features, 1)]
    if not len(several):
        return worst
    observed, cells = source.rows(several), source.cells(several)
    flagged, expected = cells.flagged, cells.expected
    sizes = np.nan_to_num(np.abs(cells.deviation))
    sizes[
        np.arange(len(several)), result.blame.cells.feature[result.blame.rows.searchsorted(several)]
    ] = np.inf
    written: dict[int, list[str]] = {}
    for i, row in enumerate(several.tolist()):
        own = np.flatnonzero(flagged[i])
        listed = own[np.argsort(-sizes[i, own], kind="stable")[:MOST_CELLS]]
        rest = [f"and {len(own) - len(listed):,} more"] * (len(own) > len(listed))
        hints = [cell_hint(cells, i, j) for j in listed]
        written[row] = [
            "\n".join(short_names(result.layout, listed, LONGEST_NAME) + rest),
            "\n".join(safe.reading(observed[i, j]) for j in listed),
            "\n".join(safe.apart(observed[i, j], expected[i, j])[1] for j in listed),
            "\n".join(hint or NOTHING for hint in hints) if any(hints) else NOTHING,
        ]

    def write(place: int, rows: Index) -> list[str]:
        pairs = zip(rows.tolist(), worst[place].write(rows), strict=True)
        return [written[row][place] if row in written else alone for row, alone in pairs]

    columns = [replace(column, write=partial(write, i)) for i, column in enumerate(worst)]
    return [replace(columns[0], title="Bad cells"), *columns[1:]]


def fault_columns(
    result: Result, rows: Index, cells: list[Column], extras: Sequence[str] = ()
) -> list[Column]:
    """Say what is wrong with some samples, beside the set-aside columns `extras`.

    Those of the columns on `cells` that are empty in all of `rows` are left out.
    """
    kept = "kept, without its bad cells"
    reasons = np.array([*(group.reason for group in result.groups), kept], dtype=object)
    own = [words(name, result.layout.extras[name]) for name in extras]
    cells = [column for column in cells if set(column.write(rows)) != {NOTHING}]
    why = words("Why", reasons[result.group])
    return [label_column(result), *own, *cells, why, _numbers("Score", result.score)]


def group_columns(
    result: Result, spared: bool = False, hidden: Container[str] = ()
) -> list[Column]:
    """Describe each rejected or each spared group. A match with a `hidden` column is not told."""
    groups, layout = result.spared if spared else result.groups, result.layout
    features = ["; ".join(short_names(layout, g.features[:MOST_NAMED], 30)) for g in groups]
    matches = [
        f"{level}, in {safe.count(matching(result, spared, i), 'row')}"
        if (level := match(group, hidden))
        else None
        for i, group in enumerate(groups)
    ]
    return [
        counts("Spared group" if spared else "Group", np.arange(len(groups))),
        counts("Rows", [group.size for group in groups]),
        words("Why kept" if spared else "Why", [group.reason for group in groups]),
        _numbers("Separation [sd]", [group.separation for group in groups]),
        words("Leading features", features),
        *([words("Matches", matches)] if any(matches) else []),
    ]


def cluster_columns(result: Result) -> list[Column]:
    """Describe each component of the mixture, if there is one."""
    if result.clusters is None:
        return []
    labels, weights = result.clusters.labels, result.clusters.weights
    return [
        counts("Cluster", np.arange(len(weights))),
        counts("Rows", np.bincount(labels[labels >= 0], minlength=len(weights))),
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


def column(title: str, values: Any, write: Callable[[Any], str]) -> Column:
    """Make a column whose cells `write` writes one at a time."""
    index = pd.Index(values, tupleize_cols=False)
    return Column(title, index, lambda rows: [write(value) for value in index[rows]])


def _numbers(title: str, values: Any) -> Column:
    return column(title, values, safe.number)


def counts(title: str, values: Any) -> Column:
    """Make a column of whole numbers, in which a negative one stands for none."""
    return column(title, values, lambda n: f"{n:,}" if n >= 0 else NOTHING)


def words(title: str, values: Any) -> Column:
    """Make a column of text."""
    index = pd.Index(values, tupleize_cols=False)
    plain = str if has_clock(index) else text
    return column(
        title, index, lambda v: NOTHING if pd.isna(v) is True else safe.shorten(plain(v), 120)
    )
