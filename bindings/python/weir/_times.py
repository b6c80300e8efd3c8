"""Times, from each way in which a table may hold them."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from . import _numpy
from ._columns import NANOSECONDS, Form, Text, Values
from ._errors import Error, naming
from ._tables import Name, Table, place_of

_DATE = re.compile(
    r"(\d{4}([-/.]\d\d?){2}|(\d\d?[-/.]){2}\d{4}|(\d\d?/){2}\d\d)($|[T ])"
    r"|(19|20)\d\d-(0[1-9]|1[0-2])$"
)
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-4]):[0-5]\d(:\d\d(\.\d+)?)?( ?[AP]M)?")
SECONDS = Form("timedelta", dtype=float)
"""That of a column of decimal seconds."""

_DATE_NAME = re.compile(r"date|day", re.IGNORECASE)
_SECONDS_IN_A_DAY = 86_400
_YEAR_5000 = 95_617_584_000


def read_times(
    table: Table, names: Sequence[Name], unit: str | None, earlier: Form | None
) -> Values:
    """Integers, datetimes or timedeltas. Numbers are read as those of `earlier` tables were."""
    times = read_time_column(table, names[0], earlier, unit)
    if len(names) == 2:
        times = _at_time_of_day(times, read_time_column(table, names[1]), names)
    with naming(place_of(names[0])):
        if times.form == SECONDS and unit is not None:
            raise Error("time_unit= is for integers, not numbers that are not whole", "schema")
        if times.form.sort == "integer" and unit is not None:
            _refuse_another_unit(times, unit)
    return times


def read_time_column(
    table: Table, name: Name, earlier: Form | None = None, unit: str | None = None
) -> Values:
    if (name, unit) not in table.times:
        table.times[name, unit] = _convert(table, name, earlier, unit)
    return table.times[name, unit]


def content_for_pandas(first: object) -> Literal["dates", "times of day"] | None:
    """What a column that begins so holds, if these are times that NumPy has no type for."""
    if isinstance(first, str):
        if _DATE.match(first):
            return "dates"
        return "times of day" if _TIME_OF_DAY.fullmatch(first) else None
    if isinstance(first, datetime.time):
        return "times of day"
    return "dates" if type(first).__name__ == "Period" else None


def _convert(table: Table, name: Name, earlier: Form | None, unit: str | None) -> Values:
    first = table.first_value(name) if table.dtype_kind(name) in "OUT" else None
    if content := content_for_pandas(first):
        raw = table.raw(name)
        with naming(place_of(name)):
            from . import _calendar

            if content == "dates":
                return _calendar.read_dates(raw, first, unit or "ns")
            return _calendar.read_times_of_day(raw)

    column = table.read(name)
    with naming(place_of(name)):
        if isinstance(column, Text) or column.form.sort in ("boolean", "unsigned"):
            raise Error(
                f"times must be datetimes, timedeltas or numbers, not {column.form}; see "
                "pandas.to_datetime, or give time=False to take the rows as they come",
                "schema",
            )
        if column.form.is_temporal:
            return column
        integers = column.as_integers() if column.form.sort == "number" else column
        if integers is None or earlier == SECONDS:
            return _seconds(column if column.form.sort == "number" else column.as_numbers())
        may_be_dates = earlier is None or earlier.sort == "datetime"
        return (may_be_dates and _compact_dates(integers, name)) or integers


def has_compact_dates(table: Table, name: Name) -> bool:
    first = table.first_value(name) if _DATE_NAME.search(name or "") else None
    if first is None or not 10**7 <= first < 10**8:
        return False
    return read_time_column(table, name).form.sort == "datetime"


def has_hours(table: Table, name: Name) -> bool:
    """Whether any date is not a midnight where it was written."""
    dates = read_time_column(table, name)
    local = dates.values
    if dates.form.zone is not None:
        from . import _calendar

        local = _calendar.wall_clock(dates)
    rest = local % (_SECONDS_IN_A_DAY * 10**9 // NANOSECONDS[dates.form.unit])
    return bool((rest if dates.present is None else rest[dates.present]).any())


def _compact_dates(integers: Values, name: Name) -> Values | None:
    """Such as 20240131, if the name says that they are dates and all of them are."""
    if not _DATE_NAME.search(name or "") or integers.is_blank:
        return None
    given = integers.values
    if integers.present is not None:
        given = np.where(integers.present, given, 19700101)
    year, month, day = given // 10**4, given // 100 % 100, given % 100
    if not ((year >= 1000) & (year <= 9999) & (month >= 1) & (month <= 12)).all():
        return None
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    dates = months + (day - 1).astype("m8[D]")
    if (dates.astype("M8[M]") != months).any():
        return None
    return _numpy.read_times(dates, integers.present)


def _seconds(numbers: Values) -> Values:
    """A float has the nanoseconds of a month, but only the microseconds of a date."""
    present = ~np.isnan(numbers.values)
    given = np.where(present, numbers.values, 0)
    if not (abs(given) < 9e9).all():
        raise Error("it has times that are not whole, and too large to be seconds", "data")
    whole = np.floor(given)
    step = np.where(abs(given) < 2**22, 1, 1000)
    rest = np.rint((given - whole) * (10**9 // step)).astype(np.int64) * step
    return Values(
        SECONDS, whole.astype(np.int64) * 10**9 + rest, None if present.all() else present
    )


def _at_time_of_day(dates: Values, clock: Values, names: Sequence[Name]) -> Values:
    if dates.is_blank or clock.is_blank:
        return (
            dates if dates.is_blank else replace(dates, present=np.zeros(len(dates.values), bool))
        )
    if (dates.form.sort, dates.form.zone, clock.form.sort) != ("datetime", None, "timedelta"):
        raise Error(
            f"'{names[0]}' has {dates.form} and '{names[1]}' has {clock.form}, which are no date "
            "without a zone and time of day; name one column with time=",
            "schema",
        )
    unit = min(dates.form.unit, clock.form.unit, key=NANOSECONDS.__getitem__)
    parts: list[Any] = [_numpy.in_unit(_numpy.as_array(part), unit) for part in (dates, clock)]
    return _numpy.read_times(parts[0] + parts[1], None)


def _refuse_another_unit(times: Values, unit: str) -> None:
    too_far = times.values > min(_YEAR_5000 * 10**9 // NANOSECONDS[unit], 2**63 - 1)
    if times.present is not None:
        too_far &= times.present
    if too_far.any():
        row = int(too_far.argmax())
        raise Error(
            f"row {row} has the time {times.values[row]}, which in {unit} is past the year 5000; "
            "give the time_unit= that all rows count",
            "data",
        )
