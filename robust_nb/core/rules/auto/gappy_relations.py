"""The test for breached relations, where too few rows are complete to try all columns at once."""

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import RelationCut
from robust_nb.core.gaussian.exact import suspect_sets
from robust_nb.core.gaussian.fitting import SCOUTING_STEPS, fit_gaussian
from robust_nb.core.gaussian.shapes import DenseGaussian
from robust_nb.core.rules.auto.relations import RELATION_ROWS_PER_FEATURE, relation_cut


def relation_cut_through_gaps(linear: Array, among: Mask, digits: Array) -> RelationCut | None:
    """As `relation_cut`, but each small set of close columns is tried on the rows that have it."""
    width, gappy = linear.shape[1], np.asarray(np.isnan(linear).any(axis=1))
    enough = np.count_nonzero(among & ~gappy) >= RELATION_ROWS_PER_FEATURE * width
    if enough or not gappy[among].any():
        return relation_cut(linear, among, digits)
    guide = fit_gaussian(linear[among], True, np.zeros(width), steps=SCOUTING_STEPS)
    assert isinstance(guide, DenseGaussian)
    found: dict[bytes, Array] = {}
    for columns in suspect_sets(guide, np.flatnonzero(~guide.constant)):
        if cut := relation_cut(linear[:, columns], among, digits[columns]):
            limit, relations = cut.limit, np.zeros((len(cut.offsets), width + 1))
            relations[:, columns], relations[:, -1] = cut.directions.T, cut.offsets
            found = {(each[:-1] != 0).tobytes(): each for each in relations} | found
    if not found:
        return None
    stacked = np.array(list(found.values())).T
    return RelationCut(limit, stacked[:-1], stacked[-1])
