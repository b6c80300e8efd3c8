from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Code = Literal[
    "program", "schema", "data", "late", "overlap", "limit", "usage", "system", "damaged", "changed"
]
Reason = Literal["late", "overlap", "missing key", "missing time"]


class Error(ValueError):
    """What weir raises. The message names the place and the cause.

    `code` is the kind of fault. If any rows were taken all the same, `results` holds theirs.
    For late and overlapping rows, `rows` and `input` are as in a SkippedRowsWarning.
    """

    __module__ = "weir"

    results: Any = None
    rows: NDArray[np.int64] | None = None
    input: int | None = None

    def __init__(self, message: str, code: Code = "usage") -> None:
        super().__init__(message)
        self.code = code


class SkippedRowsWarning(UserWarning):
    """Rows were left out as asked, and changed no state.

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
