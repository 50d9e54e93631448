"""How rare a row is in the data's units. It ranks the ordinary rows, and rejects none.

A flexible density gives a rare class a component, and a transform draws its long tail in. That
spares the class, but the user still wants to find it near the top.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtri

from robust_nb._types import Array
from robust_nb.core.density.fitting import student_fit
from robust_nb.core.gaussian.fitting import SCOUTING_STEPS, fit_gaussian
from robust_nb.core.gaussian.shapes import DenseGaussian
from robust_nb.core.mistakes.chances import ROW_LIMIT

# The constants were chosen on 44 real tables in which one class is rare, beside 35 with planted
# mistakes. A steeper or higher rarity ranks the first better, and the second worse.

# The thinnest directions of real data are mostly noise, so this share of each variance is added.
SHRINKAGE = 0.005
# The rarity of the median row is this much above its log odds, and that of the row at the ninth
# decile as much again. It levels off at the second figure.
STEP, HIGHEST = 1.0, -2.0
# Cells are clipped here, so that no column's long tail swamps the digits of the others.
_FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class Rarity:
    """Log odds of ``offset + slope * log(distance)``, from a Student fit whose shape is `core`."""

    core: DenseGaussian
    offset: float
    slope: float

    @classmethod
    def of(cls, rows: Array, log_odds: Array) -> Self:
        """Learn from honest rows, which may have gaps, and the log odds of some of them."""
        rows, width = np.clip(rows, -_FARTHEST, _FARTHEST), rows.shape[1]
        filled = rows
        if np.isnan(rows).any():
            filled = fit_gaussian(rows, True, np.zeros(width), steps=SCOUTING_STEPS).fill(rows)
        nugget = SHRINKAGE * np.clip(filled, -5, 5).var(axis=0)
        mean, scatter = student_fit(filled, nugget)
        distances = DenseGaussian(mean, len(rows), 0 * nugget, scatter).view(rows).distance
        middle, upper = np.maximum(np.quantile(distances, [0.5, 0.9]), 1e-3)
        # As large as makes the median distance a Gaussian's.
        usual = np.sqrt(chdtri(width, 0.5))
        core = DenseGaussian(mean, len(rows), 0 * nugget, scatter * (middle / usual) ** 2)
        slope = STEP / max(np.log(upper / middle), 0.5 / np.sqrt(width))
        return cls(core, float(np.median(log_odds) + STEP - slope * np.log(usual)), float(slope))

    def raised(self, log_odds: Array, rows: Array) -> Array:
        """Give the log odds of some rows with their rarity added, which makes none a mistake."""
        rarity = self.offset + self.slope * np.log(np.maximum(self.core.view(rows).distance, 1e-9))
        rarity, below = -np.logaddexp(-rarity, -HIGHEST), np.minimum(log_odds, ROW_LIMIT)
        # Its part fades towards the limit.
        return np.logaddexp(below + np.log1p(-np.exp(rarity - ROW_LIMIT)), rarity) + (
            log_odds - below
        )
