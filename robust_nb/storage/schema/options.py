"""The options of the fit."""

import json

import numpy as np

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
    feature_weights=optional(REALS),
    random_state=ARGUMENT,
    keep=_POSITIONS,
    drop=_POSITIONS,
)
