"""Results equal those of pandas' groupby().rolling()."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import weir

NASDAQ = Path(os.environ.get("WEIR_SHARED", "../shared")) / "public/streams/nasdaq_trades.csv"
STATISTICS = ["mean", "std", "sum", "min", "max", "count"]


def generated():
    """Like the recording: a few symbols of uneven frequency, and many rows in one second."""
    random = np.random.default_rng(1)
    size = 6000
    symbols = np.array(["TSLA", "AMD", "NVDA", "BRK.B", "A NAME PAST 7 BYTES", "ÖMV", "RARE"])
    which = random.choice(7, size, p=[0.4, 0.25, 0.15, 0.1, 0.05, 0.048, 0.002])
    seconds = random.choice([0, 0, 1, 2, 90], size).cumsum()
    return pd.DataFrame(
        {
            "timestamp": pd.to_datetime(1693929600 + seconds, unit="s", utc=True),
            "id": symbols[which],
            "price": 100 * (1 + which) + random.normal(0, 0.05, size).cumsum().round(2),
        }
    )


@pytest.fixture(scope="module", params=["generated", "nasdaq"])
def trades(request):
    if request.param == "generated":
        return generated()
    if not NASDAQ.exists():
        pytest.skip(f"there is no {NASDAQ}")
    return pd.read_csv(NASDAQ, parse_dates=["timestamp"])


def rolling(trades, statistic, window, **options):
    """In the rows' own order. With a duration, pandas labels the results by time."""
    windows = trades.groupby("id").rolling(window, **options)["price"]
    order = trades.sort_values("id", kind="stable").index
    return getattr(windows, statistic)().set_axis(order).reindex(trades.index)


def assert_same(actual, expected, statistic):
    if statistic in ("min", "max", "count"):
        assert_series_equal(actual, expected, check_names=False, check_exact=True)
    elif statistic == "std":
        # pandas keeps a running variance, whose error is absolute.
        assert_series_equal(actual**2, expected**2, check_names=False, rtol=1e-9, atol=1e-9)
    else:
        assert_series_equal(actual, expected, check_names=False, rtol=1e-13, atol=0)
    assert actual.count() > len(actual) / 2


@pytest.mark.parametrize("statistic", STATISTICS)
def test_windows_of_rows(trades, statistic):
    actual = weir.run(trades, key="id", select=f"x = {statistic}(price, 20)")["x"]
    assert_same(actual, rolling(trades, statistic, 20), statistic)


@pytest.mark.parametrize("statistic", STATISTICS)
def test_windows_of_time(trades, statistic):
    actual = weir.run(trades, key="id", time="timestamp", select=f"x = {statistic}(price, 5m)")["x"]
    assert_same(actual, rolling(trades, statistic, "5min", on="timestamp"), statistic)


def test_windows_of_time_with_more_state_than_the_cache_holds():
    keys, rounds = 50_000, 8
    x = np.random.default_rng(1).integers(100, size=(rounds, keys))
    rows = {"t": np.arange(rounds).repeat(keys), "id": np.tile(np.arange(keys), rounds)}
    actual = weir.run(
        rows | {"x": x.ravel()}, key="id", time="t", time_unit="s", select="s = sum(x, 5s)"
    )
    expected = [x[max(t - 4, 0) : t + 1].sum(axis=0) for t in range(rounds)]
    assert np.array_equal(actual["s"], np.ravel(expected))


def test_deviations_equal_those_of_each_window_by_itself(trades):
    actual = weir.run(trades, key="id", select="x = std(price, 20)")["x"]
    windows = trades.groupby("id")["price"].rolling(20)
    expected = windows.apply(lambda x: (x - x[0]).std(ddof=1), raw=True).droplevel(0).sort_index()
    assert_series_equal(actual, expected, check_names=False, rtol=1e-9, atol=0)


def test_running_functions(trades):
    prices = trades.groupby("id")["price"]
    expected = {
        "sum(price)": prices.cumsum(),
        "max(price)": prices.cummax(),
        "diff(price)": prices.diff(),
        "prev(price)": prices.shift(),
        "ema(price, 0.1)": prices.ewm(alpha=0.1, adjust=False).mean().droplevel(0).sort_index(),
        "count()": prices.cumcount() + 1.0,
    }
    actual = weir.run(trades, key="id", select=list(expected))
    assert_frame_equal(actual, pd.DataFrame(expected), rtol=1e-12, atol=0)


def test_a_window_passes_missing_values_by(trades):
    gappy = trades.assign(price=trades["price"].mask(np.arange(len(trades)) % 7 == 3))
    actual = weir.run(gappy, key="id", select="x = mean(price, 20)")["x"]
    expected = rolling(gappy.dropna(subset="price"), "mean", 20).reindex(gappy.index)
    assert_same(actual, expected, "mean")


def test_where_keeps_the_labels_of_its_rows(trades):
    labelled = trades.set_axis([f"row {i}" for i in range(len(trades))])
    actual = weir.run(
        labelled, key="id", select=["id", "top = max(price, 20)"], where="price = top"
    )
    expected = labelled.assign(top=rolling(labelled, "max", 20)).query("price == top")
    assert 0 < len(expected) < len(trades) / 2
    assert_frame_equal(actual, expected[["id", "top"]], check_exact=True)
