#!/usr/bin/env python3
"""Passes each of the command's limits, with 1 GiB of memory and 10 s of processor time to do it in.

    tests/limits/under_caps.py WEIR

Limits keep their defaults, but for those that are themselves above the caps.
"""

import itertools
import json
import pathlib
import resource
import subprocess
import sys
import tempfile

MEMORY_BYTES = 1 << 30
PROCESSOR_SECONDS = 10
ONE_ROW = "time,x\n1,5\n"


def program(operators, links, ports=("number",), **more):
    """Links are (from, to, port). The last operator is the output."""
    return json.dumps(
        {
            "operators": [{"id": "in", "type": "Input", "portTypes": ports}, *operators],
            "connections": [{"from": a, "to": b, "toPort": port} for a, b, port in links],
            "entryOperator": "in",
            "output": {operators[-1]["id"]: ["o1"]},
            **more,
        }
    )


def single(**fields):
    return program([{"id": "op", **fields}], [("in", "op", "i1")])


def chain(length, **fields):
    ids = ["in", *map(str, range(length))]
    operators = [{"id": name, **fields} for name in ids[1:]]
    return program(operators, [(a, b, "i1") for a, b in itertools.pairwise(ids)])


def prototype(operators, links=()):
    return {
        "operators": operators,
        "connections": [{"from": a, "to": b, "toPort": port} for a, b, port in links],
        "entry": {"operator": operators[0]["id"]},
        "output": {"operator": operators[-1]["id"]},
    }


def doubling(levels):
    prototypes = {"p0": prototype([{"id": "a", "type": "Abs"}])}
    for level in range(levels):
        both = [{"id": name, "prototype": f"p{level}"} for name in "ab"]
        prototypes[f"p{level + 1}"] = prototype(both, [("a", "b", "i1")])
    use = {"id": "u", "prototype": f"p{levels}"}
    return program([use], [("in", "u", "i1")], prototypes=prototypes)


def one_sided_join():
    """The shifted side of each key's join waits for rows that never come."""
    inner = prototype(
        [
            {"id": "x", "type": "VectorExtract", "index": 1},
            {"id": "later", "type": "TimeShift", "shift": 10**15},
            {"id": "join", "type": "Addition"},
        ],
        [("x", "later", "i1"), ("x", "join", "i1"), ("later", "join", "i2")],
    )
    keyed = {"id": "k", "type": "KeyedPipeline", "key_index": 0, "prototype": inner}
    return program([keyed], [("in", "k", "i1")], ["vector_number"])


def cases():
    """The limit's name, the command, and the files that it reads."""
    run = "$WEIR run program.json rows.csv"

    def on_one_row(limit, text, rows=ONE_ROW):
        return limit, run, {"program.json": text, "rows.csv": rows}

    def on_stream(limit, keys, arguments, **files):
        rows = f"$WEIR generate --rows 1000000000 --keys {keys}"
        return limit, f"{rows} | $WEIR run {arguments} >/dev/null", files

    yield on_one_row("program_bytes", single(type="Abs", title="x" * (17 << 20)))
    yield "program_bytes", "$WEIR check /dev/zero", {}
    yield on_one_row("nesting", "[" * 1_000_000)
    yield "nesting", f"$WEIR check --select '{'(' * 100_000}'", {}
    yield on_one_row("operators", chain(100_001, type="Abs"))
    yield on_one_row("program_bytes", doubling(30))
    yield on_one_row("window", single(type="MovingAverage", window_size=10**9))
    yield on_one_row("width", single(type="VectorCompose", numPorts=10**9))
    wide = "time," + ",".join(f"x{i}" for i in range(100_000)) + "\n1" + ",0" * 100_000 + "\n"
    yield on_one_row("width", one_sided_join(), wide)
    yield on_one_row("plan_bytes", chain(99_000, type="MovingAverage", window_size=256))
    cycle = program([{"id": "op", "type": "Abs"}], [("in", "op", "i1"), ("op", "op", "i1")])
    yield on_one_row("messages_per_row", cycle)
    resampler = single(type="ResamplerConstant", interval=1)
    yield on_one_row("messages_per_row", resampler, ONE_ROW + f"{10**15},6\n")
    yield on_stream("queue", 1, "join", join=one_sided_join())
    yield on_stream("queue_bytes", 1000, "join", join=one_sided_join())
    mean = "--key key --select 'mean(value, 20)'"
    yield on_stream("keys", 10**9, f"{mean} --limit keys=1M")
    yield on_stream("state_bytes", 10**9, f"{mean} --limit state_bytes=256MiB")
    yield on_stream(
        "waiting_bytes", 1000, f"{mean} --lateness 1000000000 --limit waiting_bytes=64MiB"
    )
    yield "line_bytes", "yes x | tr -d '\\n' | $WEIR run --select x", {}
    yield "line_bytes", "(printf 'time,x\\n1,\"'; yes) | $WEIR run --select x", {}
    endless = "(echo id; yes a) | $WEIR catalog publish c.weir layer -"
    yield "partition_bytes", f"{endless} --limit partition_bytes=64MiB", {}
    # The system's own limit comes before weir's.
    yield on_stream(None, 10**9, mean)


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))


def main():
    environment = {"WEIR": pathlib.Path(sys.argv[1]).resolve(), "PATH": "/usr/bin:/bin"}
    failures = 0
    for limit, command, files in cases():
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                pathlib.Path(folder, name).write_text(text)
            result = subprocess.run(
                ["sh", "-c", command],
                cwd=folder,
                env=environment,
                preexec_fn=cap,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                check=False,
            )
        wanted = "out of memory" if limit is None else f"limit {limit}"
        refused = result.returncode in (1, 2) and wanted in result.stderr.replace("'", "")
        failures += not refused
        print("ok    " if refused else "FAILED", wanted, result.stderr.strip()[:160], sep="  ")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
