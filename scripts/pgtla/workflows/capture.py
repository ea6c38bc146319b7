"""Runs a scenario on a throwaway cluster and keeps what the server wrote.

An area plugs in with a module `AREA.capture` that has `capture(request, folder) -> None`.
"""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pgtla import files
from pgtla.errors import BadInputError
from pgtla.paths import project_root
from pgtla.postgres.installs import Install
from pgtla.readers.manifest import MANIFEST_NAME
from pgtla.readers.text import read_lines
from pgtla.workflows.areas import DEFAULT_AREA, area_module

PGBENCH = "pgbench"
_AREA_LINE = re.compile(r"""\s*(?:(?:#|--)\s*area:\s*|area\s*=\s*")(\w+)""")


@dataclass(frozen=True)
class CaptureRequest:
    scenario: Path | None  # None: a pgbench run
    install: Install
    settings: Mapping[str, str] = field(default_factory=dict)  # on top of the area's own
    arguments: tuple[str, ...] = ()  # for pgbench
    probe: bool = False
    timeout: float = 600
    keep_wal: bool = False  # also keep the pg_wal folder

    @property
    def name(self) -> str:
        return self.scenario.name if self.scenario else PGBENCH


def own_scenarios() -> list[Path]:
    return sorted(p for p in (project_root() / "traces/scenarios").rglob("*") if p.is_file())


def find_scenario(name: str) -> Path | None:
    """A file, or one of the project's scenarios by its name."""
    if Path(name).is_file():
        return Path(name)
    if name == PGBENCH:
        return None
    own = own_scenarios()
    for path in own:
        if name in (path.name, path.stem):
            return path
    names = ", ".join(path.stem for path in own)
    raise BadInputError(f"{name}: no such file. The project's scenarios are: {names}")


def area_of(scenario: Path | None) -> str:
    """A scenario names its area near its top, as in `# area: procarray`."""
    lines = itertools.islice(read_lines(scenario), 20) if scenario else ()
    return next((m[1] for line in lines if (m := _AREA_LINE.match(line))), DEFAULT_AREA)


def capture(request: CaptureRequest, output: Path, area: str | None = None) -> list[Path]:
    """The captures written. The output folder appears whole or not at all."""
    module = area_module("capture", area or area_of(request.scenario))
    with files.filling_folder(output) as folder:
        module.capture(request, folder)
    return sorted(manifest.parent for manifest in output.rglob(MANIFEST_NAME))
