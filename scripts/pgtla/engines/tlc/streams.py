"""Feeding TLC more data than a module can hold, through traces/decoding/TraceInput."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pgtla import files, processes
from pgtla.engines.java import require_javac
from pgtla.engines.tlc.jar import require_jar
from pgtla.errors import NoVerdictError
from pgtla.paths import cache_dir

# Lists and tuples become sequences, dicts records, and sets sets.
encode = json.JSONEncoder(
    separators=(",", ":"), check_circular=False, default=lambda set_: {"#set": sorted(set_)}
).encode


class Tables:
    """Numbered files of values, one value a line."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._count = 0

    def reserve(self) -> int:
        self._count += 1
        return self._count

    def add(self, values: Iterable[Any], number: int | None = None) -> int:
        return self.add_encoded(map(encode, values), number)

    def add_encoded(self, lines: Iterable[str], number: int | None = None) -> int:
        number = self.reserve() if number is None else number
        with (self.folder / f"{number}.jsonl").open("w", encoding="ascii") as file:
            file.writelines(f"{line}\n" for line in lines)
        return number


def compile_overrides(source: Path) -> Path:
    """The folder with the classes of this folder's Java files, which are compiled once."""
    jar = require_jar()
    sources = sorted(source.glob("*.java"))
    identity = "".join([jar.sha256, *map(files.sha256, sources)])
    classes = cache_dir() / "overrides" / hashlib.sha256(identity.encode()).hexdigest()[:16]
    if not classes.is_dir():
        with files.replacing_folder(classes) as folder:
            options = ["--release", "11", "-nowarn", "-proc:none", "-cp", os.fspath(jar.path)]
            made = processes.run([require_javac(), *options, "-d", folder, *sources], timeout=300)
            if made.returncode:
                raise NoVerdictError(f"cannot compile TLC's trace input:\n{made.output.strip()}")
    return classes
