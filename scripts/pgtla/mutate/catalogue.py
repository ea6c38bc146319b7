"""All the mutants there are, with what the mutants files say of them."""

# ruff: noqa: RUF012 (pydantic copies the defaults)

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Annotated

from pydantic import Field

from pgtla import files
from pgtla.claims.schema import Name, Text
from pgtla.errors import BadInputError, nearest
from pgtla.mutate.mechanism import mechanism
from pgtla.mutate.mutants import Mutant, mutants_of
from pgtla.paths import library_folders, project_root
from pgtla.tables import Table, validated
from pgtla.tla.library import Library
from pgtla.tla.modules import Module

FORMAT = 1
FILE_NAME = "mutants.toml"


class Trace(Table):
    capture: Text  # a folder, relative to the file
    variant: Text | None = None


class Survivor(Table):
    mutants: Annotated[list[Text], Field(min_length=1)]
    reason: Text


class MutantsFile(Table):
    leave_out: list[Name] = []  # operators, as Module!Name, that are marked but no mechanism
    trace: list[Trace] = []
    survivor: list[Survivor] = []


@dataclass(frozen=True)
class Catalogue:
    mutants: list[Mutant]
    traces: dict[str, list[Trace]]  # by area, with whole paths
    reasons: dict[str, str]  # by mutant
    strays: list[str]  # the reasons for mutants that do not exist

    def chosen(self, patterns: Sequence[str], sample: int | None, seed: int) -> list[Mutant]:
        """Those that match, or so many of them in each area. A larger sample has the smaller."""
        matching = {
            mutant.id for pattern in patterns or ["*"] for mutant in self._matching(pattern)
        }
        kept = set()
        for area in {mutant.area for mutant in self.mutants}:
            own = [m.id for m in self.mutants if m.area == area and m.id in matching]
            kept.update(sorted(own, key=lambda name: Random(f"{seed} {name}").random())[:sample])
        return [mutant for mutant in self.mutants if mutant.id in kept]

    def _matching(self, pattern: str) -> list[Mutant]:
        def names(m: Mutant) -> list[str]:
            return [m.area, m.module.name, m.operator, f"{m.module.name}!{m.operator}", m.id]

        found = [m for m in self.mutants if pattern in names(m) or fnmatch.fnmatch(m.id, pattern)]
        if not found:
            known = {name for mutant in self.mutants for name in names(mutant)[:3]}
            raise BadInputError(f"no mutant matches '{pattern}'.{nearest(pattern, known)}")
        return found


def catalogue(own_folders: Sequence[Path] = ()) -> Catalogue:
    """Of the modules in these folders, each with its mutants file, or else of pgtla's specs."""
    root = project_root()
    homes = {folder: folder / FILE_NAME for folder in own_folders} or {
        folder: root / "models" / folder.name / FILE_NAME
        for folder in sorted((root / "specs").iterdir())
        if folder.is_dir()
    }
    data = {folder: _read(path) for folder, path in homes.items()}
    modules = [Module.read(path) for folder in homes for path in sorted(folder.glob("*.tla"))]
    mutants = [
        mutant
        for module, operator, names in mechanism(modules, Library(library_folders()))
        if f"{module.name}!{operator}" not in data[module.path.parent].leave_out
        for mutant in mutants_of(module, operator, names)
    ]
    ids = {mutant.id for mutant in mutants}
    listed = [(f, name, s.reason) for f in homes for s in data[f].survivor for name in s.mutants]
    return Catalogue(
        mutants,
        {folder.name: [_placed(t, homes[folder]) for t in data[folder].trace] for folder in homes},
        {name: reason for _, name, reason in listed},
        [f"{homes[f]}: there is no mutant '{name}'" for f, name, _ in listed if name not in ids],
    )


def _placed(trace: Trace, file: Path) -> Trace:
    return trace.model_copy(update={"capture": str((file.parent / trace.capture).resolve())})


def _read(path: Path) -> MutantsFile:
    return validated(MutantsFile, files.read_toml(path, FORMAT) if path.exists() else {}, path)
