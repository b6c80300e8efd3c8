from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Code = Literal["program", "schema", "data", "limit", "usage", "system", "damaged", "changed"]
Reason = Literal["late", "missing key", "missing time"]


class Error(ValueError):
    """What weir raises. The message names the place and the cause.

    `code` is the kind of fault. If it ended a run, `results` holds those of the rows before it.
    """

    __module__ = "weir"

    def __init__(self, message: str, code: Code = "usage") -> None:
        super().__init__(message)
        self.code = code
        self.results: Any = None


class SkippedRowsWarning(UserWarning):
    """Rows were turned away, and changed no state.

    `rows` are their positions in the table, and `input` is that table's place in the call.
    """

    __module__ = "weir"

    reason: Reason
    rows: NDArray[np.int64]
    input: int


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts `place` in front of the message of an Error."""
    try:
        yield
    except Error as error:
        raise Error(f"{place}: {error}", error.code) from None
