"""Rows out of order, late rows, and rows that a state has seen."""

import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import weir

NAN = np.nan
FORMULAS = ["k", "m = mean(x, 3)", "w = sum(x, 5s)", "d = diff(x)"]
SUM = {"key": "k", "select": "s = sum(x)"}


def readings(random, size=2500):
    seconds = random.integers(0, 2, size).cumsum()
    keys = random.choice(["a", "b", "a name past 7 bytes", None], size)
    columns = {"at": pd.to_datetime(seconds, unit="s"), "k": keys, "x": random.random(size)}
    return pd.DataFrame(columns, [f"row {i}" for i in range(size)])


def delayed(frame, random, seconds):
    """In another order, in which equal times keep theirs."""
    codes, times = pd.factorize(frame["at"])
    arrivals = times + pd.to_timedelta(random.uniform(0, seconds, len(times)), "s")
    return frame.take(np.argsort(arrivals[codes], kind="stable"))


def table(*rows):
    return pd.DataFrame(rows, columns=["time", "k", "x"])


def reloaded(engine):
    return pickle.loads(pickle.dumps(engine))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "more", [{}, {"where": "x > m"}, {"ttl": "3s"}, {"lateness": "1s"}], ids=str
)
def test_any_order_gives_the_results_of_time_order_in_the_rows_own_places(seed, more):
    random = np.random.default_rng(seed)
    frame = readings(random)
    expected = weir.run(frame, key="k", select=FORMULAS, **more)
    for other in (
        delayed(frame, random, 4),
        delayed(frame, random, 1e6),
        frame.sort_values("at", ascending=False, kind="stable"),
        frame.sort_values("k", kind="stable"),
    ):
        kept = other.index[other.index.isin(expected.index)]
        actual = weir.run(other, key="k", select=FORMULAS, **more)
        assert_frame_equal(actual, expected.loc[kept], check_exact=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("where", [None, "x > m"])
def test_a_lateness_puts_rows_in_order_across_pushes_and_pickles(seed, where):
    random = np.random.default_rng(seed)
    frame = readings(random, 600)
    stream, options = delayed(frame, random, 4), {"key": "k", "select": FORMULAS, "where": where}
    engine, parts = weir.Engine(lateness="4s", **options), []
    for part in np.split(np.arange(len(stream)), np.sort(random.integers(0, len(stream), 60))):
        parts.append(engine.push(stream.take(part)))
        engine = reloaded(engine) if random.random() < 0.3 else engine
    parts.append(engine.finish())
    assert len(parts[-1]) > 0 or where
    actual = pd.concat([part for part in parts if len(part)])
    assert_frame_equal(actual, weir.run(frame, **options), check_exact=True, check_dtype=False)


def test_advance_gives_the_rows_that_waited():
    engine = weir.Engine(lateness=100, **SUM)
    assert engine.push(table((3, "a", 4), (1, "a", 1), (9, "a", 8)).set_axis(list("pqr"))).empty
    assert engine.advance(5)["s"].to_dict() == {"q": 1, "p": 5}
    assert engine.finish()["s"].to_dict() == {"r": 13}


def test_a_late_row_is_an_error_that_costs_no_other_row():
    engine = weir.Engine(time_unit="s", **SUM)
    engine.push(table((100, "a", 1)))
    with pytest.raises(weir.Error, match=r'row 1 is late: .*lateness="1m" .*late="skip"') as caught:
        engine.push(table((101, "a", 2), (41, "a", 4), (7, "b", 8)))
    assert (caught.value.code, caught.value.rows.tolist()) == ("late", [1])
    assert_array_equal(caught.value.results["s"], [3, NAN, 8])
    assert engine.push(table((102, "a", 16)))["s"].tolist() == [19]


@pytest.mark.parametrize(
    ("options", "of_push"), [({"late": "skip"}, {}), ({}, {"late": "skip"}), ({"lateness": 1}, {})]
)
def test_a_late_row_is_skipped_when_asked(options, of_push):
    engine = weir.Engine(**SUM, **options)
    engine.push(table((10, "a", 1), (11, "a", 1), (12, "a", 1)))
    with pytest.warns(
        weir.SkippedRowsWarning, match="1 of 2 rows, the first at position 1"
    ) as seen:
        actual = engine.push(table((13, "a", 2), (5, "a", 100)), **of_push)
    assert (seen[0].message.reason, seen[0].filename) == ("late", __file__)
    assert pd.concat([actual, engine.finish()])["s"].max() == 5


def test_a_late_row_is_found_after_rows_that_waited_in_a_pickle():
    engine = weir.Engine(lateness=2, late="stop", **SUM)
    engine.push(table(*((time, "a", 1) for time in range(10, 20))))
    with pytest.raises(weir.Error, match="row 1 is late"):
        reloaded(engine).push(table((20, "a", 1), (5, "a", 1), (21, "a", 1)))


def test_a_row_that_is_late_after_it_has_waited_is_reported():
    options = {"lateness": 5, "order": "strict", **SUM}
    rows = table((1, "a", 1), (1, "a", 2))
    with pytest.warns(weir.SkippedRowsWarning, match="the first at position 1"):
        assert_array_equal(weir.run(rows, **options)["s"], [1, NAN])
    engine = weir.Engine(**options)
    engine.push(rows)
    with pytest.warns(weir.SkippedRowsWarning, match="1 rows of earlier pushes") as caught:
        assert reloaded(engine).finish()["s"].tolist() == [1]
    assert caught[0].filename == __file__


def test_formulas_without_state_have_no_late_rows():
    engine = weir.Engine(time="time", select="x", where="x > 1")
    engine.push(table((9, "a", 2)))
    assert engine.push(table((3, "a", 4), (2, "a", 1), (1, "a", 8)))["x"].tolist() == [4, 8]


def test_orders():
    data = {"time": [5, 1, 5, 4], "k": list("abaa")}
    options = {"key": "k", "select": "n = count()"}
    assert weir.run(data, **options)["n"].tolist() == [2, 1, 3, 1]
    assert weir.run(data, order="arrival", **options)["n"].tolist() == [1, 1, 2, 3]
    with pytest.warns(weir.SkippedRowsWarning, match="3 of 4"):
        assert_array_equal(weir.run(data, order="strict", **options)["n"], [1, NAN, NAN, NAN])
    with pytest.raises(weir.Error, match=r"row 1 \(and 2 more\) is late"):
        weir.run(data, order="strict", late="stop", **options)


@pytest.fixture
def stored():
    engine = weir.Engine(**SUM)
    engine.push(table((1, "b", 1), (2, "a", 1), (3, "a", 2)))
    engine.push(table((3, "c", 2)))
    return engine


@pytest.mark.parametrize("row", [(3, "a", 2), (3, "c", 2.0), (2, "a", 9), (1, "b", 9)], ids=str)
def test_a_new_input_that_overlaps_the_state_is_refused_and_changes_nothing(stored, row):
    engine = reloaded(stored)
    for _ in range(2):
        with pytest.raises(weir.Error, match=r'row 1 overlaps the state.*overlap="skip"') as caught:
            engine.push(table((4, "a", 4), row))
        assert caught.value.code == "overlap"
    assert engine.push(table((4, "a", 4)))["s"].tolist() == [7]


def test_a_new_input_may_go_on_at_the_latest_time_or_after_its_keys(stored):
    rows = table((3, "a", 4), (3, "b", 2), (2, "b", 8), (0, "new", 1))
    assert reloaded(stored).push(rows)["s"].tolist() == [7, 11, 9, 1]


@pytest.mark.parametrize("between", [reloaded, lambda engine: engine])
def test_only_the_rows_that_the_state_has_seen_are_skipped(stored, between):
    rows = table((2, "a", 1), (3, "a", 2), (3, "a", 2), (4, "a", 8))
    with pytest.warns(weir.SkippedRowsWarning) as caught:
        actual = between(stored).push(rows, overlap="skip")
    assert (caught[0].message.reason, caught[0].message.rows.tolist()) == ("overlap", [0, 1])
    assert_array_equal(actual["s"], [NAN, NAN, 5, 13])


def test_a_stream_may_be_cut_between_equal_rows(stored):
    again = table((3, "a", 2))
    assert reloaded(stored).push(again, overlap="allow")["s"].tolist() == [5]
    for engine in (copy.copy(stored), copy.deepcopy(stored), stored):
        assert engine.push(again)["s"].tolist() == [5]


def test_a_row_that_waits_is_not_taken_twice():
    engine = weir.Engine(lateness=5, **SUM)
    engine.push(table((10, "a", 1), (13, "a", 4)))
    engine = reloaded(engine)
    with pytest.raises(weir.Error, match="row 0 overlaps"):
        engine.push(table((10, "a", 1), (12, "a", 2)))
    with warnings.catch_warnings(action="ignore"):
        engine.push(table((10, "a", 1), (12, "a", 2)), overlap="skip")
    assert engine.finish()["s"].tolist() == [1, 3, 7]
