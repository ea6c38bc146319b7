"""WAL records of every resource manager, as pg_waldump and pg_walinspect print them."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pgtla.postgres.lsn import LSN_PATTERN, format_lsn, parse_lsn
from pgtla.text_files import MARKUP, MAX_LINE_CHARS, WHOLE, Access, bad_line, read_lines, unreadable

MAX_RECORDS = 5_000_000

_HALVES = "({})/({})".format(*LSN_PATTERN.split("/"))
_RECORD = re.compile(
    r"\s*+rmgr: (\S++) ++len \(rec/tot\): *+[0-9]{1,10}+/ *+([0-9]{1,10}+), tx: *+([0-9]{1,10}+), "
    rf"lsn: {_HALVES}, prev {_HALVES}, desc: (\S++) ?+(.*)"
)
LIKE_A_RECORD = re.compile(rf"(?:[>\s]|{MARKUP.pattern})*rmgr\b")
_BLOCK = re.compile(
    r"blkref #\d+: rel (\d{1,10})/(\d{1,10})/(\d{1,10})(?: fork (\w+))? blk (\d{1,10})( \(?FPW)?"
)
_WALINSPECT_COLUMNS = (
    "resource_manager",
    "record_length",
    "xid",
    "start_lsn",
    "prev_lsn",
    "record_type",
    "description",
    "block_ref",
)


class Block(NamedTuple):
    tablespace: int
    database: int
    relfilenumber: int
    fork: str
    number: int
    has_image: bool


class WalRecord(NamedTuple):
    line: int
    lsn: int
    prev: int
    xid: int
    length: int
    rmgr: str  # "Heap", "Transaction", "Storage", ...
    kind: str  # "INSERT+INIT", "COMMIT", "TRUNCATE", ...
    text: str  # the rest of the description, with the block references

    def blocks(self) -> list[Block]:
        return [
            Block(int(spc), int(db), int(rel), fork or "main", int(number), bool(image))
            for spc, db, rel, fork, number, image in _BLOCK.findall(self.text)
        ]


def is_walinspect_header(line: str) -> bool:
    return "start_lsn" in line and "resource_manager" in line and "|" not in line


def read_wal(path: Path, access: Access = WHOLE) -> Iterator[WalRecord]:
    """The file's records in order. Each must follow the one before it without a gap."""
    last = None
    for count, record in enumerate(_records(path, access)):
        if count == MAX_RECORDS and access.is_limited:
            raise bad_line(path, record.line, f"beyond the limit of {MAX_RECORDS:,} WAL records")
        if last is not None and (record.prev != last or record.lsn <= last):
            raise bad_line(path, record.line, describe_gap(last, record))
        last = record.lsn
        yield record


def describe_gap(last: int, record: WalRecord) -> str:
    cause = "a gap in the WAL" if record.lsn > last else "WAL out of order"
    return (
        f"{cause}: the record at {format_lsn(record.lsn)} follows {format_lsn(record.prev)}, "
        f"but the one before it here is {format_lsn(last)}; dump one stretch, without filters"
    )


def _records(path: Path, access: Access) -> Iterator[WalRecord]:
    lines = enumerate(read_lines(path, access), 1)
    held = None  # --bkp-details, and a newline in a message's prefix, continue a record
    for number, line in lines:
        if match := _RECORD.match(line):
            if held:
                yield held
            rmgr, length, xid, high, low, prev_high, prev_low, kind, text = match.groups()
            lsn = int(high, 16) << 32 | int(low, 16)
            prev = int(prev_high, 16) << 32 | int(prev_low, 16)
            fields = number, lsn, prev, int(xid), int(length), rmgr, kind, text
            held = tuple.__new__(WalRecord, fields)  # Its own constructor takes thrice as long.
        elif LIKE_A_RECORD.match(line):
            raise unreadable(path, number, line, "a damaged or cut-off pg_waldump record")
        elif held is None:
            if is_walinspect_header(line):
                yield from _walinspect(path, number, line, (text for _, text in lines))
        elif "blkref #" in line or held.kind == "MESSAGE":
            held = held._replace(text=f"{held.text}\n{line.strip()}")
    if held:
        yield held


def _record(
    line: int, rmgr: str, length: str, xid: str, lsn: str, prev: str, kind: str, text: str
) -> WalRecord:
    return WalRecord(line, parse_lsn(lsn), parse_lsn(prev), int(xid), int(length), rmgr, kind, text)


def _walinspect(path: Path, at: int, header: str, lines: Iterable[str]) -> Iterator[WalRecord]:
    csv.field_size_limit(MAX_LINE_CHARS)
    delimiter = max(",;\t", key=header.count)
    names = [name.strip('" \n') for name in header.split(delimiter)]
    if missing := [name for name in _WALINSPECT_COLUMNS if name not in names]:
        raise bad_line(path, at, f"pg_walinspect output without the column {missing[0]}")
    places = [names.index(name) for name in _WALINSPECT_COLUMNS]
    rows = csv.reader(lines, delimiter=delimiter)
    try:
        for row in rows:
            if sum(map(bool, row)) > 1:  # not a blank line or a prompt
                *fields, description, blocks = (row[place].strip() for place in places)
                yield _record(at + rows.line_num, *fields, text=f"{description} {blocks}")  # type: ignore[misc]
    except (csv.Error, IndexError, ValueError) as error:
        raise bad_line(path, at + rows.line_num, "a damaged pg_walinspect row") from error
