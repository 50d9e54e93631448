"""Assigning each rejected row to the round and the group that account for it."""

from dataclasses import dataclass, replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.loop import KEPT
from robust_nb.core.filter.trace import Histogram, Round
from robust_nb.core.model import CLUMP
from robust_nb.core.quantiles import center_and_spread
from robust_nb.core.rules.auto.rule import FAR, FAR_AXIS, FAR_TEST
from robust_nb.pipeline.populations import Populations
from robust_nb.pipeline.screening import Screening
from robust_nb.results.result import NO_GROUP, Group

_NO_FEATURES = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Grouping:
    """The whole table's rounds and groups, and each row's group. Features are not yet named."""

    rounds: tuple[Round, ...]
    groups: tuple[Group, ...]
    group: Index


def assign_groups(
    populations: Populations,
    weighed: dict[str, Array],
    filtered: Mask,
    kept: Mask,
    infinite: Mask,
    dropped: Mask,
) -> Grouping:
    """Group the `filtered` rows by round, then the clumped, infinite and dropped ones."""
    rounds: list[Round] = []
    groups: list[tuple[Mask, Group]] = []

    def add(rows: Mask, stage: str, round_: int, separation: float, reason: str) -> None:
        if size := int(np.count_nonzero(rows)):
            groups.append((rows, Group(size, stage, round_, separation, _NO_FEATURES, reason)))

    clumped = filtered & (weighed["cut"] == CLUMP)
    add(clumped, "mixture", -1, np.nan, "a clump apart from every cluster")
    for cluster, screening in enumerate(populations.screenings):
        own = weighed["cluster"] == cluster
        seen = populations.positions[cluster]
        for round_, rows in _by_round(
            screening, seen, weighed, own & filtered & ~clumped, own & kept
        ):
            add(rows, round_.stage, len(rounds), round_.separation, round_.reason)
            rounds.append(replace(round_, removed=int(np.count_nonzero(rows)), cluster=cluster))
    add(infinite & ~dropped, "infinite", -1, np.nan, "an infinite cell")
    add(dropped, "user", -1, np.nan, "dropped on request")
    group = np.full(len(kept), NO_GROUP, dtype=np.intp)
    for i, (rows, _) in enumerate(groups):
        group[rows] = i
    return Grouping(tuple(rounds), tuple(found for _, found in groups), group)


def _by_round(
    screening: Screening, seen: Index, weighed: dict[str, Array], rejected: Mask, kept: Mask
) -> list[tuple[Round, Mask]]:
    """Credit a row to the round that removed it from the pilot, or else to its cut's round."""
    rounds = list(screening.rounds)
    removed_in = np.full(len(rejected), KEPT)
    removed_in[seen] = screening.removed_in
    unseen = rejected & (removed_in == KEPT)
    removed_in[unseen] = np.array(screening.cut_rounds, dtype=np.intp)[weighed["cut"][unseen]]
    listed = [(round_, rejected & (removed_in == i)) for i, round_ in enumerate(rounds)]
    strays = rejected & (removed_in == KEPT)
    if not strays.any():
        return listed
    prunings = [i for i, round_ in enumerate(rounds) if round_.reason == FAR and round_.removed]
    if prunings:
        listed[prunings[-1]] = (rounds[prunings[-1]], listed[prunings[-1]][1] | strays)
        return listed
    distances = weighed["ratio"] * screening.judge.far.limit
    late = _late_pruning(rounds[-1], distances, strays, kept, screening.judge.far.limit)
    return [*listed[:-1], (late, strays), listed[-1]]


def _late_pruning(last: Round, distances: Array, far: Mask, kept: Mask, limit: float) -> Round:
    """Record the pruning of far rows that the pilot did not hold."""
    kept = kept if kept.any() else ~far
    middle, spread = center_and_spread(distances[kept])
    return replace(
        last,
        stage="prune",
        test=FAR_TEST,
        statistic=float(distances[far].max()),
        threshold=limit,
        axis=FAR_AXIS,
        reason=FAR,
        cut=limit,
        two_sided=False,
        histogram=Histogram.of(distances[far | kept], far[far | kept], limit),
        direction=None,
        separation=float(np.median(distances[far]) - middle) / spread if spread else np.inf,
    )
