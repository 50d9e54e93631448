"""Checks on the arguments that all generators share."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.random import Generator

from robust_nb.results.options import check_choice, check_whole

CONTAMINATIONS = ("exact", "huber")
# 8 GB of float64, and drawing holds about twice that.
MAX_CELLS = 10**9


def generator(random_state: int | None) -> Generator:
    """Start a stream of its own, so that NumPy's global one is untouched. None is a fresh one."""
    if random_state is not None:
        check_whole("random_state", random_state, 0, ", or None for a fresh draw")
    return np.random.default_rng(random_state)


def check_size(n: int, d: int, least_features: int, purpose: str) -> None:
    """Refuse a shape that cannot be drawn."""
    check_whole("n", n, 4, "")
    check_whole("d", d, least_features, f" for {purpose}")
    if int(max(n, d)) * int(d) > MAX_CELLS:
        raise ValueError(
            f"n={n} and d={d} need more than {MAX_CELLS:,} cells for the data or its covariance. "
            "Pass smaller sizes."
        )


def planted_count(rng: Generator, n: int, eps: Any, contamination: str = "exact") -> int:
    """Decide how many of `n` rows to plant."""
    check_choice("contamination", contamination, CONTAMINATIONS)
    if not (isinstance(eps, Real) and 0 <= float(eps) < 0.5):
        raise ValueError(
            f"eps={eps!r} is not in [0, 0.5). Pass the share to plant, such as 0.1 for 10%."
        )
    if contamination == "huber":
        # Two honest rows are the fewest that have a covariance.
        return min(int(rng.binomial(n, float(eps))), max(n - 2, 0))
    return round(float(eps) * n)
