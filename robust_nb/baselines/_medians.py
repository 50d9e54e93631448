"""The geometric median."""

import numpy as np

from robust_nb._types import Array
from robust_nb.baselines._arrays import Fit, centred_blocks, column_medians

# A step below this share of the median distance is far under any sampling error.
TOLERANCE = 1e-8
MAX_STEPS = 1000


def geometric_median(x: Array) -> Fit:
    """Run Weiszfeld's iteration from the coordinate-wise median."""
    point = column_medians(x)
    for _ in range(MAX_STEPS):
        step, typical = _weiszfeld_step(x, point)
        point = point + step
        # Far from the origin, rounding stops the point before the tolerance does.
        if np.linalg.norm(step) <= TOLERANCE * typical + np.spacing(np.linalg.norm(point)):
            return Fit(point)
    return Fit(point, notes=(f"The iteration was still moving after {MAX_STEPS} steps.",))


def _weiszfeld_step(x: Array, point: Array) -> tuple[Array, float]:
    """Give the step, and the median distance of the rows."""
    pull, weight, distances = np.zeros_like(point), 0.0, np.empty(len(x))
    for span, block in centred_blocks(x, point):
        lengths = distances[span] = np.sqrt(np.vecdot(block, block))
        inverse = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        pull += inverse @ block
        weight += inverse.sum()
    # Each row that lies exactly at the point can resist one unit of pull.
    strength, held = np.linalg.norm(pull), np.count_nonzero(distances == 0)
    step = pull * (1 - held / strength) / weight if strength > held else np.zeros_like(point)
    return step, float(np.median(distances))
