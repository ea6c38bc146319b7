"""Running PostgreSQL's two build systems, for only those parts that pgtla uses.

The source may be someone else's. So nothing of it runs as root, or sees the user's environment.
"""

import json
import os
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pgtla import processes
from pgtla.errors import BadInputError, NoVerdictError
from pgtla.postgres import account

PREFIX = "pgtla"  # Never written to: installs are staged, and PostgreSQL is relocatable.

_CLIENTS = (
    *("initdb", "pg_basebackup", "pg_checksums", "pg_config", "pg_controldata", "pg_ctl"),
    *("pg_resetwal", "pg_waldump", "pgbench", "psql"),
)
_CONTRIB = (
    *("test_decoding", "pg_walinspect", "pg_logicalinspect", "pg_visibility"),
    *("pg_buffercache", "pg_freespacemap", "pg_prewarm", "pageinspect"),
)
# In an order in which they can be made. A release need not have them all.
PARTS = (
    *("config", "src/common", "src/port", "src/timezone", "src/backend", "src/backend/snowball"),
    *("src/include", "src/interfaces/libpq", "src/fe_utils", "src/pl/plpgsql", "src/makefiles"),
    *(f"src/backend/replication/{each}" for each in ("libpqwalreceiver", "pgoutput", "pgrepack")),
    *(f"src/bin/{client}" for client in _CLIENTS),
    *(f"contrib/{module}" for module in _CONTRIB),
    "src/test/isolation",
)
_NOT_SERVER = ("src/backend/utils/mb/conversion_procs/", "src/backend/jit/llvm/")
_ERROR = re.compile(r"\berror\b|undefined reference|\*\*\*", re.IGNORECASE)
_CUT_SHORT = re.compile(r"\bKilled\b|\bTerminated\b|signal terminated program|No space left")
_COMMAND = re.compile(r"sh \S+/cc\.sh ")
_LINES_SHOWN = 25


def is_built(path: str) -> bool:
    """Whether this path of the source is in a part that is built."""
    return path.startswith(tuple(f"{part}/" for part in PARTS)) and not path.startswith(_NOT_SERVER)


@dataclass(frozen=True)
class BuildSystem(ABC):
    """One build in `folder`, which holds the source as `tree`, and a `home` to stage it in."""

    name: str  # What messages call the tree.
    folder: Path
    jobs: int
    environment: Mapping[str, str]
    wrapped_compiler: str

    OPTIONS: ClassVar[Sequence[str]]
    PROGRAMS: ClassVar[Sequence[str]]
    SETTINGS: ClassVar[tuple[str, ...]]  # A change to a path that starts so needs `configure`.
    OBJECTS: ClassVar[str]  # The subfolder that they are made in.

    @abstractmethod
    def configure(self) -> None: ...

    @abstractmethod
    def regenerate(self) -> None:
        """Has all generated files made afresh. Those that were in `tree` are gone already."""

    @abstractmethod
    def install(self) -> None:
        """Builds, and stages the install as `home/PREFIX`."""

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def require(self, verb: str, command: Sequence[str], **variables: str) -> None:
        if (ended := self._run(command, variables)).returncode:
            raise NoVerdictError(f"cannot {verb} {self.name}:\n{_errors(ended.output)}")

    def _compile(self, command: Sequence[str]) -> None:
        made = self._run(command, {})
        if made.returncode < 0 or (made.returncode and _CUT_SHORT.search(made.output)):
            raise NoVerdictError(f"building {self.name} was cut short:\n{_errors(made.output)}")
        if made.returncode:
            raise BadInputError(f"{self.name} does not compile:\n{_errors(made.output)}")

    def _run(self, command: Sequence[str], variables: Mapping[str, str]) -> processes.Finished:
        options = {"umask": 0o022, "cwd": self.folder / "tree", **account.process_options()}
        return processes.run(command, env={**self.environment, **variables}, **options)


class Make(BuildSystem):
    OPTIONS = (
        *(f"--prefix=/{PREFIX}", "--disable-rpath", "--enable-depend", "--enable-cassert"),
        *("--without-icu", "--without-readline", "--without-zlib"),
    )
    PROGRAMS = ("make",)
    SETTINGS = ("configure", "config/", "src/template/")
    OBJECTS = "tree"

    def configure(self) -> None:
        self.require("configure", ["sh", "configure", *self.OPTIONS])

    def regenerate(self) -> None:
        self.require("configure", ["sh", "config.status"])
        self._make_headers()

    def install(self) -> None:
        self._make_headers()
        make = [*self._make, "NO_GENERATED_HEADERS=1", f"DESTDIR={self.home}"]
        for part in PARTS:
            if (self.folder / "tree" / part / "Makefile").is_file():
                if part == "src/backend" and self.jobs > 1:  # Its install does not wait for all.
                    self._compile([*make, "-C", part, "all"])
                self._compile([*make, "-C", part, "install"])
        self._compile([*make, "-C", "src", "install-local"])

    def _make_headers(self) -> None:
        self._compile([*self._make, "-C", "src/backend", "generated-headers"])

    @property
    def _make(self) -> list[str]:
        return ["make", "-s", f"-j{self.jobs}", f"CC={self.wrapped_compiler}"]


class Meson(BuildSystem):
    OPTIONS = (
        *(f"--prefix=/{PREFIX}", "--libdir=lib", "--buildtype=plain", "--wrap-mode=nodownload"),
        *("-Dauto_features=disabled", "-Dcassert=true", "-Drpath=false"),
    )
    PROGRAMS = ("meson", "ninja")
    SETTINGS = ("meson",)
    OBJECTS = "meson"

    def configure(self) -> None:
        command = ["meson", "setup", f"../{self.OBJECTS}", *self.OPTIONS]
        self.require("configure", command, CC=self.wrapped_compiler)

    def regenerate(self) -> None:
        for tool in ("clean", "cleandead"):
            self.require("clean", [*self._ninja, "-t", tool])

    def install(self) -> None:
        """`meson install` can only install everything, so this follows its plan in part."""
        self._compile([*self._ninja, "build.ninja"])
        objects = self.folder.resolve() / self.OBJECTS
        targets = {file for each in self._described("targets") for file in each["filename"]}
        plan = self._described("installed")
        wanted = {
            file: place
            for file, place in plan.items()
            if file not in targets or self._is_wanted(Path(file).relative_to(objects), place)
        }
        names = [str(Path(file).relative_to(objects)) for file in wanted if file in targets]
        self._compile([*self._ninja, f"-j{self.jobs}", *names])
        script = self.home / "install.sh"
        script.write_text("\n".join(map(shlex.join, self._copying(wanted))))
        script.chmod(0o644)
        self.require("install", ["sh", "-e", str(script)])

    @staticmethod
    def _is_wanted(target: Path, place: str) -> bool:
        return is_built(str(target)) or "/include/" in place or "/pgxs/src/Makefile" in place

    def _copying(self, plan: Mapping[str, str]) -> Iterator[list[str]]:
        staged = {file: Path(f"{self.home}{place}") for file, place in plan.items()}
        yield ["mkdir", "-p", *sorted({str(place.parent) for place in staged.values()})]
        for file, place in staged.items():
            if Path(file).is_dir():
                yield ["cp", "-R", f"{file}/.", str(place)]
            elif Path(file).is_absolute():
                yield ["cp", file, str(place)]
            elif library := _linked_library(file, filter(os.path.isabs, plan)):
                yield ["ln", "-s", library, str(place)]

    @property
    def _ninja(self) -> list[str]:
        return ["ninja", "-C", f"../{self.OBJECTS}"]

    def _described(self, what: str) -> Any:
        return json.loads(
            (self.folder / self.OBJECTS / f"meson-info/intro-{what}.json").read_text()
        )


BUILD_SYSTEMS: Mapping[str, type[BuildSystem]] = {"make": Make, "meson": Meson}


def _linked_library(link: str, built: Iterable[str]) -> str | None:
    """Such as libpq.so.5.19 for libpq.so."""
    names = (Path(file).name for file in built)
    return next((name for name in names if name.startswith(f"{link}.")), None)


def _errors(output: str) -> str:
    """From the line before the first error, which names the function."""
    lines = [line for line in output.strip().splitlines() if not _COMMAND.match(line)]
    first = next((i for i, line in enumerate(lines) if _ERROR.search(line)), None)
    return "\n".join(
        lines[-_LINES_SHOWN:] if first is None else lines[max(first - 1, 0) :][:_LINES_SHOWN]
    )
