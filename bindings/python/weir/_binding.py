"""A job compiled for the columns that were pushed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from . import _native
from ._columns import Column, Form, Values, fit, note_negatives
from ._errors import Error, naming
from ._job import Job, Schema
from ._native import Kind
from ._tables import Table, read_column

Feed = list[tuple[int, _native.IntegerSource, list[_native.Source | None]]]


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
    if job.select:
        names = [tables[0].names + tables[0].levels]
    else:
        names = [[name for name in table.names if name != job.time] for table in tables]
    schema = [[(name, Kind.NUMBER) for name in port] for port in names]
    if not all(schema):
        raise Error("a table has no columns but the time", "schema")

    needs_unit = _needs_unit(job, schema)
    needs_time = needs_unit or job.time_unit or len(tables) > 1
    first = tables[0]
    shape = Shape("rows", Form("integer"), "time", None, [], first.index is not None)
    if job.time is not None:
        is_index = job.time in first.levels and first.index.nlevels == 1
        shape = replace(shape, clock="index" if is_index else "column", time_name=job.time)
    elif first.is_indexed_by_time and (needs_time or job.lateness or job.ttl or not job.select):
        shape = replace(shape, clock="index", time_name=first.index.name)
    elif needs_time:
        raise Error(
            "this needs times: name their column with time=, or pass a DatetimeIndex", "schema"
        )

    if shape.clock != "rows":
        times = _read_time(job, shape, first)
        time = times.form
        if needs_unit and times.is_blank and not (time.is_temporal or job.time_unit):
            time = Form("datetime")  # A query that finds no rows gives columns of no type.
        shape = replace(
            shape, time=time, tick=job.time_unit or ("ns" if time.is_temporal else None)
        )
        if needs_unit and shape.tick is None:
            raise Error(
                f"a duration needs a unit of time, but '{job.time}' has integers: give time_unit=",
                "schema",
            )

    probe = job.compile(schema, shape.tick)
    ports = [
        [(name, Form("number") if probe.reads(i, port) else None) for i, name in enumerate(columns)]
        for port, columns in enumerate(names)
    ]
    return replace(shape, ports=ports)


def _needs_unit(job: Job, schema: Schema) -> bool:
    try:
        job.compile(schema, None)
    except Error:
        job.compile(schema, job.time_unit or "ns")  # Raises any other fault.
        return True
    return False


def time_values(column: Column) -> Values:
    """Raises if it cannot be a time."""
    if isinstance(column, Values):
        times = column.as_integers() if column.form.sort == "number" else column
        if times is not None and (times.form.is_temporal or times.form.sort == "integer"):
            return times
    has = "numbers that are not whole" if column.form.sort == "number" else column.form
    raise Error(
        f"times must be datetimes, timedeltas or integers, not {has}; see pandas.to_datetime",
        "schema",
    )


def _time_place(job: Job) -> str:
    return "the index" if job.time is None else f"column '{job.time}'"


def _read_time(job: Job, shape: Shape, table: Table) -> Values:
    if job.time is not None:
        column = table.read(job.time)
    elif table.is_indexed_by_time:
        column = read_column(table.index)
    else:
        raise Error("the times came from a DatetimeIndex, which this table lacks", "schema")
    with naming(_time_place(job)):
        return time_values(column)


def read_tables(
    job: Job, shape: Shape, tables: Sequence[Table], rows_before: int, is_first: bool
) -> tuple[Shape, Feed]:
    """The shape that these tables call for, and their rows."""
    ports, feed = [], Feed()
    for port, (table, columns) in enumerate(zip(tables, shape.ports, strict=True)):
        forms, sources = [], []
        for name, form in columns:
            source = None
            if form is not None:
                column = table.read(name)
                with naming(f"column '{name}'"):
                    if is_first or not column.is_blank:
                        column = note_negatives(column if is_first else fit(column, form), form)
                        form, source = column.form, column.source
            forms.append((name, form))
            sources.append(source)
        if job.select:
            sources.append(_native.RowNumbers(0, table.size))
        ports.append(forms)
        feed.append((port, _time_source(job, shape, table, rows_before), sources))
    shape = replace(shape, ports=ports)
    _refuse_arithmetic_on_bits(job, shape)
    return shape, feed


def _time_source(job: Job, shape: Shape, table: Table, rows_before: int) -> _native.IntegerSource:
    if shape.clock == "rows" or table.size == 0:
        return _native.RowNumbers(rows_before, table.size)
    times = _read_time(job, shape, table)
    with naming(_time_place(job)):
        if str(times.form) != str(shape.time) and not times.is_blank:
            raise Error(f"it has {times.form}, but the first times were {shape.time}", "schema")
        ticks, scale = times.ticks(shape.tick or "ns")
    return _native.Integers(ticks, times.present, scale)


def _refuse_arithmetic_on_bits(job: Job, shape: Shape) -> None:
    """Integers past 2^63 would count as negative. Text is refused just where they would."""
    unsigned = [
        name for port in shape.ports for name, form in port if form and form.sort == "unsigned"
    ]
    for suspect in unsigned:
        as_text = [
            [(n, Kind.TEXT if n == suspect else k) for n, k in port] for port in shape.schema
        ]
        shape.compile(job)  # Raises any other fault.
        try:
            job.compile(as_text, shape.tick)
        except Error:
            raise Error(
                f"column '{suspect}': integers past 2^63 can be keys or be copied; to compute "
                "with them, convert them to floats",
                "schema",
            ) from None
