"""The one owner of the budget: how many rows may go, and how limits are eased to fit."""

from collections.abc import Callable
from typing import Protocol, Self, TypeVar

import numpy as np

from robust_nb._types import Array

# A group up to this many times the remaining budget loses its outermost rows; a larger one stays
# whole. A user who states the true share must not see the group survive for a few border rows.
OVERSHOOT = 1.1


class Widens(Protocol):
    """Anything whose limits can all be eased together."""

    def widened(self, factor: float) -> Self:
        """Multiply the limits."""


Limits = TypeVar("Limits", bound=Widens)
Outcome = TypeVar("Outcome")


def budget_of(share: float, count: int, among: int | None = None) -> int:
    """Give the most rows that may go: a share of `count`, but a minority of those `among`."""
    among = count if among is None else among
    return max(min(int(share * count + 1e-9), (among - 1) // 2), 0)


def affords(budget: int, size: int) -> bool:
    """Say whether a group of this size can go, but for a few border rows."""
    return size <= OVERSHOOT * budget


def limit_for(sizes: Array, budget: int) -> float:
    """Give a limit that at most `budget` of the sizes exceed, clear of rounding on both sides."""
    ordered = np.sort(sizes)[::-1]
    saved = ordered[budget]
    above = ordered[:budget][ordered[:budget] > saved * (1 + 1e-9)]
    return float(min(saved / 2 + above[-1] / 2, 2 * saved) if len(above) else 2 * saved)


def within_budget(
    limits: Limits, judge: Callable[[Limits], tuple[Array, Outcome]], budget: int
) -> tuple[Limits, Outcome, int]:
    """Widen all limits alike until at most `budget` rows exceed them, so that the worst go first.

    `judge` gives each row's measure over its limit, and an outcome, of which the last is passed
    on. The count is that of the rows which only the budget saved.
    """
    ratios, outcome = judge(limits)
    first = int(np.count_nonzero(ratios > 1))
    while (over := int(np.count_nonzero(ratios > 1))) > budget:
        limits = limits.widened(limit_for(ratios[ratios > 1], budget))
        ratios, outcome = judge(limits)
    return limits, outcome, first - over
