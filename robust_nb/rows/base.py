"""The interface through which every algorithm reads data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from robust_nb._types import Array, Index

# 4 MB of float64: a block and its few temporaries stay in the last-level cache.
BLOCK_CELLS = 2**19
# Below this height a product with a wide table's axes costs more in memory traffic than arithmetic.
MIN_BLOCK_ROWS = 8
# Narrow tables gain nothing from more, and smaller temporaries are reused without page faults.
MAX_BLOCK_ROWS = 4096


@dataclass
class Part:
    """What some consecutive rows yield in a pass.

    Attributes
    ----------
    each : dict of ndarray
        Arrays with one entry a row, or a selected row. They are concatenated in row order.
    total : dict
        Summaries that are merged with ``+``, such as counts or `Moments`.
    """

    each: dict[str, Any] = field(default_factory=dict)
    total: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def join(cls, parts: Iterable["Part"]) -> "Part":
        """Merge parts in row order, holding one running total at a time."""
        each: dict[str, list[Any]] = {}
        total: dict[Any, Any] = {}
        for part in parts:
            for name, values in part.each.items():
                each.setdefault(name, []).append(values)
            for key, value in part.total.items():
                total[key] = total[key] + value if key in total else value
        return cls({name: np.concatenate(values) for name, values in each.items()}, total)


Work = Callable[..., Part]
Step = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Rows(ABC):
    """A matrix that is read in blocks of whole rows.

    Blocks are float64, and may be views of the user's data: never write to them.
    """

    matrix: Any
    steps: tuple[Step, ...] = ()
    width: int | None = None

    @property
    def in_memory(self) -> bool:
        """Whether `take` costs next to nothing, rather than a read."""
        return isinstance(self.matrix, np.ndarray)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns, after any `map`."""
        return self.matrix.shape[0], self.matrix.shape[1] if self.width is None else self.width

    def map(self, step: Step, width: int | None = None) -> Self:
        """Pass each block through `step` whenever it is read. `width` is the new column count."""
        return replace(self, steps=(*self.steps, step), width=width or self.width)

    @abstractmethod
    def scan(self, work: Work, *vectors: Any) -> Part:
        """Read the data once, calling ``work(block, *slices of the per-row vectors)``."""

    @abstractmethod
    def defer(self, work: Work, *vectors: Any) -> Mapping[str, Any]:
        """Give ``scan(work, *vectors).each`` in the data's own array type, lazy if the data is.

        `work` must give one entry for every row, and must accept a block with no rows.
        """

    @abstractmethod
    def take(self, positions: Index) -> Array:
        """Bring the rows at some increasing positions into memory."""


def prepare(block: Any, steps: tuple[Step, ...]) -> Array:
    """Turn stored rows into the block that the algorithms see."""
    block = np.asarray(block, dtype=np.float64)
    for step in steps:
        block = step(block)
    return block


def block_height(width: int) -> int:
    """Give the rows in a block of this many columns."""
    return min(max(BLOCK_CELLS // max(width, 1), MIN_BLOCK_ROWS), MAX_BLOCK_ROWS)


def scan_blocks(matrix: Any, steps: tuple[Step, ...], work: Work, *vectors: Any) -> Part:
    """Run `work` over an in-memory matrix, a block at a time."""
    height = block_height(matrix.shape[1])

    def parts() -> Iterator[Part]:
        for start in range(0, max(len(matrix), 1), height):
            span = slice(start, start + height)
            yield work(prepare(matrix[span], steps), *(vector[span] for vector in vectors))

    return Part.join(parts())
