"""The one filter loop. It owns the keep-mask, the budget, the trace and the reason to stop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.cuts import Cut
from robust_nb.core.filter.trace import Histogram, Round, Spectrum
from robust_nb.core.progress import Callback, Progress, silent
from robust_nb.core.quantiles import center_and_spread

Status = Literal["converged", "budget", "stalled"]

# Far above the few dozen rounds that the hardest known attacks take; it only ends a runaway.
MAX_ROUNDS = 200
KEPT = -1
_REASONS = {"prune": "grossly far from the rest", "filter": "too far out along one direction"}


@dataclass(frozen=True, eq=False)
class Finding:
    """What a rule saw in the kept rows. Fields shared with `Round` mean the same.

    Attributes
    ----------
    values : ndarray
        One a row, kept or not. Their sizes if `two_sided`, else they themselves, are what the
        cut measures.
    cut : Cut or None
        None when the rule has nothing to cut.
    whole : bool
        The rows past the cut are one group, which goes whole or not at all.
    """

    stage: str
    test: str
    statistic: float
    threshold: float
    axis: str
    values: Array
    cut: Cut | None = None
    two_sided: bool = False
    whole: bool = False
    direction: Array | None = None
    spectrum: Spectrum | None = None
    reason: str = ""


class Rule(Protocol):
    """The paper's ``Thres``, ``Tail`` and ``delta``: what to inspect and where to cut."""

    def inspect(self, kept: Mask, room: int) -> Finding:
        """Look at the kept rows, knowing that at most `room` more may go."""


@dataclass(frozen=True, eq=False)
class Filtered:
    """The loop's outcome.

    Attributes
    ----------
    kept : ndarray of bool
    removed_in : ndarray of int
        The round that removed each row, or `KEPT`.
    rounds : tuple of Round
    cuts : dict
        The cut of each round that removed rows, by round.
    status : {"converged", "budget", "stalled"}
    wanted : int
        Rows that the last round would have removed but for the budget.
    spared : ndarray of bool
        Those rows, unless they are a group that stays whole.
    """

    kept: Mask
    removed_in: Index
    rounds: tuple[Round, ...]
    cuts: dict[int, Cut]
    status: Status
    wanted: int
    spared: Mask


def run_filter(
    rules: Sequence[Rule],
    eligible: Mask,
    budget: int,
    *,
    progress: Callback = silent,
) -> Filtered:
    """Apply each rule in turn until it is satisfied, removing at most `budget` rows in all."""
    kept = eligible.copy()
    removed_in = np.full(len(kept), KEPT, dtype=np.intp)
    rounds: list[Round] = []
    cuts: dict[int, Cut] = {}
    status: Status = "converged"
    spared = np.zeros_like(kept)
    waiting, room, wanted = list(rules), budget, 0
    while waiting:
        finding = waiting[0].inspect(kept, room)
        cut = finding.cut if finding.statistic > finding.threshold else None
        sizes = np.abs(finding.values) if finding.two_sided else finding.values
        doomed = kept & (sizes > (cut.limit if cut else np.inf))
        if cut and doomed.sum() > room:
            status, wanted = "budget", int(doomed.sum())
            spared = spared if finding.whole else doomed
            limit = np.inf if finding.whole else limit_for(sizes[doomed], room)
            cut, doomed = replace(cut, limit=limit), doomed & (sizes > limit)
            wanted -= int(doomed.sum())
            waiting.clear()
        elif not doomed.any():
            waiting.pop(0)
            if waiting:
                continue
            if finding.statistic > finding.threshold:
                status = "stalled"
        elif len(rounds) + 1 >= MAX_ROUNDS:
            status = "stalled"
            waiting.clear()
        if cut and doomed.any():
            cuts[len(rounds)] = cut
        removed_in[doomed] = len(rounds)
        rounds.append(_record(finding, kept, doomed, cuts.get(len(rounds))))
        kept = kept & ~doomed
        room -= int(doomed.sum())
        progress(Progress(finding.stage, len(rounds), budget - room))
    return Filtered(kept, removed_in, tuple(rounds), cuts, status, wanted, spared & kept)


def limit_for(sizes: Array, room: int) -> float:
    """Give a limit that at most `room` of the sizes exceed, clear of rounding on both sides."""
    ordered = np.sort(sizes)[::-1]
    spared = ordered[room]
    above = ordered[:room][ordered[:room] > spared * (1 + 1e-9)]
    return float(min(spared / 2 + above[-1] / 2, 2 * spared) if len(above) else 2 * spared)


def _record(finding: Finding, kept: Mask, doomed: Mask, cut: Cut | None) -> Round:
    limit = cut.limit if cut else np.nan
    return Round(
        stage=finding.stage,
        test=finding.test,
        statistic=float(finding.statistic),
        threshold=float(finding.threshold),
        axis=finding.axis,
        cut=limit,
        two_sided=finding.two_sided,
        removed=int(doomed.sum()),
        histogram=Histogram.of(finding.values[kept], doomed[kept], limit),
        spectrum=finding.spectrum,
        direction=finding.direction,
        reason=finding.reason or _REASONS[finding.stage],
        separation=_separation(finding, kept & ~doomed, doomed) if doomed.any() else np.nan,
    )


def _separation(finding: Finding, survivors: Mask, doomed: Mask) -> float:
    middle, spread = center_and_spread(finding.values[survivors])
    gap = float(np.median(np.abs(finding.values[doomed] - middle)))
    return gap / spread if spread else np.inf
