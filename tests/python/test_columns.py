"""Each way in which NumPy and pandas hold a column."""

import datetime as dt
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import weir

NAN = np.nan
TEXTS = ["a", "", "a name past 7 bytes", "é€😀", "007", "7", "a\0b"]
DAYS = pd.date_range("2026-03-27", periods=4)

# Distinct values, which come back as they are.
KEPT = {
    "object": pd.Series([*TEXTS, "\udcff"], dtype=object),
    "bytes": pd.Series([b"a", b"\xff", b""], dtype=object),
    "str": pd.Series(TEXTS, dtype="str"),
    "string[python]": pd.Series(TEXTS, dtype="string[python]"),
    "string[pyarrow]": pd.Series(TEXTS, dtype="string[pyarrow]"),
    "arrow string": pd.Series(TEXTS, dtype=pd.ArrowDtype(pa.string())),
    "category": pd.Series(TEXTS, dtype=pd.CategoricalDtype(["unused", *TEXTS], ordered=True)),
    "category of integers": pd.Series([5, 2**60, 2**60 + 1], dtype="category"),
    "category of datetimes": pd.Series(DAYS.tz_localize("Asia/Tokyo"), dtype="category"),
    "cut": pd.cut(pd.Series([1, 5, 9]), 3),
    "int64": pd.Series([-(2**63), 2**53, 2**53 + 1, 2**63 - 1]),
    "uint64": pd.Series([0, 2**63, 2**64 - 1], dtype="uint64"),
    "Int64": pd.Series([-1, 2**53, 2**53 + 1], dtype="Int64"),
    "UInt64": pd.Series([0, 2**64 - 1], dtype="UInt64"),
    "bool": pd.Series([True, False]),
    "boolean": pd.Series([True, False], dtype="boolean"),
    "float64": pd.Series([0.1, -np.inf, 1e300]),
    "datetime[s]": pd.Series(DAYS.as_unit("s")),
    "datetime[ns]": pd.Series(pd.to_datetime([2**60, 2**60 + 1])),
    "datetime with a zone": pd.Series(DAYS.tz_localize("Europe/Berlin")),
    "timedelta": pd.Series(DAYS - DAYS[1]),
}
CONVERTED = {
    "category of floats": pd.Series([0.5, 1.5], dtype="category"),
    "int8": pd.Series([-128, 127], dtype="int8"),
    "float32": pd.Series([0.1, 0.2], dtype="float32"),
    "Float64": pd.Series([0.1, 0.2], dtype="Float64"),
    "arrow int": pd.Series([2**53, 2**53 + 1], dtype="int64[pyarrow]"),
    "arrow bool": pd.Series([True, False], dtype="bool[pyarrow]"),
    "arrow timestamp": pd.Series(DAYS.tz_localize("UTC"), dtype="timestamp[us, UTC][pyarrow]"),
    "arrow date": pd.Series(DAYS.date, dtype="date32[pyarrow]"),
    "arrow duration": pd.Series(DAYS - DAYS[1], dtype="duration[ms][pyarrow]"),
    "arrow dictionary": pd.Series(TEXTS, dtype=pd.ArrowDtype(pa.dictionary(pa.int8(), pa.utf8()))),
    "period": pd.Series(DAYS.to_period("D")),
    "dates": pd.Series(DAYS.date),
    "timestamps": pd.Series(list(pd.to_datetime([2**60, 2**60 + 1], utc=True)), dtype=object),
    "large integers": pd.Series([2**64 - 1, 2**64 - 2, 0], dtype=object),
    "decimals": pd.Series([decimal.Decimal("0.1"), 2, 2.5], dtype=object),
}


def shuffled(values, size=2500):
    return values.sample(size, replace=True, random_state=1).reset_index(drop=True)


@pytest.mark.parametrize("values", (KEPT | CONVERTED).values(), ids=KEPT | CONVERTED)
def test_keys_are_exact(values):
    places = shuffled(pd.Series(range(len(values))))
    frame = pd.DataFrame({"k": values.take(places).reset_index(drop=True)})
    actual = weir.run(frame, key="k", select="n = count()")["n"]
    assert_array_equal(actual, places.groupby(places).cumcount() + 1)


@pytest.mark.parametrize("values", KEPT.values(), ids=KEPT)
def test_a_copy_keeps_its_type(values):
    frame = pd.DataFrame({"Its Name": shuffled(values)})
    actual = weir.run(frame, select=["`Its Name`", 'x = ("its name")', "y = x"])
    for name in actual:
        assert_series_equal(actual[name], frame["Its Name"], check_names=False, check_exact=True)


@pytest.mark.parametrize("values", (KEPT | CONVERTED).values(), ids=KEPT | CONVERTED)
def test_missing_values_are_not_counted_and_stay_missing(values):
    gappy = shuffled(values.reindex(range(len(values) + 1)))
    actual = weir.run(pd.DataFrame({"x": gappy}), select=["x", "n = count(x)"], time=False)
    assert_array_equal(actual["x"].isna(), gappy.isna())
    assert_array_equal(actual["n"], gappy.notna().cumsum().where(gappy.notna()))


@pytest.mark.parametrize("values", (KEPT | CONVERTED).values(), ids=KEPT | CONVERTED)
def test_a_missing_key_is_a_key_of_its_own(values):
    places = shuffled(pd.Series(range(len(values) + 1)))
    if values.dtype.kind in "iu":
        values = values.convert_dtypes()
    frame = pd.DataFrame({"k": values.reindex(places).reset_index(drop=True)})
    actual = weir.run(frame, key="k", select=["k", "n = count()"])
    assert_array_equal(actual["n"], places.groupby(places).cumcount() + 1)
    assert_array_equal(actual["k"].isna(), frame["k"].isna())


@pytest.mark.parametrize("key", ["a", 7, 0.5, dt.date(2026, 1, 1)])
def test_a_push_whose_keys_are_all_missing(key):
    engine = weir.Engine(key="k", select="n = count()")
    engine.push({"k": [key, None]})
    assert engine.push({"k": [None, None]})["n"].tolist() == [2, 3]


def test_the_first_key_may_be_missing():
    engine = weir.Engine(key="k", select="n = count()")
    engine.push({"k": [None]})
    assert engine.push({"k": ["", None]})["n"].tolist() == [1, 2]


def test_no_arithmetic_is_done_on_a_missing_key():
    with pytest.raises(weir.Error, match="column 'k': row 1 has no key; to compute"):
        weir.run({"k": [1, None]}, key="k", select="k + 1")
    assert_array_equal(weir.run({"k": [1.0, None]}, key="k", select="y = k + 1")["y"], [2, NAN])


def test_keys_that_look_like_numbers_stay_text():
    keys = ["92343E102", "+14155550123", "12E3", "12000", "1.10", "1.1", "1.10"]
    actual = weir.run({"k": keys}, key="k", select=["k", "n = count()"])
    assert (actual["k"].tolist(), actual["n"].tolist()) == (keys, [1] * 6 + [2])


@pytest.mark.parametrize("kind", [pa.string_view(), pa.binary_view()], ids=str)
def test_arrow_views(kind):
    chunks = [pa.array(TEXTS, kind), pa.array([None, *TEXTS], kind)]
    frame = pd.DataFrame({"k": pd.arrays.ArrowExtensionArray(pa.chunked_array(chunks))})
    actual = weir.run(frame, key="k", select=["k", "n = count()"])
    assert actual["n"].tolist() == [1] * 8 + [2] * 7
    assert (actual["k"].dtype, actual["k"].tolist()) == (frame["k"].dtype, frame["k"].tolist())


def test_arrow_text_in_chunks_and_slices():
    keys = shuffled(KEPT["str"])
    for column in (pd.concat([keys[5:900], keys[:3], keys[:0], keys]), keys[1500:], keys[:0]):
        frame = pd.DataFrame({"k": column})
        assert_frame_equal(weir.run(frame, select="k"), frame)


def test_more_text_objects_than_the_cache_holds():
    keys = np.array([f"key {i % 500}" for i in range(5000)], object)
    actual = weir.run({"k": keys}, key="k", select="n = count()")["n"]
    assert_array_equal(actual, np.arange(5000) // 500 + 1)


def test_a_key_is_the_same_however_it_is_held():
    engine = weir.Engine(key="k", select="n = count()")
    forms = [
        TEXTS,
        np.array(TEXTS),
        np.array(TEXTS, ">U30"),
        np.array(TEXTS, np.dtypes.StringDType()),
        np.array([text.encode() for text in TEXTS]),
        KEPT["str"],
        KEPT["category"].array,
    ]
    for count, keys in enumerate(forms, 1):
        assert_array_equal(engine.push({"k": keys})["n"], np.full(len(TEXTS), count))


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 2.0, 3],
        (1, NAN, 2, 3),
        [1, pd.NA, 2, 3],
        np.array([1, NAN, 2, 3], ">f4"),
        np.array([3, 0, 2, 0, NAN, 0, 1])[::-2],
        np.ma.array([1, 9, 2, 3], mask=[0, 1, 0, 0]),
        np.ma.array([1.0, 9, 2, 3], mask=[0, 1, 0, 0]),
        np.ma.array([1, "x", 2, 3], object, mask=[0, 1, 0, 0]),
        pd.arrays.SparseArray([1, NAN, 2, 3]),
    ],
)
def test_arrays_in_give_arrays_out(values):
    actual = weir.run({"x": values}, select="total = sum(x)")
    assert list(actual) == ["total"]
    assert_array_equal(actual["total"], np.array([1, NAN, 3, 6]), strict=True)
    assert actual["total"].flags.writeable


def test_how_arrays_show_what_is_missing():
    day = dt.datetime(2026, 1, 1, 9, tzinfo=dt.timezone(dt.timedelta(hours=9)))
    data = {"text": ["a", NAN], "id": [2**60 + 1, None], "day": [day, None]}
    actual = weir.run(data, select=list(data))
    assert actual["text"].tolist() == ["a", None]
    assert actual["id"].tolist() == [2**60 + 1, None]
    assert actual["day"].tolist() == [dt.datetime(2026, 1, 1), None]


def test_a_structured_array():
    rows = np.array([("a", 1, 1.5), ("b", 2, 2.5), ("a", 3, 3.5)], "U3, i1, f8")
    assert weir.run(rows, key="f0", select="s = sum(f1 * f2)")["s"].tolist() == [1.5, 5, 12]


def test_columns_that_are_not_read_may_hold_anything():
    frame = pd.DataFrame(
        [[1.0, [], 1j, "a", 5], [2.0, {}, 2j, 7, 5]], columns=[0, "b", "c", "d", "d"]
    )
    assert weir.run(frame, select="s = sum(`0`)")["s"].tolist() == [1, 3]


def test_results_have_the_index_of_the_input_and_leave_it_alone():
    index = pd.MultiIndex.from_arrays([list("baba"), [9, 3, 9, 3]], names=["site", None])
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4]}, index)
    before = frame.copy()
    actual = weir.run(frame, key="site", select=["s = sum(x)", "x"])
    assert_frame_equal(actual, pd.DataFrame({"s": [1.0, 2, 4, 6], "x": [1.0, 2, 3, 4]}, index))
    actual.iloc[0] = 0.0
    assert_frame_equal(frame, before)


def test_outputs_are_named_as_they_were_written():
    data = {"k": [1], "k_2": [2], "a`b=": np.array([3], "M8[s]")}
    names = {"k": "k", "k_2": "k_2", "`a``b=`": "a`b=", "k_2 == 2": "k_2 == 2", "k >= 1": "k >= 1"}
    actual = weir.run(data, key=["k", "a`b="], select=list(names))
    assert list(actual) == list(names.values())
    assert_array_equal(actual["a`b="], data["a`b="], strict=True)
    assert weir.run(data, key="k", select="k = k_2") == {"k": 2}


def test_several_key_columns():
    data = {"a": ["x", "x", "y", "x"], "b": [1, 2, 1, 1]}
    assert weir.run(data, key=["a", "b"], select="n = count()")["n"].tolist() == [1, 1, 1, 2]


def test_pandas_is_not_needed():
    code = """
import sys
sys.modules["pandas"] = sys.modules["pyarrow"] = None
import weir
print(weir.run({"k": ["a", "a"], "x": [1, 2]}, key="k", select="s = sum(x)")["s"])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[1. 3.]\n"


@pytest.mark.parametrize("first", [2**53, -(2**60), 2**63])
def test_long_decimals_stay_apart_as_keys(first):
    ids = [decimal.Decimal(first), decimal.Decimal(first + 1), decimal.Decimal(first)]
    result = weir.run({"id": ids}, key="id", select=["id", "n = count()"])
    assert result["id"].tolist() == [first, first + 1, first]
    assert_array_equal(result["n"], [1, 1, 2])


def test_decimals_past_64_bits_are_numbers_unless_two_become_one():
    large = decimal.Decimal(10**20)
    assert_array_equal(weir.run({"x": [large, 2 * large]}, select="x")["x"], [1e20, 2e20])
    with pytest.raises(weir.Error, match="column 'id': it has integers that do not fit 64 bits"):
        weir.run({"id": [large, large + 1]}, key="id", select="count()")


def test_decimal_keys_that_would_become_one_are_refused():
    close = [decimal.Decimal("0.1"), None, decimal.Decimal("0.1" + "0" * 20 + "1")]
    assert weir.run({"x": close}, select="s = sum(x)")["s"][2] == 0.2
    with pytest.raises(weir.Error, match="column 'x': it has keys that a float cannot tell apart"):
        weir.run({"x": close}, key="x", select="count()")


def test_the_result_has_an_index_of_its_own():
    frame = pd.DataFrame({"x": [1.0, 2.0]}, index=pd.Index([7, 5], name="row"))
    weir.run(frame, select="x").index.name = "other"
    assert frame.index.name == "row"
