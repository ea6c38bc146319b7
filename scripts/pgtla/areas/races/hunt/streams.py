"""A client of the replication protocol, whose stream stays open between its operations."""

import re
import struct
import time
from collections.abc import Callable, Generator

import psycopg
from psycopg import pq

from pgtla.areas.races.formats import Stream
from pgtla.areas.races.hunt.sessions import Row, Session, StatementError
from pgtla.postgres.lsn import parse_lsn

_KEEPALIVE, _DATA_HEADER = struct.Struct("!cqq?"), struct.Struct("!cqqq")
_EPOCH_MICROSECONDS = 946_684_800 * 10**6  # The protocol counts from the year 2000.


class Follower:
    """Each generator yields for as long as it waits for the server."""

    def __init__(self, session: Session) -> None:
        self.session, self._link = session, session.link
        self._has_begun = self._is_flowing = False
        self._sent = self._heard_at = 0  # by the last keepalive
        self._messages: list[bytes] = []

    def taking(self, how: Stream, filled: Callable[[str], str]) -> Generator[None, None, list[Row]]:
        if how.start:
            yield from self._starting(filled(how.start))
        elif not self._has_begun:
            raise StatementError("the session has no stream")
        while how.until and self._is_flowing:
            yield from self._reporting(0)
            if self._sent >= parse_lsn(filled(how.until)):
                break
        if how.feedback and self._is_flowing:
            xid = int(filled(how.feedback))
            self._send(struct.pack("!cqIIII", b"h", 0, xid, 0, xid, 0))
        if how.confirm or how.feedback:
            for _ in range(2):  # The first keepalive may have come unasked.
                yield from self._reporting(parse_lsn(filled(how.confirm or "0/0")))
        if how.end or not self._is_flowing:
            yield from self._ending()
        messages, self._messages = self._messages, []
        return _rows(how.rows, messages) if how.rows else []

    def drain(self) -> None:
        """A walsender whose client does not read, or answer, keeps the server from stopping."""
        try:
            while self._is_flowing:
                size, message = self._link.get_copy_data(1)
                if size == 0:
                    self._link.consume_input()
                    size, message = self._link.get_copy_data(1)
                if size <= 0:
                    self._is_flowing = size == 0
                    return
                self._hear(bytes(message))
        except psycopg.OperationalError:
            self._is_flowing = False  # The next operation tells why.

    def _hear(self, message: bytes) -> None:
        if message.startswith(b"w"):
            self._messages.append(message[_DATA_HEADER.size :])
            return
        _, self._sent, self._heard_at, wants_reply = _KEEPALIVE.unpack(message)
        if wants_reply:
            self._send(_status(self._sent, 0, wants_reply=False))

    def _starting(self, command: str) -> Generator[None]:
        if self._has_begun:
            yield from self._ending()
        self._messages = []
        self._has_begun = self._is_flowing = yield from self.session.starting_stream(command)

    def _reporting(self, flushed: int) -> Generator[None]:
        """Ends with a keepalive that the server has sent after this report."""
        sent_at = time.time_ns() // 1000 - _EPOCH_MICROSECONDS
        self._send(_status(flushed, flushed, wants_reply=True))
        while self._is_flowing and self._heard_at < sent_at:
            yield
            self.drain()

    def _ending(self) -> Generator[None]:
        if self._is_flowing:
            self._link.put_copy_end()
        while self._is_flowing:
            yield
            self.drain()
        self._has_begun = False
        yield from self.session.answering()

    def _send(self, message: bytes) -> None:
        if self._is_flowing and self._link.status == pq.ConnStatus.OK:
            self._link.put_copy_data(message)
            self._link.flush()


def _status(written: int, flushed: int, wants_reply: bool) -> bytes:
    return struct.pack("!cqqqq?", b"r", written, flushed, 0, 0, wants_reply)


def _rows(pattern: re.Pattern[str], messages: list[bytes]) -> list[Row]:
    matches = (pattern.match(message.decode(errors="replace")) for message in messages)
    return [{name: int(n) for name, n in match.groupdict().items()} for match in matches if match]
