"""How clearly a group stands apart: the empty stretch before it, times the evidence for that."""

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.gaps import has_gaps
from robust_nb.core.robust_scale import quantiles
from robust_nb.core.rules.auto.body import Body
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.core.rules.auto.scouting import Candidate

# The stretch runs between these quantiles of the rest and of the group, so that a few strays in
# it do not close it.
REST_END, GROUP_START = 0.95, 0.1
# Under this many deviations a stretch counts by its square: many rows make a sure valley of any.
NARROW = 2.0
# This share of each column's variance counts as noise of its own. Honest subpopulations often
# differ only in a direction in which the rest hardly vary, such as that of a near-exact relation.
OWN_NOISE = 0.1
# Rows read of each side, or this many a feature: a quantile then errs by 0.03 deviations.
MOST_ROWS, ROWS_PER_FEATURE = 4_000, 10
# Keeps a column that is constant in the rest from swamping the arithmetic.
_FARTHEST = 1e3


class Clarity:
    """Measures a group on the scale where it is nearest.

    An honest group is ordinary on some reasonable scale, and a bad one is strange on all.
    """

    def __init__(self, pilot: Pilot, body: Body) -> None:
        self._scales = [(body.view.filled, pilot.nugget)]
        if (straight := pilot.straight) is not pilot:
            gappy = has_gaps(straight.sample)
            rows = straight.view(body.fitted).filled if gappy else straight.sample
            self._scales.append((rows, straight.nugget))

    def of(self, group: Candidate, others: Mask | bool = False) -> float:
        """Measure a group against the rows that it was found among, and any `others`."""
        most = max(MOST_ROWS, ROWS_PER_FEATURE * len(group.cut.direction))
        own, searched = np.flatnonzero(group.members)[:most], group.searched & ~group.members
        rest = np.flatnonzero(searched | others)[:most]
        stretch = min(
            _between(*_projected(rows, nugget, rest, own)) for rows, nugget in self._scales
        )
        if abs(group.cut.across) > abs(group.cut.along):
            # No line parts the rest from a group that surrounds them, or that lies in their midst.
            stretch = max(stretch, _between(group.values[searched][:most], group.values[own]))
        return group.strength * stretch * min(stretch / NARROW, 1)


def _between(rest: Array, own: Array) -> float:
    return max(float(quantiles(own, [GROUP_START])[0] - quantiles(rest, [REST_END])[0]), 0.0)


def _projected(rows: Array, nugget: Array, rest: Index, own: Index) -> tuple[Array, Array]:
    """Place the rest and the group on Fisher's discriminant, in deviations of the rest."""
    others, members = rows[rest].astype(np.float64), rows[own]
    centre, variances = others.mean(axis=0), others.var(axis=0) + nugget + 1e-12
    # In these units each column's own noise has a variance of 1.
    unit = np.sqrt(OWN_NOISE * variances + (1 - OWN_NOISE) * nugget)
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
