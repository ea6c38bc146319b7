"""What was sent beside what was written, as traces/decoding/TraceContents.tla wants them."""

import itertools
import json
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from pgtla.areas.decoding.formats import test_decoding
from pgtla.areas.decoding.formats.callbacks import (
    Cell,
    Contents,
    Description,
    Layout,
    Sent,
    ShownColumn,
)
from pgtla.areas.decoding.formats.contents_file import (
    History,
    Relation,
    Rename,
    RowChange,
    Truncation,
    TypeName,
    brief,
)
from pgtla.areas.decoding.formats.record_details import read_message, read_truncate_options
from pgtla.areas.decoding.formats.wal_records import Record
from pgtla.areas.decoding.validate.pass_plans import PassPlan
from pgtla.areas.decoding.validate.trace import Trace
from pgtla.engines.tlc.streams import Tables

_LARGEST = 2**31 - 1  # of TLC's integers
_CARRYING_NOTHING = {"commit", "stream_start", "stream_stop", "stream_commit", "stream_abort"}
_UNWRITTEN = "the contents of {} changes that the files do not tell"
_UNPRINTED = (
    "some values in {} changes: their type names other objects, as regclass does, or it is an "
    "array, a range or a composite whose definition did not last to the scenario's end"
)
_NO_ROWS = "row values: they need a capture's contents.json"
_NOT_AS_SENT = "the contents of {} changes that were not saved as they were sent; use psql --csv"
_UNDONE = "the contents of {} rolled-back changes of transactions with DDL"

_Group = list[tuple[int, str]]  # Each row's index, and its line of the table.


class _About(NamedTuple):
    """A table, and how the output describes it."""

    format: str
    table: int
    shown: Description | None
    old_columns: tuple[ShownColumn, ...]
    whole: bool
    renames: tuple[Rename, ...]


class Compared(NamedTuple):
    plan: PassPlan
    sent: Sent
    record: Record


K = TypeVar("K")


class _Encodings(dict[K, str]):
    """Each is made when it is first asked for."""

    def __init__(self, encode: Callable[[K], str]) -> None:
        self._encode = encode

    def __missing__(self, key: K) -> str:
        self[key] = text = self._encode(key)
        return text


class _Values:
    """As the table of rows holds them."""

    def __init__(self, history: History, words: defaultdict[str, int]) -> None:
        self._datums, self._words = history.datums, words
        self.unknown: set[int] = set()  # the datums so far that could not be printed

    def datum(self, place: int) -> str:
        (form, texts, binary), words = self._datums[place], self._words
        if place and not texts:
            self.unknown.add(place)
        shown = words[texts[0]] if len(texts) == 1 else ",".join(str(words[text]) for text in texts)
        digits = 0 if binary is None else words[binary]
        return f'{{"id":{place},"form":"{form}","texts":{{"#set":[{shown}]}},"binary":{digits}}}'

    def cell(self, cell: Cell) -> str:
        return f'["{cell[0]}",{self._words[brief(cell[1])]}]'

    def literal(self, literal: str) -> str:
        return self.cell(test_decoding.read_cell(literal))


class ContentsInput:
    def __init__(self, trace: Trace) -> None:
        self.history = history = trace.evidence.history or _printed_history(trace.records)
        self.compared: list[Compared] = []  # A flaw's index is a place in this.
        self.rows: defaultdict[int, list[RowChange]] = defaultdict(list)  # by LSN, as the next two
        self.truncates = {each.lsn: each for each in history.truncates}
        self.messages = {each.lsn: each for each in history.messages}
        for row in history.rows:
            self.rows[row.lsn].append(row)
        self._trace = trace
        self._followed = {each.relation for each in trace.facts.changes}  # no partitioned table
        self._words: defaultdict[str, int] = defaultdict(itertools.count(1).__next__)
        self._values = values = _Values(history, self._words)
        self._datum_text = _Encodings(values.datum).__getitem__
        self._cell_text = _Encodings(values.cell).__getitem__
        self._literal_text = _Encodings(values.literal).__getitem__
        self._groups: defaultdict[_About, _Group] = defaultdict(list)
        self._usual_groups: dict[tuple[int, ...], _Group] = {}
        self._items: list[dict[str, Any]] = []
        self._left_out: Counter[str] = Counter()
        self._rename_lsns = [rename.lsn for rename in history.renames]

    def job(self, plans: Iterable[PassPlan], tables: Tables) -> dict[str, Any]:
        has_rows = self._trace.evidence.history is not None
        if not has_rows:
            self._trace.note(_NO_ROWS)
        for plan in plans:
            skipped = _CARRYING_NOTHING if has_rows else {*_CARRYING_NOTHING, "change"}
            out = [sent for sent in plan.out if sent.callback not in skipped]
            for index, group in itertools.groupby(out, self._record_of):
                if index is not None:
                    record, rows = self._trace.records[index], list(group)
                    if len(rows) > 1 or not self._adds_usual(plan, record, rows[0]):
                        self._add(plan, record, rows)
        for note, count in self._left_out.items():
            self._trace.note(note.format(count))
        lines = tables.add_encoded(line for group in self._groups.values() for _, line in group)
        items = tables.add([*self._group_items(), *self._items])
        return {"check": "contents", "first": True, "items": items, "rows": lines}

    def _adds_usual(self, plan: PassPlan, record: Record, sent: Sent) -> bool:
        """What `_add` does, but faster, for a capture's change that is its record's only one."""
        shown, written = sent.layout or sent.contents, self.rows.get(record.lsn, ())
        if not (shown and len(written) == 1 and sent.callback == "change" and plan.source.call):
            return False
        if self._rename_lsns or record.xid in self._trace.transactions.aborted:
            return False
        if isinstance(shown, Layout):
            cells = list(map(self._literal_text, sent.literals)).__getitem__
            old, new = map(cells, shown.old), map(cells, shown.new)
        elif shown.before:
            return False
        else:
            old, new = map(self._cell_text, shown.old), map(self._cell_text, shown.new)
        self.compared.append(at := tuple.__new__(Compared, (plan, sent, record)))
        table = written[0].table
        key = id(plan), table, id(shown.relation), id(shown.old_columns), sent.action == "delete"
        if (group := self._usual_groups.get(key)) is None:
            about = self._about(at, table, shown.relation, shown.old_columns)
            group = self._usual_groups[key] = self._groups[about]
        group.append(self._line(sent.action, shown.marker, old, new, written))
        return True

    def _record_of(self, sent: Sent) -> int | None:
        if sent.callback == "begin":  # That of a prepared transaction has a GID.
            return self._trace.lsns.index_at(sent.record_lsn) if sent.record_lsn else None
        return self._trace.record_of(sent)

    def _add(self, plan: PassPlan, record: Record, rows: list[Sent]) -> None:
        """The rows have one record. If they are not of its kind, the other checks say so."""
        transactions = self._trace.transactions
        is_undone = record.xid in transactions.aborted
        is_undone = is_undone and transactions.top(record.xid) in transactions.editors
        shown = [
            (sent, contents)
            for sent in rows
            if (contents := sent.contents or test_decoding.read_contents(sent))
        ]
        if not self._trace.evidence.manifest and not all(itertools.starmap(_is_as_sent, shown)):
            self._left_out[_NOT_AS_SENT] += len(shown)
            return
        changes = [pair for pair in shown if pair[0].callback == "change"]
        written = self.rows.get(record.lsn, [])
        if changes and (is_undone or not written):
            self._left_out[_UNDONE if is_undone else _UNWRITTEN] += len(changes)
        elif changes:
            unsent = max(len(written) - len(changes), 0)
            for n, (sent, contents) in enumerate(changes):
                candidates = written[n : n + unsent + 1] or written
                self._row(Compared(plan, sent, record), contents, candidates)
        for sent, contents in shown if len(changes) < len(shown) else ():
            if sent.callback == "change":
                continue
            at, item = Compared(plan, sent, record), None
            if contents.gid is not None and record.xid in transactions.prepares:
                gid = self._trace.records[transactions.prepares[record.xid]].gid
                item = {"kind": "gid", "due": self._words[gid], "shown": self._words[contents.gid]}
            elif sent.callback == "truncate" and is_undone:
                self._left_out[_UNDONE] += 1
            elif sent.callback == "truncate" and record.lsn in self.truncates:
                item = self._truncation(at, contents)
            elif sent.callback.endswith("message") and record.lsn in self.messages:
                item = self._message(record, contents)
            elif sent.callback.endswith(("truncate", "message")):
                self._left_out[_UNWRITTEN] += 1
            if item:
                self.compared.append(at)
                self._items.append(item | {"index": len(self.compared)})

    def _row(self, at: Compared, contents: Contents, changes: Sequence[RowChange]) -> None:
        self.compared.append(at)
        change = changes[0]
        about = self._about(at, change.table, contents.relation, contents.old_columns)
        old, new = map(self._cell_text, contents.old), map(self._cell_text, contents.new)
        self._groups[about].append(self._line(at.sent.action, contents.marker, old, new, changes))
        if not contents.before:
            return
        relations = [s for s in contents.before if s.contents and s.contents.relation]
        own = self.history.tables[change.table]
        if len(relations) > 1 and self.target(change.table, about.shown) is not own:
            self._partition(at._replace(sent=relations[-1]), about)

    def _line(
        self,
        action: str,
        marker: str,
        old: Iterable[str],
        new: Iterable[str],
        changes: Sequence[RowChange],
    ) -> tuple[int, str]:
        """For the row that was compared last."""
        index, written = len(self.compared), ",".join(map(self._change, changes))
        if (unknown := self._values.unknown) and not unknown.isdisjoint(
            changes[0].old + changes[0].new
        ):
            self._left_out[_UNPRINTED] += 1
        return index, (
            f'{{"index":{index},"action":"{action}","marker":"{marker}",'
            f'"old":[{",".join(old)}],"new":[{",".join(new)}],"changes":[{written}]}}'
        )

    def _partition(self, at: Compared, about: _About) -> None:
        """Its own Relation message follows that of the ancestor that its rows go as."""
        assert at.sent.contents
        self.compared.append(at)
        value = self._about_value(about._replace(shown=at.sent.contents.relation, whole=False))
        self._items.append(value | {"kind": "relation", "index": len(self.compared)})

    def _truncation(self, at: Compared, contents: Contents) -> dict[str, Any]:
        due = self.truncates[at.record.lsn]
        places = {self.history.tables[place].oid: place for place in due.tables}
        truncated = list(map(_number, at.record.relations))
        if at.plan.source.plugin == "pgoutput":
            oids, relations = (
                list(map(_number, contents.truncated_oids)),
                self._trace.facts.relations,
            )
            certain = at.plan.plugin["certain"]["truncate"]
            required = {oid for oid in places if relations.get(oid) in certain}
        else:  # It names them all, and has no OIDs.
            oids, required = [*truncated, 0][: len(contents.truncated)], set(truncated)
        tables = [
            self._about_value(self._about(at, places[oid], shown, ()))
            for oid, shown in zip(oids, contents.truncated, strict=False)
            if oid in places
        ]
        return {
            "kind": "truncate",
            "due": truncated,
            "shown": oids,
            "required": required,
            "options": due.options,
            "shownOptions": contents.options,
            "tables": tables,
        }

    def _message(self, record: Record, contents: Contents) -> dict[str, Any]:
        due, words, (notation, text) = self.messages[record.lsn], self._words, contents.content
        return {
            "kind": "message",
            "due": {
                "prefix": words[due.prefix],
                "size": due.size,
                "content": self._datum(due.content),
            },
            "shown": {
                "prefix": words[contents.prefix],
                "size": _number(contents.size),
                "content": [notation, words[brief(text)]],
            },
        }

    def _about(
        self, at: Compared, table: int, shown: Description | None, old: tuple[ShownColumn, ...]
    ) -> _About:
        source, renames = at.plan.source, self._renames(at.record)
        if source.plugin != "pgoutput":
            has_new_row = at.sent.action in ("insert", "update")
            return _About("test_decoding", table, shown, old, has_new_row, renames)
        oid = self.history.tables[table].oid
        is_reshaped = self._trace.facts.relations.get(oid) in at.plan.plugin["reshaped"]
        whole = bool(at.plan.view.publications) and oid in self._followed and not is_reshaped
        is_binary = source.is_on("binary")
        if not source.call and at.sent.contents:
            is_binary = any(
                cell[0] == "binary" for cell in at.sent.contents.old + at.sent.contents.new
            )
        return _About("binary" if is_binary else "text", table, shown, (), whole, renames)

    def _renames(self, record: Record) -> tuple[Rename, ...]:
        """Those that committed after the record, and before its transaction did."""
        if not self._rename_lsns:
            return ()
        transactions = self._trace.transactions
        commit = transactions.commits.get(transactions.top(record.xid))
        end = self._trace.lsns.wal_end if commit is None else self._trace.records[commit].lsn - 1
        first, last = (bisect_right(self._rename_lsns, lsn) for lsn in (record.lsn, end))
        return tuple(self.history.renames[first:last])

    def _group_items(self) -> Iterator[dict[str, Any]]:
        last = 0
        for about, rows in self._groups.items():
            first, last = last + 1, last + len(rows)
            place = {"kind": "rows", "index": rows[0][0], "from": first, "to": last}
            yield self._about_value(about) | place

    def _about_value(self, about: _About) -> dict[str, Any]:
        words, hides = (
            self._words,
            self._trace.evidence.release.may_have("virtual-columns-unprinted"),
        )
        return {
            "format": about.format,
            "table": self._table(self.history.tables[about.table]),
            "target": self._table(self.target(about.table, about.shown)),
            "shown": [self._description(about.shown)] if about.shown else [],
            "oldColumns": list(map(self._shown_column, about.old_columns)),
            "whole": about.whole,
            "printed": {"no", "stored", *([] if True in hides else ["virtual"])},
            "renames": [{"old": words[old], "new": words[new]} for _, old, new in about.renames],
        }

    def target(self, table: int, shown: Description | None) -> Relation:
        """The ancestor that is described, or else the table itself."""
        own = self.history.tables[table]
        ancestors = (self.history.tables[place] for place in own.ancestors)
        return next((each for each in ancestors if shown and each.oid == shown.oid), own)

    def _table(self, table: Relation) -> dict[str, Any]:
        columns = [
            column._asdict()
            | {
                "name": self._words[column.name],
                "missing": self._datum(column.missing),
                "printed": self._type_name(column.printed),
                "base": self._type_name(column.base),
            }
            for column in table.columns
        ]
        indexes = [index._asdict() for index in table.indexes]
        return self._heading(table) | {"indexes": indexes, "columns": columns}

    def _description(self, shown: Description) -> dict[str, Any]:
        types = [{"oid": _number(oid), "name": self._type_name(name)} for oid, name in shown.types]
        columns = list(map(self._shown_column, shown.columns))
        return self._heading(shown) | {"types": types, "columns": columns}

    def _heading(self, table: Relation | Description) -> dict[str, Any]:
        names = {"schema": self._words[table.schema], "name": self._words[table.name]}
        return names | {"oid": _number(table.oid), "identity": table.identity}

    def _shown_column(self, column: ShownColumn) -> dict[str, Any]:
        return column._asdict() | {
            "name": self._words[column.name],
            "type": _number(column.type),
            "typmod": _number(column.typmod),
            "printed": self._type_name(column.printed),
        }

    def _type_name(self, name: TypeName) -> dict[str, Any]:
        schema = self._words[name.schema] if name.schema else 0
        return {"schema": schema, "name": self._words[name.name], "is_array": name.is_array}

    def _datum(self, place: int) -> Any:
        return json.loads(self._datum_text(place))

    def _change(self, change: RowChange) -> str:
        _, action, _, old, new = change
        older, newer = ",".join(map(self._datum_text, old)), ",".join(map(self._datum_text, new))
        return f'{{"action":"{action}","old":[{older}],"new":[{newer}]}}'


def _printed_history(records: Iterable[Record]) -> History:
    """As much as pg_waldump tells."""
    history = History()
    for record in records:
        if record.kind == "truncate":
            history.truncates.append(Truncation(record.lsn, (), read_truncate_options(record)))
        elif record.kind == "message" and (message := read_message(record)):
            history.add_message(record.lsn, *message)
    return history


def _is_as_sent(sent: Sent, contents: Contents) -> bool:
    """test_decoding leaves a message unquoted, so saving it may change it. Its size then tells."""
    notation, text = contents.content
    if notation == "text" and (len(text.encode()) != contents.size or text.endswith("\r")):
        return False
    words = f"{contents.prefix}{contents.gid}" if sent.contents else sent.data
    return sent.is_verbatim and contents.options >= 0 and "\ufffd" not in words


def _number(value: int) -> int:
    return max(min(value, _LARGEST), -_LARGEST)
