"""Fitting the components by EM: on all the rows, and without each fold of them."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.density.density import Shapes, log_student, shares_of
from robust_nb.core.density.shapes import DenseShapes

# The sizes of the mixtures that are averaged, beside one component for all the rows.
SIZES = (4, 12)
# A mixture's component needs this many rows a feature, and this many more.
ROWS_PER_FEATURE, SPARE_ROWS = 4, 10
# The tail with which components are fitted. It bounds each row's pull, and is light enough to lose
# under a tenth of the efficiency on Gaussian rows. The tail that judges is learnt afterwards.
FITTING_FREEDOM = 5.0
# The mixtures start from the trust that one component has in each row after this many steps, so
# that a few mistakes do not draw a component to themselves.
FIRST_STEPS = 5
# A component with a smaller share of the rows, or fewer, could be a few like mistakes.
LEAST_SHARE, LEAST_ROWS = 0.015, 5
# One whose variance is over this many times that of all the rows, in the median direction, holds
# scattered junk. Honest components are narrower than the whole.
WIDEST = 3.0
# Added to each variance, as a share of it, so that exact relations can be factored.
RIDGE = 1e-8


@dataclass(frozen=True, eq=False)
class Member:
    """One mixture, as the way it shares out the rows. Both arrays have the shape (k, n).

    `trust` is the Student weight, which falls as a row lies further from a component.
    """

    shares: Array
    trust: Array

    def __len__(self) -> int:
        return len(self.shares)

    def log_weights(self, usable: Mask) -> Array:
        """Give the log of each component's share of some rows."""
        return np.log((self.shares @ usable + 1) / (np.count_nonzero(usable) + len(self)))


def student_fit(rows: Array, nugget: Array) -> tuple[Array, Array]:
    """Give the centre and the scatter of one component for some complete rows."""
    everyone = np.ones(len(rows), dtype=bool)
    shapes = _shapes(*_sums(_single(rows, everyone, nugget), rows, everyone), nugget)
    return shapes.means[0], shapes.scatters[0]


def _single(rows: Array, usable: Mask, nugget: Array) -> Member:
    trust = np.minimum(_trust(np.square(rows).sum(axis=1), len(nugget)), 1)[None]
    return improved([Member(np.ones_like(trust), trust)], rows, usable, nugget, FIRST_STEPS)[0]


def first_members(rows: Array, usable: Mask, groups: Index, nugget: Array) -> list[Member]:
    """Fit one component, and start each mixture from some usable rows, which are in random order.

    Each of the `groups`, which are -1 for most rows, starts a further component.
    """
    width, clipped = rows.shape[1], np.clip(rows, -3, 3)
    members = [_single(rows, usable, nugget)]
    most = max(np.count_nonzero(usable) // (ROWS_PER_FEATURE * width + SPARE_ROWS), 1)
    sizes = sorted({min(size, most) for size in SIZES} - {1})
    for seeds in np.split(clipped[usable], np.cumsum(sizes))[: len(sizes)]:
        nearest = (np.square(seeds).sum(axis=1) - 2 * clipped @ seeds.T).argmin(axis=1)
        labels = np.where(groups < 0, nearest, len(seeds) + groups)
        shares = (labels == np.unique(labels)[:, None]).astype(np.float64)
        members.append(Member(shares, np.broadcast_to(members[0].trust, shares.shape)))
    return members


def improved(
    members: list[Member], rows: Array, usable: Mask, nugget: Array, steps: int
) -> list[Member]:
    """Take some steps of EM on the `usable` ones of some complete rows, and share out all."""
    found, whole = [], None
    for member in members:
        for _ in range(steps):
            counts, products = _sums(member, rows, usable)
            shapes = _shapes(counts, products, nugget)
            good = counts >= max(LEAST_SHARE * counts.sum(), LEAST_ROWS)
            if whole is not None:
                good &= np.median(np.linalg.eigvalsh(whole @ shapes.scatters @ whole.T), 1) < WIDEST
            good |= counts == counts.max()
            squares, log_dets = (each[good] for each in shapes.distances(rows))
            logs = log_student(squares, len(nugget), FITTING_FREEDOM) - log_dets / 2
            member = Member(
                shares_of(logs + np.log(counts[good] + 1)[:, None]), _trust(squares, len(nugget))
            )
        found.append(member)
        whole = np.linalg.inv(np.linalg.cholesky(shapes.scatters[0])) if whole is None else whole
    return found


def _trust(squares: Array, width: int) -> Array:
    return (FITTING_FREEDOM + width) / (FITTING_FREEDOM + squares)


def _sums(
    member: Member, rows: Array, usable: Mask, part: slice = slice(None)
) -> tuple[Array, Array]:
    """Give the rows in each component, and the weighted sum of ``outer([1, *row], [1, *row])``."""
    chosen = np.arange(len(rows))[part][usable[part]]
    shares, padded = member.shares[:, chosen], np.c_[np.ones(len(chosen)), rows[chosen]]
    weighted = padded * np.sqrt(shares * member.trust[:, chosen])[:, :, None]
    return shares.sum(axis=1), np.array([each.T @ each for each in weighted])


def _shapes(counts: Array, products: Array, nugget: Array) -> DenseShapes:
    """Give one mixture's components, each drawn towards their pooled scatter."""
    width, counts = len(nugget), np.maximum(counts, 1e-9)
    weights = np.maximum(products[:, :1, :1], 1e-9)
    means = products[:, :1, 1:] / weights
    # Dividing by the weights, and not the rows, reaches the same fit in fewer steps.
    scatters = products[:, 1:, 1:] / weights - means.swapaxes(1, 2) * means
    pooled = np.tensordot(counts / counts.sum(), scatters, 1)
    prior = (width / 2 + 2) / (width / 2 + 2 + counts)
    scatters += prior[:, None, None] * (pooled - scatters)
    # Few rows understate the thinnest directions. The cube leaves the exact relations of many.
    doubt = min(width / counts.sum(), 1) ** 3 * np.maximum(np.diag(pooled), 0)
    squares = np.maximum(np.einsum("kii->ki", scatters) + means[:, 0] ** 2, 1)
    ridge = (nugget + doubt + RIDGE * squares)[:, :, None] * np.eye(width)
    return DenseShapes(means[:, 0], scatters + ridge, round(counts.sum()))


def dense_shapes(
    members: list[Member], rows: Array, usable: Mask, nugget: Array, folds: int
) -> list[Shapes]:
    """Give the components of all members: without each fold in turn, and last with all rows."""
    each = []
    for member in members:
        parts = [_sums(member, rows, usable, slice(i, None, folds)) for i in range(folds)]
        counts, products = (np.array(side) for side in zip(*parts, strict=True))
        # The others are added, since taking a fold away from all could cancel every digit.
        others = 1 - np.eye(folds + 1, folds)
        sums = zip(others @ counts, np.tensordot(others, products, 1), strict=True)
        each.append([_shapes(*one, nugget) for one in sums])
    return [
        DenseShapes(
            np.concatenate([one.means for one in alike]),
            np.concatenate([one.scatters for one in alike]),
            alike[0].count,
        )
        for alike in zip(*each, strict=True)
    ]
