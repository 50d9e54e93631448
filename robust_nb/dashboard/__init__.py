"""The linked views of a report, as an ipywidgets widget."""

from robust_nb.dashboard.app import Dashboard

__all__ = ["Dashboard"]
