"""The test that tells contamination from structure: which of the groups found are rejected.

The constants were chosen on 243 real tables, each as it is and with 8% of its rows moved into a
group, to lose few rows of the first and catch the most of the second (benchmarks/real_tables.py).
"""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.budget import affords
from robust_nb.core.filter.reasons import Sparing
from robust_nb.core.prepare.repeats import MANY_LEVELS
from robust_nb.core.rules.auto.body import Body
from robust_nb.core.rules.auto.groups import separation_of
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.scouting import Candidate, Scouted

# A group's clarity is its separation, on the scale where that is least, times the evidence for its
# valley over the evidence needed. It goes from this clarity on.
CLEAR = 10.0
# A larger group than this share needs more in proportion: it is likelier to be a subpopulation,
# and a mistake costs more.
SMALL_SHARE = 0.1
# If the groups together exceed both the budget and this share, the search was peeling structure,
# and each group needs so many times the clarity.
FEW_SHARE, ONE_OF_MANY = 0.25, 2.0
# Among this many others or more, it also needs so many times their median.
PEERS = 3
# A group is part of the structure if its cut would take spared rows too: this share of its size.
SHARED_CUT = 0.5
# A group is a category's rows if the two share this much of their union.
LEVEL_MATCH = 0.9
# One Gaussian cell in two million lies this many errors from what its row predicts.
BAD_CELL = 5.0


def sparings(
    pilot: Pilot, scouted: Scouted, among: Mask, room: int, gaussian: bool
) -> list[Sparing | None]:
    """Give the reason to keep each group, or None if it goes.

    `gaussian` says that the user vouches for a Gaussian body.
    """
    if not scouted.groups:
        return []
    count, sizes = int(among.sum()), [int(group.members.sum()) for group in scouted.groups]
    few = scouted.miss is not None and affords(max(room, int(FEW_SHARE * count)), sum(sizes))
    # Beside a Gaussian body any group is foreign.
    foreign = gaussian or (few and _leaves_a_gaussian(scouted.body))
    alone = few or len(sizes) == 1
    found, spared = list[Sparing | None](), np.zeros_like(among)
    for group, size in zip(scouted.groups, sizes, strict=True):
        needed = CLEAR * max(size / count / SMALL_SHARE, 1)
        if not few:
            peers = [
                other.strength * other.separation for other in scouted.groups if other is not group
            ]
            needed = ONE_OF_MANY * max(needed, np.median(peers) if len(peers) >= PEERS else 0)
        reason = None
        if not foreign and _is_category(pilot, group.members, among):
            reason = Sparing.LEVEL
        elif not foreign and not _is_clear(pilot, group, needed):
            reason = Sparing.WEAK if alone else Sparing.MANY
        elif _rows_past(group, scouted, spared) > SHARED_CUT * size:
            reason = Sparing.MANY
        elif not affords(room, size):
            reason = Sparing.LARGE if alone or gaussian else Sparing.MANY
        else:
            room -= size
        found.append(reason)
        spared |= group.members & (reason is not None)
    return found


def _leaves_a_gaussian(body: Body) -> bool:
    """Look past the few rows with a bad cell that the search has left in the body."""
    if body.is_gaussian:
        return True
    sound = body.fitted & (np.abs(body.view.cell_deviations).max(axis=1) <= BAD_CELL)
    return bool(sound.any()) and replace(body, fitted=sound).is_gaussian


def _rows_past(group: Candidate, scouted: Scouted, rows: Mask) -> int:
    if not rows.any():
        return 0
    return int(np.count_nonzero(rows & (group.cut.measure(scouted.body.view) > group.cut.limit)))


def _is_clear(pilot: Pilot, group: Candidate, needed: float) -> bool:
    """Check both scales: an honest group is ordinary on one, and a bad one strange on all."""
    if group.strength * group.separation < needed:
        return False
    if pilot.linear is pilot.sample:
        return True
    straight, searched = pilot.straight, group.searched
    rows = straight.white_rows(straight.view(searched)).subset(searched)
    return group.strength * separation_of(rows, group.members[searched]) >= needed


def _is_grid(levels: Array) -> bool:
    """Say whether these could be the numbers of a few categories."""
    if not 1 < len(levels) < MANY_LEVELS:
        return False
    steps = np.diff(levels) / np.diff(levels).min()
    return bool(np.allclose(steps, np.rint(steps), rtol=0, atol=1e-3))


def _is_category(pilot: Pilot, members: Mask, among: Mask) -> bool:
    """Say whether some levels of a column with few mark the group out.

    Rows that have levels of their own in most columns are rather copies of a bad row.
    """
    matches = 0
    for column in pilot.linear[among][:, pilot.straight.level_blur > 0].T:
        levels, which = np.unique(column, return_inverse=True)
        if not _is_grid(levels[~np.isnan(levels)]):
            continue
        inside = np.bincount(which, members[among])
        outside = np.bincount(which) - inside
        own = inside > outside
        overlap = inside[own].sum() / (members.sum() + outside[own].sum())
        matches += overlap >= LEVEL_MATCH
    return 0 < matches <= pilot.sample.shape[1] / 2
