"""The primary and the standby that schedules share, and all that is done to them as a whole."""

import os
import re
import signal
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import psutil

from pgtla.areas.races.formats import Operation, Scenario, ServerName
from pgtla.areas.races.hunt.sessions import StatementError
from pgtla.errors import NoVerdictError
from pgtla.postgres import power_loss
from pgtla.postgres.clusters import Cluster, Sandbox
from pgtla.postgres.holds import family, is_asleep
from pgtla.postgres.standbys import BaseBackup, replayed_query

_SETTINGS = {
    "shared_buffers": "16MB",
    "max_connections": "30",
    "max_prepared_transactions": "10",
    "restart_after_crash": "off",
    "wal_writer_delay": "10ms",  # A longer pause would look like a wait for another process.
}
CLOSED = "closed"  # in place of an error: the server has started, but takes no connections
_FOR_A_STANDBY = {"wal_keep_size": "256MB"}
_RECOVERY_FAILED = re.compile(
    r"\[(\d+)\] FATAL:  (.*)\n(?s:.*)startup process \(PID \1\) exited with exit code 1"
)
_LEFT_BEHIND = (
    "SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts"
    " WHERE NOT pg_is_in_recovery()"
    " UNION ALL SELECT format('SELECT pg_drop_replication_slot(%L)', slot_name)"
    " FROM pg_replication_slots"
    " UNION ALL SELECT format('DROP PUBLICATION %I', pubname) FROM pg_publication"
    " WHERE NOT pg_is_in_recovery()"
)


class Servers:
    def __init__(self, box: Sandbox, scenario: Scenario) -> None:
        self._box, self._needs = box, _needs(scenario)
        self.is_spoilt = scenario.fresh  # No further schedule can run on them.
        primary = box.initdb("primary", settings_of(scenario))
        self.clusters: dict[ServerName, Cluster] = {"primary": primary}
        self._start("primary", scenario)
        if scenario.has_standby:
            self.clusters["standby"] = BaseBackup(primary).finish()
            self.clusters["standby"].configure(scenario.standby_settings)
            self._start("standby", scenario)

    def _start(self, name: ServerName, scenario: Scenario) -> None:
        if _loses_power(scenario):
            power_loss.arm(self.clusters[name])
        self.clusters[name].start()

    def fit(self, scenario: Scenario) -> bool:
        return not (self.is_spoilt or scenario.fresh) and self._needs == _needs(scenario)

    def discard(self) -> None:
        for cluster in reversed(self.clusters.values()):
            self._box.discard(cluster)

    def set_up(self, scenario: Scenario) -> None:
        with self.clusters["primary"].connect() as control:
            for sql in scenario.setup:
                control.execute(sql.encode())
            ((flushed,),) = control.execute("SELECT pg_current_wal_flush_lsn()").fetchall()
            pids = [control.info.backend_pid]
        if standby := self.clusters.get("standby"):
            with standby.connect() as query:
                replayed = replayed_query(flushed).encode()
                self._wait_until(lambda: query.execute(replayed).fetchone() == (True,))
                pids.append(query.info.backend_pid)
        self._wait_for_exits(pids)  # Else the sessions' PGPROCs would depend on timing.

    def tear_down(self, sessions: Collection[int]) -> None:
        """The sessions are closed. One that cannot be made to end is a hang."""
        self.send(signal.SIGTERM, sessions)
        self._wait_for_exits(sessions)
        if self.is_spoilt:
            return
        for name, cluster in reversed(self.clusters.items()):
            with cluster.connect() as control:
                for (sql,) in control.execute(_LEFT_BEHIND).fetchall():
                    control.execute(sql.encode())
                if name == "standby":
                    control.execute("SELECT pg_wal_replay_resume()")
                else:
                    control.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def stop_and_start(
        self, name: ServerName, operation: Operation, meanwhile: Callable[[], None]
    ) -> str:
        """Returns the name of the allowed error that keeps it from starting, if one does."""
        cluster = self.clusters[name]
        if operation.do == "power-loss":
            self.is_spoilt = True
            power_loss.cut(cluster, None, operation.only)
        elif operation.do == "crash":
            cluster.stop("immediate")
        else:
            with ThreadPoolExecutor(1) as pool:
                stopping = pool.submit(cluster.stop, "fast")
                while not wait([stopping], 0.002).done:
                    meanwhile()
                stopping.result()
        cluster.configure(operation.settings)
        self.is_spoilt |= bool(operation.settings)
        logged = cluster.log.stat().st_size
        try:
            cluster.start()
        except NoVerdictError:
            if error := self.excuse(name, logged, operation):
                return error
            log = cluster.log.read_bytes()[logged:].decode(errors="replace")
            if gave_up := _RECOVERY_FAILED.search(log):
                self.is_spoilt = True
                raise StatementError(f"the server does not start again: {gave_up[2]}") from None
            raise
        return CLOSED if cluster.is_closed_standby() else ""

    def excuse(self, name: ServerName, since: int, operation: Operation) -> str | None:
        """For a server that is going down. A PANIC that is allowed is taken out of the log."""
        cluster = self.clusters[name]
        if not operation.errors:
            return None
        self._wait_until(lambda: not cluster.is_running())
        log = cluster.log.read_bytes()[since:].decode(errors="replace")
        fatal = "\n".join(
            line for line in log.splitlines() if "PANIC: " in line or "FATAL: " in line
        )
        if "TRAP: " in log or not (error := operation.allowed(fatal)):
            return None
        os.truncate(cluster.log, since)
        self.is_spoilt = True
        return error

    def pid_of(self, name: ServerName, backend_type: str, sessions: Collection[int]) -> int | None:
        """By its title, since a query would need locks that a held process may have."""
        for process in family(self.clusters[name]):
            with suppress(psutil.NoSuchProcess):
                if (
                    f": {backend_type}" in " ".join(process.cmdline())
                    and process.pid not in sessions
                ):
                    return process.pid
        return None

    def are_asleep(self) -> bool:
        self._box.time_left()
        return all(map(is_asleep, self.clusters.values()))

    def send(self, which: signal.Signals, pids: Collection[int]) -> None:
        for cluster in self.clusters.values():
            for process in (each for each in family(cluster) if each.pid in pids):
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(which)

    def _wait_for_exits(self, pids: Collection[int]) -> None:
        self._wait_until(lambda: not any(map(psutil.pid_exists, pids)))

    def _wait_until(self, has_happened: Callable[[], bool]) -> None:
        while not has_happened():
            time.sleep(min(0.001, self._box.time_left()))


def settings_of(scenario: Scenario) -> dict[str, str]:
    return _SETTINGS | (_FOR_A_STANDBY if scenario.has_standby else {}) | scenario.settings


def _loses_power(scenario: Scenario) -> bool:
    return any(scenario.operations[step.op].do == "power-loss" for step in scenario.steps)


def _needs(scenario: Scenario) -> object:
    settings = scenario.settings, scenario.standby_settings
    return settings, scenario.has_standby, _loses_power(scenario)
