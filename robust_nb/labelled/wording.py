"""Labels as text, and names that do not collide."""

import datetime
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
import pandas as pd

from robust_nb.labelled.calendars import is_cftime

# These keep a note to a few lines, however wide the table and however long its text.
MAX_LISTED = 8
MAX_QUOTED = 60


def text(label: Any) -> str:
    """Write a label as a person would: no trailing ``.0``, no time of day at midnight."""
    if isinstance(label, tuple):
        return ", ".join(map(text, label))
    if isinstance(label, float | np.floating):
        # Twelve digits hide the rounding of computed grids; str() keeps float32 short.
        return f"{float(str(label)):.12g}"
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    if isinstance(label, np.datetime64):
        label = pd.Timestamp(label)
    if isinstance(label, datetime.datetime) or is_cftime(label):
        return str(label).removesuffix(" 00:00:00")
    return str(label)


def cell_text(value: float) -> str:
    """Write a cell's value, without the digits that a float32 gains when it is read as float64."""
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return text(single if float(single) == value else value)


def texts(labels: pd.Index) -> list[str]:
    """Write each label of an index."""
    return [text(label) for label in (labels.to_numpy() if labels.dtype == "f4" else labels)]


def quote(label: Any) -> str:
    """Write a label for a message, quoted if it is text, and of bounded length."""
    shown = repr(str(label)) if isinstance(label, str) else text(label)
    shown = f"({shown})" if isinstance(label, tuple) else shown
    return shown if len(shown) <= MAX_QUOTED else shown[:MAX_QUOTED] + "..."


def listing(labels: Sequence[Any] | pd.Index) -> str:
    """Quote the first few labels and count the rest."""
    shown = ", ".join(quote(label) for label in labels[:MAX_LISTED])
    rest = len(labels) - MAX_LISTED
    return f"{shown} and {rest} more" if rest > 0 else shown


def count_level(values: np.ndarray, quoted: str) -> int:
    """Count the values that `quote` writes as `quoted`."""
    codes, levels = pd.factorize(values)
    return int(np.isin(codes, [i for i, v in enumerate(levels) if quote(v) == quoted]).sum())


def free_name(name: Any, taken: Container[Any]) -> Any:
    """Add underscores to a name until it is not taken."""
    while name in taken:
        name = f"{name}_"
    return name


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as "1 sample" or "2,000 samples"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
