"""``sample_weight=`` as a column's name or one number a sample, checked once."""

from typing import Any

import numpy as np
import pandas as pd

from robust_nb._types import Array
from robust_nb.labelled.context_arguments import by_name_if_column, items_of, per_sample
from robust_nb.labelled.layout import Layout
from robust_nb.labelled.numbers import from_objects
from robust_nb.labelled.reading.misreads import first_non_number
from robust_nb.labelled.wording import counted, listing, quote

_ARGUMENT = "sample_weight"


def name_or_values(given: Any, data: Any) -> Any:
    """Give the name of the column of `data` that holds the weights, or else their values."""
    if given is None:
        return None
    items = items_of(_ARGUMENT, given)
    if len(items) != 1:
        raise ValueError(
            f"{_ARGUMENT} holds {len(items)} columns. Pass one name, or one weight a sample."
        )
    item = by_name_if_column(items[0], data)
    return item.name if item.values is None else item.values


def weight_columns(given: Any) -> set[str]:
    """Give the name, if any, that is therefore no feature."""
    return {given} if isinstance(given, str) else set()


def read_weights(given: Any, layout: Layout) -> Array:
    """Give the weights that a name or some values stand for. Labelled ones are matched by label."""
    if isinstance(given, str):
        if given not in layout.sample_keys:
            raise ValueError(
                f"{_ARGUMENT} names {quote(given)}, which is no column or coordinate along the "
                f"samples. Choose from {listing(layout.sample_keys + layout.feature_names())}, or "
                "pass one weight a sample."
            )
        return _checked(layout.sample_values(given), layout)
    columns = per_sample(_ARGUMENT, given, layout)
    if len(columns) != 1:
        raise ValueError(f"{_ARGUMENT} holds {len(columns)} columns. Pass one weight a sample.")
    return _checked(columns[0], layout)


def _checked(labels: pd.Index, layout: Layout) -> Array:
    if isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "biuf":
        weights = labels.to_numpy(dtype=np.float64, copy=True)
    elif (weights := from_objects(labels.to_numpy(dtype=object))) is None:
        raise ValueError(
            f"{_ARGUMENT} must hold numbers, but it holds "
            f"{quote(first_non_number(pd.Series(labels)))}. Convert it with pandas.to_numeric."
        )
    faults = {"missing": np.isnan(weights), "negative": weights < 0, "infinite": np.isinf(weights)}
    for fault, wrong in faults.items():
        if wrong.any():
            raise ValueError(
                f"{_ARGUMENT} is {fault} for {counted(wrong.sum(), 'sample')}, such as "
                f"{quote(layout.sample_names([wrong.argmax()])[0])}. Pass finite weights of 0 or "
                "more; 0 leaves a sample out of the estimates."
            )
    if not weights.any():
        raise ValueError(f"{_ARGUMENT} is zero for all samples. Pass some weights above zero.")
    return np.asarray(weights)
