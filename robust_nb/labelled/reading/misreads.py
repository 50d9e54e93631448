"""Signs that a table was not read from its file as its author meant."""

import re
from typing import Any

import numpy as np
import pandas as pd

from robust_nb.labelled.wording import listing, quote

# A share estimated from this many cells is within 3 points of the column's, 19 times in 20.
INSPECTED_CELLS = 1000
# Fewer consecutive integers than this may well be a measurement.
MIN_COUNTER_ROWS = 10

_NUMBER = re.compile(
    r"""
    (?!\d{1,2}\.\d{1,2}\.\d{2,4}$)                  # not a date such as 1.2.2024
    ['"=(<>~≤≥$€£¥+\-\u2212\u2013\s]*(?:[A-Z]{3}\s)?  # sign, bound, currency, spreadsheet quote
    [.,]?\d[\d.,'\u2019_\s]*(?:[eEdD][-+]?\d+)?     # digits with any separators
    (?:[^\W\d_]{1,5}[23]?(?:/\w{1,4})?|°\w?|[%‰$€£¥*\-])?  # unit or mark
    [)"]?
    """,
    re.VERBOSE,
)
_BLANK = re.compile(r"[-\u2013\u2014?.*]*|n[./]?[ad]\.?|nan|null|none|missing|#.*", re.IGNORECASE)
_NAMELESS = re.compile(r"Unnamed: \d+|")
_TOTAL = re.compile(r"\s*(grand |sub)?(totals?|sum)\s*:?\s*", re.IGNORECASE)


def offending_value(column: pd.Series) -> Any | None:
    """Give a cell that keeps a column of mostly numbers from being numeric, if it is one."""
    cells = column.dropna()
    spread = cells.iloc[:: max(1, len(cells) // INSPECTED_CELLS)]
    filled = [cell for cell in (str(c).strip() for c in spread) if not _BLANK.fullmatch(cell)]
    if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) <= len(filled):
        return None
    return first_non_number(cells)


def first_non_number(column: pd.Series) -> Any:
    """Give the first cell that does not parse as a number, or else the first piece of text."""
    cells = column.dropna().astype(object)
    failed = cells[pd.to_numeric(cells.astype(str), errors="coerce").isna().to_numpy()]
    candidates = failed if len(failed) else cells
    return next((c for c in candidates if isinstance(c, str)), next(iter(candidates), None))


def numbers_as_text(found: list[tuple[Any, Any]]) -> str:
    """Describe the columns, each with its offending value, that are numbers stored as text."""
    name, value = found[0]
    others = f" The same goes for {listing([n for n, _ in found[1:]])}." if found[1:] else ""
    return (
        f"Column {quote(name)} is mostly numbers but holds text such as {quote(value)}, so it was "
        f"set aside.{others} Convert with pandas.to_numeric, or read the file again with the "
        "right decimal=, thousands=, na_values= or skiprows=."
    )


def is_nameless(name: Any) -> bool:
    """Say whether a column had an empty heading in its file."""
    return isinstance(name, str) and bool(_NAMELESS.fullmatch(name))


def row_as_header(names: pd.Index) -> str | None:
    """Describe headings that are decimals in no order, unlike a spectrum's wavelengths."""
    if names.inferred_type != "string" or not any("." in str(name) for name in names):
        return None
    numbers = pd.to_numeric(names, errors="coerce")
    if numbers.hasnans or numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing:
        return None
    return (
        f"The column names {listing(names)} look like a row of data. If the file has no "
        "headings, read it again with header=None."
    )


def is_saved_index(name: Any, column: pd.Series) -> bool:
    """Say whether a column is the row numbers that ``to_csv`` writes under an empty heading."""
    if not is_nameless(name):
        return False
    present = column.dropna()
    return len(present) > 1 and present.is_unique and bool((present == present.round()).all())


def counts_rows(values: np.ndarray) -> bool:
    """Say whether integers go up by one from each row to the next."""
    return (
        len(values) >= MIN_COUNTER_ROWS
        and int(values[-1]) - int(values[0]) == len(values) - 1
        and bool((np.diff(values) == 1).all())
    )


def unsplit_header(frame: pd.DataFrame) -> str | None:
    """Describe a frame whose only heading still holds the separators of its file."""
    if frame.shape[1] != 1 or not isinstance(name := frame.columns[0], str):
        return None
    separator = next((mark for mark in ";\t|" if mark in name), None)
    if separator is None:
        return None
    return (
        f"The only column is named {quote(name)}, so the file was probably not split into its "
        f"columns. Read it again with sep={separator!r}."
    )


def totals_row(labels: list[pd.Index]) -> str | None:
    """Describe a last row that the index or a text column calls a total."""
    for column in labels:
        if len(column) and isinstance(last := column[-1], str) and _TOTAL.fullmatch(last):
            return (
                f"The last row is labelled {quote(last)} and was read as a sample. "
                "Drop it if it sums the others."
            )
    return None
