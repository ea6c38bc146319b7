"""Whose fault it is, the patch's or the base's, and the smallest schedule that shows it."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum

from pgtla.areas import find_server_area
from pgtla.errors import NoVerdictError
from pgtla.hunt.disturbing import Disturbing, Side, UnmatchedError
from pgtla.hunt.interface import CannotForceError, Disturbance, Fault, Schedule
from pgtla.hunt.runner_process import RunnerProcess
from pgtla.hunt.schedule_runner import HANG, NO_CRASH, SERVER, ScheduleRunner
from pgtla.postgres.installs import Install
from pgtla.postgres.source.footprints import Branch, Watchlist
from pgtla.postgres.source.line_counts import LineCounts

_RIGHT_RUNS = 3  # on the server that is said to be right, all of which must be
_REPEATS = 3  # one of which must be wrong again

_Wanted = Callable[[], bool]
Runner = ScheduleRunner | RunnerProcess


class NeedlessError(Exception):
    """A comparison was given up, as its result is no longer wanted."""


class OneSidedError(NoVerdictError):
    """A schedule can be forced on only one of the servers, and a fault may hide behind that."""


class Origin(StrEnum):
    INTRODUCED = "introduced"
    UNREPEATED = "unrepeated"  # The patched server got it wrong once, and the base never.
    UNLIKE_BASE = "unlike-base"  # The patched server crashes, and the base dies in another way.
    FIXED = "fixed"  # The fault is the base's, and the patched server is right.
    ALREADY_THERE = "already-there"

    @property
    def rank(self) -> int:
        """A report tells of the lowest first."""
        return list(Origin).index(self)

    @property
    def is_open(self) -> bool:
        """Whether it may or may not be the patch's fault."""
        return self in (Origin.UNREPEATED, Origin.UNLIKE_BASE)

    @property
    def is_change(self) -> bool:
        """Whether the patch is known to make the difference."""
        return self in (Origin.INTRODUCED, Origin.FIXED)


Key = tuple[str, Origin, str, str]  # A review reports one finding for each.


@dataclass(frozen=True)
class Finding:
    area: str
    origin: Origin
    fault: Fault
    schedule: Schedule
    is_smallest: bool = False  # No simpler schedule that was tried shows it.
    claim: str | None = None  # the known fault that it is

    @property
    def key(self) -> Key:
        return self.area, self.origin, self.fault.kind, self.claim or ""


def _always() -> bool:
    return True


def _runs(count: int, is_wanted: _Wanted) -> Iterator[int]:
    for number in range(count):
        if not is_wanted():
            raise NeedlessError
        yield number


def _ample(right: Runner, schedule: Schedule) -> float:
    """Seconds, by a right server's time. Waiting long for each hang would leave none to shrink."""
    right.run(schedule)  # This may have to start the server.
    start = time.monotonic()
    right.run(schedule)
    return 1 + 10 * (time.monotonic() - start)


def _disturbing(
    area: str, patched: Runner, near: Watchlist | None, base: Runner, near_base: Watchlist | None
) -> Disturbing | None:
    if not (near and near_base and (disturber := find_server_area(area).disturber())):
        return None
    assert isinstance(patched, ScheduleRunner) and isinstance(base, ScheduleRunner)
    return Disturbing(disturber, Side(patched, near.lines), Side(base, near_base.lines))


class Comparison:
    """One thread's patched and base servers for an area. They start when first needed."""

    def __init__(
        self,
        area: str,
        patched: Install,
        base: Install,
        stop: threading.Event,
        counts: LineCounts | None = None,
        watchlist: Watchlist | None = None,
        runner: type[Runner] = ScheduleRunner,
        base_counts: LineCounts | None = None,
        base_watchlist: Watchlist | None = None,
    ) -> None:
        self._name, self._area, self._stop = area, find_server_area(area).hunter(), stop
        self._patched = runner(self._area, patched, stop, counts, base, watchlist)
        self._base = runner(self._area, base, stop, base_counts, base, base_watchlist)
        self._disturbing = _disturbing(area, self._patched, watchlist, self._base, base_watchlist)
        self._seconds = 0.0  # that the patched server took for the last schedule
        self._is_faulty = False
        self._replays: Counter[str] = Counter()  # by kind of fault; each takes long
        self._fixed: set[str] = set()  # the kinds that new servers have shown to be fixed

    @property
    def footprint(self) -> Mapping[Branch, float]:
        """Of the schedule that the patched server has passed last."""
        return self._patched.footprint

    @property
    def base_footprint(self) -> Mapping[Branch, float]:
        """Of the schedule that the base has run last."""
        return self._base.footprint

    def start_afresh(self) -> None:
        """What follows does not depend on what it has run before."""
        self._patched.start_afresh()
        self._base.start_afresh()
        self._fixed.clear()

    def close(self) -> None:
        try:
            self._patched.close()
        finally:
            self._base.close()

    def examine(
        self, schedule: Schedule, is_wanted: _Wanted = _always, on_both: bool = False
    ) -> Finding | None:
        """Without `on_both`, the base runs the schedule only if the patched server fails it.

        Raises CannotForceError or OneSidedError for a schedule that did not go as it is written.
        """
        earlier, start = list(self._patched.history), time.monotonic()
        faults = self._on_patched(schedule)
        self._seconds = time.monotonic() - start
        if faults:
            try:
                found = self._attributed(schedule, faults, is_wanted)
            except CannotForceError as error:
                raise OneSidedError(f"{faults[0].kind}, but in comparing, {error}") from error
        elif on_both and (of_base := self._of_base(schedule, is_wanted)):
            found = of_base
        else:
            return None
        if found.origin is Origin.INTRODUCED and not self._is_faulty:
            found = self._on_new_servers(found, is_wanted)
            self._is_faulty = found.origin is Origin.INTRODUCED
        if found.origin is Origin.UNREPEATED and self._base_has_it_after(earlier, found, is_wanted):
            return replace(found, origin=Origin.ALREADY_THERE)
        return found

    def disturb(
        self, passed: Schedule, is_wanted: _Wanted = _always
    ) -> Iterator[Disturbance | Finding | OneSidedError]:
        """What comes of each disturbed variation of the schedule that has just been examined.

        One that the base fails too, or that fails only at times, says nothing of the patch.
        """
        if not self._disturbing:
            return
        seed = self._area.scenario(passed)
        for schedule, faults in self._disturbing.trials(
            passed, self._seconds, self.footprint, seed
        ):
            try:
                if not faults:
                    yield from filter(None, [self._disturbing.disturbance(schedule)])
                elif found := self._if_own(schedule, faults, is_wanted, is_thorough=True):
                    yield found
            except OneSidedError as error:
                yield error
            self._patched.history.clear()  # The next drawn schedule gets other servers.

    def _if_own(
        self,
        schedule: Schedule,
        faults: Sequence[Fault],
        is_wanted: _Wanted = _always,
        is_thorough: bool = False,
    ) -> Finding | None:
        assert self._disturbing
        fault, runs = faults[0], _runs(sys.maxsize, is_wanted)
        if disturbance := self._disturbing.disturbance(schedule):
            fault = replace(fault, place=f"{fault.place}, when {disturbance}")
        try:
            is_own = self._disturbing.is_introduced(
                schedule, fault, lambda: next(runs), is_thorough
            )
        except UnmatchedError:
            if not is_thorough:
                return None
            reason = f"{fault.kind} ({fault.place}), and the base has no such place"
            raise OneSidedError(reason) from None
        return Finding(self._name, Origin.INTRODUCED, fault, schedule) if is_own else None

    def _on_patched(self, schedule: Schedule) -> Sequence[Fault]:
        for _ in range(_REPEATS):
            try:
                return self._patched.run(schedule)
            except CannotForceError as error:
                reason = f"on the patched server alone, {error}"
            self._base.run(schedule)  # This raises it again, unless the patch is the cause.
        raise OneSidedError(reason)

    def _of_base(self, schedule: Schedule, is_wanted: _Wanted) -> Finding | None:
        """The two servers have run different schedules before, so new ones must agree."""
        found = self._if_fixed(schedule, self._base.run(schedule), is_wanted)
        if found and found.origin is Origin.FIXED and found.fault.kind not in self._fixed:
            self._patched.start_afresh()
            self._base.start_afresh()
            found = self._if_fixed(schedule, self._again(schedule, [found.fault]), is_wanted)
            if found and found.origin is Origin.FIXED:
                self._fixed.add(found.fault.kind)
        return found

    def _if_fixed(
        self, schedule: Schedule, of_base: Sequence[Fault], is_wanted: _Wanted = _always
    ) -> Finding | None:
        """The mirror of `_attributed`. Any fault of the patched server is judged as such."""
        if not of_base:
            return None
        for _ in _runs(_RIGHT_RUNS, is_wanted):
            if faults := self._patched.run(schedule):
                return self._attributed(schedule, faults, is_wanted)
        again = self._again(schedule, of_base)
        return Finding(self._name, Origin.FIXED, again[0], schedule) if again else None

    def _again(self, schedule: Schedule, of_base: Sequence[Fault]) -> list[Fault]:
        kinds = {fault.kind for fault in of_base}
        runs = (self._base.run(schedule) for _ in range(_REPEATS))
        return next(filter(None, ([f for f in run if f.kind in kinds] for run in runs)), [])

    def _base_has_it_after(
        self, earlier: Sequence[Schedule], found: Finding, is_wanted: _Wanted
    ) -> bool:
        """The patched server had run those schedules first, and the base had not."""
        if not earlier or self._replays[found.fault.kind] == _REPEATS:
            return False
        self._replays[found.fault.kind] += 1
        self._base.start_afresh()
        for number in _runs(len(earlier), is_wanted):
            self._base.run(earlier[number])
        return found.fault.kind in {fault.kind for fault in self._base.run(found.schedule)}

    def _on_new_servers(self, finding: Finding, is_wanted: _Wanted) -> Finding:
        """A fault of the base can depend on what earlier schedules have left on a server."""
        self._patched.start_afresh()
        self._base.start_afresh()
        for _ in _runs(_REPEATS, is_wanted):
            if faults := self._patched.run(finding.schedule):
                return self._attributed(finding.schedule, faults, is_wanted)
        return replace(finding, origin=Origin.UNREPEATED)

    def shrink(self, finding: Finding, on_smaller: Callable[[Finding], None]) -> Finding:
        """Reports each improvement as it comes, as `stop` may end this at any time."""
        wrong, right = self._sides(finding)
        wrong.patience = right.patience = self._area.HANG_SECONDS
        if finding.fault.kind == HANG and finding.origin.is_change:
            wrong.patience = min(self._area.HANG_SECONDS, _ample(right, finding.schedule))
        while smaller := self._smaller(finding):
            on_smaller(finding := replace(smaller, claim=finding.claim))
        on_smaller(finding := replace(finding, is_smallest=True))
        return finding

    def _sides(self, finding: Finding) -> tuple[Runner, Runner]:
        """The server that shows the fault, and the other."""
        is_fixed = finding.origin is Origin.FIXED
        return (self._base, self._patched) if is_fixed else (self._patched, self._base)

    def _smaller(self, finding: Finding) -> Finding | None:
        """A simpler schedule can also settle what was open: the base may survive it."""
        origins = {finding.origin, *[Origin.INTRODUCED] * finding.origin.is_open}
        wrong, _ = self._sides(finding)
        judge: Callable[[Schedule, Sequence[Fault]], Finding | None]
        judge = self._if_fixed if wrong is self._base else self._attributed
        if self._disturbing and self._disturbing.disturbance(finding.schedule):
            judge = self._if_own
        for schedule in self._area.simpler(finding.schedule, finding.fault, self._stop):
            if schedule.size < finding.schedule.size:
                with suppress(CannotForceError):
                    alike = [f for f in wrong.run(schedule) if f.kind == finding.fault.kind]
                    if alike and (found := judge(schedule, alike)) and found.origin in origins:
                        return found
        return None

    def _attributed(
        self, schedule: Schedule, faults: Sequence[Fault], is_wanted: _Wanted = _always
    ) -> Finding:
        """Timing can change what a server does, so one run on each side is not enough."""
        new, first = list(faults), faults[0]
        for _ in _runs(_RIGHT_RUNS, is_wanted):
            in_base = self._base.run(schedule)
            wrong = {fault.place for fault in in_base}
            new = [fault for fault in new if not wrong & {fault.place, SERVER}]
            is_alike = first.expected != NO_CRASH or first.kind in {f.kind for f in in_base}
            if not new and is_alike:
                return Finding(self._name, Origin.ALREADY_THERE, first, schedule)
        if not new:
            return Finding(self._name, Origin.UNLIKE_BASE, first, schedule)
        for _ in _runs(_REPEATS, is_wanted):
            wrong = {fault.place for fault in self._patched.run(schedule)}
            if again := [fault for fault in new if wrong & {fault.place, SERVER}]:
                return Finding(self._name, Origin.INTRODUCED, again[0], schedule)
        return Finding(self._name, Origin.UNREPEATED, new[0], schedule)
