"""How clearly a group stands apart: the empty stretch before it, times the evidence for that."""

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.gaussian.gaps import has_gaps
from robust_nb.core.robust_scale import quantiles
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.scouting import Candidate, Scouted

# The stretch runs between these quantiles of the rest and of the group, so that a few strays in
# it do not close it.
REST_END, GROUP_START = 0.95, 0.1
# This share of each column's variance counts as noise of its own. Honest subpopulations often
# differ only in a direction in which the rest hardly vary, such as that of a near-exact relation.
OWN_NOISE = 0.1
# Rows read of each side, or this many a feature: a quantile then errs by 0.03 deviations.
MOST_ROWS, ROWS_PER_FEATURE = 4_000, 10
# Keeps a column that is constant in the rest from swamping the arithmetic.
_FARTHEST = 1e3


def clarities(pilot: Pilot, scouted: Scouted) -> Array:
    """Measure each group on the scale where it is nearest.

    An honest group is ordinary on some reasonable scale, and a bad one is strange on all.
    """
    scales = [(scouted.body.view.filled, pilot.blur)]
    if (straight := pilot.straight) is not pilot:
        gappy = has_gaps(straight.sample)
        rows = straight.view(scouted.body.fitted).filled if gappy else straight.sample
        scales.append((rows, straight.blur))
    return np.array([group.strength * _stretch(group, scales) for group in scouted.groups])


def _stretch(group: Candidate, scales: list[tuple[Array, Array]]) -> float:
    most = max(MOST_ROWS, ROWS_PER_FEATURE * len(group.cut.direction))
    own = np.flatnonzero(group.members)[:most]
    rest = np.flatnonzero(group.searched & ~group.members)[:most]
    along = min(_between(*_projected(rows, blur, rest, own)) for rows, blur in scales)
    if abs(group.cut.across) <= abs(group.cut.along):
        return along
    # No line parts the rest from a group that surrounds them, or that lies in their midst.
    return max(along, _between(group.values[rest], group.values[own]))


def _between(rest: Array, own: Array) -> float:
    return max(float(quantiles(own, [GROUP_START])[0] - quantiles(rest, [REST_END])[0]), 0.0)


def _projected(rows: Array, blur: Array, rest: Index, own: Index) -> tuple[Array, Array]:
    """Place the rest and the group on Fisher's discriminant, in deviations of the rest."""
    others, members = rows[rest].astype(np.float64), rows[own]
    centre, variances = others.mean(axis=0), others.var(axis=0) + blur + 1e-12
    # In these units each column's own noise has a variance of 1.
    unit = np.sqrt(OWN_NOISE * variances + (1 - OWN_NOISE) * blur)
    others, members = (others - centre) / unit, (members - centre) / unit
    members = np.clip(members, -_FARTHEST, _FARTHEST)
    shift = members.mean(axis=0)
    spread = np.r_[
        others * np.sqrt((1 - OWN_NOISE) / len(rest)), (members - shift) / np.sqrt(len(own))
    ]
    line = _ridge_solution(spread, shift)
    placed = others @ line
    deviation = np.sqrt((1 - OWN_NOISE) * placed.var() + line @ line) or 1.0
    return placed / deviation, members @ line / deviation


def _ridge_solution(rows: Array, target: Array) -> Array:
    """Solve ``(rows.T @ rows + I) x = target`` through the smaller Gram matrix."""
    count, width = rows.shape
    if width <= count:
        return np.asarray(np.linalg.solve(rows.T @ rows + np.eye(width), target), np.float64)
    return target - np.linalg.solve(rows @ rows.T + np.eye(count), rows @ target) @ rows
