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

MOST_RUNS = 5
ENOUGH_SECONDS = 4


@dataclass(frozen=True)
class Case:
    statistics: tuple[str, ...]
    window: int | str
    """Rows, or a duration."""
    keys: int
    key_type: str


CASES = [
    Case(("mean",), 20, 1_000, "text"),
    Case(("mean", "std"), 20, 1_000, "integer"),
    Case(("mean",), 20, 100_000, "text"),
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


def grouped_prices(trades: pd.DataFrame, case: Case) -> Any:
    indexed = trades.set_index("time") if time_column(case) else trades
    return indexed.groupby("id", sort=False)["price"]


def with_rolling(trades: pd.DataFrame, case: Case) -> dict[str, Any]:
    """It is spared the work of putting its results back in the order of the rows."""
    windows = grouped_prices(trades, case).rolling(case.window)
    return {name: getattr(windows, name)() for name in case.statistics}


def with_transform(trades: pd.DataFrame, case: Case) -> dict[str, Any]:
    """The faster way in pandas while the keys are few."""
    prices = grouped_prices(trades, case)
    return {
        name: prices.transform(lambda x, name=name: getattr(x.rolling(case.window), name)())
        for name in case.statistics
    }


def with_polars(trades: Any, case: Case) -> Any:
    def rolling(name: str) -> Any:
        if isinstance(case.window, str):
            return getattr(pl.col("price"), f"rolling_{name}_by")("time", case.window)
        return getattr(pl.col("price"), f"rolling_{name}")(case.window)

    columns = (rolling(name).over("id").alias(name) for name in case.statistics)
    return trades.lazy().select(columns).collect()


def time_column(case: Case) -> str | None:
    return "time" if isinstance(case.window, str) else None


def best_time(call: Callable[[], Any]) -> tuple[float, Any]:
    """Seconds, and the result."""
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        result = None  # Each run finds the same memory free.
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure(trades: pd.DataFrame, case: Case) -> list[float]:
    seconds, ours = best_time(partial(with_weir, trades, case))
    times = [seconds]
    by_key = np.argsort(trades["id"].factorize()[0], kind="stable")
    rivals: list[tuple[Callable[[], Any], Any]] = [
        (partial(with_rolling, trades, case), by_key),
        (partial(with_transform, trades, case), slice(None)),
        (partial(with_polars, pl.from_pandas(trades), case), slice(None)),
    ]
    for call, order in rivals:
        seconds, theirs = best_time(call)
        times.append(seconds)
        for name in case.statistics:
            np.testing.assert_allclose(ours[name].to_numpy()[order], theirs[name], rtol=1e-8)
    return times


def main() -> None:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
    print(
        f"{rows:,} rows; weir {weir.__version__}, pandas {pd.__version__}, "
        f"Polars {pl.__version__} on {pl.thread_pool_size()} threads\n"
    )
    print("| Job | Keys | weir | pandas, `rolling` | pandas, `transform` | Polars |")
    print("|---|---|--:|--:|--:|--:|")
    for case in CASES:
        ours, *others = measure(make_trades(rows, case), case)
        job = ", ".join(f"`{name}(price, {case.window})`" for name in case.statistics)
        rivals = " | ".join(f"{other * 1e3:,.0f} ms ({other / ours:.1f}x)" for other in others)
        print(
            f"| {job} | {case.keys:,} {case.key_type} | {ours * 1e3:,.0f} ms | {rivals} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
