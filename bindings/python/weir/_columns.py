"""A column in the terms of the engine, whichever library it came from or goes to."""

from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import Error
from ._native import Kind

Sort = Literal["number", "integer", "unsigned", "boolean", "text", "bytes", "datetime", "timedelta"]
Mask = NDArray[np.bool_] | None
"""True where there is a value. None stands for all rows."""

NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
INT64_MAX = 2**63 - 1
NAT = -(2**63)
EXACT_BELOW = 2**53
"""From here on, several integers round to one float."""


class Form(NamedTuple):
    """What a column holds, so that a copy of it in the results can come back alike."""

    sort: Sort
    """It is "unsigned" only with a value past INT64_MAX, whose bits are kept."""
    unit: str = "ns"
    zone: tzinfo | None = None
    dtype: Any = None
    """The column's type in pandas, if NumPy lacks it."""
    has_negatives: bool = False
    """Of integers, in any push so far. Such a key has the same bits as one past INT64_MAX."""

    @property
    def kind(self) -> Kind:
        if self.sort == "number":
            return Kind.NUMBER
        return Kind.TEXT if self.sort in ("text", "bytes") else Kind.INT64

    @property
    def is_temporal(self) -> bool:
        return self.sort in ("datetime", "timedelta")

    @property
    def is_numeric(self) -> bool:
        return self.kind != Kind.TEXT and not self.is_temporal

    def __str__(self) -> str:
        if self.sort == "datetime":
            return "datetimes with a zone" if self.zone else "datetimes without a zone"
        if self.dtype is float:
            return "decimal seconds"
        if self.kind == Kind.TEXT:
            return "text"
        return "integers past 2^63" if self.sort == "unsigned" else f"{self.sort}s"


@dataclass(frozen=True)
class Text:
    form: Form
    source: _native.Source
    is_blank: bool
    """Whether no row has a value."""


@dataclass(frozen=True)
class Values:
    """float64 with NaN where missing, or int64 with a mask. Times count `form.unit`."""

    form: Form
    values: NDArray[Any]
    present: Mask = None

    @property
    def is_blank(self) -> bool:
        if self.form.sort == "number":
            return bool(np.isnan(self.values[:1]).all() and np.isnan(self.values).all())
        return len(self.values) == 0 or (self.present is not None and not self.present.any())

    @property
    def source(self) -> _native.Source:
        """With times in nanoseconds."""
        if self.form.sort == "number":
            return _native.Numbers(self.values)
        scale = self._scale("ns", "formulas and programs read dates from 1678 to 2262")
        return _native.Integers(self.values, self.present, scale)

    def _scale(self, unit: str, advice: str) -> int:
        """What turns the values into `unit`, which must not be longer than their own."""
        scale = NANOSECONDS[self.form.unit] // NANOSECONDS[unit] if self.form.is_temporal else 1
        if scale > 1:
            given = self.values if self.present is None else self.values[self.present]
            if max(int(given.max(initial=0)), -int(given.min(initial=0))) * scale > INT64_MAX:
                raise Error(
                    f"a value does not fit 64 bits when counted in {unit}; {advice}", "data"
                )
        return scale

    def ticks(self, unit: str) -> tuple[NDArray[np.int64], int]:
        """Values and a factor, whose product is the nearest count of `unit`."""
        step = NANOSECONDS[unit] // NANOSECONDS[self.form.unit] if self.form.is_temporal else 1
        if step <= 1:
            return self.values, self._scale(unit, f"give time_unit='{self.form.unit}'")
        whole, rest = np.divmod(self.values, step)
        return whole + (rest >= step // 2), 1

    def as_integers(self) -> "Values | None":
        """Numbers as integers, if that loses nothing."""
        present = ~np.isnan(self.values)
        given = np.where(present, self.values, 0)
        if not ((np.abs(given) < 2.0**63) & (given == np.floor(given))).all():
            return None
        return Values(Form("integer"), given.astype(np.int64), mask_of(present))

    def as_numbers(self) -> "Values":
        """Integers as the nearest numbers."""
        exact = self.values.view(np.uint64) if self.form.sort == "unsigned" else self.values
        numbers = exact.astype(np.float64)
        if self.present is not None:
            numbers[~self.present] = np.nan
        return Values(Form("number"), numbers)


Column = Text | Values


def mask_of(present: NDArray[np.bool_]) -> Mask:
    return None if present.all() else present


def blank_column(form: Form, size: int) -> Column:
    if form.kind == Kind.NUMBER:
        return Values(form, np.full(size, np.nan))
    absent = np.zeros(size, np.bool_)
    if form.kind == Kind.INT64:
        return Values(form, np.zeros(size, np.int64), absent)
    return Text(form, _native.PaddedBytes(absent, absent, 1), True)


def note_negatives(column: Column, earlier: Form) -> Column:
    if not isinstance(column, Values) or column.form.sort != "integer":
        return column
    given = column.values if column.present is None else column.values[column.present]
    seen = earlier.has_negatives or bool(given.min(initial=0) < 0)
    return replace(column, form=column.form._replace(has_negatives=seen))


def fit(column: Column, earlier: Form) -> Column:
    """Makes a column with values go on from the `earlier` pushes, if that loses nothing.

    A file that is read in chunks gives integers in one and floats in the next.
    """
    form = column.form
    if isinstance(column, Text) or not (form.is_numeric and earlier.is_numeric):
        if form.kind == earlier.kind and str(form) != str(earlier):
            raise Error(f"it has {form}, but had {earlier} in an earlier push", "schema")
        return column
    if form.sort == earlier.sort:
        return column
    if form.sort == "unsigned" and earlier.has_negatives:
        raise Error(f"it has {form}, but had negative ones in an earlier push", "schema")
    if earlier.sort == "number":
        exact = form.sort != "unsigned" and (abs(column.values) <= EXACT_BELOW).all()
        return column.as_numbers() if exact else column
    if form.sort == "number" and (abs(column.values) >= EXACT_BELOW).any():
        return column  # Such a float may have been another integer in the file.
    integers = column.as_integers() if form.sort == "number" else column
    if integers is None:
        return column
    sorts = {earlier.sort, integers.form.sort}
    if earlier.sort == "unsigned" and (integers.values < 0).any():
        raise Error(f"it has negative integers, but had {earlier} in an earlier push", "schema")
    return replace(integers, form=Form("unsigned" if "unsigned" in sorts else "integer"))


@dataclass(frozen=True)
class Cells:
    """A column of results: as Values, but times count `tick`, and text is places in `labels`."""

    form: Form
    values: NDArray[Any]
    present: Mask = None
    labels: list[Any] = field(default_factory=list)
    tick: str = "ns"

    def spread(self, rows: NDArray[np.int64], size: int) -> "Cells":
        """Moves the cells to those rows of a longer column, whose others are missing."""
        kind = self.form.kind
        values = np.full(size, np.nan if kind == Kind.NUMBER else -1, self.values.dtype)
        values[rows] = self.values
        if kind != Kind.INT64:
            return replace(self, values=values)
        present = np.zeros(size, np.bool_)
        present[rows] = True if self.present is None else self.present
        return replace(self, values=values, present=mask_of(present))

    def take(self, rows: NDArray[np.int64]) -> "Cells":
        present = None if self.present is None else self.present[rows]
        return replace(self, values=self.values[rows], present=present)
