"""A program and its options: all that is known before the first rows."""

import datetime
import json
import operator
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, TypedDict
from zoneinfo import ZoneInfo

import numpy as np

from . import _native, _numpy
from ._columns import INT64_MAX, NANOSECONDS
from ._errors import Error, naming

Duration = str | int | datetime.timedelta | np.timedelta64
Schema = Sequence[Sequence[tuple[str, _native.Kind]]]

ROW = "weir: the row's position"
"""A column that formulas are given and made to copy, so that results find their rows again."""

_ORDERS = {
    "per-key": _native.Order.PER_KEY,
    "strict": _native.Order.STRICT,
    "arrival": _native.Order.ARRIVAL,
}
_ON_LATE = ["stop", "skip"]
_LIMITS = [name for name in vars(_native.Limits) if not name.startswith("_")]
_UNITS = NANOSECONDS | {"m": 60 * 10**9, "h": 3600 * 10**9, "d": 86400 * 10**9}


class Options(TypedDict, total=False):
    """What `run` and `Engine` take; `Engine` describes each."""

    select: str | Iterable[str] | None
    key: str | Iterable[str] | None
    where: str | None
    ttl: Duration | None
    program: str | os.PathLike[str] | Mapping[str, Any] | None
    time: str | Sequence[str] | Literal[False] | None
    time_unit: Literal["s", "ms", "us", "ns"] | None
    timezone: str | None
    order: Literal["per-key", "strict", "arrival"]
    lateness: Duration | None
    late: Literal["stop", "skip"] | None
    skip_bad_rows: bool
    limits: Mapping[str, int] | None


class PushOptions(TypedDict, total=False):
    """What `Engine.push` takes, and describes."""

    late: Literal["stop", "skip"] | None
    overlap: Literal["stop", "skip", "allow"] | None


@dataclass(frozen=True)
class Job:
    """Plain values only, as it is pickled."""

    json: bytes
    select: list[str]
    """Empty for a program."""
    key: list[str]
    where: str | None
    ttl: str | None
    time: str | list[str] | Literal[False] | None
    time_unit: str | None
    order: str
    lateness: str | None
    limits: dict[str, int]
    timezone: str | None = None
    late: str | None = None
    skip_bad_rows: bool = False

    @property
    def has_ttl(self) -> bool:
        """It may wrongly say yes."""
        return b'"ttl"' in self.json

    def parse(self, with_row: bool = False) -> _native.Program:
        text = self.json
        if with_row:
            text = _native.formulas_json(self.key, [*self.select, f"`{ROW}`"], self.where, self.ttl)
        return _native.Program(text, _native_limits(self.limits))

    def compile(self, schema: Schema, tick: str | None, with_row: bool = False) -> _native.Engine:
        if with_row:
            schema = [[*schema[0], (ROW, _native.Kind.INT64)]]
        return _native.Engine(
            self.parse(with_row),
            schema,
            NANOSECONDS[tick] if tick else 0,
            _ORDERS[self.order],
            None if self.lateness is None else _ticks(self.lateness, tick),
        )


def job_of(options: Options) -> Job:
    """Checks all that can be checked without the columns."""
    _check_names(options, Options.__annotations__)
    select, key = _texts(options.get("select"), "select"), _texts(options.get("key"), "key")
    where, ttl = _text(options.get("where"), "where"), _spelt(options.get("ttl"), "ttl")
    time_unit, order = options.get("time_unit"), options.get("order") or "per-key"
    late = options.get("late")
    _check_choice("late", late, _ON_LATE)
    _check_choice("time_unit", time_unit, NANOSECONDS)
    _check_choice("order", order, _ORDERS)
    limits = {name: operator.index(value) for name, value in (options.get("limits") or {}).items()}
    native_limits = _native_limits(limits)

    program = options.get("program")
    if program is None:
        if not select:
            raise Error("give formulas with select=, or a program with program=")
        text = _native.formulas_json(key, select, where, ttl)
    elif select or key or where is not None or ttl is not None:
        raise Error("select, key, where and ttl are for formulas, and cannot go with a program")
    elif isinstance(program, Mapping):
        text = json.dumps(dict(program), default=_plain).encode()
    else:
        with open(os.fspath(program), "rb") as file:
            text = file.read(min(native_limits.program_bytes, 2**31) + 1)
        with naming(os.fspath(program)):
            _native.Program(text, native_limits)
    return Job(
        json=text,
        select=select,
        key=key,
        where=where,
        ttl=ttl,
        time=_time(options.get("time")),
        time_unit=time_unit,
        order=order,
        lateness=_spelt(options.get("lateness"), "lateness"),
        limits=limits,
        timezone=_zone(_text(options.get("timezone"), "timezone")),
        late=late,
        skip_bad_rows=bool(options.get("skip_bad_rows")),
    )


def check_push_options(options: PushOptions) -> None:
    _check_names(options, PushOptions.__annotations__)
    _check_choice("late", options.get("late"), _ON_LATE)
    _check_choice("overlap", options.get("overlap"), [*_ON_LATE, "allow"])


def _check_names(given: Iterable[str], known: Collection[str]) -> None:
    if unknown := sorted(name for name in given if name not in known):
        raise TypeError(f"there is no option '{unknown[0]}'; there are: {', '.join(known)}")


def _time(value: object) -> str | list[str] | Literal[False] | None:
    if value is None or value is False or isinstance(value, str):
        return value
    if len(names := _texts(value, "time")) not in (1, 2):
        raise Error("time takes one column, or a date's and a time of day's")
    return names


def _zone(name: str | None) -> str | None:
    try:
        return None if name is None else ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise Error(f"timezone is {name!r}, and must be a name such as 'Europe/Berlin'") from None


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return value.tolist()
    raise TypeError(f"a program holds only what JSON can, not {value!r:.40}")


def _check_choice(what: str, value: str | None, choices: Iterable[str]) -> None:
    if value is not None and value not in choices:
        raise Error(f"{what} is {value!r}, and must be one of: {', '.join(choices)}")


def _text(value: object, option: str) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise TypeError(f"{option} must be a str, not {type(value).__name__}")


def _texts(value: object, option: str) -> list[str]:
    if value is None or isinstance(value, str):
        return [] if value is None else [value]
    if hasattr(value, "iloc"):
        raise TypeError(f"{option} takes the names of columns, not a {type(value).__name__}")
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        texts = list(value)
        if all(isinstance(text, str) for text in texts):
            return [str(text) for text in texts]
    raise TypeError(f"{option} must be a str or a list of them, not {value!r:.40}")


def _native_limits(limits: Mapping[str, int]) -> _native.Limits:
    native = _native.Limits()
    for name, value in limits.items():
        _check_choice("a limit's name", name, _LIMITS)
        if not 0 <= value <= INT64_MAX:
            raise Error(f"the limit {name} is {value}, and must be from 0 to 2^63 - 1")
        setattr(native, name, value)
    return native


def _spelt(duration: Duration | None, option: str) -> str | None:
    """As a program has it: a count of ticks, or a number and a unit."""
    if duration is None:
        return None
    if isinstance(duration, datetime.timedelta):
        microseconds = duration // datetime.timedelta(microseconds=1)
        duration = f"{microseconds * 1000 + getattr(duration, 'nanoseconds', 0)}ns"
    elif isinstance(duration, np.timedelta64):
        with naming(option):
            duration = f"{_numpy.in_unit(np.array(duration), 'ns').astype(np.int64)}ns"
    if not re.fullmatch(rf"[0-9]+|[0-9]+(\.[0-9]+)?({'|'.join(_UNITS)})", str(duration)):
        raise Error(
            f"{option} is {duration!r}, and must be a timedelta, a count of ticks, or a number and "
            f"one of {', '.join(_UNITS)}, as in '5m'; none may be negative"
        )
    return str(duration)


def spell_ticks(ticks: int, tick: str | None) -> str:
    """As an argument would be written."""
    if tick is None:
        return str(ticks)
    length = ticks * NANOSECONDS[tick]
    unit = next(unit for unit in reversed(_UNITS) if length % _UNITS[unit] == 0)
    return f'"{length // _UNITS[unit]}{unit}"'


def _ticks(lateness: str, tick: str | None) -> int:
    number = lateness.rstrip("numshd")
    ticks = Fraction(number)
    if unit := lateness.removeprefix(number):
        if tick is None:
            raise Error("lateness has a unit, but time has none", "schema")
        ticks *= Fraction(_UNITS[unit], NANOSECONDS[tick])
    if ticks.denominator != 1 or ticks > INT64_MAX:
        raise Error(f"lateness is {lateness}, which is no whole number of ticks below 2^63")
    return int(ticks)
