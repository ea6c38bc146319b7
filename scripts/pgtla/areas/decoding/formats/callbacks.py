"""What an output plugin sent, in the words of the callbacks of specs/decoding."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pgtla.areas.decoding.formats.contents_file import TypeName

Cell = tuple[str, str]  # a notation of specs/pgoutput/Contents.tla, and the text or its hex digits


class Shape(NamedTuple):
    """A table as the output shows it."""

    name: str  # namespace.table, unquoted
    columns: tuple[tuple[str, str | int], ...] | None  # names, with type names or OIDs


class ShownColumn(NamedTuple):
    """test_decoding shows only `name` and `printed`, and pgoutput all but `printed`."""

    name: str
    type: int = 0
    typmod: int = -1
    is_key: bool = False
    is_announced: bool = False  # A Type message has come for its type.
    printed: TypeName = TypeName("", "")


class Description(NamedTuple):
    """A Relation message, or the names in a row of test_decoding."""

    schema: str
    name: str
    columns: tuple[ShownColumn, ...] = ()
    oid: int = 0
    identity: str = ""
    types: tuple[tuple[int, TypeName], ...] = ()  # the Type messages, if it has only just come


@dataclass(slots=True)
class Contents:
    """What a message carries."""

    type: str = ""  # of pgoutput, as the next two: see specs/pgoutput/Protocol.tla
    fields: dict[str, int | str] = field(default_factory=dict)
    before: Sequence["Sent"] = ()  # the Origin, Type and Relation messages that came just before
    subxid: int | None = None  # who wrote a streamed change
    top: int | None = None  # of a stream abort, whose xid may be a subtransaction's
    relation: Description | None = None
    marker: str = "none"  # or what announces the old row: "key" or "full"
    old_columns: tuple[ShownColumn, ...] = ()  # of test_decoding, which leaves nulls out
    old: tuple[Cell, ...] = ()
    new: tuple[Cell, ...] = ()
    truncated: tuple[Description | None, ...] = ()
    truncated_oids: tuple[int, ...] = ()
    options: int = 0  # of a TRUNCATE: 1 for CASCADE, 2 for RESTART IDENTITY
    prefix: str = ""  # of a logical message, as the next two
    size: int = 0
    content: Cell = ("hidden", "")
    gid: str | None = None

    @property
    def text(self) -> str:
        """Of a logical message of pgoutput."""
        return bytes.fromhex(self.content[1]).decode(errors="replace")


class Layout(NamedTuple):
    """A change of test_decoding without its values, which `old` and `new` pick out."""

    shape: Shape
    relation: Description
    marker: str
    old_columns: tuple[ShownColumn, ...]
    old: tuple[int, ...]
    new: tuple[int, ...]


@dataclass(slots=True)
class Sent:
    line: int
    callback: str
    text: str  # for messages; it may be shortened
    lsn: int | None = None  # the lsn column
    xid: int | None = None  # the xid column, or what the data says; -1 if they disagree
    action: str = ""
    shape: Shape | None = None
    record_lsn: int | None = None  # of the commit or prepare record, if the data has it
    contents: Contents | None = None  # of pgoutput
    data: str = ""  # of test_decoding, whose contents are read on demand
    layout: Layout | None = None  # of its changes, as the next one
    literals: Sequence[str] = ()
    is_verbatim: bool = True  # If not, psql has laid `data` out, which may have changed it.

    def note_xid(self, xid: int) -> None:
        self.xid = xid if self.xid in (None, xid) else -1


@dataclass
class Result:
    """The rows of one query, or all that pg_recvlogical wrote."""

    path: Path
    line: int
    is_complete: bool = False  # It is known to be a query's, which never stops half-way.
    count: int = 0  # of all its rows, also those that only describe a relation or a type
    plugin: str = ""
    rows: list[Sent] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"
