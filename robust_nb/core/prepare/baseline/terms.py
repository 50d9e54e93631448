"""The functions of context from which a baseline is added up."""

import math
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.sparse import csr_array

from robust_nb._types import Array, Index, Mask

DEGREE = 3


@dataclass(frozen=True, eq=False)
class Curve:
    """Cubic B-splines along one column of the context.

    Attributes
    ----------
    column : int
    knots : ndarray
        Increasing, with both ends. Values beyond them count as the nearer end.
    period : float
        If not 0, the column is taken modulo this.
    closed : bool
        Whether the ends join smoothly. The knots are then evenly spaced.
    """

    column: int
    knots: Array
    period: float = 0.0
    closed: bool = False

    @property
    def size(self) -> int:
        """The number of splines."""
        return len(self.knots) - 1 + (0 if self.closed else DEGREE)

    @property
    def padded_knots(self) -> Array:
        """The knots with the extra ones that the outer splines need."""
        if self.closed:
            return np.pad(self.knots, DEGREE, "reflect", reflect_type="odd")
        return np.pad(self.knots, DEGREE, "edge")

    def place(self, context: Array) -> Array:
        """Give each row's position between the end knots, NaN if it is unknown."""
        values = context[:, self.column]
        return np.clip(values % self.period if self.period else values, *self.knots[[0, -1]])

    def basis(self, context: Array) -> tuple[Index, Array]:
        """Give the numbers and heights of the four splines over each row."""
        # Slow to import, and only a fit with covariates needs it.
        from scipy.interpolate import BSpline

        places = np.nan_to_num(self.place(context), nan=self.knots[0])
        # The places are in range. Saying so spares SciPy a slow check.
        matrix = BSpline.design_matrix(places, self.padded_knots, DEGREE, extrapolate=True)
        shape = len(places), DEGREE + 1
        numbers = matrix.indices.reshape(shape).astype(np.intp)
        return numbers % self.size if self.closed else numbers, matrix.data.reshape(shape)


@dataclass(frozen=True, eq=False)
class Groups:
    """The combinations of levels that have coefficients of their own.

    Attributes
    ----------
    columns : ndarray of int, shape (k,)
        With no columns, all rows form one group.
    moduli : ndarray of int, shape (k,)
        7 for a time that stands for its weekday, and 0 for a column of level codes.
    keys : ndarray of int, shape (n_groups, k)
    """

    columns: Index
    moduli: Index
    keys: Index

    @classmethod
    def of(cls, context: Array, moduli: dict[int, int], least: int) -> "Groups":
        """Find the combinations of some columns, each with its modulus, that `least` rows share."""
        columns, wraps = np.array(list(moduli), np.intp), np.array(list(moduli.values()), np.intp)
        if not moduli:
            return cls(columns, wraps, np.zeros((1, 0), np.intp))
        keys, counts = np.unique(_codes(context, columns, wraps), axis=0, return_counts=True)
        return cls(columns, wraps, keys[(counts >= least) & (keys >= 0).all(axis=1)])

    def find(self, context: Array) -> Index:
        """Give the number of each row's group, or -1."""
        if not len(self.columns):
            return np.zeros(len(context), np.intp)
        codes = _codes(context, self.columns, self.moduli)
        shape = self.keys.max(axis=0) + 1
        keys = np.ravel_multi_index(tuple(self.keys.T), shape)
        found = np.searchsorted(keys, np.ravel_multi_index(tuple(codes.T), shape, mode="clip"))
        found = np.minimum(found, len(keys) - 1)
        return np.where((self.keys[found] == codes).all(axis=1), found, -1)


def _codes(context: Array, columns: Index, moduli: Index) -> Index:
    values = np.floor(context[:, columns])
    np.remainder(values, moduli, out=values, where=moduli > 0)
    return np.nan_to_num(values, nan=-1).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Term:
    """For each group a constant, a curve, or a surface that is the product of two curves."""

    groups: Groups
    curves: tuple[Curve, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """The number of groups, and of coefficients in each."""
        return len(self.groups.keys), math.prod(curve.size for curve in self.curves)

    @property
    def order(self) -> int:
        """The number of things that interact: 0 for the constant and 1 for a main effect."""
        return len(self.groups.columns) + len(self.curves)

    @property
    def is_label(self) -> bool:
        """Whether this is one constant for each level of a column that the user named."""
        return self.order == 1 and not self.curves and not self.groups.moduli.any()

    def knows(self, context: Array) -> Mask:
        """Mark the rows that are in a group and have a place on the curves."""
        places = context[:, [curve.column for curve in self.curves]]
        return (self.groups.find(context) >= 0) & ~np.isnan(places).any(axis=1)

    def basis(self, context: Array) -> tuple[Index, Array]:
        """Give the numbers and weights of each row's coefficients. Unknown rows weigh 0."""
        if (
            self.order == 1
            and self.curves
            and not np.isnan(context[:, self.curves[0].column]).any()
        ):
            return self.curves[0].basis(context)
        numbers = np.maximum(self.groups.find(context), 0)[:, None]
        weights = self.knows(context).astype(np.float64)[:, None]
        for curve in self.curves:
            splines, heights = curve.basis(context)
            numbers = (numbers[:, :, None] * curve.size + splines[:, None]).reshape(
                len(context), -1
            )
            weights = (weights[:, :, None] * heights[:, None]).reshape(len(context), -1)
        return numbers, weights

    def design(self, context: Array) -> csr_array:
        """Give the matrix that takes coefficients to the term's value in each row."""
        return sparse_rows(*self.basis(context), math.prod(self.shape))


class Designs:
    """Some rows' context, and the basis of each term there, which is worked out once."""

    def __init__(self, context: Array) -> None:
        self.context = context
        self._basis = cache(partial(Term.basis, context=context))

    def of(self, terms: list[Term]) -> csr_array:
        """Give the designs of several terms side by side."""
        starts = np.cumsum([0, *(math.prod(term.shape) for term in terms)])
        numbers, weights = zip(*map(self._basis, terms), strict=True)
        columns = np.hstack([own + start for own, start in zip(numbers, starts, strict=False)])
        return sparse_rows(columns, np.hstack(weights), starts[-1])

    def strangers(self, term: Term) -> Mask:
        """Mark the rows that a term does not know. The weights of the others add up to 1."""
        weights = self._basis(term)[1]
        return weights @ np.ones(weights.shape[1]) == 0


def sparse_rows(columns: Index, values: Array, width: int) -> csr_array:
    """Build a sparse matrix that has the same number of entries in each row."""
    starts = np.arange(0, columns.size + 1, columns.shape[1])
    return csr_array((values.ravel(), columns.ravel(), starts), shape=(len(columns), width))
