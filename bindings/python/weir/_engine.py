import datetime
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._binding import Feed, Shape, first_shape, read_tables, time_values
from ._columns import Form
from ._errors import Error, naming
from ._job import Job, Options, job_of
from ._results import Results
from ._tables import Table, read_column

if TYPE_CHECKING:
    from pandas import DataFrame

Arrays = Mapping[str, Any] | NDArray[np.void]
_PICKLE_FORMAT = 1


class Engine:
    """Runs formulas or a program, and keeps their state from one `push` to the next.

    Pickling or copying it takes the state along. Threads may share it: their calls take turns.

    Args:
        select: A formula or a list of them, such as "m = mean(price, 20)".
        key: The column or columns for each of whose values the formulas have their own state.
        where: A formula that a row must meet to be in the results. Windows see every row.
        ttl: How long a key outlives its last row: "5m", a timedelta or a count of ticks.
        program: In place of those four, the path of a JSON program, or its JSON as a dict.
        time: The column or index level with the times. By default they are a DatetimeIndex,
            where they are needed, and otherwise the rows' numbers.
        time_unit: The length of a tick: what integer times count, and datetimes are rounded to.
        order: Which rows are late: "per-key", "strict" or "arrival" (none).
        lateness: Bars close once the highest time is this far past their end.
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
        self._has_state = False
        """Until a row has been processed, nothing is settled."""

    def _warn_of_program(self, stacklevel: int) -> None:
        for text in self._job.parse().warnings():
            warnings.warn(text, stacklevel=stacklevel + 1)

    @overload
    def push(self, *tables: "DataFrame") -> "DataFrame": ...
    @overload
    def push(self, *tables: Arrays) -> dict[str, NDArray[Any]]: ...
    def push(self, *tables: Any) -> Any:
        """Takes a table for each of the program's inputs, merged by time, and gives the results.

        Formulas give their own columns, with the table's index. A program gives a row for each
        message, with its time. The results do not depend on how the rows are cut into tables.
        """
        return self._push(tables, finish=False)

    def advance(self, time: int | datetime.date | datetime.timedelta | np.generic) -> Any:
        """Declares that `time` has come: gives the bars that end by then. Earlier rows are late."""
        with self._lock:
            shape, engine = self._require_bound()
            with naming("advance"):
                times = time_values(read_column([time]))
                if times.is_blank or str(times.form) != str(shape.time):
                    raise Error(f"it was given {time!r}, but the times are {shape.time}")
                ticks, scale = times.ticks(shape.tick or "ns")
            return self._run([], lambda table: engine.advance(int(ticks[0]) * scale, table))[0]

    def finish(self) -> Any:
        """Declares the end of input: gives the bars that are still open."""
        with self._lock:
            _, engine = self._require_bound()
            return self._run([], lambda table: engine.advance(None, table))[0]

    def _require_bound(self) -> tuple[Shape, _native.Engine]:
        if self._bound is None:
            raise Error("the columns are not known yet: push a table first, if only an empty one")
        return self._bound

    def _push(self, data: Sequence[Any], finish: bool) -> Any:
        tables = [Table(one) for one in data]
        if len(tables) != self._inputs:
            raise Error(f"give one table for each input: {self._inputs}, not {len(tables)}")
        with self._lock:
            engine, feed = self._bind(tables)
            self._rows += tables[0].size

            def call(table: _native.Table) -> None:
                engine.push(feed, table)
                if finish:
                    engine.advance(None, table)

            taken, results = self._run(tables, call)
        results.warn_of_skips(stacklevel=3)
        return taken

    def _bind(self, tables: Sequence[Table]) -> tuple[_native.Engine, Feed]:
        """Compiles again if a column has changed its kind. If it raises, nothing has changed."""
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
        self._bound = shape, engine
        return engine, feed

    def _run(
        self, tables: Sequence[Table], call: Callable[[_native.Table], None]
    ) -> tuple[Any, Results]:
        shape, engine = self._require_bound()
        results = Results(self._job, shape, engine, tables)
        try:
            call(results.table)
        except Error as error:
            error.results = results.take(is_whole=False)
            raise
        finally:
            self._has_state |= engine.processed() > 0
        return results.take(is_whole=True), results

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
                "has_state": self._has_state,
                "state": engine.collect(),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > _PICKLE_FORMAT:
            raise Error("this Engine was pickled by a later release of weir", "damaged")
        self._start(Job(**state["job"]))
        if stored := state.get("shape"):
            ports = [[(name, f and Form(*f)) for name, f in port] for port in stored["ports"]]
            shape = Shape(**stored | {"time": Form(*stored["time"]), "ports": ports})
            engine = shape.compile(self._job)
            engine.restore(state["state"], False)
            self._bound, self._rows = (shape, engine), state["rows"]
            self._has_state = state["has_state"]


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
    return engine._push(tables, finish=True)
