"""Which branches near a patch one schedule has taken. footprints.c marks them in the server."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

from pgtla.postgres.clusters import Sandbox
from pgtla.postgres.installs import Install
from pgtla.postgres.symbols import code_of_lines

Line = tuple[str, int]  # a path in the source, and a number

BYTES_PER_MARK = 4
_MARK = re.compile(rb"[^\0]")


class Branch(NamedTuple):
    """One way into a basic block."""

    module: str
    block: int
    way: int


@dataclass(frozen=True)
class Watchlist:
    """The blocks that start in some lines, by module, each with the weight of its line."""

    weights: Mapping[str, Mapping[int, float]]
    lines: Mapping[Line, float]  # The files are without their folders.

    @classmethod
    def of(cls, install: Install, lines: Mapping[Line, float]) -> "Watchlist":
        by_name = {(PurePath(path).name, number): each for (path, number), each in lines.items()}
        weights = {}
        for module in (install.program("postgres"), *sorted(install.pkglibdir.glob("*.so"))):
            code = (each for each in _code_of_lines(module) if each[0] in by_name)
            if blocks := {block: by_name[line] for line, blocks in code for block in blocks}:
                weights[module.name] = blocks
        return cls(weights, by_name)


def _code_of_lines(module: Path) -> Iterator[tuple[Line, range]]:
    """The marks in each line's code. A block's mark may be in the statement before the block."""
    for name, number, code in code_of_lines(module):
        yield (name, number), range(code.start // BYTES_PER_MARK, code.stop // BYTES_PER_MARK)


class Footprints:
    """Make it before the sandbox's servers start."""

    def __init__(self, box: Sandbox, watchlist: Watchlist) -> None:
        self._folder, self._weights = box.folder / "footprints", watchlist.weights
        self._spans = {name: (min(each), max(each) + 1) for name, each in self._weights.items()}
        self._folder.mkdir()
        for name, (_, end) in self._spans.items():
            (self._folder / name).touch()
            os.truncate(self._folder / name, end)
        box.server_variables["PGTLA_FOOTPRINTS"] = str(box.hand_over(self._folder))

    def take(self) -> dict[Branch, float]:
        """Those since the last call, with their weights."""
        taken: dict[Branch, float] = {}
        for name, (start, end) in self._spans.items():
            with (self._folder / name).open("r+b", buffering=0) as file:
                marks = os.pread(file.fileno(), end - start, start)
                os.pwrite(file.fileno(), bytes(len(marks)), start)
            for mark in _MARK.finditer(marks):
                if weight := self._weights[name].get(block := start + mark.start()):
                    ways = (way for way in range(8) if mark[0][0] >> way & 1)
                    taken |= {Branch(name, block, way): weight for way in ways}
        return taken
