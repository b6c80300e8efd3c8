"""JSON programs: bars, several inputs and several outputs."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import weir


def keyed(keys, *steps):
    """A program that runs the steps, one after another, for each key."""
    prototype = {
        "operators": list(steps),
        "connections": [{"from": steps[0]["id"], "to": steps[1]["id"]}],
        "entry": {"operator": steps[0]["id"]},
        "output": {"operator": steps[1]["id"]},
    }
    inputs = [{"key": key} for key in keys]
    return {
        "operators": [
            {"id": "in", "type": "Input", "portTypes": ["vector_number"] * len(keys)},
            {"id": "out", "type": "KeyedPipeline", "inputs": inputs, "prototype": prototype},
        ],
        "connections": [
            {"from": "in", "fromPort": f"o{n}", "to": "out", "toPort": f"i{n}"}
            for n in range(1, len(keys) + 1)
        ],
        "entryOperator": "in",
        "output": {"out": ["o1"]},
    }


BARS = keyed(
    ["id"],
    {"id": "price", "type": "VectorExtract", "index": 1},
    {"id": "bar", "type": "Bars", "interval": "1m"},
)
WITH_QUOTE = keyed(
    ["id", "ticker"],
    {"id": "both", "type": "Latest"},
    {"id": "pick", "type": "Expression", "select": ["price", "bid"]},
)


def ticks(seed, size, names=("time", "id", "price")):
    random = np.random.default_rng(seed)
    times = pd.to_datetime(random.integers(0, 3, size).cumsum(), unit="s", utc=True)
    values = [times.tz_convert("Asia/Tokyo"), random.choice(["a", "b"], size), random.random(size)]
    return pd.DataFrame(dict(zip(names, values, strict=True)))


def test_bands_from_a_file(request):
    trades = ticks(1, 500)
    path = request.config.rootpath / "perf/workloads/bands.json"
    actual = weir.run(trades, program=path, time="time")
    windows = trades.groupby("id")["price"].rolling(20)
    mean, spread = (x.droplevel(0).sort_index().dropna() for x in (windows.mean(), windows.std()))
    expected = trades.loc[mean.index, ["time", "id"]]
    expected = expected.assign(lower=mean - 2 * spread, mean=mean, upper=mean + 2 * spread)
    assert_frame_equal(actual, expected.reset_index(drop=True), rtol=1e-9)


def test_bars_equal_resample():
    trades = ticks(2, 3000).set_index("time")
    actual = weir.run(trades, program=BARS)
    assert (actual.index.name, actual.index.dtype) == ("time", trades.index.dtype)
    expected = trades.groupby("id")["price"].resample("1min").ohlc()
    bars = actual.set_index(["id", "start"]).sort_index()[["first", "max", "min", "last"]]
    assert_frame_equal(bars.set_axis(expected.columns, axis=1), expected, check_names=False)


def test_advance_and_finish_close_bars():
    start = pd.Timestamp("2026-01-01 09:00", tz="UTC")
    trades = pd.DataFrame({"id": "a", "price": [1.0, 2.0]}, start + pd.to_timedelta([1, 2], "s"))
    engine = weir.Engine(program=BARS)
    assert engine.push(trades).empty
    assert engine.advance(start + pd.Timedelta("59s")).empty
    with pytest.raises(weir.Error, match="but the first times were datetimes with a zone"):
        engine.advance(start.tz_localize(None))
    closed = engine.advance(start + pd.Timedelta("61s"))
    assert closed.index.tolist() == [start + pd.Timedelta("61s")]
    assert closed[["start", "sum"]].to_numpy().tolist() == [[start, 3]]

    with pytest.raises(weir.Error, match=r"row 0 \(and 1 more\) is late"):
        engine.push(trades)
    engine.push(trades.shift(freq="5min") * [1, 2])
    assert engine.finish()["sum"].tolist() == [6]


@pytest.mark.parametrize(("lateness", "closed"), [("0.5m", ["a"]), (30, ["a"]), ("31s", [])])
def test_lateness_closes_the_bars_of_silent_keys(lateness, closed):
    engine = weir.Engine(program=BARS, time="t", time_unit="s", lateness=lateness)
    rows = {"t": [0, 89, 90], "id": ["a", "b", "c"], "x": [1, 2, 3]}
    assert engine.push(rows)["id"].tolist() == closed


def test_two_inputs_equal_merge_asof():
    trades, quotes = ticks(3, 3000), ticks(4, 2500, ("time", "ticker", "bid"))[20:]
    actual = weir.run(trades, quotes, program=WITH_QUOTE, time="time")
    expected = pd.merge_asof(trades, quotes.rename(columns={"ticker": "id"}), on="time", by="id")
    assert_frame_equal(actual, expected, check_exact=True)


def test_a_join_of_frames_in_any_order_never_sees_a_later_quote():
    trades, quotes = ticks(3, 300), ticks(4, 250, ("quoted", "ticker", "bid"))
    expected = pd.merge_asof(
        trades, quotes.set_axis(["time", "id", "bid"], axis=1), "time", by="id"
    )
    actual = weir.run(
        trades.sort_values("id", kind="stable"),
        quotes.sort_values("quoted", ascending=False, kind="stable"),
        program=WITH_QUOTE,
    )
    assert_frame_equal(actual, expected.sort_values(["time", "id"], ignore_index=True))


def test_a_quote_of_the_same_time_is_seen_whichever_table_is_first():
    trades, quotes = {"time": [5], "price": [2.0]}, {"time": [5, 6], "bid": [1.0, 9.0]}
    for tables, (to_i1, to_i2) in (
        [(trades, quotes), ("o1", "o2")],
        [(quotes, trades), ("o2", "o1")],
    ):
        program = {
            "operators": [
                {"id": "in", "type": "Input", "portTypes": ["vector_number"] * 2},
                {"id": "both", "type": "Latest"},
            ],
            "connections": [
                {"from": "in", "fromPort": to_i1, "to": "both", "toPort": "i1"},
                {"from": "in", "fromPort": to_i2, "to": "both", "toPort": "i2"},
            ],
            "entryOperator": "in",
            "output": {"both": ["o1"]},
        }
        assert weir.run(*tables, program=program)["bid"].tolist() == [1]


def test_a_trade_that_comes_after_a_later_quote_is_late():
    engine = weir.Engine(program=WITH_QUOTE)
    quotes = {"time": [0, 10], "ticker": ["a", "a"], "bid": [99, 50]}
    engine.push({"time": [1], "id": ["a"], "price": [100]}, quotes)
    with pytest.raises(weir.Error, match="row 0 of table 0 is late") as caught:
        engine.push({"time": [5], "id": ["a"], "price": [101]}, {name: [] for name in quotes})
    assert (caught.value.input, len(caught.value.results["bid"])) == (0, 0)


def test_results_keep_the_order_of_a_frame_whose_keys_are_each_in_order(request):
    path = request.config.rootpath / "perf/workloads/bands.json"
    trades = ticks(1, 500)
    in_time_order = weir.run(trades, program=path)
    grouped = weir.run(trades.sort_values("id", kind="stable"), program=path)
    assert_frame_equal(grouped, in_time_order.sort_values("id", kind="stable", ignore_index=True))


def test_bars_of_a_shuffled_frame_and_of_a_missing_key():
    trades = ticks(2, 500).drop_duplicates("time").replace({"id": {"b": None}})
    actual = weir.run(trades.sample(frac=1, random_state=1), program=BARS)
    assert_frame_equal(actual, weir.run(trades, program=BARS))
    assert actual["count"][actual["id"].isna()].sum() == trades["id"].isna().sum() > 0


TWO_OUTPUTS = {
    "operators": [
        {"id": "in", "type": "Input", "portTypes": ["number"]},
        {"id": "time", "type": "Scale", "value": 2},
        {"id": "total", "type": "CumulativeSum"},
    ],
    "connections": [{"from": "in", "to": "time"}, {"from": "in", "to": "total"}],
    "entryOperator": "in",
    "output": {"time": ["o1"], "total": ["o1"]},
}


def test_several_outputs_and_a_name_that_is_taken():
    expected = {
        "time": [0, 0, 1, 1],
        "operator": pd.Series(["time", "total"] * 2, dtype=object),
        "port": pd.Series(["o1"] * 4, dtype=object),
        "time_2": [6, np.nan, 8, np.nan],
        "total": [np.nan, 3, np.nan, 7],
    }
    actual = weir.run(pd.DataFrame({"x": [3, 4]}), program=TWO_OUTPUTS)
    assert_frame_equal(actual, pd.DataFrame(expected))


def test_a_file_with_a_byte_order_mark_and_an_unknown_field(tmp_path):
    path = tmp_path / "program.json"
    path.write_text(json.dumps(TWO_OUTPUTS).replace('"value"', '"colour": 1, "value"'), "utf-8-sig")
    with pytest.warns(UserWarning, match="colour") as caught:
        assert weir.run({"x": [3]}, program=str(path))["time_2"][0] == 6
    assert [one.filename for one in caught] == [__file__]


def test_a_program_may_hold_the_numbers_of_numpy():
    program = {
        "entryOperator": "in",
        "output": {"sum": ["o1"]},
        "operators": [
            {"id": "in", "type": "Input", "portTypes": ["number"]},
            {"id": "sum", "type": "MovingSum", "window_size": np.int64(2)},
        ],
        "connections": [{"from": "in", "to": "sum"}],
    }
    _, sums = weir.run({"x": [1.0, 2.0, 4.0]}, program=program).values()
    assert sums.tolist() == [3, 6]
