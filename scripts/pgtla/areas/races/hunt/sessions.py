"""A connection that never blocks, since any statement may wait for a process that is held."""

import struct
from collections.abc import Generator

import psycopg
from psycopg import pq
from psycopg.adapt import Transformer

from pgtla.areas.races.formats import Datum
from pgtla.postgres.clusters import SUPERUSER, Cluster

Row = dict[str, Datum]
_PLAIN_TYPES = {
    oid
    for name in ("bool", "int2", "int4", "int8")
    for oid in [psycopg.postgres.types[name].oid, psycopg.postgres.types[name].array_oid]
}


class StatementError(Exception):
    """The server has refused a statement, or ended the session."""

    def __init__(self, message: str, sqlstate: str = "") -> None:
        super().__init__(message)
        self.sqlstate = sqlstate


class Session:
    """Each generator yields for as long as it waits for the server."""

    def __init__(
        self,
        cluster: Cluster,
        replication: bool = False,
        database: str = "postgres",
        user: str = SUPERUSER,
    ) -> None:
        target = cluster.conninfo(database, user) + " replication=database" * replication
        self.link = pq.PGconn.connect_start(target.encode())
        self.has_streamed = False  # A stream does not end by itself.

    @property
    def pid(self) -> int:
        return self.link.backend_pid

    @property
    def is_open(self) -> bool:
        return self.link.status != pq.ConnStatus.BAD

    @property
    def is_usable(self) -> bool:
        return self.is_open and self.link.transaction_status != pq.TransactionStatus.INERROR

    def connecting(self) -> Generator[None]:
        while self.link.connect_poll() != pq.PollingStatus.OK:
            if not self.is_open:
                raise psycopg.OperationalError(self.link.get_error_message())
            yield

    def running(self, sql: str) -> Generator[None, None, list[Row] | None]:
        """The last rows, if any statement gives rows. A crash is a psycopg.OperationalError."""
        self.link.send_query(sql.encode())
        return (yield from self.answering())

    def starting_stream(self, command: str) -> Generator[None, None, bool]:
        """Whether the stream has begun. It is then for the caller to read."""
        self.link.send_query(command.encode())
        result = yield from self._result()
        if result and result.status == pq.ExecStatus.COPY_BOTH:
            return True
        is_refused = result and result.status == pq.ExecStatus.FATAL_ERROR
        yield from self.answering(_refusal(result) if result and is_refused else None)
        return False

    def answering(
        self, error: StatementError | None = None
    ) -> Generator[None, None, list[Row] | None]:
        """Reads the rest of the answer to what was sent."""
        rows = None
        try:
            while result := (yield from self._result()):
                if result.status == pq.ExecStatus.TUPLES_OK:
                    rows = _rows(result)
                elif result.status == pq.ExecStatus.FATAL_ERROR:
                    error = error or _refusal(result)
                elif result.status in (pq.ExecStatus.COPY_BOTH, pq.ExecStatus.COPY_OUT):
                    yield from self._streaming()
                elif result.status not in (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.EMPTY_QUERY):
                    raise psycopg.NotSupportedError("an operation cannot copy from its client")
        except psycopg.OperationalError:
            if not error:
                raise
        if error:
            raise error
        return rows

    def replying(self, position: int) -> Generator[None]:
        """To a walsender that is streaming: confirms the position, or with 0 ends the stream."""
        yield from self._result()  # It says that the stream has begun, as often as it is asked for.
        if position:
            self.link.put_copy_data(struct.pack("!cqqqq?", b"r", *[position] * 3, 0, False))
        else:
            self.link.put_copy_end()
        self.link.flush()

    def _streaming(self) -> Generator[None]:
        """Nobody looks at what is sent."""
        self.has_streamed = True
        while (size := self.link.get_copy_data(1)[0]) >= 0:
            if not size:
                yield
                self.link.consume_input()

    def _result(self) -> Generator[None, None, pq.abc.PGresult | None]:
        while self.link.is_busy():
            yield
            self.link.consume_input()
        return self.link.get_result()


def _refusal(result: pq.abc.PGresult) -> StatementError:
    if result.error_field(pq.DiagnosticField.SEVERITY_NONLOCALIZED) not in (b"ERROR", b"FATAL"):
        raise psycopg.OperationalError(result.get_error_message())
    fields = map(
        result.error_field, (pq.DiagnosticField.MESSAGE_PRIMARY, pq.DiagnosticField.SQLSTATE)
    )
    return StatementError(*((field or b"").decode(errors="replace") for field in fields))


def _rows(result: pq.abc.PGresult) -> list[Row]:
    columns = range(result.nfields)
    return [
        {(result.fname(n) or b"").decode(): _datum(result, row, n) for n in columns}
        for row in range(result.ntuples)
    ]


def _datum(result: pq.abc.PGresult, row: int, column: int) -> Datum:
    text, kind = result.get_value(row, column), result.ftype(column)
    if text is None or kind not in _PLAIN_TYPES:
        return (text or b"").decode(errors="replace")
    loaded: Datum = Transformer().get_loader(kind, pq.Format.TEXT).load(text)
    return loaded
