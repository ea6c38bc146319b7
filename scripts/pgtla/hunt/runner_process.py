"""A `ScheduleRunner` in a process of its own. One Python process cannot keep many cores busy."""

import importlib
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection
from typing import Any

from pgtla import processes
from pgtla.errors import NoVerdictError, PgtlaError
from pgtla.hunt.interface import Fault, Schedule
from pgtla.hunt.schedule_runner import ScheduleRunner
from pgtla.postgres.installs import Install
from pgtla.postgres.source.footprints import Branch, Watchlist
from pgtla.postgres.source.line_counts import LineCounts

_POLL_SECONDS = 0.1
_EXIT_SECONDS = 60


class RunnerProcess:
    """It starts with the first schedule. `area` must be a module."""

    def __init__(
        self,
        area: Any,
        install: Install,
        stop: threading.Event,
        counts: LineCounts | None = None,
        unpatched: Install | None = None,
        watchlist: Watchlist | None = None,
    ) -> None:
        self._setup = area.__name__, install, counts is not None, unpatched, watchlist
        self._stop, self._counts = stop, counts
        self.patience: float = area.HANG_SECONDS
        self.history: deque[Schedule] = deque()
        self.footprint: Mapping[Branch, float] = {}
        self._cleanup = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, schedule: Schedule) -> Sequence[Fault]:
        if self._stop.is_set():
            raise processes.StoppedError
        if not self._process:
            self._start()
        self.history.append(schedule)
        faults: Sequence[Fault] = self._call("run", schedule)
        return faults

    def start_afresh(self) -> None:
        if self._process:
            self._call("start_afresh")

    def close(self) -> None:
        if self._process:
            with self._cleanup:
                counts = self._call("close")
                self._process.wait(_EXIT_SECONDS)  # It removes its files.
            self._process = None
            if self._counts:
                self._counts.include(*counts)

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        self._connection = self._cleanup.enter_context(Connection(ours.detach()))
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            started = processes.started(command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()])
            self._process = self._cleanup.enter_context(started)
        self._connection.send(self._setup)

    def _call(self, method: str, *arguments: Any) -> Any:
        assert self._process and self._process.stdin
        try:
            self._connection.send((method, arguments, self.patience))
            while not self._connection.poll(_POLL_SECONDS):
                if self._stop.is_set():
                    self._process.stdin.close()
            result, remembered, self.footprint = self._connection.recv()
        except (EOFError, OSError) as error:
            raise NoVerdictError("a process that runs schedules has died") from error
        while len(self.history) > remembered:
            self.history.popleft()
        if isinstance(result, Exception):
            raise result
        return result


def _serve(connection: Connection) -> None:
    """The end of its input stops the schedule that is running."""
    stop = threading.Event()

    def await_stop() -> None:
        sys.stdin.buffer.raw.read()  # type: ignore[union-attr]
        stop.set()

    threading.Thread(target=await_stop, daemon=True).start()
    area, install, is_counted, unpatched, watchlist = connection.recv()
    counts, hunter = LineCounts(), importlib.import_module(area)
    runner = ScheduleRunner(
        hunter, install, stop, counts if is_counted else None, unpatched, watchlist
    )
    with closing(runner), suppress(EOFError):
        method = ""
        while method != "close":
            method, arguments, runner.patience = connection.recv()
            try:
                result = getattr(runner, method)(*arguments)
            except (PgtlaError, processes.StoppedError) as error:
                result = error
            if method == "close":
                result = result or counts.contents
            connection.send((result, len(runner.history), runner.footprint))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
