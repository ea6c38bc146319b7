"""Reading a call's rows, as messages and then as transactions.

This applies nothing and allows nothing. TraceCall.tla says which changes each ending delivers,
Deliveries.tla says what may come, and `faults` compares.

Each row's LSN tells which step of the schedule wrote it. So changes that read alike, such as those
that test_decoding streams, are told apart all the same.
"""

import bisect
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pgtla.areas.decoding.formats import test_decoding
from pgtla.areas.decoding.formats.callbacks import Contents, Sent, Shape
from pgtla.areas.decoding.formats.pgoutput import PgoutputReader, Values, shape_of, values_of
from pgtla.areas.decoding.hunt.call_events import CHANGES, Message, received
from pgtla.areas.decoding.hunt.changes import MESSAGE_PREFIX, REPLAYED_YEAR, Change, streamed_text
from pgtla.areas.decoding.hunt.schedules import SETTING_FORMS, Reader, Schedule

Row = tuple[int, int, Any]  # lsn, xid and data

_FRAMES = {
    *("commit", "prepare", "commit_prepared", "rollback_prepared", "nontransactional_message"),
    *("stream_start", "stream_commit", "stream_prepare", "stream_abort", "subxact_abort"),
}
_OPTIONS = ("", "cascade", "restart_seqs", "restart_seqs cascade")
_INSERT_HEAD, _XID_BYTES = 8, 4  # Its type, its relation, "N" and the number of columns.
_UNDESCRIBED = Shape("undescribed", ())


class Decoded(NamedTuple):
    step: int
    text: str


@dataclass
class Transaction:
    record: int  # the step that wrote its ending
    ending: str
    changes: list[Decoded]
    hides_changes: bool = field(default=False, compare=False)  # as test_decoding does if it streams


@dataclass
class Output:
    """TraceCall.tla describes the flaws."""

    transactions: list[Transaction]
    has_unended: bool = False
    has_stray_abort: bool = False
    has_late_abort: bool = False
    has_early_change: bool = False


class StepPositions:
    """Where in the WAL each step began."""

    def __init__(self, messages_at_start: bool) -> None:
        self._lsns, self._steps = [0], [0]
        self._at_start = {"change", "truncate", *["message"] * messages_at_start}

    def note(self, step: int, lsn: int) -> None:
        kept = bisect.bisect_right(self._lsns, lsn)  # A crash can take the end of the WAL back.
        self._lsns[kept:], self._steps[kept:] = [lsn], [step]

    def step_of(self, callback: str, lsn: int) -> int:
        """A callback comes with either the start or the end of its record."""
        inside = lsn if callback in self._at_start else max(lsn - 1, 0)
        return self._steps[bisect.bisect_right(self._lsns, inside) - 1]


def read_output(
    rows: Iterable[Row], reader: Reader, schedule: Schedule, positions: StepPositions
) -> Output:
    """Raises ValueError if a row is none of the plugin's."""
    if reader.plugin == "test_decoding":
        return gathered(_text(rows, schedule, positions), hides_streamed=True)
    return gathered(_binary(rows, positions))


def gathered(messages: Iterable[Message], hides_streamed: bool = False) -> Output:
    heard = [each for each in messages if each.text or each.callback in _FRAMES]
    ended, flaws = received(heard)
    output = Output([], **dict.fromkeys(flaws, True))
    for txn in ended:
        last, ending = txn[-1], txn[-1].callback.removeprefix("stream_")
        decoded = [Decoded(each.step, each.text) for each in txn if each.text]
        if decoded or ending != "commit":
            hides = hides_streamed and ending != last.callback
            output.transactions.append(Transaction(last.step, ending, decoded, hides))
    return output


def _text(rows: Iterable[Row], schedule: Schedule, positions: StepPositions) -> Iterator[Message]:
    streaming: set[int] = set()
    for lsn, xid, line in rows:
        callback = "change" if line.startswith("table ") else _callback(line)
        if callback == "stream_stop":
            continue
        number = positions.step_of(callback, lsn)
        step = schedule.steps[number - 1]
        is_flush = " prefix: " in line and f" prefix: {MESSAGE_PREFIX}," not in line
        if callback == "stream_abort" and xid not in streaming:
            yield Message("subxact_abort", number, None, writers=frozenset(-n for n in step.undoes))
        elif callback not in (*CHANGES, "nontransactional_message"):
            streaming = streaming | {xid} if callback == "stream_start" else streaming - {xid}
            is_replayed = f" (at {REPLAYED_YEAR}-" in line
            yield Message(callback, number, xid, "the COMMIT of a filtered origin" * is_replayed)
        elif not is_flush and step.move.form not in SETTING_FORMS:
            text = streamed_text(callback, number) if line.startswith("streaming ") else line
            yield Message(callback, number, xid, text, frozenset({-number}))


@functools.lru_cache(maxsize=256)
def _callback(line: str) -> str:
    if not test_decoding.read_row(sent := Sent(0, "", ""), line):
        raise ValueError(line)
    return sent.callback


def _binary(rows: Iterable[Row], positions: StepPositions) -> Iterator[Message]:
    pgoutput, inserts = PgoutputReader(), None
    for lsn, xid, data in rows:
        if inserts and (text := inserts.text_of(xid, data)):
            first = inserts.first
            yield Message(
                "change", positions.step_of("change", lsn), first.xid, text, first.writers
            )
            continue
        inserts = None
        contents = pgoutput.read(sent := Sent(0, "", "", lsn, xid), data)
        if not sent.callback or sent.callback == "stream_stop":
            continue
        top, writer = contents.top or sent.xid or 0, contents.subxid or sent.xid or 0
        message = Message(
            "subxact_abort" if sent.callback == "stream_abort" and writer != top else sent.callback,
            positions.step_of(sent.callback, lsn),
            top,
            _change_text(sent, contents),
            frozenset({writer}),
        )
        if sent.action == "insert" and sent.shape:
            head = data[: _INSERT_HEAD + _XID_BYTES * (contents.subxid is not None)]
            inserts = _Inserts(message, xid, head, sent.shape)
        yield message


class _Inserts(NamedTuple):
    """A run of Insert messages that differ only in their values. There may be thousands."""

    first: Message
    xid: int
    head: bytes
    shape: Shape

    def text_of(self, xid: int, data: bytes) -> str:
        """Empty if the message is not of this run."""
        if xid != self.xid or not data.startswith(self.head):
            return ""
        values, at = [], len(self.head)
        while data[at : at + 1] == b"t":
            start = at + 5
            at = start + int.from_bytes(data[start - 4 : start])
            values.append(data[start:at].decode(errors="replace"))
        is_whole = at == len(data) and len(values) == int.from_bytes(self.head[-2:])
        return _row_text("insert", self.shape, tuple(values), ()) if is_whole else ""


def _change_text(sent: Sent, contents: Contents) -> str:
    if sent.callback == "change":
        new, old = values_of(contents.new), values_of(contents.old)
        return _row_text(sent.action, sent.shape or _UNDESCRIBED, new, old)
    if sent.callback == "truncate":
        shapes = (shape_of(each) if each else _UNDESCRIBED for each in contents.truncated)
        tables = ", ".join(shape.name for shape in shapes)
        return Change(
            "TRUNCATE", tables.removeprefix("public."), option=_OPTIONS[contents.options & 3]
        ).text
    if contents.prefix == MESSAGE_PREFIX:
        return Change("MESSAGE" if sent.callback == "message" else "NOTICE", contents.text).text
    return ""


@functools.lru_cache(maxsize=2**14)  # Each reader gets the same rows, of which there are many.
def _row_text(action: str, shape: Shape, new: Values, old: Values) -> str:
    names = [name for name, _ in shape.columns or ()]
    after, before = (tuple(zip(names, values, strict=False)) for values in (new, old))
    return Change(action.upper(), shape.name.removeprefix("public."), after, before).text
