"""contents.json of a decoding capture: what the WAL wrote, in the words of Contents.tla.

docs/formats.md describes it. Tables and datums are named by their places in the lists.
"""

import hashlib
import json
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, NonNegativeInt, ValidationInfo, model_validator

from pgtla.areas.decoding.formats.publication_facts import Situation, TableCatalog

CONTENTS_NAME = "contents.json"
_LONGEST = 200

Place = NonNegativeInt


class Datum(NamedTuple):
    """Two have the same place exactly if they were stored as the same bytes."""

    form: Literal["null", "plain", "compressed", "external"]
    texts: tuple[str, ...] = ()  # under each output style that was in use; none if unknown
    binary: str | None = None  # in hex; None if unknown


class TypeName(NamedTuple):
    schema: str
    name: str
    is_array: bool = False  # of the named type


class Attribute(NamedTuple):
    name: str
    type: int
    typmod: int
    dropped: bool
    generated: Literal["no", "stored", "virtual"]
    missing: Place  # what it is in the rows that are older than the column
    printed: TypeName  # as SQL spells its type
    base: TypeName  # as pg_type names its type, or that of its domain
    sendable: bool  # Its type has a binary form.


class Index(NamedTuple):
    primary: bool
    chosen: bool  # by REPLICA IDENTITY USING INDEX
    usable: bool  # valid, unique and not deferrable
    columns: tuple[int, ...]  # without those of INCLUDE


class Relation(NamedTuple):
    oid: int
    schema: str
    name: str
    identity: Literal["default", "nothing", "full", "index"]
    indexes: tuple[Index, ...]
    columns: tuple[Attribute, ...]
    ancestors: tuple[Place, ...]  # of a partition, its parent first


class RowChange(NamedTuple):
    lsn: int
    action: Literal["insert", "update", "delete"]
    table: Place
    old: tuple[Place, ...]
    new: tuple[Place, ...]


class Truncation(NamedTuple):
    lsn: int
    tables: tuple[Place, ...]
    options: int  # 1 for CASCADE, 2 for RESTART IDENTITY


class Message(NamedTuple):
    lsn: int
    prefix: str
    size: int
    content: Place


class Rename(NamedTuple):
    lsn: int  # of its commit
    old: str
    new: str


class OriginName(NamedTuple):
    lsn: int  # of the commit that gave it the name
    origin: int
    name: str  # empty if it was dropped


class History(BaseModel):
    format: Literal[1] = 1
    tables: list[Relation] = []
    datums: list[Datum] = [Datum("null")]
    rows: list[RowChange] = []
    truncates: list[Truncation] = []
    messages: list[Message] = []
    renames: list[Rename] = []
    origins: list[OriginName] | None = None  # None: they were not followed
    catalogs: list[TableCatalog] = []
    filters: list[str] = []  # as SQL
    situations: list[Situation] = []
    published: list[tuple[int, Place]] = []  # the LSN and situation of each row or truncated table

    @model_validator(mode="after")
    def _has_what_it_names(self, info: ValidationInfo) -> Self:
        """With a context, it is only a part of the file."""
        if not info.context:
            self.require_named(len(self.datums))
        return self

    def require_named(self, datums: int) -> set[int]:
        """The places of the datums that it names, of which there are so many in all."""
        tables = [row.table for row in self.rows]
        tables += [n for each in self.truncates for n in each.tables]
        tables += [n for each in self.tables for n in each.ancestors]
        places = {0}.union(
            *[row.old + row.new for row in self.rows],
            (column.missing for each in self.tables for column in each.columns),
            (message.content for message in self.messages),
        )
        if max(tables, default=-1) >= len(self.tables) or max(places) >= datums:
            raise ValueError("it names a table or a datum that it does not have")
        self._require_what_publications_name()
        return places

    def _require_what_publications_name(self) -> None:
        listings = [t for each in self.catalogs for p in each.publications for t in p.tables]
        readings = [reading for each in self.situations for reading in each.readings]
        if not (
            all(listing.filter <= len(self.filters) for listing in listings)
            and all(reading.catalog < len(self.catalogs) for reading in readings)
            and all(place < len(self.situations) for _, place in self.published)
        ):
            raise ValueError("it names a filter, a catalog or a situation that it does not have")

    def add_message(self, lsn: int, prefix: str, content: bytes) -> None:
        self.messages.append(Message(lsn, prefix, len(content), len(self.datums)))
        texts = as_saved(content.decode(errors="replace"))
        self.datums.append(Datum("plain", texts, brief(content.hex())))

    def write(self, folder: Path) -> None:
        """One entry a line, because a line's length is limited."""
        encode = json.JSONEncoder(separators=(",", ":")).encode
        lists = (
            f'"{name}":[\n' + ",\n".join(map(encode, entries)) + "]"
            for name, entries in self
            if name != "format" and entries is not None
        )
        text = f'{{"format":{self.format},' + ",\n".join(lists) + "}\n"
        (folder / CONTENTS_NAME).write_text(text, "utf-8")


def brief(text: str) -> str:
    """A long value is kept as its start and its digest."""
    if len(text) <= _LONGEST:
        return text
    return f"{text[:40]}... ({len(text)} long, {hashlib.sha256(text.encode()).hexdigest()[:32]})"


def as_saved(text: str) -> tuple[str, ...]:
    """A text, and what it is in a file of lines."""
    return tuple(map(brief, dict.fromkeys([text, text.replace("\r\n", "\n").replace("\r", "\n")])))
