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
    with pytest.raises(weir.Error, match="but the times are datetimes with a zone"):
        engine.advance(start.tz_localize(None))
    closed = engine.advance(start + pd.Timedelta("61s"))
    assert closed.index.tolist() == [start + pd.Timedelta("61s")]
    assert closed[["start", "sum"]].to_numpy().tolist() == [[start, 3]]

    with pytest.warns(weir.SkippedRowsWarning, match="2 of 2"):
        engine.push(trades)
    engine.push(trades.shift(freq="5min") * [1, 2])
    assert engine.finish()["sum"].tolist() == [6]


@pytest.mark.parametrize(("lateness", "closed"), [("0.5m", ["a"]), (30, ["a"]), ("31s", [])])
def test_lateness_closes_the_bars_of_silent_keys(lateness, closed):
    engine = weir.Engine(program=BARS, time="t", time_unit="s", lateness=lateness)
    assert engine.push({"t": [0, 90], "id": ["a", "b"], "x": [1, 2]})["id"].tolist() == closed


def test_two_inputs_equal_merge_asof():
    trades, quotes = ticks(3, 3000), ticks(4, 2500, ("time", "ticker", "bid"))[20:]
    actual = weir.run(trades, quotes, program=WITH_QUOTE, time="time")
    expected = pd.merge_asof(trades, quotes.rename(columns={"ticker": "id"}), on="time", by="id")
    assert_frame_equal(actual, expected, check_exact=True)


def test_a_skipped_row_names_its_input():
    trades, quotes = ticks(3, 9), ticks(4, 9, ("time", "ticker", "bid"))
    quotes.loc[4, "ticker"] = None
    with pytest.warns(weir.SkippedRowsWarning, match="of table 1") as caught:
        weir.run(trades, quotes, program=WITH_QUOTE, time="time")
    assert (caught[0].message.input, caught[0].message.rows.tolist()) == (1, [4])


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


def test_a_file_with_a_byte_order_mark_and_a_misspelt_field(tmp_path):
    path = tmp_path / "program.json"
    path.write_text(json.dumps(TWO_OUTPUTS).replace('"value"', '"vaule": 1, "value"'), "utf-8-sig")
    with pytest.warns(UserWarning, match="vaule") as caught:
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
