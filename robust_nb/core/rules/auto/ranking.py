"""The distance that ranks rows. Rejection wants a careful fit, and ranking an aggressive one."""

from robust_nb.core.gaussian.shapes import Gaussian
from robust_nb.core.rules.auto.body import Body
from robust_nb.core.rules.auto.pilot import Pilot

SHARPNESS = 4.0


def ranking_core(pilot: Pilot, body: Body) -> tuple[Gaussian | None, float]:
    """Give a boundary's `core` and `unit`."""
    return None, body.far.limit
