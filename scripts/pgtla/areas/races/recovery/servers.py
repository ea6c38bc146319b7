"""A new primary for one schedule, and the standbys that come from it and take its place."""

import re

from pgtla.areas.races.formats import ServerName
from pgtla.areas.races.recovery.formats import Scenario
from pgtla.errors import NoVerdictError
from pgtla.postgres import power_loss, wraparound
from pgtla.postgres.clusters import Cluster, Sandbox
from pgtla.postgres.standbys import BaseBackup

_XIDS_BEFORE_WRAPAROUND = 150
_POWER_LOSSES = {"power-loss", "power-off"}
_STARTUP_FAILS = re.compile(r"\[(\d+)\] FATAL:  (.*)\n(?s:.*)startup process \(PID \1\) exited")


class ServerDownError(Exception):
    """Its recovery has ended with an error."""


class ServerPair:
    def __init__(self, box: Sandbox, schedule: Scenario) -> None:
        self._box = box
        does = {schedule.operations[step.op].do for step in schedule.steps}
        self._loses_power = bool(does & _POWER_LOSSES)
        self._backup: BaseBackup | None = None
        self.clusters: dict[ServerName, Cluster] = {}
        for cluster in box.clusters[::-1]:
            box.discard(cluster)
        primary = self.clusters["primary"] = box.initdb("primary", schedule.settings)
        primary.start()
        with primary.connect() as control:
            for sql in schedule.setup:
                control.execute(sql.encode())
        if self._loses_power:  # Only now, since nothing syncs a new tablespace's directories.
            primary.stop()
            self._adopt("primary", primary)

    def stop_and_start(self, name: ServerName, how: str) -> None:
        cluster = self.clusters[name]
        cluster.stop("immediate" if how in ("crash", "power-loss", "single-user") else "fast")
        if how in _POWER_LOSSES:
            power_loss.cut(cluster)
        elif how == "single-user":
            ended = cluster.run("postgres", ["--single", "-D", cluster.data, "postgres"])
            with cluster.log.open("a", encoding="utf-8") as log:
                log.write(ended.stderr)
        elif how == "wrap-xids":
            wraparound.move_xids(cluster, _XIDS_BEFORE_WRAPAROUND)
        self._start(name)

    def begin_backup(self) -> None:
        self._backup = BaseBackup(self.clusters["primary"])

    def end_backup(self) -> None:
        assert self._backup
        if "standby" in self.clusters:
            self._box.discard(self.clusters.pop("standby"))
        self._adopt("standby", self._backup.finish())

    def lose_primary(self) -> None:
        self._box.discard(self.clusters["primary"])
        self.clusters["primary"] = self.clusters.pop("standby")

    def check(self) -> None:
        """A crash is left for the caller to find in the log."""
        self._box.time_left()
        for name, cluster in self.clusters.items():
            if not cluster.is_running():
                self._blame_recovery(name)
                raise NoVerdictError(f"the {name} has stopped")

    def close(self) -> None:
        for cluster in reversed(self.clusters.values()):
            cluster.stop("immediate")
        if self._backup:
            self._backup.abandon()

    def _adopt(self, name: ServerName, cluster: Cluster) -> None:
        self.clusters[name] = cluster
        if self._loses_power:
            power_loss.arm(cluster)
        self._start(name)

    def _start(self, name: ServerName) -> None:
        """A standby may need more WAL before it can open."""
        try:
            self.clusters[name].start(must_open=name == "primary")
        except NoVerdictError:
            self._blame_recovery(name)
            raise

    def _blame_recovery(self, name: ServerName) -> None:
        if failure := _STARTUP_FAILS.search(self.clusters[name].log.read_text("utf-8", "replace")):
            raise ServerDownError(f"the {name}'s recovery fails: {failure[2]}")
