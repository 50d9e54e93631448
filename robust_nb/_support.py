"""The library's warning category, and imports of optional packages."""

import importlib
import inspect
import warnings
from types import FrameType, ModuleType


class RobustWarning(UserWarning):
    """The result needs the analyst's attention. Reports keep the same text in ``notes``."""


def warn(message: str) -> None:
    """Raise a `RobustWarning` that points at the caller's own line."""
    frame: FrameType | None = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RobustWarning, stacklevel=level)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional package, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module!r}, which comes with robust_nb's {extra!r} extra. "
            f'In a clone of robust_nb, run: pip install ".[{extra}]"'
        ) from error
