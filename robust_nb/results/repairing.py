"""Learning from a fit and its data what a repair may write, and carrying that out."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.cells import Cells
from robust_nb.core.model import Model
from robust_nb.core.repair.apart import GROUP_REASONS, MAPPED_WITHIN
from robust_nb.core.repair.repairer import Changes, Repairer
from robust_nb.labelled.context import choices, context_of
from robust_nb.results.fingerprint import Marks
from robust_nb.results.options import check_choice
from robust_nb.results.result import NO_GROUP, Result
from robust_nb.rows import Part, Rows, as_rows

FILLS = ("auto", "expected", "nan")
# Columns are learnt from this many rows, chosen by their content; from fewer past 160 MB of cells.
SAMPLE_ROWS, SAMPLE_CELLS, LEAST_ROWS = 20_000, 20_000_000, 100


def check_fill(fill: str, missing: bool) -> None:
    """Refuse arguments of `repair` that are unknown or contradict each other."""
    check_choice("fill", fill, FILLS)
    if missing and fill == "nan":
        raise ValueError('missing=True fills the gaps, so it needs fill="auto" or "expected".')


def level_labels(result: Result) -> Array:
    """Code as numbers each sample's levels of ``by`` and of the columns that were set aside."""
    layout, context = result.layout, result.context
    names = [name for name, kind in choices(layout).items() if kind == "level"]
    aside = [context_of(layout, n, "level", np.arange(layout.n_samples)).values for n in names]
    return np.hstack([context.values[:, context.level_columns], *aside])


def learn_repairer(result: Result, rows: Rows, marks: Marks, labels: Array) -> Repairer:
    """Read a fair sample of the fitted `rows`, and of the groups' members with flagged cells."""
    size = max(min(SAMPLE_ROWS, SAMPLE_CELLS // rows.shape[1]), LEAST_ROWS)
    together = [i for i, group in enumerate(result.groups) if group.reason in GROUP_REASONS]
    blamed = result.blame.rows[result.blame.cells.flagged > 0]
    members = blamed[np.isin(result.group[blamed], together)]
    members = members[_smallest(marks[members], size // 10)]
    positions = np.union1d(_smallest(marks, size), members)
    sample, group = rows.take(positions), result.group[positions]
    vouched = np.isin(positions, result.options.keep)
    work = partial(_verdicts, result.model)
    found = as_rows(sample).scan(work, result.context.values[positions], vouched).each
    return Repairer.of(
        result.model.preparation,
        sample,
        found["flagged"],
        found["undone"],
        found["units"],
        group == NO_GROUP,
        np.where(np.isin(group, together), group, NO_GROUP),
        labels[positions],
        result.layout.feature_names,
    )


def _smallest(marks: Marks, count: int) -> Index:
    return np.arange(len(marks)) if len(marks) <= count else np.argpartition(marks, count)[:count]


def _verdicts(model: Model, block: Array, context: Array, vouched: Mask) -> Part:
    cells = Cells(model.preparation, model.boundaries, block, context, vouched)
    undone, expected = cells.undone, cells.expected
    with np.errstate(all="ignore"):
        errors = np.abs(cells.deviation * (undone - expected) / (block - expected))
    # Only on a straight scale are those the errors of prediction.
    straight = model.preparation.spread_out(model.preparation.transforms.width) == 0
    undone[cells.converted & straight & (errors > MAPPED_WITHIN)] = np.nan
    units = np.where(cells.converted, cells.change, -1)
    return Part({"flagged": cells.flagged, "undone": undone, "units": units})


@dataclass(frozen=True, eq=False)
class Repair:
    """One call's work on blocks of rows. Each comes with its context, labels and positions.

    Attributes
    ----------
    vouched, untouched : ndarray of int
        The rows that the user kept, and those in which nothing may change.
    only : ndarray of int or None
        If given, the flat positions of the only cells that may change.
    """

    model: Model
    repairer: Repairer
    fill: str
    missing: bool
    vouched: Any = ()
    untouched: Any = ()
    only: Index | None = None

    def values(self, block: Array, context: Array, labels: Array, positions: Index) -> Part:
        """Give ``changed`` and ``new`` for every cell."""
        changes = self._decide(block, context, labels, positions)[1]
        return Part({"changed": changes.changed, "new": changes.new})

    def listed(self, block: Array, context: Array, labels: Array, positions: Index) -> Part:
        """Give one entry for each cell that changes."""
        cells, changes = self._decide(block, context, labels, positions)
        cell = np.nonzero(changes.changed)
        declared = self.model.preparation.declared
        reasons = {
            "a gap": np.isnan(block),
            "a value declared missing": declared.missing.cells(block),
            "outside the valid range": declared.ranges.cells(block),
            "a missing-value code": self.model.preparation.no_reading(block),
            "an infinite value": np.isinf(block),
        }
        which = np.select([where[cell] for where in reasons.values()], range(len(reasons)), -1)
        reason = np.array([*reasons, "does not fit its row"], dtype=object)[which]
        named = changes.undone | cells.in_episode
        return Part(
            {
                "row": positions[cell[0]],
                "column": cell[1],
                "old": block[cell],
                "new": changes.new[cell],
                "reason": np.where(named[cell], cells.slip_names[cell], reason),
                "probability": cells.probability[cell],
            }
        )

    def _decide(
        self, block: Array, context: Array, labels: Array, positions: Index
    ) -> tuple[Cells, Changes]:
        vouched = np.isin(positions, self.vouched)
        cells = Cells(self.model.preparation, self.model.boundaries, block, context, vouched)
        changes = self.repairer.changes(block, cells, labels, self.fill, self.missing)
        changes.changed[np.isin(positions, self.untouched)] = False
        if self.only is not None:
            rows, columns = np.nonzero(changes.changed)
            flat = positions[rows] * block.shape[1] + columns
            changes.changed[rows, columns] = np.isin(flat, self.only)
        return cells, changes
