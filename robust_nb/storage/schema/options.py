"""The options of the fit."""

import json
from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array
from robust_nb.labelled.saving.tagging import tag, untag
from robust_nb.results.options import Options
from robust_nb.storage.fields import (
    REAL,
    REALS,
    TEXT,
    TRUTH,
    WHOLES,
    Converted,
    Record,
    added,
    optional,
)

# An argument of the user's that can be of several types.
ARGUMENT = Converted(TEXT, lambda value: json.dumps(tag(value)), lambda s: untag(json.loads(s)))
_POSITIONS = Converted(WHOLES, np.array, lambda stored: tuple(stored.tolist()))


@dataclass(frozen=True, eq=False)
class _Weights:
    """The name of a set-aside column, or else the weights themselves."""

    column: str | None
    values: Array | None


_WEIGHTS = Converted(
    Record(_Weights, column=optional(TEXT), values=optional(REALS)),
    lambda given: _Weights(given, None) if isinstance(given, str) else _Weights(None, given),
    lambda stored: stored.values if stored.column is None else stored.column,
)

OPTIONS = Record(
    Options,
    max_contamination=REAL,
    model=TEXT,
    sigma=ARGUMENT,
    n_components=ARGUMENT,
    n_clusters=ARGUMENT,
    covariance_type=TEXT,
    transform=ARGUMENT,
    cells=ARGUMENT,
    missing_values=added(ARGUMENT, "auto"),
    valid_range=optional(ARGUMENT),
    trusted=optional(ARGUMENT),
    shrinkage=ARGUMENT,
    scale=TRUTH,
    pca_space=added(TEXT, "data"),
    feature_weights=optional(REALS),
    sample_weight=optional(_WEIGHTS),
    random_state=ARGUMENT,
    keep=_POSITIONS,
    drop=_POSITIONS,
)
