"""Times that pandas works out: those in text, and those of a zone's clocks."""

import datetime
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _numpy
from ._columns import NANOSECONDS, NAT, Values
from ._errors import Error

try:
    import pandas as pd

    from ._pandas import objects
except ImportError:
    raise Error("times as text, and timezone=, need pandas", "schema") from None

KeysOf = Callable[[NDArray[np.int64]], NDArray[np.uint64]]
"""Gives a hash of the key of each of these rows."""

_HAS_ZONE = r"[T ].*\d ?(?:Z|[-+]\d\d(?::?\d\d)?)$"
_HOUR_24 = re.compile(r"(?<=[T ])24(?=:00(:00(\.0+)?)?($|[^:.\d]))")
_LEAP_SECOND = re.compile(r"(?<=:\d\d:)60(\.\d+)?")


def read_dates(column: Any, first: Any, tick: str) -> Values:
    """Periods, or text with the year first, in which a day cannot be taken for a month."""
    if isinstance(first, pd.Period):
        return _numpy.read_times(pd.PeriodIndex(column).to_timestamp().to_numpy(), None)
    cells = objects(column)
    texts = cells[cells.notna() & (cells != "")].astype(str)
    try:
        dates = _parse(texts)
        if dates.isna().any():
            dates = _with_odd_times(dates, texts, tick)
    except pd.errors.OutOfBoundsDatetime:
        raise Error("a date does not fit 64 bits when counted in ns", "data") from None
    has_zone = texts.str.contains(_HAS_ZONE)
    if has_zone.any() and not has_zone.all():
        raise Error("it has datetimes with a zone, and others without", "data")
    times = _numpy.read_times(dates.reindex(cells.index).to_numpy(), None)
    return replace(times, form=times.form._replace(zone=datetime.UTC if has_zone.any() else None))


def _with_odd_times(
    dates: "pd.Series[Any]", texts: "pd.Series[str]", tick: Any
) -> "pd.Series[Any]":
    """24:00 is the next midnight, and a leap second is the last tick of the second before it."""
    odd = texts[dates.isna()]
    mended = _parse(odd.map(lambda text: _LEAP_SECOND.sub("59", _HOUR_24.sub("00", text))))
    if mended.isna().any():
        raise _unread(texts, mended.isna().idxmax(), "an ISO 8601 date")
    leap = np.timedelta64(1, "s") - np.timedelta64(1, tick)
    later = np.where([bool(_HOUR_24.search(text)) for text in odd], np.timedelta64(1, "D"), leap)
    mended += later
    unit = min(dates.dt.unit, mended.dt.unit, key=NANOSECONDS.__getitem__)
    filled: pd.Series[Any] = dates.dt.as_unit(unit).fillna(mended)
    return filled


def _parse(texts: "pd.Series[Any]") -> "pd.Series[Any]":
    return pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)


def read_times_of_day(column: Any) -> Values:
    cells = objects(column)
    texts = cells[cells.notna() & (cells != "")].astype(str)
    is_plain = texts.str.fullmatch(r"\d\d?:\d\d(:\d\d(\.\d+)?)?")
    if not is_plain.all():
        raise _unread(cells, (~is_plain).idxmax(), "a time of day such as 21:30:00")
    times = pd.to_timedelta(texts.where(texts.str.len() > 5, texts + ":00"))
    return _numpy.read_times(times.reindex(cells.index).to_numpy(), None)


def _unread(cells: "pd.Series[Any]", row: Any, wanted: str) -> Error:
    return Error(
        f"row {row} has {cells[row]!r:.40}, which is not {wanted}; convert the column with "
        "pandas.to_datetime, or give time=False to take the rows as they come",
        "data",
    )


def wall_clock(times: Values) -> NDArray[np.int64]:
    """What the clocks of their zone showed."""
    zoned = pd.DatetimeIndex(_numpy.as_array(times), tz="UTC").tz_convert(times.form.zone)
    return zoned.tz_localize(None).to_numpy().view(np.int64)


def localize(times: Values, zone: datetime.tzinfo, keys_of: KeysOf) -> Values:
    """In the hour that the clocks repeat, the order of the rows says which pass is meant."""
    shown = _numpy.as_array(times)
    local = shown.view(np.int64)
    one, other = (
        pd.DatetimeIndex(shown)
        .tz_localize(zone, ambiguous=np.full(len(shown), is_summer), nonexistent="NaT")
        .values.view(np.int64)
        for is_summer in (True, False)
    )
    if (skipped := (one == NAT) & (local != NAT)).any():
        row = int(skipped.argmax())
        raise Error(f"row {row} has {shown[row]}, which the clocks of {zone} skipped", "data")

    values = np.minimum(one, other)
    if len(repeated := np.flatnonzero(one != other)):
        is_newest_first = (local[1:] < local[:-1]).sum() > (local[1:] > local[:-1]).sum()
        for run in np.split(repeated, np.flatnonzero(np.diff(repeated) > 1) + 1):
            rows = run[::-1].copy() if is_newest_first else run
            second = _second_pass(rows, local[rows], keys_of)
            if second is None:
                raise Error(
                    f"row {run[0]} has {shown[run[0]]}, which the clocks of {zone} showed twice, "
                    "and the rows around it do not show which is meant; give the column its zone "
                    "with pandas.Series.dt.tz_localize",
                    "data",
                )
            values[second] = np.maximum(one[second], other[second])
    return Values(times.form._replace(zone=zone), values, times.present)


def _second_pass(
    rows: NDArray[np.int64], local: NDArray[np.int64], keys_of: KeysOf
) -> NDArray[np.int64] | None:
    """The rows after the one step back; or of hourly readings, each key's second."""
    steps = np.diff(local)
    if len(back := np.flatnonzero(steps < 0)) == 1:
        return rows[back[0] + 1 :]
    _, firsts, counts = np.unique(keys_of(rows), return_index=True, return_counts=True)
    return np.delete(rows, firsts) if not steps.any() and (counts == 2).all() else None
