"""Plant bad rows or cells in the user's own data."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.pca import fix_signs
from robust_nb.datasets._checks import generator, planted_count
from robust_nb.datasets.attacks import ATTACKS, rotation, swap_tail
from robust_nb.datasets.slips import SLIPS
from robust_nb.labelled import read, replace_cells
from robust_nb.labelled.reading.inputs import as_narwhals, normalise
from robust_nb.results.options import check_choice

# The data's shape is taken from at most this many rows: enough to aim an attack.
SHAPE_ROWS = 20_000
# Directions with less than this share of the largest spread hold only rounding error.
FLAT = 1e-7


class Corrupted(NamedTuple):
    """The changed copy of some data, and a boolean mask of its planted samples or cells."""

    data: Any
    planted: Mask


def corrupt(
    data: Any,
    eps: float,
    attack: str,
    random_state: int | None = 0,
    *,
    sample_dim: Any = None,
    contamination: str = "exact",
) -> Corrupted:
    """Replace a share of the samples or cells in a copy of your data, to see if a fit finds them.

    Attacks on samples are measured in the data's own standard deviations, after whitening by its
    covariance, and point in a random direction. Below, r is the rank of that covariance.

    Parameters
    ----------
    data : ndarray, DataFrame, Series, DataArray or Dataset
        In memory. Labels, text and categories, constant features, and missing or infinite cells
        stay as they are. Features become float64. A list comes back as an ndarray, and a dict or
        a record array as a DataFrame.
    eps : float
        The share to replace, in [0, 0.5), of the samples that are not wholly missing. For an
        attack on cells, the share of the cells that it can change.
    attack : str
        On samples:

        - ``"gross"``, ``"inflated"``: 1000 or 2 times the honest spread.
        - ``"far_cluster"``, ``"near_cluster"``, ``"overlapping"``: the honest spread, moved by
          3 sqrt(r), 6 or 3.
        - ``"group"``: 0.3 times the honest spread, moved by 7.
        - ``"tight_cluster"``, ``"five_clusters"``, ``"many_clusters"``: 1, 5 or r / 2 tight groups
          at sqrt(r), the distance of an ordinary sample.
        - ``"both_sides"``: two groups, at 6 either side.
        - ``"hidden_spike"``: ordinary but in one direction, where all sit at 2.5.
        - ``"flat_subspace"``: of ordinary length, but confined to a quarter of the directions.
        - ``"adversary"``: reads the data, and moves one tail into the opposite one.
        - ``"paper_europe"``: the paper's noise for `load_europe`, in raw units: 0, 1 or 2 in the
          first half of the features and 2 or 3 in the rest, all over 24.

        On single cells, in features with three or more different values:

        - ``"decimal_slip"``: ten times or a tenth of the value.
        - ``"other_unit"``: the value in another unit, such as pounds for kilograms; one a feature.
        - ``"lost_sign"``: the opposite sign.
        - ``"missing_code"``: -999, with more nines in a feature that reaches 100.
    random_state : int or None, default 0
    sample_dim : str or sequence of str, optional
        The dimensions along which the samples lie; by default the first.
    contamination : {"exact", "huber"}, default "exact"
        Replace ``round(eps * n)`` of n samples or cells, or each one with probability `eps`.

    Returns
    -------
    data
        The copy, in the input's own type.
    planted : ndarray of bool
        One entry a sample. For an attack on cells, one entry a cell, with the samples' dimensions
        first and then the features', as in ``report.cells.flagged``.

    Examples
    --------
    >>> spoiled, planted = corrupt(np.random.default_rng(0).normal(size=(50, 3)), 0.1, "group")
    >>> int(planted.sum())
    5
    >>> corrupt(spoiled, 0.02, "decimal_slip").planted.shape
    (50, 3)
    """
    check_choice("attack", attack, (*ATTACKS, "adversary", "paper_europe", *SLIPS))
    rng, table = generator(random_state), read(data, sample_dim)
    if not isinstance(table.values, np.ndarray):
        raise TypeError("data is lazy, and corrupt works in memory. Pass data.compute().")
    matrix = table.values.astype(float)
    known, layout = np.isfinite(matrix), table.layout
    if attack in SLIPS:
        planted = _plant_cells(matrix, eps, attack, contamination, rng)
        planted = planted.reshape(*layout.sample_shape, *layout.feature_shape)
    else:
        planted = _plant_rows(matrix, eps, attack, contamination, rng).reshape(layout.sample_shape)
    own = data if as_narwhals(data, "data") is not None else normalise(data, "data")
    return Corrupted(replace_cells(own, layout, matrix, known, exact=True), planted)


def _plant_rows(matrix: Array, eps: float, attack: str, contamination: str, rng: Generator) -> Mask:
    """Overwrite the known cells of some rows, and mark those rows."""
    known = np.isfinite(matrix)
    rows, columns = np.flatnonzero(known.any(axis=1)), np.flatnonzero(known.any(axis=0))
    m = planted_count(rng, len(rows), eps, contamination)
    chosen, noise = _attack(np.where(known, matrix, np.nan)[np.ix_(rows, columns)], m, attack, rng)
    cells = np.ix_(rows[chosen], columns)
    matrix[cells] = np.where(known[cells], noise, matrix[cells])
    return np.isin(np.arange(len(matrix)), rows[chosen])


def _plant_cells(matrix: Array, eps: float, slip: str, contamination: str, rng: Generator) -> Mask:
    """Overwrite some cells of the measured features, and mark those cells."""
    known = np.isfinite(matrix)
    low = matrix.min(axis=0, where=known, initial=np.inf)
    high = matrix.max(axis=0, where=known, initial=-np.inf)
    measured = ((low < matrix) & (matrix < high)).any(axis=0)
    with np.errstate(over="ignore"):
        wrong = SLIPS[slip](rng, matrix)
    open_cells = np.flatnonzero(known & measured & np.isfinite(wrong) & (wrong != matrix))
    if not len(open_cells):
        raise ValueError(
            f"attack={slip!r} needs a feature with three or more different values. Pass more data."
        )
    m = planted_count(rng, len(open_cells), eps, contamination)
    planted = np.zeros(matrix.shape, dtype=bool)
    planted.flat[rng.choice(open_cells, m, replace=False)] = True
    matrix[planted] = wrong[planted]
    return planted


def _attack(x: Array, m: int, attack: str, rng: Generator) -> tuple[Index, Array]:
    """Choose `m` rows and their replacements. No row or column of `x` is all NaN."""
    n, d = x.shape
    if not n or not np.any(np.nanmax(x, axis=0) > np.nanmin(x, axis=0)):
        raise ValueError("data has no feature that varies, so no attack has a scale. Pass more.")
    chosen = rng.choice(n, m, replace=False)
    if attack == "paper_europe":
        levels = np.c_[rng.integers(0, 3, (m, d // 2)), rng.integers(2, 4, (m, d - d // 2))]
        return chosen, levels / 24
    z, centre, scale = _standardised(x)
    spreads, axes = _principal_axes(z, rng)
    if attack == "adversary":
        chosen, white = swap_tail(rng, z @ axes.T / spreads, m)
    else:
        rank, (rows, least) = len(spreads), ATTACKS[attack]
        if rank < least:
            raise ValueError(
                f"attack={attack!r} needs data that varies in {least} directions, and this varies "
                f'in {rank}. Pass another attack, such as "group".'
            )
        white = rows(rng, m, rank) @ rotation(rng, rank)
    return chosen, centre + (white * spreads) @ axes * scale


def _standardised(x: Array) -> tuple[Array, Array, Array]:
    """Give unit-variance columns with gaps at 0, and the centre and scale that undo them."""
    # Through the range first, so that no square overflows and a constant's scale is exactly 0.
    low = np.nanmin(x, axis=0)
    width = np.nanmax(x, axis=0) - low
    unit = (x - low) / np.where(width > 0, width, 1)
    mean, deviation = np.nanmean(unit, axis=0), np.nanstd(unit, axis=0)
    z = np.nan_to_num((unit - mean) / np.where(width > 0, deviation, 1))
    return z, low + width * mean, width * deviation


def _principal_axes(z: Array, rng: Generator) -> tuple[Array, Array]:
    """Give the standard deviations and directions in which centred rows vary."""
    rows = z[rng.permutation(len(z))[:SHAPE_ROWS]]
    _, singular, axes = np.linalg.svd(rows, full_matrices=False)
    solid = singular > FLAT * singular[0]
    # Signs differ between LAPACK builds, and one seed must plant the same rows on all.
    return singular[solid] / np.sqrt(len(rows)), fix_signs(axes[solid].T).T
