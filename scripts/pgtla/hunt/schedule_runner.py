"""One area's schedules on one install. A crash or a hang is a fault, and costs only the sandbox."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import psycopg

from pgtla.errors import PgtlaError
from pgtla.hunt.crashes import CrashLog, crash_kind, crash_lines
from pgtla.hunt.interface import CannotForceError, Fault, Hunter, Passage, Schedule
from pgtla.postgres.clusters import Sandbox, sandbox
from pgtla.postgres.installs import Install
from pgtla.postgres.source.footprints import Branch, Footprints, Watchlist
from pgtla.postgres.source.line_counts import LineCounts
from pgtla.processes import StoppedError

SERVER = "the server"  # The place of a fault that ends the schedule.
HANG = "the server hangs"
FAILURE = "the schedule cannot be run"
NO_CRASH = "no crash"  # What was expected in place of a crash or a failed assertion.

_SANDBOX_SECONDS = 14 * 24 * 3600  # The watchdog keeps the time instead.
_SETUP_SECONDS = 300
_REMEMBERED = 100  # schedules


class ScheduleRunner:
    """For one thread. Setting `stop` ends the schedule that is running, with StoppedError."""

    def __init__(
        self,
        area: Hunter[Any],
        install: Install,
        stop: threading.Event,
        counts: LineCounts | None = None,
        unpatched: Install | None = None,
        watchlist: Watchlist | None = None,
    ) -> None:
        self._area, self.install, self._stop, self._counts = area, install, stop, counts
        self._unpatched, self._watchlist = unpatched, watchlist
        self._footprints: Footprints | None = None
        self.footprint: Mapping[Branch, float] = {}  # of the last schedule that ran to its end
        self.passages: Sequence[Passage] = ()  # of the last schedule, if it was surveyed
        self.patience = area.HANG_SECONDS
        self.history: deque[Schedule] = deque(maxlen=_REMEMBERED)  # what its servers have run
        self._cleanup = ExitStack()
        self._ready: tuple[Sandbox, Callable[[Any], Sequence[Fault]]] | None = None
        self._deadline: float | None = None
        self._hung = False

    def run(self, schedule: Schedule) -> Sequence[Fault]:
        if self._stop.is_set():
            raise StoppedError
        box = self._ready[0] if self._ready else self._new_sandbox()
        try:
            if self._ready is None:
                with self._watched(_SETUP_SECONDS):
                    self._ready = box, self._area.runner(box)
                self._take_footprint()  # That of the setup is no schedule's.
            self.history.append(schedule)
            try:
                with self._watched(self.patience):
                    faults = self._ready[1](schedule)
            finally:
                self.passages = getattr(self._ready[1], "passages", ())
            self._take_footprint()
            if not self._hung:
                return self._with_unnoticed_crash(faults)
            reason = ""
        except CannotForceError:
            raise
        except (psycopg.Error, PgtlaError) as error:
            if not box.clusters and self._ready is None:  # No server is to blame.
                self.start_afresh()
                raise
            reason = str(error)
        if self._stop.is_set():
            raise StoppedError
        fault = self._explained(reason, box)
        self.start_afresh()
        return [fault]

    def close(self) -> None:
        self._cleanup.close()

    def start_afresh(self) -> None:
        """The next schedule gets new servers."""
        self._cleanup.close()
        self.history.clear()
        self._ready, self._hung = None, False

    def _new_sandbox(self) -> Sandbox:
        new = sandbox(self.install, _SANDBOX_SECONDS, self._area.PREFERS_MEMORY)
        box = self._cleanup.enter_context(new)
        self._crashes = CrashLog(box)
        box.unpatched = self._unpatched
        if self._counts:
            self._cleanup.enter_context(self._counts.counting(box))
        self._footprints = Footprints(box, self._watchlist) if self._watchlist else None
        closing = threading.Event()
        watchdog = threading.Thread(target=self._watch, args=(box, closing), daemon=True)
        watchdog.start()
        self._cleanup.callback(watchdog.join)
        self._cleanup.callback(closing.set)
        return box

    def _take_footprint(self) -> None:
        self.footprint = self._footprints.take() if self._footprints else {}

    @contextmanager
    def _watched(self, seconds: float) -> Iterator[None]:
        self._deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            self._deadline = None

    def _watch(self, box: Sandbox, closing: threading.Event) -> None:
        """Stopping the servers makes whatever waits for them fail."""
        while not closing.wait(0.2):
            deadline = self._deadline
            if deadline is not None and (time.monotonic() > deadline or self._stop.is_set()):
                self._hung = True
                for cluster in list(box.clusters):
                    cluster.stop("immediate")

    def _with_unnoticed_crash(self, faults: Sequence[Fault]) -> Sequence[Fault]:
        """An area may report a PANIC in its own words, but never which assertion failed."""
        line = self._crashes.first_new()
        if not line or (faults and not line.startswith("TRAP")):
            return faults
        self.start_afresh()
        return [_crash(line), *faults]

    def _explained(self, reason: str, box: Sandbox) -> Fault:
        """`reason` is a client's error, or the output of a program such as initdb."""
        for cluster in box.clusters:
            cluster.await_crash_log()
        if line := self._crashes.first_new() or next(iter(crash_lines(reason)), None):
            return _crash(line)
        if self._hung:
            return Fault(SERVER, HANG, "the schedule ends", f"no end within {self.patience:.3g} s")
        return Fault(SERVER, FAILURE, "no error", reason.strip())


def _crash(line: str) -> Fault:
    return Fault(SERVER, crash_kind(line), NO_CRASH, line)
