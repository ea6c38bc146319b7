"""Where a long pass is cut: after a commit that it sent, and with each transaction whole."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from pgtla.areas.decoding.formats.callbacks import Sent
from pgtla.areas.decoding.formats.wal_records import Record
from pgtla.areas.decoding.validate.long_transactions import (
    LongTransaction,
    OpenXids,
    Scout,
    merged,
    precedes,
)
from pgtla.areas.decoding.validate.trace import COMMITS
from pgtla.postgres.waldump import MAX_RECORDS
from pgtla.text_files import bad_line

_NO_CUT = (
    f"beyond the limit of {MAX_RECORDS:,} WAL records or rows at once: a transaction stays open, "
    "or the output names no commit, for all that time"
)


class Stretch(NamedTuple):
    """See Piece."""

    records: list[Record]
    places: Sequence[int]
    near: range
    start: int
    stop: int
    rows: list[Sent]
    later_rows: list[Sent]
    far_lsns: list[int]  # of the earlier records of the long transactions that end in it


class _Span(NamedTuple):
    first: int
    last: int


class Cutter:
    """Holds the records and rows that no piece has had. Places count the records of the run.

    Of a long transaction it holds the records that the scout has found, and not all between them.
    """

    def __init__(self, writers: Collection[int], scout: Scout | None) -> None:
        self.committed: set[int] = set()  # those of the `writers` that have ended so
        self.aborted: set[int] = set()
        self._writers, self._scout = writers, scout
        self._records: list[Record] = []
        self._rows: list[Sent] = []
        self._earlier = self._start = self._tried_at = 0
        self._xids = OpenXids()
        self._long: dict[int, LongTransaction] = {}  # by one of its xids
        self._long_xids: set[int] = set()
        self._ended: list[_Span] = []  # in the order of their ends, as the next one
        # While a transaction is prepared, or part of it has been streamed, nothing is cut.
        self._uncut: list[_Span] = []
        self._uncut_since: dict[int, int] = {}
        self._commits: dict[int, int] = {}  # by xid
        self._cuts: list[tuple[int, int]] = []  # a commit, and the rows up to its own

    @property
    def waiting(self) -> int:
        """How many records have not been judged."""
        return self._xids.count - self._start

    @property
    def newest(self) -> int:
        return self._xids.newest

    def add_record(self, record: Record) -> None:
        self._records.append(record)
        place = self._xids.count
        if (ended := self._xids.add(record)) is not None:
            self._end(ended, place, record.kind == "commit")
            if record.kind == "commit":
                self._commits[record.xid] = place
        elif record.kind == "prepare":
            self._uncut_since.setdefault(record.xid, place)
        if len(self._records) > MAX_RECORDS:
            raise bad_line(record.path, record.line, _NO_CUT)

    def awaits_wal(self, sent: Sent) -> bool:
        """Whether this is the row of a commit whose record has not come yet."""
        if sent.callback not in COMMITS:
            return False
        latest = self._records[-1].lsn if self._records else 0
        if sent.record_lsn:
            return latest < sent.record_lsn
        is_ahead = sent.lsn is None or latest < sent.lsn
        if not is_ahead or (xid := sent.xid or 0) <= 0 or xid in self._commits:
            return False
        return not _has_ended(xid, self.newest, self._xids.began)

    def ended_by_now(self) -> Callable[[int], bool]:
        return partial(_has_ended, newest=self.newest, still_open=frozenset(self._xids.began))

    def add_row(self, sent: Sent) -> None:
        self._rows.append(sent)
        latest = self._cuts[-1][0] if self._cuts else self._start - 1
        if sent.callback == "stream_start":
            self._uncut_since.setdefault(sent.xid or 0, latest + 1)
        elif sent.callback in COMMITS and (place := self._commit_of(sent)) > latest:
            self._cuts.append((place, len(self._rows)))
        if len(self._rows) > MAX_RECORDS and self._records:
            raise bad_line(self._records[-1].path, self._records[-1].line, _NO_CUT)

    def is_worth_trying(self, size: int) -> bool:
        """After a try that failed, it waits for a quarter more, so that all tries are linear."""
        return self.waiting >= max(size, self._tried_at * 5 // 4)

    def cut(self, is_thrifty: bool) -> Stretch | None:
        """The longest piece there is. A thrifty cut lets go of a quarter of the records or more."""
        self._tried_at = self.waiting
        if stretch := self._cut(is_thrifty):
            return stretch
        return self._cut(is_thrifty) if self._finds_long() else None

    def _cut(self, is_thrifty: bool) -> Stretch | None:
        if not (found := self._latest_cut()):
            return None
        commit, rows = self._cuts[found - 1]
        kept = min([commit, *(span.first for span in self._ended if span.last > commit)])
        at_hand = len(self._records) + sum(len(each.records) for each in self._long.values())
        if is_thrifty and 4 * (kept - self._earlier) < at_hand:
            return None
        stretch = self._stretch(commit + 1, rows)
        self._records, self._rows = self._records[kept - self._earlier :], self._rows[rows:]
        self._earlier, self._start, self._tried_at = kept, commit + 1, 0
        self._ended = [span for span in self._ended if span.last > commit]
        self._uncut = [span for span in self._uncut if span.last > commit]
        self._commits = {xid: place for xid, place in self._commits.items() if place >= kept}
        self._cuts = [(place, count - rows) for place, count in self._cuts[found:]]
        for key in [key for key, each in self._long.items() if each.end <= commit]:
            self._long_xids.difference_update(self._long.pop(key).xids)
        return stretch

    def rest(self) -> Stretch:
        return self._stretch(self._xids.count, len(self._rows))

    def _stretch(self, stop: int, rows: int) -> Stretch:
        far = merged([each.records for each in self._long.values()])
        before = sorted(place for place in far if place < self._earlier)
        after = sorted(place for place in far if place >= self._xids.count)
        records = [*map(far.__getitem__, before), *self._records, *map(far.__getitem__, after)]
        places = [*before, *range(self._earlier, self._xids.count), *after]
        near, shift = range(len(before), len(records) - len(after)), len(before) - self._earlier
        ending = (each.records for each in self._long.values() if each.end < stop)
        lsns = [own[place].lsn for own in ending for place in own if place < self._earlier]
        own, later = self._rows[:rows], self._rows[rows:]
        return Stretch(records, places, near, self._start + shift, stop + shift, own, later, lsns)

    def _finds_long(self) -> bool:
        """Whether the scout has found some of the oldest open transactions."""
        if not (self._scout and self._cuts):
            return False
        count, began, known = self._xids.count, self._xids.began, len(self._long)
        latest = count - self._scout.length
        old = {xid for xid in began.keys() - self._long_xids if began[xid] <= latest}
        for each in self._scout.find(old, count) if old else ():
            if not old.isdisjoint(each.xids):
                self._long[min(each.xids)] = each
                self._long_xids.update(each.xids)
        return len(self._long) > known

    def _latest_cut(self) -> int:
        """Counted from 1. Each transaction that is open there has ended since, or is long."""

        def before(place: int) -> int:
            return bisect_left(self._cuts, (place,))

        began = (place for xid, place in self._xids.began.items() if xid not in self._long_xids)
        found = before(min(began, default=self._xids.count))
        for span in reversed(self._uncut):
            if found and span.first <= self._cuts[found - 1][0] < span.last:
                found = before(span.first)
        return found

    def _commit_of(self, sent: Sent) -> int:
        if not sent.record_lsn:
            return self._commits.get(sent.xid or 0, -1)
        index = bisect_left(self._records, sent.record_lsn, key=lambda record: record.lsn)
        is_commit = index < len(self._records) and self._records[index].kind == "commit"
        return self._earlier + index if is_commit else -1

    def _end(self, ended: Mapping[int, int], place: int, has_committed: bool) -> None:
        first = place
        for xid, began in ended.items():
            if began < first and xid not in self._long_xids:
                first = began
            if xid in self._uncut_since:
                self._uncut.append(_Span(self._uncut_since.pop(xid), place))
            if xid in self._writers and xid not in self.committed:
                (self.committed if has_committed else self.aborted).add(xid)
        self._ended.append(_Span(first, place))


def _has_ended(xid: int, newest: int, still_open: Collection[int]) -> bool:
    return newest != 0 and xid not in still_open and not precedes(newest, xid)
