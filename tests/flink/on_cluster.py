"""Runs the jar's job on a JobManager and two TaskManagers, and compares it with `weir run`.

The job watches a folder. Input is held back until each step is done, and the test asks for every
checkpoint itself, so the kill and the savepoint come mid-run however fast or slow the machine is.

Usage: on_cluster.py FLINK_CLASS_PATH JAR WEIR
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from cluster import Cluster

PROGRAM = Path("perf/workloads/bands.json").resolve()
KEYS = 1000
FILES = 4
ROWS_PER_FILE = 50_000
STARTED = time.monotonic()


def say(text):
    print(f"{time.monotonic() - STARTED:5.1f} s  {text}", flush=True)


def time_of(line):
    return int(line.partition(",")[0])


def by_key(lines):
    keys = defaultdict(list)
    for line in lines:
        keys[line.split(",")[1]].append(line)
    return keys


class Scenario:
    def __init__(self, cluster, jar, weir):
        self.cluster = cluster
        self.jar = jar
        self.input = cluster.folder / "input"
        self.output = cluster.folder / "output"
        self.input.mkdir()
        generate = [weir, "generate", "--rows", str(FILES * ROWS_PER_FILE), "--keys", str(KEYS)]
        table = subprocess.check_output(generate, text=True)
        results = subprocess.check_output([weir, "run", PROGRAM], input=table, text=True)
        self.input_header, *self.rows = table.splitlines()
        self.header, *self.results = results.splitlines()
        self.fed = 0
        self.job = None

    def feed(self):
        rows = self.rows[self.fed : self.fed + ROWS_PER_FILE]
        draft = self.input / ".draft"
        draft.write_text("\n".join([self.input_header, *rows]) + "\n")
        draft.rename(self.input / f"{self.fed:09}.csv")
        self.fed += len(rows)

    def submit(self, *flink_options):
        self.job = self.cluster.submit(
            *flink_options,
            "-Dexecution.checkpointing.interval=100d",
            *(self.jar, "--program", PROGRAM, "--watch"),
            *("--input", self.input, "--output", self.output),
        )
        self.await_running()

    def rest(self, path="", body=None):
        return self.cluster.rest(f"jobs/{self.job}/{path}".rstrip("/"), body)

    def await_running(self, restores=0):
        def running():
            restored = self.rest("checkpoints")["counts"]["restored"] if restores else 0
            job = self.rest()
            assert job["state"] != "FAILED", self.rest("exceptions")
            tasks = [(each["tasks"]["RUNNING"], each["parallelism"]) for each in job["vertices"]]
            return restored >= restores and tasks and all(now == all_ for now, all_ in tasks)

        self.cluster.wait_for("all tasks to run", running)

    def operator(self, path=""):
        vertex = next(each for each in self.rest()["vertices"] if each["name"].startswith("weir"))
        return self.rest(f"vertices/{vertex['id']}/{path}")

    def hosts(self):
        """The TaskManager of each of weir's subtasks."""
        return [each["taskmanager-id"] for each in self.operator()["subtasks"]]

    def keys_held(self):
        return sum(each["sum"] for each in self.operator("subtasks/metrics?get=weir.weir.keys"))

    def perform(self, action, body, status_path):
        request = self.rest(action, body)["request-id"]
        path = f"{status_path}/{request}"
        outcome = self.cluster.wait_for(action, lambda: self.rest(path).get("operation"))
        assert not outcome.keys() & {"failure-cause", "failureCause"}, outcome
        return outcome

    def checkpoint(self):
        self.perform("checkpoints", {}, "checkpoints")

    def committed(self):
        """Whole files by their first times, which is the order they were written in."""
        parts = []
        for path in self.output.glob("part-*.csv"):
            header, *lines = path.read_text().splitlines()
            assert header == self.header
            parts.append(lines)
        return [
            line for part in sorted(parts, key=lambda lines: time_of(lines[0])) for line in part
        ]

    def uncommitted(self):
        """The files that have results which no checkpoint covers."""
        return {path for path in self.output.glob(".part-*") if path.stat().st_size > 0}

    def feed_until_results_flow(self):
        before = self.uncommitted()
        self.feed()
        self.cluster.wait_for("new results", lambda: self.uncommitted() - before)

    def check_all_so_far(self):
        """Takes checkpoints until as many results are out as `weir run` gives, and compares."""
        last_time = time_of(self.rows[self.fed - 1])
        expected = [line for line in self.results if time_of(line) <= last_time]

        def complete():
            self.checkpoint()
            return len(self.committed()) >= len(expected)

        self.cluster.wait_for(f"{len(expected)} results", complete)
        self.compare(expected)

    def compare(self, expected):
        actual, wanted = by_key(self.committed()), by_key(expected)
        assert len(wanted) == KEYS
        wrong = [key for key in actual.keys() | wanted.keys() if actual[key] != wanted[key]]
        assert not wrong, f"{len(wrong)} keys differ from weir run's, such as {wrong[0]}"
        say(f"  {len(expected)} results of {KEYS} keys equal weir run's, in order and once each")


def test(cluster, run):
    cluster.start()
    run.feed()
    run.submit("--parallelism", "2")
    assert sorted(run.hosts()) == ["taskmanager-1", "taskmanager-2"], run.hosts()
    say("Running on two TaskManagers")
    run.check_all_so_far()
    assert cluster.listening_addresses() == {"127.0.0.1"}, cluster.listening_addresses()

    safe = len(run.committed())
    run.feed_until_results_flow()
    cluster.kill("taskmanager-1")
    assert len(run.committed()) == safe
    assert run.uncommitted()
    say(f"Killed a TaskManager, with {safe} results committed and later ones written")
    cluster.start_task_manager("taskmanager-3")
    run.await_running(restores=1)
    run.check_all_so_far()

    run.feed_until_results_flow()
    target = {"targetDirectory": (cluster.folder / "savepoints").as_uri(), "drain": False}
    savepoint = run.perform("stop", target, "savepoints")["location"]
    saved = len(run.committed())
    assert safe < saved < len(run.results)
    say(f"Stopped with a savepoint at parallelism 2, after {saved} of {len(run.results)} results")

    cluster.await_task_managers("taskmanager-2", "taskmanager-3")
    run.feed()
    run.submit("--parallelism", "3", "--fromSavepoint", savepoint)
    assert run.rest("checkpoints")["latest"]["restored"]["is_savepoint"]
    assert sorted(Counter(run.hosts()).values()) == [1, 2], run.hosts()
    say("Restored at parallelism 3")
    run.check_all_so_far()
    cluster.wait_for("each key to be held once", lambda: run.keys_held() == KEYS)
    run.perform("stop", target | {"drain": True}, "savepoints")
    say("Drained")
    run.compare(run.results)


def main(class_path, jar, weir):
    with tempfile.TemporaryDirectory() as folder, Cluster(class_path, Path(folder)) as cluster:
        test(cluster, Scenario(cluster, jar, weir))


if __name__ == "__main__":
    main(*sys.argv[1:])
