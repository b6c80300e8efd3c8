"""One table's rows on their way into the engine, and the order in which they go."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import Reason

Positions = NDArray[np.int64]
Input = tuple[int, _native.IntegerSource, list[_native.Source | None]]


@dataclass
class Rows:
    port: int
    size: int
    first: int
    """The number of the first row, among all that the Engine has been given."""
    columns: list[_native.Source | None]
    times: NDArray[np.int64] | None
    """Times `scale`, they are ticks. None stands for the rows' numbers."""
    scale: int = 1
    order: Positions | None = None
    """The rows that run, in turn. None stands for all, as they lie."""
    skipped: dict[Reason, Positions] = field(default_factory=dict)

    @property
    def positions(self) -> Positions:
        return np.arange(self.size) if self.order is None else self.order

    def ticks(self, rows: Positions) -> NDArray[np.int64]:
        return rows + self.first if self.times is None else self.times[rows] * self.scale

    def hashes(self, rows: Positions) -> NDArray[np.uint64]:
        """Of the port, the time and the cells that are read."""
        cells = np.frombuffer(_native.hash_rows(self.columns, rows), np.uint64)
        return cells * np.uint64(2 * self.port + 1) + self.ticks(rows).view(np.uint64)

    def leave_out(self, rows: Positions, reason: Reason) -> None:
        if len(rows):
            self.order = self.positions[~np.isin(self.positions, rows)]
            self.skipped[reason] = np.sort(rows)

    def sort(self, key: Sequence[int]) -> None:
        """By time, and equal times as they lie; but not if each `key`'s rows are in order."""
        if self.times is None:
            return
        times = self.times if self.order is None else self.times[self.order]
        if not (times[1:] < times[:-1]).any():
            return
        if key:
            columns = self._picked(self.order)
            if _native.keys_are_in_order([columns[i] for i in key], times):
                return
        by_time = np.argsort(times, kind="stable")
        self.order = by_time if self.order is None else self.order[by_time]

    def input(self, with_numbers: bool) -> Input:
        """Formulas take the rows' numbers as a last column."""
        numbers: _native.IntegerSource = _native.RowNumbers(self.first, self.size)
        if self.order is not None:
            numbers = _native.Integers(self.order + self.first, None, 1)
        times = numbers
        if self.times is not None:
            values = self.times if self.order is None else self.times[self.order]
            times = _native.Integers(values, None, self.scale)
        return self.port, times, self._picked(self.order) + ([numbers] if with_numbers else [])

    def _picked(self, rows: Positions | None) -> list[_native.Source | None]:
        if rows is None:
            return self.columns
        return [column and _native.Picked(column, rows) for column in self.columns]
