"""A job compiled for the columns that were pushed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._clock import choose_time
from ._columns import Column, Form, Values, blank_column, fit, note_negatives
from ._errors import Error, naming
from ._job import Job, Schema
from ._native import Kind
from ._rows import Positions, Rows
from ._tables import Name, Table, place_of
from ._times import read_times


@dataclass(frozen=True)
class Shape:
    """What the first rows settle. Later ones may only change the forms."""

    clock: Literal["column", "index", "rows"]
    time: Form
    time_name: str | None
    tick: str | None
    ports: list[list[tuple[str, Form | None]]]
    """The columns of each input. Those that the program does not read have no form."""
    is_pandas: bool
    time_columns: list[list[Name]]
    """For each input, one column or a date and a time of day; none if the clock is "rows"."""
    keys: list[list[int]]
    """For each input, the places of the columns that are keys."""

    @property
    def schema(self) -> Schema:
        return [
            [(name, form.kind if form else Kind.NUMBER) for name, form in port]
            for port in self.ports
        ]

    def compile(self, job: Job) -> _native.Engine:
        return job.compile(self.schema, self.tick, with_row=bool(job.select))


def first_shape(job: Job, tables: Sequence[Table]) -> Shape:
    """Finds the time, and which columns are read. All of them are taken for numbers."""
    time_columns, schema = _choose_columns(job, tables)
    needs_unit = _needs_unit(job, schema)
    first = tables[0]
    clock: Literal["column", "index", "rows"] = "rows"
    time_name: Name = "time"
    time, tick = Form("integer"), None
    if all(time_columns):
        name = time_columns[0][0]
        is_index = name is None or (name in first.levels and first.index.nlevels == 1)
        clock, time_name = ("index", first.index.name) if is_index else ("column", name)
        times = read_times(first, time_columns[0], job.time_unit, None)
        time = times.form
        if needs_unit and times.is_blank and not (time.is_temporal or job.time_unit):
            time = Form("datetime")  # A query that finds no rows gives columns of no type.
        if job.timezone and time.sort == "datetime" and time.zone is None:
            time = time._replace(zone=ZoneInfo(job.timezone))
        tick = job.time_unit or ("ns" if time.is_temporal else None)
        if needs_unit and tick is None:
            raise Error(
                f"a duration needs a unit of time, but '{name}' has integers: give time_unit=, "
                "or name another column with time=",
                "schema",
            )
    elif needs_unit or job.time_unit or len(tables) > 1:
        raise Error(
            "this needs times: name their column with time=, or pass a DatetimeIndex", "schema"
        )

    probe = job.compile(schema, tick)
    ports = [
        [(name, Form("number") if probe.reads(i, port) else None) for i, (name, _) in enumerate(of)]
        for port, of in enumerate(schema)
    ]
    is_pandas = first.index is not None
    return Shape(
        clock, time, time_name, tick, ports, is_pandas, time_columns, keys_of(probe, schema)
    )


def keys_of(engine: _native.Engine, schema: Schema) -> list[list[int]]:
    return [[i for i in range(len(of)) if engine.is_key(i, port)] for port, of in enumerate(schema)]


def _choose_columns(job: Job, tables: Sequence[Table]) -> tuple[list[list[Name]], Schema]:
    """Each table's time, and the columns that the program is given."""
    whole = [_numbers(table.names + (table.levels if job.select else [])) for table in tables]
    if not all(whole):
        raise Error("a table has no columns but the time", "schema")
    is_needed = bool(job.time_unit) or len(tables) > 1
    times: list[list[Name]]
    if job.time is not None:
        given: list[Name] = [job.time] if isinstance(job.time, str) else [*(job.time or [])]
        times = [given] * len(tables)
    elif job.select:
        is_needed |= _needs_unit(job, whole)
        matters = is_needed or job.lateness or job.compile(whole, "ns").keeps_state()
        keys = [name.lower() for name in job.key]
        is_computed = partial(_computes_with, job, whole, job.time_unit or "ns")
        times = [choose_time(tables[0], keys, is_computed, is_needed) if matters else []]
    else:
        times = [choose_time(table, [], lambda _: False, is_needed) for table in tables]
    if job.select:
        return times, whole

    rest = [
        [c for c in columns if c[0] not in of] for columns, of in zip(whole, times, strict=True)
    ]
    if job.time is None and _compiled(job, rest) is None and (probe := _compiled(job, whole)):
        # The program needs those columns too, and a key is no time.
        keys_by_port = [[whole[p][i][0] for i in of] for p, of in enumerate(keys_of(probe, whole))]
        pairs = zip(times, keys_by_port, strict=True)
        return [[] if set(time) & set(key) else time for time, key in pairs], whole
    if not all(rest):
        raise Error("a table has no columns but the time", "schema")
    return times, rest


def _numbers(names: Sequence[str]) -> list[tuple[str, Kind]]:
    return [(name, Kind.NUMBER) for name in names]


def _compiled(job: Job, schema: Schema, tick: str | None = None) -> _native.Engine | None:
    try:
        return job.compile(schema, tick or job.time_unit or "ns") if all(schema) else None
    except Error:
        return None


def _computes_with(job: Job, schema: Schema, tick: str | None, name: Name) -> bool:
    """Text is refused just where arithmetic would be done on it."""
    job.compile(schema, tick)  # Raises any other fault.
    as_text = [[(n, Kind.TEXT if n == name else kind) for n, kind in port] for port in schema]
    return _compiled(job, as_text, tick) is None


def _needs_unit(job: Job, schema: Schema) -> bool:
    try:
        job.compile(schema, None)
    except Error:
        job.compile(schema, job.time_unit or "ns")  # Raises any other fault.
        return True
    return False


def read_tables(
    job: Job, shape: Shape, tables: Sequence[Table], rows_before: int, is_first: bool
) -> tuple[Shape, list[Rows]]:
    """The shape that these tables call for, and their rows as they lie."""
    ports, feed = [], []
    not_for_arithmetic: dict[str, str] = {}
    for port, (table, columns) in enumerate(zip(tables, shape.ports, strict=True)):
        forms, sources = [], []
        for place, (name, form) in enumerate(columns):
            source = None
            if form is not None:
                is_key = place in shape.keys[port]
                if column := _read(table, name, None if is_first else form, is_key):
                    column = note_negatives(column, form)
                    form = column.form
                    with naming(place_of(name)):
                        source = _native.Keys(column.source) if is_key else column.source
                    if why := _bits_that_are_no_number(column, is_key):
                        not_for_arithmetic[name] = why
            forms.append((name, form))
            sources.append(source)
        ports.append(forms)
        feed.append(Rows(port, table.size, rows_before, sources, None))
        if shape.clock != "rows" and table.size > 0:
            _give_times(job, shape, table, feed[-1])
    shape = replace(shape, ports=ports)
    for name, why in not_for_arithmetic.items():
        if _computes_with(job, shape.schema, shape.tick, name):
            raise Error(f"column '{name}': {why}", "schema")
    return shape, feed


def _read(table: Table, name: str, earlier: Form | None, is_key: bool) -> Column | None:
    """Nothing, if it has no values and may be left out."""
    column = table.read(name)
    if not column.is_blank:
        with naming(place_of(name)):
            if is_key and isinstance(column, Values) and table.dtype_kind(name) == "O":
                _refuse_merged_keys(table.raw(name), column)
            return column if earlier is None else fit(column, earlier)
    if earlier is not None:
        return blank_column(earlier, table.size) if is_key else None
    # A missing key makes state, and so settles its kind. Objects are most often text.
    is_untyped = column.form.sort == "number" and table.dtype_kind(name) == "O"
    return (
        blank_column(Form("text"), table.size) if is_key and is_untyped and table.size else column
    )


def _refuse_merged_keys(objects: Iterable[object], keys: Values) -> None:
    """A Decimal may have more digits than a float."""
    if keys.form.sort == "number":
        present = ~np.isnan(keys.values)
        if len(set(compress(objects, present))) > len(np.unique(keys.values[present])):
            raise Error("it has keys that a float cannot tell apart; convert them to text", "data")


def _bits_that_are_no_number(column: Column, is_key: bool) -> str | None:
    """Why arithmetic on the column would be wrong."""
    if column.form.sort == "unsigned":
        return (
            "integers past 2^63 can be keys or be copied; to compute with them, convert them to "
            "floats"
        )
    present = column.present if is_key and isinstance(column, Values) else None
    if present is not None and not present.all():
        return (
            f"row {present.argmin()} has no key; to compute with such a key, fill it in or "
            "convert the column to floats"
        )
    return None


def _give_times(job: Job, shape: Shape, table: Table, rows: Rows) -> None:
    def key_hashes(positions: Positions) -> NDArray[np.uint64]:
        key = [rows.columns[place] for place in shape.keys[rows.port]]
        return np.frombuffer(_native.hash_rows(key, positions), np.uint64)

    names = shape.time_columns[rows.port]
    times = read_times(table, names, job.time_unit, shape.time)
    with naming(place_of(names[0])):
        if job.timezone and times.form.sort == "datetime" and times.form.zone is None:
            from . import _calendar

            times = _calendar.localize(times, ZoneInfo(job.timezone), key_hashes)
        if str(times.form) != str(shape.time) and not times.is_blank:
            raise Error(f"it has {times.form}, but the first times were {shape.time}", "schema")
        rows.times, rows.scale = times.ticks(shape.tick or "ns")
        if times.present is None or times.present.all():
            return
        timeless = np.flatnonzero(~times.present)
        if not job.skip_bad_rows:
            raise Error(
                f"row {timeless[0]} has no time; skip_bad_rows=True leaves such rows out, and "
                "time=False takes all rows as they come",
                "data",
            )
        rows.leave_out(timeless, "missing time")


def read_instant(job: Job, shape: Shape, time: object) -> int:
    """In ticks."""
    table = Table({shape.time_name or "time": [time]})
    rows = Rows(0, 1, 0, [], None)
    _give_times(job, replace(shape, time_columns=[[table.names[0]]], keys=[[]]), table, rows)
    if rows.skipped:
        raise Error("it was given no time")
    return int(rows.ticks(rows.positions)[0])
