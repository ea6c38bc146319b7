"""Throwaway clusters: a private socket, no TCP, and nothing left behind.

with sandbox(install) as box:
    cluster = box.initdb("primary", {"wal_level": "logical"})
    cluster.start()
    with cluster.connect() as connection: ...
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal

import psutil
import psycopg

from pgtla import files, processes, scratch
from pgtla.errors import BadInputError, NoVerdictError
from pgtla.postgres import account, made_once
from pgtla.postgres.installs import Install

SUPERUSER = "postgres"
PORT = 5432  # only names the socket file
_INITDB = ("-U", SUPERUSER, "--no-sync", "--auth=trust", "--locale=C", "--encoding=UTF8")
_REAPING_SECONDS = 5
_STOP_SIGNALS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}
_USERS_CLIENTS = ("psql", "pgbench")  # They read the user's files, and so keep the user's account.
_MEMORY = Path("/dev/shm")
_ROOM = 8 * 2**30  # A server takes little of it, unless it is faulty.

Arguments = Sequence[str | Path]
Connection = psycopg.Connection[tuple[Any, ...]]


class Sandbox:
    """A temporary folder, and the account that runs PostgreSQL's programs in it."""

    def __init__(self, original: Install, install: Install, folder: Path, timeout: float) -> None:
        self.original = original  # as the user named it
        self.install = install  # the same, or a copy that the account can reach
        self.folder = account.hand_over(folder)
        self.clusters: list[Cluster] = []
        self._deadline = time.monotonic() + timeout
        self.server_variables: dict[str, str] = {}  # Other programs do not get these.
        self.after_stop: Callable[[Cluster], None] = lambda cluster: None
        self.unpatched: Install | None = None  # What an upgrade starts from, if not the release.

    hand_over = staticmethod(account.hand_over)

    def bring(self, file: Path) -> Path:
        """A copy of the file that the server can read, such as a probe library."""
        return self.hand_over(Path(shutil.copy(file, self.folder)))

    def cluster(self, name: str) -> "Cluster":
        """A cluster whose data folder does not exist yet: the target of a base backup."""
        self.clusters.append(Cluster(self, self.folder / name))
        return self.clusters[-1]

    def initdb(self, name: str, settings: Mapping[str, str]) -> "Cluster":
        """Only an install's first cluster runs initdb. The others are copies of that one."""
        cluster = self.cluster(name)
        template = made_once.home_of_templates(self.original) / files.json_sha256(_INITDB)[:8]
        with files.locked(template):
            if not template.exists():
                cluster.run("initdb", ["-D", cluster.data, *_INITDB])
                with files.replacing_folder(template) as new:
                    shutil.copytree(cluster.data, new, dirs_exist_ok=True)
        if not cluster.data.exists():
            self.hand_over(copy_folder(template, cluster.data))
        cluster.configure({"fsync": "off", "autovacuum": "off", **settings})
        return cluster

    def allow(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def time_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise NoVerdictError("the scenario ran out of time; raise --timeout")
        return left

    def discard(self, cluster: "Cluster") -> None:
        cluster.stop("immediate")
        self.clusters.remove(cluster)
        shutil.rmtree(cluster.folder)

    def process_options(self, *also: str, **variables: str) -> dict[str, Any]:
        """For `processes`: the account, a folder to work in, and little of our environment."""
        environment = processes.minimal_environment(self.folder, *also)
        libraries = [str(self.install.libdir), environment.get("LD_LIBRARY_PATH")]
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, libraries))
        return {"env": environment | variables, "cwd": self.folder, **account.process_options()}


class Cluster:
    def __init__(self, box: Sandbox, folder: Path) -> None:
        self.box = box
        self.folder = folder  # holds the socket
        self.data = folder / "data"
        self.log = folder / "server.log"
        self._postmaster: subprocess.Popen[bytes] | None = None
        self._running = ExitStack()
        folder.mkdir(mode=0o700)
        box.hand_over(folder)

    def conninfo(self, database: str = "postgres", user: str = SUPERUSER) -> str:
        return psycopg.conninfo.make_conninfo(
            host=str(self.folder),
            port=PORT,
            user=user,
            dbname=database,
            hostaddr="",  # Whatever the environment, never another server.
            client_encoding="UTF8",
        )

    def connect(self, database: str = "postgres", *, replication: bool = False) -> Connection:
        """It sends each statement as it is: it opens no transaction, and prepares nothing."""
        kind, target = "database" if replication else None, self.conninfo(database)
        return psycopg.connect(target, autocommit=True, prepare_threshold=None, replication=kind)

    def connect_timed(self) -> Connection:
        """None of its statements may take longer than the sandbox has left."""
        milliseconds = min(int(self.box.time_left() * 1000) + 1, 2**31 - 1)
        connection = self.connect()
        connection.execute(f"SET statement_timeout = {milliseconds}".encode())
        return connection

    def configure(self, settings: Mapping[str, str]) -> None:
        """Takes effect at the next start."""
        for name in settings.keys() & self._private_socket():
            print(f"Ignoring {name}: the server has only a private socket", file=sys.stderr)
        with (self.data / "postgresql.conf").open("a", encoding="utf-8") as file:
            for name, value in settings.items():
                quoted = value.replace("\\", "\\\\").replace("'", "''")
                file.write(f"{name} = '{quoted}'\n")

    def start(self, must_open: bool = True) -> None:
        """Returns once it takes connections, or without `must_open` once it answers at all."""
        command: list[str | Path] = [self.box.install.program("postgres"), "-D", self.data]
        command += [f"--{name}={value}" for name, value in self._private_socket().items()]
        options = self._options(**self.box.server_variables)
        with self.log.open("a") as log:
            self._postmaster = self._running.enter_context(
                processes.started(
                    command, _STOP_SIGNALS["immediate"], stdout=log, stderr=log, **options
                )
            )
        awaited = [psycopg.pq.Ping.OK, *[psycopg.pq.Ping.REJECT] * (not must_open)]
        while psycopg.pq.PGconn.ping(self.conninfo().encode()) not in awaited:
            if self.is_closed_standby():
                return
            if not self.is_running():
                last = self.log.read_text("utf-8", "replace").splitlines()[-5:]
                raise NoVerdictError("\n".join(["the server did not start:", *last]))
            time.sleep(min(0.01, self.box.time_left()))

    def is_closed_standby(self) -> bool:
        """Whether it has begun to replay WAL without `hot_standby`, and so takes no connections."""
        with suppress(FileNotFoundError):
            lines = (self.data / "postmaster.pid").read_text("utf-8").split()
            is_ours = self._postmaster and lines[:1] == [str(self._postmaster.pid)]
            return bool(is_ours) and lines[-1] == "standby"
        return False

    def is_running(self) -> bool:
        return self._postmaster is not None and self._postmaster.poll() is None

    def await_crash_log(self) -> None:
        """Returns once the log names any process that has crashed. A client can notice it first.

        A process loses its command line before its sockets. The postmaster logs its end as it
        reaps it, and answers nobody meanwhile.
        """
        if (postmaster := self._postmaster) is None:
            return
        deadline = time.monotonic() + _REAPING_SECONDS
        while self.is_running() and time.monotonic() < deadline:
            with suppress(psutil.Error):  # One has just gone.
                if all(child.cmdline() for child in psutil.Process(postmaster.pid).children()):
                    break
            time.sleep(0.01)
        psycopg.pq.PGconn.ping(f"{self.conninfo()} connect_timeout={_REAPING_SECONDS}".encode())

    def stop(self, mode: Literal["fast", "immediate"] = "fast") -> None:
        """An immediate stop is a crash: the next start runs recovery."""
        if (postmaster := self._postmaster) is None:  # A watchdog may be stopping it too.
            return
        with self._running, suppress(subprocess.TimeoutExpired):
            postmaster.send_signal(_STOP_SIGNALS[mode])
            postmaster.wait(60 if mode == "fast" else 10)
        self._postmaster = None
        self.box.after_stop(self)

    def run(
        self,
        program: str,
        arguments: Arguments = (),
        *,
        stdin: str = "",
        stdout: IO[str] | None = None,
        check: bool = True,
        env: Mapping[str, str] | None = None,
    ) -> "subprocess.CompletedProcess[str]":
        """Runs one of PostgreSQL's programs, connected to this cluster by default."""
        command = [self.box.install.program(program), *arguments]
        options = self._options(**env or {})
        if program in _USERS_CLIENTS:
            options = {"env": options["env"]}
        pipes = {"stdin": subprocess.PIPE, "stdout": stdout or subprocess.PIPE}
        with processes.started(command, stderr=subprocess.PIPE, **pipes, **options) as process:
            try:
                streams = process.communicate(stdin.encode(), self.box.time_left())
            except subprocess.TimeoutExpired as error:
                raise NoVerdictError(f"{program} ran out of time; raise --timeout") from error
        output, errors = ((stream or b"").decode(errors="replace") for stream in streams)
        if check and process.returncode:
            runs_users_input = program in (*_USERS_CLIENTS, "isolationtester")
            failure = BadInputError if runs_users_input else NoVerdictError
            raise failure(f"{program} failed: {errors.strip()[-2000:]}")
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def _private_socket(self) -> dict[str, str]:
        """Given on the command line, these outrank configuration files and ALTER SYSTEM."""
        folder = str(self.folder)
        return {"listen_addresses": "", "port": str(PORT), "unix_socket_directories": folder}

    def _options(self, **variables: str) -> dict[str, Any]:
        return self.box.process_options(
            PGHOST=str(self.folder),
            PGPORT=str(PORT),
            PGUSER=SUPERUSER,
            PGDATABASE="postgres",
            PGCLIENTENCODING="UTF8",
            **variables,
        )


@contextmanager
def sandbox(install: Install, timeout: float = 600, in_memory: bool = False) -> Iterator[Sandbox]:
    """However the block ends, every cluster is stopped and the folder is removed.

    With `in_memory` the folder goes in memory, if there is room and the user has not set TMPDIR.
    """
    with ExitStack() as cleanup:
        parent = _MEMORY if in_memory and _has_memory() else account.temporary_folder()
        folder = cleanup.enter_context(scratch.folder("pgtla-", parent))
        box = Sandbox(install, made_once.reachable(install), folder, timeout)
        try:
            yield box
        except psycopg.OperationalError as error:
            raise NoVerdictError(f"the server failed: {error}") from error
        finally:
            for cluster in box.clusters:
                cleanup.callback(cluster.stop, "immediate")


def copy_folder(source: Path, target: Path) -> Path:
    """With its owners. A data folder has a thousand files, for which `shutil` is slow."""
    if (copied := processes.run(["cp", "-Rp", source, target])).returncode:
        raise NoVerdictError(f"cannot copy {source}: {copied.output.strip()[-500:]}")
    return target


def _has_memory() -> bool:
    may_use = "TMPDIR" not in os.environ and os.access(_MEMORY, os.W_OK)
    return may_use and shutil.disk_usage(_MEMORY).free > _ROOM
