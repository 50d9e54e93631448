"""Which set-aside columns a shared page may show, and the notes that would give others away."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from robust_nb.labelled import Layout
from robust_nb.labelled.wording import listing, quote, text


def named_columns(layout: Layout, columns: Any) -> list[str]:
    """Check that `columns`, one name or several, are set-aside columns."""
    if columns is None:
        return []
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    names, known = [text(name) for name in (columns if several else [columns])], list(layout.extras)
    if unknown := [name for name in names if name not in known]:
        offer = f"Those are {listing(known)}." if known else "This data has none."
        raise ValueError(
            f"columns= names {listing(unknown)}, but takes only columns that were set aside, "
            f"such as text and dates. {offer}"
        )
    return list(dict.fromkeys(names))


def gives_away(note: str, hidden: dict[str, np.ndarray]) -> bool:
    """Tell whether a note names one of the `hidden` columns along with any of its values."""
    for name, values in hidden.items():
        if not _stands_in(note, name):
            continue
        rest = note.replace(quote(name), "")
        for value in pd.Series(values).dropna().map(text).unique():
            # Notes quote a value, or write it after an equals sign.
            if quote(value) in rest or _stands_in(rest, f"= {value}"):
                return True
    return False


def _stands_in(note: str, words: str) -> bool:
    return quote(words) in note or (
        words in note and bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", note))
    )
