"""The test for groups: peel off the most separated one, refit, and search again."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import ConeCut
from robust_nb.core.gaussian.fitting import subspace_size
from robust_nb.core.gaussian.shapes import DenseGaussian, View
from robust_nb.core.precision import EXACT_RELATION
from robust_nb.core.robust_scale import center_and_spread
from robust_nb.core.rules.auto.body import MIN_FILTER_ROWS, Body, fit_body
from robust_nb.core.rules.auto.directions import search_directions
from robust_nb.core.rules.auto.groups import Split, WhiteRows, find_groups, split_around
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.tails import FALSE_ALARM, tail_limits
from robust_nb.core.rules.auto.valleys import MIN_GROUP

# The search ends after this many groups, twice what the hardest known attack plants.
MOST_GROUPS = 50
# Under this many rows a feature the search also runs in the leading principal subspace, because
# a direction fitted in all dimensions is too noisy to show a valley.
SEARCH_ROWS_PER_FEATURE = 10
# A cut aimed again in the final Gaussian may differ from its group by this share of the rows. More
# suggests that the group was several. 3% of a 10% group moves the mean 0.02 deviations.
AIM_TOLERANCE = 0.03
# A group's cut moves inwards until a Student body would lose TRAIL_LOSS of its rows. It never takes
# more rows of the body than TRAIL_SHARE of the group's size.
TRAIL_LOSS, TRAIL_SHARE = 1e-4, 0.25
# With far rows, it takes at most this share. A bent scale can split a third off a group.
MOST_GAINED = 0.5
# Far rows lie in one direction from this cosine on. Two rows of a group with the body's own spread
# reach it once the group lies one and a half times as far out as a typical row.
SAME_BEARING = 0.7
_TRIED_FAR_ROWS = 200
_AXIS_STARTS = 4


@dataclass(frozen=True, eq=False)
class Candidate:
    """A group that stands apart, or the nearest miss if `strength` is at most 1.

    `values` is the measure of `cut` for each row that was `searched`, and 0 for the others.
    """

    cut: ConeCut
    members: Mask
    searched: Mask
    values: Array
    strength: float
    separation: float

    def past(self, body: Body) -> Mask:
        """Mark all the rows beyond the cut, searched or not."""
        return self.cut.measure(body.view) > self.cut.limit


@dataclass(frozen=True, eq=False)
class Scouted:
    """The groups in the order found, the `body` that they leave, and its best failed split.

    `miss` is None if the search gave up, with half of the rows in groups.
    """

    groups: tuple[Candidate, ...]
    body: Body
    miss: Candidate | None


def scout(pilot: Pilot, among: Mask, heavy_tails: bool, tick: Callable[[], object]) -> Scouted:
    """Search the rows `among` without the far ones, which would hide any group, and then those."""
    groups: list[Candidate] = []
    left, start, nobody = among, among, np.zeros_like(among)
    while True:
        tick()
        body = fit_body(pilot, left, start, nobody, heavy_tails)
        if len(groups) == MOST_GROUPS or 2 * left.sum() <= among.sum():
            return Scouted(tuple(groups), body, None)
        best = _best_candidate(pilot, body.view, body.fitted)
        if best.strength <= 1:
            best = _far_candidate(pilot, body, left) or best
        if best.strength <= 1:
            return Scouted(tuple(groups), body, best)
        groups.append(best)
        left, start = left & ~best.members, body.fitted & ~best.members


def _far_candidate(pilot: Pilot, body: Body, left: Mask) -> Candidate | None:
    """Give the group, if it is one, of the most far rows that lie in one direction."""
    far = np.flatnonzero(left & ~body.fitted & (body.distance > body.far.limit))
    if len(far) < MIN_GROUP or np.count_nonzero(body.fitted) < MIN_FILTER_ROWS:
        return None
    white = body.view.white[far].astype(np.float64)
    bearings = white / np.maximum(np.linalg.norm(white, axis=1, keepdims=True), 1e-300)
    alike = bearings[:_TRIED_FAR_ROWS] @ bearings.T > SAME_BEARING
    members = np.zeros_like(left)
    members[far[alike[alike.sum(axis=1).argmax()]]] = True
    if np.count_nonzero(members) < MIN_GROUP:
        return None
    searched = body.fitted | members
    rows = pilot.white_rows(body.view).subset(searched)
    split = split_around(rows, members[searched], 2 * int(members.sum()), leave_out=False)
    if split.strength <= 1 or not split.members.any():
        return None
    return _candidate(body.view, split, searched)


def _best_candidate(pilot: Pilot, view: View, searched: Mask) -> Candidate:
    count = int(np.count_nonzero(searched))
    splits = _splits(pilot, view, searched) if count >= MIN_FILTER_ROWS else []
    splits = [split for split in splits if split.members.any()]
    if real := [split for split in splits if split.strength > 1]:
        best = max(real, key=lambda split: split.separation)
    elif splits:
        best = max(splits, key=lambda split: split.strength)
    else:
        axis = np.eye(view.white.shape[1])[0]
        best = Split(axis, np.array([1.0, 0.0]), view.white[searched, 0], np.inf, 0.0)
    return _candidate(view, best, searched)


def _candidate(view: View, split: Split, searched: Mask) -> Candidate:
    cut, scaled = _frozen(view, split)
    members, values = searched.copy(), np.zeros(len(searched))
    members[searched], values[searched] = split.members, scaled
    cut = replace(cut, gaussian=view.gaussian if cut.across else None)
    separation = split.separation if split.members.any() else 0
    return Candidate(cut, members, searched, values, split.strength, separation)


def _splits(pilot: Pilot, view: View, searched: Mask) -> list[Split]:
    """Search all directions and, when the rows are few, the leading principal subspaces."""
    rows = pilot.white_rows(view).subset(searched)
    count, width = rows.white.shape
    axes = np.eye(width)
    if isinstance(view.gaussian, DenseGaussian):
        axes = np.linalg.eigh(view.gaussian.whitener.T @ view.gaussian.whitener)[1]
    spaces = [(rows, np.eye(width), np.c_[axes[:, :_AXIS_STARTS], axes[:, -1]])]
    if count < SEARCH_ROWS_PER_FEATURE * width:
        for size in sorted({subspace_size(count // fewer, width) for fewer in (1, 3, 9)}):
            basis = axes[:, :size]
            inner = WhiteRows(rows.white @ basis, None, rows.nugget @ basis, rows.jitter)
            spaces.append((inner, basis, np.eye(size)[:, :_AXIS_STARTS]))
    return [
        replace(split, direction=basis @ split.direction)
        for space, basis, starts in spaces
        for split in find_groups(space, search_directions(space.single, starts, pilot.draws), count)
    ]


def _frozen(view: View, split: Split) -> tuple[ConeCut, Array]:
    """Also give the split's values in deviations of the other rows, from their median."""
    middle, spread = center_and_spread(split.values[~split.members])
    spread = max(spread, EXACT_RELATION * np.ptp(split.values)) or 1.0
    direction = view.gaussian.whitener @ split.direction
    along, across = split.weights / spread
    offset = float(view.gaussian.mean @ direction)
    cut = ConeCut((split.cut - middle) / spread, direction, offset, along, across, middle / spread)
    return cut, (split.values - middle) / spread


def final_cut(pilot: Pilot, body: Body, group: Candidate, left: Mask) -> ConeCut:
    """Give a rejected group's cut, no further out than the body's own tail reaches.

    A group may trail towards the body, and its valley then says little about where to cut. The
    first cut stands if another would take many more of the rows that the groups have `left`.
    """
    # The axes of a low-rank body need not hold the group's direction at all.
    cut = _aimed_again(pilot, body, group) if pilot.tall else group.cut
    values = cut.measure(body.view)[body.fitted]
    middle, spread = center_and_spread(values)
    least = -spread * ndtri(FALSE_ALARM / pilot.total)
    tail = tail_limits(np.sort(np.abs(values - middle))[None], 1, TRAIL_LOSS, least)[0]
    most = min(int(TRAIL_SHARE * group.members.sum()), len(values) - 1)
    limit = min(cut.limit, max(middle + tail, np.sort(values)[-1 - most]))
    cut = replace(cut, limit=limit) if limit > 0 < spread else cut
    gained = left & (cut.measure(body.view) > cut.limit) & ~group.past(body)
    return cut if gained.sum() <= MOST_GAINED * group.members.sum() else group.cut


def _aimed_again(pilot: Pilot, body: Body, group: Candidate) -> ConeCut:
    """Give a group's cut in the final Gaussian, unless one cut there cannot hold the group.

    The first cut was aimed with a contaminated covariance. A new one lets back in the rows that
    the final fit finds ordinary, and lets one whitening serve all cuts.
    """
    rows, size = body.fitted | group.members, int(group.members.sum())
    white = pilot.white_rows(body.view).subset(rows)
    split = split_around(white, group.members[rows], 2 * size + MIN_GROUP, leave_out=False)
    if not split.members.any():
        return group.cut
    cut = _frozen(body.view, split)[0]
    beyond = cut.measure(body.view) > cut.limit
    lost = np.count_nonzero(group.members & ~beyond & (body.distance <= body.far.limit))
    gained = np.count_nonzero(body.fitted & beyond)
    return cut if max(lost, gained) <= AIM_TOLERANCE * size else group.cut
