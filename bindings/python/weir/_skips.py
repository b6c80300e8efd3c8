"""Rows that cannot be used. Each is an error, unless the user has asked to do without it."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from . import _native
from ._binding import Shape
from ._errors import Error, Reason, SkippedRowsWarning
from ._job import Job, spell_ticks
from ._recent import Recent
from ._results import note_skips
from ._rows import Positions, Rows

_CAUSES: dict[Reason, str] = {
    "late": "came after a later time",
    "overlap": "were in the state already",
    "missing key": "had no key",
    "missing time": "had no time",
}
_USERS_FRAME = 5


def settle_overlap(
    job: Job,
    shape: Shape,
    engine: _native.Engine,
    recent: Recent,
    feed: Sequence[Rows],
    overlap: str,
) -> None:
    """Refuses, or leaves out, the rows of a new input that the state covers."""
    # With a lateness, rows may come out of order, and those that are too early are late.
    passed = [np.empty(0, np.int64)] * len(feed)
    if job.lateness is None:
        passed = _not_after_their_key(job, shape, engine, recent.latest, feed)
    for rows, early in zip(feed, passed, strict=True):
        covered = np.union1d(early, recent.repeats(rows))
        if len(covered) and overlap == "stop":
            raise _error(
                "overlap",
                feed,
                rows,
                covered,
                "overlaps the state, which has that row or has passed its time; "
                'push(..., overlap="skip") leaves such rows out, and overlap="allow" takes them '
                "unless they are late",
            )
        rows.leave_out(covered, "overlap")


def _not_after_their_key(
    job: Job, shape: Shape, engine: _native.Engine, latest: int | None, feed: Sequence[Rows]
) -> list[Positions]:
    """The rows before `latest` that a copy of the engine calls late if they come a tick earlier."""
    probes = []
    for rows in feed:
        order = rows.positions
        ticks = rows.ticks(np.arange(rows.size))
        order = order if latest is None else order[ticks[order] < latest]
        earlier = np.maximum(ticks, -(2**63) + 1) - 1
        probes.append(replace(rows, times=earlier, scale=1, order=order, skipped={}))
    if any(len(rows.positions) for rows in probes):
        copy, table = shape.compile(job), _native.Table([], False, 0)
        copy.restore(engine.collect(), False)
        copy.push([rows.input(bool(job.select)) for rows in probes], False, table)
        note_skips(table, probes)
    return [rows.skipped.get("late", np.empty(0, np.int64)) for rows in probes]


def report(
    job: Job,
    shape: Shape,
    feed: Sequence[Rows],
    latest: int | None,
    late: str | None,
    results: Any,
    earlier: int,
) -> None:
    """Raises for the rows that the engine has turned away unasked, and warns of all others.

    `earlier` counts rows of earlier pushes, which waited and then were late all the same.
    """
    may_skip_late = late == "skip" or (not late and (job.lateness or job.order == "strict"))
    for rows in feed:
        error = None
        if "late" in rows.skipped and not may_skip_late:
            found = rows.skipped["late"]
            behind = 0 if latest is None else latest - int(rows.ticks(found).min())
            waiting = f"lateness={spell_ticks(behind, shape.tick)} waits for such rows, and "
            cause = f'is late: a later time came before it; {waiting * (behind > 0)}late="skip" '
            error = _error("late", feed, rows, found, cause + "leaves them out")
        elif "missing key" in rows.skipped and not job.skip_bad_rows:
            cause = "has nothing to compute its key from; skip_bad_rows=True leaves such rows out"
            error = _error("data", feed, rows, rows.skipped["missing key"], cause)
        if error is not None:
            error.add_note("The other rows have been taken, and their results are in `results`.")
            error.results = results
            raise error

    if earlier:
        text = f"skipped {earlier} rows of earlier pushes, which were late after they had waited"
        if not may_skip_late:
            error = Error(text + '; late="skip" allows that', "late")
            error.results = results
            raise error
        _warn(text, "late", np.empty(0, np.int64), 0)
    for rows in feed:
        for reason, found in rows.skipped.items():
            text = (
                f"skipped {len(found)} of {rows.size} rows{_of_table(feed, rows)}, the first at "
                f"position {found[0]}: they {_CAUSES[reason]}"
            )
            _warn(text, reason, found, rows.port)


def _warn(text: str, reason: Reason, rows: Positions, port: int) -> None:
    warning = SkippedRowsWarning(text)
    warning.reason, warning.rows, warning.input = reason, rows, port
    warnings.warn(warning, stacklevel=_USERS_FRAME)


def _error(code: Any, feed: Sequence[Rows], rows: Rows, found: Positions, cause: str) -> Error:
    others = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
    error = Error(f"row {found[0]}{_of_table(feed, rows)}{others} {cause}", code)
    error.rows, error.input = found, rows.port
    return error


def _of_table(feed: Sequence[Rows], rows: Rows) -> str:
    return f" of table {rows.port}" if len(feed) > 1 else ""
