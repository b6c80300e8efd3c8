"""Gathers what one call gives, and makes a table of the kind that was pushed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _numpy
from ._binding import Shape
from ._columns import Cells, Form, mask_of
from ._errors import Reason
from ._job import Job
from ._native import Kind
from ._recent import Recent
from ._rows import Rows
from ._tables import Table

_REASONS: dict[int, Reason] = {_native.LATE: "late", _native.MISSING_KEY: "missing key"}
_NAME = r"""(?:`((?:[^`]|``)*)`|"((?:[^"]|"")*)"|([^\s()=<>!`"]+))"""
_NAMED = re.compile(rf"\s*{_NAME}\s*=(?!=)")
_COPY = re.compile(rf"(?:{_NAMED.pattern})?[\s(]*{_NAME}[\s)]*")


@dataclass
class _Heading:
    name: str
    form: Form
    places: list[int | None]
    """For each of the program's outputs, which of its columns this is."""
    tick: str = "ns"


class Results:
    """Valid for one call of the engine."""

    def __init__(
        self,
        job: Job,
        shape: Shape,
        engine: _native.Engine,
        tables: Sequence[Table],
        feed: Sequence[Rows],
        first: int,
        waited: Recent | None,
    ) -> None:
        """`first` is the number of the next row. With `waited`, results may be of earlier ones."""
        self._job, self._shape, self._tables, self._feed = job, shape, tables, feed
        self._first, self._waited = first, waited
        self._has_numbers = (
            job.where is not None
            or job.lateness is not None
            or any(rows.order is not None for rows in feed)
        )
        self._outputs = engine.outputs()
        self._headings = self._formula_headings() if job.select else self._program_headings()
        layout = [(heading.form.kind, heading.places) for heading in self._headings]
        self.table = _native.Table(layout, not job.select, sum(table.size for table in tables))

    def _formula_headings(self) -> list[_Heading]:
        """The formulas' own columns, and the rows' numbers if the results may not be in step."""
        forms = {name: form for name, form in self._shape.ports[0] if form}
        columns = self._outputs[0][2]
        headings = []
        for place, formula in enumerate(self._job.select, len(self._job.key)):
            name, kind, _ = columns[place]
            copied = _name_in(_COPY.fullmatch(formula))
            # The engine numbers a name that a key has too, but here the keys are left out.
            given = _name_in(_NAMED.match(formula)) or copied
            name = given if given and name.rpartition("_")[0] == given else name
            form = _form_of(copied, kind, forms)
            forms[name] = form
            headings.append(_Heading(name, form, [place]))
        if self._has_numbers:
            headings.append(_Heading("", Form("integer"), [len(columns) - 1]))
        return headings

    def _program_headings(self) -> list[_Heading]:
        """Outputs share the columns that have one name and kind."""
        shape = self._shape
        forms = {name: form for port in reversed(shape.ports) for name, form in port if form}
        headings: dict[tuple[str, Kind, bool, int], _Heading] = {}
        for output, (_, _, columns) in enumerate(self._outputs):
            seen = Counter[tuple[str, Kind, bool]]()
            for place, column in enumerate(columns):
                name, kind, is_time = column
                seen[column] += 1
                heading = _Heading(name, _form_of(name, kind, forms), [None] * len(self._outputs))
                if is_time:
                    heading.form, heading.tick = shape.time._replace(dtype=None), shape.tick or "ns"
                headings.setdefault((*column, seen[column]), heading).places[output] = place
        return list(headings.values())

    def take(self, is_whole: bool) -> Any:
        """It is not whole if an error ended the run."""
        note_skips(self.table, self._feed)
        columns = [(h.name, self._take_cells(i, h)) for i, h in enumerate(self._headings)]
        if self._job.select:
            return self._aligned(columns, is_whole)
        return self._timed(columns)

    def _take_cells(self, index: int, heading: _Heading) -> Cells:
        form = heading.form
        cells, flags, labels = self.table.take_column(index, form.sort == "bytes")
        values = np.frombuffer(cells, np.float64 if form.kind == Kind.NUMBER else np.int64)
        return Cells(form, values, mask_of(np.frombuffer(flags, np.bool_)), labels, heading.tick)

    def _aligned(self, columns: list[tuple[str, Cells]], is_whole: bool) -> Any:
        """A row for each of the input's, or for each that `where` kept; or as they have run."""
        size, index = (self._tables[0].size, self._tables[0].index) if self._tables else (0, None)
        rows: NDArray[np.int64]
        if self._has_numbers:
            numbers = columns.pop()[1].values
            if self._waited is not None:
                return self._write(columns, self._waited.labels_of(numbers, index, self._first))
            rows = numbers - self._first
        else:
            skipped = [found for one in self._feed for found in one.skipped.values()]
            if is_whole and not skipped:
                return self._write(columns, index)
            rows = np.delete(np.arange(size), np.concatenate(skipped) if skipped else [])
            rows = rows[: len(columns[0][1].values)]

        if is_whole and self._job.where is None:
            return self._write([(name, cells.spread(rows, size)) for name, cells in columns], index)
        if (rows[1:] < rows[:-1]).any():
            order = np.argsort(rows)
            rows, columns = rows[order], [(name, cells.take(order)) for name, cells in columns]
        return self._write(columns, None if index is None else index.take(rows))

    def _timed(self, columns: list[tuple[str, Cells]]) -> Any:
        """A row for each message, with its time where the input had it."""
        shape = self._shape
        if len(self._outputs) > 1:
            codes = np.frombuffer(self.table.take_outputs(), np.uint32).astype(np.int64)
            ids = [operator for operator, _, _ in self._outputs]
            ports = [f"o{port + 1}" for _, port, _ in self._outputs]
            origin = [("operator", ids), ("port", ports)]
            columns = [
                (n, Cells(Form("text"), codes, labels=texts)) for n, texts in origin
            ] + columns
        ticks = np.frombuffer(self.table.take_times(), np.int64)
        times = Cells(shape.time._replace(dtype=None), ticks, tick=shape.tick or "ns")
        if shape.clock != "index" or not self._is_pandas:
            return self._write([(shape.time_name or "time", times), *columns], None)
        from . import _pandas

        return self._write(columns, _pandas.index(times, shape.time_name))

    @property
    def _is_pandas(self) -> bool:
        return self._tables[0].index is not None if self._tables else self._shape.is_pandas

    def _write(self, columns: list[tuple[str, Cells]], index: Any) -> Any:
        named: dict[str, Cells] = {}
        for name, cells in columns:
            unique, count = name, 1
            while unique in named:
                unique = f"{name}_{(count := count + 1)}"
            named[unique] = cells
        if not self._is_pandas:
            return {name: _numpy.write(cells) for name, cells in named.items()}
        from . import _pandas

        return _pandas.write(named, index)


def note_skips(table: _native.Table, feed: Sequence[Rows]) -> None:
    """Tells each input which of its rows the engine has turned away."""
    skips = np.frombuffer(table.take_skipped(), np.int64).reshape(-1, 3)
    if len(skips) == 0:
        return
    ports, places, reasons = skips.T
    for rows in feed:
        for code, reason in _REASONS.items():
            if len(found := places[(ports == rows.port) & (reasons == code)]):
                rows.skipped[reason] = np.sort(rows.positions[found])


def _name_in(match: re.Match[str] | None) -> str:
    """The last name that was matched, without its quotes."""
    if match is None or match.lastindex is None:
        return ""
    quote = ("", "`", '"')[match.lastindex % 3]
    return match[match.lastindex].replace(2 * quote, quote)


def _form_of(name: str, kind: Kind, forms: dict[str, Form]) -> Form:
    """That of the column which is copied. As in formulas, case matters only if two differ in it."""
    if kind == Kind.NUMBER:
        return Form("number")
    alike = (form for other, form in forms.items() if other.lower() == name.lower())
    form = forms.get(name) or next(alike, None)
    return form if form and form.kind == kind else Form("text" if kind == Kind.TEXT else "integer")
