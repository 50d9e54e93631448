"""The ways in which a single cell goes wrong. Each gives a wrong value for every cell."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from robust_nb._types import Array

# Centimetres an inch, pounds a kilogram, feet a metre, kilometres a mile, minutes an hour, kilo.
UNIT_FACTORS = (2.54, 2.20462, 3.28084, 1.609344, 60.0, 1000.0)


def decimal_slip(rng: Generator, x: Array) -> Array:
    """Move the decimal point by one place, either way."""
    return np.where(rng.random(x.shape) < 0.5, x * 10, x / 10)


def other_unit(rng: Generator, x: Array) -> Array:
    """Convert each column to one other unit."""
    width = x.shape[1]
    return x * rng.choice(UNIT_FACTORS, width) ** rng.choice([-1, 1], width)


def lost_sign(rng: Generator, x: Array) -> Array:
    """Reverse the sign."""
    return -x


def missing_code(rng: Generator, x: Array) -> Array:
    """Write -999, with more nines where that is needed to have a digit more than the column."""
    largest = np.abs(x).max(axis=0, where=np.isfinite(x), initial=10)
    return np.broadcast_to(1 - 10 ** (np.floor(np.log10(largest)) + 2), x.shape)


SLIPS: dict[str, Callable[[Generator, Array], Array]] = {
    slip.__name__: slip for slip in (decimal_slip, other_unit, lost_sign, missing_code)
}
