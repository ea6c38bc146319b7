"""One run of a schedule. A step that waits is no fault: the others go on, and it ends later."""

import errno
import itertools
import os
import re
import select
import signal
from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

import psutil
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
    as_text,
)
from pgtla.areas.races.hunt.servers import Servers
from pgtla.areas.races.hunt.sessions import Row, Session, StatementError
from pgtla.areas.races.hunt.streams import Follower
from pgtla.hunt.interface import Passage
from pgtla.postgres.holds import Holds
from pgtla.postgres.standbys import flush_query, replayed_query

_GLANCE_SECONDS, _GLANCES_IN_A_ROUND = 0.001, 4
# A step waits for another process once all processes were asleep after so many rounds. That must
# outlast the server's own pauses. Time alone would not do, as a busy machine takes any time.
_ROUNDS, _ROUNDS_UNLESS_HELD, _ROUNDS_AT_FIRST, _MOST_ROUNDS = 6, 20, 50, 100
_ROUNDS_IF_MEANT, _ROUNDS_UNLESS_MEANT = 3, 1000  # to wait, in an orderly schedule
_STUCK_ROUNDS = 1000  # for a checkpoint, since the checkpointer rests for a second after an error
_INTERNAL_ERROR = "XX000"
_INTERRUPTIONS = ("cancel", "terminate", "failure")
_SIGNALS = {"cancel": signal.SIGINT, "terminate": signal.SIGTERM}


Kind = Literal["aim", "held", "waits", "send", "answer", "error", "flush", "until", "start", "down"]


class Event(NamedTuple):
    """One thing that was done or seen, in an operation that began with `step`."""

    kind: Kind
    step: Step
    text: str = ""  # a hold point, SQL with its parameters unfilled, or a message
    rows: list[Row] | None = None


@dataclass
class _Begun:
    """An operation that has not ended."""

    first: int  # the index of its first step
    call: Call
    operation: Operation
    server: ServerName
    logged: int  # the size of the server's log at its start
    to: str
    work: Generator[None] | None = None
    pid: int | None = None  # of the process that its points hold
    is_polling: bool = False
    has_arrived: bool = False
    has_waited: bool = False  # on its way to `to`


class Run:
    def __init__(
        self, schedule: Scenario, points: Mapping[str, HoldPoint], servers: Servers, holds: Holds
    ) -> None:
        self.calls: list[Call] = []
        self.events: list[Event] = []
        self.missed: list[str] = []  # why the run was not quite the schedule
        self.passages: list[Passage] = []
        self.is_disturbed = False
        self._has_failed = False  # No more steps are taken.
        self.schedule, self.points, self._servers, self._holds = schedule, points, servers, holds
        self._first = {i: steps[0] for steps in schedule.by_operation() for i in steps}
        self._pending: list[int] = []
        self._begun: dict[str, _Begun] = {}
        self._sessions: dict[str, Session] = {}
        self._followers: dict[Session, Follower] = {}
        self._backends: list[int] = []  # of all sessions so far
        self._saved: dict[str, Row] = defaultdict(dict)
        self._stopped: set[str] = set()  # processes and servers that take no more steps
        self._clock, self._round = itertools.count(1), 0

    def take_steps(self) -> None:
        self._servers.set_up(self.schedule)
        try:
            for server in self._servers.clusters:
                self._connect_all(server)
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
        self._servers.tear_down(self._backends)

    def _note_leftovers(self) -> None:
        self._note_untried(self._pending, self._begun.values())
        behind = {self.schedule.steps[index].who for index in self._pending}
        for who, begun in self._begun.items():
            session = self._sessions.get(who)
            if begun.to != END or who in behind or not (session and session.has_streamed):
                self.missed.append(f"{begun.call.op} still waits when the schedule ends")

    def _note_untried(self, dropped: Iterable[int], unfinished: Iterable[_Begun]) -> None:
        """What is given up although it was not the server that kept it waiting."""
        for begun in unfinished:
            if begun.operation.holds and begun.to != END and not begun.pid:
                self.missed.append(f"the server has no {begun.operation.holds} to hold")
        cut_short = {call.who for call in self.calls if call.error or not call.end}
        for step in (self.schedule.steps[i] for i in dropped if self._first[i] == i):
            for text in self.schedule.operations[step.op].texts:
                sources = {step.names(source) for source, _ in PARAMETER.findall(text) if source}
                if self._filled(text, step) is None and not sources & cut_short:
                    self.missed.append(f"{step.op} never got a value for each of its parameters")

    # Choosing and taking a step.

    def _note(
        self, begun: _Begun, kind: Kind, text: str = "", rows: list[Row] | None = None
    ) -> None:
        self.events.append(Event(kind, self.schedule.steps[begun.first], text, rows))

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
        return None not in (self._filled(text, step) for text in operation.texts)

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
        begun = self._begun[step.who] = _Begun(index, call, operation, server, logged, step.to)
        begun.work = self._work_and_recovery(begun, step)

    def _aim(self, begun: _Begun) -> None:
        self._note(begun, "aim", begun.to)
        begun.has_arrived = begun.has_waited = False
        if begun.to == END:
            self._let_go(begun)
        elif begun.pid:
            self._holds.run_to(begun.pid, self.points[begun.to])

    def _let_go(self, begun: _Begun) -> None:
        if begun.pid:
            passed = self._holds.passed(begun.pid)
            self.passages += (Passage(begun.first, begun.call.op, point) for point in passed)
            self._holds.release(begun.pid)

    def _disturb(self, begun: _Begun, point: HoldPoint) -> None:
        """The process is held there. A signal is served once it goes on."""
        begun.call.disturbance, self.is_disturbed = point.disturbance, True
        if point.disturbance in _SIGNALS and begun.pid:
            self._servers.send(_SIGNALS[point.disturbance], [begun.pid])
        if point.fails:
            named = {"disturbed": re.compile(os.strerror(getattr(errno, point.fails)))}
            begun.operation = begun.operation.model_copy(update={"errors": named})

    def _fail(self, call: Call, message: str) -> None:
        call.failure, call.sqlstate, self._has_failed = message, _INTERNAL_ERROR, True

    def _stop_and_start(self, server: ServerName, how: Operation, call: Call, index: int) -> None:
        """The sessions end last, since one that is closed or let go would write WAL."""
        try:
            call.error = self._servers.stop_and_start(server, how, self._drain_streams)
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
            self._connect_all(server)

    # What an operation does. Each generator yields while it waits.

    def _work_and_recovery(self, begun: _Begun, step: Step) -> Generator[None]:
        refusal = None
        try:
            yield from self._work(begun, step)
        except StatementError as error:
            refusal = error
        except psycopg.OperationalError:  # An idle session that is terminated is just closed.
            if begun.call.disturbance != "terminate":
                raise
        if begun.call.disturbance in _INTERRUPTIONS and step.who in self._sessions:
            yield from self._recovering(step.who, begun)
        if refusal:
            raise refusal

    def _recovering(self, who: str, begun: _Begun) -> Generator[None]:
        """The session stays if it can, since what an error leaves in a backend matters too."""
        if begun.call.disturbance != "terminate":
            with suppress(StatementError, psycopg.OperationalError):
                yield from self._sessions[who].running("ROLLBACK")
                return
        self._sessions.pop(who).link.finish()
        while begun.pid in self._backends and psutil.pid_exists(begun.pid):
            yield

    def _work(self, begun: _Begun, step: Step) -> Generator[None]:
        operation = begun.operation
        if step.who not in self._sessions:
            yield from self._connecting(step.who)
        session = self._sessions[step.who]
        begun.pid = None if operation.holds else session.pid
        while not begun.pid and begun.to != END:
            if not self._servers.clusters[begun.server].is_running():
                raise psycopg.OperationalError("the server has stopped")
            begun.pid = self._servers.pid_of(begun.server, str(operation.holds), self._backends)
            yield
        self._aim(begun)
        if self.schedule.survey and begun.to == END:
            title = str(operation.holds)
            begun.pid = begun.pid or self._servers.pid_of(begun.server, title, self._backends)
            if begun.pid:
                self._holds.survey(begun.pid, self.schedule.survey)
        statements, until = operation.sql, operation.until
        if operation.do == "catch-up":
            self._note(begun, "flush")
            until = replayed_query((yield from self._flushed()))
        elif operation.do == "promote":
            self._servers.is_spoilt = True
            statements, until = ["SELECT pg_promote(false)"], "SELECT NOT pg_is_in_recovery()"
        elif operation.do == "disconnect":
            pid = session.pid
            self._sessions.pop(step.who).link.finish()
            while psutil.pid_exists(pid):
                yield
        elif operation.do in _SIGNALS:
            target = self._sessions.get(str(self._filled(str(operation.target), step)))
            self._servers.send(_SIGNALS[operation.do], [target.pid] if target else [])
        elif operation.target in self._begun:  # Else there is no stream to reply to.
            position = operation.position and self._filled(operation.position, step)
            yield from self._sessions[operation.target].replying(int(position or 0))
        for sql in statements:
            self._note(begun, "send", sql)
            rows = yield from session.running(str(self._filled(sql, step)))
            self._note(begun, "answer", rows=rows)
            if rows is not None:
                begun.call.rows = rows
                self._saved[step.who].update(*rows[:1])
        if operation.stream:
            follower = self._followers.setdefault(session, Follower(session))
            taking = follower.taking(operation.stream, lambda text: str(self._filled(text, step)))
            begun.call.rows = yield from taking
        while until and not _is_true((yield from session.running(str(self._filled(until, step))))):
            begun.is_polling, asked = True, self._round
            while self._round == asked:
                yield
        if until:
            self._note(begun, "until", until)

    def _flushed(self) -> Generator[None, None, str]:
        primary = self._servers.clusters["primary"]
        helper = Session(primary)
        try:
            yield from helper.connecting()
            [row] = (yield from helper.running(flush_query(primary.box.install.major))) or []
        finally:
            helper.link.finish()
        return str(*row.values())

    # Waiting until each operation has ended, is held, or waits for another.

    def _settle(self, is_last: bool = False) -> None:
        asleep = 0
        for glance in itertools.count(1):
            self._drain_streams()
            moving = self._moving()
            for begun in moving:
                self._advance(begun)
            if len(self._moving()) < len(moving):
                asleep = 0
            if not (moving := self._moving()):
                return
            links = (self._sessions.get(begun.call.who) for begun in moving)
            sockets = [each.link.socket for each in links if each and each.is_open]
            is_silent = not select.select(sockets, [], [], _GLANCE_SECONDS)[0]
            if glance % _GLANCES_IN_A_ROUND == 0:
                patience = _MOST_ROUNDS if is_last else self._patience(moving)
                if asleep >= patience:
                    self._note(moving[0], "waits")
                    for begun in moving:
                        begun.has_waited = True
                    if asleep >= _STUCK_ROUNDS and (stuck := self._unhindered_checkpoint(moving)):
                        self._fail(stuck.call, "it does not end")
                    return
                is_worth_a_look = patience < _ROUNDS_UNLESS_MEANT or glance > patience
                asleep += is_silent and is_worth_a_look and self._servers.are_asleep()
                self._round += 1

    def _drain_streams(self) -> None:
        for follower in self._followers.values():
            follower.drain()

    def _unhindered_checkpoint(self, moving: list[_Begun]) -> _Begun | None:
        """After a disturbance, one that has no reason to wait."""
        if not self.is_disturbed or self._has_failed or len(moving) < len(self._begun):
            return None
        return next((each for each in moving if each.operation.holds == "checkpointer"), None)

    def _patience(self, moving: list[_Begun]) -> int:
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

    def _moving(self) -> list[_Begun]:
        return [begun for begun in self._begun.values() if not self._is_held(begun)]

    def _is_held(self, begun: _Begun) -> bool:
        if not begun.has_arrived and begun.pid and self._holds.is_held(begun.pid):
            begun.has_arrived = True
            self._note(begun, "held", begun.to)
            if self.points[begun.to].disturbance:
                self._disturb(begun, self.points[begun.to])
        return begun.has_arrived

    def _advance(self, begun: _Begun) -> None:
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
            self._note(begun, "error", str(error))
            call.error = self.schedule.allowed(begun.operation, str(error)) or ""
            if not call.error:
                call.failure, call.sqlstate = str(error), error.sqlstate
                self._has_failed |= not self.is_disturbed  # Disturbances.tla may allow it.
            is_lost = call.who in self._sessions and not self._sessions[call.who].is_usable
            if is_lost and self.schedule.orderly:
                self._sessions.pop(call.who).link.finish()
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
                self._note(begun, "down")
                self._abandon(server, is_up=False)
                if begun.call.disturbance:
                    crash = Call(who="server", op="crash", parameters={}, start=next(self._clock))
                    self.calls.append(crash)
                    self._stop_and_start(server, Operation(do="crash"), crash, begun.first)
                return True
        return False

    # Sessions and their values.

    def _server(self, who: str) -> ServerName:
        return self.schedule.process(who).server

    def _connecting(self, who: str) -> Generator[None]:
        process = self.schedule.process(who)
        cluster = self._servers.clusters[process.server]
        self._sessions[who] = Session(cluster, process.replication, process.database)
        yield from self._sessions[who].connecting()
        self._backends.append(self._sessions[who].pid)

    def _connect_all(self, server: ServerName) -> None:
        for who in [] if self.schedule.orderly else self.schedule.sessions(server):
            for _ in self._connecting(who):
                select.select([self._sessions[who].link.socket], [], [], _GLANCE_SECONDS)

    def _abandon(self, server: ServerName, is_up: bool) -> None:
        """Its sessions are closed, and their calls never end."""
        for who in [who for who in {*self._begun, *self._sessions} if self._server(who) == server]:
            if begun := self._begun.pop(who, None):
                self._let_go(begun)
            if session := self._sessions.pop(who, None):
                session.link.finish()
            self._stopped.discard(who)
        (self._stopped.discard if is_up else self._stopped.add)(server)

    def _filled(self, text: str, step: Step) -> str | None:
        """None if a process has not got one of the values yet."""

        def value(match: re.Match[str]) -> str:
            source, name = match.groups()
            return as_text(self._saved[step.names(source)][name] if source else step.own[name])

        try:
            return PARAMETER.sub(value, text)
        except KeyError:
            return None


def _is_true(rows: list[Row] | None) -> bool:
    return [list(row.values()) for row in rows or ()] == [[True]]
