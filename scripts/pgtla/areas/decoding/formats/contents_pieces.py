"""A large contents.json, a stretch of WAL at a time. History.write puts each entry on a line."""

import itertools
import os
import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast, get_type_hints

import pydantic

from pgtla.areas.decoding.formats.contents_file import (
    Datum,
    History,
    Message,
    Place,
    RowChange,
    Truncation,
)
from pgtla.errors import BadInputError
from pgtla.tables import first_problem
from pgtla.text_files import MAX_LINE_CHARS

_HEADING = re.compile(rb'(?:\{"format":1,)?"(\w+)":\[\n')
_MARK_EVERY = 256
_SEPARATOR = len(b",\n")


def _reader(kind: Any) -> Callable[[bytes], list[Any]]:
    """Of entries that are named tuples, which pydantic makes far more slowly than plain ones."""
    fields = tuple(get_type_hints(kind, include_extras=True).values())
    plain = pydantic.TypeAdapter(list[tuple[fields]])  # type: ignore[valid-type]
    kinds = itertools.repeat(kind)
    return lambda text: list(map(tuple.__new__, kinds, plain.validate_json(b"[%b]" % text)))


class _Published(NamedTuple):
    lsn: int
    situation: Place


_read_datums = _reader(Datum)
# The lists whose entries start with their LSN.
_BY_LSN = {
    "rows": _reader(RowChange),
    "truncates": _reader(Truncation),
    "messages": _reader(Message),
    "published": _reader(_Published),
}


class ContentsPieces:
    def __init__(self, path: Path) -> None:
        """Raises ValueError if the file is not as History.write leaves it."""
        self._path = path
        self._common: History | None = None  # the lists that every piece has whole
        # By list: the offsets of entries, and last that which another entry would have.
        self._offsets: dict[str, array[int]] = {}
        self._lsns: dict[str, list[int]] = {name: [] for name in _BY_LSN}  # of those entries
        name, offset, count, latest = "", 0, 0, 0
        offsets = array("Q")
        with path.open("rb") as file:
            while line := file.readline(MAX_LINE_CHARS):
                if line[0] != ord("[") and (heading := _HEADING.fullmatch(line)):
                    offsets.append(max(offset - 1, 0))
                    name, offsets, count, latest = heading[1].decode(), array("Q"), 0, 0
                    self._offsets[name] = offsets
                elif not name:
                    raise ValueError
                elif name in self._lsns and line[0] == ord("["):
                    before, latest = latest, int(line[1 : line.index(b",")])
                    if latest < before:
                        raise ValueError
                    if count % _MARK_EVERY == 0:
                        offsets.append(offset)
                        self._lsns[name].append(latest)
                    count += 1
                elif name == "datums" or (name not in self._lsns and not offsets):
                    offsets.append(offset)
                offset += len(line)
        offsets.append(max(offset - 1, 0))
        if not self._offsets.keys() >= {"datums", *_BY_LSN}:
            raise ValueError

    def history(self, span: range, earlier: Collection[int]) -> History:
        """With the entries for all these LSNs, and only the datums that they name."""
        singles = frozenset(earlier)
        with self._path.open("rb") as file:

            def entries(name: str, start: int, stop: int) -> bytes:
                offsets = self._offsets[name]
                size = max(offsets[stop] - offsets[start] - _SEPARATOR, 0)
                return os.pread(file.fileno(), size, offsets[start])

            try:
                if not self._common:
                    names = self._offsets.keys() - {"datums", *_BY_LSN}
                    lists = (b'"%b":[%b]' % (n.encode(), entries(n, 0, -1)) for n in names)
                    text = b"{%b}" % b",".join(lists)
                    self._common = History.model_validate_json(text, context=True)
                own = {
                    name: [
                        entry
                        for mark in self._marks(name, span, singles)
                        for entry in read(entries(name, mark, mark + 1))
                        if entry[0] in span or entry[0] in singles
                    ]
                    for name, read in _BY_LSN.items()
                }
                history = self._common.model_copy(update=own)
                places = sorted(history.require_named(len(self._offsets["datums"]) - 1))
                datums = _read_datums(b",".join(entries("datums", *run) for run in _runs(places)))
                if len(datums) != len(places):
                    raise ValueError("its datums are not one a line")
                history.datums = cast(list[Datum], dict(zip(places, datums, strict=True)))
            except pydantic.ValidationError as error:
                raise BadInputError(f"{self._path}: {first_problem(error)}") from error
            except ValueError as error:
                raise BadInputError(f"{self._path}: {error}") from None
        return history

    def _marks(self, name: str, span: range, singles: Collection[int]) -> list[int]:
        """Those after which the entries for these LSNs stand."""
        lsns, marks = self._lsns[name], set[int]()
        for start, stop in [(span.start, span.stop), *((lsn, lsn + 1) for lsn in singles)]:
            marks.update(range(max(bisect_left(lsns, start) - 1, 0), bisect_left(lsns, stop)))
        return sorted(marks)


def _runs(places: list[int]) -> Iterator[tuple[int, int]]:
    """The start and the stop of each run of consecutive ones."""
    start = stop = places[0]
    for place in places:
        if place != stop:
            yield start, stop
            start = place
        stop = place + 1
    yield start, stop
