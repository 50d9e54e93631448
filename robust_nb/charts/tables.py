"""The columns of the tables of samples, groups and clusters, for any view to lay out."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from robust_nb._types import Index
from robust_nb.charts import safe
from robust_nb.charts.naming import short_names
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
    layout = result.layout
    verdicts = np.array(["kept", "rejected", "kept by you", "dropped by you"], dtype=object)
    kind = result.rejected.astype(int)
    kind[list(result.options.keep)] = 2
    kind[list(result.options.drop)] = 3
    columns = [
        Column("Sample", layout.sample_index, lambda rows: list(layout.sample_names(rows))),
        _words("Verdict", verdicts[kind]),
        _numbers("Score", result.score),
        _numbers("Robust distance", result.distance),
        _numbers("Classical distance", result.classical_distance),
        _counts("Group", result.group),
    ]
    if result.clusters is not None:
        columns.append(_counts("Cluster", result.clusters.labels))
    extras = islice(layout.extras.items(), MOST_EXTRAS)
    return columns + [_words(str(name), values) for name, values in extras]


def fault_columns(result: Result, extras: list[str]) -> list[Column]:
    """Say what is wrong with each rejected sample, beside the set-aside columns `extras`."""
    label, _, score, *_ = sample_columns(result)
    reasons = np.array([*(group.reason for group in result.groups), None], dtype=object)
    own = [_words(name, result.layout.extras[name]) for name in extras]
    return [
        label,
        *own,
        _words("Why", reasons[result.group]),
        score,
        _counts("Group", result.group),
    ]


def group_columns(result: Result) -> list[Column]:
    """Describe each rejected group."""
    groups, layout = result.groups, result.layout
    features = ["; ".join(short_names(layout, g.features[:MOST_NAMED], 30)) for g in groups]
    return [
        _counts("Group", np.arange(len(groups))),
        _counts("Rows", [group.size for group in groups]),
        _words("Stage", [group.stage for group in groups]),
        _counts("Round", [group.round for group in groups]),
        _numbers("Separation [sd]", [group.separation for group in groups]),
        _words("Why", [group.reason for group in groups]),
        _words("Leading features", features),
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
