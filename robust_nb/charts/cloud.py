"""The former name of `panels`, until the dashboard imports that."""

from robust_nb.charts.panels import RINGED
from robust_nb.charts.panels import SamplePanels as Cloud

__all__ = ["RINGED", "Cloud"]
