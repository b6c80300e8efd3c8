"""What an Engine remembers of its last rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._rows import Positions, Rows


@dataclass
class Recent:
    """The rows that wait, and those at the time of the last that ran, by their numbers.

    A new input is checked against their hashes, and results that come late get their labels.
    """

    times: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    numbers: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    labels: Any = None
    """An index of pandas, if they are wanted and all these rows had one."""

    @property
    def latest(self) -> int | None:
        return int(self.times.max()) if len(self.times) else None

    def add(self, feed: Sequence[Rows], index: Any, waiting: int) -> "Recent":
        """With the rows that were taken. `index` is that of the only table, or None."""
        taken = [_last_rows(rows, waiting) for rows in feed]
        parts = list(zip(feed, taken, strict=True))
        times = np.concatenate([self.times, *(rows.ticks(at) for rows, at in parts)])
        hashes = np.concatenate([self.hashes, *(rows.hashes(at) for rows, at in parts)])
        numbers = np.concatenate([self.numbers, *(at + rows.first for rows, at in parts)])
        labels = self._and_labels(None if index is None else index.take(taken[0]))
        kept = _last_times(times, waiting)
        labels = None if labels is None else labels.take(kept)
        return Recent(times[kept], hashes[kept], numbers[kept], labels)

    def labels_of(self, numbers: NDArray[np.int64], index: Any, first: int) -> Any:
        """Of these rows, or of a table with that index, whose numbers are from `first`."""
        if index is None:
            index = None if self.labels is None else self.labels[:0]
        labels = self._and_labels(index)
        if labels is None:
            return None
        places = np.searchsorted(self.numbers, numbers) + np.maximum(numbers - first, 0)
        return labels.take(places)

    def _and_labels(self, index: Any) -> Any:
        if index is None or len(self.times) == 0:
            return index
        if self.labels is None or len(index) == 0:
            return self.labels
        return self.labels.append(index)

    def repeats(self, rows: Rows) -> Positions:
        """Those that equal one of these. Each of these accounts for one row."""
        if (latest := self.latest) is None:
            return np.empty(0, np.int64)
        positions = rows.positions
        ticks = rows.ticks(positions)
        suspects = positions[(ticks >= self.times.min()) & (ticks <= latest)]
        hashes = rows.hashes(suspects)
        is_known = np.isin(hashes, self.hashes)
        unmatched, found = Counter(self.hashes.tolist()), []
        for position, known in zip(suspects[is_known], hashes[is_known].tolist(), strict=True):
            if unmatched[known] > 0:
                unmatched[known] -= 1
                found.append(position)
        return np.array(found, np.int64)


def _last_rows(rows: Rows, waiting: int) -> Positions:
    if rows.times is not None and not rows.skipped:
        return _last_times(rows.times, waiting)
    taken = np.delete(
        np.arange(rows.size), np.concatenate([[], *rows.skipped.values()]).astype(int)
    )
    return taken[_last_times(rows.ticks(taken), waiting)]


def _last_times(times: NDArray[np.int64], waiting: int) -> Positions:
    """Rows run in time order, so those that wait have the highest times."""
    if len(times) <= waiting:
        return np.arange(len(times))
    last_run = np.partition(times, -waiting - 1)[-waiting - 1] if waiting else times.max()
    return np.flatnonzero(times >= last_run)
