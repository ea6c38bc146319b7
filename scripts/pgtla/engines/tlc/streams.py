"""Feeding TLC more data than a module can hold, through traces/decoding/TraceInput."""

import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

# Lists and tuples become sequences, dicts records, and sets sets.
encode = json.JSONEncoder(
    separators=(",", ":"), check_circular=False, default=lambda set_: {"#set": sorted(set_)}
).encode
_LINES_AT_ONCE = 256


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
            rest = iter(lines)
            while some := list(itertools.islice(rest, _LINES_AT_ONCE)):
                file.write("\n".join(some) + "\n")
        return number
