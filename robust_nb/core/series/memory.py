"""Reading a table as one series for each level, to learn their habits and find their episodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mistakes.measure import cut_log_odds
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.core.series.episodes import NO_EPISODES, Episodes, Kind
from robust_nb.core.series.habits import LEAST_READINGS, Habits, Series
from robust_nb.core.series.peers import medians
from robust_nb.rows import Rows

# A series is searched in pieces of this many cells, or else of this many rows.
PIECE_CELLS, PIECE_ROWS = 2_000_000, 500
# Habits are learnt from at most this many rows, in this many stretches spread over the series.
LEARNT_ROWS, STRETCHES = 20_000, 4
# A baseline fits some of a series' wandering as cycles, differently in each feature. Its view is
# taken only if that leaves steps under this share of those in the data's units.
CLEARLY = 0.9
# Levelled values are cut off here, which keeps their squares finite.
FARTHEST = 1e12


@dataclass(frozen=True, eq=False)
class Timeline:
    """A table with the context of its rows, of which only the `free` ones are read.

    `columns` are those of the context that place a row: the time, and then the levels.
    """

    rows: Rows
    context: Array
    columns: Index
    free: Mask | bool = True

    def levels(self) -> dict[tuple[float, ...], Index]:
        """Give the rows of each level in order of time."""
        places = self.context[:, self.columns]
        known = np.flatnonzero(~np.isnan(places).any(axis=1) & self.free)
        known = known[np.lexsort(places[known].T)]
        starts = np.flatnonzero(np.diff(places[known, 1:], axis=0).any(axis=1)) + 1
        return {tuple(places[own[0], 1:]): own for own in np.split(known, starts) if len(own)}

    def pieces(self, own: Index, height: int) -> list[Index]:
        """Cut a level's rows into even pieces of about some height, never within one time."""
        times, count = self.context[own, self.columns[0]], -(-len(own) // height)
        cuts = np.searchsorted(times, times[np.arange(1, count) * len(own) // count])
        return [piece for piece in np.split(own, cuts) if len(piece)]

    @property
    def height(self) -> int:
        """The rows in a piece."""
        return max(PIECE_CELLS // self.rows.shape[1], PIECE_ROWS)

    def read(self, preparation: Preparation, pieces: Sequence[Index]) -> Iterator["_Piece"]:
        """Read pieces, several at a time if they are small."""
        batches = np.cumsum([len(piece) for piece in pieces], dtype=np.intp) // self.height
        for batch in np.unique(batches):
            own = [pieces[i] for i in np.flatnonzero(batches == batch).tolist()]
            positions = np.sort(np.concatenate(own))
            block = self.rows.take(positions)
            for piece in own:
                rows = block[np.searchsorted(positions, piece)]
                yield _Piece(preparation, rows, self.context[piece], self.columns)


class _Piece:
    """Some rows of one level in order of time, and the series that they make.

    There are two views of it. The first is in the data's units. The second is on each feature's
    own scale, less its cycles and its other context, but not its trend, which may follow a fault.
    """

    def __init__(
        self, preparation: Preparation, block: Array, context: Array, columns: Index
    ) -> None:
        self.preparation, self.context, self.columns = preparation, context, columns
        transforms = preparation.transforms
        values = preparation.codes.blank(preparation.select(preparation.declared.blank(block)))
        self.values = transforms.unroll(np.where(np.isinf(values), np.nan, values))
        self.centre, self.unit = np.zeros(values.shape), preparation.working.scale
        if baseline := preparation.baseline:
            self.centre, self.unit = baseline.without_trend(context, columns[0]), baseline.unit
        self.sizes = preparation.composition.sizes(self.values) if preparation.composition else None
        self.readings = preparation.levelled(preparation.heaps.blank(self.values), self.sizes)
        # An angle jumps where it wraps around, so it can only be stuck.
        self.readings = np.where(transforms.turn > 0, np.nan, self.readings)
        with np.errstate(over="ignore"):
            levelled = (transforms(self.readings) - self.centre) / self.unit
            plain = self.readings / preparation.linear.scale
        self.views = plain.clip(-FARTHEST, FARTHEST), levelled.clip(-FARTHEST, FARTHEST)
        self.times, self.moment = np.unique(context[:, columns[0]], return_inverse=True)

    def series(self, view: int, without: Episodes = NO_EPISODES) -> Series:
        """Give one reading for each time: the median, where a time is repeated."""
        gaps = without.cells(self.values, self.preparation.used, self.context)
        both = [np.where(gaps, np.nan, cells) for cells in (self.values, self.views[view])]
        if len(self.times) < len(self.moment):
            both = [pd.DataFrame(cells).groupby(self.moment).median().to_numpy() for cells in both]
        return Series(self.times, *map(np.asfortranarray, both))

    def learn(self, without: Episodes) -> "Level":
        """Learn the habits in both views, and give each feature the view that predicts it best."""
        both = [self.series(view, without) for view in range(2)]
        habits = tuple(map(Habits.of, both))
        plain, levelled = map(Habits.roughness, habits, both)
        transforms = self.preparation.transforms
        with np.errstate(all="ignore"):
            slopes = medians(np.hypot(self.readings - transforms.origin, transforms.width))
            levelled *= self.unit * np.where(transforms.width > 0, slopes, 1)
            better = levelled < CLEARLY * plain * self.preparation.linear.scale
        return Level(habits, better.astype(np.intp))

    def episodes(self, level: "Level") -> Iterator[dict[str, np.ndarray]]:
        """Give the cells of each episode, under the names that `Episodes` has for them."""
        for view in np.unique(level.view).tolist():
            yield from self._episodes(level.habits[view], view, level.view == view)

    def _episodes(self, habits: Habits, view: int, wanted: Mask) -> Iterator[dict[str, np.ndarray]]:
        series, preparation, taken = self.series(view), self.preparation, np.isnan(self.values)
        for j, stretch, mended, error in habits.search(series, wanted & ~preparation.trusted):
            rows = np.arange(*np.searchsorted(self.moment, [stretch.start, stretch.stop]))
            at = self.moment[rows] - stretch.start
            own, expected = self.views[view][rows, j], mended[at]
            if stretch.kind == Kind.SHIFT:
                expected, wrong = own - stretch.size, ~np.isnan(own)
            elif stretch.kind == Kind.STUCK:
                wrong = self.values[rows, j] == series.written[stretch.start, j]
            else:
                wrong = (own - expected) / stretch.size > 0.5
            wrong &= ~taken[rows, j]
            if not wrong.any():
                continue
            rows, own, expected, error = rows[wrong], own[wrong], expected[wrong], error[at][wrong]
            taken[rows, j] = True
            yield {
                "places": self.context[rows][:, self.columns],
                "feature": np.full(len(rows), preparation.used[j]),
                "kind": np.full(len(rows), stretch.kind, np.intp),
                "observed": self.values[rows, j],
                "expected": self._restored(view, rows, j, expected),
                "deviation": (own - expected) / np.maximum(error, 1e-12),
                "log_odds": cut_log_odds(np.full(len(rows), stretch.strength)),
            }

    def _restored(self, view: int, rows: Index, j: int, values: Array) -> Array:
        """Take some values of a feature from a view to the data's units."""
        transforms = self.preparation.transforms
        if transforms.turn[j]:
            return np.full(len(rows), np.nan)
        if view:
            bent = self.centre[rows]
            bent[:, j] += self.unit[j] * values
            values = transforms.restore(bent)[:, j]
        else:
            values = values * self.preparation.linear.scale[j]
        return values if self.sizes is None else values * self.sizes[rows, j]


@dataclass(frozen=True, eq=False)
class Level:
    """One level's `habits` in each view of its series, and the `view` that judges each feature."""

    habits: tuple[Habits, ...]
    view: Index


@dataclass(frozen=True, eq=False)
class Memory:
    """What is usual in the `levels` with enough readings, whose labels are the rows of `keys`."""

    columns: Index
    keys: Array
    levels: tuple[Level, ...]

    @classmethod
    def of(cls, timeline: Timeline, preparation: Preparation, known: Episodes) -> Self:
        """Learn from all but the cells of `known` episodes."""
        height, chosen = min(timeline.height, LEARNT_ROWS), {}
        for key, own in timeline.levels().items():
            if len(own) > height:
                pieces = timeline.pieces(own, height // STRETCHES)
                picks = np.unique(np.linspace(0, len(pieces) - 1, STRETCHES).astype(np.intp))
                own = np.concatenate([pieces[i] for i in picks])
            if len(np.unique(timeline.context[own, timeline.columns[0]])) >= LEAST_READINGS:
                chosen[key] = own
        read = timeline.read(preparation, list(chosen.values()))
        levels = tuple(piece.learn(known) for piece in read)
        keys = np.array(list(chosen)).reshape(len(chosen), len(timeline.columns) - 1)
        return cls(timeline.columns, keys, levels)

    def search(self, timeline: Timeline, preparation: Preparation) -> Episodes:
        """Find the episodes of the levels that are known."""
        known = dict(zip(map(tuple, self.keys), self.levels, strict=True))
        jobs = [
            (known[key], piece)
            for key, own in timeline.levels().items()
            if key in known
            for piece in timeline.pieces(own, timeline.height)
        ]
        read = timeline.read(preparation, [piece for _, piece in jobs])
        found = [
            cells
            for (level, _), piece in zip(jobs, read, strict=True)
            for cells in piece.episodes(level)
        ]
        if not found:
            return NO_EPISODES
        found.sort(key=lambda cells: (*cells["places"][0], cells["feature"][0]))
        for i, cells in enumerate(found):
            cells["episode"] = np.full(len(cells["kind"]), i)
        joined = {name: np.concatenate([cells[name] for cells in found]) for name in found[0]}
        order = np.lexsort((joined["observed"], joined["episode"], joined["places"][:, 0]))
        fields = {name: values[order] for name, values in joined.items()}
        return Episodes(self.columns, **fields, limit=1.0)
