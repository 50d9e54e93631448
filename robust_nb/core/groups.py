"""Turning promising projections into groups of rows that really stand apart.

A group is judged in a plane: its rows' place along one direction, and their distance from that
line. Shifted, tight, central and inflated groups all stand apart somewhere in it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, rel_entr

from robust_nb._types import Array, Mask
from robust_nb.core.thresholds import filter as limits
from robust_nb.core.valleys import find_valleys

_POLISHED = 5
_POLISH_STEPS = 4
# Projections with this share of the evidence needed are worth polishing.
_PROMISING = 0.3
# Directions closer than this cosine, and groups that overlap this much, show the same thing.
_SAME_DIRECTION = 0.98
_SAME_GROUP = 0.8
# A Gaussian's interquartile range.
_IQR = 1.349


@dataclass(frozen=True, eq=False)
class Cloud:
    """Whitened rows, with what is needed to blur their discrete columns.

    Attributes
    ----------
    white : ndarray, shape (n, q)
    squares : ndarray or None
        Squared radii, or None to judge by directions alone.
    blur : ndarray, shape (b, q)
        The blur's covariance is ``blur.T @ blur``.
    jitter : ndarray, shape (n,)
        One standard normal draw a row, which stands in for the blur on any one axis.
    """

    white: Array
    squares: Array | None
    blur: Array
    jitter: Array

    def across(self, along: Array) -> Array:
        """Give the distances from the line on which the rows project to `along`."""
        if self.squares is None:
            return np.zeros_like(along)
        return np.sqrt(np.maximum(self.squares - along**2, 0))

    def noise(self, direction: Array) -> Array:
        """Give the blur's variance along a direction, and across it."""
        radial = np.sum(self.blur**2) / self.white.shape[1]
        return np.array([np.sum((self.blur @ direction) ** 2), radial])

    def subset(self, rows: Mask) -> "Cloud":
        """Keep some rows."""
        squares = None if self.squares is None else self.squares[rows]
        return Cloud(self.white[rows], squares, self.blur, self.jitter[rows])


@dataclass(frozen=True, eq=False)
class Split:
    """The rows whose `values`, a mix of place along `direction` and distance across it, pass `cut`.

    `weights` holds the mix, and `strength` the evidence over the evidence needed.
    """

    direction: Array
    weights: Array
    values: Array
    cut: float
    strength: float

    @property
    def members(self) -> Mask:
        """The group."""
        return self.values > self.cut

    @property
    def separation(self) -> float:
        """The gap between the group and the rest, in the rest's deviations.

        Quartiles measure the rest, so that a second group opposite does not stretch the yardstick.
        """
        low, middle, high = np.quantile(self.values[~self.members], [0.25, 0.5, 0.75])
        gap = np.median(self.values[self.members]) - middle
        return float(gap / max((high - low) / _IQR, limits.EXACT_RELATION * gap))


def find_groups(cloud: Cloud, directions: Array, largest: int) -> list[Split]:
    """Give the most promising splits of at most `largest` rows; those above strength 1 count."""
    found: list[Split] = []
    tried: list[Mask] = []
    for start in _starts(cloud, _distinct(directions), largest):
        if len(found) == _POLISHED or (found and start.strength < _PROMISING):
            break
        members = start.members
        if not members.any() or any(overlap(members, other) > _SAME_GROUP for other in tried):
            continue
        split = _discount(_polish(cloud, start, largest), cloud.white.shape[1])
        if split.strength <= 1 and not start.direction.any():
            split = max(split, _discount(start, 1), key=lambda option: option.strength)
        found.append(split)
        tried += [members, split.members]
    return found


def overlap(a: Mask, b: Mask) -> float:
    """Give the share of rows in either group that are in both."""
    return np.count_nonzero(a & b) / max(np.count_nonzero(a | b), 1)


def split_around(cloud: Cloud, members: Mask, largest: int, *, leave_out: bool) -> Split:
    """Point at a group, mix the two coordinates to set it apart, and cut at the valley.

    With `leave_out`, each row is projected on the direction that the other rows give, so a row
    cannot argue for its own membership. That needs rows whitened by their own covariance.
    """
    count = len(members)
    pull = (members - members.mean()) @ cloud.white
    length = np.linalg.norm(pull) or 1.0
    direction = pull / length
    along = cloud.white @ direction
    across = cloud.across(along)
    if leave_out:
        leverage = np.minimum(np.einsum("ij,ij->i", cloud.white, cloud.white) / count, 0.9)
        own = leverage * (members - members.mean()) * count / length
        along = (along - own) / (1 - leverage)
    plane = np.stack([along, across])
    rest = plane[:, ~members]
    noise = cloud.noise(direction)
    mixed = (plane[:, members].mean(axis=1) - rest.mean(axis=1)) / (
        rest.var(axis=1) + noise + 1e-12
    )
    mixes = np.array([[1.0, 0.0], mixed / (np.linalg.norm(mixed) or 1.0)])
    values = mixes @ plane + np.outer(np.sqrt(mixes**2 @ noise), cloud.jitter)
    valleys = find_valleys(np.sort(values, axis=1), largest)
    # The plain direction is cheaper to store and to explain, so the mix must clearly beat it.
    best = int(valleys.strength[1] > limits.MIX_ADVANTAGE * valleys.strength[0])
    return Split(direction, mixes[best], values[best], valleys.cut[best], valleys.strength[best])


def _distinct(directions: Array) -> Array:
    close = np.abs(directions.T @ directions) > _SAME_DIRECTION
    return directions[:, ~np.tril(close, -1).any(axis=1)]


def _starts(cloud: Cloud, directions: Array, largest: int) -> list[Split]:
    """Look at both tails of each direction and of the radius, most promising first."""
    values = directions.T @ cloud.white.T
    lines = [(direction, np.array([1.0, 0.0])) for direction in directions.T]
    if cloud.squares is not None:
        values = np.vstack([values, np.sqrt(cloud.squares)])
        lines.append((np.zeros(len(directions)), np.array([0.0, 1.0])))
    if len(cloud.blur):
        values += np.outer([np.sqrt(mix @ cloud.noise(line)) for line, mix in lines], cloud.jitter)
    ordered = np.sort(values.astype(np.float32), axis=1)
    valleys = find_valleys(np.vstack([ordered, -ordered[:, ::-1]]), largest)
    splits = []
    for i in np.argsort(-valleys.strength, kind="stable")[: 4 * _POLISHED]:
        sign, line = (1.0, i) if i < len(lines) else (-1.0, i - len(lines))
        direction, mix = lines[line]
        splits.append(
            Split(direction, sign * mix, sign * values[line], valleys.cut[i], valleys.strength[i])
        )
    return splits


def _polish(cloud: Cloud, start: Split, largest: int) -> Split:
    best = split_around(cloud, start.members, largest, leave_out=True)
    before = start
    for _ in range(_POLISH_STEPS - 1):
        settled = overlap(best.members, before.members) > 0.99
        if settled or best.strength < _PROMISING or not best.members.any():
            break
        before, best = best, split_around(cloud, best.members, largest, leave_out=True)
        if best.strength < before.strength:
            return before
    return best


def _discount(split: Split, fitted: int) -> Split:
    """Cap the strength by how far the group beats the best subset of a Gaussian sample.

    Regressing a fixed subset's indicator on `fitted` Gaussian columns gives a Beta-distributed
    R^2. Its Chernoff bound, summed over all subsets of the size, allows for any search.
    """
    count, size = len(split.values), np.count_nonzero(split.members)
    if not size:
        return replace(split, strength=0.0)
    odds = split.separation**2 * size * (count - size) / count**2
    chance = min(fitted / (count - 1), odds / (1 + odds))
    evidence = rel_entr([chance, 1 - chance], [odds / (1 + odds), 1 / (1 + odds)]).sum()
    subsets = gammaln(count + 1) - gammaln(size + 1) - gammaln(count - size + 1)
    needed = subsets - np.log(limits.FALSE_ALARM)
    return replace(split, strength=min(split.strength, (count - 1) / 2 * evidence / needed))
