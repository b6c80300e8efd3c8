#!/usr/bin/env python3
"""Checks that includes run one way between folders, and that each uses only what it may."""

import graphlib
import re
import subprocess
import sys
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[1]
# Besides itself, support/ and the public headers. docs/architecture.md gives the reasons.
MAY_USE = {
    "include": set(),
    "support": set(),
    "operators": set(),
    "scheduler": set(),
    "catalog": set(),
    "runtime": {"operators", "scheduler", "catalog"},
    "io": set(),
    "load": {"io", "scheduler"},
    "tools": {"io", "load"},
    "bindings": set(),
}


def faults_of(includes):
    """`includes` has each source's path, with the paths that it includes."""
    faults = []
    folders = {}
    for source, headers in includes.items():
        top = source.parts[0]
        for header in headers:
            allowed = {top, "include"} | MAY_USE[top] | ({"support"} if top != "include" else set())
            if header.parts[0] not in allowed:
                faults.append(f"{source} may not include {header}")
            if header.parent != source.parent and header.parts[0] != "include":
                folders.setdefault(source.parent, set()).add(header.parent)
    try:
        graphlib.TopologicalSorter(folders).prepare()
    except graphlib.CycleError as cycle:
        faults.append("a cycle of includes: " + " <- ".join(map(str, cycle.args[1])))
    return faults


def included_by(source):
    names = re.findall(r'^#include "(.*)"', (ROOT / source).read_text(), re.M)
    return [PurePosixPath(name if (ROOT / name).exists() else f"include/{name}") for name in names]


def check_the_check():
    one, two = PurePosixPath("io/a/one.hpp"), PurePosixPath("io/b/two.hpp")
    assert not faults_of({one: [two]})
    assert "cycle" in faults_of({one: [two], two: [one]})[0]
    assert "may not" in faults_of({one: [PurePosixPath("operators/plan/plan.hpp")]})[0]


def main():
    check_the_check()
    listed = subprocess.check_output(["git", "ls-files", *MAY_USE], cwd=ROOT, text=True).split()
    sources = [PurePosixPath(name) for name in listed if name.endswith((".cpp", ".hpp", ".h"))]
    faults = faults_of({source: included_by(source) for source in sources})
    print(*faults, f"{len(sources)} files, {len(faults)} faults", sep="\n")
    return 1 if faults or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
