"""The test that tells contamination from structure: which of the groups found are rejected."""

import numpy as np

from robust_nb._types import Mask
from robust_nb.core.filter.budget import affords
from robust_nb.core.filter.reasons import Sparing
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.scouting import Scouted

CLEAR = 8.0
ALONE = 6.0
LEVEL_MATCH = 0.98
GAUSSIAN_KURTOSIS = 0.25


def sparings(
    pilot: Pilot, scouted: Scouted, among: Mask, room: int, vouched: bool
) -> list[Sparing | None]:
    """Give the reason to keep each group, or None if it goes."""
    sizes = [int(group.members.sum()) for group in scouted.groups]
    ended = scouted.miss is not None
    few = ended and affords(room, sum(sizes))
    plain = vouched or (ended and bool(sizes) and _is_gaussian(scouted))
    found: list[Sparing | None] = []
    for group, size in zip(scouted.groups, sizes, strict=True):
        reason = None
        if not plain and group.separation < (ALONE if few else CLEAR):
            reason = Sparing.WEAK if few or len(sizes) == 1 else Sparing.MANY
        elif not plain and _matches_level(pilot, group.members, among):
            reason = Sparing.LEVEL
        elif not affords(room, size):
            reason = Sparing.LARGE if plain or (ended and len(sizes) == 1) else Sparing.MANY
        else:
            room -= size
        found.append(reason)
    return found


def _is_gaussian(scouted: Scouted) -> bool:
    white = scouted.body.view.white[scouted.body.fitted]
    excess = np.mean(white**4, axis=0) - 3
    return bool(np.mean(np.abs(excess)) < GAUSSIAN_KURTOSIS + np.sqrt(24 / len(white)) / 2)


def _matches_level(pilot: Pilot, members: Mask, among: Mask) -> bool:
    for column in pilot.sample[:, pilot.level_blur > 0].T:
        levels, counts = np.unique(column[members], return_counts=True)
        same = among & (column == levels[counts.argmax()])
        if np.sum(same & members) >= LEVEL_MATCH * np.sum(same | members):
            return True
    return False
