"""The reports that Undo and Redo lead to."""

from collections import deque
from typing import Any

# Each step holds a whole report in memory.
UNDO_STEPS = 30


class History:
    """The report on show, those before it, and those that were undone."""

    def __init__(self, report: Any) -> None:
        self.present = report
        self.past: deque[Any] = deque(maxlen=UNDO_STEPS)
        self.future: list[Any] = []

    def advance(self, report: Any) -> None:
        """Take a new step, after which nothing can be redone."""
        self.past.append(self.present)
        self.present, self.future = report, []

    def undo(self) -> None:
        """Go one step back."""
        self.future.append(self.present)
        self.present = self.past.pop()

    def redo(self) -> None:
        """Go one step forward again."""
        self.past.append(self.present)
        self.present = self.future.pop()
