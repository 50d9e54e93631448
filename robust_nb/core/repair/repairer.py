"""From a judge's verdicts on cells to the changes that an owner could accept."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.declared import as_single
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.core.repair.absences import Absences
from robust_nb.core.repair.apart import Apart
from robust_nb.core.repair.domains import Domains
from robust_nb.core.repair.identifiers import find_identifiers

# With more columns of few levels than this, they are the measurements and not the labels.
MOST_LABELS = 200


class Verdicts(Protocol):
    """All that a repair takes from the judge of cells. Each array has the shape of the rows."""

    @property
    def flagged(self) -> Mask:
        """The bad cells."""

    @property
    def expected(self) -> Array:
        """What each cell's row predicts for it."""

    @property
    def undone(self) -> Array:
        """A flagged cell's value without the named mistake that accounts for it, or NaN."""

    @property
    def converted(self) -> Mask:
        """Where that value comes from another unit, and so may be rounded."""

    @property
    def in_episode(self) -> Mask:
        """The flagged cells against which their series is the evidence, and not their row."""


@dataclass(frozen=True, eq=False)
class Changes:
    """The `changed` cells of some rows, their `new` values, and which of those are `undone`."""

    changed: Mask
    new: Array
    undone: Mask


@dataclass(frozen=True, eq=False)
class Repairer:
    """What a table's columns can hold, and which of its cells must stay as they are.

    `labelling` lists the features whose levels label the rows, after any labels from outside.
    """

    preparation: Preparation
    domains: Domains
    identifiers: Mask
    apart: Apart
    labelling: Index
    absences: Absences

    @classmethod
    def of(
        cls,
        preparation: Preparation,
        sample: Array,
        flagged: Mask,
        undone: Array,
        units: Index,
        kept: Mask,
        group: Index,
        labels: Array,
        names: Callable[[Index], list[str]],
    ) -> Self:
        """Learn from rows of the user's matrix, and the verdicts on their cells and on them.

        `units` and `group` are as for `Apart.of`, and `labels` codes each row's levels as numbers.
        """
        holes = preparation.no_reading(sample) | ~np.isfinite(sample)
        readings = np.where(holes, np.nan, sample)
        doubted = preparation.doubted(sample)
        sound = np.where(flagged | doubted | ~kept[:, None], np.nan, readings)
        domains = Domains.of(sound, preparation.declared.ranges)
        suspect, mapped = flagged & ~holes & ~doubted, np.zeros_like(flagged)
        mapped[suspect] = ~np.isnan(domains.exactly(undone, units >= 0, suspect))
        labelling = np.array(list(domains.levels) * (len(domains.levels) <= MOST_LABELS), np.intp)
        return cls(
            preparation,
            domains,
            find_identifiers(readings, names),
            Apart.of(readings, suspect, mapped, units, group, domains),
            labelling,
            Absences.of(np.c_[labels, readings[:, labelling]], holes),
        )

    @property
    def may_blank(self) -> bool:
        """Whether some cell with no reading may get no value either."""
        return bool(len(self.absences) or np.isnan(self.domains.low).any())

    def changes(
        self, block: Array, cells: Verdicts, labels: Array, fill: str, missing: bool
    ) -> Changes:
        """Decide on rows of the user's matrix. `fill` and `missing` are those of `repair`."""
        unread = cells.flagged & (self.preparation.no_reading(block) | np.isinf(block))
        wrong = self._wrong_readings(block, cells, cells.flagged & ~unread)
        wrong |= cells.in_episode & ~self._fixed
        new, undone = np.full(block.shape, np.nan), np.zeros(block.shape, dtype=bool)
        if fill == "nan":
            return Changes(wrong | unread, new, undone)
        holes = (unread | (np.isnan(block) & missing)) & ~self._fixed
        absent = self.absences.cells(np.c_[labels, block[:, self.labelling]], block.shape[1])
        filled = wrong | (holes & ~absent)
        new[filled] = self.domains.nearest(cells.expected[filled], np.nonzero(filled)[1])
        if (ruled_out := self.preparation.no_reading(new)).any():
            new[ruled_out] = self.domains.beside(new[ruled_out], np.nonzero(ruled_out)[1])
        if fill == "auto" and wrong.any():
            exact = np.full(block.shape, np.nan)
            exact[wrong] = self.domains.exactly(cells.undone, cells.converted, wrong)
            undone = ~(np.isnan(exact) | self.preparation.no_reading(exact))
            new[undone] = exact[undone]
        same = (new == block) | (as_single(new) == block) | (np.isnan(new) & np.isnan(block))
        return Changes((wrong & ~np.isnan(new) & ~same) | (holes & (unread | ~same)), new, undone)

    @property
    def _fixed(self) -> Mask:
        fixed = self.identifiers.copy()
        fixed[self.preparation.declared.trusted] = True
        return fixed

    def _wrong_readings(self, block: Array, cells: Verdicts, flagged: Mask) -> Mask:
        """Give those of the flagged readings against which the evidence is enough to act."""
        preparation, columns = self.preparation, np.arange(block.shape[1])
        wrong = flagged & ~self._fixed & ~preparation.doubted(block)
        if not wrong.any():
            return wrong
        possible = self.domains.within_reach(block, columns)
        # An impossible cell that was not flagged has predicted the others, and misled the judge.
        misleading = ~(possible | cells.flagged | np.isnan(block) | preparation.heaped(block))
        misled = (misleading & ~self._fixed & ~np.isnan(self.domains.low)).any(axis=1)
        # So has whatever predicts an impossible value for a possible one.
        wrong &= ~possible | self.domains.within_reach(cells.expected, columns)
        return wrong & ~(misled | self.apart.rows(block, flagged))[:, None]
