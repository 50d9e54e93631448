"""What a running fit tells its progress callback."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """The state of a running fit. The callback that receives it may raise to cancel.

    Attributes
    ----------
    stage : str
        ``"read"``, ``"mixture"``, ``"prune"``, ``"filter"``, ``"estimate"`` or ``"score"``.
    round : int
        Rounds finished in this stage.
    removed : int
        Rows that the filter has removed so far.
    """

    stage: str
    round: int = 0
    removed: int = 0


Callback = Callable[[Progress], object]


def silent(progress: Progress) -> None:
    """Ignore progress."""
