#!/usr/bin/env python3
"""Rolling statistics for each key, with weir, pandas and Polars; see docs/python.md.

    perf/python.py [ROWS]        needs weir, pandas, pyarrow and polars installed

Each library starts from its own frame in memory, and the results are checked to be equal.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import weir

ROUNDS = 3


@dataclass(frozen=True)
class Case:
    statistics: tuple[str, ...]
    window: int | str
    """Rows, or a duration."""
    keys: int
    key_type: str


CASES = [
    Case(("mean",), 20, 1_000, "text"),
    Case(("mean", "std"), 20, 1_000, "text"),
    Case(("mean", "std"), 20, 1_000, "integer"),
    Case(("mean", "std"), 20, 100_000, "text"),
    Case(("mean",), "30s", 1_000, "text"),
]


def make_trades(rows: int, case: Case) -> pd.DataFrame:
    random = np.random.default_rng(1)
    keys = pd.Index(range(case.keys))
    return pd.DataFrame(
        {
            "time": pd.date_range("2026-01-01", periods=rows, freq="ms"),
            "id": (keys.map("S{}".format) if case.key_type == "text" else keys).take(
                random.integers(case.keys, size=rows)
            ),
            "price": random.normal(100, 5, rows).round(2),
        }
    )


def with_weir(trades: pd.DataFrame, case: Case) -> pd.DataFrame:
    select = [f"{name} = {name}(price, {case.window})" for name in case.statistics]
    return weir.run(trades, key="id", select=select, time=time_column(case))


def with_pandas(trades: pd.DataFrame, case: Case) -> dict[str, Any]:
    """It is spared the work of putting its results back in the order of the rows."""
    windows = trades.groupby("id", sort=False).rolling(case.window, on=time_column(case))["price"]
    return {name: getattr(windows, name)() for name in case.statistics}


def with_polars(trades: Any, case: Case) -> Any:
    def rolling(name: str) -> Any:
        if isinstance(case.window, str):
            return getattr(pl.col("price"), f"rolling_{name}_by")("time", case.window)
        return getattr(pl.col("price"), f"rolling_{name}")(case.window)

    columns = (rolling(name).over("id").alias(name) for name in case.statistics)
    return trades.lazy().select(columns).collect()


def time_column(case: Case) -> str | None:
    return "time" if isinstance(case.window, str) else None


def measure(trades: pd.DataFrame, case: Case) -> dict[str, float]:
    """The best time of each library. They take turns."""
    calls: dict[str, Callable[[], Any]] = {
        "weir": partial(with_weir, trades, case),
        "pandas": partial(with_pandas, trades, case),
        "polars": partial(with_polars, pl.from_pandas(trades), case),
    }
    best = dict.fromkeys(calls, np.inf)
    results: dict[str, Any] = {}
    for _ in range(ROUNDS):
        results.clear()
        for library, call in calls.items():
            start = time.perf_counter()
            results[library] = call()
            best[library] = min(best[library], time.perf_counter() - start)

    by_key = np.argsort(trades["id"].factorize()[0], kind="stable")
    for name in case.statistics:
        ours = results["weir"][name].to_numpy()
        np.testing.assert_allclose(ours[by_key], results["pandas"][name], rtol=1e-8)
        np.testing.assert_allclose(ours, results["polars"][name], rtol=1e-8)
    return best


def main() -> None:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
    print(
        f"{rows:,} rows; weir {weir.__version__}, pandas {pd.__version__}, "
        f"Polars {pl.__version__} on {pl.thread_pool_size()} threads\n"
    )
    print("| Job | Keys | weir | pandas | Polars |\n|---|---|--:|--:|--:|")
    for case in CASES:
        ours, *others = measure(make_trades(rows, case), case).values()
        job = ", ".join(f"`{name}(price, {case.window})`" for name in case.statistics)
        rivals = " | ".join(f"{other * 1e3:,.0f} ms ({other / ours:.1f}x)" for other in others)
        print(
            f"| {job} | {case.keys:,} {case.key_type} | {ours * 1e3:,.0f} ms | {rivals} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
