"""What a saved report may hold, and how older formats are brought up to date.

A result is stored field by field. Renaming, removing or reinterpreting a field of a class in
`CLASSES` therefore changes the format: raise `FORMAT` and add a step to `MIGRATIONS`.
"""

from collections.abc import Callable
from typing import Any

from robust_nb.core import frame_cuts, judge, mixture, model
from robust_nb.core.filter import cuts, trace
from robust_nb.core.gaussian import pca, shapes
from robust_nb.core.prepare import scaling, survey
from robust_nb.results import options, result

FORMAT = 1

# The only classes that loading builds. The stored names stay when a class is renamed or moved.
CLASSES: dict[str, type] = {
    "ball_cut": cuts.BallCut,
    "clusters": result.Clusters,
    "columns": survey.Columns,
    "correlations": result.Correlations,
    "dense_frame": shapes.DenseGaussian,
    "far_cut": frame_cuts.FarCut,
    "group": result.Group,
    "group_cut": frame_cuts.GroupCut,
    "half_space_cut": cuts.HalfSpaceCut,
    "histogram": trace.Histogram,
    "judge": judge.Judge,
    "mixture": mixture.Mixture,
    "model": model.Model,
    "options": options.Options,
    "panel": model.Panel,
    "pca": result.Pca,
    "projection": pca.Projection,
    "quadric_cut": cuts.QuadricCut,
    "rescaled_cut": frame_cuts.RescaledCut,
    "result": result.Result,
    "round": trace.Round,
    "scaler": scaling.Scaler,
    "slab_cut": cuts.SlabCut,
    "sparing_cut": frame_cuts.SparingCut,
    "spectrum": trace.Spectrum,
    "subspace_frame": shapes.LowRankGaussian,
}

# Takes one object's stored name and its fields, already loaded, from one format to the next.
Migration = Callable[[str, dict[str, Any]], tuple[str, dict[str, Any]]]

# The step from format 1 to format 2 goes under the key 1.
MIGRATIONS: dict[int, Migration] = {}


def build(name: str, fields: dict[str, Any], written_in: int) -> Any:
    """Make today's object from one that was stored in the format `written_in`."""
    for version in range(written_in, FORMAT):
        name, fields = MIGRATIONS[version](name, fields)
    return CLASSES[name](**{key.replace("frame", "gaussian"): v for key, v in fields.items()})
