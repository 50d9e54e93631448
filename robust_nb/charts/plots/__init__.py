"""The charts of a report, a file each."""

from robust_nb.charts.plots.front import Plots

__all__ = ["Plots"]
