"""What users pass: a DataFrame, a mapping of names to arrays, or a structured array."""

import sys
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from . import _numpy
from ._columns import Column, Values
from ._errors import Error, naming

Name = str | None
"""That of a column or an index level. None stands for `Table.unnamed_index`."""

_FIRST_ROWS = 1000


def place_of(name: Name) -> str:
    return "the index" if name is None else f"column '{name}'"


class Table:
    """Columns by name, which are looked into only when they are read."""

    def __init__(self, data: Any) -> None:
        self.index: Any = None
        """That of a DataFrame."""
        self.levels: list[str] = []
        """The names in the index that no column has."""
        self.times: dict[tuple[Name, str | None], Values] = {}
        """The columns that have been read as times, by name and tick, since text is slow."""
        self._data = data
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(data, pandas.DataFrame):
            self.index, self.size, labels = data.index, len(data), list(data.columns)
        elif isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
            self.size, labels = len(data), list(data.dtype.names)
        elif isinstance(data, Mapping):
            self.size, labels = _common_length(data), list(data)
        else:
            raise TypeError(
                "weir takes a pandas DataFrame, a dict of arrays or a structured array, not "
                f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}"
            )
        self.names = [str(label) for label in labels]
        self._labels = dict(zip(self.names, labels, strict=True))
        if self.index is not None:
            self.levels = [
                n for n in self.index.names if isinstance(n, str) and n not in self.names
            ]

    @property
    def is_indexed_by_time(self) -> bool:
        return self.index is not None and self.index.dtype.kind in "Mm"

    @property
    def unnamed_index(self) -> Any:
        """An index of one level; or of several, the first that has datetimes and no name."""
        if self.index is None or self.index.nlevels == 1:
            return self.index
        for place, level in enumerate(self.index.levels):
            if level.name is None and level.dtype.kind == "M":
                return self.index.get_level_values(place)
        return None

    def raw(self, name: Name) -> Any:
        """The column as the user's library has it."""
        if name is None:
            if (index := self.unnamed_index) is None:
                raise Error("the times came from an index, which this table lacks", "schema")
            return index
        known = self.names + self.levels
        if name not in known:
            listed = ", ".join(known[:50])
            raise Error(f"there is no column '{name}'; there are: {listed}", "schema")
        if known.count(name) > 1:
            raise Error(f"several columns are named '{name}'; rename or drop one", "schema")
        return self._first_named(name)

    def _first_named(self, name: Name) -> Any:
        if name in self._labels:
            column = self._data[self._labels[name]]
            return (
                column.iloc[:, 0]
                if getattr(column, "ndim", 1) == 2 and self.index is not None
                else column
            )
        if name in self.levels:
            return self.index.get_level_values(self.index.names.index(name))
        return self.raw(name)

    def read(self, name: Name) -> Column:
        column = self.raw(name)
        with naming(place_of(name)):
            return _read_column(column)

    def dtype_kind(self, name: Name) -> str:
        """As in NumPy. A list has objects."""
        dtype = getattr(self._first_named(name), "dtype", None)
        return str(getattr(dtype, "kind", "O"))

    def first_value(self, name: Name) -> Any:
        """The first near the top that is neither missing nor empty, or None."""
        missing = (None, np.ma.masked, *_numpy.missing_markers())
        for value in islice(self._first_named(name), _FIRST_ROWS):
            is_empty = isinstance(value, float | str) and (value != value or value == "")
            if not (is_empty or any(value is marker for marker in missing)):
                return value
        return None


def _common_length(data: Mapping[Any, Any]) -> int:
    lengths = {}
    for name, column in data.items():
        if isinstance(column, str | bytes) or not (
            isinstance(column, Sequence) or getattr(column, "ndim", None) == 1
        ):
            raise TypeError(f"column '{name}' must be a list or an array of one dimension")
        lengths[name] = len(column)
    if len(set(lengths.values())) > 1:
        raise Error(f"the columns differ in length: {lengths}", "schema")
    return next(iter(lengths.values()), 0)


def _read_column(column: Any) -> Column:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(
        column, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        from . import _pandas

        return _pandas.read(column)
    if isinstance(column, Sequence):
        # NumPy would make text of the NaN in ["a", nan].
        return _numpy.read(np.fromiter(column, object, len(column)))
    return _numpy.read(np.asanyarray(column))
