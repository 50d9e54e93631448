"""What became of each sample, and which cell is to blame, in the words that all views use."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any, Self

import altair as alt
import numpy as np

from robust_nb._types import Index, Mask
from robust_nb.charts.kit import safe, style
from robust_nb.charts.kit.naming import short_names
from robust_nb.pipeline.monitoring import NewSamples
from robust_nb.results.result import NO_GROUP, Group, Result

LONGEST_NAME = 40
NO_NAME = "none"


def repaired(result: Result) -> Mask:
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


def verdicts(result: Result) -> np.ndarray:
    """Give each sample's verdict. Later ones here overrule earlier ones."""
    cases: dict[str, Any] = {
        "kept": slice(None),
        "spared": result.spared_group != NO_GROUP,
        "repaired": repaired(result),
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
        elif repaired(result)[position]:
            fate = "Kept, with its bad cells counted as missing"
        elif spared != NO_GROUP:
            fate = f"Kept in spared group {spared}: {result.spared[spared].reason}"
        (name,) = result.layout.sample_names([position])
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
        found = {name: values[0] for name, values in one.judge().items()}
        fate = f"New, and rejected: {found['reason']}" if found["rejected"] else "New, and accepted"
        (name,) = table.layout.sample_names([position])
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
    """List the rejected and the repaired samples, highest score first."""
    rows = np.flatnonzero(result.rejected | repaired(result))
    return rows[np.argsort(-result.score[rows], kind="stable")]


def worst_cells(result: Result, rows: Index) -> list[str]:
    """Describe the worst cell of some samples, or give "" for one with none."""
    cells = result.blame.cells
    places = np.flatnonzero(np.isin(result.blame.rows, rows))
    names = short_names(result.layout, cells.feature[places], LONGEST_NAME)
    found = {
        int(result.blame.rows[i]): f"{name}: {against(cells.observed[i], cells.expected[i])}"
        for i, name in zip(places, names, strict=True)
    }
    return [found.get(row, "") for row in rows.tolist()]


def match(group: Group, hidden: Container[str] = ()) -> str:
    """Name the level that a group coincides with, unless there is none or its column is hidden."""
    if group.match is None or group.match[0] in hidden:
        return ""
    return " = ".join(safe.shorten(part, LONGEST_NAME) for part in group.match)


def against(observed: float, expected: float, unit: str = "") -> str:
    """Write a cell beside its expected value."""
    seen, due = safe.apart(observed, expected)
    # A short value was typed, and is easier to find as it stands.
    if float(f"{observed:.6g}") == observed:
        seen = safe.reading(observed)
    return f"{f'{seen} {unit}'.rstrip()}, expected {due}"
