#!/usr/bin/env python3
"""How true `weir replay` is to its schedule, by clocks other than its own where that is possible.

    perf/replay.py RECORDING.csv [SPEED]        WEIR=PATH names another build

The recording has a header, and ISO dates in its first column. It takes about 25 s.
"""

import collections
import datetime
import json
import os
import pathlib
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

ROOT = pathlib.Path(__file__).resolve().parent.parent
WEIR = os.environ.get("WEIR", ROOT / "build/release/bin/weir")


def show(measure: str, value: str | int, expected: object = "") -> None:
    print(f"{measure:44}{value:>14}{expected!s:>14}", flush=True)


def serve(arguments: list[str], on_bytes: Callable[[socket.socket, bytes, float], None]) -> Any:
    """Replays to a loopback socket, whose data goes to on_bytes(connection, data, seconds)."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        url = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        command = [WEIR, "replay", *arguments, "--to", url, "--timeout", "1s", "--stats", "-"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as weir:
            with server.accept()[0] as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                start = None
                while data := connection.recv(1 << 16):
                    start = start or time.monotonic()
                    on_bytes(connection, data, time.monotonic() - start)
            return json.loads(weir.communicate()[0])


def recorded_pace(path: str, speed: float) -> None:
    lines = pathlib.Path(path).read_text().splitlines()[1:]
    times = [datetime.datetime.fromisoformat(line.split(",")[0]) for line in lines]
    due = [(moment - times[0]).total_seconds() / speed for moment in times]
    came: list[float] = []
    serve([path, "--speed", str(speed)], lambda _, data, at: came.extend([at] * data.count(b"\n")))

    show(f"--speed {speed:g}: rows received", len(came), len(due))
    show("  seconds from first to last", f"{came[-1]:.4f}", f"{due[-1]:.4f}")
    errors = [abs(a - b) for a, b in zip(came, due, strict=False)]
    show("  p99 of a row's error, ms", f"{1e3 * statistics.quantiles(errors, n=100)[98]:.3f}")
    bins = [collections.Counter(int(at * 100) for at in side) for side in (came, due)]
    counts = [[side[i] for i in range(max(bins[1]) + 1)] for side in bins]
    show("  most rows in 10 ms", max(counts[0]), max(counts[1]))
    show("  correlation of the rows in each 10 ms", f"{statistics.correlation(*counts):.4f}", 1)


def fixed_rate(rows: str) -> None:
    command = [WEIR, "replay", rows, "--program", ROOT / "perf/workloads/bands.json"]
    command += ["--rate", "1000000", "--loop", "--duration", "5s", "--stats", "-"]
    start = time.monotonic()
    stats = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    elapsed = time.monotonic() - start
    show("--rate 1000000 into a program: rows done", stats["rows_answered"], 5_000_000)
    show("  rows a second", f"{stats['rate']:.0f}", 1_000_000)
    show("  seconds for the whole process", f"{elapsed:.3f}", 5)
    show("  p99 latency, ms", f"{stats['latency_ns']['p99'] / 1e6:.3f}")


def stalled_service(rows: str) -> None:
    def answer(connection: socket.socket, data: bytes, at: float) -> None:
        if 4 <= at < 5:
            time.sleep(5 - at)
        connection.sendall(b"ok\n" * data.count(b"\n"))

    stats = serve([rows, "--rate", "10000", "--duration", "10s", "--reply", "line"], answer)
    show("a stall of 1 s in 10: rows sent", stats["rows_sent"], 100_000)
    show("  rows answered", stats["rows_answered"], 100_000)
    for name, expected in (("p50", ""), ("p99", 900), ("max", 1000)):
        show(f"  {name} latency, ms", f"{stats['latency_ns'][name] / 1e6:.3f}", expected)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    show("measure", "measured", "expected")
    recorded_pace(sys.argv[1], float(sys.argv[2]) if len(sys.argv) > 2 else 600)
    with tempfile.NamedTemporaryFile(suffix=".csv") as rows:
        command = [WEIR, "generate", "--rows", "200000", "--keys", "1000"]
        subprocess.run(command, stdout=rows, check=True)
        fixed_rate(rows.name)
        stalled_service(rows.name)


if __name__ == "__main__":
    main()
