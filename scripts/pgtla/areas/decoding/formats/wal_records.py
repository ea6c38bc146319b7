"""The fields of a WAL record that decode.c reads, from pg_waldump's wording.

A newer server may write a record that this module does not know. It is kept, marked as `unknown`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from pathlib import Path

from pgtla.postgres.installs import Install
from pgtla.postgres.waldump import WalRecord
from pgtla.text_files import bad_line

# The flags of heapam_xlog.h.
INSERT_LAST_IN_MULTI, INSERT_IS_SPECULATIVE, INSERT_HAS_TUPLE, INSERT_ON_TOAST = 2, 4, 8, 16
UPDATE_HAS_TUPLE = 16
DELETE_HAS_OLD, DELETE_IS_SUPER, DELETE_NO_LOGICAL = 2 | 4, 8, 32
_KNOWN_FLAGS = {"insert": 0x3F, "multi_insert": 0x3F, "update": 0x7F, "delete": 0x3F}

_HEAP_OPERATIONS = {
    "INSERT": "insert",
    "MULTI_INSERT": "multi_insert",
    "UPDATE": "update",
    "HOT_UPDATE": "update",
    "DELETE": "delete",
    "HEAP_CONFIRM": "spec_confirm",
}
_TRANSACTION_RECORDS = {
    *("COMMIT", "ABORT", "PREPARE", "COMMIT_PREPARED", "ABORT_PREPARED"),
    *("ASSIGNMENT", "INVALIDATION"),
}
# decode.c only notes the xid of these.
_NOTED = {
    "Heap": "LOCK",
    "Heap2": "REWRITE PRUNE VACUUM FREEZE_PAGE VISIBLE LOCK_UPDATED PRUNE_ON_ACCESS "
    "PRUNE_VACUUM_SCAN PRUNE_VACUUM_CLEANUP",
    "Standby": "LOCK INVALIDATIONS",
    "Transaction": "",
    "LogicalMessage": "",
    "XLOG": "CHECKPOINT_ONLINE CHECKPOINT_REDO NOOP NEXTOID SWITCH BACKUP_END PARAMETER_CHANGE "
    "RESTORE_POINT FPW_CHANGE FPI_FOR_HINT FPI OVERWRITE_CONTRECORD "
    "ASSIGN_LSN LOGICAL_DECODING_STATUS_CHANGE",  # No slot is read across these two.
    "XLOG2": "CHECKSUMS",
}
# Those without a decode callback, unless the server's rmgrlist.h says otherwise.
_UNDECODED = {
    *("Storage", "CLOG", "Database", "Tablespace", "MultiXact", "RelMap", "Btree", "Hash", "Gin"),
    *("Gist", "Sequence", "SPGist", "BRIN", "CommitTs", "ReplicationOrigin", "Generic"),
}
_WITHOUT_CHANGES = ("XLOG", "XLOG2", "Standby")  # They steer the decoder, and carry no data.
_RMGR = re.compile(r'^PG_RMGR\(\w+,\s*"(\w+)",([^)]*)\)', re.MULTILINE)
_NUMBER = r"(\d{1,10})"
_FLAGS = re.compile(r"flags(?<!\wflags):? 0x([0-9A-F]+)")
_BLOCK = re.compile(rf"blkref #0: rel \d+/{_NUMBER}/{_NUMBER}")
_TUPLES = re.compile(r"(?:ntuples: )?(\d{1,5})")
_NEW_CID = re.compile(rf"rel:? \d+/{_NUMBER}/{_NUMBER}.* cmin: {_NUMBER}, cmax: {_NUMBER}")
_TID = re.compile(r"tid:? (\d+/\d+)")
_RUNNING = re.compile(rf"nextXid {_NUMBER} latestCompletedXid \d+ oldestRunningXid {_NUMBER}")
_RUNNING_XIDS = re.compile(r"; \d+ xacts:([ \d]*)")
_SUBXACTS = re.compile(r"subxacts:([ \d]*)")
_NAMED_XID = re.compile(rf"(?:xtop )?{_NUMBER}: ")
_GID = re.compile(r"gid (.*): (?=\d{4}-\d\d-\d\d )")
_MESSAGE_KINDS = re.compile(r" (?:catcache|catalog|relcache|smgr|relmap|snapshot|relsync|unrec)")
_INVALIDATED = re.compile(rf" rel(?:cache|sync) {_NUMBER}")
_RELIDS = re.compile(r" relids:? ([\[\d, ]*)")
_CREATED = re.compile(rf"/{_NUMBER}/{_NUMBER}\b")
NO_COMMAND = 2**32 - 1


class Unknown(Enum):
    """What a record that the specs do not describe can do."""

    NOTHING = auto()  # Its resource manager has no decode callback.
    STEER = auto()  # The decoder may act on it, but it changes nothing that is due.
    ANYTHING = auto()  # It may be a change, or the end of a transaction.


@dataclass(slots=True)
class Record:
    """`kind` is that of specs/decoding/Wal.tla."""

    path: Path
    line: int
    lsn: int
    length: int
    xid: int
    label: str  # as pg_waldump names it
    kind: str = "other"
    operation: str = ""
    database: int = 0
    file: int = 0  # the relfilenumber that it changes or creates
    flags: int = 0
    count: int = 1  # tuples, or invalidation messages
    number: int = 0  # NEW_CID's command id; ASSIGNMENT's top level; RUNNING_XACTS' nextXid
    oldest: int = 0
    subxacts: tuple[int, ...] = ()  # for RUNNING_XACTS, the top-level ones
    relations: tuple[int, ...] = ()  # 0 stands for all
    gid: str = ""
    text: str = ""  # see record_details.py
    tid: str = ""  # of NEW_CID
    has_origin: bool = False
    unknown: Unknown | None = None
    wording: int = 0  # the last release that words the record so, if that is not the latest

    @property
    def described(self) -> str:
        return f"{self.label} of xid {self.xid}, {self.path}:{self.line}"


_Filler = Callable[[Record, str], None]


class _UnknownError(Exception):
    pass


def decoded_rmgrs(install: Install) -> list[str] | None:
    """The resource managers with a decode callback. Release 14's header does not tell."""
    entries = _RMGR.findall(install.header("access/rmgrlist.h"))
    return [name for name, callbacks in entries if "decode" in callbacks] or None


def read_records(
    path: Path, records: Iterable[WalRecord], decoded: Collection[str] | None = None
) -> Iterator[Record]:
    """`decoded` is the server's `decoded_rmgrs`, if that is known."""
    known: dict[tuple[str, str], tuple[str, _Filler | None]] = {}
    for line, lsn, _, xid, length, rmgr, kind, text in records:
        if not (found := known.get((rmgr, kind))):
            name = kind.removesuffix("+INIT")
            found = known[rmgr, kind] = (f"{rmgr} {name}", _filler(rmgr, name, decoded))
        label, fill = found
        record = Record(path, line, lsn, length, xid, label)
        try:
            if fill:
                fill(record, text)
        except _UnknownError:
            is_of_transaction = xid or rmgr in ("Transaction", "LogicalMessage")
            only_steers = rmgr in _WITHOUT_CHANGES or not is_of_transaction
            record.unknown = Unknown.STEER if only_steers else Unknown.ANYTHING
        except ValueError:
            raise bad_line(path, line, f"cannot read this {label} record") from None
        yield record


def _found(match: re.Match[str] | None) -> re.Match[str]:
    if match is None:
        raise ValueError
    return match


def _numbers(match: re.Match[str] | None) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", match[1]))) if match else ()


def _filler(rmgr: str, name: str, decoded: Collection[str] | None) -> _Filler | None:
    """What reads the description of such a record."""
    if rmgr not in _NOTED:
        return partial(_fill_undescribed, rmgr, decoded)
    if rmgr in ("Heap", "Heap2") and name in _HEAP_OPERATIONS:
        return partial(_fill_heap_change, name)
    if rmgr == "Transaction":
        return partial(_fill_transaction, name)
    return None if name in _NOTED[rmgr].split() else _fill_other


def _fill_other(record: Record, text: str) -> None:
    if record.label == "Heap2 NEW_CID":
        record.database, record.file, *ids = map(int, _found(_NEW_CID.search(text)).groups())
        record.tid = _found(_TID.search(text))[1]
        record.wording = 0 if text.startswith("rel:") else 15
        record.kind, record.number = "new_cid", max(i for i in ids if i != NO_COMMAND)
    elif record.label == "Heap INPLACE":
        record.kind = "inplace"
        record.wording = 0 if "inval msgs" in text else 17
    elif record.label == "Heap TRUNCATE":
        record.kind, record.relations = "truncate", _numbers(_found(_RELIDS.search(text)))
        record.text = text
    elif record.label == "Standby RUNNING_XACTS":
        record.number, record.oldest = map(int, _found(_RUNNING.search(text)).groups())
        record.kind, record.subxacts = "running_xacts", _numbers(_RUNNING_XIDS.search(text))
    elif record.label == "LogicalMessage MESSAGE":
        record.kind, record.text = "message", text
        record.operation = _found(re.match(r"(non-)?transactional", text))[0]
    elif record.label in ("XLOG CHECKPOINT_SHUTDOWN", "XLOG END_OF_RECOVERY"):
        record.kind = "serialization_point"
    else:
        raise _UnknownError


def _fill_undescribed(
    rmgr: str, decoded: Collection[str] | None, record: Record, text: str
) -> None:
    is_extensions = rmgr.startswith("custom")
    if is_extensions or (rmgr not in _UNDECODED if decoded is None else rmgr in decoded):
        raise _UnknownError
    if rmgr not in _UNDECODED or record.label.endswith(" UNKNOWN"):
        record.unknown = Unknown.NOTHING
    elif record.label == "Storage CREATE" and (created := _CREATED.search(text)):
        record.database, record.file = int(created[1]), int(created[2])


def _fill_heap_change(name: str, record: Record, text: str) -> None:
    block = _found(_BLOCK.search(text))
    record.database, record.file = int(block[1]), int(block[2])
    record.kind, record.operation = "heap", _HEAP_OPERATIONS[name]
    if name != "HEAP_CONFIRM":
        record.flags = int(_found(_FLAGS.search(text))[1], 16)
        if new_flags := record.flags & ~_KNOWN_FLAGS[record.operation]:
            record.label += f" with the flag 0x{new_flags:02X}"
            raise _UnknownError
    if name == "MULTI_INSERT":
        record.count = int(_found(_TUPLES.match(text))[1])
    elif name == "INSERT" and record.flags & INSERT_IS_SPECULATIVE:
        record.operation = "spec_insert"
    elif name == "DELETE" and record.flags & DELETE_IS_SUPER:
        record.operation = "spec_abort"
    if name == "DELETE" and record.flags & DELETE_NO_LOGICAL:
        record.operation = "no_logical_delete"


def _fill_transaction(name: str, record: Record, text: str) -> None:
    if name not in _TRANSACTION_RECORDS:
        raise _UnknownError
    if name == "PREPARE":
        gid = _found(_GID.match(text))
        record.gid, text = gid[1], text[gid.end() :]
    elif name.endswith("_PREPARED"):
        record.xid, record.operation = int(_found(_NAMED_XID.match(text))[1]), "prepared"
    if name == "ASSIGNMENT":
        record.number = int(_found(_NAMED_XID.match(text))[1])
    record.kind = "invalidations" if name == "INVALIDATION" else name.split("_")[0].lower()
    record.count = 0
    if record.kind in ("commit", "abort", "prepare"):
        record.text = text
    if ";" in text or name == "ASSIGNMENT":
        messages = text.partition("; inval msgs:")[2]
        record.count = len(_MESSAGE_KINDS.findall(messages))
        record.relations = tuple(set(map(int, _INVALIDATED.findall(messages))))
        record.subxacts = _numbers(_SUBXACTS.search(text))
        record.has_origin = "; origin: node" in text
