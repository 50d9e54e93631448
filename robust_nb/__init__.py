"""Robust statistics in high dimensions, for notebooks. Start with `RobustReport`."""

import lazy_loader

from robust_nb import _accessor  # noqa: F401  (registers `.robust` on xarray objects)

__version__ = "0.3.0"

# The public names are listed in __init__.pyi. Each is imported on first use, because SciPy alone
# takes a third of a second to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
