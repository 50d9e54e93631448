"""What is usual along one series, and the search for the stretches that are far from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.series.episodes import Stretch
from robust_nb.core.series.peers import Peers, spread_of
from robust_nb.core.series.shifts import LENGTHS, jump, kinks, shift_habits, shifts, usual_jump
from robust_nb.core.series.spikes import spike_habits, spikes
from robust_nb.core.series.stuck import stuck_habits, stuck_runs

# Fewer readings do not show what is usual.
LEAST_READINGS = 40
# A series has memory if its steps are smaller than this share of those of independent readings:
# each then correlates with the last by over a half. Without memory the row's odds judge a peak.
MEMORY = 0.5**0.5
# Of features that seem shifted together, those within this share of the strongest are its rivals.
RIVAL = 0.7
# A series itself jumps at an edge if it moves by this many of its usual steps, and peers that move
# by the second figure share in the change.
OWN_JUMP, SHARED_JUMP = 2.5, 4.5
# Each round takes off the clearest shifts, which may have hidden others.
ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Series:
    """The readings of one level, with one row for each of the increasing `times`.

    `written` is in the data's units. `levelled` is the view of them in which they are compared,
    with NaN also for a value on a heap.
    """

    times: Array
    written: Array
    levelled: Array


@dataclass(frozen=True, eq=False)
class Habits:
    """What each feature of a series usually does. Arrays have a row for each.

    Attributes
    ----------
    interval : float
        The usual time between readings.
    runs : ndarray
        From `stuck_habits`.
    peaks : ndarray, shape (d, 2, 2)
        From `spike_habits`: of the feature itself, and of what its peers leave.
    swings : ndarray
        From `shift_habits`, of what its peers leave.
    """

    interval: float
    peers: Peers
    runs: Array
    peaks: Array
    swings: Array

    @classmethod
    def of(cls, series: Series) -> Self:
        """Learn them."""
        times, width = series.times, series.written.shape[1]
        interval, peers = float(np.median(np.diff(times))), Peers.of(series.levelled)
        runs, peaks = np.full((width, 5), np.inf), np.full((width, 2, 2), np.inf)
        swings = np.zeros((width, len(LENGTHS)))
        for j, (written, own) in enumerate(zip(series.written.T, series.levelled.T, strict=True)):
            if len(seen := _seen(written)) >= LEAST_READINGS:
                runs[j] = stuck_habits(written[seen])
            if len(seen := _seen(own)) < LEAST_READINGS:
                continue
            # Where most readings repeat the last, any change at all is the gauge's own step.
            moved = np.diff(written[seen]) != 0
            grain = np.median(np.abs(np.diff(own[seen]))[moved]) if 0 < moved.mean() < 0.5 else 0.0
            step, limit = spike_habits(times[seen], own[seen], interval, grain)
            spread = np.quantile(np.abs(own[seen] - peers.centre[j]), 0.8) / 1.2816
            peaks[j, 0] = step, limit if moved.any() and step < MEMORY * 2**0.5 * spread else np.inf
            left = own - peers.predict(series.levelled, j)
            if len(peers.followed(j)) and len(seen := _seen(left)) >= LEAST_READINGS:
                # What an exact relation leaves is rounding error.
                grain = max(grain, 1e-3 * spread)
                centre, swings[j] = shift_habits(left[seen], grain)
                peers.offset[j] += centre
                if np.isfinite(peaks[j, 0, 1]):
                    peaks[j, 1] = spike_habits(times[seen], left[seen], interval, grain)
        return cls(interval, peers, runs, peaks, swings)

    def roughness(self, series: Series) -> Array:
        """Give the mean step, its few largest apart, in what the peers leave of each feature."""
        found = np.full(len(self.runs), np.inf)
        for j, own in enumerate(series.levelled.T):
            left = own - self.peers.predict(series.levelled, j)
            if len(steps := np.abs(np.diff(left[_seen(left)]))):
                found[j] = np.minimum(steps, np.quantile(steps, 0.98)).mean()
        return found

    def search(self, series: Series, wanted: Mask) -> list[tuple[int, Stretch, Array, Array]]:
        """Find the episodes of the `wanted` features.

        Each comes with its feature, its levelled values without the mistake, and their error.
        """
        mended, found = series.levelled.copy(order="F"), list[tuple[int, Stretch]]()
        # The mistakes of their peers must be out of the way.
        peers = self.peers.columns[wanted][self.peers.weights[wanted] != 0]
        features = np.union1d(np.flatnonzero(wanted), peers).tolist()
        for j in features:
            if len(seen := _seen(series.written[:, j])):
                found += _placed(j, seen, stuck_runs(series.written[seen, j], *self.runs[j]))
        for j, run in found:
            mended[run.start : run.stop, j] = np.nan
        peaks = [each for j in features for each in self._spikes(series.times, mended, j)]
        for j, peak in (peaks := _unshared(peaks, len(wanted))):
            mended[peak.start : peak.stop, j] = np.nan
        found += peaks + self._shifts(mended, features)
        found = [(j, each) for j, each in found if wanted[j]]
        filled = {j: self._filled(series.times, mended, j) for j in {j for j, _ in found}}
        spans = [(j, each, slice(each.start, each.stop)) for j, each in found]
        return [(j, each, filled[j][0][span], filled[j][1][span]) for j, each, span in spans]

    def _spikes(self, times: Array, values: Array, j: int) -> Iterator[tuple[int, Stretch]]:
        """Find the peaks that show both in a feature and in what its peers leave of it."""
        if np.isinf(self.peaks[j, 0, 1]):
            return
        views = values[:, j], values[:, j] - self.peers.predict(values, j)
        taken = np.zeros(len(times), dtype=bool)
        for view, other, habit in zip(views, views[::-1], self.peaks[j], strict=True):
            if np.isinf(habit[1]):
                continue
            seen = _seen(view)
            for peak in spikes(times[seen], view[seen], self.interval, *habit):
                inside, sides = seen[peak.start : peak.stop], seen[[peak.start - 1, peak.stop]]
                size = other[inside].mean() - other[sides].mean()
                own = peak.size if view is views[0] else size
                shows = not size / peak.size < 0.5 and abs(own) > OWN_JUMP * self.peaks[j, 0, 0]
                if shows and not taken[inside].any():
                    taken[inside] = True
                    yield from _placed(j, seen, iter([peak]))

    def _shifts(self, values: Array, features: list[int]) -> list[tuple[int, Stretch]]:
        """Find the shifts, and take them off the `values`."""
        found = list[tuple[int, Stretch]]()
        for _ in range(ROUNDS):
            offered = list[tuple[int, Stretch]]()
            for j in (j for j in features if self.swings[j, 0]):
                left = values[:, j] - self.peers.predict(values, j)
                seen = _seen(left)
                offered += _placed(j, seen, shifts(left[seen], self.swings[j]))
            offered = [a for a in offered if not any(a[0] == b[0] and _meet(a, b) for b in found)]
            offered.sort(key=lambda each: -self._clarity(each) * _length(each) ** 0.5)
            count = len(found)
            while offered:
                linked = [a for a in offered if self._linked(a, offered[0])]
                offered = [a for a in offered if a not in linked]
                if culprit := self._culprit(values, linked):
                    found.append(culprit)
            for j, shift in found[count:]:
                values[shift.start : shift.stop, j] -= shift.size
            if len(found) == count:
                break
        return found

    def _clarity(self, each: tuple[int, Stretch]) -> float:
        return float(abs(each[1].size) / self.swings[each[0], 0])

    def _linked(self, a: tuple[int, Stretch], b: tuple[int, Stretch]) -> bool:
        """Say whether one mistake could account for both shifts."""
        mine, theirs = ({j, *self.peers.followed(j).tolist()} for j in (a[0], b[0]))
        return _meet(a, b) and bool(mine & theirs)

    def _culprit(
        self, values: Array, linked: list[tuple[int, Stretch]]
    ) -> tuple[int, Stretch] | None:
        """Choose the feature that moved, or None if the others did too or none can be told."""
        first = linked[0]
        rivals = {
            each[0]: each
            for each in reversed(linked)
            if self._clarity(each) >= RIVAL * self._clarity(first)
            and _length(each) >= RIVAL * _length(first)
        }
        moves = {
            j: _moves(values[:, j], each[1], True) * np.sign(each[1].size)
            for j, each in rivals.items()
        }
        j, *others = sorted(moves, key=lambda j: -moves[j])
        if others and moves[j] < max(OWN_JUMP, 2 * moves[others[0]]):
            return None
        shared = abs(_moves(self.peers.predict(values, j), rivals[j][1], False)) > SHARED_JUMP
        return None if shared else rivals[j]

    def _filled(self, times: Array, values: Array, j: int) -> tuple[Array, Array]:
        """Fill a feature's gaps from its peers and its neighbours in time, and give the error."""
        predicted = self.peers.predict(values, j)
        if len(seen := _seen(predicted)):
            predicted = np.interp(times, times[seen], predicted[seen])
        left = values[:, j] - predicted
        if len(seen := _seen(left)) < 2:
            return np.where(np.isnan(values[:, j]), predicted, values[:, j]), np.full(
                len(left), np.nan
            )
        # What the peers leave is taken to fade at one rate, which its steps give away.
        spread = max(spread_of(left), 1e-12)
        memory = np.clip(1 - (spread_of(np.diff(left[seen])) / spread) ** 2 / 2, 1e-9, 1 - 1e-6)
        after = np.searchsorted(times[seen], times)
        sides = seen[np.clip([after - 1, after], 0, len(seen) - 1)]
        a, b = memory ** (np.abs(times[sides] - times) / self.interval)
        a, b = a * (after > 0), b * (after < len(seen))
        rest = np.maximum(1 - (a * b) ** 2, 1e-12)
        bridge = (a * (1 - b**2) * left[sides[0]] + b * (1 - a**2) * left[sides[1]]) / rest
        error = spread * np.sqrt((1 - a**2) * (1 - b**2) / rest)
        gap = np.isnan(values[:, j])
        return np.where(gap, predicted + bridge, values[:, j]), np.where(gap, error, spread)


def _seen(values: Array) -> Index:
    return np.flatnonzero(~np.isnan(values))


def _placed(j: int, seen: Index, found: Iterator[Stretch]) -> list[tuple[int, Stretch]]:
    """Restate stretches of the readings that were `seen` among all times."""
    return [(j, replace(s, start=seen[s.start], stop=seen[s.stop - 1] + 1)) for s in found]


def _length(each: tuple[int, Stretch]) -> int:
    return each[1].stop - each[1].start


def _meet(a: tuple[int, Stretch], b: tuple[int, Stretch]) -> bool:
    return a[1].start < b[1].stop and b[1].start < a[1].stop


def _unshared(peaks: list[tuple[int, Stretch]], width: int) -> list[tuple[int, Stretch]]:
    """Leave out the peaks that most features share, which are events or wrong rows."""
    counts = np.bincount([peak.start for _, peak in peaks]) if peaks else np.empty(0)
    return [each for each in peaks if counts[each[1].start] <= max(width / 2, 1)]


def _moves(values: Array, shift: Stretch, at_once: bool) -> float:
    """Give how far a series moves into a stretch and back, in its usual steps.

    Those that it makes `at_once` are the clearer, if the edges are rightly placed.
    """
    seen = _seen(values)
    start, stop = np.searchsorted(seen, [shift.start, shift.stop])
    edges = [(at, sign) for at, sign in ((start, 1), (stop, -1)) if 0 < at < len(seen)]
    if at_once and edges:
        sharp = kinks(values[seen])
        total = sum(sign * sharp[at] for at, sign in edges)
        return float(total / max(spread_of(sharp) * len(edges) ** 0.5, 1e-300))
    total = sum(sign * jump(values[seen], at, 2) for at, sign in edges)
    return total / max(usual_jump(values[seen], 2) * len(edges) ** 0.5, 1e-300)
