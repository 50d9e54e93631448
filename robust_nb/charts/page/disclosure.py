"""Which set-aside columns a shared page may show, and the notes that would give others away."""

import re
from collections.abc import Container, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from robust_nb.labelled import Layout
from robust_nb.labelled.wording import listing, quote, text
from robust_nb.results.result import Result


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


class Secrets:
    """All that a page must not quote: set-aside columns that are not `shown`, and their context.

    A context that was passed as an array is always secret, since `columns` cannot name it.
    """

    def __init__(self, result: Result, shown: Container[str]) -> None:
        self._layout = layout = result.layout
        self._values: dict[str, list[Any]] = {
            name: [values] for name, values in layout.extras.items() if name not in shown
        }
        self.columns = list(self._values)
        # "date.month" comes from "date".
        self.covariates = [
            each
            for each in result.context.covariates
            if not each.named or {each.name, each.name.rpartition(".")[0]} & {*self.columns}
        ]
        for each in self.covariates:
            self._values.setdefault(each.name, []).append(np.array(each.levels, dtype=object))

    def sayable(self, notes: Sequence[str]) -> list[str]:
        """Give the notes that quote no value of a hidden column."""
        everything, barred = "\n".join(notes), set()
        features = set(self._layout.feature_names())
        for name, arrays in self._values.items():
            for value in _texts(arrays):
                if value in everything or quote(value) in everything:
                    barred |= {n for n in notes if _tells(n, name, value, value in features)}
        return [note for note in notes if note not in barred]


def _texts(arrays: list[Any]) -> set[str]:
    return {value for each in arrays for value in pd.Series(each).dropna().map(text).unique()}


def _tells(note: str, column: str, value: str, names_a_feature: bool) -> bool:
    """Tell whether a note quotes a column's value, or writes it after an equals sign."""
    rest, about = note.replace(quote(column), ""), _stands_in(note, column)
    if quote(value) in rest:
        return about or not names_a_feature
    return about and _stands_in(rest, f"= {value}")


def _stands_in(note: str, words: str) -> bool:
    return quote(words) in note or (
        words in note and bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", note))
    )
