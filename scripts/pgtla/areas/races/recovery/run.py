"""One run of a schedule. Each step ends before the next begins, unless it is meant to wait."""

import itertools
import re
import select
from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import closing

import psutil
import psycopg

from pgtla.areas.races.formats import Call, Step
from pgtla.areas.races.hunt.sessions import Row, Session, StatementError
from pgtla.areas.races.recovery.formats import Operation, Process, Scenario
from pgtla.areas.races.recovery.servers import ServerDownError, ServerPair
from pgtla.errors import BadInputError
from pgtla.hunt.interface import CannotForceError
from pgtla.postgres.clusters import Cluster, Sandbox
from pgtla.postgres.holds import is_asleep
from pgtla.postgres.standbys import flush_query

_GLANCE_SECONDS = 0.002
_QUIET_GLANCES = 5  # A step is taken to wait once all processes were asleep at so many in a row.
_NOT_OPEN = re.compile(r"the database system is (starting up|not yet accepting)")


def run(box: Sandbox, schedule: Scenario) -> list[Call]:
    """The calls, up to the first error that is not allowed."""
    if box.install.major < schedule.since:
        raise CannotForceError(f"the schedule needs PostgreSQL {schedule.since} or later")
    with closing(ServerPair(box, schedule)) as servers, closing(_Run(schedule, servers)) as steps:
        for step in schedule.steps:
            if not any(call.failure for call in steps.calls):
                steps.take(step)
        return steps.calls


class _Run:
    def __init__(self, schedule: Scenario, servers: ServerPair) -> None:
        self.calls: list[Call] = []
        self._schedule, self._servers = schedule, servers
        self._sessions: dict[str, tuple[Session, Cluster]] = {}
        self._unfinished: dict[str, Generator[None]] = {}
        self._saved: dict[str, Row] = defaultdict(dict)
        self._clock = itertools.count(1)

    def take(self, step: Step) -> None:
        operation = self._schedule.operations[step.op]
        try:
            self._wait(lambda: step.who not in self._unfinished)
            call = Call(
                who=step.who, op=step.op, parameters=dict(step.parameters), start=next(self._clock)
            )
            self.calls.append(call)
            self._unfinished[step.who] = self._calling(call, step, operation)
            self._wait(lambda: operation.waits or step.who not in self._unfinished)
            self._let_settle()
        except ServerDownError as error:
            self.calls[-1].failure = str(error)

    def close(self) -> None:
        for who in list(self._sessions):
            self._disconnect(who)

    def _wait(self, is_over: Callable[[], bool]) -> None:
        while True:
            for who, work in list(self._unfinished.items()):
                if who in self._unfinished and next(work, work) is work:
                    del self._unfinished[who]
            if is_over():
                return
            self._servers.check()
            busy = (self._sessions[who][0] for who in self._unfinished if who in self._sessions)
            select.select([each.link.socket for each in busy], [], [], _GLANCE_SECONDS)

    def _let_settle(self) -> None:
        quiet = 0

        def is_settled() -> bool:
            nonlocal quiet
            if not self._unfinished:
                return True
            quiet = quiet + 1 if all(map(is_asleep, self._servers.clusters.values())) else 0
            return quiet >= _QUIET_GLANCES

        self._wait(is_settled)

    # What an operation does. Each generator yields while it waits.

    def _calling(self, call: Call, step: Step, operation: Operation) -> Generator[None]:
        try:
            for sql in operation.sql:
                if (rows := (yield from self._running(step, self._filled(sql, step)))) is not None:
                    call.rows = rows
                    self._saved[step.who].update(*rows[:1])
            if operation.until:
                yield from self._polling(step, self._filled(operation.until, step))
            if operation.do:
                yield from self._doing(step, operation.do)
        except StatementError as error:
            call.error = operation.allowed(str(error))
            call.failure = "" if call.error else str(error)
            if step.who in self._sessions and not self._sessions[step.who][0].is_usable:
                yield from self._leaving(step.who)
        call.end = next(self._clock)

    def _doing(self, step: Step, what: str) -> Generator[None]:
        servers = self._servers
        if what == "disconnect":
            yield from self._leaving(step.who)
        elif what == "catch-up":
            major = servers.clusters["primary"].box.install.major
            [row] = (yield from self._running(step, flush_query(major))) or []
            replayed = f"SELECT bool_or(replay_lsn >= '{str(*row.values())}')"
            yield from self._polling(step, f"{replayed} FROM pg_stat_replication")
        elif what == "begin-backup":
            servers.begin_backup()
        elif what == "end-backup":
            servers.end_backup()
            self._forget(lambda who, cluster: self._process(who).server == "standby")
        elif what == "promote":
            yield from self._running(step, "SELECT")  # Its session outlasts the change of roles.
            servers.lose_primary()
            self._forget(lambda who, cluster: not cluster.is_running())
            yield from self._running(step, "SELECT pg_promote(false)")
            yield from self._polling(step, "SELECT NOT pg_is_in_recovery()")
        else:
            server = self._process(step.who).server
            servers.stop_and_start(server, what)
            self._forget(lambda who, cluster: cluster is servers.clusters[server])

    def _running(self, step: Step, sql: str) -> Generator[None, None, list[Row] | None]:
        while step.who not in self._sessions:
            yield from self._connecting(step)
        return (yield from self._sessions[step.who][0].running(sql))

    def _polling(self, step: Step, query: str) -> Generator[None]:
        while [[*row.values()] for row in (yield from self._running(step, query)) or ()] != [
            [True]
        ]:
            yield

    def _connecting(self, step: Step) -> Generator[None]:
        """It is for the caller to try again while a standby is not open."""
        process = self._process(step.who)
        cluster = self._servers.clusters[process.server]
        session = Session(cluster, database=process.database, user=process.user)
        try:
            yield from session.connecting()
            self._sessions[step.who] = session, cluster
        except psycopg.OperationalError as error:
            session.link.finish()
            _, is_refused, reason = str(error).partition("FATAL:  ")
            if not is_refused or "recovery mode" in reason:
                raise
            if self._schedule.operations[step.op].allowed(reason) or not _NOT_OPEN.search(reason):
                while not is_asleep(cluster):  # A refused backend counts until it has exited.
                    yield
                raise StatementError(reason) from None
            yield

    def _leaving(self, who: str) -> Generator[None]:
        pid = self._disconnect(who) if who in self._sessions else None
        while pid and psutil.pid_exists(pid):
            yield

    def _disconnect(self, who: str) -> int | None:
        session, _ = self._sessions.pop(who)
        pid = session.pid if session.is_open else None
        session.link.finish()
        return pid

    def _forget(self, is_gone: Callable[[str, Cluster], bool]) -> None:
        for who in [who for who, (_, cluster) in self._sessions.items() if is_gone(who, cluster)]:
            self._disconnect(who)
            if who != self.calls[-1].who:  # A call that was waiting there never ends.
                self._unfinished.pop(who, None)

    def _process(self, who: str) -> Process:
        return self._schedule.processes.get(who, Process())

    def _filled(self, text: str, step: Step) -> str:
        try:
            return step.filled(text, self._saved)
        except KeyError as error:
            raise BadInputError(f"{step.op} has no value for {error}") from None
