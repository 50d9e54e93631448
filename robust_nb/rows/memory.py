"""Rows of a NumPy array."""

from collections.abc import Mapping
from typing import Any

from robust_nb._types import Array, Index
from robust_nb.rows.base import Part, Rows, Work, prepare, scan_blocks


class MemoryRows(Rows):
    """Rows held in this process."""

    def scan(self, work: Work, *vectors: Any) -> Part:
        """Read the blocks in order."""
        return scan_blocks(self.matrix, self.steps, work, *vectors)

    def defer(self, work: Work) -> Mapping[str, Any]:
        """Compute at once."""
        return self.scan(work).each

    def take(self, positions: Index) -> Array:
        """Copy the rows."""
        return prepare(self.matrix[positions], self.steps)
