"""Eigenvalue trajectories: each round's covariance, whitened by the final one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from robust_nb._types import Array
from robust_nb.core.filter.trace import Round, Spectrum
from robust_nb.rows import Moments

# Eigenvalues this far below the largest are rounding error.
_RESOLUTION = 1e-12


def with_spectra(
    rounds: tuple[Round, ...], kept: Moments, removed: Mapping[int, Moments], whitener: Array
) -> tuple[Round, ...]:
    """Fill in the rounds that lack a spectrum, adding each one's removed rows back in turn."""
    moments, values, filled = kept, np.ones(max(whitener.shape[1], 1)), []
    for i, round_ in reversed(list(enumerate(rounds))):
        if i in removed and whitener.size:
            moments = moments + removed[i]
            with np.errstate(over="ignore", invalid="ignore"):
                excess = whitener.T @ (moments.covariance - kept.covariance) @ whitener
            found = 1 + np.linalg.eigvalsh(np.nan_to_num(excess))
            # Beside gross rows the small ones are lost, and the next round's are the best guess.
            values = np.sort(np.where(found > _RESOLUTION * found[-1], found, values))
        filled.append(replace(round_, spectrum=round_.spectrum or Spectrum.of(values, 1.0)))
    return tuple(reversed(filled))
