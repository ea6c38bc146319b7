"""The servers that schedules run on: one that lasts, one about to wrap xids, one to be upgraded."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
import psycopg
from psycopg.types.numeric import Int8BinaryLoader, OidBinaryLoader

from pgtla.hunt.interface import CannotForceError
from pgtla.postgres import power_loss
from pgtla.postgres.clusters import Cluster, Connection, Sandbox, copy_folder, sandbox
from pgtla.postgres.installs import find_install
from pgtla.postgres.lsn import parse_lsn

SETTINGS = {
    "wal_level": "logical",
    "max_connections": "40",
    "max_prepared_transactions": "10",
    "full_page_writes": "off",
    "jit": "off",
    "wal_init_zero": "off",
    "temp_file_limit": "1GB",  # A faulty decoder may never stop sending.
    "shared_buffers": "16MB",  # Every checkpoint and DROP goes through them all.
    "checkpoint_timeout": "1d",
    "log_checkpoints": "off",
    # A slot's creator waits for its own running-xacts records to be flushed.
    "wal_writer_delay": "5ms",
    "wal_writer_flush_after": "0",
    # If the WAL is flushed to the middle of a record, as after pruning, a reader waits for the
    # bgwriter's next running-xacts record: 15 s, and up to 50 times this. That is no hang.
    "bgwriter_delay": "20ms",
}
WALSENDER = "walsender"  # the session that is a replication connection

_BGWRITER_SECONDS = 3  # A schedule then has 12 s before a running-xacts record may come unasked.
_LATE_XID = str(2**32 - 60)
# Before pg_resetwal this makes every row outlast its xid. After it, it renews relfrozenxid.
FREEZE = "VACUUM FREEZE"
AGE_TEMPLATES = f"UPDATE pg_database SET datfrozenxid = '{_LATE_XID}' WHERE datistemplate"
LATE_XIDS = ("-x", _LATE_XID, "-u", _LATE_XID)
LAST_CLOG_FILE, CLOG_FILE_BYTES = "pg_xact/0FFF", 256 * 1024

# Before these releases pgoutput leaks cache callbacks, until the session has no more.
_LEAK_FIXED_IN = {14: 8, 15: 3}


class Server:
    """A running cluster. Its sessions stay open from one schedule to the next."""

    def __init__(self, cluster: Cluster, is_armed: bool = False) -> None:
        release = cluster.box.install.release
        self.major = release.major
        self.leaks_callbacks = release.number < _LEAK_FIXED_IN.get(self.major, 0)
        self._cluster = cluster
        self._sessions: dict[str, Connection] = {}
        self._asked: set[str] = set()  # the sessions that have prepared the query for the LSN
        self._is_armed, self._loses_power = is_armed, False
        self._postponed_at = time.monotonic()
        cluster.start()

    @contextmanager
    def losing_power(self) -> Iterator[None]:
        """Within this, a crash takes back all that was not synced, if the cluster is armed."""
        power_loss.begin_notes(self._cluster)
        self._loses_power = self._is_armed
        yield
        self._loses_power = False
        power_loss.end_notes(self._cluster)

    def postpone_running_xacts(self) -> None:
        """The bgwriter logs that record 15 s after it starts, and is started anew if it ends."""
        if time.monotonic() < self._postponed_at + _BGWRITER_SECONDS:
            return
        self._postponed_at = time.monotonic()
        with suppress(psutil.Error, FileNotFoundError):  # A server that has died is noticed later.
            postmaster = int((self._cluster.data / "postmaster.pid").read_bytes().split()[0])
            for child in psutil.Process(postmaster).children():
                with suppress(psutil.Error):
                    if "background writer" in " ".join(child.cmdline()):
                        child.terminate()

    def session(self, name: str) -> Connection:
        if name not in self._sessions:
            self._sessions[name] = self._cluster.connect(replication=name == WALSENDER)
        return self._sessions[name]

    def reading_session(self, name: str, settings: Sequence[str]) -> Connection:
        """It gives LSNs and xids as numbers, and need not look up its schemas after each call."""
        if name not in self._sessions:
            connection = self.session(name)
            connection.adapters.register_loader("pg_lsn", Int8BinaryLoader)
            connection.adapters.register_loader("xid", OidBinaryLoader)
            connection.execute("; ".join([*settings, "SET search_path = ''"]).encode())
        return self._sessions[name]

    def execute(self, name: str, sql: str) -> psycopg.Cursor[tuple[Any, ...]]:
        return self.session(name).execute(sql.encode())

    def insert_lsn(self, name: str) -> int:
        """Through libpq alone, since it is asked before every step."""
        connection = self.session(name).pgconn
        if name not in self._asked:
            self._asked.add(name)
            connection.prepare(b"lsn", b"SELECT pg_current_wal_insert_lsn()")
        result = connection.exec_prepared(b"lsn", None)
        if not result.ntuples:
            raise psycopg.OperationalError(result.get_error_message())
        return parse_lsn((result.get_value(0, 0) or b"").decode())

    def gives_messages_at_start(self) -> bool:
        """Whether a transactional message has the LSN of its record's start, or of its end."""
        slot = "'asking'"
        self.execute(slot, f"SELECT pg_create_logical_replication_slot({slot}, 'test_decoding')")
        [(end,)] = self.execute(slot, "SELECT pg_logical_emit_message(true, 'asking', '')")
        changes = f"pg_logical_slot_get_changes({slot}, NULL, NULL)"
        earlier = self.execute(slot, f"SELECT FROM {changes} WHERE data ~ '^m' AND lsn < '{end}'")
        self.execute(slot, f"SELECT pg_drop_replication_slot({slot})")
        self.disconnect(slot)
        return earlier.rowcount > 0

    def disconnect(self, name: str) -> None:
        self._sessions.pop(name).close()
        self._asked.discard(name)

    def stop(self, crashes: bool) -> None:
        self._cluster.stop("immediate" if crashes else "fast")
        if crashes and self._loses_power:
            power_loss.cut(self._cluster)
        for name in list(self._sessions):
            self.disconnect(name)

    def restart(self, crashes: bool) -> None:
        self.stop(crashes)
        self._cluster.start()


class Wrapping:
    """A cluster that is put back, for each schedule, to a few xids before the wraparound."""

    def __init__(self, unused: Cluster) -> None:
        self._cluster = unused

    def _run(self, *statements: str) -> None:
        server = Server(self._cluster)
        for sql in statements:
            server.execute("freezer", sql)
        server.stop(crashes=False)

    @cached_property
    def _kept(self) -> Path:
        cluster = self._cluster
        self._run(AGE_TEMPLATES, FREEZE)
        cluster.run("pg_resetwal", [*LATE_XIDS, cluster.data])
        (cluster.data / LAST_CLOG_FILE).write_bytes(bytes(CLOG_FILE_BYTES))
        cluster.box.hand_over(cluster.data / LAST_CLOG_FILE)
        self._run(FREEZE)
        return cluster.data.rename(cluster.folder / "kept")

    @contextmanager
    def server(self) -> Iterator[Server]:
        """After an error the sandbox is given up, and is left as it is for its log."""
        copy_folder(self._kept, self._cluster.data)
        server = Server(self._cluster)
        yield server
        server.stop(crashes=True)
        shutil.rmtree(self._cluster.data)


class _Upgraded(Server):
    """It runs the unpatched release's programs until its first clean restart."""

    def __init__(self, box: Sandbox, release: Sandbox) -> None:
        self._box = box
        cluster = box.initdb(f"upgraded{len(box.clusters)}", SETTINGS)
        cluster.box = release
        super().__init__(cluster)

    def restart(self, crashes: bool) -> None:
        if not crashes:
            self._cluster.box = self._box
        super().restart(crashes)


@contextmanager
def upgraded_server(box: Sandbox) -> Iterator[Server]:
    old = box.unpatched or box.install
    if not old.release.is_released or old.major != box.install.major:
        raise CannotForceError("it takes a minor upgrade of a released branch")
    with sandbox(box.unpatched or find_install(old.version)) as release:
        server = _Upgraded(box, release)
        try:
            yield server
        finally:
            server.stop(crashes=True)
