"""State between calls, in pickles and among threads."""

import copy
import io
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import weir

OPTIONS = {"key": "id", "select": ["id", "m = mean(x, 20)", "s = std(x, 30s)", "e = ema(x, 0.1)"]}


@pytest.fixture
def frame():
    random = np.random.default_rng(5)
    index = pd.date_range("2026-01-01", periods=4000, freq="s", tz="America/New_York")
    keys = pd.Categorical(random.choice(["a", "b", "a long key's name"], 4000))
    return pd.DataFrame({"id": keys, "x": random.normal(size=4000)}, index)


@pytest.mark.parametrize("where", [None, "x > m"])
@pytest.mark.parametrize(
    "between", [lambda e: e, copy.copy, lambda e: pickle.loads(pickle.dumps(e))]
)
def test_parts_give_the_bits_of_the_whole(frame, between, where):
    engine, parts = weir.Engine(where=where, **OPTIONS), []
    for begin, end in pairwise([0, 0, 1, 2, 1027, 1027, 3000, 4000]):
        engine = between(engine)
        parts.append(engine.push(frame[begin:end]))
    assert_frame_equal(pd.concat(parts), weir.run(frame, where=where, **OPTIONS), check_exact=True)


def test_a_pickle_goes_on_in_another_process():
    engine = weir.Engine(key="k", select="s = sum(x)")
    engine.push({"k": ["a", "b"], "x": [1, 2]})
    code = (
        "import pickle, sys; print(pickle.load(sys.stdin.buffer).push({'k': ['b'], 'x': [5]})['s'])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(engine))
        == b"[7.]\n"
    )


@pytest.mark.parametrize("version", [1, 2])
def test_a_pickle_of_each_format_goes_on(request, version):
    """It has seen a: 1 at 0 s, b: 2 at 10 s and a: 4 at 20 s."""
    path = request.config.rootpath / f"tests/fixtures/python-{version}.pickle"
    engine = pickle.loads(path.read_bytes())
    start = np.datetime64("2026-01-01T00:00:00")
    with pytest.raises(weir.Error, match="row 0 overlaps the state"):
        engine.push({"t": [start + np.timedelta64(20, "s")], "id": ["a"], "x": [4]})
    actual = engine.push(
        {"t": [start + np.timedelta64(65, "s")] * 2, "id": list("ab"), "x": [8, 16]}
    )
    assert (actual["s"].tolist(), actual["w"].tolist()) == ([13, 18], [12, 18])


def test_a_copy_has_state_of_its_own():
    engine = weir.Engine(select="s = sum(x)")
    engine.push({"x": [1]})
    assert copy.copy(engine).push({"x": [10]})["s"] == 11
    assert engine.push({"x": [100]})["s"] == 101


def test_a_damaged_pickle_is_refused():
    engine = weir.Engine(key="k", select="count()")
    engine.push({"k": ["needle"]})
    with pytest.raises(weir.Error) as caught:
        pickle.loads(pickle.dumps(engine).replace(b"needle", b"noodle"))
    assert caught.value.code == "damaged"


def test_a_file_whose_chunks_have_other_types():
    text = "id,x,note\n1,1,\n2,2,\n1,0.5,a\n,9,b\n2,3,\n1,4,\n1,,c\n2,,\n1,2,d\n"
    options = {"key": "id", "select": ["s = sum(x)", "n = count(note)"]}
    engine = weir.Engine(**options)
    with pd.read_csv(io.StringIO(text), chunksize=2) as chunks:
        actual = pd.concat(engine.push(chunk) for chunk in chunks)
    assert_array_equal(actual["s"], [1, 2, 1.5, 9, 5, 5.5, np.nan, np.nan, 7.5])
    assert_array_equal(actual["n"].dropna(), [1, 1, 2, 3])


@pytest.mark.parametrize(
    ("first", "second"),
    [([1.0], [1]), ([1], [1.0]), ([True], [1]), ([1, 2**63], [1]), ([1], [1, 2**63])],
)
def test_equal_numbers_are_one_key(first, second):
    engine = weir.Engine(key="k", select=["n = count()", "k"])
    engine.push({"k": first})
    actual = engine.push({"k": second})
    assert (actual["n"][0], actual["k"].tolist()) == (2, second)


def test_an_empty_table_settles_nothing():
    engine = weir.Engine(key="k", time="t", select="s = sum(x)")
    assert engine.push(pd.DataFrame(columns=["t", "k", "x"])).columns.tolist() == ["s"]
    assert engine.push(pd.DataFrame({"t": pd.Timestamp(0), "k": "a", "x": [1, 2]}))["s"][1] == 3


def test_later_tables_may_order_their_columns_otherwise():
    engine = weir.Engine(select="s = sum(x - y)")
    engine.push({"x": [5], "y": [1], "unused": [0]})
    assert engine.push({"new": ["a"], "y": [1], "x": [3]})["s"] == 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": ["a"]}, "column 'k' has text, but had integers in an earlier push"),
        ({"k": [1.5]}, "column 'k' has numbers, but had integers in an earlier push"),
        ({"k": np.array([1], "M8[s]")}, "column 'k': it has datetimes without a zone, but had int"),
        ({"x": ["a"]}, "column 'x' has text, but had numbers in an earlier push"),
        (
            {"t": np.array([1], "M8[s]")},
            "column 't': it has datetimes without a zone, but the first",
        ),
    ],
)
def test_a_table_that_is_refused_changes_nothing(change, message):
    engine, row = (
        weir.Engine(key="k", time="t", select="s = sum(x)"),
        {"t": [0], "k": [1], "x": [1.5]},
    )
    engine.push(row)
    with pytest.raises(weir.Error, match=message):
        engine.push(row | change)
    assert engine.push(row)["s"] == 3


def test_threads_take_turns():
    engine = weir.Engine(select="n = count(x)")
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda _: engine.push({"x": np.ones(20_000)})["n"], range(16))
        assert_array_equal(np.concatenate(sorted(parts, key=min)), np.arange(320_000) + 1)


def test_other_threads_run_while_rows_are_processed():
    """With no switching by time, the other thread can run only when the GIL is released."""
    engine, rows = weir.Engine(select="std(x, 20)"), {"x": np.arange(1e6)}
    state = {"inside": False, "seen": False, "done": False}

    def watch():
        while not (state["done"] or threading.Event().wait(1e-4)):
            state["seen"] |= state["inside"]

    def on_call(_frame, event, function):
        state["inside"] = event == "c_call" and function.__name__ == "push"

    watcher, interval = threading.Thread(target=watch), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    watcher.start()
    sys.setprofile(on_call)
    try:
        for _ in range(200):
            if not state["seen"]:
                engine.push(rows)
    finally:
        sys.setprofile(None)
        sys.setswitchinterval(interval)
        state["done"] = True
        watcher.join()
    assert state["seen"]


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_python_does_no_work_for_each_row(frame, dtype):
    def lines_run(table):
        events = []

        def trace(*_):
            events.append(None)
            return trace

        sys.settrace(trace)
        try:
            weir.run(table, **OPTIONS)
        finally:
            sys.settrace(None)
        return len(events)

    frame = frame.astype({"id": dtype})
    lines_run(frame)  # Fills the caches of pandas.
    assert lines_run(frame) - lines_run(frame[:100]) < 500


def test_a_long_key_that_became_a_float_is_refused():
    engine = weir.Engine(key="id", select="n = count()")
    engine.push({"id": np.array([2**60, 2**60 + 1])})
    with pytest.raises(weir.Error, match="column 'id' has numbers, but had integers"):
        engine.push({"id": np.array([2**60 + 1, np.nan])})


def test_a_negative_key_never_meets_the_unsigned_one_with_its_bits():
    engine = weir.Engine(key="id", select="n = count()")
    engine.push({"id": np.array([-1])})
    engine.push({"id": np.array([1])})
    with pytest.raises(weir.Error, match=r"column 'id': .* had negative ones"):
        pickle.loads(pickle.dumps(engine)).push({"id": np.array([2**64 - 1], np.uint64)})


def test_long_integers_among_floats_are_refused_if_two_become_one():
    ids = np.array([2**60, 2**60 + 1, 0.5], object)
    with pytest.raises(weir.Error, match="column 'id': it has floats, and long integers"):
        weir.run({"id": ids}, key="id", select="count()")


def test_an_empty_table_needs_no_type_for_its_times():
    engine = weir.Engine(select="s = sum(x, 2s)", time="t")
    assert engine.push(pd.DataFrame(columns=["t", "x"])).shape == (0, 1)
    rows = pd.DataFrame({"t": pd.date_range("2026", periods=3, freq="s"), "x": [1, 2, 4]})
    assert engine.push(rows)["s"].tolist() == [1, 3, 6]
