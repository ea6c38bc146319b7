"""The sessions of one run, and what an operation does in one. A generator yields while it waits."""

import select
import signal
from collections import defaultdict
from collections.abc import Container, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

import psutil
import psycopg

from pgtla.areas.races.formats import Call, Operation, Scenario, ServerName, Step
from pgtla.areas.races.hunt.servers import Servers
from pgtla.areas.races.hunt.sessions import Row, Session, StatementError
from pgtla.areas.races.hunt.streams import Follower
from pgtla.postgres.standbys import flush_query, replayed_query

GLANCE_SECONDS = 0.001
SIGNALS = {"cancel": signal.SIGINT, "terminate": signal.SIGTERM}

Kind = Literal["aim", "held", "waits", "send", "answer", "error", "flush", "until", "start", "down"]


class Event(NamedTuple):
    """One thing that was done or seen, in an operation that began with `step`."""

    kind: Kind
    step: Step
    text: str = ""  # a hold point, SQL with its parameters unfilled, or a message
    rows: list[Row] | None = None


@dataclass
class Begun:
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
    has_polled: bool = False  # in this round of waiting
    has_arrived: bool = False
    has_waited: bool = False  # on its way to `to`


class Clients:
    def __init__(self, schedule: Scenario, servers: Servers) -> None:
        self._schedule, self._servers = schedule, servers
        self.events: list[Event] = []
        self.sessions: dict[str, Session] = {}
        self.backends: list[int] = []  # of all sessions so far
        self._followers: dict[Session, Follower] = {}
        self._saved: dict[str, Row] = defaultdict(dict)

    def note(self, begun: Begun, kind: Kind, text: str = "", rows: list[Row] | None = None) -> None:
        self.events.append(Event(kind, self._schedule.steps[begun.first], text, rows))

    def filled(self, text: str, step: Step) -> str | None:
        """None if a process has not got one of the values yet."""
        try:
            return step.filled(text, self._saved)
        except KeyError:
            return None

    def connecting(self, who: str) -> Generator[None]:
        process = self._schedule.process(who)
        cluster = self._servers.clusters[process.server]
        self.sessions[who] = Session(cluster, process.replication, process.database)
        yield from self.sessions[who].connecting()
        self.backends.append(self.sessions[who].pid)

    def connect_all(self, server: ServerName) -> None:
        for who in [] if self._schedule.orderly else self._schedule.sessions(server):
            for _ in self.connecting(who):
                select.select([self.sessions[who].link.socket], [], [], GLANCE_SECONDS)

    def close(self, who: str) -> None:
        if session := self.sessions.pop(who, None):
            session.link.finish()

    def drain_streams(self) -> None:
        for follower in self._followers.values():
            follower.drain()

    def performing(self, begun: Begun, step: Step, busy: Container[str]) -> Generator[None]:
        """`busy` has the processes that are in an operation."""
        operation, session = begun.operation, self.sessions[step.who]
        statements, until = operation.sql, operation.until
        if operation.do == "catch-up":
            self.note(begun, "flush")
            until = replayed_query((yield from self._flushed()))
        elif operation.do == "promote":
            self._servers.is_spoilt = True
            statements, until = ["SELECT pg_promote(false)"], "SELECT NOT pg_is_in_recovery()"
        elif operation.do == "disconnect":
            pid = session.pid
            self.close(step.who)
            while psutil.pid_exists(pid):
                yield
        elif operation.do in SIGNALS:
            target = self.sessions.get(str(self.filled(str(operation.target), step)))
            self._servers.send(SIGNALS[operation.do], [target.pid] if target else [])
        elif operation.target and operation.target in busy:  # Else there is no stream to reply to.
            position = operation.position and self.filled(operation.position, step)
            yield from self.sessions[operation.target].replying(int(position or 0))
        for sql in statements:
            self.note(begun, "send", sql)
            rows = yield from session.running(str(self.filled(sql, step)))
            self.note(begun, "answer", rows=rows)
            if rows is not None:
                begun.call.rows = rows
                self._saved[step.who].update(*rows[:1])
        if operation.stream:
            follower = self._followers.setdefault(session, Follower(session))
            taking = follower.taking(operation.stream, lambda text: str(self.filled(text, step)))
            begun.call.rows = yield from taking
        while until and not _is_true((yield from session.running(str(self.filled(until, step))))):
            begun.is_polling = begun.has_polled = True
            while begun.has_polled:
                yield
        if until:
            self.note(begun, "until", until)

    def recovering(self, begun: Begun) -> Generator[None]:
        """The session stays if it can, since what an error leaves in a backend matters too."""
        if begun.call.disturbance != "terminate":
            with suppress(StatementError, psycopg.OperationalError):
                yield from self.sessions[begun.call.who].running("ROLLBACK")
                return
        self.close(begun.call.who)
        while begun.pid in self.backends and psutil.pid_exists(begun.pid):
            yield

    def _flushed(self) -> Generator[None, None, str]:
        primary = self._servers.clusters["primary"]
        helper = Session(primary)
        try:
            yield from helper.connecting()
            [row] = (yield from helper.running(flush_query(primary.box.install.major))) or []
        finally:
            helper.link.finish()
        return str(*row.values())


def _is_true(rows: list[Row] | None) -> bool:
    return [list(row.values()) for row in rows or ()] == [[True]]
