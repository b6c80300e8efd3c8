"""Gathers what one call gives, and makes a table of the kind that was pushed."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _numpy
from ._binding import Shape
from ._columns import Cells, Form, mask_of
from ._errors import Reason, SkippedRowsWarning
from ._job import Job
from ._native import Kind
from ._tables import Table

_REASONS: dict[int, tuple[Reason, str]] = {
    _native.LATE: ("late", "came after a later time; sort by time, or see order="),
    _native.MISSING_KEY: ("missing key", "had no key"),
    _native.MISSING_TIME: ("missing time", "had no time"),
}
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
        self, job: Job, shape: Shape, engine: _native.Engine, tables: Sequence[Table]
    ) -> None:
        self._job, self._shape, self._tables = job, shape, tables
        self._outputs = engine.outputs()
        self._headings = self._formula_headings() if job.select else self._program_headings()
        layout = [(heading.form.kind, heading.places) for heading in self._headings]
        self.table = _native.Table(layout, not job.select, sum(table.size for table in tables))
        self._skipped = np.empty((0, 3), np.int64)

    def _formula_headings(self) -> list[_Heading]:
        """The formulas' own columns, and with a `where` the rows' positions after them."""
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
        if self._job.where is not None:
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
        self._skipped = np.frombuffer(self.table.take_skipped(), np.int64).reshape(-1, 3)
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
        """A row for each of the input's, or for each that `where` kept."""
        size, index = (self._tables[0].size, self._tables[0].index) if self._tables else (0, None)
        rows: NDArray[np.int64] | None = None
        if self._job.where is not None:
            rows = columns.pop()[1].values
        elif not is_whole or len(self._skipped):
            taken = np.delete(np.arange(size), self._skipped[:, 1])[: len(columns[0][1].values)]
            if is_whole:
                columns = [(name, cells.spread(taken, size)) for name, cells in columns]
            else:
                rows = taken
        if index is not None and rows is not None:
            index = index.take(rows)
        return self._write(columns, index)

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

    def warn_of_skips(self, stacklevel: int) -> None:
        if len(self._skipped) == 0:
            return
        ports, all_rows, reasons = self._skipped.T
        for port, table in enumerate(self._tables):
            for code, (reason, cause) in _REASONS.items():
                rows = all_rows[(ports == port) & (reasons == code)]
                if len(rows) == 0:
                    continue
                of_input = f" of table {port}" if len(self._tables) > 1 else ""
                warning = SkippedRowsWarning(
                    f"skipped {len(rows)} of {table.size} rows{of_input}, the first at position "
                    f"{rows[0]}: they {cause}"
                )
                warning.reason, warning.rows, warning.input = reason, rows, port
                warnings.warn(warning, stacklevel=stacklevel + 1)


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
