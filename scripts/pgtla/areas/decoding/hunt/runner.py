"""Running schedules, one after another, and judging what their readers get."""

import re
from collections import Counter
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any

import psycopg

from pgtla.areas.decoding.hunt import call_events, slot_sql
from pgtla.areas.decoding.hunt.call_output import Output, StepPositions, read_output
from pgtla.areas.decoding.hunt.faults import fault, judge, judge_snapshot
from pgtla.areas.decoding.hunt.message_checks import audited
from pgtla.areas.decoding.hunt.schedules import CALLS, SNAPSHOT_FORMS, STOPS, Reader, Schedule
from pgtla.areas.decoding.hunt.servers import SETTINGS, WALSENDER, Server, Wrapping, upgraded_server
from pgtla.areas.decoding.hunt.slot_creation import Creation
from pgtla.areas.decoding.hunt.sql_script import FLUSH, OTHER, Command, Script
from pgtla.errors import NoVerdictError
from pgtla.hunt.interface import Fault
from pgtla.postgres import power_loss
from pgtla.postgres.clusters import Sandbox

_VACUUM_EVERY = 40
# If a page is pruned after ROLLBACK TO, later DDL can reuse a catalog row's TID, which stock
# PostgreSQL decodes wrongly. Whether it is must not depend on what earlier schedules left there.
# So their dead line pointers must go too, if the schedule's own VACUUM would free them.
_TIDY = "VACUUM (TRUNCATE off, INDEX_CLEANUP {}) pg_class, pg_attribute, pg_publication_rel"


class Runner:
    def __init__(self, box: Sandbox) -> None:
        call_events.warm_up()
        self._box = box
        self._primary = Server(box.initdb("primary", SETTINGS))
        self._messages_at_start = self._primary.gives_messages_at_start()
        self._runs: Counter[Server] = Counter()

    @cached_property
    def _stopping(self) -> Server:
        """Stops have a server of their own. The other keeps its sessions, and syncs nothing."""
        cluster = self._box.initdb("stopping", SETTINGS)
        return Server(cluster, is_armed=power_loss.arm_if_possible(cluster))

    @cached_property
    def _wrapping(self) -> Wrapping:
        return Wrapping(self._box.initdb("wrapping", SETTINGS))

    def __call__(self, schedule: Schedule) -> list[Fault]:
        if schedule.has("wrap_xids"):
            with self._wrapping.server() as server:
                return self._run(server, schedule)
        if schedule.has("upgrade"):
            with upgraded_server(self._box) as server:
                return self._run(server, schedule)
        server = self._stopping if schedule.has(*STOPS) else self._primary
        if schedule.has("restart") and self._runs[server]:
            # Sessions that outlive their slots can leak the slots' statistics, and a clean
            # shutdown asserts that none have. A crash throws away what earlier schedules left.
            server.execute(OTHER, "CHECKPOINT")
            server.restart(crashes=True)
        server.postpone_running_xacts()  # Else its timing would change what the decoder does.
        self._runs[server] += 1
        if self._runs[server] % _VACUUM_EVERY == 0:
            server.execute(OTHER, "VACUUM")
        with server.losing_power() if schedule.has("crash") else nullcontext():
            return self._run(server, schedule)

    def _run(self, server: Server, schedule: Schedule) -> list[Fault]:
        return _Run(server, schedule, StepPositions(self._messages_at_start)).faults()


class _Run:
    def __init__(self, server: Server, schedule: Schedule, positions: StepPositions) -> None:
        schedule = schedule.on_release(server.major)
        self._server, self._script, self._readers = server, Script(schedule), schedule.slots
        self._positions = positions
        self._prepared: dict[str, set[int]] = {slot: set() for slot in self._readers}
        self._last_read: dict[str, tuple[list[Any], Output]] = {}  # by plugin
        self._faults: dict[str, Fault] = {}
        self._snapshot_fault: Fault | None = None
        self._creation: Creation | None = None
        self._is_ready = self._script.has_slot
        self._start = 0  # the last step before the slot was ready
        self._is_copied = False

    def faults(self) -> list[Fault]:
        """The first fault of the snapshot and of each reader, the plainest reader's first."""
        execute, script = self._server.execute, self._script
        execute(OTHER, "; ".join(script.setup.statements))
        if script.schedule.redoes_ddl:
            execute(OTHER, _TIDY.format("on" if script.schedule.has("vacuum_catalogs") else "off"))
        for sql in slot_sql.create_first(script.schedule):
            execute(OTHER, sql)
        for command in script.commands:
            self._take(command)
        if self._creation and script.schedule.has(*SNAPSHOT_FORMS):  # The snapshot is unread.
            self._server.disconnect(WALSENDER)
        execute(OTHER, "; ".join([slot_sql.DROP_ALL, *script.setup.teardown]))
        ordered = sorted(self._faults, key=lambda slot: self._readers[slot].order)
        return [*filter(None, [self._snapshot_fault]), *(self._faults[slot] for slot in ordered)]

    def _take(self, command: Command) -> None:
        move = command.step.move
        if command.needs_flush:
            self._server.execute(OTHER, FLUSH)
        if move.action == "create_slot":
            self._creation = Creation(self._server, move.form, self._readers["slot0"])
        elif move.action in CALLS:
            self._call(command)
        elif move.action in STOPS:
            self._restart(crashes=move.action == "crash")
        elif move.action == "read_snapshot":
            self._read_snapshot(command.step.tables)
        else:
            self._positions.note(command.number, self._server.insert_lsn(OTHER))
            for sql in filter(None, (command.before, command.sql, command.after)):
                self._server.execute(command.session, sql)
        may_go_on = move.action in ("create_slot", "commit", "rollback", *STOPS)
        if self._creation and may_go_on and not self._is_ready:
            self._is_ready, self._start = self._creation.finishes(), command.number

    def _restart(self, crashes: bool) -> None:
        """A server may wait for more transactions than the model does. It then starts anew."""
        self._server.restart(crashes)
        was_creating, self._creation = self._creation and not self._is_ready, None
        if was_creating:
            self._server.session(WALSENDER)
            self._creation = Creation(self._server, "-", self._readers["slot0"])

    def _read_snapshot(self, tables: frozenset[str]) -> None:
        if self._creation and self._is_ready:
            due = self._script.statements.rows_after(self._start, tables)
            self._snapshot_fault = judge_snapshot(due, self._creation.read_snapshot(tables))
            self._creation = None

    def _call(self, command: Command) -> None:
        if not self._is_ready:
            if command is self._script.commands[-1]:
                raise NoVerdictError("creating a slot blocks, though every transaction has ended")
            return
        if not self._is_copied:
            self._server.execute(OTHER, slot_sql.copies(self._script.schedule))
            self._is_copied = True
        if command.step.move.action == "failed_peek":
            self._fail(command)
            return
        for slot, reader in self._readers.items():
            if slot not in self._faults and (found := self._read(command, slot, reader)):
                self._faults[slot] = found

    def _fail(self, command: Command) -> None:
        """Only what it leaves behind is judged, by the calls that follow."""
        self._server.execute(OTHER, command.before)
        for slot, reader in self._readers.items():
            if reader.memory != "buffered":
                with suppress(psycopg.errors.ConfigurationLimitExceeded, psycopg.InternalError):
                    self._server.execute(
                        slot, slot_sql.failing_peek(slot, reader, self._script.schedule)
                    )
                self._server.disconnect(slot)

    def _read(self, command: Command, slot: str, reader: Reader) -> Fault | None:
        call, settings = command.step.move.action, slot_sql.memory_settings(reader)
        session = self._server.reading_session(name := "; ".join(settings), settings)
        changes = slot_sql.changes(call, slot, reader, self._script.schedule)
        try:
            if call == "advance":
                session.execute(slot_sql.advance(slot).encode())
                return None
            # Each call empties the session's caches, so every cast would cost catalog scans.
            query = audited(changes, reader) if reader.audits else f"SELECT * FROM {changes}"
            rows: list[Any] = session.execute(query.encode(), binary=True).fetchall()
        except (psycopg.Error, UnicodeDecodeError) as error:
            if session.broken:
                raise
            self._server.disconnect(name)  # An error can leave the plugin's state behind.
            message = str(error).splitlines()[0]
            gist = re.sub(r'"[^"]*"|\d[\w/]*', "...", message)
            return fault(reader, f"decoding fails ({gist})", "no error", f"ERROR: {message}")
        if self._server.leaks_callbacks and reader.plugin == "pgoutput":
            self._server.disconnect(name)
        return self._judge(command, slot, rows)

    def _judge(self, command: Command, slot: str, rows: list[Any]) -> Fault | None:
        reader, script, prepared = self._readers[slot], self._script, self._prepared[slot]
        try:
            output = self._output(reader, [row[:3] for row in rows] if reader.audits else rows)
        except ValueError:
            return fault(reader, "the output is malformed", "the plugin's protocol", "other bytes")
        found = judge(script, reader, command, output, self._start, prepared)
        prepared.update(txn.record for txn in output.transactions if txn.ending == "prepare")
        if found or not reader.audits:
            return found
        return next((_flawed(reader, data, flaw) for *_, data, flaw in rows if flaw), None)

    def _output(self, reader: Reader, rows: list[Any]) -> Output:
        """A plugin's readers often get the same rows."""
        if reader.plugin not in self._last_read or self._last_read[reader.plugin][0] != rows:
            output = read_output(rows, reader, self._script.schedule, self._positions)
            self._last_read[reader.plugin] = rows, output
        return self._last_read[reader.plugin][1]


def _flawed(reader: Reader, message: bytes, flaw: str) -> Fault:
    actual = f"{flaw}, in a message of type {chr(message[0])}"
    return fault(reader, f"a transaction comes with {flaw}", "no such message", actual)
