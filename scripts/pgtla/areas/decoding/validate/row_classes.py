"""Whether the plugin hears of a heap record: a table's rows, but not TOAST's or a rewrite's."""

import itertools
from functools import cached_property
from typing import NamedTuple

from pgtla.areas.decoding.formats import wal_records as flags
from pgtla.areas.decoding.formats.wal_records import Record
from pgtla.areas.decoding.validate.trace import Trace
from pgtla.postgres.lsn import parse_lsn

_FIRST_USER_OID = 16384
_INSERTS = ("insert", "multi_insert", "spec_insert")
_CLASS_OF_ROLE = {"table": "table", "partition": "table", "toast": "toast", "rewrite": "catalog"}


class RowClass(NamedTuple):
    name: str  # Wal.tla's class; "catalog" is any row that is queued and not sent
    relation: int = 0
    doubt: int = 0  # nonzero if it may be either; rows with the same number go together


class RowClasses:
    """The catalog facts tell. Without them the records' flags mostly do, and else the output."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._owners: dict[int, tuple[int, RowClass]] = {}  # by file: from which LSN, and whose
        self._rewritten: set[int] = set()
        self._by_flags = dict(trace.piece.classes)  # by database and file
        self._creators: dict[tuple[int, int], int] = {}
        self._doubts: dict[tuple[int, int, int], int] = {}
        self._doubtful_tops: set[int] = set()
        self._sent_doubts: set[int] = set()
        self._last_of_doubt: dict[int, int] = {}
        manifest = trace.evidence.manifest
        self._database = manifest.database if manifest else None
        for change in trace.facts.changes:
            if change.table and change.table.role == "rewrite":
                self._rewritten.add(change.table.relfilenumber)
            elif change.table:
                name, file = _CLASS_OF_ROLE[change.table.role], change.table.relfilenumber
                owner = RowClass(name, trace.facts.relation(change.relation))
                since = parse_lsn(change.lsn) if file in self._rewritten else 0
                self._owners.setdefault(file, (since, owner))
        self._survey()

    def _survey(self) -> None:
        unlisted = [
            (index, record)
            for index, record in enumerate(self._trace.records)
            if record.file and not self._has_facts(record)
        ]
        for _, record in unlisted:
            key = (record.database, record.file)
            if record.label == "Storage CREATE":
                self._creators[key] = self._trace.transactions.top(record.xid)
            elif record.kind == "heap" and (name := class_by_flags(record)):
                self._by_flags.setdefault(key, name)
        for index, record in unlisted:
            if record.kind == "heap" and (key_of_doubt := self._doubt_key(record)):
                doubt = self._doubts.setdefault(key_of_doubt, len(self._doubts) + 1)
                self._last_of_doubt[doubt] = index
                self._doubtful_tops.add(self._trace.transactions.top(record.xid))
                if self.was_sent(index):
                    self._sent_doubts.add(doubt)
        results = self._trace.evidence.results
        self._output_tells = all(sent.lsn is not None for each in results for sent in each.rows)
        if self._doubts and results:
            self._trace.note(
                f"whether {len(self._doubts)} files belong to tables, and not to TOAST or a "
                "rewrite, was inferred from the output"
            )

    def _has_facts(self, record: Record) -> bool:
        is_listed = record.file in self._owners or record.file in self._rewritten
        return is_listed and self._database in (None, record.database)

    def _doubt_key(self, record: Record) -> tuple[int, int, int] | None:
        key, top = (record.database, record.file), self._trace.transactions.top(record.xid)
        if self._trace.facts.are_known:
            return None
        if key not in self._by_flags:
            return (*key, 0) if record.file >= _FIRST_USER_OID else None
        may_be_rewrite = self._by_flags[key] == "table" and self._creators.get(key) == top
        return (*key, top) if may_be_rewrite and record.operation == "insert" else None

    def was_sent(self, index: int) -> bool:
        return index in self._sent

    @cached_property
    def _sent(self) -> set[int | None]:
        results = self._trace.evidence.results
        rows = itertools.chain(*(each.rows for each in results), self._trace.piece.later_rows)
        return {self._trace.record_of(sent) for sent in rows if sent.callback != "begin"}

    @cached_property
    def row_writers(self) -> set[int]:
        """The top-level transactions that may have a row or a truncation to send."""
        return {
            self._trace.transactions.top(record.xid)
            for index, record in enumerate(self._trace.records)
            if record.kind == "truncate"
            or (record.kind == "heap" and self._may_be_table(index, record))
        }

    def _may_be_table(self, index: int, record: Record) -> bool:
        return self.of(index, record).name == "table" or self._doubt_key(record) is not None

    def commits_in_doubt(self, start: int, end: int) -> list[int]:
        """Those between these indexes, of transactions with rows whose class is not known."""
        commits = (self._trace.transactions.commits.get(top, -1) for top in self._doubtful_tops)
        return sorted(index for index in commits if start <= index < end)

    def is_last(self, index: int) -> bool:
        key = self._doubt_key(self._trace.records[index])
        return key is not None and self._last_of_doubt[self._doubts[key]] == index

    def of(self, index: int, record: Record) -> RowClass:
        if self._has_facts(record):
            since, owner = self._owners.get(record.file, (record.lsn + 1, None))
            if owner and since <= record.lsn:
                return owner
            return RowClass("toast" if class_by_flags(record) == "toast" else "catalog")
        name = self._by_flags.get((record.database, record.file), "catalog")
        doubt = self._doubts.get(self._doubt_key(record) or (0, 0, 0), 0) if self._doubts else 0
        if doubt and self._output_tells:
            name, doubt = "table" if doubt in self._sent_doubts else "catalog", 0
        if name != "table" and not doubt:
            return RowClass(name)
        return RowClass(name, self._trace.facts.relation(-record.file), doubt)


def class_by_flags(record: Record) -> str | None:
    if record.operation in _INSERTS:
        if record.flags & flags.INSERT_ON_TOAST:
            return "toast"
        if record.flags & flags.INSERT_HAS_TUPLE:
            return "table"
        # CLUSTER fills a TOAST table without logging tuples, and later rows have them.
        return "catalog" if record.file < _FIRST_USER_OID else None
    if record.operation == "update":
        return "table" if record.flags & flags.UPDATE_HAS_TUPLE else "catalog"
    return "table" if record.flags & flags.DELETE_HAS_OLD else None


def may_be_in_doubt(record: Record) -> bool:
    """Without catalog facts, only the output may tell its class, or that of its new file's rows."""
    is_untold = (
        record.kind == "heap" and record.file >= _FIRST_USER_OID and not class_by_flags(record)
    )
    return is_untold or record.label == "Storage CREATE"
