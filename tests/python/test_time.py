"""Where times come from."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import weir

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


@pytest.mark.parametrize("ttl", ["1m", 60 * 10**9, dt.timedelta(minutes=1), np.timedelta64(1, "m")])
def test_keys_expire(ttl):
    frame = pd.DataFrame({"k": 1, "x": X}, TIMES)
    assert weir.run(frame, key="k", ttl=ttl, select="s = sum(x)")["s"].tolist() == [1, 3, 7, 8]


def chosen(columns, **options):
    """The sums of x in a window of a minute."""
    return weir.run(pd.DataFrame(columns), select="s = sum(x, 1m)", **options)["s"].tolist()


DAY = TIMES.normalize()
CLOCK = TIMES - DAY


@pytest.mark.parametrize(
    "columns",
    [
        {"order_id": [907, 312, 655, 1], "x": X, "created_at": TIMES},
        {"x": X, "created_at": TIMES.strftime("%Y-%m-%dT%H:%M:%SZ")},
        {"x": X, "at": TIMES.tz_localize("UTC").tz_convert("Europe/Berlin").astype(str)},
        {"x": X, "at": pd.Categorical(TIMES)},
        {"date": DAY, "seen": TIMES, "x": X},
        {"date": DAY.tz_localize("Asia/Tokyo"), "seen": TIMES, "x": X},
        {"loaded": TIMES[::-1], "Event Time (UTC)": TIMES, "x": X},
        {"<DATE>": TIMES.strftime("%Y.%m.%d"), "<TIME>": TIMES.strftime("%H:%M:%S"), "x": X},
        {"Tag": TIMES.date, "Uhr": TIMES.time, "x": X},
        {"date": TIMES.strftime("%Y%m%d").astype(int), "time": CLOCK, "x": X},
        {"time": TIMES.time, "x": X},
        {"x": X, "ts": 1774745970.1 + SECONDS},
        {"x": X, "time": 0.1 + SECONDS},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_the_time_is_found(columns):
    assert chosen(columns) == SUMS
    assert chosen(pd.DataFrame(columns)[::-1]) == SUMS[::-1]


def test_a_date_and_a_time_of_day_by_name():
    columns = {"a": DAY, "b": DAY, "c": CLOCK, "x": X}
    assert chosen(columns, time=["b", "c"]) == SUMS
    with pytest.raises(weir.Error, match="which are no date without a zone and time of day"):
        chosen(columns, time=["a", "b"])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"pickup": TIMES, "dropoff": TIMES},
            "may be 'pickup' or 'dropoff': .* time=.* time=False",
        ),
        ({"date": DAY, "in": TIMES.time, "out": TIMES.time}, "may be 'in' or 'out'"),
        ({"date": DAY, "epoch": SECONDS}, "may be 'date' or 'epoch'"),
        ({"at": TIMES.strftime("%d/%m/%Y")}, "row 0 has '29/03/2026', .*to_datetime"),
        ({"at": ["2026-01-01", "2026-01-02", "Total", None]}, "row 2 has 'Total'"),
        ({"at": ["2026-01-01 10:00", "2026-01-01 10:00Z"] * 2}, "with a zone, and others without"),
        ({"at": ["9999-01-01", "2026-01-01 00:00:00.000000001"] * 2}, "'at': .*(64 bits|ISO 8601)"),
        ({"date": TIMES.strftime("%b %d, %Y")}, "not text; see pandas.to_datetime"),
        ({"at": TIMES.insert(1, pd.NaT)[:4]}, "'at': row 1 has no time; skip_bad_rows=True"),
    ],
)
def test_a_time_in_doubt_is_refused_unless_it_is_of_no_account(columns, message):
    frame = pd.DataFrame(columns | {"x": X})
    with pytest.raises(weir.Error, match=message):
        weir.run(frame, select="sum(x)")
    assert weir.run(frame, select="s = sum(x)", time=False)["s"].tolist() == [1, 3, 7, 15]
    assert weir.run(frame, select="y = 2 * x")["y"].tolist() == [2, 4, 8, 16]


def test_two_time_columns_of_one_name_are_refused():
    frame = pd.DataFrame({"a": TIMES, "b": TIMES, "x": X}).set_axis(["time", "time", "x"], axis=1)
    with pytest.raises(weir.Error, match="several columns are named 'time'"):
        weir.run(frame, select="sum(x)")


def test_a_measured_time_does_not_sort_the_rows_unasked():
    laps = {"time": [61, 59, 60]}
    with pytest.raises(weir.Error, match="the time may be 'time'"):
        weir.run(laps, select="best = min(time)")
    assert weir.run(laps, select="best = min(time)", time=False)["best"].tolist() == [61, 59, 59]


def test_leading_integers_are_the_time_only_if_they_do_not_go_back():
    assert chosen({"tick": SECONDS, "x": X}, time_unit="s") == SUMS
    for columns, key in (({"id": SECONDS[::-1], "x": X}, None), ({"id": SECONDS, "x": X}, "id")):
        with pytest.raises(weir.Error, match="name their column with time="):
            chosen(columns, key=key, time_unit="s")


def test_a_date_that_is_the_key_is_no_time():
    data = {"day": np.array([2, 1, 2], "M8[D]"), "x": [1, 2, 4]}
    engine = weir.Engine(key="day", select="s = sum(x)", order="strict")
    assert engine.push(data)["s"].tolist() == [1, 2, 5]


@pytest.mark.parametrize(
    "index",
    [
        TIMES,
        TIMES.astype(str),
        pd.period_range("2026-01", periods=4, freq="M"),
        TIMES.rename("t"),
        pd.Index(["2025-11", "2025-12", "2026-01", "2026-02"]),
        pd.MultiIndex.from_product([["a"], TIMES]),
    ],
)
def test_an_index_of_dates_orders_the_rows(index):
    frame = pd.DataFrame({"x": X}, index)[::-1]
    assert weir.run(frame, select="s = sum(x)")["s"].tolist() == [15, 7, 3, 1]


def test_dates_in_arrow_views():
    dates = pa.array(["2026-01-02", "2026-01-01"], pa.string_view())
    frame = pd.DataFrame({"at": pd.arrays.ArrowExtensionArray(dates), "x": [1, 2]})
    assert weir.run(frame, select="s = sum(x)")["s"].tolist() == [3, 2]


def test_compact_dates():
    data = {"date": [20250130, 20250131, 20250201], "x": [1, 2, 4]}
    assert weir.run(data, select="s = sum(x, 2d)")["s"].tolist() == [1, 3, 6]


def times_of(texts, **options):
    program = {
        "operators": [{"id": "in", "type": "Input", "portTypes": ["number"]}],
        "connections": [],
        "entryOperator": "in",
        "output": {"in": ["o1"]},
    }
    actual = weir.run({"t": texts, "x": [1] * len(texts)}, program=program, **options)
    return np.datetime_as_string(actual["t"], "ms").tolist()


def test_hour_24_and_a_leap_second():
    texts = ["2016-12-31 23:59:59", "2016-12-31 23:59:60", "2016-12-31 24:00"]
    assert times_of(texts, time_unit="ms") == [
        "2016-12-31T23:59:59.000",
        "2016-12-31T23:59:59.999",
        "2017-01-01T00:00:00.000",
    ]


def test_a_unit_that_changes_is_refused():
    engine = weir.Engine(time_unit="ms", select="sum(x, 1m)")
    engine.push({"time": [1735689599000], "x": [1]})
    with pytest.raises(weir.Error, match=r"row 1 .* past the year 5000; give the time_unit="):
        engine.push({"time": [1735689599500, 1735689600000000], "x": [1, 1]})


@pytest.mark.parametrize("step", ["20min", "1h"])
@pytest.mark.parametrize("layout", ["by time", "by key", "newest first"])
def test_the_order_of_the_rows_settles_the_repeated_hour(step, layout):
    true = pd.date_range("2024-10-27", "2024-10-27 05:00", freq=step, tz="Europe/Berlin")
    frame = pd.DataFrame({"t": true.repeat(2), "k": ["a", "b"] * len(true)})
    frame["x"] = 2.0 ** np.arange(len(frame))
    frame = frame.sort_values("k", kind="stable") if layout == "by key" else frame
    frame = frame[::-1] if layout == "newest first" else frame
    local = frame.assign(t=frame["t"].dt.tz_localize(None))
    options = {"key": "k", "select": "sum(x, 90m)"}
    assert_frame_equal(
        weir.run(local, timezone="Europe/Berlin", **options), weir.run(frame, **options)
    )


@pytest.mark.parametrize(
    ("time", "cause"), [("2024-10-27 02:30", "showed twice"), ("2024-03-31 02:30", "skipped")]
)
def test_a_local_time_in_doubt_is_refused(time, cause):
    with pytest.raises(weir.Error, match=f"row 1 .* the clocks of Europe/Berlin {cause}"):
        times_of(["2024-01-01 00:00", time], timezone="Europe/Berlin")


def test_rows_without_a_time_are_skipped_when_asked_and_keep_their_place():
    frame = pd.DataFrame({"t": pd.array(range(3000)), "k": "a", "id": range(3000)})
    timeless = [0, 1024, 1025, 2999]
    frame.loc[timeless, "t"] = None
    with pytest.warns(weir.SkippedRowsWarning, match="4 of 3000 rows, the first at") as caught:
        actual = weir.run(
            frame, time="t", key="k", select=["n = count()", "id", "k"], skip_bad_rows=True
        )
    assert [(one.message.reason, one.message.rows.tolist(), one.filename) for one in caught] == [
        ("missing time", timeless, __file__)
    ]
    kept = frame.drop(timeless)
    expected = kept.assign(n=np.arange(len(kept)) + 1.0).astype({"id": "Int64"})
    assert_frame_equal(actual, expected[["n", "id", "k"]].reindex(frame.index))
