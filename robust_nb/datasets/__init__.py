"""Contaminated samples with known truth, and loaders of real data."""

from robust_nb.datasets.corruption import corrupt
from robust_nb.datasets.download import DataUnavailableError
from robust_nb.datasets.real import (
    load_breast_cancer,
    load_coffee,
    load_europe,
    load_penguins,
    load_sea_temperature,
    load_weather,
    load_wine,
)
from robust_nb.datasets.sample import MixtureSample, Sample
from robust_nb.datasets.synthetic import SCENARIOS, draw, mixture

__all__ = [
    "SCENARIOS",
    "DataUnavailableError",
    "MixtureSample",
    "Sample",
    "corrupt",
    "draw",
    "load_breast_cancer",
    "load_coffee",
    "load_europe",
    "load_penguins",
    "load_sea_temperature",
    "load_weather",
    "load_wine",
    "mixture",
]
