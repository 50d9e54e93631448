"""The default rule: cut only far rows, and groups beyond a valley in the density."""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import SlabCut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.frame_cuts import GroupCut
from robust_nb.core.gaussian.fitting import subspace_size
from robust_nb.core.gaussian.shapes import DenseGaussian, View
from robust_nb.core.quantiles import center_and_spread
from robust_nb.core.rules.auto.concentration import tight_core
from robust_nb.core.rules.auto.directions import search_directions
from robust_nb.core.rules.auto.fences import fence, log_fence, tail_weight
from robust_nb.core.rules.auto.groups import Cloud, Split, find_groups
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.spikes import find_spike, outlying
from robust_nb.core.thresholds import filter as limits

_AXIS_STARTS = 4
# Rows to search, their basis in the gaussian, and the directions found among them.
_Space = tuple[Cloud, Array, Array]

FAR = "far from the rest"
FAR_TEST = "largest robust distance"
FAR_AXIS = "robust distance (deviations)"


class AutoRule:
    """Assumes only that honest rows have one mode and no wide gaps.

    Each round prunes the far rows if there are any. Otherwise it whitens the kept rows, searches
    for non-Gaussian directions, and cuts off the most separated group.
    """

    def __init__(self, pilot: Pilot, *, heavy_tails: bool = True) -> None:
        self._pilot = pilot
        self._heavy_tails = heavy_tails
        self._first_look = True

    def inspect(self, kept: Mask, room: int) -> Finding:
        """Look for far rows, then for groups, then for rows that hide one another."""
        suspects = np.zeros_like(kept)
        if self._first_look:
            self._first_look = False
            # Beside a light-tailed body they may be a group, which the search names better.
            suspects = self._scattered(kept, heavy_body=True)
        far = self._far_rows(kept, suspects, room)
        if far.statistic > far.threshold or np.count_nonzero(kept) < limits.MIN_FILTER_ROWS:
            return far
        view = self._pilot.view(kept)
        spaces = self._spaces(view, kept)
        group = _best_group(view, kept, spaces, room)
        found = group.statistic > group.threshold
        if found and not _has_trail(group):
            return group
        cloud, _, directions = spaces[0]
        if spike := _spike(view, cloud, directions):
            return spike
        if found:
            return group
        suspects = self._scattered(kept, heavy_body=False)
        suspects[kept] |= outlying(cloud, directions)
        if 1 < np.count_nonzero(suspects) < np.count_nonzero(kept) / 2:
            far = self._far_rows(kept, suspects, room)
        return far if far.statistic > far.threshold else group

    def _far_rows(self, kept: Mask, suspects: Mask, room: int) -> Finding:
        """Refit without the suspects, then without the far rows, until those stay the same."""
        core = kept & ~suspects
        for _ in range(limits.PRUNE_STEPS):
            cut, values = fence(self._pilot.view(core), core, self._pilot.total, self._heavy_tails)
            near = kept & (values <= cut.limit)
            if np.array_equal(near, core) or np.count_nonzero(kept & ~(core | near)) > room:
                break
            core = near
        return Finding(
            stage="prune",
            test=FAR_TEST,
            statistic=values[kept].max(),
            threshold=cut.limit,
            axis=FAR_AXIS,
            reason=FAR,
            values=values,
            cut=cut,
        )

    def _scattered(self, kept: Mask, heavy_body: bool) -> Mask:
        """Under heavy tails, mark the rows past the fence of a tight core.

        So many scattered rows can inflate a covariance that none of them is far in it. With
        `heavy_body`, the tails must be heavy without those rows too.
        """
        view, suspects = self._pilot.view(kept), np.zeros_like(kept)
        for ranking in (True, False):
            core = tight_core(view, kept, kept, ranking=ranking)
            if core is None:
                return suspects
            distances = np.sqrt(core.view(view.block).squared_radius)
            suspects |= kept & (distances > log_fence(distances[kept], len(core.mean)))
        light = (
            tail_weight(distances[kept & ~suspects], len(view.gaussian.mean)) < limits.HEAVY_TAIL
        )
        return suspects & (not (heavy_body and light))

    def _spaces(self, view: View, kept: Mask) -> list[_Space]:
        """Search the whole gaussian and, when the rows are few, its leading principal subspaces."""
        cloud = self._pilot.cloud(view).subset(kept)
        count, width = cloud.white.shape
        axes = _principal_directions(view)
        spaces = [(cloud, np.eye(width), np.c_[axes[:, :_AXIS_STARTS], axes[:, -1]])]
        if count < limits.SEARCH_ROWS_PER_FEATURE * width:
            for size in {subspace_size(count, width), subspace_size(count // 3, width)}:
                basis = axes[:, :size]
                inner = Cloud(cloud.white @ basis, None, cloud.blur @ basis, cloud.jitter)
                spaces.append((inner, basis, np.eye(size)[:, :_AXIS_STARTS]))
        return [
            (space, basis, search_directions(space.single, starts, self._pilot.rng))
            for space, basis, starts in spaces
        ]


def _best_group(view: View, kept: Mask, spaces: list[_Space], room: int) -> Finding:
    """Give the most separated group that the budget allows, or else the nearest miss."""
    allowed = int(limits.BUDGET_OVERSHOOT * room)
    weight = tail_weight(np.sqrt(view.squared_radius[kept]), view.white.shape[1])
    doubt = float(np.clip(weight / limits.DOUBTED_TAIL, 1, limits.MOST_DOUBT))

    def splits(largest: int) -> list[Split]:
        return [
            replace(split, direction=basis @ split.direction)
            for cloud, basis, directions in spaces
            for split in find_groups(cloud, directions, largest, doubt)
        ]

    tried = splits(len(kept))
    real = [split for split in tried if split.strength > 1]
    small = [split for split in real if split.members.sum() <= allowed]
    if large := [split.separation for split in real if split.members.sum() > allowed]:
        least = min(*large, limits.CLEAR_SEPARATION)
        small = [s for s in small or splits(allowed) if s.strength > 1 and s.separation > least]
        real = [split for split in real if split.members.sum() > allowed]
    if real:
        best = max(small or real, key=lambda split: split.separation)
    else:
        tried = [split for split in tried if split.members.any()] or [_no_split(view, kept)]
        best = max(tried, key=lambda split: split.strength)
    return _finding(view, kept, best, whole=not small)


def _has_trail(group: Finding) -> bool:
    """Say whether rows trail from the body to the cut: the valley may be a dent in a long tail."""
    limit = group.cut.limit if group.cut else np.inf
    beyond = np.count_nonzero(group.values > limit)
    trailing = np.count_nonzero(group.values > limits.BODY_EDGE) - beyond
    return bool(not group.whole and trailing > max(limits.TRAIL_SHARE * beyond, limits.MIN_GROUP))


def _spike(view: View, cloud: Cloud, directions: Array) -> Finding | None:
    """Cut the tails of a direction that owes most of its variance to them."""
    spike = find_spike(cloud, directions)
    if spike.inflation <= spike.needed:
        return None
    direction = view.gaussian.whitener @ spike.direction / spike.spread
    offset = float(view.gaussian.mean @ direction + spike.middle / spike.spread)
    return Finding(
        stage="filter",
        test="variance along a direction over that of its body",
        statistic=spike.inflation,
        threshold=spike.needed,
        axis="projection (deviations)",
        values=view.filled @ direction - offset,
        cut=SlabCut(spike.fence / spike.spread, direction, offset),
        two_sided=True,
        reason="a long tail along one direction",
        direction=direction,
    )


def _principal_directions(view: View) -> Array:
    """Give the principal axes of the standardised rows as unit vectors in the whitened space."""
    gaussian = view.gaussian
    if not isinstance(gaussian, DenseGaussian):
        return np.eye(view.white.shape[1])
    return np.linalg.eigh(gaussian.whitener.T @ gaussian.whitener)[1]


def _no_split(view: View, kept: Mask) -> Split:
    """Stand in for a split when nothing hints at one."""
    direction = np.eye(view.white.shape[1])[0]
    return Split(direction, np.array([1.0, 0.0]), view.white[kept, 0], np.inf, 0.0)


def group_cut(view: View, split: Split, own_gaussian: bool) -> tuple[GroupCut, Array]:
    """Freeze a split. Also give its values in deviations of the other rows, from their median."""
    middle, spread = center_and_spread(split.values[~split.members])
    spread = max(spread, limits.EXACT_RELATION * np.ptp(split.values)) or 1.0
    direction = view.gaussian.whitener @ split.direction
    along, across = split.weights / spread
    cut = GroupCut(
        limit=(split.cut - middle) / spread,
        direction=direction,
        offset=float(view.gaussian.mean @ direction),
        along=along,
        across=across,
        middle=middle / spread,
        gaussian=view.gaussian if own_gaussian and across else None,
    )
    return cut, (split.values - middle) / spread


def _finding(view: View, kept: Mask, split: Split, whole: bool) -> Finding:
    cut, scaled = group_cut(view, split, own_gaussian=True)
    values = np.zeros(len(kept))
    values[kept] = scaled
    axis, reason = "projection", "a separate group to one side"
    if cut.across > abs(cut.along):
        axis, reason = "distance from the centre", "a group spread wider than the rest"
    elif -cut.across > abs(cut.along):
        axis, reason = "nearness to the group", "a group packed far tighter than the rest"
    return Finding(
        stage="filter",
        test="evidence for a separate group",
        statistic=split.strength,
        threshold=1.0,
        axis=f"{axis} (deviations)",
        reason=reason,
        values=values,
        cut=cut,
        whole=whole,
        direction=np.sign(cut.along) * cut.direction if split.direction.any() else None,
    )
