"""Concurrent sessions run random transactions, and note each snapshot and the rows it shows."""

import itertools
import random
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from pgtla.areas.procarray.formats import (
    MAX_CACHED_SUBXIDS,
    Call,
    CallsManifest,
    Operation,
    Scenario,
    write_calls,
)
from pgtla.capture.interface import CaptureRequest
from pgtla.capture.manifest import read_toml
from pgtla.errors import NoVerdictError
from pgtla.postgres.clusters import Cluster

_OVERFLOWING = MAX_CACHED_SUBXIDS + 2  # subtransactions
_XID = "xmin::text::int"


class _Log:
    """The calls of all sessions, timed by one counter."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self._ticks = itertools.count(1)
        self._lock = threading.Lock()

    def _tick(self) -> int:
        with self._lock:
            return next(self._ticks)

    @contextmanager
    def call(self, session: int, op: Operation) -> Iterator[dict[str, Any]]:
        facts: dict[str, Any] = {}
        start = self._tick()
        yield facts
        self.calls.append(Call(session=session, op=op, start=start, end=self._tick(), **facts))


class _Session:
    """It deletes only its own committed rows, each once, so it never waits for a lock."""

    def __init__(self, number: int, seed: int, cluster: Cluster, log: _Log) -> None:
        self.number, self.cluster, self.log = number, cluster, log
        self.random = random.Random(f"{seed}/{number}")
        self.connection = cluster.connect()
        self.deletable: list[int] = []
        self.xids: list[int] = []  # the transaction's, then one for each open savepoint

    def run(self, transactions: int) -> None:
        overflow_at = self.random.randrange(transactions) if self.number == 1 else None
        try:
            for count in range(transactions):
                self.transaction(overflow=count == overflow_at)
                self.random.choice([self.read, self.read, self.reconnect, self.vacuum])()
        finally:
            self.connection.close()

    def sql(self, text: str) -> Any:
        self.cluster.box.time_left()
        cursor = self.connection.execute(text.encode())
        return cursor.fetchone() if cursor.description else None

    def do(self, op: Operation, text: str) -> None:
        with self.log.call(self.number, op):
            self.sql(text)

    def transaction(self, overflow: bool) -> None:
        repeatable = self.random.random() < 0.4
        self.sql(f"BEGIN ISOLATION LEVEL {'REPEATABLE READ' if repeatable else 'READ COMMITTED'}")
        self.read(repeatable)
        for _ in range(_OVERFLOWING + 1 if overflow else 0):
            self.write()
        for _ in range(self.random.randrange(7)):
            self.random.choice([self.read, self.read, self.write, self.write, self.rollback_to])()
        commit = overflow or self.random.random() < 0.75
        if self.xids and self.random.random() < 0.3:
            name = f"'session {self.number}'"
            self.do("prepare", f"PREPARE TRANSACTION {name}")
            self.read()
            if commit:
                self.do("commit-prepared", f"COMMIT PREPARED {name}")
            else:
                self.do("rollback-prepared", f"ROLLBACK PREPARED {name}")
        elif commit:
            self.do("commit", "COMMIT")
        else:
            self.do("rollback", "ROLLBACK")
        self.deletable += self.xids if commit else []
        self.xids = []

    def read(self, repeatable: bool = False) -> None:
        with self.log.call(self.number, "read") as facts:
            snapshot, rows = self.sql(
                f"SELECT pg_current_snapshot()::text, array(SELECT {_XID} FROM marks ORDER BY 1)"
            )
            facts.update(snapshot=snapshot, rows=rows, repeatable=repeatable)

    def write(self) -> None:
        """Takes exactly one xid: after the first, each write opens a savepoint."""
        keep = self.random.randrange(3)
        self.deletable, deletes = self.deletable[:keep], self.deletable[keep:]
        with self.log.call(self.number, "write") as facts:
            if self.xids:
                self.sql(f"SAVEPOINT s{len(self.xids)}")
            (xid,) = self.sql(
                f"WITH old AS (DELETE FROM marks WHERE {_XID} = ANY(ARRAY{deletes}::int[])) "
                f"INSERT INTO marks DEFAULT VALUES RETURNING {_XID}"
            )
            facts.update(xid=xid, deletes=deletes)
        self.xids.append(xid)

    def rollback_to(self) -> None:
        if len(self.xids) > 1:
            level = self.random.randrange(1, len(self.xids))
            with self.log.call(self.number, "rollback-to") as facts:
                self.sql(f"ROLLBACK TO s{level}; RELEASE s{level}")
                facts.update(xid=self.xids[level])
            del self.xids[level:]

    def reconnect(self) -> None:
        with self.log.call(self.number, "reconnect"):
            self.connection.close()
            self.connection = self.cluster.connect()

    def vacuum(self) -> None:
        """Truncation would take an xid that no call reports."""
        self.do("vacuum", "VACUUM (TRUNCATE false) marks")


def read_scenario(path: Path) -> Scenario:
    return read_toml(path, Scenario)


def capture(request: CaptureRequest, folder: Path) -> None:
    scenario = read_scenario(request.toml_file())
    log = _Log()
    settings = {"max_prepared_transactions": str(scenario.sessions), **request.settings}
    with request.sandbox() as box:
        cluster = box.initdb("primary", settings)
        cluster.start()
        with cluster.connect() as connection:
            connection.execute("CREATE TABLE marks ()")
            query = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text::int"
            ((first_xid,),) = connection.execute(query).fetchall()
        try:
            _run_sessions(scenario, cluster, log)
        except psycopg.Error as error:
            raise NoVerdictError(f"a session failed: {error}") from error
    write_calls(folder, sorted(log.calls, key=lambda call: call.start))
    CallsManifest(
        area="procarray",
        scenario=request.name,
        server_version=request.install.version,
        first_xid=first_xid,
        calls=len(log.calls),
    ).write(folder)


def _run_sessions(scenario: Scenario, cluster: Cluster, log: _Log) -> None:
    sessions = [_Session(n + 1, scenario.seed, cluster, log) for n in range(scenario.sessions)]
    with ThreadPoolExecutor(len(sessions)) as pool:
        try:
            for run in [pool.submit(each.run, scenario.transactions) for each in sessions]:
                run.result()
        finally:
            cluster.stop("immediate")  # After a failure or Ctrl-C, this ends the other sessions.
