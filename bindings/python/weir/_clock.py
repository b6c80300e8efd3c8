"""Which columns of a table hold its time."""

import datetime
import re
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from ._errors import Error
from ._tables import Name, Table
from ._times import content_for_pandas, has_compact_dates, has_hours, read_time_column

_USUAL_NAMES = [
    *("time", "timestamp", "datetime", "date_time", "time_stamp"),
    *("ts", "date", "event_time", "epoch"),
]

_Content = Literal["dates", "times of day", "numbers", "other"]


def choose_time(
    table: Table, keys: Sequence[str], is_computed: Callable[[Name], bool], is_needed: bool
) -> list[Name]:
    """A column, a date and a time of day, or nothing. Raises if it is in doubt."""
    if table.is_indexed_by_time:
        return [None]
    names: list[Name] = [name for name in table.names + table.levels if name.lower() not in keys]
    if (index := table.unnamed_index) is not None and index.name is None:
        names.append(None)
    content = {name: _content(table, name) for name in names}

    def holding(wanted: _Content) -> list[Name]:
        return [name for name in content if content[name] == wanted]

    if dates := holding("dates"):
        clocks, counts = holding("times of day"), _most_usual(holding("numbers"))
        if len(dates) == 1 and not clocks and not counts:
            return dates
        if with_hours := [name for name in dates if has_hours(table, name)]:
            return [_only(with_hours)]
        if counts and not clocks:
            raise _doubt(dates + counts)
        return [_only(dates), _only(clocks)] if clocks else [_only(dates)]

    if usual := _most_usual(names):
        name = _only(usual)
        # A time that is summed or averaged is more likely a measurement.
        if content[name] == "numbers" and is_computed(name) and _goes_back(table, name):
            raise _doubt(usual)
        return [name]

    # Where nothing needs a time, such a column would not change the order.
    first = table.names[0] if table.names else ""
    if is_needed and content.get(first) == "numbers" and not is_computed(first):
        is_whole = read_time_column(table, first).form.sort == "integer"
        return [first] if is_whole and not _goes_back(table, first) else []
    return []


def _content(table: Table, name: Name) -> _Content:
    kind = table.dtype_kind(name)
    first = table.first_value(name) if kind in "OUT" else None
    if kind in "iuf" or isinstance(first, int | float):
        return "dates" if has_compact_dates(table, name) else "numbers"
    if kind == "M" or isinstance(first, datetime.date | np.datetime64):
        return "dates"
    if kind == "m" or isinstance(first, datetime.timedelta):
        return "times of day" if _most_usual([name]) else "other"
    return content_for_pandas(first) or "other"


def _most_usual(names: list[Name]) -> list[Name]:
    """`Event Time (UTC)` is as usual as `event_time`."""
    plain = {n: "_".join(re.findall(r"[^\W_]+", n.partition("(")[0].lower())) for n in names if n}
    best = next((usual for usual in _USUAL_NAMES if usual in plain.values()), None)
    return [name for name in plain if plain[name] == best]


def _only(candidates: list[Name]) -> Name:
    chosen = _most_usual(candidates) or candidates
    if len(chosen) > 1:
        raise _doubt(chosen)
    return chosen[0]


def _doubt(candidates: list[Name]) -> Error:
    listed = " or ".join("the index" if name is None else f"'{name}'" for name in candidates)
    return Error(
        f"the time may be {listed}: name its column with time=, or give time=False to take the "
        "rows as they come",
        "schema",
    )


def _goes_back(table: Table, name: Name) -> bool:
    times = read_time_column(table, name)
    given = times.values if times.present is None else times.values[times.present]
    return bool((given[1:] < given[:-1]).any())
