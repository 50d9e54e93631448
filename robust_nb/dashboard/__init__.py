"""The linked views of a report, as an ipywidgets widget."""

from robust_nb.dashboard.app import Dashboard
from robust_nb.dashboard.review.writing import write_cells

__all__ = ["Dashboard", "write_cells"]
