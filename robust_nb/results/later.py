"""Parts of a result that are worked out when they are first read.

The work holds its own copy of the rows that it needs, so editing the data cannot change its answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Generic, TypeVar

T = TypeVar("T")

# Work waits only if it holds at most this many cells (8 MB), or this share of the table's.
FEW_CELLS, SMALL_SHARE = 1_000_000, 0.25


@dataclass(frozen=True)
class Pending(Generic[T]):
    """Work that has not been done."""

    work: Callable[[], T]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the answer, so that the rows behind it stay here."""
        return itemgetter(0), ([self.work()],)


def put_off(work: Callable[[], T], held: int, cells: int) -> T | Pending[T]:
    """Do some work now if it would have `held` too many of a table's `cells` meanwhile."""
    return Pending(work) if held <= max(FEW_CELLS, SMALL_SHARE * cells) else work()


class Later(Generic[T]):
    """A dataclass field that accepts `Pending` work in place of its value."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, value: T | Pending[T]) -> None:
        vars(instance)[self._name] = value

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            # This tells `dataclass` that the field has no default.
            raise AttributeError(self._name)
        value = vars(instance)[self._name]
        if isinstance(value, Pending):
            value = vars(instance)[self._name] = value.work()
        return value
