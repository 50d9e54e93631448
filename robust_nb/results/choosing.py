"""The cells that ``only=`` names."""

from typing import Any

import numpy as np
import pandas as pd

from robust_nb._types import Index
from robust_nb.labelled import Layout
from robust_nb.labelled.wording import quote, text
from robust_nb.results.options import by_feature

_FORMS = "Pass a list of (label, feature) pairs, rows of changes(), or one True or False a cell."


def chosen_cells(only: Any, layout: Layout) -> Index:
    """Give their flat positions in the matrix."""
    if isinstance(only, pd.DataFrame) and {"sample", "feature", "new"} <= set(only.columns):
        only = list(zip(only["sample"], only["feature"], strict=True))
    if isinstance(only, list | tuple | set | zip | pd.MultiIndex):
        only = list(only)
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in only):
            raise ValueError(f"only={quote(only)} holds something that is no pair. {_FORMS}")
        return _paired(only, layout)
    return _masked(only, layout)


def _paired(pairs: list[Any], layout: Layout) -> Index:
    labels: dict[str, list[Any]] = {}
    for label, feature in pairs:
        labels.setdefault(text(feature), []).append(label)
    found = [np.empty(0, np.intp)]
    for feature, own in labels.items():
        columns = list(by_feature("only", {feature: None}, layout))
        rows = np.concatenate([layout.positions(label) for label in own])
        found.append(np.add.outer(rows * layout.n_features, columns).ravel())
    return np.unique(np.concatenate(found))


def _masked(mask: Any, layout: Layout) -> Index:
    try:
        values = layout.flatten_cells(mask)
    except (TypeError, ValueError) as error:
        raise ValueError(f"only does not fit the data. {error} {_FORMS}") from error
    if not np.isin(values, (0, 1)).all():
        raise ValueError(f"only holds values other than True and False. {_FORMS}")
    return np.flatnonzero(values)
