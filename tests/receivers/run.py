#!/usr/bin/env python3
"""Checks that a replay succeeds only if a real receiver took every row.

Usage: run.py WEIR. It starts redis-server and nginx, each on loopback and on a Unix socket.
"""

# It needs no pytest, and only unittest's own assertions show the values that differ.
# ruff: noqa: PT009

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path

WEIR = ""
PATIENCE_SECONDS = 120
REQUEST = "GET / HTTP/1.1\nHost: localhost\n\n"


def program(name: str) -> str:
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if path is None:
        sys.exit(f"{name} is not installed")
    return path


def connect(url: str) -> socket.socket:
    scheme, place = url.split("://")
    if scheme == "tcp":
        return socket.create_connection(("127.0.0.1", int(place.split(":")[1])), PATIENCE_SECONDS)
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(place)
    except OSError:
        connection.close()
        raise
    return connection


def replay(url: str, lines: str, *options: str) -> subprocess.CompletedProcess:
    command = [WEIR, "replay", "-", "--input-format", "lines", "--to", url, *options]
    if "--rate" not in options:
        command += ["--rate", "1M"]
    return subprocess.run(
        command, input=lines, text=True, capture_output=True, timeout=PATIENCE_SECONDS, check=False
    )


class Receiver(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.path = self.folder / "socket"
        self.urls = [f"tcp://127.0.0.1:{self.port}", f"unix://{self.path}"]

    def start(self, *command: str) -> None:
        self.server = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        self.addCleanup(self.server.wait)
        self.addCleanup(self.server.kill)
        deadline = time.monotonic() + PATIENCE_SECONDS
        # The socket in our own folder comes first: it shows that the server is the one we started.
        for url in reversed(self.urls):
            while True:
                self.assertIsNone(self.server.poll(), "the server has ended")
                self.assertLess(time.monotonic(), deadline, "the server does not listen")
                with contextlib.suppress(OSError), connect(url):
                    break
                time.sleep(0.01)

    @contextlib.contextmanager
    def paused(self, seconds: float):
        self.server.send_signal(signal.SIGSTOP)
        timer = threading.Timer(seconds, self.server.send_signal, [signal.SIGCONT])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            self.server.send_signal(signal.SIGCONT)

    def expect(self, result: subprocess.CompletedProcess, status: int, words: str = "") -> None:
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(words, result.stderr)


class Redis(Receiver):
    def setUp(self) -> None:
        super().setUp()
        places = ["--bind", "127.0.0.1", "--port", str(self.port), "--unixsocket", str(self.path)]
        self.start(program("redis-server"), *places, "--save", "")

    def ask(self, command: str) -> str:
        with connect(self.urls[1]) as connection, connection.makefile() as answers:
            connection.sendall(f"{command}\r\n".encode())
            return answers.readline().strip()

    def test_a_pause_loses_no_command(self) -> None:
        for url in self.urls:
            for seconds in (0.6, 2):
                with self.subTest(url=url, seconds=seconds):
                    self.ask("DEL n")
                    with self.paused(seconds):
                        self.expect(replay(url, "INCR n\n" * 10_000), 0)
                    self.assertEqual(self.ask("INCRBY n 0"), ":10000")

    def test_a_client_pause_loses_no_command(self) -> None:
        for url in self.urls:
            with self.subTest(url=url):
                self.ask("DEL n")
                self.assertEqual(self.ask("CLIENT PAUSE 1500"), "+OK")
                self.expect(replay(url, "INCR n\n" * 10_000), 0)
                self.assertEqual(self.ask("INCRBY n 0"), ":10000")

    def test_commands_behind_a_blocking_one_are_applied(self) -> None:
        for url in self.urls:
            with self.subTest(url=url):
                self.ask("DEL n")
                self.expect(replay(url, "INCR n\nBLPOP nothing 1.5\nINCR n\n"), 0)
                self.assertEqual(self.ask("INCRBY n 0"), ":2")

    def test_a_server_that_stays_paused_fails_the_replay(self) -> None:
        for url in self.urls:
            with self.subTest(url=url), self.paused(PATIENCE_SECONDS):
                self.expect(replay(url, "INCR n\n" * 10, "--timeout", "200ms"), 1, "--timeout")

    def test_answers_of_two_lines_fail_a_measurement(self) -> None:
        self.ask("SET k v")
        for url in self.urls:
            with self.subTest(url=url):
                self.expect(replay(url, "PING\n" * 500, "--reply", "line"), 0, "latency")
                self.expect(replay(url, "GET k\n" * 500, "--reply", "line"), 1, "one for each")


class Nginx(Receiver):
    def setUp(self) -> None:
        super().setUp()
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.folder / "nginx.conf").write_text(
            f"""daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
              {" ".join(f"{kind}_temp_path .;" for kind in kinds)}
              access_log access.log; keepalive_requests 1000;
              server {{
                listen 127.0.0.1:{self.port}; listen unix:{self.path};
                location / {{ return 204; }}
              }}
            }}"""
        )
        self.start(program("nginx"), "-p", str(self.folder), "-c", "nginx.conf", "-e", "stderr")

    def take_count(self) -> int:
        log = self.folder / "access.log"
        count = len(log.read_text().splitlines())
        log.write_text("")
        return count

    def test_requests_within_its_limit_are_all_served(self) -> None:
        for url in self.urls:
            with self.subTest(url=url):
                self.expect(replay(url, REQUEST * 900, "--timeout", "3s"), 0)
                self.assertEqual(self.take_count(), 900)

    def test_requests_past_its_limit_fail_the_replay(self) -> None:
        for url in self.urls:
            for rate in ("10k", "100M"):
                with self.subTest(url=url, rate=rate):
                    result = replay(url, REQUEST * 1500, "--rate", rate)
                    self.expect(result, 1, "closed the connection")
                    self.assertLess(self.take_count(), 1500)


class Slow(Receiver):
    def test_a_slow_receiver_that_answers_gets_every_line(self) -> None:
        def serve(listener: socket.socket, lines: list[bytes]) -> None:
            with listener.accept()[0] as connection, connection.makefile("rb") as requests:
                for line in requests:
                    time.sleep(0.01)
                    connection.sendall(b"ok\n")
                    lines.append(line)

        places = [(("127.0.0.1", self.port), socket.AF_INET), (str(self.path), socket.AF_UNIX)]
        for url, (address, family) in zip(self.urls, places, strict=True):
            with self.subTest(url=url), socket.create_server(address, family=family) as listener:
                lines: list[bytes] = []
                threading.Thread(target=serve, args=(listener, lines), daemon=True).start()
                self.expect(replay(url, "row\n" * 200), 0)
                self.assertEqual(len(lines), 200)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    WEIR = str(Path(sys.argv.pop(1)).resolve())
    for server in ("redis-server", "nginx"):
        program(server)
    unittest.main()
