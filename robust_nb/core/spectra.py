"""Eigenvalue trajectories: each round's covariance, whitened by the final one."""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.fitting import dense_frame
from robust_nb.core.loop import KEPT
from robust_nb.core.trace import Round, Spectrum
from robust_nb.rows import Moments

# Eigenvalues this far below the largest are rounding error.
_RESOLUTION = 1e-12


def with_spectra(rounds: tuple[Round, ...], rows: Array, removed_in: Index) -> tuple[Round, ...]:
    """Fill in the rounds that lack a spectrum, adding the removed rows back from last to first."""
    moments = final = Moments.of(rows[removed_in == KEPT])
    whitener = dense_frame(final).whitener
    values, filled = np.ones(rows.shape[1]), []
    for i, round_ in reversed(list(enumerate(rounds))):
        if (removed_in == i).any():
            moments = moments + Moments.of(rows[removed_in == i])
            excess = whitener.T @ (moments.covariance - final.covariance) @ whitener
            found = 1 + np.linalg.eigvalsh(excess)
            # Beside gross rows the small ones are lost, and the next round's are the best guess.
            values = np.sort(np.where(found > _RESOLUTION * found[-1], found, values))
        filled.append(replace(round_, spectrum=round_.spectrum or Spectrum.of(values, 1.0)))
    return tuple(reversed(filled))
