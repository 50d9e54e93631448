"""The arrays of format 2 as a result of today that gives the same verdicts, scores and hints."""

from dataclasses import replace

import numpy as np

from robust_nb.core.levels import NO_LEVEL
from robust_nb.results.result import Result
from robust_nb.storage.fields import REAL, REALS, TEXT, WHOLE, WHOLES, Arrays
from robust_nb.storage.format_2.blame import changes_of
from robust_nb.storage.format_2.boundary import GaussianBoundary
from robust_nb.storage.schema import from_arrays

_BOUNDARY, _CELL = "report.model.verdict.boundary", "report.blame.cell"
# With fewer rows than this for each bent column, p-values came from the linear space.
_ROWS_PER_SCALE = 10


def convert(arrays: Arrays) -> Result:
    """Give the boundaries their kind, and name each slip by its position among the changes."""
    [count] = WHOLE.read(f"{_BOUNDARY}_count", 1, arrays)
    [sharpness] = REAL.read("report.model.verdict.sharpness", 1, arrays)
    [slips] = REALS.read(f"{_CELL}.slip", 1, arrays)
    arrays = {
        name.replace(f"{_BOUNDARY}.", f"{_BOUNDARY}.gaussian."): array
        for name, array in arrays.items()
    }
    result = from_arrays(
        arrays
        | TEXT.write(f"{_BOUNDARY}.kind", ["gaussian"] * count)
        | REAL.write(f"{_BOUNDARY}.gaussian.sharpness", [sharpness] * count)
        | WHOLES.write(f"{_CELL}.change", [changes_of(slips)])
        | WHOLES.write(f"{_CELL}.level", [np.full(len(slips), NO_LEVEL)])
    )
    model, first = result.model, result.model.boundaries.each[0]
    bent = len(model.preparation.transforms.bent)
    if model.boundaries.mixture or model.gaussian.count >= _ROWS_PER_SCALE * bent:
        return result
    assert isinstance(first, GaussianBoundary)
    boundaries = replace(model.boundaries, each=(replace(first, ruler=model.gaussian),))
    return replace(result, model=replace(model, boundaries=boundaries))
