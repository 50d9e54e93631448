"""What became of each sample, and which cell is to blame, in the words that all views use."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any, Self

import altair as alt
import numpy as np

from robust_nb._types import Index, Mask
from robust_nb.charts.kit import safe, style
from robust_nb.charts.kit.naming import sample_names, short_names
from robust_nb.core.cells import Cells
from robust_nb.labelled.wording import count_level
from robust_nb.pipeline.monitoring import NewSamples
from robust_nb.results.hints import hint
from robust_nb.results.result import NO_GROUP, Group, Result

LONGEST_NAME = 40
NO_NAME = "none"
NO_CELL = "no single cell"
# Not "repaired": the data stays as it is until the user accepts a change.
BAD_CELLS = "has bad cells"


def kept_with_bad_cells(result: Result) -> Mask:
    """Mark the samples that were kept without some flagged cells."""
    return with_flagged_cells(result) & ~result.rejected


def with_flagged_cells(result: Result) -> Mask:
    """Mark the samples that have a flagged cell, kept or not."""
    return bad_cell_counts(result) > 0


def bad_cell_counts(result: Result) -> Index:
    """Count each sample's flagged cells."""
    found = np.zeros(result.layout.n_samples, dtype=np.intp)
    found[result.blame.rows] = result.blame.cells.flagged
    return found


def blamed_features(result: Result, rows: Mask | None = None) -> Index:
    """Give the feature of the worst cell of each sample, or each of `rows`, that has a bad one."""
    blame = result.blame
    wanted = True if rows is None else rows[blame.rows]
    return blame.cells.feature[(blame.cells.flagged > 0) & wanted]


def cell_hint(cells: Cells, row: int, feature: int) -> str:
    """Give the likely cause of one of some cells, or ""."""
    return hint(cells.change[row, feature], [])


def verdicts(result: Result) -> np.ndarray:
    """Give each sample's verdict. Later ones here overrule earlier ones."""
    cases: dict[str, Any] = {
        "kept": slice(None),
        "spared": result.spared_group != NO_GROUP,
        BAD_CELLS: kept_with_bad_cells(result),
        "rejected": result.rejected,
        "kept by you": list(result.options.keep),
        "dropped by you": list(result.options.drop),
    }
    found = np.empty(result.layout.n_samples, dtype=object)
    for verdict, rows in cases.items():
        found[rows] = verdict
    return found


@dataclass(frozen=True)
class Subject:
    """The one sample that a chart is about, and what became of it."""

    name: str
    fate: str
    rejected: bool
    score: float
    distance: float

    @classmethod
    def fitted(cls, result: Result, position: int) -> Self:
        """Describe one of the report's own samples."""
        group, spared = result.group[position], result.spared_group[position]
        fate = "Kept by you" if position in result.options.keep else "Kept"
        if group != NO_GROUP:
            fate = f"Rejected in group {group}: {result.groups[group].reason}"
        elif kept_with_bad_cells(result)[position]:
            fate = "Kept, with its bad cells counted as missing"
        elif spared != NO_GROUP:
            fate = f"Kept in spared group {spared}: {result.spared[spared].reason}"
        (name,) = sample_names(result.layout, [position])
        numbers = result.score[position], result.distance[position]
        return cls(name, fate, bool(group != NO_GROUP), *numbers)

    @classmethod
    def new(cls, samples: NewSamples, position: int) -> Self:
        """Describe a sample that took no part in the fit."""
        table, context, at = samples.table, samples.context, slice(position, position + 1)
        one = replace(
            samples,
            table=replace(table, values=np.asarray(table.values[at])),
            context=replace(context, values=context.values[at]),
        )
        found = {name: values[0] for name, values in one.judge(samples.model).items()}
        fate = f"New, and rejected: {found['reason']}" if found["rejected"] else "New, and accepted"
        (name,) = sample_names(table.layout, [position])
        return cls(name, fate, bool(found["rejected"]), found["score"], found["distance"])

    def title(self, *remarks: str) -> alt.TitleParams:
        """Head a chart with the name, the verdict and the remarks that are not empty."""
        score, distance = safe.number(self.score), safe.number(self.distance)
        verdict = f"{self.fate}. Score {score}, robust distance {distance}."
        if np.isnan(self.score):
            verdict = "Every cell of this row is missing."
        return style.banner(f"Sample {safe.text(self.name)}", verdict, *remarks)


def group_names(result: Result) -> np.ndarray:
    """Name each sample's group, such as "2" or "spared 0"."""
    spared = np.array([*(f"spared {i}" for i in range(len(result.spared))), NO_NAME], dtype=object)
    rejected = np.array([*map(str, range(len(result.groups))), NO_NAME], dtype=object)
    return np.where(result.rejected, rejected[result.group], spared[result.spared_group])


def strangest(result: Result) -> Index:
    """List the samples that are rejected or have a bad cell, highest score first."""
    rows = np.flatnonzero(result.rejected | kept_with_bad_cells(result))
    return rows[np.argsort(-result.score[rows], kind="stable")]


def unexplained(result: Result) -> Mask:
    """Mark the samples that the fit rejects with no bad cell."""
    return np.asarray(result.rejected & (result.score > 1) & ~with_flagged_cells(result))


def worst_cells(result: Result, rows: Index) -> list[str]:
    """Describe the worst cell of some samples, or give "" for one with no fault."""
    cells = result.blame.cells
    places = np.flatnonzero(np.isin(result.blame.rows, rows) & (cells.flagged > 0))
    names = short_names(result.layout, cells.feature[places], LONGEST_NAME)
    found = {
        int(result.blame.rows[i]): f"{name}: {against(cells.observed[i], cells.expected[i])}"
        for i, name in zip(places, names, strict=True)
    }
    return [
        found.get(row, NO_CELL * bool(gone))
        for row, gone in zip(rows.tolist(), unexplained(result)[rows], strict=True)
    ]


def match(group: Group, hidden: Container[str] = ()) -> str:
    """Name the level that a group coincides with, unless there is none or its column is hidden."""
    if group.match is None or group.match[0] in hidden:
        return ""
    return " = ".join(safe.shorten(part, LONGEST_NAME) for part in group.match)


def matching(result: Result, spared: bool, number: int) -> int:
    """Count the rows of a group that have the level which it matches. Most do, but not all."""
    group = (result.spared if spared else result.groups)[number]
    if group.match is None:
        return 0
    own = (result.spared_group if spared else result.group) == number
    return count_level(result.layout.extras[group.match[0]][own], group.match[1])


def against(observed: float, expected: float, unit: str = "") -> str:
    """Write a cell beside its expected value."""
    seen, due = safe.apart(observed, expected)
    # A value of few digits was probably typed. Show it unrounded, so that a search finds it.
    if float(f"{observed:.6g}") == observed:
        seen = safe.reading(observed)
    return f"{f'{seen} {unit}'.rstrip()}, expected {due}"
