"""One run of a schedule. A step that waits is no fault: the others go on, and it ends later."""

import errno
import itertools
import os
import re
import select
from collections.abc import Generator, Iterable, Mapping

import psycopg

from pgtla.areas.races.formats import (
    END,
    PARAMETER,
    STOPS,
    Call,
    HoldPoint,
    Operation,
    Scenario,
    ServerName,
    Step,
)
from pgtla.areas.races.hunt.clients import GLANCE_SECONDS, SIGNALS, Begun, Clients, Event
from pgtla.areas.races.hunt.servers import Servers
from pgtla.areas.races.hunt.sessions import StatementError
from pgtla.hunt.interface import Passage
from pgtla.postgres.holds import Holds

_GLANCES_IN_A_ROUND = 4
# A step waits for another process once all processes were asleep after so many rounds. That must
# outlast the server's own pauses. Time alone would not do, as a busy machine takes any time.
_ROUNDS, _ROUNDS_UNLESS_HELD, _ROUNDS_AT_FIRST, _MOST_ROUNDS = 6, 20, 50, 100
_ROUNDS_IF_MEANT, _ROUNDS_UNLESS_MEANT = 3, 1000  # to wait, in an orderly schedule
_STUCK_ROUNDS = 1000  # for a checkpoint, since the checkpointer rests for a second after an error
_INTERNAL_ERROR = "XX000"
_INTERRUPTIONS = ("cancel", "terminate", "failure")


class Run:
    def __init__(
        self, schedule: Scenario, points: Mapping[str, HoldPoint], servers: Servers, holds: Holds
    ) -> None:
        self.calls: list[Call] = []
        self._clients = Clients(schedule, servers)
        self.events, self._sessions = self._clients.events, self._clients.sessions
        self.missed: list[str] = []  # why the run was not quite the schedule
        self.passages: list[Passage] = []
        self.is_disturbed = False
        self._has_failed = False  # No more steps are taken.
        self.schedule, self.points, self._servers, self._holds = schedule, points, servers, holds
        self._first = {i: steps[0] for steps in schedule.by_operation() for i in steps}
        self._pending: list[int] = []
        self._begun: dict[str, Begun] = {}
        self._stopped: set[str] = set()  # processes and servers that take no more steps
        self._clock = itertools.count(1)

    def take_steps(self) -> None:
        self._servers.set_up(self.schedule)
        try:
            for server in self._servers.clusters:
                self._clients.connect_all(server)
            for index in range(self.schedule.size):
                if self._has_failed and self.schedule.orderly:  # Each step would wait in vain.
                    break
                self._pending.append(index)
                self._take_ready_steps()
            self._settle(is_last=True)
            self._take_ready_steps()
            self._note_leftovers()
            if self.is_disturbed:  # What follows a disturbance need not go as planned.
                self.missed.clear()
        finally:
            for server in self._servers.clusters:
                self._abandon(server, is_up=True)
        self._servers.tear_down(self._clients.backends)

    def _note_leftovers(self) -> None:
        self._note_untried(self._pending, self._begun.values())
        behind = {self.schedule.steps[index].who for index in self._pending}
        for who, begun in self._begun.items():
            session = self._sessions.get(who)
            if begun.to != END or who in behind or not (session and session.has_streamed):
                self.missed.append(f"{begun.call.op} still waits when the schedule ends")

    def _note_untried(self, dropped: Iterable[int], unfinished: Iterable[Begun]) -> None:
        """What is given up although it was not the server that kept it waiting."""
        for begun in unfinished:
            if begun.operation.holds and begun.to != END and not begun.pid:
                self.missed.append(f"the server has no {begun.operation.holds} to hold")
        cut_short = {call.who for call in self.calls if call.error or not call.end}
        for step in (self.schedule.steps[i] for i in dropped if self._first[i] == i):
            for text in self.schedule.operations[step.op].texts:
                sources = {step.names(source) for source, _ in PARAMETER.findall(text) if source}
                if self._clients.filled(text, step) is None and not sources & cut_short:
                    self.missed.append(f"{step.op} never got a value for each of its parameters")

    # Choosing and taking a step.

    def _take_ready_steps(self) -> None:
        while (ready := self._first_ready()) is not None:
            self._pending.remove(ready)
            self._take(ready)
            self._settle()

    def _first_ready(self) -> int | None:
        behind = set()
        for index in self._pending:
            step = self.schedule.steps[index]
            if step.who not in behind and self._is_ready(index, step):
                return index
            behind.add(step.who)
        return None

    def _is_ready(self, index: int, step: Step) -> bool:
        operation = self.schedule.operations[step.op]
        if begun := self._begun.get(step.who):
            return self._is_held(begun) or operation.do in STOPS
        if self._first[index] != index or self._is_stopped(step):
            return True  # There is nothing left to do.
        taken = {(each.server, each.operation.holds) for each in self._begun.values()}
        if operation.holds and (self._server(step.who), operation.holds) in taken:
            return False
        if operation.do == "restart" and any(map(self._is_held, self._begun.values())):
            return False
        return None not in (self._clients.filled(text, step) for text in operation.texts)

    def _is_stopped(self, step: Step) -> bool:
        if self._has_failed:
            return True
        is_stop = self.schedule.operations[step.op].do in STOPS
        return not is_stop and bool({step.who, self._server(step.who)} & self._stopped)

    def _take(self, index: int) -> None:
        step = self.schedule.steps[index]
        operation, server = self.schedule.operations[step.op], self._server(step.who)
        if self._first[index] != index:
            if (begun := self._begun.get(step.who)) and begun.first == self._first[index]:
                begun.to = step.to
                self._aim(begun)
            return
        if self._is_stopped(step):
            return
        parameters = dict(step.parameters)
        call = Call(who=step.who, op=step.op, parameters=parameters, start=next(self._clock))
        self.calls.append(call)
        if operation.do in STOPS:
            self._stop_and_start(server, operation, call, index)
            return
        logged = self._servers.clusters[server].log.stat().st_size
        begun = self._begun[step.who] = Begun(index, call, operation, server, logged, step.to)
        begun.work = self._work_and_recovery(begun, step)

    def _aim(self, begun: Begun) -> None:
        self._clients.note(begun, "aim", begun.to)
        begun.has_arrived = begun.has_waited = False
        if begun.to == END:
            self._let_go(begun)
        elif begun.pid:
            self._holds.run_to(begun.pid, self.points[begun.to])

    def _let_go(self, begun: Begun) -> None:
        if begun.pid:
            passed = self._holds.passed(begun.pid)
            self.passages += (Passage(begun.first, begun.call.op, point) for point in passed)
            self._holds.release(begun.pid)

    def _disturb(self, begun: Begun, point: HoldPoint) -> None:
        """The process is held there. A signal is served once it goes on."""
        begun.call.disturbance, self.is_disturbed = point.disturbance, True
        if point.disturbance in SIGNALS and begun.pid:
            self._servers.send(SIGNALS[point.disturbance], [begun.pid])
        if point.fails:
            named = {"disturbed": re.compile(os.strerror(getattr(errno, point.fails)))}
            begun.operation = begun.operation.model_copy(update={"errors": named})

    def _fail(self, call: Call, message: str) -> None:
        call.failure, call.sqlstate, self._has_failed = message, _INTERNAL_ERROR, True

    def _stop_and_start(self, server: ServerName, how: Operation, call: Call, index: int) -> None:
        """The sessions end last, since one that is closed or let go would write WAL."""
        try:
            call.error = self._servers.stop_and_start(server, how, self._clients.drain_streams)
        except StatementError as error:
            self._fail(call, str(error))
        is_up = not (call.error or call.failure)
        call.end = next(self._clock)
        steps = self.schedule.steps
        dropped = [i for i in self._pending if i < index and self._server(steps[i].who) == server]
        self._note_untried(dropped, (b for b in self._begun.values() if b.server == server))
        self._pending = [i for i in self._pending if i not in dropped]
        self._abandon(server, is_up=is_up)
        self.events.append(Event("down" if call.error else "start", steps[index], call.failure))
        if is_up:
            self._clients.connect_all(server)

    # What an operation does. Each generator yields while it waits.

    def _work_and_recovery(self, begun: Begun, step: Step) -> Generator[None]:
        refusal = None
        try:
            yield from self._work(begun, step)
        except StatementError as error:
            refusal = error
        except psycopg.OperationalError:  # An idle session that is terminated is just closed.
            if begun.call.disturbance != "terminate":
                raise
        if begun.call.disturbance in _INTERRUPTIONS and step.who in self._sessions:
            yield from self._clients.recovering(begun)
        if refusal:
            raise refusal

    def _work(self, begun: Begun, step: Step) -> Generator[None]:
        operation = begun.operation
        if step.who not in self._sessions:
            yield from self._clients.connecting(step.who)
        begun.pid = None if operation.holds else self._sessions[step.who].pid
        while not begun.pid and begun.to != END:
            if not self._servers.clusters[begun.server].is_running():
                raise psycopg.OperationalError("the server has stopped")
            begun.pid = self._pid_to_hold(begun)
            yield
        self._aim(begun)
        if self.schedule.survey and begun.to == END:
            begun.pid = begun.pid or self._pid_to_hold(begun)
            if begun.pid:
                self._holds.survey(begun.pid, self.schedule.survey)
        yield from self._clients.performing(begun, step, self._begun)

    def _pid_to_hold(self, begun: Begun) -> int | None:
        title = str(begun.operation.holds)
        return self._servers.pid_of(begun.server, title, self._clients.backends)

    # Waiting until each operation has ended, is held, or waits for another.

    def _settle(self, is_last: bool = False) -> None:
        asleep = 0
        for glance in itertools.count(1):
            self._clients.drain_streams()
            moving = self._moving()
            for begun in moving:
                self._advance(begun)
            if len(self._moving()) < len(moving):
                asleep = 0
            if not (moving := self._moving()):
                return
            links = (self._sessions.get(begun.call.who) for begun in moving)
            sockets = [each.link.socket for each in links if each and each.is_open]
            is_silent = not select.select(sockets, [], [], GLANCE_SECONDS)[0]
            if glance % _GLANCES_IN_A_ROUND == 0:
                patience = _MOST_ROUNDS if is_last else self._patience(moving)
                if asleep >= patience:
                    self._clients.note(moving[0], "waits")
                    for begun in moving:
                        begun.has_waited = True
                    if asleep >= _STUCK_ROUNDS and (stuck := self._unhindered_checkpoint(moving)):
                        self._fail(stuck.call, "it does not end")
                    return
                is_worth_a_look = patience < _ROUNDS_UNLESS_MEANT or glance > patience
                asleep += is_silent and is_worth_a_look and self._servers.are_asleep()
                for begun in self._begun.values():
                    begun.has_polled = False

    def _unhindered_checkpoint(self, moving: list[Begun]) -> Begun | None:
        """After a disturbance, one that has no reason to wait."""
        if not self.is_disturbed or self._has_failed or len(moving) < len(self._begun):
            return None
        return next((each for each in moving if each.operation.holds == "checkpointer"), None)

    def _patience(self, moving: list[Begun]) -> int:
        if self._unhindered_checkpoint(moving):
            return _STUCK_ROUNDS
        is_any_held = any(map(self._is_held, self._begun.values()))
        if self.schedule.orderly and not is_any_held:
            if not all(each.operation.waits for each in moving):
                return _ROUNDS_UNLESS_MEANT
            return 1 if all(each.has_waited for each in moving) else _ROUNDS_IF_MEANT
        if not is_any_held and any(each.is_polling for each in moving):
            return _MOST_ROUNDS
        if not (self.schedule.hasty or all(each.has_waited for each in moving)):
            return _ROUNDS_AT_FIRST
        return _ROUNDS if is_any_held else _ROUNDS_UNLESS_HELD

    def _moving(self) -> list[Begun]:
        return [begun for begun in self._begun.values() if not self._is_held(begun)]

    def _is_held(self, begun: Begun) -> bool:
        if not begun.has_arrived and begun.pid and self._holds.is_held(begun.pid):
            begun.has_arrived = True
            self._clients.note(begun, "held", begun.to)
            if self.points[begun.to].disturbance:
                self._disturb(begun, self.points[begun.to])
        return begun.has_arrived

    def _advance(self, begun: Begun) -> None:
        call = begun.call
        if self._begun.get(call.who) is not begun or not begun.work:
            return
        try:
            next(begun.work)
            return
        except StopIteration:
            if begun.to != END and not self._may_pass_by(self.points[begun.to]):
                self.missed.append(
                    f'{call.op} did not come to "{begun.to}", {self.points[begun.to]}'
                )
        except StatementError as error:
            self._clients.note(begun, "error", str(error))
            call.error = self.schedule.allowed(begun.operation, str(error)) or ""
            if not call.error:
                call.failure, call.sqlstate = str(error), error.sqlstate
                self._has_failed |= not self.is_disturbed  # Disturbances.tla may allow it.
            is_lost = call.who in self._sessions and not self._sessions[call.who].is_usable
            if is_lost and self.schedule.orderly:
                self._clients.close(call.who)
            elif is_lost:
                self._stopped.add(call.who)
        except psycopg.OperationalError:
            if not self._is_excused(begun.server):
                raise
            return
        call.end = next(self._clock)
        del self._begun[call.who]
        begun.to = END
        self._aim(begun)

    def _may_pass_by(self, point: HoldPoint) -> bool:
        """Until a step has waited or been refused, the server has done what was planned."""
        if point.optional == "after a wait":
            return any(event.kind in ("waits", "error") for event in self.events)
        return bool(point.optional)

    def _is_excused(self, server: ServerName) -> bool:
        """Whether the server has gone down in a way that an operation allows."""
        for begun in [each for each in self._begun.values() if each.server == server]:
            if error := self._servers.excuse(server, begun.logged, begun.operation):
                begun.call.error, begun.call.end = error, next(self._clock)
                self._clients.note(begun, "down")
                self._abandon(server, is_up=False)
                if begun.call.disturbance:
                    crash = Call(who="server", op="crash", parameters={}, start=next(self._clock))
                    self.calls.append(crash)
                    self._stop_and_start(server, Operation(do="crash"), crash, begun.first)
                return True
        return False

    def _server(self, who: str) -> ServerName:
        return self.schedule.process(who).server

    def _abandon(self, server: ServerName, is_up: bool) -> None:
        """Its sessions are closed, and their calls never end."""
        for who in [who for who in {*self._begun, *self._sessions} if self._server(who) == server]:
            if begun := self._begun.pop(who, None):
                self._let_go(begun)
            self._clients.close(who)
            self._stopped.discard(who)
        (self._stopped.discard if is_up else self._stopped.add)(server)
