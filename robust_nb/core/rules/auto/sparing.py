"""The test that tells contamination from structure: which of the groups found are rejected.

A group goes if it is clearer than the table's own structure leads one to expect. The constants
were chosen on 243 real tables, each as it is and with 8% of its rows moved into a group, to lose
few rows of the first and catch the most of the second (benchmarks/real_tables.py).
"""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.budget import affords
from robust_nb.core.filter.reasons import Sparing
from robust_nb.core.rules.auto.body import Body
from robust_nb.core.rules.auto.categories import is_category
from robust_nb.core.rules.auto.clarity import Clarity
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.scouting import Candidate, Scouted

# The clarity from which a small group goes, if it is the only one.
CLEAR = 4.0
# Beside a peer, another group as large and as clear, it takes this many times as much. Honest
# groups seldom come alone. More peers add nothing, or bad groups would excuse each other.
BESIDE_A_PEER = 2.5
# Groups may hold this share of the rows, or the budget if that is more, and all be bad.
PLAUSIBLE_SHARE = 0.25
# A group is small up to this part of those rows. A larger one is likelier to be a subpopulation,
# and costs more if it is one, so the clarity needed grows with the square of its size.
SMALL_PART = 1 / 3
# If the groups hold more rows, some are structure, and a bad one is this many times as clear.
OVER_STRUCTURE = 2.5
# A cut takes another group too if the rows that it takes make this share of either.
SHARED_CUT = 0.5
# One Gaussian cell in two million lies this many errors from what its row predicts.
BAD_CELL = 5.0


def sparings(
    pilot: Pilot, scouted: Scouted, among: Mask, budget: int, share: float, gaussian: bool
) -> list[Sparing | None]:
    """Give the reason to keep each group, or None if it goes.

    The user allows a `share` of all rows to go, which leaves `budget` for these. `gaussian` says
    that the user vouches for a Gaussian body.
    """
    if not scouted.groups:
        return []
    count, sizes = int(among.sum()), np.array([group.members.sum() for group in scouted.groups])
    plausible = max(share, PLAUSIBLE_SHARE) * count
    few = affords(int(plausible), sizes.sum())
    # A Gaussian body has no structure, so beside it any group is foreign.
    foreign = gaussian or (few and _leaves_a_gaussian(scouted.body))
    levels = [not foreign and is_category(pilot, group.members, among) for group in scouted.groups]
    alone = few or len(sizes) == 1

    def verdicts(clarity: Array) -> list[Sparing | None]:
        normal = 0 if foreign or alone else _normal_clarity(clarity, sizes, int(plausible))
        found, left = list[Sparing | None](), budget
        for i, group in enumerate(scouted.groups):
            # A cut takes all that lies beyond it, so spared groups there share this one's fate.
            beyond = _spared_beyond(group, scouted, found)
            size = int(sizes[[i, *beyond]].sum())
            # A table made of groups must not lose in pieces what it would keep as one.
            loss = size if alone else size + budget - left
            large = max(loss / max(SMALL_PART * plausible, 1), 1)
            needed = CLEAR * large**2 * _for_peers([i, *beyond], clarity, sizes)
            if levels[i]:
                found.append(Sparing.LEVEL)
            elif clarity[i] <= max(needed, OVER_STRUCTURE * normal):
                found.append(Sparing.WEAK if alone else Sparing.MANY)
            elif not affords(left, size):
                found.append(Sparing.LARGE if alone or gaussian else Sparing.MANY)
            else:
                left -= size
                found = [None if j in beyond else reason for j, reason in enumerate(found)] + [None]
        return found

    if foreign:
        return verdicts(np.full(len(sizes), np.inf))
    measure, spared = Clarity(pilot, scouted.body), np.zeros_like(among)
    clarity = np.array([measure.of(group) for group in scouted.groups])
    # Each group was found without the earlier ones. Those that stay may be its neighbours.
    for i, reason in enumerate(verdicts(clarity)):
        if spared.any():
            clarity[i] = measure.of(scouted.groups[i], spared)
        if reason:
            spared |= scouted.groups[i].members
    return verdicts(clarity)


def _for_peers(own: list[int], clarity: Array, sizes: Index) -> float:
    """Give the factor for the groups other than `own`. A smaller or fainter one counts in part."""
    level = clarity[own[0]]
    clear = np.divide(clarity, level, out=np.ones(len(sizes)), where=clarity < level)
    peers = np.delete(np.sqrt(clear) * np.minimum(sizes / sizes[own].sum(), 1), own).sum()
    return 1 + (BESIDE_A_PEER - 1) * min(float(peers), 1)


def _normal_clarity(clarity: Array, sizes: Index, plausible: int) -> float:
    """Give the most clarity that more rows reach than could be bad, or 0 if all could be."""
    reached = (each for each in clarity if not affords(plausible, sizes[clarity >= each].sum()))
    return float(max(reached, default=0))


def _spared_beyond(group: Candidate, scouted: Scouted, found: list[Sparing | None]) -> list[int]:
    """List the groups spared so far of which this one's cut takes many rows."""
    if not any(found):
        return []
    past, least = group.past(scouted.body), SHARED_CUT * group.members.sum()
    spared = ((j, scouted.groups[j].members) for j, reason in enumerate(found) if reason)
    return [j for j, rows in spared if (past & rows).sum() > min(least, SHARED_CUT * rows.sum())]


def _leaves_a_gaussian(body: Body) -> bool:
    """Look past the few rows with a bad cell that the search has left in the body."""
    if body.is_gaussian:
        return True
    sound = body.fitted & (np.abs(body.view.cell_deviations).max(axis=1) <= BAD_CELL)
    return bool(sound.any()) and replace(body, fitted=sound).is_gaussian
