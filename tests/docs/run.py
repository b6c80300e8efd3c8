#!/usr/bin/env python3
"""Checks the README, the manual and every --help against the programs in a build's bin folder.

- A `sh` or `console` block that calls weir or an example is run by bash, in a copy of examples/
  (for the README, beside it). Each page has a copy of its own, and its blocks run in order.
- In a `console` block, the lines after a `$ COMMAND` are what it prints on both streams, and `...`
  stands for any text. A command may fail only if what it shows begins with `weir: `.
- The lines of a `cpp` or `json` block, less comments, stand in that order in one file of examples/.
- Links lead to a file and a heading.
- The examples of every --help work, in the order in which the commands are listed.
"""

import argparse
import os
import re
import shutil
import socketserver
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# What these show needs other tools or minutes, and has phases of its own in .ci/run.
CHECKED_ELSEWHERE = {"architecture", "c", "flink", "install", "performance", "python", "testing"}
# The service that the manual replays to. An echo server on a free port takes its place.
SERVICE = "localhost:9000"
MISSED_CHECK = 3
BROKEN_PIPE = 141


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str


@dataclass(frozen=True)
class Step:
    place: str
    command: str
    output: str | None = None


class Echo(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        while data := self.request.recv(65536):
            self.request.sendall(data)


@dataclass(frozen=True)
class Shell:
    bin_folder: Path
    service: str

    def run(self, command: str, folder: Path) -> tuple[int, str]:
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command.replace(SERVICE, self.service)],
            cwd=folder,
            env={**os.environ, "PATH": f"{self.bin_folder}:{os.environ['PATH']}", "TZ": "UTC"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
            check=False,
        )
        return done.returncode, done.stdout

    def faults(self, steps: list[Step], start_in: str) -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(ROOT / "examples", Path(scratch, "examples"))
            ended = [(step, *self.run(step.command, Path(scratch, start_in))) for step in steps]
        return [
            f"{step.place}: status {status} from\n$ {step.command}\n{printed[-2000:]}"
            for step, status, printed in ended
            if not is_as_shown(step, status, printed)
        ]


def is_as_shown(step: Step, status: int, printed: str) -> bool:
    # A bound on speed says more of the machine than of the page.
    is_timed = status == MISSED_CHECK and re.search("--require|--compare", step.command)
    shows_error = status in (1, 2) and (step.output or "").startswith("weir: ")
    if status not in (0, BROKEN_PIPE) and not is_timed and not shows_error:
        return False
    if step.output is None:
        return True
    pattern = ".*".join(re.escape(part) for part in step.output.split("..."))
    return re.fullmatch(pattern, printed, re.DOTALL) is not None


def blocks_of(page: Path) -> Iterator[Block]:
    text = page.read_text()
    for match in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE):
        line = text.count("\n", 0, match.start()) + 1
        yield Block(f"{page.relative_to(ROOT)}:{line}", match[1], match[2])


def commands_in(script: str) -> list[str]:
    """A command goes on over lines that follow a backslash."""
    return [line.strip() for line in re.split(r"(?<!\\)\n", script) if line.strip()]


def steps_of(block: Block) -> list[Step]:
    if not re.search(r"(^|[$|] )(weir |example-)", block.text, re.MULTILINE):
        return []
    if block.language == "sh":
        return [Step(block.place, command) for command in commands_in(block.text)]
    if block.language == "console":
        shown = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE)
        return [Step(block.place, command, output) for command, output in shown]
    return []


def help_steps(shell: Shell, command: str = "weir") -> Iterator[Step]:
    place = f"{command} --help"
    text = shell.run(place, ROOT)[1]
    examples = re.search(r"^Examples?:\n((?:  .*\n)+)", text, re.MULTILINE)
    for example in commands_in(examples[1]) if examples else ["echo It has no example.; false"]:
        yield Step(place, example)
    listed = re.search(r"^Subcommands:\n((?:  .*\n)+)", text, re.MULTILINE)
    for name in re.findall(r"^  (\w\S*)", listed[1] if listed else "", re.MULTILINE):
        yield from help_steps(shell, f"{command} {name}")


def is_excerpt(block: Block) -> bool:
    def bare(code: str) -> str:
        return re.sub(r"(^|\s)//.*|\s", "", code)

    pattern = ".*?".join(re.escape(bare(line)) for line in block.text.splitlines() if bare(line))
    files = (ROOT / "examples").rglob(f"*.{block.language}")
    return any(re.search(pattern, bare(file.read_text())) for file in files)


def broken_links(page: Path) -> Iterator[str]:
    def anchors(file: Path) -> set[str]:
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page.relative_to(ROOT)}: a link to {path}#{anchor} leads nowhere"


def check(shell: Shell, pages: list[Path]) -> tuple[int, list[str]]:
    """Returns how many commands it ran, and the faults."""
    faults = [fault for page in pages for fault in broken_links(page)]
    sessions: list[tuple[list[Step], str]] = []
    for page in pages:
        blocks = list(blocks_of(page))
        faults += [
            f"{block.place}: no file in examples/ has these lines"
            for block in blocks
            if block.language in ("cpp", "json") and not is_excerpt(block)
        ]
        steps = [step for block in blocks for step in steps_of(block)]
        sessions.append((steps, "." if page.parent == ROOT else "examples"))
    sessions.insert(0, (list(help_steps(shell)), "examples"))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for found in pool.map(lambda session: shell.faults(*session), sessions):
            faults += found
    return sum(len(steps) for steps, _ in sessions), faults


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("bin_folder", type=Path, help="such as build/release/bin")
    bin_folder = parser.parse_args().bin_folder.resolve()
    manual = [page for page in (ROOT / "docs").glob("*.md") if page.stem not in CHECKED_ELSEWHERE]

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        shell = Shell(bin_folder, f"127.0.0.1:{server.server_address[1]}")
        commands, faults = check(shell, [ROOT / "README.md", *sorted(manual)])
        server.shutdown()
    print(*faults, f"{commands} commands, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
