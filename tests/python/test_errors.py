"""Each error names the place and the cause."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest

import weir

ROWS = {"t": [1, 2], "id": ["a", "b"], "price": [1.5, 2.5]}


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({}, "usage", "give formulas with select="),
        ({"select": "mean(price, 20"}, "program", r"mean\(price, 20\n +\^"),
        ({"select": "mean(prcie, 2)"}, "schema", "no column 'prcie'.*there are t, id, price, at"),
        ({"select": "price", "key": "idd"}, "schema", "no column 'idd'"),
        ({"select": "id + 1"}, "schema", "'id'.*text"),
        ({"select": "price", "time": "T0"}, "schema", "no column 'T0'; there are: t, id, price"),
        ({"select": "price", "time": "id"}, "schema", "column 'id': times must be.* not text"),
        ({"select": "price", "time": "price", "time_unit": "ms"}, "schema", "that are not whole"),
        ({"select": "price", "timezone": "Berlin"}, "usage", "such as 'Europe/Berlin'"),
        ({"select": "price", "late": "drop"}, "usage", "one of: stop, skip"),
        ({"select": "sum(price, 5m)", "time": False}, "schema", "name their column with time="),
        ({"select": "sum(price, 5m)", "time": "t"}, "schema", "give time_unit="),
        ({"select": "price", "time_unit": "h"}, "usage", "one of: ns, us, ms, s"),
        ({"select": "price", "order": "any"}, "usage", "one of: per-key, strict, arrival"),
        ({"select": "price", "ttl": "5m"}, "usage", "a ttl needs a key"),
        ({"select": "price", "lateness": np.timedelta64(213_504, "D")}, "data", "does not fit"),
        ({"select": "price", "lateness": "5min"}, "usage", "lateness is '5min'"),
        ({"select": "price", "lateness": dt.timedelta(-1)}, "usage", "negative"),
        ({"select": "price", "lateness": "1ms", "time_unit": "s"}, "usage", "no whole number"),
        ({"select": "price", "limits": {"kyes": 1}}, "usage", "'kyes'.* keys,"),
        ({"select": "price", "limits": {"keys": -1}}, "usage", "the limit keys is -1"),
        ({"select": "sum(price, 9)", "limits": {"window": 8}}, "limit", "window"),
        ({"select": "price", "program": {}}, "usage", "cannot go with a program"),
        ({"program": {}}, "program", "operators"),
        ({"program": __file__}, "program", "test_errors.py: "),
    ],
)
def test_bad_options(options, code, message):
    with pytest.raises(weir.Error, match=message) as caught:
        weir.run(ROWS, **options)
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["a", None, 7], r"mixes types: row 0 is 'a' \(str\), and row 2 is 7 \(int\)"),
        ([None, 7, 1.5, "a"], r"mixes types: row 1 is 7 \(int\), and row 3 is 'a' \(str\)"),
        ([None, [1]], "cannot read a list, as in row 1"),
        (np.array([1j]), "cannot read its type, complex128"),
        ([2**64], "do not fit 64 bits"),
        ([2**63, -1], "do not fit 64 bits"),
        ([2**63], "past 2\\^63 can be keys or be copied"),
        (np.array(["9999-01-01"], "M8[D]"), "does not fit 64 bits when counted in ns"),
        ([pd.Timestamp(1), dt.datetime(9999, 1, 1)], "does not fit 64 bits when counted in ns"),
        ([np.datetime64(1, "ns"), dt.date(1, 1, 1)], "does not fit 64 bits when counted in ns"),
        ([dt.timedelta(days=213_503_983)], "does not fit 64 bits"),
        (np.array([2**57 + 1], "M8[D]"), "does not fit 64 bits"),
        ([dt.datetime.max.replace(tzinfo=dt.timezone(-dt.timedelta(hours=1)))], "does not fit"),
        ([dt.datetime(2026, 1, 1), dt.datetime.now(dt.UTC)], "with a zone, and others without"),
    ],
)
def test_bad_columns(column, message):
    with pytest.raises(weir.Error, match=f"column 'x': .*{message}"):
        weir.run({"x": column}, select="sum(x)")


@pytest.mark.parametrize(
    ("tables", "error", "message"),
    [
        ([pd.Series([1])], TypeError, "not pandas.Series"),
        ([np.ones((2, 2))], TypeError, "not numpy.ndarray"),
        ([{"x": 1}], TypeError, "column 'x' must be a list or an array"),
        ([{"x": [1], "y": []}], weir.Error, "differ in length: {'x': 1, 'y': 0}"),
        ([pd.DataFrame([[1, 2]], columns=["x", "x"])], weir.Error, "several columns are named 'x'"),
        ([{}], weir.Error, "no columns"),
        ([ROWS, ROWS], weir.Error, "one table for each input: 1, not 2"),
    ],
)
def test_bad_tables(tables, error, message):
    with pytest.raises(error, match=message):
        weir.run(*tables, select="x")


def test_bad_calls():
    with pytest.raises(TypeError, match="no option 'by'; there are: select, key"):
        weir.Engine(select="x", by="id")
    with pytest.raises(TypeError, match="select must be a str or a list"):
        weir.Engine(select={"m": "x"})
    with pytest.raises(FileNotFoundError):
        weir.Engine(program="absent.json")
    with pytest.raises(weir.Error, match="push a table first"):
        weir.Engine(select="x").finish()


def test_an_error_that_ends_the_run_keeps_the_earlier_results():
    frame = pd.DataFrame({"k": range(3000)}, index=range(100, 3100))
    engine = weir.Engine(key="k", select="k", limits={"keys": 2000})
    with pytest.raises(weir.Error, match="keys") as caught:
        engine.push(frame)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, str(error)) == ("limit", str(caught.value))
    pd.testing.assert_frame_equal(error.results, frame[:2000])
    for call in (lambda: engine.push(frame[:1]), lambda: pickle.dumps(engine)):
        with pytest.raises(weir.Error, match="keys"):
            call()


def test_a_series_is_not_taken_for_names():
    frame = pd.DataFrame({"id": ["x", "x"], "x": [1, 2]})
    with pytest.raises(TypeError, match="key takes the names of columns, not a Series"):
        weir.run(frame, key=frame["id"], select="sum(x)")


def test_a_far_date_gets_advice_that_helps():
    table = {"t": np.array(["9999-01-01"], "M8[s]"), "x": [1]}
    with pytest.raises(weir.Error, match="give time_unit='s'"):
        weir.run(table, time="t", select="x")
    assert weir.run(table, time="t", time_unit="s", select="x")["x"].tolist() == [1]
    with pytest.raises(weir.Error, match="read dates from 1678 to 2262"):
        weir.run(table, time="t", time_unit="s", select="t")
