"""Contaminated samples with known truth, and loaders of real data."""

from robust_nb.datasets.sample import MixtureSample, Sample
from robust_nb.datasets.synthetic import SCENARIOS, draw, mixture

__all__ = ["SCENARIOS", "MixtureSample", "Sample", "draw", "mixture"]
