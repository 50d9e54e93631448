"""Telling a missing-value code from a true value, by how it is written and where it lies.

A value is a *code* only if no honest reading of its column is plausible. It is *doubtful* if the
table cannot tell: a blood pressure of zero looks just like a claim of zero. Codes become gaps.
Doubtful values stay, and the user is asked.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.robust_scale import sorted_quantiles

# A column with fewer levels is a rating or a category, in which any level may be common.
MANY_LEVELS = 11
# The ends of a column are taken without this share of strays.
TRIMMED = 0.005
# Distances count spans beyond a column's end. A span is twice the way from the median to that end:
# five deviations of a Gaussian, and more on the long side of a skewed column. Each pair is for a
# column of many levels and for one of few, whose levels may be doses such as 1, 2 and 10.
# -999 needs 5 deviations from the centre, since nothing else explains such a spike.
PLAIN_CODE = (0.5, 3.0)
# 999 could be a price and -99 a longitude, so they need 10.
LIKELY_CODE = (1.5, 20.0)
# A value that is not written like a code needs 18.
REMOTE = 3.0
# A zero is doubtful across a gap this wide. Amounts that can be nil fall short of it: a lognormal
# with a sigma of 0.6 leaves 0.13 spans, and a measure with a deviation of a quarter its mean 0.27.
# Few columns are mostly unmeasured, so the gap must also exceed half the zeros' share.
ZERO_GAP = 0.15
# Two rounded outliers can coincide, so a value not written like a code must occur this often.
LEAST_CODES = 3
# Surveys use up to three, as in 97, 98 and 99.
CODES_AT_ONE_END = 3

_NEAR = MANY_LEVELS - 1
_ONE_DIGIT = re.compile(r"([1-8])\1{3,}")
# What software fills in: the ends of the integer types, and huge floats that are powers of ten,
# netCDF's default, or the largest of their type.
_TYPE_ENDS = {-32768, -32767, 32767, 65535, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1}
_FLOAT_FILL = re.compile(r"(1\.00000|9\.96921|9\.99\d+|3\.40282|1\.79769)e\+([2-9]\d|\d{3})")


@dataclass(frozen=True, eq=False)
class Others:
    """A column's increasing `levels` and their `counts`, without the values on trial."""

    levels: Array
    counts: Index

    @property
    def many(self) -> bool:
        """Whether they are measurements, and not a few levels."""
        return len(self.levels) >= MANY_LEVELS

    @cached_property
    def _marks(self) -> Array:
        ordered = np.repeat(self.levels, self.counts)
        return sorted_quantiles(ordered[None], [TRIMMED, 0.5, 1 - TRIMMED])[:, 0]

    def spans_to(self, value: float) -> float:
        """Measure how far a value lies beyond them. It is negative inside."""
        low, middle, high = self._marks
        if not (self.many and low < middle < high):
            low, high = self.levels[[0, -1]]
            middle = low / 2 + high / 2
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            return float(max((low - value) / (middle - low), (value - high) / (high - middle)) / 2)

    def skips_to(self, value: float) -> bool:
        """Say whether a value lies beyond them by more than a step of the nearest levels."""
        near = self.levels[:_NEAR] if value < self.levels[0] else self.levels[-_NEAR:]
        with np.errstate(over="ignore"):
            gap, steps = max(near[0] - value, value - near[-1]), np.diff(near)
            if not len(steps):
                return False
            return bool(gap > 1.5 * (np.median(steps) if self.many else steps.max()))


def is_nines(value: float) -> bool:
    """Say whether a value is written in nines, as 99, -999.9 and 9998 are."""
    # Only whole codes count down from their nines; 9.7 is just a reading.
    pattern = r"9+[678]?" if float(value).is_integer() else r"9+"
    return abs(value) >= 9 and bool(re.fullmatch(pattern, _digits(value)))


def looks_like_code(value: float) -> bool:
    """Say whether a value is written as codes are, or is what software fills in."""
    if abs(value) < 9:
        return False
    filled = value in _TYPE_ENDS or bool(_FLOAT_FILL.fullmatch(f"{abs(value):.5e}"))
    return is_nines(value) or filled or bool(_ONE_DIGIT.fullmatch(f"{abs(value):.12g}"))


def _digits(value: float) -> str:
    # Seven digits are all that a float32 keeps.
    return f"{abs(value):.{12 if float(value).is_integer() else 7}g}".replace(".", "")


def is_code(value: float, others: Others) -> bool:
    """Say whether a value that recurs can only be a code."""
    if not looks_like_code(value):
        return False
    digits, positive = _digits(value), others.levels[0] >= 0
    if positive and (value <= -99 or (value in (-98, -97) and others.spans_to(value) > REMOTE)):
        return True
    if value == -9:
        # Among a few levels it may be an offset or a score.
        return bool(positive and (others.many or others.spans_to(value) > LIKELY_CODE[0]))
    if len(digits) < 3 and value != -99:
        # A month, an age, a year or a percentage.
        return False
    if value > 0 and (len(others.levels) < 2 or _are_prices(others)):
        return False
    needed = PLAIN_CODE if value < -99 else LIKELY_CODE
    return others.spans_to(value) > needed[not others.many]


def _are_prices(others: Others) -> bool:
    """Say whether most levels end in a nine too, as 4.99 and 149 do."""
    some = others.levels[:: max(len(others.levels) // 50, 1)]
    return bool(np.mean([_digits(level).endswith("9") for level in some]) > 0.5)


def is_remote_negative(value: float, others: Others) -> bool:
    """Say whether a value is far below measurements that are never negative.

    In one column that may be a flat refund. In several it is a code.
    """
    return bool(value < 0 <= others.levels[0] and others.many and others.spans_to(value) > REMOTE)


def is_doubtful(value: float, others: Others, share: float, spike: bool) -> bool:
    """Say whether a value with this `share` may be a code. A `spike` outnumbers its neighbours."""
    whole = float(value).is_integer()
    if value < 0 <= others.levels[0] and (whole or looks_like_code(value)):
        return (spike and others.many) or others.skips_to(value)
    if looks_like_code(value):
        return others.spans_to(value) > ZERO_GAP if others.many else others.skips_to(value)
    if value == 0:
        apart = others.many and others.skips_to(value)
        return apart and others.spans_to(value) > max(ZERO_GAP, share / 2)
    return spike and others.many and others.spans_to(value) > LIKELY_CODE[0]


def at_the_ends(levels: Array, counts: Index, test: Callable[[float, Others], bool]) -> Mask:
    """Mark the most repeated levels at a column's ends that all pass a test against the rest."""
    found = np.zeros(len(levels), dtype=bool)
    # Stray outliers may lie further out than a code.
    reach = CODES_AT_ONE_END + int(TRIMMED * counts.sum())
    places = np.flatnonzero(counts > 1)
    low = places[places < min(reach, len(levels) - 1)][:CODES_AT_ONE_END]
    high = places[places >= max(len(levels) - reach, 1)][::-1][:CODES_AT_ONE_END]
    # The low end is tried again once the high one no longer stretches the others.
    for turn, end in enumerate((low, high, low)):
        if turn == 2 and not found[high].any():
            break
        # Neighbours such as 229, 230 and 231 are readings, unless all are written like codes.
        alike = len(
            list(takewhile(lambda v: -9 <= v < 0 or looks_like_code(v), levels[end].tolist()))
        )
        for size in range(min(max(alike, 1), len(end)), 0, -1):
            trial = found.copy()
            trial[end[:size]] = True
            others = Others(levels[~trial], counts[~trial])
            if not trial.all() and all(test(levels[i], others) for i in end[:size]):
                found = trial
                break
    return found
