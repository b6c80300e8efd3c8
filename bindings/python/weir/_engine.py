import datetime
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import _native, _skips
from ._binding import Shape, first_shape, keys_of, read_instant, read_tables
from ._columns import Form
from ._errors import Error, naming
from ._job import Job, Options, PushOptions, check_push_options, job_of
from ._recent import Recent
from ._results import Results
from ._rows import Rows
from ._tables import Table

if TYPE_CHECKING:
    from pandas import DataFrame

Arrays = Mapping[str, Any] | NDArray[np.void]
_PICKLE_FORMAT = 2


class Engine:
    """Runs formulas or a program, and keeps their state from one `push` to the next.

    Pickling or copying it takes the state along. Threads may share it: their calls take turns.

    Args:
        select: A formula or a list of them, such as "m = mean(price, 20)".
        key: The column or columns for each of whose values the formulas have their own state.
        where: A formula that a row must meet to be in the results. Windows see every row.
        ttl: How long a key outlives its last row: "5m", a timedelta or a count of ticks.
        program: In place of those four, the path of a JSON program, or its JSON as a dict.
        time: The column or index level with the times, a date's and a time of day's, or False
            to take rows as they come. By default it is a DatetimeIndex, or the column of dates.
        time_unit: The length of a tick: what integer times count, and datetimes are rounded to.
        timezone: The zone of times that have none, such as "Europe/Berlin". By default, UTC.
        order: "per-key" runs a table's rows in time order. "arrival" takes them as they come,
            and so does "strict", for which a row is late unless it is later than the last.
        lateness: A row waits until the times are this far past it, so that earlier ones may come.
        late: "stop" raises for a late row, and "skip" warns. The default is "stop", unless there
            is a lateness or the order is "strict".
        skip_bad_rows: Leave out rows that have no time, with a warning, and do not raise.
        limits: Other bounds on the program and its state, such as {"keys": 1_000_000}.
    """

    __module__ = "weir"

    def __init__(self, **options: Unpack[Options]) -> None:
        self._start(job_of(options))
        self._warn_of_program(stacklevel=2)

    def _start(self, job: Job) -> None:
        self._job = job
        self._inputs = job.parse().input_count()
        self._lock = threading.Lock()
        self._bound: tuple[Shape, _native.Engine] | None = None
        self._rows = 0
        self._recent = Recent()
        self._has_state = False
        """Until a row has been taken, nothing is settled."""
        self._awaits_new_input = False
        """It was unpickled, and has had no rows since."""

    def _warn_of_program(self, stacklevel: int) -> None:
        for text in self._job.parse().warnings():
            warnings.warn(text, stacklevel=stacklevel + 1)

    @overload
    def push(self, *tables: "DataFrame", **options: Unpack[PushOptions]) -> "DataFrame": ...
    @overload
    def push(self, *tables: Arrays, **options: Unpack[PushOptions]) -> dict[str, NDArray[Any]]: ...
    def push(self, *tables: Any, **options: Unpack[PushOptions]) -> Any:
        """Takes a table for each of the program's inputs, merged by time, and gives the results.

        Formulas give their own columns, with the table's index. A program gives a row for each
        message, with its time.

        Args:
            late: As for the Engine, for these tables alone.
            overlap: For rows that the state covers already: "stop", "skip" or "allow". The
                default is "stop" for the first rows after unpickling, and otherwise "allow".
        """
        check_push_options(options)
        return self._push(tables, options, finish=False)

    def advance(self, time: float | datetime.date | datetime.timedelta | np.generic) -> Any:
        """Declares that `time` has come: gives what waited for that. Earlier rows are late."""
        return self._advance([time])

    def finish(self) -> Any:
        """Declares the end of input: gives the rows that wait, and the bars that are open."""
        return self._advance([])

    def _advance(self, times: list[object]) -> Any:
        """To the one time, or without any to the end."""
        with self._lock:
            shape, engine = self._require_bound()
            with naming("advance"):
                ticks = read_instant(self._job, shape, times[0]) if times else None
            results, earlier = self._run([], [], lambda table: engine.advance(ticks, table))
        _skips.report(self._job, shape, [], None, self._job.late, results, earlier)
        return results

    def _require_bound(self) -> tuple[Shape, _native.Engine]:
        if self._bound is None:
            raise Error("the columns are not known yet: push a table first, if only an empty one")
        return self._bound

    def _push(self, data: Sequence[Any], options: PushOptions, finish: bool) -> Any:
        job, tables = self._job, [Table(one) for one in data]
        if len(tables) != self._inputs:
            raise Error(f"give one table for each input: {self._inputs}, not {len(tables)}")
        with self._lock:
            shape, engine, feed = self._bind(tables)
            if job.order == "per-key" and engine.keeps_state():
                # With these, one key's times bear on another's rows.
                is_by_key = len(feed) == 1 and job.lateness is None and not job.has_ttl
                for rows in feed:
                    rows.sort(engine.order_key() if is_by_key else [])
                overlap = options.get("overlap") or ("stop" if self._awaits_new_input else "allow")
                if overlap != "allow" and self._has_state and shape.clock != "rows":
                    _skips.settle_overlap(job, shape, engine, self._recent, feed, overlap)
            self._bound = shape, engine
            self._awaits_new_input &= not any(table.size for table in tables)
            inputs = [rows.input(bool(job.select)) for rows in feed]
            results, earlier = self._run(
                tables, feed, lambda table: engine.push(inputs, finish, table), finish
            )
            self._rows += tables[0].size
            if not finish and engine.keeps_state() and (shape.clock != "rows" or job.lateness):
                index = tables[0].index if job.select and job.lateness else None
                self._recent = self._recent.add(feed, index, engine.waiting())
            latest = self._recent.latest
        _skips.report(job, shape, feed, latest, options.get("late") or job.late, results, earlier)
        return results

    def _bind(self, tables: Sequence[Table]) -> tuple[Shape, _native.Engine, list[Rows]]:
        """Compiles again if a column has changed its kind. It changes nothing."""
        job, is_first = self._job, not self._has_state
        earlier, engine = self._bound or (None, None)
        shape = first_shape(job, tables) if is_first or earlier is None else earlier
        shape, feed = read_tables(job, shape, tables, self._rows, is_first)
        if engine is None or earlier is None:
            engine = shape.compile(job)
        elif is_first or shape.schema != earlier.schema:
            state = engine.collect()
            with nullcontext() if is_first else naming(_first_change(earlier, shape)):
                engine = shape.compile(job)
                engine.restore(state, is_first)
        return shape, engine, feed

    def _run(
        self,
        tables: Sequence[Table],
        feed: Sequence[Rows],
        call: Callable[[_native.Table], None],
        is_all: bool = False,
    ) -> tuple[Any, int]:
        """Gives the results, and how many rows of earlier pushes were skipped."""
        shape, engine = self._require_bound()
        waited = self._recent if self._job.lateness and not is_all else None
        results = Results(self._job, shape, engine, tables, feed, self._rows, waited)
        try:
            call(results.table)
        except Error as error:
            error.results = results.take(is_whole=False)
            raise
        finally:
            self._has_state |= engine.processed() + engine.waiting() > 0
        return results.take(is_whole=True), results.table.skipped_earlier

    def __copy__(self) -> "Engine":
        """Unlike one that is unpickled, it goes on with the same input."""
        twin, state = Engine.__new__(Engine), self.__getstate__()
        twin.__setstate__(state)
        twin._awaits_new_input = self._awaits_new_input
        return twin

    def __deepcopy__(self, _memo: object) -> "Engine":
        return self.__copy__()

    def __getstate__(self) -> dict[str, Any]:
        """It names none of the package's private classes, so that later releases can read it."""
        with self._lock:
            state = {"format": _PICKLE_FORMAT, "job": vars(self._job)}
            if self._bound is None:
                return state
            shape, engine = self._bound
            ports = [[(name, form and tuple(form)) for name, form in port] for port in shape.ports]
            return state | {
                "shape": vars(shape) | {"time": tuple(shape.time), "ports": ports},
                "rows": self._rows,
                "recent": vars(self._recent),
                "has_state": self._has_state,
                "state": engine.collect(),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > _PICKLE_FORMAT:
            raise Error("this Engine was pickled by a later release of weir", "damaged")
        self._start(Job(**state["job"]))
        if stored := state.get("shape"):
            ports = [[(name, f and Form(*f)) for name, f in port] for port in stored["ports"]]
            # Format 1 has neither of these.
            time = [] if stored["clock"] == "rows" else [self._job.time]
            added = {"time_columns": [time] * len(ports), "keys": []}
            shape = Shape(**added | stored | {"time": Form(*stored["time"]), "ports": ports})
            engine = shape.compile(self._job)
            engine.restore(state["state"], False)
            self._bound = replace(shape, keys=keys_of(engine, shape.schema)), engine
            self._rows, self._has_state = state["rows"], state["has_state"]
            self._recent = Recent(**state.get("recent", {}))
            self._awaits_new_input = True


def _first_change(earlier: Shape, later: Shape) -> str:
    return next(
        f"column '{name}' has {new}, but had {old} in an earlier push"
        for before, after in zip(earlier.ports, later.ports, strict=True)
        for (name, old), (_, new) in zip(before, after, strict=True)
        if old and new and old.kind != new.kind
    )


@overload
def run(*tables: "DataFrame", **options: Unpack[Options]) -> "DataFrame": ...
@overload
def run(*tables: Arrays, **options: Unpack[Options]) -> dict[str, NDArray[Any]]: ...
def run(*tables: Any, **options: Unpack[Options]) -> Any:
    """Runs formulas or a program over whole tables: a `push` and a `finish` of a new `Engine`.

    `weir.run(frame, key="id", select="m = mean(price, 20)")`. See `Engine` for the options.
    """
    engine = Engine.__new__(Engine)
    engine._start(job_of(options))
    engine._warn_of_program(stacklevel=2)
    return engine._push(tables, {}, finish=True)
