"""The named changes of one cell: what each does, how to undo it, and how likely it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from robust_nb._types import Array, Index, Mask


@dataclass(frozen=True)
class Change:
    """The true value is ``factor * written + offset``. `weight` is its prior among the changes.

    `mistake` names it, and `undoing` completes "fits if ...". It is tried only where the true
    value would lie `within` these ends.
    """

    factor: float
    offset: float
    weight: float
    mistake: str
    undoing: str
    within: tuple[float, float] = (-np.inf, np.inf)


# By the places that the point has moved: one is a slip of the finger, two are per cent or cents,
# and three are grams for kilograms. Changes without a weight are too rare to be worth trying.
_PLACE_WEIGHTS = {1: 0.25, 2: 0.05, 3: 0.05, 4: 0.003, 5: 0, 6: 0.003}
_SIGN_WEIGHT, _UNIT_WEIGHT = 0.1, 0.01
# The temperatures of weather, rooms and bodies. Further out, °F would pass for pounds.
_CELSIUS = (-60.0, 60.0)
_POINT, _SIGN = "a misplaced decimal point", "a wrong sign"


def _powers_of_ten() -> Iterator[Change]:
    for places, weight in _PLACE_WEIGHTS.items():
        for sign, verb in ((-1, "divided"), (1, "multiplied")):
            factor, undoing = 10.0 ** (sign * places), f"it is {verb} by {10**places:,}"
            yield Change(factor, 0, weight, _POINT, undoing)
            yield Change(
                -factor, 0, 0, f"{_SIGN} and {_POINT}", f"its sign is changed and {undoing}"
            )


def _units(
    one: str, other: str, factor: float, offset: float = 0, ends: Any = (-np.inf, np.inf)
) -> Iterator[Change]:
    """Give both directions between two units.

    The factor and offset take `one` to the `other`, in which plausible values have these `ends`.
    """
    for written, meant in ((one, other), (other, one)):
        words = f"{written} in place of {meant}", f"it is converted from {written} to {meant}"
        yield Change(factor, offset, _UNIT_WEIGHT, *words, ends)
        factor, offset = 1 / factor, -offset / factor
        ends = tuple(factor * end + offset for end in ends)


# Saved reports hold positions in this list, so it grows only at its end.
CHANGES = (
    *_powers_of_ten(),
    Change(-1, 0, _SIGN_WEIGHT, _SIGN, "its sign is changed"),
    *_units("°F", "°C", 1 / 1.8, -32 / 1.8, _CELSIUS),
    *_units("K", "°C", 1, -273.15, _CELSIUS),
    *_units("pounds", "kilograms", 0.45359237),
    *_units("inches", "centimetres", 2.54),
    *_units("feet", "metres", 0.3048),
    *_units("miles", "kilometres", 1.609344),
)
# In place of such a position: the cell has no named mistake; was swapped with another; or holds a
# zero that stands for no reading.
UNNAMED, SWAPPED, NO_READING = -1, -2, -3
# Or it lies in an episode, whose `Kind` is subtracted from this.
IN_EPISODE = -4
_STAND_INS = (
    "a shift against the features that it follows",
    "a stuck reading",
    "a spike",
    "a zero for no reading",
    "two cells swapped",
    "",
)
# The positions of the changes that are tried, and their numbers.
TRIED = np.flatnonzero([change.weight for change in CHANGES])
_NUMBERS = np.array([(change.factor, change.offset, change.weight) for change in CHANGES])
FACTORS, OFFSETS, WEIGHTS = _NUMBERS[TRIED].T
_LOWS, _HIGHS = np.array([CHANGES[i].within for i in TRIED]).T
# Any value shrinks to fit a prediction that could be zero. So the changes that only scale are named
# only if zero lies this many errors from it.
SCALINGS, CLEAR_OF_ZERO = (OFFSETS == 0) & (FACTORS > 0), 2.5


def true_values(written: Array, which: list[int] | slice = slice(None)) -> Array:
    """Undo the changes that are tried, or some, along a new last axis. NaN is implausible."""
    with np.errstate(over="ignore"):
        values = written[..., None] * FACTORS[which] + OFFSETS[which]
    return np.where((values >= _LOWS[which]) & (values <= _HIGHS[which]), values, np.nan)


def undo(values: Array, changes: Index) -> Array:
    """Give the true values, for positions in `CHANGES`."""
    factors, offsets, _ = _NUMBERS[changes].T
    # A tenth is no exact float, so the point moves left by a division.
    divisors = np.rint(1 / factors)
    exact = np.abs(divisors * factors - 1) < 1e-12
    with np.errstate(over="ignore"):
        return np.where(exact, values / np.where(exact, divisors, 1), values * factors) + offsets


def rounds(changes: Index) -> Mask:
    """Mark the changes of unit, whose undoing gives more digits than were measured."""
    units = [change.weight == _UNIT_WEIGHT for change in CHANGES]
    return np.array(units + [False] * len(_STAND_INS))[changes]


def mistake_names(changes: Index) -> np.ndarray:
    """Name some changes, or what stands in their place. `UNNAMED` has no words."""
    return np.array([*(change.mistake for change in CHANGES), *_STAND_INS], object)[changes]
