"""Runs schedules on a primary, and on its standby, and compares each read with its answer."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import psycopg

from pgtla.postgres.clusters import Cluster, Sandbox
from pgtla.workflows.hunt.interface import Fault
from pgtla.workflows.procarray.schedules import PRIMARY_SESSIONS, STANDBY_SESSIONS, Schedule, Step
from pgtla.workflows.procarray.sql import (
    EXPORT,
    EXPORTED,
    SECOND_DATABASE,
    flush_query,
    gate_sql,
    in_transaction_query,
    setup_sql,
    sql_of,
    step_name,
    teardown_sql,
)

SETTINGS = {
    "max_prepared_transactions": str(len(PRIMARY_SESSIONS)),
    "wal_retrieve_retry_interval": "20ms",  # how soon the standby finds a restarted primary
    "wal_keep_size": "1GB",
    "max_standby_streaming_delay": "0",
}
_SMALL = {"shared_buffers": "16MB", "max_connections": "30"}
_WRONG_ROWS = "a query sees the wrong rows"

_Connection = psycopg.Connection[tuple[Any, ...]]


class Runner:
    def __init__(self, box: Sandbox) -> None:
        self._box = box
        self._primary = box.initdb("primary", SETTINGS | _SMALL)
        self._primary.start()
        self._control = self._primary.connect()
        self._standby: Cluster | None = None
        self._standby_control: _Connection | None = None
        self._sessions: dict[int, _Connection] = {}
        self._paused: dict[int, Future[str]] = {}
        self._threads = ThreadPoolExecutor(len(PRIMARY_SESSIONS))

    def __call__(self, schedule: Schedule) -> list[Fault]:
        """The first fault of each kind, wrong rows first."""
        if schedule.needs_standby and self._standby is None:
            self._start_standby()
        self._control.execute(setup_sql(schedule).encode())
        faults: dict[tuple[str, str], Fault] = {}
        for fault in self._faults(schedule):
            faults.setdefault((fault.place, fault.kind), fault)
        self._control.execute("SELECT pg_advisory_unlock_all()")
        while self._paused:
            self._paused.popitem()[1].exception()
        self._end_sessions(self._sessions)  # A backend remembers its snapshot and its horizons.
        for (name,) in self._control.execute("SELECT gid FROM pg_prepared_xacts").fetchall():
            self._control.execute(f"ROLLBACK PREPARED '{name}'".encode())
        self._control.execute(teardown_sql(schedule).encode())
        return sorted(faults.values(), key=lambda fault: fault.kind != _WRONG_ROWS)

    def _faults(self, schedule: Schedule) -> Iterator[Fault]:
        for number, step in enumerate(schedule.steps, 1):
            place = "snapshots on a standby" if step.on_standby else "snapshots"
            if step.on_standby:
                self._catch_up()
            if step.exposed and self._was_ended(step.statement.session):
                continue
            if step.statement.op in ("disconnect", "move", "restart"):
                self._reconnect(step)
                continue
            name, session = step_name(number, step), self._session(step)
            try:
                actual = self._take(session, step, sql_of(step, schedule.home))
            except psycopg.Error as error:
                if session.broken or self._control.broken:
                    raise
                yield Fault(place, "a statement fails", f"{name} succeeds", str(error))
                return
            for symptom in _symptoms(step, actual):
                yield Fault(place, symptom, f"{name}: {step.answer}", f"{name}: {actual}")

    def _session(self, step: Step) -> _Connection:
        cluster = self._standby if step.on_standby else self._primary
        assert cluster
        if step.statement.session not in self._sessions:
            self._sessions[step.statement.session] = cluster.connect()
        return self._sessions[step.statement.session]

    def _was_ended(self, number: int) -> bool:
        """By a recovery conflict."""
        pid = self._sessions[number].info.backend_pid if number in self._sessions else None
        if pid and self._is_true_on_standby(in_transaction_query(str(pid))):
            return False
        self._end_sessions([number])
        return True

    def _reconnect(self, step: Step) -> None:
        number, op = step.statement.session, step.statement.op
        if op == "restart":
            self._restart_standby()
        elif number in self._sessions:
            pid = self._sessions[number].info.backend_pid
            gone = f"SELECT count(*) = 0 FROM pg_stat_activity WHERE pid = {pid}"
            self._end_sessions([number])
            ask = self._is_true_on_standby if step.on_standby else partial(_is_true, self._control)
            while not ask(gone):
                self._doze()
        if op == "move":
            self._sessions[number] = self._primary.connect(SECOND_DATABASE)

    def _take(self, session: _Connection, step: Step, sql: str) -> str:
        number, op = step.statement.session, step.statement.op
        if op == "import":
            sql = sql.replace(EXPORTED, _answer(self._sessions[step.donor], EXPORT))
        if op in ("pause", "resume"):
            self._control.execute(gate_sql(step).encode())
        if op == "resume":
            return self._paused.pop(number).result()
        if op == "pause":
            query = self._paused[number] = self._threads.submit(_answer, session, sql)
            blocked = f"SELECT pg_blocking_pids({session.info.backend_pid}) <> '{{}}'"
            while not query.done() and not _is_true(self._control, blocked):
                self._doze()
            return ""
        answer = _answer(session, sql)
        if op == "crash":
            self._crash()
        return answer

    def _end_sessions(self, numbers: Iterable[int]) -> None:
        for number in set(numbers) & self._sessions.keys():
            self._sessions.pop(number).close()

    def _doze(self) -> None:
        time.sleep(min(0.002, self._box.time_left()))

    def _crash(self) -> None:
        self._primary.stop("immediate")  # First, since a closed session would log its abort.
        self._end_sessions(PRIMARY_SESSIONS)
        self._control.close()
        self._primary.start()
        self._control = self._primary.connect()

    def _start_standby(self) -> None:
        self._standby = self._box.cluster("standby")
        options = ["--checkpoint=fast", "--no-sync", "--no-manifest", "--write-recovery-conf"]
        self._primary.run("pg_basebackup", ["-D", self._standby.data, *options])
        self._standby.start()
        self._standby_control = self._standby.connect()

    def _restart_standby(self) -> None:
        """It then learns of the running xids from the checkpoint's running-xacts record."""
        assert self._standby and self._standby_control
        self._end_sessions(STANDBY_SESSIONS)
        self._control.execute("CHECKPOINT")
        self._catch_up()
        self._standby_control.close()
        self._standby.stop()
        self._standby.start()
        self._standby_control = self._standby.connect()

    def _catch_up(self) -> None:
        ((lsn,),) = self._control.execute(flush_query(self._box.install.major).encode()).fetchall()
        while not self._is_true_on_standby(f"SELECT pg_last_wal_replay_lsn() >= '{lsn}'"):
            self._doze()

    def _is_true_on_standby(self, query: str) -> bool:
        assert self._standby and self._standby_control
        while True:
            try:
                return _is_true(self._standby_control, query)
            except psycopg.Error as error:  # This query too has a snapshot.
                if "conflict with recovery" not in str(error):
                    raise
                self._standby_control.close()
                self._standby_control = self._standby.connect()


def _is_true(connection: _Connection, query: str) -> bool:
    return connection.execute(query.encode()).fetchone() == (True,)


def _answer(connection: _Connection, sql: str) -> str:
    cursor = connection.execute(sql.encode(), prepare=False)
    while cursor.description is None and cursor.nextset():
        pass
    return "\n".join(seen for (seen,) in cursor.fetchall()) if cursor.description else ""


def _symptoms(step: Step, actual: str) -> Iterator[str]:
    expected = step.answer or ""
    if step.statement.op == "status":
        yield from ["an xid has the wrong status"] * (actual != expected)
        return
    (snapshot, _, rows), (got_snapshot, _, got_rows) = (
        answer.partition(", rows ") for answer in (expected, actual)
    )
    if got_rows != rows:
        yield _WRONG_ROWS
    if got_snapshot != snapshot:
        yield "a snapshot has the wrong xmin, xmax or xip"
