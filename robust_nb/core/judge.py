"""The frozen verdict on one population, and how the filter's cuts are settled into it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.cuts import Cut
from robust_nb.core.filter.loop import Filtered
from robust_nb.core.frame_cuts import FarCut, GroupCut
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, View, as_if_complete
from robust_nb.core.rules.auto.concentration import tight_core
from robust_nb.core.rules.auto.fences import fence
from robust_nb.core.rules.auto.groups import split_around
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.rule import group_cut
from robust_nb.core.thresholds import filter as limits


class Weighed(NamedTuple):
    """For each row: its largest measure over limit, the cut to name for it, and its strangeness."""

    ratio: Array
    cut: Index
    strangeness: Array


@dataclass(frozen=True, eq=False)
class Judge:
    """A gaussian and its cuts. A row that passes the limit of any cut is rejected.

    Attributes
    ----------
    far : FarCut
        Ranks all rows. It rejects them only if it is also among `cuts`, where it comes last.
    reach : ndarray
        For each cut, the `far` measure up to which a row belongs to that cut's group.
    core, core_weight
        The gaussian that ranks rows instead when the tails are heavy, and the factor that gives its
        distances the same median.
    """

    gaussian: Gaussian
    far: FarCut
    cuts: tuple[Cut, ...]
    reach: Array
    core: DenseGaussian | None
    core_weight: float

    def weigh(self, block: Array) -> Weighed:
        """Measure standardised rows against every cut."""
        view = self.gaussian.view(block)
        distance = self.far.measure(view)
        ratios = np.zeros((len(self.cuts) + 1, len(block)))
        for i, cut in enumerate(self.cuts):
            ratios[i] = (distance if isinstance(cut, FarCut) else cut.measure(view)) / cut.limit
        claims = (ratios[:-1] > 1) & (distance <= self.reach[:, None])
        named = np.vstack([claims, ratios == ratios.max(axis=0)]).argmax(axis=0)
        named = np.where(named < len(self.cuts), named, named - len(self.cuts))
        if self.core:
            distance = self.core_weight * _core_distance(self.core, view)
        return Weighed(ratios.max(axis=0), named, distance / self.far.limit)


def _core_distance(core: DenseGaussian, view: View) -> Array:
    return np.sqrt(as_if_complete(core.squared_distance(view.filled), view.missing, len(core.mean)))


def settle(
    pilot: Pilot, filtered: Filtered, *, prune_far: bool, heavy_tails: bool
) -> tuple[Judge, list[int]]:
    """Restate the cuts in the final gaussian, and give the round of each (-1 for the far cut).

    Early cuts were aimed with a contaminated covariance. Aiming them again lets back in the rows
    that the final fit finds ordinary, and lets one whitening serve all cuts.
    """
    kept = filtered.kept & ~filtered.spared
    view = pilot.view(kept)
    far, distance = fence(view, kept, pilot.total, heavy_tails)
    cuts: dict[int, Cut] = {}
    reach = []
    for round_, cut in filtered.cuts.items():
        members = filtered.removed_in == round_
        if isinstance(cut, FarCut):
            continue
        if isinstance(cut, GroupCut):
            cut = _aim_again(pilot, view, kept, members, distance > far.limit) or cut
        cuts[round_] = cut
        reach.append(limits.GROUP_REACH * distance[members].max())
    if prune_far:
        cuts[-1] = far
        reach.append(np.inf)
    # From all rows but the gross ones, so that the ranking does not hinge on which groups went.
    among = kept | (distance < limits.GROSS_RATIO * far.limit)
    core = tight_core(view, kept, among, ranking=True)
    typical = np.median(_core_distance(core, view)[kept]) if core else 0.0
    weight = float(np.median(far.measure(view)[kept]) / typical) if typical else 1.0
    return Judge(view.gaussian, far, tuple(cuts.values()), np.array(reach), core, weight), list(
        cuts
    )


def _aim_again(pilot: Pilot, view: View, kept: Mask, members: Mask, far: Mask) -> GroupCut | None:
    """Give the group's cut in the final gaussian, unless one cut there cannot hold the group."""
    rows = kept | members
    size = int(members.sum())
    cloud = pilot.cloud(view).subset(rows)
    split = split_around(cloud, members[rows], 2 * size + limits.MIN_GROUP, leave_out=False)
    if not split.members.any():
        return None
    cut = group_cut(view, split, own_gaussian=False)[0]
    beyond = cut.measure(view) > cut.limit
    slipped = np.count_nonzero(members & ~beyond & ~far)
    # More rows may well lie beyond the new cut if a valley vouches for it.
    gained = np.count_nonzero(kept & beyond) if split.strength <= 1 else 0
    return cut if max(slipped, gained) <= limits.REFIT_SLIP * size else None
