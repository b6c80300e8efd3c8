import subprocess
import sys

# The last object to be freed waits, and so gives the threads their turn while Python exits.
BUSY_AT_EXIT = """
import sys, threading, time, numpy, weir

class Last:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

def work(engine, call):
    engine.push({"x": numpy.ones(10)})
    started.release()
    while True:
        call(engine)

def push(engine, rows={"x": numpy.ones(200_000)}):
    engine.push(rows)

started = threading.Semaphore(0)
for call in (push, push, weir.Engine.__getstate__):
    engine = weir.Engine(select="std(x, 20)")
    threading.Thread(target=work, args=(engine, call), daemon=True).start()
    started.acquire()
sys.last = Last()
"""


def test_python_exits_cleanly_while_daemon_threads_are_inside():
    ended = subprocess.run([sys.executable, "-c", BUSY_AT_EXIT], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, b"")
