"""The files of one long decoding pass, as the evidence of one piece after another."""

import dataclasses
import itertools
import queue
import threading
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from pgtla.areas.decoding.formats.callbacks import Result, Sent
from pgtla.areas.decoding.formats.capture_files import Catalog
from pgtla.areas.decoding.formats.contents_pieces import ContentsPieces
from pgtla.areas.decoding.formats.receiver_files import binary_rows
from pgtla.areas.decoding.formats.saved_output import saved_rows
from pgtla.areas.decoding.formats.wal_records import Record
from pgtla.areas.decoding.validate.catalog_index import CatalogIndex
from pgtla.areas.decoding.validate.cutting import Cutter, Stretch
from pgtla.areas.decoding.validate.input_files import (
    Evidence,
    Piece,
    find_files,
    refuse_other_history,
    set_release,
    text_records,
)
from pgtla.areas.decoding.validate.long_logs import PAUSE_SECONDS, LongLog, require
from pgtla.areas.decoding.validate.long_transactions import Scout
from pgtla.areas.decoding.validate.numbering import MOST_XIDS, Xids
from pgtla.areas.decoding.validate.passes import Pass
from pgtla.areas.decoding.validate.row_classes import class_by_flags, may_be_in_doubt
from pgtla.areas.decoding.validate.trace import COMMITS
from pgtla.capture.manifest import read_json
from pgtla.errors import BadInputError
from pgtla.text_files import IN_PIECES, Access, bad_line
from pgtla.validate.interface import ValidateRequest

PIECE_RECORDS = 30_000
LONG_WAL_BYTES = 40 * 1024**2  # about the 200,000 records up to which other variants are tried
_GZIP_RATIO = 10
_FOLLOW_SECONDS = 1  # between the pieces of files that grow
_MOST_QUEUED = 10_000

T = TypeVar("T")


def long_run(request: ValidateRequest) -> "LongRun | None":
    """None if the files are to be read whole."""
    if request.following:
        return LongRun(request)
    if request.engine == "tlc" or _size(request.files) < LONG_WAL_BYTES:
        return None
    try:
        return LongRun(request)
    except BadInputError:  # If they are bad too, reading them whole says so.
        return None


class LongRun:
    def __init__(self, request: ValidateRequest) -> None:
        self._common = common = Evidence(request)
        self._stop = request.following.stop if request.following else None
        self._wait_for_first_bytes(request.files)
        self._found = found = find_files(common, IN_PIECES)
        manifest, outputs = common.manifest, found["output"] + found["binary"]
        require(not found["segment"], "pg_waldump's text, and no pg_wal folder")
        require(len(outputs) == 1 and found["log"], "the server's log, and one file of output")
        if self._stop:
            require(len(found["wal"]) == len(found["log"]) == 1, "one file of WAL, and one log")
        else:
            require(_size(found["wal"]) >= LONG_WAL_BYTES, "a long WAL")
        if manifest:
            has_one_call = [call.has_rows for call in manifest.calls] == [True]
            require(has_one_call and not (manifest.subscriber or manifest.standby), "one call")
        self.log = LongLog(found["log"], self._stop)
        require(manifest or Pass(self.log.reading).knows_options, "the pass's statement in the log")
        if self.log.has_other_passes:
            require(self._stop, "a log with one decoding pass")
            common.notes.append("the log's other decoding passes")
        try:
            self._contents = ContentsPieces(found["contents"][0]) if found["contents"] else None
        except ValueError:
            require(False, "contents.json as it was written")
        common.catalog = read_json(found["catalog"][0], Catalog) if found["catalog"] else None
        common.catalog_index = CatalogIndex(common.catalog)
        changes = common.catalog.changes if common.catalog else None
        call = manifest.calls[0] if manifest else None
        # A streamed block may end at a record that is not at hand.
        streams = Pass(self.log.reading, call).asks_for_streaming
        is_plain = partial(_is_plain, has_facts=changes is not None)
        scout = Scout(self._records(IN_PIECES), PIECE_RECORDS, is_plain)
        writers = {change.xid for change in changes or ()}
        self._cutter = Cutter(writers, None if streams or self._stop else scout)
        self._result: Result | None = None
        self._xids: Xids | None = None
        self._classes: dict[tuple[int, int], str] = {}
        if not self._stop:
            require(next(self._rows(IN_PIECES), None), "some output")

    def _wait_for_first_bytes(self, paths: Iterable[Path]) -> None:
        if self._stop:
            while not all(path.stat().st_size for path in paths) and not self._stop.is_set():
                self._stop.wait(PAUSE_SECONDS)
            time.sleep(PAUSE_SECONDS)  # The log may lag behind the output.

    def pieces(self) -> Iterator[Evidence]:
        """Without their history, which `add_history` reads."""
        cutter, cut_at = self._cutter, time.monotonic()
        records: Iterator[Record | None] = self._records(IN_PIECES)
        rows: Iterator[Sent | None] = self._rows(IN_PIECES)
        if self._stop:
            self.log.follow()
            growing = Access(is_limited=False, until=self._stop)
            records = _as_they_come(self._records(growing), self._stop)
            rows = _as_they_come(self._rows(growing), self._stop)
        for _ in self._read(records, rows):
            is_late = bool(self._stop) and time.monotonic() > cut_at + _FOLLOW_SECONDS
            if is_late or cutter.is_worth_trying(PIECE_RECORDS):
                if stretch := cutter.cut(is_thrifty=not is_late):
                    yield self._evidence(stretch, goes_on=True)
                if self._stop and self.log.has_ended:
                    self._stop.set()
                cut_at = time.monotonic()
        for record in itertools.islice(records, PIECE_RECORDS if self._stop else None):
            if record:
                cutter.add_record(record)
        if self._stop and not self.log.latest().error:
            if stretch := cutter.cut(is_thrifty=False):
                yield self._evidence(stretch, goes_on=True)
        elif (rest := cutter.rest()).records and self._result:
            yield self._evidence(rest, goes_on=False)

    def add_history(self, evidence: Evidence) -> None:
        if self._contents and (piece := evidence.piece):
            records = evidence.records
            evidence.history = self._contents.history(piece.span(records), piece.far_lsns)
            if not evidence.manifest:
                refuse_other_history(evidence.history, records, self._found["contents"][0])

    def _read(
        self, records: Iterator[Record | None], rows: Iterator[Sent | None]
    ) -> Iterator[None]:
        """Reads the WAL as far as the output. It pauses at each commit, and when nothing comes."""
        cutter = self._cutter
        for sent in rows:
            if sent and cutter.awaits_wal(sent):
                for record in records:
                    if record is None:
                        yield
                        continue
                    cutter.add_record(record)
                    if record.kind == "commit" and not cutter.awaits_wal(sent):
                        break
            if sent:
                cutter.add_row(sent)
            if sent is None or sent.callback in COMMITS:
                yield

    def _records(self, access: Access) -> Iterator[Record]:
        records = text_records(self._common, self._found["wal"], access)
        end = self._common.request.end_lsn
        return records if end is None else itertools.takewhile(lambda r: r.lsn < end, records)

    def _rows(self, access: Access) -> Iterator[Sent]:
        read = saved_rows if self._found["output"] else binary_rows
        [path], first = self._found["output"] + self._found["binary"], None
        for result, sent in read(path, access):
            self._result = first = first or result
            if result is not first:
                raise bad_line(path, sent.line, "a long pass's output must be alone in its file")
            yield sent

    def _evidence(self, stretch: Stretch, goes_on: bool) -> Evidence:
        common, cutter, records = self._common, self._cutter, stretch.records
        assert self._result
        is_first = self._xids is None
        self._xids = self._xids or Xids(records, more_follow=goes_on)
        if cutter.newest and not self._xids.is_within_limit(cutter.newest):
            cause = f"beyond the limit of {MOST_XIDS:,} transactions"
            raise bad_line(records[-1].path, records[-1].line, cause)
        last = records[stretch.near[-1]]
        log = self.log.stretch(is_first, (last.lsn, cutter.newest) if goes_on else None)
        if is_first:
            common.records, common.log = records, log
            set_release(common, None)
            common.records = []
        for record in () if common.catalog and common.catalog.changes is not None else records:
            if record.kind == "heap" and (name := class_by_flags(record)):
                self._classes.setdefault((record.database, record.file), name)
        evidence = dataclasses.replace(common, records=records, log=log)
        evidence.release, evidence.notes = common.release, list(common.notes)
        evidence.results = [dataclasses.replace(self._result, rows=stretch.rows)]
        evidence.piece = Piece(
            *(stretch.places, stretch.near, stretch.start, stretch.stop, self._xids, goes_on),
            *(stretch.later_rows, frozenset(cutter.committed), frozenset(cutter.aborted)),
            has_ended=cutter.ended_by_now(),
            classes=dict(self._classes),
            far_lsns=stretch.far_lsns,
        )
        return evidence


def _is_plain(record: Record, has_facts: bool) -> bool:
    """Whether it can be judged without the output that its transaction will have."""
    return record.kind != "prepare" and (has_facts or not may_be_in_doubt(record))


def _as_they_come(items: Iterator[T], stop: threading.Event) -> Iterator[T | None]:
    """With None whenever nothing has come for a while. A file may be cut off at the stop."""
    waiting: queue.Queue[T | Exception] = queue.Queue(_MOST_QUEUED)

    def read() -> None:
        try:
            for item in items:
                waiting.put(item)
            waiting.put(StopIteration())
        except Exception as error:
            is_cut_off = isinstance(error, BadInputError) and stop.is_set()
            waiting.put(StopIteration() if is_cut_off else error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = waiting.get(timeout=PAUSE_SECONDS)
        except queue.Empty:
            yield None
            continue
        if isinstance(item, StopIteration):
            return
        if isinstance(item, Exception):
            raise item
        yield item


def _size(paths: Iterable[Path]) -> int:
    return sum(p.stat().st_size * (_GZIP_RATIO if p.suffix == ".gz" else 1) for p in paths)
