"""What an area is asked to capture."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from pgtla.errors import BadInputError
from pgtla.postgres.clusters import Sandbox, sandbox
from pgtla.postgres.installs import Install

PGBENCH = "pgbench"


@dataclass(frozen=True)
class CaptureRequest:
    scenario: Path | None  # None: a pgbench run
    install: Install
    settings: Mapping[str, str] = field(default_factory=dict)  # on top of the area's own
    arguments: tuple[str, ...] = ()  # for pgbench
    probe: bool = False
    timeout: float = 600
    keep_wal: bool = False  # also keep the pg_wal folder
    watch: Callable[[Sandbox], AbstractContextManager[object]] = nullcontext  # around the run

    @property
    def name(self) -> str:
        return self.scenario.name if self.scenario else PGBENCH

    def toml_file(self, *, allows_probe: bool = False) -> Path:
        """For the areas whose scenarios are TOML."""
        if self.scenario is None:
            raise BadInputError("a capture of this area takes a TOML scenario")
        if self.probe and not allows_probe:
            raise BadInputError("this area has no probe")
        return self.scenario

    @contextmanager
    def sandbox(self) -> Iterator[Sandbox]:
        with sandbox(self.install, self.timeout) as box, self.watch(box):
            yield box
