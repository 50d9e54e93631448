"""Turning promising projections into groups of rows that really stand apart.

A group is judged in a plane: its rows' place along one direction, and their distance from that
line. Shifted, tight, central and inflated groups all stand apart somewhere in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln, rel_entr

from robust_nb._types import Array, Mask
from robust_nb.core.precision import EXACT_RELATION
from robust_nb.core.robust_scale import GAUSSIAN_IQR, quantiles
from robust_nb.core.rules.auto.tails import FALSE_ALARM
from robust_nb.core.rules.auto.valleys import MIN_GROUP, find_valleys

# Starts polished for a hint of a valley, and for a full tail alone.
_VALLEY_STARTS = 5
_TAIL_STARTS = 3
_POLISH_STEPS = 6
# A valley is a hint from this share of the evidence needed.
_HINT = 0.4
# A tail starts here, and is full with this share of the rows: 1.5 times a Gaussian's.
_TAIL = 2.5
_FULL_TAIL = 0.0093
# Directions closer than this cosine, and groups that overlap this much, show the same thing.
_SAME_DIRECTION = 0.98
_SAME_GROUP = 0.8
_SETTLED = 0.97
# A left-out projection is stretched by at most the inverse of this.
_LEAST_SHARED = 0.3
# A cut that also uses the radius must have this many times the evidence of a plain direction.
MIX_ADVANTAGE = 1.1
# However far out k like rows lie, a fit of n that holds them adds only about n / k to their squared
# distances, so among under MASKING_ROWS times as many they pass for ordinary. A HANDFUL are also
# too few to prove a valley, so how far they beat chance in a Gaussian sample counts for half.
HANDFUL, MASKING_ROWS = 8, 50


@dataclass(frozen=True, eq=False)
class WhiteRows:
    """Whitened rows, with what is needed to jitter their discrete columns.

    Attributes
    ----------
    white : ndarray, shape (n, q)
    squares : ndarray or None
        Squared radii, or None to judge by directions alone.
    nugget : ndarray, shape (b, q)
        The nugget's covariance is ``nugget.T @ nugget``.
    jitter : ndarray, shape (n,)
        One standard normal draw a row, which stands in for the nugget on any one axis.
    """

    white: Array
    squares: Array | None
    nugget: Array
    jitter: Array

    @cached_property
    def single(self) -> np.ndarray:
        """`white` in single precision, which is enough for searching and twice as fast."""
        return self.white.astype(np.float32, copy=False)

    @cached_property
    def leverage(self) -> Array:
        """Each row's pull on a regression, if the rows are whitened by their own covariance."""
        return np.einsum("ij,ij->i", self.white, self.white) / len(self.white)

    @cached_property
    def mean(self) -> Array:
        """The mean row."""
        return np.ones(len(self.white), self.white.dtype) @ self.white / len(self.white)

    def project(self, direction: Array) -> Array:
        """Give each row's place along a direction, without converting single-precision rows."""
        return (self.white @ direction.astype(self.white.dtype)).astype(np.float64, copy=False)

    def across(self, along: Array) -> Array:
        """Give the distances from the line on which the rows project to `along`."""
        if self.squares is None:
            return np.zeros_like(along)
        return np.sqrt(np.maximum(self.squares - along**2, 0))

    def noise(self, direction: Array) -> Array:
        """Give the nugget's variance along a direction, and across it."""
        radial = np.sum(self.nugget**2) / self.white.shape[1]
        return np.array([np.sum((self.nugget @ direction) ** 2), radial])

    def subset(self, rows: Mask) -> "WhiteRows":
        """Keep some rows."""
        if rows.all():
            return self
        squares = None if self.squares is None else self.squares[rows]
        return WhiteRows(self.white[rows], squares, self.nugget, self.jitter[rows])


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

    @cached_property
    def members(self) -> Mask:
        """The group."""
        return self.values > self.cut

    @cached_property
    def separation(self) -> float:
        """How far the group lies from the rest, in the rest's deviations."""
        return _separation(self.values, self.members)


def _separation(values: Array, members: Mask) -> float:
    """Measure the rest by quartiles, so that a second group opposite does not stretch the unit."""
    low, middle, high = quantiles(values[~members], [0.25, 0.5, 0.75])
    apart = np.median(values[members]) - middle if members.any() else 0.0
    return float(apart / max((high - low) / GAUSSIAN_IQR, EXACT_RELATION * apart, 1e-300))


def find_groups(rows: WhiteRows, directions: Array, largest: int) -> list[Split]:
    """Give the most promising splits of at most `largest` rows; those above strength 1 count."""
    found: list[Split] = []
    tried: list[Mask] = []
    for starts, most in zip(
        _starts(rows, _distinct(directions), largest), (_VALLEY_STARTS, _TAIL_STARTS), strict=True
    ):
        stop = len(found) + most
        for start in starts:
            if len(found) == stop:
                break
            if start.strength <= 1 and any(split.strength > 1 for split in found):
                break
            if not start.members.any() or any(_covers(other, start.members) for other in tried):
                continue
            split = _discount(_polish(rows, start, largest), rows.white.shape[1])
            if split.strength <= 1 and not start.direction.any():
                split = max(split, _discount(start, 1), key=lambda option: option.strength)
            found.append(split)
            tried += [start.members, split.members]
    return found


def _overlap(a: Mask, b: Mask) -> float:
    return int(np.count_nonzero(a & b)) / max(int(np.count_nonzero(a | b)), 1)


def _covers(tried: Mask, start: Mask) -> bool:
    return _overlap(tried, start) > _SAME_GROUP


def split_around(rows: WhiteRows, members: Mask, largest: int, *, leave_out: bool) -> Split:
    """Point at a group, mix the two coordinates to set it apart, and cut at the valley.

    With `leave_out`, each row is projected on the direction that the other rows give, so a row
    cannot argue for its own membership. That needs rows whitened by their own covariance.
    """
    direction, mixes, values = _aim(rows, members, leave_out)
    ordered = np.sort(values, axis=1)
    upper = ordered[:, (len(members) - 1) // 2 :]
    valleys = find_valleys(upper, largest, len(direction))
    if valleys.strength.max() < _HINT:
        cut = _classifying_cut(values[1], members, largest)
        return Split(direction, mixes[1], values[1], cut, 0.0)
    # The plain direction is cheaper to store and to explain, so the mix must clearly beat it.
    best = int(valleys.strength[1] > MIX_ADVANTAGE * valleys.strength[0])
    return Split(direction, mixes[best], values[best], valleys.cut(best), valleys.strength[best])


def _aim(rows: WhiteRows, members: Mask, leave_out: bool) -> tuple[Array, Array, Array]:
    """Give the direction of a group, the plain mix and the best one, and the values of both."""
    contrast = members - np.count_nonzero(members) / len(members)
    inside = rows.white[members]
    pull = np.ones(len(inside), inside.dtype) @ inside - len(inside) * rows.mean
    length = np.linalg.norm(pull) or 1.0
    direction = pull.astype(np.float64) / length
    along = rows.project(direction)
    across = rows.across(along)
    if leave_out:
        along = along - rows.leverage * contrast * (len(members) / length)
        # The others say next to nothing about a row that has a direction to itself.
        along /= np.maximum(1 - rows.leverage, _LEAST_SHARED)
    plane = np.stack([along, across])
    outside = ~members / np.count_nonzero(~members)
    rest = plane @ outside
    noise = rows.noise(direction)
    spread = (plane - rest[:, None]) ** 2 @ outside + noise + 1e-12
    mixed = (plane @ members / len(inside) - rest) / spread
    mixes = np.array([[1.0, 0.0], mixed / (np.linalg.norm(mixed) or 1.0)])
    values = mixes @ plane
    if len(rows.nugget):
        values += np.outer(np.sqrt(mixes**2 @ noise), rows.jitter)
    return direction, mixes, values


def _classifying_cut(values: Array, members: Mask, largest: int) -> float:
    """Give the boundary between two Gaussians of the rest's variance, while no valley shows.

    An honest tail shrinks under this rule, and the tip of a group grows into the group.
    """
    rest = values[~members]
    apart = values[members].mean() - rest.mean()
    if apart <= 0:
        return np.inf
    cut = (
        rest.mean() + apart / 2 + rest.var() * np.log(len(rest) / np.count_nonzero(members)) / apart
    )
    return cut if np.count_nonzero(values > cut) <= min(largest, len(values) // 2) else np.inf


def _distinct(directions: Array) -> Array:
    close = np.abs(directions.T @ directions) > _SAME_DIRECTION
    return directions[:, ~np.tril(close, -1).any(axis=1)]


def _starts(
    rows: WhiteRows, directions: Array, largest: int
) -> tuple[Iterator[Split], Iterator[Split]]:
    """Look at both ends of each direction and of the radius: for valleys, and for full tails."""
    values = directions.T.astype(np.float32) @ rows.single.T
    lines = [(direction, np.array([1.0, 0.0])) for direction in directions.T]
    if rows.squares is not None:
        values = np.vstack([values, np.sqrt(rows.squares, dtype=np.float32)])
        lines.append((np.zeros(len(directions)), np.array([0.0, 1.0])))
    if len(rows.nugget):
        values += np.outer([np.sqrt(mix @ rows.noise(line)) for line, mix in lines], rows.jitter)
    ordered = np.sort(values, axis=1)
    half = ordered.shape[1] // 2
    ends = np.vstack([ordered[:, -half - 1 :], -ordered[:, half::-1]])
    valleys = find_valleys(ends, largest, len(directions))
    quarter = half // 2
    tails = (
        np.tile(_TAIL * (ordered[:, -1 - quarter] - ordered[:, quarter]) / GAUSSIAN_IQR, 2)
        + ends[:, 0]
    )
    full = np.array(
        [len(end) - np.searchsorted(end, t, "right") for end, t in zip(ends, tails, strict=True)]
    )

    def splits(merit: Array, least: float, at_valley: bool) -> Iterator[Split]:
        order = np.argsort(-merit, kind="stable")[: 4 * _VALLEY_STARTS]
        for i in order[merit[order] >= least]:
            sign, line = (1.0, i) if i < len(lines) else (-1.0, i - len(lines))
            direction, mix = lines[line]
            cut, strength = (valleys.cut(i), merit[i]) if at_valley else (tails[i], 0.0)
            yield Split(direction, sign * mix, sign * values[line], cut, strength)

    least = max(_FULL_TAIL * len(rows.white), MIN_GROUP)
    return splits(valleys.strength, _HINT, True), splits(full * (full < half), least, False)


def _polish(rows: WhiteRows, start: Split, largest: int) -> Split:
    """Alternate between aiming at the members and cutting again, while that gains anything."""
    before, best = start, None
    for _ in range(_POLISH_STEPS):
        split = split_around(rows, before.members, largest, leave_out=True)
        if best is not None and split.strength < best.strength:
            break
        best = split
        shrinking = not split.strength and split.members.sum() < _SAME_GROUP * before.members.sum()
        if shrinking or _overlap(split.members, before.members) > _SETTLED:
            break
        before = split
    assert best is not None
    return best


def _discount(split: Split, fitted: int) -> Split:
    """Cap the strength by how far the group beats the best subset of a Gaussian sample.

    Regressing a fixed subset's indicator on `fitted` Gaussian columns gives a Beta-distributed
    R^2. Its Chernoff bound, summed over all subsets of the size, allows for any search.
    """
    count, size = len(split.values), int(np.count_nonzero(split.members))
    if not size or not split.strength:
        return replace(split, strength=0.0)
    fit = np.corrcoef(split.values, split.members)[0, 1] ** 2
    # Quartiles forgive a spread-out group and other groups, but a search can also narrow them.
    rest = count - size
    narrowing = max(1 - np.sqrt(fitted / rest), 0) / (1 + 2 / np.sqrt(rest))
    odds = (narrowing * split.separation) ** 2 * size * rest / count**2
    fit = min(max(fit, odds / (1 + odds)), 1 - 1e-12)
    chance = min(fitted / (count - 1), fit)
    evidence = rel_entr([chance, 1 - chance], [fit, 1 - fit]).sum()
    subsets = gammaln(count + 1) - gammaln(size + 1) - gammaln(rest + 1)
    needed = subsets - np.log(FALSE_ALARM)
    bound, valley = (count - 1) / 2 * evidence / needed, split.strength
    if valley < 1 and count / MASKING_ROWS <= size <= HANDFUL:
        valley = np.sqrt(valley * bound)
    return replace(split, strength=min(valley, bound))
