"""Where a server's functions and lines are in its code, from `nm` and `readelf`."""

import bisect
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from pgtla import processes
from pgtla.errors import NoVerdictError

_SYMBOL = re.compile(r"^(\w+)(\.\S+)?\S* (?:[Tt] (\w+) (\w+)|U)", re.MULTILINE)
_NO_ENTRY = re.compile(r"\.(cold|part)")  # what an optimizer has split off a function
_ROW = re.compile(r"^(\S+) +(\d+|-) +0x([0-9a-f]+)", re.MULTILINE)

Part = tuple[int, int, bool]  # of a function: offset, size, and whether a call enters there


class Body(NamedTuple):
    """A function that was compiled with -g."""

    file: str  # without its folder
    starts: dict[int, int]  # the offset of each line's first instruction


@functools.cache
def functions(module: Path) -> Mapping[str, Sequence[Part]]:
    """By name, with an optimizer's copies. One that the module imports has no parts."""
    found: dict[str, list[Part]] = defaultdict(list)
    listed = processes.run(["nm", "--portability", module]).output
    if "no symbols" in listed[:1000]:  # A stripped server still has those that it exports.
        listed = processes.run(["nm", "--portability", "--dynamic", module]).output
    for name, copy, offset, size in _SYMBOL.findall(listed):
        parts = found[name]
        if offset:
            parts.append((int(offset, 16), int(size, 16), not _NO_ENTRY.search(copy)))
    return dict(found)


def code_of_lines(module: Path) -> Iterator[tuple[str, int, range]]:
    """A file without its folder, a line, and a stretch of that line's code."""
    command: list[str | Path] = ["readelf", "--wide", "--debug-dump=decodedline", module]
    table = processes.run(command, env=processes.minimal_environment(module.parent))
    if table.returncode:
        raise NoVerdictError(f"readelf failed: {table.output.strip()[-200:]}")
    for (name, number, start), (*_, end) in itertools.pairwise(_ROW.findall(table.output)):
        if number != "-":
            yield PurePath(name).name, int(number), range(int(start, 16), int(end, 16))


@functools.cache
def bodies(module: Path) -> Mapping[str, Body]:
    """By name. Of several functions with one name, it has the first."""
    parts = sorted((*part, name) for name, each in functions(module).items() for part in each)
    offsets = [offset for offset, *_ in parts]
    found: dict[str, Body] = {}
    for file, line, code in code_of_lines(module):
        offset, size, _, name = parts[bisect.bisect(offsets, code.start) - 1]
        if offset <= code.start < offset + size:
            body = found.setdefault(name, Body(file, {}))
            if body.file == file:
                body.starts.setdefault(line, code.start)
    return found
