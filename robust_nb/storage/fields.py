"""The types of which the schema is made. Each turns values into named arrays, and back.

A field is written for all records at once, such as the limits of all cuts, so the first axis of
an array runs over records and the number of arrays does not grow with the number of rounds.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


class Field(ABC):
    """How one kind of value is stored."""

    @abstractmethod
    def write(self, name: str, values: list[Any]) -> Arrays:
        """Give the arrays that hold one value or more."""

    @abstractmethod
    def read(self, name: str, count: int, arrays: Arrays) -> list[Any]:
        """Undo `write` for `count` values."""


@dataclass(frozen=True)
class Number(Field):
    """One number or truth value."""

    dtype: type

    def write(self, name: str, values: list[Any]) -> Arrays:
        """Give one array."""
        return {name: np.array(values, self.dtype)}

    def read(self, name: str, count: int, arrays: Arrays) -> list[Any]:
        """Give Python's own numbers."""
        return arrays[name].astype(self.dtype).reshape(count).tolist()


@dataclass(frozen=True)
class Numbers(Field):
    """An array of any shape."""

    dtype: type

    def write(self, name: str, values: list[Any]) -> Arrays:
        """Stack arrays of one shape. Lay others end to end, with their shapes beside them."""
        arrays: list[np.ndarray] = [np.asarray(value, self.dtype) for value in values]
        shapes = [array.shape for array in arrays]
        if len(set(shapes)) == 1:
            return {name: np.stack(arrays) if len(arrays) > 1 else arrays[0][None]}
        return {name: np.concatenate(arrays, axis=None), f"{name}_shape": np.array(shapes)}

    def read(self, name: str, count: int, arrays: Arrays) -> list[Any]:
        """Give views of the stored array."""
        stored: np.ndarray = arrays[name].astype(self.dtype, copy=False)
        if f"{name}_shape" not in arrays:
            return [stored[i, ...] for i in range(count)]
        shapes = arrays[f"{name}_shape"].tolist()
        pieces = np.split(stored, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]


@dataclass(frozen=True)
class Converted(Field):
    """A value that is stored as another."""

    stored: Field
    to_stored: Callable[[Any], Any]
    from_stored: Callable[[Any], Any]

    def write(self, name: str, values: list[Any]) -> Arrays:
        """Convert, then write."""
        return self.stored.write(name, [self.to_stored(value) for value in values])

    def read(self, name: str, count: int, arrays: Arrays) -> list[Any]:
        """Read, then convert."""
        return [self.from_stored(value) for value in self.stored.read(name, count, arrays)]


REAL, WHOLE, TRUTH = Number(np.float64), Number(np.int64), Number(np.bool_)
REALS, WHOLES, TRUTHS = Numbers(np.float64), Numbers(np.int64), Numbers(np.bool_)
# As bytes, since HDF5's own strings cannot hold every character of a user's text.
TEXT = Converted(
    Numbers(np.uint8),
    lambda text: np.frombuffer(text.encode(errors="surrogatepass"), np.uint8),
    lambda stored: stored.tobytes().decode(errors="surrogatepass"),
)


@dataclass(frozen=True)
class Many(Field):
    """A tuple. If all are empty nothing is stored, so a file from before the field still loads."""

    item: Field

    def write(self, name: str, values: list[Any]) -> Arrays:
        """Give the items of all tuples as one run, and the length of each tuple."""
        items = [item for value in values for item in value]
        if not items:
            return {}
        counts = WHOLE.write(f"{name}_count", [len(value) for value in values])
        return counts | self.item.write(name, items)

    def read(self, name: str, count: int, arrays: Arrays) -> list[Any]:
        """Cut the run into tuples."""
        if f"{name}_count" not in arrays:
            return [()] * count
        counts = WHOLE.read(f"{name}_count", count, arrays)
        items = iter(self.item.read(name, sum(counts), arrays))
        return [tuple(islice(items, length)) for length in counts]


def optional(field: Field) -> Field:
    """Allow None, by storing a tuple of no value or one."""
    return Converted(
        Many(field),
        lambda value: () if value is None else (value,),
        lambda stored: stored[0] if stored else None,
    )


def added(field: Field, default: Any) -> Field:
    """Store the value, but read `default` from a file that is older than the field."""
    return Converted(
        Many(field), lambda value: (value,), lambda stored: stored[0] if stored else default
    )


class Record(Field):
    """Named fields, from which `build` makes an object.

    Each keyword is a stored name. Its value is the field, or a pair of the object's attribute and
    the field where the two names differ.
    """

    def __init__(self, build: type, /, **fields: Field | tuple[str, Field]) -> None:
        self.build = build
        self.fields = {
            key: entry if isinstance(entry, tuple) else (key, entry)
            for key, entry in fields.items()
        }

    def write(self, name: str, values: list[Any]) -> Arrays:
        """Write each field under ``name.key``."""
        arrays: Arrays = {}
        for key, (attribute, field) in self.fields.items():
            arrays |= field.write(f"{name}.{key}", [getattr(v, attribute) for v in values])
        return arrays

    def read(self, name: str, count: int, arrays: Arrays) -> list[Any]:
        """Build the objects."""
        columns = {
            attribute: field.read(f"{name}.{key}", count, arrays)
            for key, (attribute, field) in self.fields.items()
        }
        return [self.build(**{a: column[i] for a, column in columns.items()}) for i in range(count)]


class OneOf(Field):
    """A record of one of several kinds. Each keyword is the stored name of a kind."""

    def __init__(self, **kinds: Record) -> None:
        self.kinds = kinds

    def write(self, name: str, values: list[Any]) -> Arrays:
        """Write each value's kind, and the values of each kind under ``name.kind``."""
        by_class = {record.build: kind for kind, record in self.kinds.items()}
        kinds = [by_class[type(value)] for value in values]
        arrays = TEXT.write(f"{name}.kind", kinds)
        for kind in dict.fromkeys(kinds):
            alike = [value for value, own in zip(values, kinds, strict=True) if own == kind]
            arrays |= self.kinds[kind].write(f"{name}.{kind}", alike)
        return arrays

    def read(self, name: str, count: int, arrays: Arrays) -> list[Any]:
        """Read each kind, and put the values back in their order."""
        kinds = TEXT.read(f"{name}.kind", count, arrays)
        alike = {
            kind: iter(self.kinds[kind].read(f"{name}.{kind}", kinds.count(kind), arrays))
            for kind in set(kinds)
        }
        return [next(alike[kind]) for kind in kinds]
