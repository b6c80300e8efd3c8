"""What users pass: a DataFrame, a mapping of names to arrays, or a structured array."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _numpy
from ._columns import Column
from ._errors import Error, naming


class Table:
    """Columns by name, which are looked into only when they are read."""

    def __init__(self, data: Any) -> None:
        self.index: Any = None
        """That of a DataFrame."""
        self.levels: list[str] = []
        """The names in the index that no column has."""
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

    def read(self, name: str) -> Column:
        if name not in self._labels and name not in self.levels:
            known = ", ".join([*self.names, *self.levels][:50])
            raise Error(f"there is no column '{name}'; there are: {known}", "schema")
        if self.names.count(name) > 1:
            raise Error(f"several columns are named '{name}'", "schema")
        with naming(f"column '{name}'"):
            if name in self.levels:
                return read_column(self.index.get_level_values(name))
            return read_column(self._data[self._labels[name]])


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


def read_column(column: Any) -> Column:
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
