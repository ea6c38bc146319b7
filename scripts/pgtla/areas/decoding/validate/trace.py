"""A run's evidence, with what is looked up in it again and again."""

from collections.abc import Iterable

from pgtla.areas.decoding.formats.callbacks import Result, Sent
from pgtla.areas.decoding.formats.decoding_log import Line
from pgtla.areas.decoding.formats.wal_records import Record, Unknown
from pgtla.areas.decoding.validate.catalog_facts import Facts
from pgtla.areas.decoding.validate.catalog_index import CatalogIndex
from pgtla.areas.decoding.validate.input_files import Evidence, Piece
from pgtla.areas.decoding.validate.numbering import Lsns, Xids
from pgtla.areas.decoding.validate.transactions import Transactions
from pgtla.text_files import bad_line

ROWS = ("change", "truncate", "message")
COMMITS = ("commit", "commit_prepared", "stream_commit")
ENDINGS = (*COMMITS, "prepare", "stream_prepare", "rollback_prepared")
# The lsn column of these is where their record ends.
_AT_RECORD_END = {*ENDINGS, "stream_abort", "message", "nontransactional_message"}


class Trace:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.records = evidence.records
        self.notes = evidence.notes
        whole = range(len(self.records))
        self.piece = piece = evidence.piece or Piece(
            whole, whole, 0, len(whole), Xids(self.records)
        )
        self.lsns, self.xids = Lsns(self.records, piece.places), piece.xids
        index = evidence.catalog_index or CatalogIndex(evidence.catalog)
        for lsn, source in index.sources.items():
            if (place := self.lsns.index_at(lsn)) is not None:
                record = self.records[place]
                record.database, record.has_origin = source.database, source.has_origin
        self.origins = index.origins
        if self.origins:
            for record in self.records:
                record.has_origin = record.lsn in self.origins
        self.transactions = Transactions(self.records, self.xids, index.catalog.parents)
        span = piece.span(self.records)
        self.facts = Facts(index, self.transactions, piece, span, evidence.release)
        self.early_messages = self._move_messages_to_their_ends()

    def _move_messages_to_their_ends(self) -> list[tuple[Result, Sent]]:
        """Stock sends a message under its record's end. Its start would name it just as well."""
        results = self.evidence.results
        rows = [(r, s) for r in results for s in r.rows if s.callback == "message" and s.lsn]
        starts = [self.lsns.index_at(sent.lsn or 0) for _, sent in rows]

        def are_messages(indexes: Iterable[int | None]) -> bool:
            return all(i and self.records[i].operation == "transactional" for i in indexes)

        if not are_messages(starts) or are_messages(self.record_of(sent) for _, sent in rows):
            return []
        for (_, sent), index in zip(rows, starts, strict=True):
            sent.lsn = self.lsns.real_end(index or 0)
        return rows

    @property
    def is_opaque(self) -> bool:
        return Unknown.ANYTHING in {record.unknown for record in self.records}

    def has_origin(self, record: Record) -> bool:
        """pg_waldump does not print a change's origin. It is then taken to be its commit's."""
        if self.origins is not None or record.kind == "commit":
            return record.has_origin
        return self.transactions.top(record.xid) in self.transactions.with_origin

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def leave_out(self, result: Result, cause: str) -> None:
        """A capture holds whatever its scenario asked for. Loose output is there to be checked."""
        if not self.evidence.manifest:
            raise bad_line(result.path, result.line, cause)
        self.note(f"{result.place}: {cause}")

    def record_of(self, sent: Sent) -> int | None:
        """The index of the record that a row of output stands for, if it can be told."""
        if sent.lsn is not None:
            if sent.callback in _AT_RECORD_END:
                return self.lsns.index_ending_at(sent.lsn)
            return self.lsns.index_at(sent.lsn)
        if sent.record_lsn is not None and sent.callback != "begin":
            return self.lsns.index_at(sent.record_lsn)
        if sent.callback in COMMITS:
            return self.transactions.commits.get(sent.xid or 0)
        if sent.callback.endswith("prepare"):
            return self.transactions.prepares.get(sent.xid or 0)
        return None

    def is_within_wal(self, item: Line | Sent) -> bool | None:
        """None if the item does not say."""
        lsn = item.fields.get("lsn") if isinstance(item, Line) else item.lsn
        if lsn is not None:
            return lsn <= self.lsns.wal_end - isinstance(item, Line)
        if isinstance(item, Line):
            xid = item.fields["xid"] if item.name.startswith(("catalog_", "forced")) else None
        else:
            xid = item.xid if item.callback in COMMITS else None
        if xid is None:
            return None
        if self.piece.is_resumed and self.piece.has_ended(xid):
            return True
        return xid in self.transactions.committed or xid in self.transactions.aborted

    def is_due_in_piece(self, line: Line) -> bool:
        """Whether the line shows that it is about a record before the piece's end."""
        if "lsn" in line.fields:
            return line.fields["lsn"] <= self.records[self.piece.stop - 1].lsn
        commit = self.transactions.commits.get(line.fields.get("xid", 0), -1)
        return bool(self.is_within_wal(line)) and commit < self.piece.stop
