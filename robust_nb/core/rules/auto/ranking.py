"""The distance that ranks rows. Rejection wants a careful fit, and ranking an aggressive one.

A transform draws a long tail in, which spares its rows but also hides how they rank. So unless the
body is Gaussian, rows are ranked in the linear space, from its tight core.

The constants were chosen on 81 real tables in which one class was made rare, and 116 with slipped
decimal points. Shares from 0.75 to 0.9 and shrinkage up to 0.5 move the mean ROC AUC by under 0.01.
"""

from dataclasses import replace

import numpy as np

from robust_nb.core.gaussian.fitting import dense_gaussian, is_tall
from robust_nb.core.gaussian.shapes import Gaussian
from robust_nb.core.robust_scale import quantiles
from robust_nb.core.rules.auto.body import Body
from robust_nb.core.rules.auto.pilot import Pilot
from robust_nb.rows import Moments

# The core holds this share of the rows, found in this many concentration steps as in the MCD.
CORE_SHARE, CORE_STEPS = 0.9, 4
# The thinnest directions of real data are mostly noise, so this share of each variance is added.
CORE_SHRINKAGE = 0.1
# No variance in the core is under this share of the body's, in which the column may vary.
CORE_FLOOR = 0.01
# The power at which nearness to the boundary lifts a score. Higher ones rank rare classes a little
# better, and rows with one bad cell worse.
SHARPNESS = 2.0
# The weight of the distance from the core against that nearness, with the same trade-off.
CORE_WEIGHT = 0.85


def ranking_core(pilot: Pilot, body: Body) -> tuple[Gaussian | None, float]:
    """Give a boundary's `core` and `unit`."""
    plain = pilot.linear is pilot.sample and body.is_gaussian
    size = int(CORE_SHARE * np.count_nonzero(body.fitted))
    if plain or not is_tall(size, pilot.sample.shape[1]) or size < 2:
        return None, body.far.limit
    view = pilot.straight.view(body.fitted)
    rows = central = view.filled[body.fitted]
    for _ in range(CORE_STEPS):
        core = dense_gaussian(Moments.of(central))
        blur = CORE_SHRINKAGE * core.column_variances + CORE_FLOOR * view.gaussian.column_variances
        core = replace(core, blur=blur)
        squares = core.squared_distance(rows)
        edge = quantiles(squares, [CORE_SHARE])[0]
        central = rows[squares <= edge]
    # The core's edge is about as strange as the same quantile of the body's own distances.
    strangeness = (
        CORE_WEIGHT * quantiles(body.distance[body.fitted], [CORE_SHARE])[0] / body.far.limit
    )
    return (core, np.sqrt(edge) / strangeness) if edge * strangeness > 0 else (None, body.far.limit)
