"""Where times come from, and rows that are skipped."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import weir

NAN = np.nan
SECONDS = np.array([0, 30, 60, 200])
TIMES = pd.to_datetime(1774745970 + SECONDS, unit="s")  # Berlin's clocks change after the first.
X = [1.0, 2, 4, 8]
SUMS = [1, 3, 6, 8]


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        *((TIMES.as_unit(unit), None) for unit in ("s", "ms", "us", "ns")),
        (TIMES.tz_localize("UTC").tz_convert("Europe/Berlin"), None),
        (TIMES - TIMES[0], None),
        (list(TIMES.to_pydatetime()), None),
        (TIMES + pd.to_timedelta([400, 0, -400, 0], "ms"), "s"),
        (np.datetime64("9000-01-01") + SECONDS.astype("m8[s]"), "s"),
        (SECONDS * 1000, "ms"),
        (SECONDS * 1.0, "s"),
    ],
)
def test_a_column_of_times(times, unit):
    actual = weir.run({"t": times, "x": X}, time="t", time_unit=unit, select="s = sum(x, 1m)")
    assert actual["s"].tolist() == SUMS


def test_times_in_the_index():
    frame = pd.DataFrame({"x": X}, TIMES)
    assert weir.run(frame, select="s = sum(x, 1m)")["s"].tolist() == SUMS
    levels = frame.set_axis(pd.MultiIndex.from_arrays([["a"] * 4, TIMES], names=["k", "t"]))
    assert weir.run(levels, key="k", time="t", select="s = sum(x, 1m)")["s"].tolist() == SUMS


def test_windows_of_rows_ignore_the_order_of_the_index():
    frame = pd.DataFrame({"x": X}, TIMES[::-1])
    assert weir.run(frame, select="s = sum(x, 2)")["s"].tolist()[1:] == [3, 6, 12]


@pytest.mark.parametrize("ttl", ["1m", 60 * 10**9, dt.timedelta(minutes=1), np.timedelta64(1, "m")])
def test_keys_expire(ttl):
    frame = pd.DataFrame({"k": 1, "x": X}, TIMES)
    assert weir.run(frame, key="k", ttl=ttl, select="s = sum(x)")["s"].tolist() == [1, 3, 7, 8]


def test_skipped_rows_are_reported_and_keep_their_place():
    size = 3000
    frame = pd.DataFrame({"t": pd.array(range(size)), "k": "a", "id": range(size)})
    frame.loc[[0, 1024, 1025, 2999], "t"] = None
    frame.loc[[7, 2047], "k"] = None
    frame.loc[[2500], "t"] = 5
    with pytest.warns(weir.SkippedRowsWarning) as caught:
        actual = weir.run(frame, time="t", key="k", select=["n = count()", "id", "k"])

    reported = {one.message.reason: one.message.rows.tolist() for one in caught}
    assert reported == {
        "late": [2500],
        "missing key": [7, 2047],
        "missing time": [0, 1024, 1025, 2999],
    }
    assert str(caught[1].message).startswith("skipped 2 of 3000 rows, the first at position 7")
    assert {one.filename for one in caught} == {__file__}
    kept = frame.drop([row for rows in reported.values() for row in rows])
    expected = kept.assign(n=np.arange(len(kept)) + 1.0).astype({"id": "Int64"})
    assert_frame_equal(actual, expected[["n", "id", "k"]].reindex(frame.index))


def test_orders():
    data = {"t": [5, 1, 5, 4], "k": list("abaa")}
    options = {"time": "t", "key": "k", "select": "n = count()"}
    assert weir.run(data, order="arrival", **options)["n"].tolist() == [1, 1, 2, 3]
    with pytest.warns(weir.SkippedRowsWarning, match="1 of 4"):
        assert_array_equal(weir.run(data, **options)["n"], [1, 1, 2, NAN])
    with pytest.warns(weir.SkippedRowsWarning, match="3 of 4"):
        assert_array_equal(weir.run(data, order="strict", **options)["n"], [1, NAN, NAN, NAN])
