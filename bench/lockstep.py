"""Two pytest processes, one for each revision, that take turns at the same case.

Turns last milliseconds, so whatever else slows the machine slows both alike. `Follower` is the
plugin inside each process, and `Worker` is the handle that compare.py holds on it.
"""

import contextlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

import pytest
from peak_memory import peak_bytes
from verdicts import Run

CHANNEL = "PYSHAP_BENCH_CHANNEL"
TURN_SECONDS = 0.003
CASE_SECONDS = 0.3
LEAST_TURNS = 3


class Follower:
    """Offers its cases, runs those chosen, and repeats each timed call on request."""

    def __init__(self):
        import pyshap

        if not Path(pyshap.__file__).is_relative_to(sys.prefix):
            raise pytest.UsageError(f"{pyshap.__file__} is not the build in {sys.prefix}.")
        self.channel = Connection(int(os.environ.pop(CHANNEL)))
        self.broken_files, self.outcome = [], "passed"

    def pytest_collectreport(self, report):
        if report.failed:
            self.broken_files.append(report.nodeid)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        by_name = {item.nodeid: item for item in items}
        self.channel.send((list(by_name), self.broken_files))
        items[:] = [by_name[name] for name in self.channel.recv()]

    def pytest_runtest_logreport(self, report):
        if not report.passed:
            self.outcome = report.outcome

    def pytest_runtest_logfinish(self):
        self.channel.send(self.outcome)
        self.outcome = "passed"

    def serve(self, call):
        self.channel.send("ready")
        while (request := self.channel.recv()) != "finish":
            self.channel.send(peak_bytes(call) if request == "memory" else _time(call, request))


def _time(call, loops):
    if hasattr(os, "sched_setaffinity"):
        # Both revisions start on one core, as cores differ in speed; threads may use them all.
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {max(cores)})
        os.sched_setaffinity(0, cores)
    start = time.perf_counter()
    for _ in range(loops):
        call()
    return (time.perf_counter() - start) / loops


class Worker:
    """A pytest process in the environment of one revision. It appends its output to `log`."""

    def __init__(self, python, arguments, log):
        self.channel, theirs = multiprocessing.Pipe()
        self.folder = tempfile.TemporaryDirectory()  # in the clone, Python would import its source
        self.state = None
        # The idle threads of these pools spin, and would do so in the other revision's turn.
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        environment.pop("PYTHONPATH", None)
        options = "--benchmark-disable --continue-on-collection-errors -p no:cacheprovider -q"
        with theirs, open(log, "a") as output:
            self.process = subprocess.Popen(
                [python, "-m", "pytest", *options.split(), "--basetemp=files", *arguments],
                cwd=self.folder.name,
                env=environment | {CHANNEL: str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
                stdout=output,
                stderr=output,
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.channel.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)  # it prints its failures last
        self.process.kill()
        self.process.wait()
        self.folder.cleanup()

    def listen(self):
        """Return the next message, which is "crashed" if the process has ended."""
        try:
            self.state = self.channel.recv()
        except (EOFError, ConnectionError):
            self.state = "crashed"
        return self.state

    def tell(self, message):
        with contextlib.suppress(ConnectionError):  # `listen` reports it
            self.channel.send(message)

    def measure(self, request):
        """Return the peak bytes for "memory", or the seconds a call over that many loops."""
        self.tell(request)
        answer = self.listen()
        if isinstance(answer, str):
            raise ChildProcessError(answer)
        self.state = "ready"
        return answer


def run_case(old, new):
    """Take both workers through their next case. Return its `Run`, or None, and both outcomes."""
    run, workers = None, (old, new)
    if [worker.listen() for worker in workers] == ["ready", "ready"]:
        with contextlib.suppress(ChildProcessError):
            run = _take_turns(old, new)
    for worker in workers:
        if worker.state == "ready":
            worker.tell("finish")
            worker.listen()
    return run, old.state, new.state


def _take_turns(old, new):
    loops, end = 1, time.perf_counter() + CASE_SECONDS
    while max(old.measure(loops), new.measure(loops)) * loops < TURN_SECONDS:
        loops *= 2
    turns = []
    while len(turns) < LEAST_TURNS or time.perf_counter() < end:
        turns.append((old.measure(loops), new.measure(loops)))
    return Run(
        statistics.median(after / before for before, after in turns),
        *map(statistics.median, zip(*turns, strict=True)),
        old.measure("memory"),
        new.measure("memory"),
    )
