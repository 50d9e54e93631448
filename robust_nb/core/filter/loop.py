"""The one filter loop. It owns the keep-mask, the trace and the reason to stop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.budget import limit_for
from robust_nb.core.filter.cuts import Cut
from robust_nb.core.filter.reasons import Reason
from robust_nb.core.filter.trace import Histogram, Round, Spectrum
from robust_nb.core.progress import Callback, Progress, silent
from robust_nb.core.robust_scale import center_and_spread

Status = Literal["converged", "budget", "stalled"]

# Far above the few dozen rounds that the hardest known attacks take; it only ends a runaway.
MAX_ROUNDS = 200
KEPT = -1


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
    rows : ndarray of bool or None
        The rows that the finding is about, if not all the kept ones.
    distances : ndarray or None
        The values by which to measure a separation, if not the same ones.
    """

    stage: str
    test: str
    statistic: float
    threshold: float
    axis: str
    values: Array
    cut: Cut | None = None
    two_sided: bool = False
    rows: Mask | None = None
    direction: Array | None = None
    spectrum: Spectrum | None = None
    reason: Reason = Reason.DIRECTION
    distances: Array | None = None


class Rule(Protocol):
    """The paper's ``Thres``, ``Tail`` and ``delta``: what to inspect and where to cut."""

    def inspect(self, kept: Mask, budget: int) -> Finding:
        """Look at the kept rows, knowing that at most `budget` more may go."""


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
    """

    kept: Mask
    removed_in: Index
    rounds: tuple[Round, ...]
    cuts: dict[int, Cut]
    status: Status
    wanted: int


def run_filter(
    rules: Sequence[Rule | Finding],
    eligible: Mask,
    budget: int,
    *,
    progress: Callback = silent,
) -> Filtered:
    """Apply each rule in turn until it is satisfied, removing at most `budget` rows in all.

    A finding among the rules is applied once, and has a round even if it removes nothing.
    """
    kept = eligible.copy()
    removed_in = np.full(len(kept), KEPT, dtype=np.intp)
    rounds: list[Round] = []
    cuts: dict[int, Cut] = {}
    status: Status = "converged"
    waiting, unspent, wanted = list(rules), budget, 0
    while waiting:
        rule = waiting[0]
        finding = rule if isinstance(rule, Finding) else rule.inspect(kept, unspent)
        seen = kept if finding.rows is None else kept & finding.rows
        cut = finding.cut if finding.statistic > finding.threshold else None
        sizes = np.abs(finding.values) if finding.two_sided else finding.values
        doomed = seen & (sizes > (cut.limit if cut else np.inf))
        if cut and doomed.sum() > unspent:
            status, wanted = "budget", int(doomed.sum())
            limit = limit_for(sizes[doomed], unspent)
            cut, doomed = replace(cut, limit=limit), doomed & (sizes > limit)
            wanted -= int(doomed.sum())
            waiting.clear()
        elif finding is rule:
            waiting.pop(0)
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
        rounds.append(_record(finding, seen, doomed, cuts.get(len(rounds))))
        kept = kept & ~doomed
        unspent -= int(doomed.sum())
        progress(Progress(finding.stage, len(rounds), budget - unspent))
    return Filtered(kept, removed_in, tuple(rounds), cuts, status, wanted)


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
        reason=finding.reason,
        separation=_separation(finding, kept & ~doomed, doomed) if doomed.any() else np.nan,
    )


def _separation(finding: Finding, survivors: Mask, doomed: Mask) -> float:
    values = finding.values if finding.distances is None else finding.distances
    middle, spread = center_and_spread(values[survivors])
    apart = float(np.median(np.abs(values[doomed] - middle)))
    return apart / spread if spread else np.inf
