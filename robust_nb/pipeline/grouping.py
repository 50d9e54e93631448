"""Assigning each rejected or spared row to the group that accounts for it."""

from dataclasses import dataclass, replace

import numpy as np

from robust_nb._types import Index, Mask
from robust_nb.core.boundaries import CONTAMINANT, EPISODE
from robust_nb.core.filter.boundary import Boundary
from robust_nb.core.filter.reasons import EPISODE_REASONS, Reason
from robust_nb.core.filter.trace import Round
from robust_nb.pipeline.judging import Judgement
from robust_nb.pipeline.populations import Populations
from robust_nb.pipeline.screening import Screening
from robust_nb.results.result import NO_GROUP, Group

_NO_FEATURES = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Grouping:
    """Groups whose features are not yet named, and each row's position among them."""

    groups: tuple[Group, ...]
    group: Index

    @classmethod
    def of(cls, count: int, found: list[tuple[Mask, str, int, float, str]]) -> "Grouping":
        """Gather those that have rows. Each comes with its stage, round, separation and reason."""
        # Half the usual width, since the client holds one for each sample of a lazy table.
        group: np.ndarray = np.full(count, NO_GROUP, dtype=np.int32)
        groups = list[Group]()
        for rows, stage, round_, separation, reason in found:
            if size := int(np.count_nonzero(rows)):
                group[rows] = len(groups)
                groups.append(Group(size, stage, round_, separation, _NO_FEATURES, str(reason)))
        return cls(tuple(groups), group)


def rejected_groups(
    populations: Populations, judged: Judgement, dropped: Mask
) -> tuple[tuple[Round, ...], Grouping]:
    """Count each round's rows in the whole table, and make a group of them."""
    rounds: list[Round] = []
    found = [
        (
            judged.filtered & (judged.cut == CONTAMINANT),
            "mixture",
            -1,
            np.nan,
            str(Reason.CONTAMINANT),
        )
    ]
    for kind, reason in enumerate(EPISODE_REASONS):
        found.append(
            (judged.filtered & (judged.cut == EPISODE - kind), "series", -1, np.nan, reason)
        )
    for cluster, screening in enumerate(populations.screenings):
        own = judged.filtered & (judged.cluster == cluster)
        for round_, rows in _by_round(screening, judged, cluster, own):
            found.append((rows, round_.stage, len(rounds), round_.separation, round_.reason))
            rounds.append(replace(round_, cluster=cluster, reason=str(round_.reason)))
    found.append((judged.infinite & ~dropped, "infinite", -1, np.nan, Reason.INFINITE))
    found.append((dropped, "user", -1, np.nan, Reason.DROPPED))
    return tuple(rounds), Grouping.of(len(dropped), found)


def spared_groups(populations: Populations, judged: Judgement, free: Mask) -> Grouping:
    """Gather the kept rows of the groups that stand apart. Those kept on request are in none."""
    found: list[tuple[Mask, str, int, float, str]] = []
    for cluster, screening in enumerate(populations.screenings):
        own = judged.kept & free & (judged.cluster == cluster)
        for i, group in enumerate(screening.spared):
            found.append((own & (judged.marker == i), "filter", -1, group.separation, group.reason))
    return Grouping.of(len(free), found)


def _by_round(
    screening: Screening, judged: Judgement, cluster: int, rejected: Mask
) -> list[tuple[Round, Mask]]:
    """Give the rounds that account for some rows, and the last, each with its rows."""
    boundary, listed = judged.boundaries.each[cluster], []
    assert isinstance(boundary, Boundary)
    cuts = {round_: i for i, round_ in enumerate(screening.cut_rounds)}
    for i, round_ in enumerate(screening.rounds):
        rows = rejected & (judged.cut == cuts[i]) if i in cuts else np.zeros_like(rejected)
        if rows.any():
            limit = boundary.limits[cuts[i]]
            if not round_.removed:
                # None of these rows was in the sample, so their own measures stand in.
                sizes = limit * judged.ratio[rows]
                apart = np.median(sizes) if cuts[i] < len(boundary.cuts) else np.nan
                round_ = replace(round_, statistic=sizes.max(), separation=apart)
            listed.append((replace(round_, cut=limit, removed=int(rows.sum())), rows))
        elif i == len(screening.rounds) - 1:
            listed.append((replace(round_, removed=0), rows))
    return listed
