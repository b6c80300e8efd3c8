"""A Flink cluster of separate processes, which listens on loopback alone."""

import json
import os
import re
import subprocess
import time
import urllib.request
from pathlib import Path

PATIENCE_SECONDS = 300
LOG_SETTINGS = Path(__file__).with_name("log4j2.properties").resolve()
# Of those that Flink's own configuration opens.
OPENED = ["lang", "net", "io", "nio", "time", "util", "util.concurrent", "util.concurrent.atomic"]

SETTINGS = {
    "jobmanager.rpc.address": "127.0.0.1",
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    "rest.address": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    # The system picks free ports, and the JobManager's log tells them.
    "jobmanager.rpc.port": 0,
    "rest.bind-port": 0,
    "taskmanager.numberOfTaskSlots": 2,
    "taskmanager.load-balance.mode": "SLOTS",
    # A dead process is known by its closed socket, so a slow one can be given long.
    "heartbeat.interval": "500 ms",
    "heartbeat.timeout": "5 min",
    "pekko.ask.timeout": "2 min",
    "pekko.lookup.timeout": "2 min",
    "pekko.tcp.timeout": "2 min",
    "client.timeout": "5 min",
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": 100,
    "restart-strategy.fixed-delay.delay": "1 s",
    "metrics.fetcher.update-interval": "200 ms",
    "web.refresh-interval": "100 ms",
    # What Flink's start scripts would work out.
    "taskmanager.cpu.cores": 1,
    "taskmanager.memory.task.heap.size": "384m",
    "taskmanager.memory.task.off-heap.size": "64m",
    "taskmanager.memory.framework.heap.size": "128m",
    "taskmanager.memory.framework.off-heap.size": "128m",
    "taskmanager.memory.network.min": "16m",
    "taskmanager.memory.network.max": "16m",
    "taskmanager.memory.managed.size": "16m",
    "taskmanager.memory.jvm-metaspace.size": "256m",
    "taskmanager.memory.jvm-overhead.min": "192m",
    "taskmanager.memory.jvm-overhead.max": "192m",
}


class Cluster:
    """Leaving the `with` ends every process that it started."""

    def __init__(self, class_path, folder):
        self.class_path = class_path
        self.folder = folder
        self.settings = SETTINGS | {
            "io.tmp.dirs": folder,
            "execution.checkpointing.dir": (folder / "checkpoints").as_uri(),
        }
        self.processes = {}
        self.killed = set()
        # No proxy from the environment may come between.
        self.http = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        for process in self.processes.values():
            process.kill()
            process.wait()
        for name in self.processes if error else []:
            print(f"--- The end of the log of {name}", *self.log(name).splitlines()[-60:], sep="\n")

    def start(self):
        entry = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
        self._java("jobmanager", entry, "--configDir", self.folder)
        self.settings["jobmanager.rpc.port"] = self._port(
            r"Actor system started at pekko.tcp://flink@"
        )
        self.start_task_manager("taskmanager-1")
        self.start_task_manager("taskmanager-2")
        self.settings["rest.port"] = self._port(r"Rest endpoint listening at ")
        self.await_task_managers("taskmanager-1", "taskmanager-2")

    def start_task_manager(self, name):
        entry = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
        self._java(name, entry, "--configDir", self.folder, f"-Dtaskmanager.resource-id={name}")

    def await_task_managers(self, *names):
        def registered():
            return {each["id"] for each in self.rest("taskmanagers")["taskmanagers"]} == set(names)

        self.wait_for(f"just {names} to register", registered)

    def kill(self, name):
        self.killed.add(name)
        self.processes[name].kill()
        self.processes[name].wait()

    def submit(self, *arguments):
        """As `flink run --detached`. Returns the job's id."""
        name = f"client-{len(self.processes)}"
        self._java(name, "org.apache.flink.client.cli.CliFrontend", "run", "--detached", *arguments)
        assert self.processes[name].wait(PATIENCE_SECONDS) == 0, "the job was not accepted"
        return re.search(r"Job has been submitted with JobID (\w+)", self.log(name))[1]

    def rest(self, path, body=None):
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.settings['rest.port']}/{path}",
            None if body is None else json.dumps(body).encode(),
            {"Content-Type": "application/json"},
        )
        with self.http.open(request, timeout=PATIENCE_SECONDS) as reply:
            return json.load(reply)

    def wait_for(self, what, condition):
        """Returns the condition's first true value."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            for name, process in self.processes.items():
                assert name in self.killed or not process.poll(), f"{name} has died"
            time.sleep(0.2)
        return value

    def listening_addresses(self):
        ours = [f"pid={process.pid}," for process in self.processes.values()]
        sockets = subprocess.check_output(["ss", "-Hltnp"], text=True).splitlines()
        return {
            line.split()[3].rpartition(":")[0]
            for line in sockets
            if any(pid in line for pid in ours)
        }

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def _port(self, before_address):
        pattern = re.compile(before_address + r"[\w.]+:(\d+)\n")
        return self.wait_for(before_address, lambda: pattern.search(self.log("jobmanager")))[1]

    def _java(self, name, *arguments):
        # Replaced in one step, as another process may be reading it.
        draft = self.folder / "config.new"
        draft.write_text("".join(f"{key}: {value}\n" for key, value in self.settings.items()))
        draft.replace(self.folder / "config.yaml")
        command = [
            *("setpriv", "--pdeathsig", "KILL"),  # It ends even if this process is killed.
            *("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),
            *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in OPENED),
            *("-Djava.net.preferIPv4Stack=true", f"-Djava.io.tmpdir={self.folder}"),
            *(f"-Dlog4j.configurationFile={LOG_SETTINGS}", "-Dlog.level=INFO"),
            *("-cp", self.class_path, *arguments),
        ]
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                command,
                stdout=log,
                stderr=log,
                env=os.environ | {"FLINK_CONF_DIR": str(self.folder)},
            )
