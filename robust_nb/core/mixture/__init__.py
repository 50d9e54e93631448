"""Gaussian mixtures that survive contamination, on plain arrays."""

from robust_nb.core.mixture.fit import fit_mixture
from robust_nb.core.mixture.model import Mixture, MixtureFit

__all__ = ["Mixture", "MixtureFit", "fit_mixture"]
