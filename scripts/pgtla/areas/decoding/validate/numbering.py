"""Real LSNs and xids do not fit TLC's integers. These keep their order and adjacency."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from pgtla.areas.decoding.formats.wal_records import Record
from pgtla.errors import BadInputError

XID_MODULUS = 2**30  # stands for 2^32 if the xids wrap
NO_SUCH_XID = 2**29
_MARGIN = 2**27  # xids of the log may be this far from those of the WAL
MOST_XIDS = 2**28  # of a run that is read in pieces
_SPACING = 8  # The specs use lsn - 1 and lsn + 1.
_PAGE, _SEGMENT = 8192, 16 * 1024**2


class Lsns:
    def __init__(self, records: Sequence[Record], places: Sequence[int]) -> None:
        """`places` count the records of the run that come before each. Some may be left out."""
        self._records, self._places = records, places
        self._starts = [record.lsn for record in records]
        self.first, self.last = self._starts[0], self._starts[-1]
        # Of the record that starts at an LSN.
        self.index_at = dict(zip(self._starts, itertools.count())).get
        self.wal_end = self.real_end(len(records) - 1)

    def start(self, index: int) -> int:
        return _SPACING * (self._places[index] + 1)

    def end(self, index: int) -> int:
        """It is the next record's start, unless a page header lies between."""
        follows = self._has_next(index) and self._starts[index + 1] == self.real_end(index)
        return self.start(index) + _SPACING - (0 if follows else 2)

    def _has_next(self, index: int) -> bool:
        return index + 1 < len(self._places) and self._places[index + 1] == self._places[index] + 1

    def real_end(self, index: int) -> int:
        end, left = self._starts[index], self._records[index].length
        while left > (room := _PAGE - end % _PAGE) and left < _SEGMENT * 128:
            left -= room
            end += room + (24 if (end + room) % _SEGMENT else 40)
        end += left + -left % 8
        if not self._has_next(index):
            return end
        following = self._starts[index + 1]
        return end if end % _PAGE == 0 and following - end in (24, 40) else following

    def index_ending_at(self, lsn: int) -> int | None:
        index = (self.index_at(lsn) or self.index_from(lsn)) - 1
        return index if index >= 0 and self.real_end(index) == lsn else None

    def index_from(self, lsn: int) -> int:
        """Of the first record that starts there or later."""
        return bisect_left(self._starts, lsn)

    def number(self, lsn: int) -> int:
        """An LSN inside a record gets a number that nothing in the WAL has."""
        index = bisect_right(self._starts, lsn) - 1
        if index < 0:
            return self.start(0) - _SPACING // 2
        if self._starts[index] == lsn:
            return self.start(index)
        if self.real_end(index) == lsn:
            return self.end(index)
        return self.start(index) + _SPACING // 2

    def index_of(self, number: int) -> int:
        """Of the record that a number is in, or ends."""
        return max(bisect_left(self._places, number // _SPACING) - 1, 0)

    def is_at_hand(self, number: int) -> bool:
        return self.start(self.index_of(number + 1)) > number - _SPACING

    def real(self, number: int) -> int:
        count, offset = divmod(number + 1, _SPACING)
        if offset <= 2 and count <= self._places[-1] + 1:
            return self._starts[self.index_of(number + 1)] + offset - 1
        return self.real_end(self.index_of(number))


class Xids:
    def __init__(self, records: Sequence[Record], more_follow: bool = False) -> None:
        running = (record.number for record in records if record.kind == "running_xacts")
        xids = {record.xid for record in records}.union(running) - {0} or {3}
        low, high = min(xids), max(xids)
        self.wraps = high - low >= 2**31
        if self.wraps:
            low, high = min(x for x in xids if x >= 2**31), max(x for x in xids if x < 2**31)
        if (high - low) % 2**32 > _MARGIN:
            raise BadInputError(f"{records[0].path}: xids {low} and {high} are not of one run")
        self.wraps |= more_follow and low + MOST_XIDS + _MARGIN > 2**32
        self._low = low
        self._shift = max(low - _MARGIN, 2)

    def number(self, xid: int) -> int:
        if xid < 3:
            return 0 if xid == 0 else NO_SUCH_XID
        if not self.wraps:
            return xid - self._shift if 0 < xid - self._shift < NO_SUCH_XID else NO_SUCH_XID
        if xid < NO_SUCH_XID:
            return xid - 2
        return xid - 2**32 + XID_MODULUS if 0 < 2**32 - xid < NO_SUCH_XID else NO_SUCH_XID

    def real(self, number: int) -> int:
        if number == 0:
            return 0
        if not self.wraps:
            return number + self._shift
        return number + 2 if number < NO_SUCH_XID else number - XID_MODULUS + 2**32

    def is_within_limit(self, xid: int) -> bool:
        return self.age(xid) - self.age(self._low) < MOST_XIDS

    def age(self, xid: int) -> int:
        """Grows with the order in which xids were assigned."""
        return (xid - self._low + 2**31) % 2**32
