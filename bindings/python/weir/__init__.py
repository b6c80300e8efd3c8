"""Stateful streaming operators, run once per key over NumPy arrays and pandas frames.

`run` does one table at once, and an `Engine` keeps its state from one table to the next.
"""

from importlib.metadata import version as _version

from ._engine import Engine, run
from ._errors import Error, SkippedRowsWarning

__all__ = ["Engine", "Error", "SkippedRowsWarning", "run"]
__version__ = _version("weir")
