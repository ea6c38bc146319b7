"""Which transactions of a long pass are open, and the whole of those that stay so for long."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from pgtla.areas.decoding.formats.wal_records import Record
from pgtla.postgres.waldump import MAX_RECORDS

_FIRST_NORMAL_XID = 3
_WIDEST_GAP = 100_000  # of xids that have been assigned, and have written nothing yet
_NEVER = 2**62


class OpenXids:
    """Places count the records of the run."""

    def __init__(self) -> None:
        self.count = 0  # of the records so far
        self.began: dict[int, int] = {}  # by xid
        self.newest = 0  # of the xids, once a running-xacts record has told
        self._ended_early: set[int] = set()  # before that

    def add(self, record: Record) -> Mapping[int, int] | None:
        """The xids that the record ends or shows to have crashed, with where each began."""
        if record.xid and record.xid not in self.began:
            self._begin(record.xid)
        ended = None
        if record.kind in ("commit", "abort"):
            ended = {xid: self.began.pop(xid, self.count) for xid in (record.xid, *record.subxacts)}
            if not self.newest and record.kind == "commit":
                self._ended_early.add(record.xid)
        elif record.kind == "running_xacts":
            ended = self._note_running(record)
        self.count += 1
        return ended

    def _begin(self, xid: int) -> None:
        """Older xids have begun by now too. One may be the parent, which writes only later."""
        self.began[xid] = self.count
        if self.newest and precedes(self.newest, xid):
            for gap in range(1, min((xid - self.newest) % 2**32, _WIDEST_GAP)):
                if (older := (xid - gap) % 2**32) >= _FIRST_NORMAL_XID:
                    self.began.setdefault(older, self.count)
            self.newest = xid

    def _note_running(self, record: Record) -> dict[int, int]:
        """What is older than all that run has crashed, or had ended before the WAL starts."""
        crashed = [xid for xid in self.began if precedes(xid, record.oldest)]
        ended = {xid: self.began.pop(xid) for xid in crashed}
        if not self.newest:
            self.newest = record.number - 1
            for xid in (*self.began, *self._ended_early):
                self.newest = xid if precedes(self.newest, xid) else self.newest
            for xid in set(record.subxacts) - self._ended_early:
                self.began.setdefault(xid, self.count)
            self._ended_early.clear()
        return ended


class LongTransaction(NamedTuple):
    xids: Collection[int]  # with those of the subtransactions that end with it
    end: int  # a place
    records: Mapping[int, Record]  # by place


class Scout:
    """A second reader of the WAL. It goes ahead to the end of each transaction that is asked for.

    It keeps only those that are open, or last for `length` records and have only plain ones.
    """

    def __init__(
        self, records: Iterator[Record], length: int, is_plain: Callable[[Record], bool]
    ) -> None:
        self._records, self.length, self._is_plain = records, length, is_plain
        self._xids = OpenXids()
        self._written: dict[int, dict[int, Record]] = {}  # by open xid and place
        self._found: list[LongTransaction] = []
        self._held = 0  # the records in those two
        self._sender = 0  # The latest record is a message of this xid.

    def find(self, xids: Collection[int], place: int) -> list[LongTransaction]:
        """Those that have not ended before the place, among them any of these open xids."""
        for xid in xids:
            while self._xids.count < place or (
                xid in self._xids.began and self._held < MAX_RECORDS
            ):
                if not (record := next(self._records, None)):
                    while self._xids.began:
                        self._end([self._xids.began.popitem()[0]], _NEVER, is_long=True)
                    break
                self._add(record, place)
        self._held -= sum(len(each.records) for each in self._found if each.end < place)
        self._found = [each for each in self._found if each.end >= place]
        return self._found

    def _add(self, record: Record, wanted_from: int) -> None:
        place = self._xids.count
        if self._sender:  # A message is known by where the next record starts.
            blank = Record(record.path, record.line, record.lsn, record.length, 0, "")
            self._hold(self._sender, place, blank)
        if record.xid:
            self._hold(record.xid, place, record)
        self._sender = record.xid if record.kind == "message" else 0
        if ended := self._xids.add(record):
            is_long = place >= max(min(ended.values()) + self.length, wanted_from)
            self._end(ended.keys(), place, is_long and record.kind != "running_xacts")

    def _hold(self, xid: int, place: int, record: Record) -> None:
        own = self._written.setdefault(xid, {})
        self._held += place not in own
        own[place] = record

    def _end(self, xids: Collection[int], place: int, is_long: bool) -> None:
        parts = [self._written.pop(xid, {}) for xid in xids]
        self._held -= sum(map(len, parts))
        if is_long and all(all(map(self._is_plain, part.values())) for part in parts):
            self._found.append(LongTransaction(xids, place, merged(parts)))
            self._held += len(self._found[-1].records)


def merged(parts: Collection[Mapping[int, Record]]) -> dict[int, Record]:
    """A record counts for more than the blank that stands for it in another part."""
    every = [pair for part in parts for pair in part.items()]
    return dict(every) | {place: record for place, record in every if record.xid}


def precedes(xid: int, other: int) -> bool:
    return (xid - other) % 2**32 >= 2**31
