"""The WAL as the records of specs/decoding/Wal.tla, with what pg_waldump does not print."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pgtla.areas.decoding.formats import wal_records as flags
from pgtla.areas.decoding.formats.wal_records import Record
from pgtla.areas.decoding.validate.row_classes import RowClass, RowClasses
from pgtla.areas.decoding.validate.trace import Trace
from pgtla.engines.tlc.streams import encode
from pgtla.postgres.lsn import parse_lsn

_PARENT, _DATABASE, _CLASS = range(3)  # the kinds of question


class View(NamedTuple):
    """What makes the same WAL read differently to two passes."""

    database: int
    skips_origins: bool
    publications: frozenset[str] | None
    oldest_known: int  # see Pass


class WalTable:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._transactions, self._xids = trace.transactions, trace.xids
        # decode.c does nothing with the others.
        read = trace.records[: trace.piece.stop]
        self.kept = [i for i, r in enumerate(read) if r.xid or r.kind != "other"]
        self.classes = RowClasses(trace)
        log = trace.evidence.log
        lines = (line for each in (log.passes if log else []) for line in each.lines)
        named = {line.fields["xid"] for line in lines if line.name.startswith("distribute")}
        self._possible_parents = self._transactions.possible_parents(named)
        starts = self._transactions.starts
        if count := sum(starts[top] in trace.piece.own for top in self._possible_parents):
            trace.note(
                f"whose subtransactions {count} unfinished or aborted xids "
                "are: every possibility was followed"
            )
        self._last_first: dict[int, int] = {}  # of a family, its youngest member's first record
        for xid, index in self._transactions.first.items():
            self._last_first[self._transactions.top(xid)] = index

    def position(self, index: int) -> int:
        """In the table, of the first record from this index on."""
        return bisect_left(self.kept, index) + 1

    def lines(
        self, view: View, deliveries: Mapping[int, list[Any]], for_decoder: bool
    ) -> Iterator[str]:
        trace, xids, lsns = self._trace, self._xids, self._trace.lsns
        first, top_of = self._transactions.first, self._transactions.top
        writes = self._writes(view)
        oldest = xids.age(view.oldest_known) if view.oldest_known else 0
        bodies: dict[object, str] = {}
        for index in self.kept:
            record = trace.records[index]
            xid, top = record.xid, top_of(record.xid)
            is_first = xid != 0 and first[xid] == index
            if not (for_decoder or is_first or index in writes or self._is_for_ledger(index)):
                continue
            fields: dict[str, Any] = {}
            if xid and oldest and xids.age(top) < oldest:
                xid, body = 0, '"kind":"other"'
            elif record.kind == "heap":
                local = record.database == view.database and not self._is_skipped(record, view)
                row = self.classes.of(index, record)
                key = (record.operation, record.flags, record.count, record.file, local, row)
                body = bodies.get(key) or bodies.setdefault(key, self._heap(record, row, local))
                if row.doubt and local:
                    answers = [{"class": "table"}, {"class": "catalog"}]
                    fields = self._ask(_CLASS, row.doubt, answers, self.classes.is_last(index))
            elif record.kind == "other":
                body = '"kind":"other"'
            else:
                fields = self._fields(index, record, view)
                body = f'"kind":"{record.kind}"'
                if record.kind == "new_cid":
                    fields["writes"] = {"#set": writes.get(index, [])}
                elif record.kind == "commit":
                    fields["deliveries"] = deliveries.get(index, [])
            is_first &= xid != 0
            if is_first and top in self._possible_parents:
                fields |= self._ask_parent(index, xid, top)
            is_open = "true" if fields.pop("open", False) else "false"
            parent = xids.number(top) if is_first and top != xid else 0
            more = f",{encode(fields)[1:-1]}" if fields else ""
            yield (
                f'{{{body},"lsn":{lsns.start(index)},"xid":{xids.number(xid)},"top":{parent},'
                f'"open":{is_open}{more}}}'
            )

    def _is_for_ledger(self, index: int) -> bool:
        """Contract takes note of no other record, unless it is an xid's first or has `writes`."""
        record = self._trace.records[index]
        if record.kind == "heap":
            return self.classes.of(index, record).name != "catalog"
        return record.kind not in ("other", "new_cid", "invalidations", "inplace")

    def _is_skipped(self, record: Record, view: View) -> bool:
        return view.skips_origins and self._trace.has_origin(record)

    def _heap(self, record: Record, row: RowClass, local: bool) -> str:
        is_multi = record.operation == "multi_insert"
        body = {
            "kind": "heap",
            "op": record.operation,
            "class": row.name,
            "rel": row.relation,
            "file": self._trace.facts.file(record.file),
            "hasTuple": bool(record.flags & flags.INSERT_HAS_TUPLE),
            "count": record.count,
            "last": not is_multi or bool(record.flags & flags.INSERT_LAST_IN_MULTI),
            "size": 0,
            "local": local,
        }
        return encode(body)[1:-1]

    def _fields(self, index: int, record: Record, view: View) -> dict[str, Any]:
        number, facts = self._xids.number, self._trace.facts
        if record.kind == "new_cid":
            return {"cid": min(record.number, 2**30)}
        if record.kind == "invalidations":
            named = (facts.relations.get(oid) for oid in record.relations)
            rels = set(filter(None, named))
            return {"invals": {"rels": rels, "all": 0 in record.relations, "count": record.count}}
        if record.kind == "running_xacts":
            oldest = max(record.oldest, view.oldest_known or record.oldest, key=self._xids.age)
            running = sorted(map(number, record.subxacts))
            return {
                "oldestRunningXid": number(oldest),
                "nextXid": number(record.number),
                "xids": running,
                "open": True,
            }
        if record.kind in ("inplace", "assignment", "serialization_point"):
            return {}
        fields = self._locality(index, record, view)
        if record.kind == "truncate":
            return fields | {"rels": set(map(facts.relation, record.relations)), "size": 0}
        if record.kind != "commit":
            fields["end"] = self._trace.lsns.end(index)
        if record.kind == "message":
            return fields | {"transactional": record.operation == "transactional", "size": 0}
        fields["subxacts"] = list(map(number, record.subxacts))
        fields |= {"prepared": record.operation == "prepared", "hasInvals": record.count > 0}
        fields["open"] = record.count > 0 and record.xid in self._transactions.seen_running
        if (prepare := self._transactions.prepares.get(record.xid)) is not None:
            fields["open"] = True
            if "_nodecode" in self._trace.records[prepare].gid:
                fields["filtered"] = True
        return fields

    def _locality(self, index: int, record: Record, view: View) -> dict[str, Any]:
        """Commits and messages name their database, and pg_waldump leaves it out."""
        top = self._transactions.top(record.xid)
        if record.database:
            is_skipped = view.skips_origins and record.has_origin
            return {"local": record.database == view.database and not is_skipped}
        if self._is_skipped(record, view):
            return {"local": False}
        if top in self._transactions.databases:
            return {"local": self._transactions.databases[top] == view.database}
        if top not in self._transactions.changers and record.kind != "message":
            return {"local": True}
        is_last = not top or (record.kind in ("commit", "abort") and record.xid == top)
        question = self._ask(
            _DATABASE, self._xids.number(top), [{"local": True}, {"local": False}], is_last
        )
        return {"local": self.classes.was_sent(index), **question}

    def _ask_parent(self, index: int, xid: int, top: int) -> dict[str, Any]:
        number = self._xids.number
        parents = [0 if xid == top else top, *self._possible_parents[top]]
        answers = [{"top": number(parent)} for parent in parents]
        return self._ask(_PARENT, number(top), answers, self._last_first[top] == index)

    def _ask(self, kind: int, subject: int, answers: list[Any], is_last: bool) -> dict[str, Any]:
        return {
            "open": True,
            "question": {"id": [kind, subject], "answers": answers, "last": is_last},
        }

    def _writes(self, view: View) -> dict[int, list[Any]]:
        """The contract learns of a catalog change at the NEW_CID record that announces it."""
        writes = defaultdict(list)
        records, piece, lsns = self._trace.records, self._trace.piece, self._trace.lsns
        span = piece.span(records)
        for change, write in self._trace.facts.writes(view.publications):
            lsn = parse_lsn(change.lsn)
            # A long transaction's may be announced before the cut, and made long after it.
            is_later = piece.goes_on and lsn >= span.stop and lsns.index_at(lsn) is None
            if is_later or (piece.is_resumed and lsn < span.start):
                continue
            index = min(lsns.index_from(lsn), len(records) - 1)
            announcement = ("new_cid", change.xid)
            while index > 0 and (records[index].kind, records[index].xid) != announcement:
                index -= 1
            writes[index].append(write)
        return writes
