"""Columns from and to NumPy arrays."""

import datetime
import decimal
import numbers
import sys
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._columns import (
    EXACT_BELOW,
    INT64_MAX,
    NANOSECONDS,
    NAT,
    Cells,
    Column,
    Form,
    Mask,
    Text,
    Values,
    mask_of,
)
from ._errors import Error
from ._native import Kind


def read(array: NDArray[Any], present: Mask = None) -> Column:
    """Copies only what the engine cannot read where it lies."""
    if isinstance(array, np.ma.MaskedArray):
        return read(array.data, mask_of(~np.ma.getmaskarray(array)))
    match array.dtype.kind:
        case "f":
            array = array if present is None else np.where(present, array, np.nan)
            return Values(Form("number"), _plain(array, np.float64))
        case "u" if array.dtype.itemsize == 8:
            bits = _plain(array, np.uint64).view(np.int64)
            return Values(Form("unsigned" if (bits < 0).any() else "integer"), bits, present)
        case "i" | "u":
            return Values(Form("integer"), _plain(array, np.int64), present)
        case "b":
            return Values(Form("boolean"), _plain(array, np.int64), present)
        case "M" | "m":
            return read_times(array, present)
        case "S" | "U":
            return _read_padded(array, present)
        case "O" | "T":
            array = array if present is None else np.where(present, array, np.array(None))
            return _read_objects(_plain(array, object))
    raise Error(f"weir cannot read its type, {array.dtype}", "schema")


def encode(objects: NDArray[np.object_]) -> tuple[_native.Labels, NDArray[np.int32], int | None]:
    """Texts, the place among them of each object or -1, and the first row that is not text."""
    labels, codes, stray = _native.encode_objects(objects, missing_markers())
    return labels, np.frombuffer(codes, np.int32), stray


def _plain(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def missing_markers() -> tuple[object, ...]:
    pandas = sys.modules.get("pandas")
    return (pandas.NA, pandas.NaT) if pandas else ()


def _unit_for(dtype: np.dtype[Any]) -> str:
    unit, _ = np.datetime_data(dtype)
    return unit if unit in NANOSECONDS else "ns" if unit in ("ps", "fs", "as") else "s"


def in_unit(times: NDArray[Any], unit: str) -> NDArray[Any]:
    """Raises for a time that is too far for that unit, which NumPy may wrap around."""
    dtype = np.dtype(f"{times.dtype.kind}8[{unit}]")
    if times.dtype == dtype:
        return times
    try:
        result = times.astype(dtype)
        is_coarser = not np.can_cast(times.dtype, dtype)
        if is_coarser or np.array_equal(result.astype(times.dtype), times, equal_nan=True):
            return result
    except OverflowError:
        pass
    raise Error(f"a value does not fit 64 bits when counted in {unit}", "data")


def as_array(times: Values) -> NDArray[Any]:
    """Datetimes in UTC, or timedeltas."""
    return _write_times(Cells(times.form, times.values, times.present, tick=times.form.unit))


def read_times(array: NDArray[Any], present: Mask) -> Values:
    unit = _unit_for(array.dtype)
    values = _plain(in_unit(array, unit), None).view(np.int64)
    if values.min(initial=0) == NAT:
        present = values != NAT if present is None else present & (values != NAT)
    return Values(
        Form("datetime" if array.dtype.kind == "M" else "timedelta", unit), values, present
    )


def _read_padded(array: NDArray[Any], present: Mask) -> Text:
    array = _plain(array, array.dtype.newbyteorder("="))
    is_blank = len(array) == 0 or (present is not None and not present.any())
    if array.dtype.kind == "S":
        source = _native.PaddedBytes(array.view(np.uint8), present, array.itemsize)
        return Text(Form("bytes"), source, is_blank)
    wide = _native.PaddedUnicode(array.view(np.uint32), present, array.itemsize // 4)
    return Text(Form("text"), wide, is_blank)


def _read_objects(objects: NDArray[np.object_]) -> Column:
    labels, codes, stray = encode(objects)
    is_text = codes[:stray] >= 0
    if not is_text.any():
        return _read_other_objects(objects)
    first = int(is_text.argmax())
    if stray is not None:
        raise _mixture(objects, first, stray)
    form = Form("bytes" if isinstance(objects[first], bytes) else "text")
    return Text(form, _native.CodedText(labels, codes), False)


_OBJECT_TYPES: list[tuple[tuple[type, ...], str]] = [
    ((datetime.timedelta, np.timedelta64), "m8"),  # NumPy's counts as an integer too.
    ((datetime.date, np.datetime64), "M8"),
    ((bool, np.bool_), "bool"),
    ((numbers.Integral, np.bool_), "int64"),
    ((numbers.Real, np.bool_, decimal.Decimal), "float64"),
]


def _read_other_objects(objects: NDArray[np.object_]) -> Column:
    present = np.frombuffer(_native.find_present(objects, missing_markers()), np.bool_)
    rows = np.flatnonzero(present)
    if len(rows) == 0:
        return Values(Form("number"), np.full(len(objects), np.nan))
    given = objects[rows]
    types = set(map(type, given))
    for bases, dtype in _OBJECT_TYPES:
        if all(issubclass(one, bases) for one in types):
            values, zone = _convert(given, dtype)
            array = np.zeros(len(objects), values.dtype)
            array[rows] = values
            column = read(array, mask_of(present))
            return replace(column, form=column.form._replace(zone=zone))

    for bases, _ in reversed(_OBJECT_TYPES):
        if isinstance(given[0], bases):
            raise _mixture(
                objects, rows[0], next(int(i) for i in rows if not isinstance(objects[i], bases))
            )
    raise Error(f"weir cannot read a {type(given[0]).__name__}, as in row {rows[0]}", "schema")


def _convert(objects: NDArray[np.object_], dtype: str) -> tuple[NDArray[Any], Any]:
    """An array, and its zone."""
    if dtype in ("M8", "m8"):
        zone = getattr(objects[0], "tzinfo", None)
        if any((getattr(one, "tzinfo", None) is None) != (zone is None) for one in objects):
            raise Error("it has datetimes with a zone, and others without", "data")
        return _in_one_unit([_numpy_time(one) for one in objects]), zone
    if dtype == "int64" and objects.max() > INT64_MAX and objects.min() >= 0:
        dtype = "uint64"
    try:
        values = objects.astype(dtype)
    except OverflowError:
        raise Error("it has integers that do not fit 64 bits", "data") from None
    if dtype == "float64" and _would_round_integers(objects, values):
        return _convert(np.array([int(one) for one in objects], object), "int64")
    return values, None


def _would_round_integers(objects: NDArray[np.object_], floats: NDArray[np.float64]) -> bool:
    """As with the Decimals that a database gives for long identifiers."""
    largest = abs(floats).max()
    if not EXACT_BELOW <= largest < np.inf:
        return False
    if any(isinstance(one, float | np.floating) or one != int(one) for one in objects):
        if len(set(objects)) > len(np.unique(floats)):
            raise Error("it has floats, and long integers that a float cannot tell apart", "data")
        return False
    # Longer ones are amounts, for all that is known, until two of them would become one.
    return bool(largest < 2**63) or len(set(objects)) > len(np.unique(floats))


def _numpy_time(time: Any) -> Any:
    if hasattr(time, "asm8"):  # That of pandas, which has nanoseconds.
        return time.asm8
    if isinstance(time, datetime.timedelta):
        microseconds = time // datetime.timedelta(microseconds=1)
        if abs(microseconds) > INT64_MAX:
            raise Error("a value does not fit 64 bits when counted in us", "data")
        return np.timedelta64(microseconds, "us")
    if getattr(time, "tzinfo", None):
        return np.datetime64(time.replace(tzinfo=None)) - np.timedelta64(time.utcoffset())
    return np.datetime64(time) if isinstance(time, datetime.date) else time


def _in_one_unit(times: list[Any]) -> NDArray[Any]:
    """The finest that any of them has, and at least seconds."""
    rows_by_type: dict[Any, list[int]] = {}
    for row, time in enumerate(times):
        rows_by_type.setdefault(time.dtype, []).append(row)
    units = [_unit_for(dtype) for dtype in rows_by_type]
    unit = min(units, key=NANOSECONDS.__getitem__)
    result = np.empty(len(times), f"{times[0].dtype.kind}8[{unit}]")
    for dtype, rows in rows_by_type.items():
        result[rows] = in_unit(np.array([times[row] for row in rows], dtype), unit)
    return result


def _mixture(objects: NDArray[np.object_], *rows: int) -> Error:
    one, other = (
        f"row {row} is {objects[row]!r:.40} ({type(objects[row]).__name__})" for row in rows
    )
    return Error(f"it mixes types: {one}, and {other}", "data")


def write(cells: Cells) -> NDArray[Any]:
    """What is missing is NaN, NaT, None for text, and masked for integers. Zones become UTC."""
    form = cells.form
    if form.kind == Kind.NUMBER:
        return cells.values
    if form.kind == Kind.TEXT:
        return np.array([*cells.labels, None], object).take(cells.values)
    if form.is_temporal:
        return _write_times(cells)
    if form.sort == "boolean":
        values: NDArray[Any] = cells.values == 1
    else:
        values = cells.values.view(np.uint64) if form.sort == "unsigned" else cells.values
    return values if cells.present is None else np.ma.MaskedArray(values, ~cells.present)


def _write_times(cells: Cells) -> NDArray[Any]:
    """In the input's unit, unless that would change a value."""
    letter = "M" if cells.form.sort == "datetime" else "m"
    values = cells.values if cells.present is None else np.where(cells.present, cells.values, NAT)
    ticks = values.view(f"{letter}8[{cells.tick}]")
    if cells.tick == cells.form.unit:
        return ticks
    try:
        alike = in_unit(ticks, cells.form.unit)
    except Error:
        return ticks
    return alike if np.array_equal(alike.astype(ticks.dtype).view(np.int64), values) else ticks
