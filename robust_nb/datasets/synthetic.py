"""Seeded samples by name."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from robust_nb.datasets import paper
from robust_nb.datasets._checks import check_size, generator, planted_count
from robust_nb.datasets.attacks import ATTACKS, rotation
from robust_nb.datasets.honest import HONEST
from robust_nb.datasets.sample import MixtureSample, Sample
from robust_nb.results.options import check_choice, check_positive, check_whole


class _Scenario(NamedTuple):
    build: Callable[[Generator, int, int, int], Sample]
    least_features: int = 1


def _hidden(attack: str, rng: Generator, n: int, d: int, m: int) -> Sample:
    """Plant rows in whitened coordinates, then apply a random affine map to all rows."""
    bad = ATTACKS[attack].rows(rng, m, d) @ rotation(rng, d)
    honest = rng.standard_normal((n - m, d))
    root = np.geomspace(1, 10, d)[:, None] * rotation(rng, d)
    root *= 10 ** rng.uniform(-1, 1, d)  # Columns in different units.
    mean = rng.normal(0, 50, d)
    return paper.shuffled(rng, honest @ root + mean, bad @ root + mean, mean, root.T @ root)


def _with_group(name: str, rng: Generator, n: int, d: int, m: int) -> Sample:
    """Shrink `m` honest rows into a group seven deviations out. It keeps their shape."""
    rows, centre, variance = HONEST[name](rng, n, d)
    mean, variances = centre * np.ones(d), variance * np.ones(d)
    shift = 7 * np.sqrt(variances) * rotation(rng, d)[0]
    bad = mean + shift + 0.3 * (rows[:m] - mean)
    return paper.shuffled(rng, rows[m:], bad, mean, np.diag(variances))


_SCENARIOS = {
    "paper_mean": _Scenario(paper.mean_experiment, 2),
    "paper_isotropic": _Scenario(paper.isotropic),
    "paper_spiked": _Scenario(paper.spiked),
    "half_identity": _Scenario(partial(paper.mean_experiment, root=0.5**0.5), 2),
    "double_identity": _Scenario(partial(paper.mean_experiment, root=2**0.5), 2),
    "diagonal": _Scenario(paper.diagonal, 2),
    "rotated": _Scenario(paper.rotated, 2),
    "adversary": _Scenario(paper.adversary),
    "clean": _Scenario(lambda rng, n, d, m: _hidden("gross", rng, n, d, 0)),
    **{name: _Scenario(partial(_hidden, name), a.least_features) for name, a in ATTACKS.items()},
    **{name: _Scenario(partial(_with_group, name)) for name in HONEST},
}
SCENARIOS = tuple(_SCENARIOS)


def draw(
    name: str,
    n: int,
    d: int,
    eps: float,
    random_state: int | None = 0,
    *,
    contamination: str = "exact",
) -> Sample:
    """Draw a contaminated sample whose truth is known.

    Parameters
    ----------
    name : str
        One of `SCENARIOS`:

        - The paper's experiments: ``"paper_mean"``, ``"paper_isotropic"`` and
          ``"paper_spiked"``; and the first under other covariances: ``"half_identity"``,
          ``"double_identity"``, ``"diagonal"`` and ``"rotated"``.
        - ``"adversary"``, the paper's model: it reads a sample of N(1, I), deletes one tail
          along the direction in which the mean already errs, and inserts rows in the other.
        - Gaussian rows with a random mean, covariance and units: ``"clean"``, which plants
          nothing, or under any attack that `corrupt` lists, such as ``"tight_cluster"``.
        - Other honest rows, with a tight group seven deviations out: ``"gaussian"``,
          ``"student_rows"``, ``"student_cells"``, ``"uniform"``, ``"rademacher"``,
          ``"exponential"``, ``"lognormal"``, ``"counts"`` and ``"some_binary"``.
    n, d : int
        Rows, planted ones included, and features. At most a billion cells.
    eps : float
        The share of rows to plant, in [0, 0.5).
    random_state : int or None, default 0
    contamination : {"exact", "huber"}, default "exact"
        ``"exact"`` plants ``round(eps * n)`` rows. ``"huber"`` is Huber's model, in which each
        row comes from the noise with probability `eps`, independently of the others.

    Returns
    -------
    Sample

    Examples
    --------
    >>> draw("paper_mean", 1000, 20, 0.1)
    <Sample: 1000 rows, 20 features, 100 planted>
    """
    check_choice("name", name, SCENARIOS)
    if (name, contamination) == ("adversary", "huber"):
        raise ValueError(
            'contamination="huber" draws rows independently, but name="adversary" reads the '
            'sample first. Pass contamination="exact", or another name.'
        )
    build, least_features = _SCENARIOS[name]
    check_size(n, d, least_features, repr(name))
    rng = generator(random_state)
    return build(rng, n, d, planted_count(rng, n, eps, contamination))


def mixture(
    n: int, d: int, k: int, gap: float, eps: float, attack: str, random_state: int | None = 0
) -> MixtureSample:
    """Draw equally likely Gaussians of identity covariance, and plant rows among them.

    Parameters
    ----------
    n, d : int
        Rows, planted ones included, and features.
    k : int
        The number of components, at most `d`.
    gap : float
        The distance between any two centres.
    eps : float
        The share of rows to plant, in [0, 0.5).
    attack : {"scatter", "clump"}
        Rows three times as wide as a component, or one tight group 20 from the origin.
    random_state : int or None, default 0

    Returns
    -------
    MixtureSample
    """
    check_whole("k", k, 1, "")
    check_size(n, d, k, f"k={k} equally spaced centres")
    check_positive("gap", gap)
    check_choice("attack", attack, ("scatter", "clump"))
    rng = generator(random_state)
    means = gap / np.sqrt(2) * np.eye(k, d)
    labels = rng.integers(0, k, n)
    data = rng.standard_normal((n, d)) + means[labels]
    planted = rng.permutation(n) < planted_count(rng, n, eps)
    noise = rng.standard_normal((planted.sum(), d))
    data[planted] = 3 * noise if attack == "scatter" else 0.3 * noise + 20 * np.eye(1, d, d - 1)
    turn = rotation(rng, d)
    return MixtureSample(data @ turn, np.where(planted, -1, labels), means @ turn)
