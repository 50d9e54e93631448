"""The ``.robust`` accessor of xarray objects."""

from typing import TYPE_CHECKING, Any

import xarray as xr

if TYPE_CHECKING:
    from robust_nb.report import RobustReport


@xr.register_dataset_accessor("robust")
@xr.register_dataarray_accessor("robust")
class RobustAccessor:
    """Robust statistics of a DataArray or Dataset."""

    def __init__(self, data: xr.DataArray | xr.Dataset) -> None:
        self._data = data

    def report(self, **options: Any) -> "RobustReport":
        """Fit a `RobustReport` with these options."""
        from robust_nb.report import RobustReport

        return RobustReport(self._data, **options)
