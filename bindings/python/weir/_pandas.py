"""Columns from and to pandas. It is imported only once the user has passed something of pandas."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from . import _native, _numpy
from ._columns import Cells, Column, Form, Text, Values, mask_of
from ._native import Kind


def read(column: Any) -> Column:
    """A Series, an Index or an extension array."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return _numpy.read(column.to_numpy())
    array = getattr(column, "array", column)
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        return read(pd.Categorical(array))
    found = _read_extension(array)
    return replace(found, form=found.form._replace(dtype=dtype))


def _read_extension(array: Any) -> Column:
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _read_categorical(array)
    if isinstance(dtype, pd.SparseDtype):
        return _numpy.read(np.asarray(array))
    if _is_arrow_view(dtype, "binary"):
        return _numpy.read(np.array(array.__arrow_array__().to_pylist(), object))
    if _is_arrow_view(dtype, "string"):
        return _read_arrow_text(array)
    if dtype.type is str and getattr(dtype, "storage", "").startswith("pyarrow"):
        return _read_arrow_text(array)
    if dtype.kind == "M":
        times = pd.DatetimeIndex(array)
        found = _numpy.read(times.values)
        return replace(found, form=found.form._replace(zone=times.tz))
    if dtype.kind == "m":
        return _numpy.read(pd.TimedeltaIndex(array).values)
    if dtype.kind == "f":
        return _numpy.read(array.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind in "iub":
        plain = dtype.numpy_dtype
        return _numpy.read(array.to_numpy(plain, na_value=plain.type(0)), mask_of(~array.isna()))
    return _numpy.read(np.asarray(array, object))


def objects(column: Any) -> "pd.Series[Any]":
    """The cells of any column, by their positions."""
    if _is_arrow_view(getattr(column, "dtype", None), "string"):
        column = column.tolist()
    return pd.Series(np.asarray(column, object), dtype=object)


def _is_arrow_view(dtype: Any, of: str) -> bool:
    """pandas holds these, as Polars gives them, but can do next to nothing with them."""
    return str(getattr(dtype, "pyarrow_dtype", "")) == f"{of}_view"


def _read_arrow_text(array: Any) -> Text:
    import pyarrow

    chunks = array.__arrow_array__()
    if chunks.type != pyarrow.large_string():
        chunks = chunks.cast(pyarrow.large_string())
    text = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    _, offsets, characters = text.buffers()
    source = _native.PackedText(
        np.frombuffer(offsets or b"", np.int64)[text.offset :][: len(text) + 1],
        np.frombuffer(characters or b"", np.uint8),
        ~array.isna() if text.null_count else None,
    )
    return Text(Form("text"), source, text.null_count == len(text))


def _plain_categories(dtype: pd.CategoricalDtype) -> "pd.Index[Any]":
    """Periods and intervals are known by their names."""
    categories = dtype.categories
    is_named = isinstance(categories, pd.PeriodIndex | pd.IntervalIndex)
    return categories.astype(str) if is_named else categories


def _read_categorical(array: Any) -> Column:
    categories, codes = _plain_categories(array.dtype), array.codes
    found = read(categories)
    if len(categories) == 0:
        return Values(Form("number"), np.full(len(codes), np.nan))
    if isinstance(found, Text):
        # Categories are distinct, so each gets the label of its own place.
        labels, _, _ = _numpy.encode(np.array(categories, object))
        source = _native.CodedText(labels, np.require(codes, np.int32, "C"))
        return Text(found.form, source, bool(codes.max(initial=-1) < 0))
    if found.form.kind == Kind.NUMBER:
        return Values(found.form, np.append(found.values, np.nan)[codes])
    return Values(found.form, found.values[codes], mask_of(codes >= 0))


def write(columns: dict[str, Cells], index: Any = None) -> pd.DataFrame:
    frame = pd.DataFrame({name: _series(cells) for name, cells in columns.items()}, copy=False)
    if index is not None:
        frame.index = index.view()  # Renaming it must not rename the input's.
    return frame


def _series(cells: Cells) -> "pd.Series[Any]":
    values = _write_text(cells) if cells.form.kind == Kind.TEXT else _write_values(cells)
    dtype = cells.form.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = _plain_categories(dtype).get_indexer(pd.Index(values, dtype=values.dtype))
        # State may bring back a value that the last push had no category for.
        is_known = np.array_equal(codes < 0, pd.isna(values))
        values = (
            pd.Categorical.from_codes(codes, dtype=dtype) if is_known else pd.Categorical(values)
        )
    return pd.Series(values, dtype=values.dtype, copy=False)


def _write_text(cells: Cells) -> Any:
    dtype = cells.form.dtype
    if _is_arrow_view(dtype, "string") or _is_arrow_view(dtype, "binary"):
        import pyarrow

        return pd.arrays.ArrowExtensionArray(
            pyarrow.array(_numpy.write(cells), dtype.pyarrow_dtype)
        )
    if dtype is None or dtype.type is not str:
        return _numpy.write(cells)
    return pd.array(cells.labels, dtype).take(cells.values, allow_fill=True)


def _write_values(cells: Cells) -> Any:
    form, values = cells.form, _numpy.write(cells)
    if form.zone is not None:
        return pd.DatetimeIndex(values, tz="UTC").tz_convert(form.zone).array
    is_nullable = getattr(form.dtype, "na_value", None) is pd.NA
    if values.dtype.kind in "iub" and (is_nullable or cells.present is not None):
        masked = pd.arrays.BooleanArray if form.sort == "boolean" else pd.arrays.IntegerArray
        return masked(np.ma.getdata(values), np.ma.getmaskarray(values))
    return values


def index(times: Cells, name: str | None) -> Any:
    return pd.Index(_write_values(times), name=name, copy=False)
