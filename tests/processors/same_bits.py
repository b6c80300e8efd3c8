#!/usr/bin/env python3
"""Checks that the command gives the same bytes on this processor and on emulated ones.

    tests/processors/same_bits.py WEIR

It needs qemu-x86_64, of the package qemu-user.
"""

import json
import math
import pathlib
import random
import shutil
import subprocess
import sys
import tempfile

QEMU = "qemu-x86_64"
MODELS = {
    "qemu64": "SSE2",
    "Westmere": "SSE4",
    "SandyBridge": "AVX",
    "Haswell": "AVX2 and fused multiply-add",
}
ROWS = 10_000
EDGES = [0.0, -0.0, 0.5, -0.5, 1, -1, 2.5, 10, 1000, 709.7, -745, 1e22, 2**52 + 1, 1e308, 5e-324]

FUNCTIONS = "abs sqrt exp log log10 sin cos tan floor ceil round sign"
FORMULAS = [
    *(f"{name}({column})" for name in FUNCTIONS.split() for column in "xz"),
    *(f"{a} {sign} {b}" for sign in "+-*/%^" for a, b in ("xy", "zy", "yz")),
    "x * y + x",
    *(f"{name}(x, {size})" for name in ("sum", "mean", "std") for size in ("20", "500ms")),
    "ema(x, 0.1)",
    "ema(x, 700ms)",
]
# It has a kernel of its own, which sums in vectors.
FILTER = {
    "operators": [
        {"id": "in", "type": "Input", "portTypes": ["number"]},
        {"id": "fir", "type": "FiniteImpulseResponse", "coeff": [1 / n for n in range(1, 70)]},
    ],
    "connections": [{"from": "in", "to": "fir"}],
    "entryOperator": "in",
    "output": {"fir": ["o1"]},
}


def table():
    """x and y are everyday numbers, and z is of any size."""
    chance = random.Random(1)
    lines = ["time,key,x,y,z"]
    time = 0
    for row in range(ROWS):
        time += chance.randint(1, 100)
        z = math.ldexp(chance.uniform(-1, 1), chance.choice([60, 1000]) - chance.randrange(2000))
        if row % 2:
            z = chance.choice([*EDGES, *(chance.uniform(-1, 1) * 10**n for n in range(20))])
        y = chance.uniform(-5, 5) if row % 5 else chance.randint(-9, 9)
        lines.append(f"{time},k{chance.randrange(16)},{chance.uniform(0, 100)!r},{y!r},{z!r}")
    return "\n".join(lines) + "\n"


def lines_of(command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    lines = done.stdout.splitlines()
    if done.returncode != 0 or len(lines) < ROWS // 2:
        sys.exit(
            f"{command[:3]} wrote {len(lines)} lines, and ended {done.returncode}\n{done.stderr}"
        )
    return lines


def differences(expected, actual, names):
    if len(expected) != len(actual):
        return [f"{len(actual)} lines, not {len(expected)}"]
    counts = dict.fromkeys(names, 0)
    for one, other in zip(expected, actual, strict=True):
        for name, a, b in zip(names, one.split(","), other.split(","), strict=True):
            counts[name] += a != b
    return [f"{name} in {count} rows" for name, count in counts.items() if count]


def main(weir):
    if shutil.which(QEMU) is None:
        sys.exit(f"{QEMU} is missing; install qemu-user.")
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        rows = pathlib.Path(folder, "rows.csv")
        rows.write_text(table())
        program = pathlib.Path(folder, "filter.json")
        program.write_text(json.dumps(FILTER))
        selects = [f"--select=c{i} = {formula}" for i, formula in enumerate(FORMULAS)]
        jobs = [
            (["--key=key", *selects, rows], ["time", "key", *FORMULAS]),
            (["--columns=x", program, rows], ["time", "a filter"]),
        ]
        for arguments, names in jobs:
            command = [weir, "run", "--time-unit=ms", *arguments]
            expected = lines_of(command)
            # Batches of one row take other code.
            for model, has in MODELS.items():
                for batch in [], ["--batch=1"]:
                    actual = lines_of([QEMU, "-cpu", model, *command, *batch])
                    for difference in differences(expected, actual, names):
                        print(f"{' '.join([model, *batch])}, with {has}, differs: {difference}")
                        failed = True
    if failed:
        sys.exit(1)
    print(f"{ROWS} rows have the same results here and on {', '.join(MODELS)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
