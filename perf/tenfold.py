#!/usr/bin/env python3
"""Whether time and memory grow faster than the job: each job at its usual size, and ten times that.

    perf/tenfold.py        needs GNU time; WEIR=PATH names another build

Time is the processor's, the best of three. The exit status is 1 if either grows more than 15-fold:
a state that is ten times as large also leaves the cache.
"""

import json
import os
import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Callable

ROOT = pathlib.Path(__file__).resolve().parent.parent
WEIR = os.environ.get("WEIR", str(ROOT / "build/release/bin/weir"))
BANDS = str(ROOT / "perf/workloads/bands.json")
MOST_GROWTH = 15

Commands = list[list[str]]


def generate(rows: int, keys: int) -> str:
    command = [WEIR, "generate", "--rows", str(rows), "--keys", str(keys)]
    with open("rows.csv", "wb") as file:
        subprocess.run(command, stdout=file, check=True)
    return "rows.csv"


def write(name: str, text: str) -> str:
    pathlib.Path(name).write_text(text)
    return name


def rows(scale: int) -> Commands:
    return [["run", BANDS, generate(1_000_000 * scale, 1000)]]


def keys(scale: int) -> Commands:
    return [["run", BANDS, generate(500_000 * scale, 100_000 * scale)]]


def operators(scale: int) -> Commands:
    count = 100 * scale
    steps = [f"--select=m{i + 1} = mean(m{i}, 2) + {i}" for i in range(count)]
    return [["run", "--key=key", "--select=m0 = value", *steps, generate(20_000, 10)]]


def rulesets(scale: int) -> Commands:
    count = 50 * scale
    rules = [
        {"Name": f"r{i}", "Priority": i % 7, "JMSPropertyGroup": [{"Type": f"^{i}$"}]}
        for i in range(count)
    ]
    node = {"Name": "node", "Capacity": 10_000, "OutLink": ["out"], "Ruleset": rules}
    messages = "time,Type\n" + "".join(f"{i},{i % count}\n" for i in range(50_000))
    return [["pipe", "simulate", write("node.json", json.dumps(node)), write("m.csv", messages)]]


def versions(scale: int) -> Commands:
    def day(number: int) -> str:
        lines = "".join(f"{number},{100 * number + i},1\n" for i in range(100))
        return write(f"{number}.csv", "time,key,value\n" + lines)

    run = ["run", "--key=key", "--select=sum(value)", "--ttl=5", "--state=state.weir"]
    return [[*run, day(number)] for number in range(30 * scale)]


def cost(commands: Commands) -> tuple[float, float]:
    """Seconds of all the commands, and the most megabytes of any."""
    pathlib.Path("state.weir").unlink(missing_ok=True)
    seconds = megabytes = 0.0
    for command in commands:
        # A child of this process would report this one's memory as its own.
        timed = ["/usr/bin/time", "--format=%M", "--output=peak", WEIR, *command]
        child = subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            sys.exit(f"weir {' '.join(command[:3])} failed")
        seconds += usage.ru_utime + usage.ru_stime
        megabytes = max(megabytes, int(pathlib.Path("peak").read_text()) / 1000)
    return seconds, megabytes


def best_cost(job: Callable[[int], Commands], scale: int) -> tuple[float, float]:
    commands = job(scale)
    return min(cost(commands) for _ in range(3))


def main() -> int:
    print(f"{'ten times the':14}{'s':>8}{'s':>8}{'ratio':>7}{'MB':>8}{'MB':>8}{'ratio':>7}")
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for job in (rows, keys, operators, rulesets, versions):
            line = f"{job.__name__:14}"
            for usual, tenfold in zip(best_cost(job, 1), best_cost(job, 10), strict=True):
                line += f"{usual:8.2f}{tenfold:8.2f}{tenfold / usual:7.1f}"
                worst = max(worst, tenfold / usual)
            print(line, flush=True)
    return 1 if worst > MOST_GROWTH else 0


if __name__ == "__main__":
    sys.exit(main())
