"""The whole report: its labels, its findings on each sample, and the other parts."""

from typing import Any

import numpy as np

from robust_nb.core.cells import Leading
from robust_nb.core.filter import trace
from robust_nb.core.model import Fitted, Model
from robust_nb.labelled import Layout
from robust_nb.results import result
from robust_nb.storage.fields import (
    REAL,
    REALS,
    TEXT,
    TRUTH,
    WHOLE,
    WHOLES,
    Arrays,
    Converted,
    Field,
    Many,
    Numbers,
    Record,
    added,
    optional,
)
from robust_nb.storage.schema.estimates import (
    CLUSTERS,
    CORRELATIONS,
    GAUSSIAN,
    PCA,
    PROJECTION,
    SHRUNK,
)
from robust_nb.storage.schema.options import ARGUMENT, OPTIONS
from robust_nb.storage.schema.preparation import CONTEXT, PREPARATION, SPACE
from robust_nb.storage.schema.series import MEMORY
from robust_nb.storage.schema.verdict import MONITOR, VERDICT


class _Labels(Field):
    """The one layout of a report, which encodes itself since labels can be of any type."""

    def write(self, name: str, values: list[Any]) -> Arrays:
        [layout] = values
        return {f"{name}.{key}": array for key, array in layout.to_arrays().items()}

    def read(self, name: str, count: int, arrays: Arrays) -> list[Any]:
        own = {key.removeprefix(f"{name}."): array for key, array in arrays.items()}
        return [Layout.from_arrays(own)]


_MODEL = Record(
    Model,
    preparation=PREPARATION,
    verdict=("boundaries", VERDICT),
    gaussian=GAUSSIAN,
    projection=PROJECTION,
    shrunk=optional(SHRUNK),
    judged=optional(Record(Fitted, space=SPACE, gaussian=GAUSSIAN)),
    bends_pca=added(TRUTH, False),
    memory=optional(MEMORY),
)
_GROUP = Record(
    result.Group,
    size=WHOLE,
    stage=TEXT,
    round=WHOLE,
    separation=REAL,
    features=WHOLES,
    reason=TEXT,
    match=Converted(Many(TEXT), lambda match: match or (), lambda stored: stored or None),
)
_WORST_CELLS = Record(
    Leading,
    feature=WHOLES,
    observed=REALS,
    expected=REALS,
    flagged=WHOLES,
    change=WHOLES,
    rival=WHOLES,
    level=WHOLES,
)
_ROUND = Record(
    trace.Round,
    stage=TEXT,
    test=TEXT,
    statistic=REAL,
    threshold=REAL,
    axis=TEXT,
    cut=REAL,
    two_sided=TRUTH,
    removed=WHOLE,
    histogram=Record(trace.Histogram, edges=REALS, kept=REALS, removed=REALS, expected=REALS),
    spectrum=optional(Record(trace.Spectrum, leading=REALS, smallest=REAL, clean_level=REAL)),
    direction=optional(REALS),
    separation=REAL,
    cluster=WHOLE,
    reason=TEXT,
)

REPORT = Record(
    result.Result,
    labels=("layout", _Labels()),
    options=OPTIONS,
    model=_MODEL,
    context=CONTEXT,
    monitor=MONITOR,
    status=TEXT,
    note=("notes", Many(TEXT)),
    warning=("warnings", Many(TEXT)),
    advice=Many(Record(result.Advice, sentence=TEXT, label=TEXT, changes=ARGUMENT)),
    mean=REALS,
    score=REALS,
    distance=REALS,
    classical_distance=REALS,
    rejected_group=("group", Numbers(np.int32)),
    spared_group=Numbers(np.int32),
    row_hash=("marks", optional(Numbers(np.uint32))),
    rejected=("groups", Many(_GROUP)),
    spared=Many(_GROUP),
    blame=Record(result.Blame, rows=WHOLES, cell=("cells", _WORST_CELLS)),
    round=("rounds", Many(_ROUND)),
    pca=PCA,
    classical_pca=PCA,
    correlations=CORRELATIONS,
    clusters=optional(CLUSTERS),
)
