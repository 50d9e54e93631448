"""The steps that Undo and Redo lead to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from robust_nb.dashboard.review.decisions import Cell, Decision

# Each report takes much memory. Decisions on cells take little, so they are not counted.
UNDO_REPORTS = 30


@dataclass(frozen=True, eq=False)
class Step:
    """A report, and each batch of decisions on cells so far."""

    report: Any
    batches: tuple[Mapping[Cell, Decision], ...] = ()

    @property
    def decisions(self) -> dict[Cell, Decision]:
        """The latest decision on each cell."""
        return {cell: decision for batch in self.batches for cell, decision in batch.items()}


class History:
    """The step on show, those before it, and those that were undone."""

    def __init__(self, report: Any) -> None:
        self.present = Step(report)
        self.past: list[Step] = []
        self.future: list[Step] = []

    def refitted(self, report: Any) -> None:
        """Go on to another report, under the same decisions."""
        self._advance(Step(report, self.present.batches))
        while len({id(step.report) for step in self.past}) > UNDO_REPORTS:
            del self.past[0]

    def decided(self, batch: Mapping[Cell, Decision]) -> None:
        """Add some decisions."""
        self._advance(Step(self.present.report, (*self.present.batches, batch)))

    def undo(self) -> None:
        """Go one step back."""
        self.future.append(self.present)
        self.present = self.past.pop()

    def redo(self) -> None:
        """Go one step forward again."""
        self.past.append(self.present)
        self.present = self.future.pop()

    def _advance(self, step: Step) -> None:
        self.past.append(self.present)
        self.present, self.future = step, []
