"""The user's object to a matrix plus labels, and back. The one place that knows input types."""

from robust_nb.labelled.layout import Layout, Table, read
from robust_nb.labelled.saving.netcdf import netcdf_safe
from robust_nb.labelled.wrapping.replacing import replace_cells
from robust_nb.labelled.wrapping.results import FEATURE, FEATURE_OTHER, SAMPLE, Axis
from robust_nb.labelled.wrapping.subsetting import subset

__all__ = [
    "FEATURE",
    "FEATURE_OTHER",
    "SAMPLE",
    "Axis",
    "Layout",
    "Table",
    "netcdf_safe",
    "read",
    "replace_cells",
    "subset",
]
