"""A faulty run as a TAP test, which fails on a server that does just the same."""

import errno
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from pgtla.areas.races.formats import END, PARAMETER, Datum, HoldPoint, Scenario, Step, as_text
from pgtla.areas.races.hunt.clients import Event
from pgtla.areas.races.hunt.run import Run
from pgtla.areas.races.hunt.servers import settings_of
from pgtla.hunt.interface import Fault
from pgtla.postgres import holds, tap_tests
from pgtla.postgres.standbys import flush_query
from pgtla.postgres.tap_tests import quoted

_HEAD = (
    "On a server that pgtla ran, {kind}: expected {expected}, got {actual}. This test takes the "
    "same steps. It fails if they all go the same way, and passes as soon as one of them has to "
    "wait, is refused or gives other rows."
)
_WRITTEN = (None, "crash", "restart", "catch-up", "promote")
_LSN = re.compile(r"\b[0-9A-F]+/[0-9A-F]+\b")


def tap_test(run: Run, fault: Fault, major: int) -> str:
    """Empty if it takes a step that Perl cannot, or compares what differs from run to run."""
    if run.is_disturbed:
        return ""
    schedule, events = run.schedule, _without_needless_holds(run)
    points = [run.points[each.text] for each in events if each.kind == "aim" and each.text != END]
    injects = bool(points) and all(map(_is_injection, points))
    lines = list(_Script(run, major, injects).lines(events))
    if (
        any(schedule.operations[step.op].do not in _WRITTEN for step in schedule.steps)
        or any(each.kind == "down" for each in events)
        or any(_LSN.search(line) for line in lines if line.startswith("expect_answer"))
    ):
        return ""
    head = _HEAD.format(kind=fault.kind, expected=fault.expected, actual=fault.actual)
    parts = ["sessions", *["injection_points" if injects else "breakpoints"] * bool(points)]
    texts = [(Path(__file__).parent / f"perl/{part}.pl").read_text("utf-8") for part in parts]
    lines.append(f"conclude(0, {quoted(fault.kind)});\n")
    if points and not injects:
        lines += ["__DATA__", holds.SOURCE.read_text("utf-8")]
    return "\n".join([textwrap.indent(textwrap.fill(head, 76), "# "), *texts, *lines])


def _is_injection(point: HoldPoint) -> bool:
    return bool(point.injection) and not point.within and point.nth == 1


def _without_needless_holds(run: Run) -> list[Event]:
    """A hold at which nobody passes can go, unless the next point is found from there."""
    kept: list[Event] = []
    for event in run.events:
        own = 0  # how many of the last events are the same process's
        while own < len(kept) and kept[-1 - own].step.who == event.step.who:
            own += 1
        aims = [i for i in range(len(kept) - own, len(kept)) if kept[i].kind == "aim"]
        is_placed = event.kind == "aim" and (
            event.text == END or _is_injection(run.points[event.text])
        )
        if is_placed and aims and kept[-1].kind == "held" and not run.points[kept[-1].text].fails:
            kept.pop()
            kept[aims[-1]] = event
        else:
            kept.append(event)
    return kept


class _Script:
    def __init__(self, run: Run, major: int, injects: bool) -> None:
        self._schedule: Scenario = run.schedule
        self._points, self._major, self._injects = run.points, major, injects
        self._aimed: set[str] = set()

    def lines(self, events: Sequence[Event]) -> Iterator[str]:
        schedule = self._schedule
        settings = settings_of(schedule)
        if self._injects:
            preloaded = settings.get("shared_preload_libraries", "")
            settings["shared_preload_libraries"] = f"injection_points,{preloaded}".rstrip(",")
        yield tap_tests.primary("primary", {n: _setting(v) for n, v in settings.items()})
        if schedule.has_standby:
            yield tap_tests.standby("standby", of="primary")
            for name, value in schedule.standby_settings.items():
                line = quoted(f"{name} = {_setting(value)}")
                yield f"$standby->append_conf('postgresql.conf', {line});"
            yield from ["$standby->restart;"] * bool(schedule.standby_settings)
        for sql in ["CREATE EXTENSION injection_points"] * self._injects + schedule.setup:
            yield f"$primary->safe_psql('postgres', {quoted(sql)});"
        yield from [_CATCH_UP] * schedule.has_standby
        for server in ["primary", *["standby"] * schedule.has_standby]:
            yield from self._connections(server)
        yield ""
        for event in events:
            yield from self._lines_of(event)

    def _connections(self, server: str) -> Iterator[str]:
        schedule = self._schedule
        steps = [step for step in schedule.steps if schedule.process(step.who).server == server]
        for step in {self._holder(each): each for each in steps}.values():
            if title := schedule.operations[step.op].holds:
                yield f"find_process(${server}, {quoted(self._holder(step))}, {quoted(title)});"
        for who in schedule.sessions(server):
            options = ", replication => 'database'" * schedule.process(who).replication
            yield f"connect_to(${server}, {quoted(who)}{options});"

    def _holder(self, step: Step) -> str:
        title = self._schedule.operations[step.op].holds
        return f"the {self._schedule.process(step.who).server}'s {title}" if title else step.who

    def _lines_of(self, event: Event) -> Iterator[str]:
        step, holder = event.step, self._holder(event.step)
        who, server = quoted(step.who), self._schedule.process(step.who).server
        does = self._schedule.operations[step.op].do
        match event.kind:
            case "aim" if event.text != END:
                self._aimed.add(holder)
                yield f"run_to({quoted(holder)}, {_arguments(self._points[event.text])});"
            case "aim" if holder in self._aimed:
                self._aimed.remove(holder)
                yield f"run_to({quoted(holder)});"
            case "held":
                yield f"expect_held({who}, {quoted(holder)}, {quoted(event.text)});"
            case "waits" if not (does or self._schedule.operations[step.op].until):
                yield f"expect_wait({who});"
            case "send":
                yield f"send_sql({who}, {_sql(event.text, step)});"
            case "error":
                yield f"expect_answer({who}, error => {quoted(event.text)});"
            case "answer":
                yield f"expect_answer({who}{self._answer(event)});"
            case "until" if does == "catch-up":
                yield _CATCH_UP
            case "until":
                yield f"${server}->poll_query_until('postgres', {_sql(event.text, step)}) or die;"
            case "flush":
                yield f"$primary->safe_psql('postgres', {quoted(flush_query(self._major))});"
            case "start":
                yield f"${server}->stop('{'immediate' if does == 'crash' else 'fast'}');"
                if event.text:  # The faulty server did not start.
                    yield f"conclude(${server}->start(fail_ok => 1), 'the {server} starts again');"
                else:
                    yield f"${server}->start;"
                    yield from self._connections(server)

    def _answer(self, event: Event) -> str:
        """What later statements take, such as a snapshot's name, is kept and not compared."""
        if event.rows is None:
            return ""
        columns = [name for row in event.rows[:1] for name in row]
        texts = (text for each in self._schedule.operations.values() for text in each.texts)
        taken = {name for text in texts for source, name in PARAMETER.findall(text) if source}
        if taken.intersection(columns) or "consistent_point" in columns:
            return f", columns => [{', '.join(map(quoted, columns))}]"
        rows = ("|".join(map(_as_psql_prints, row.values())) for row in event.rows)
        return f", rows => {quoted(chr(10).join(rows))}"


_CATCH_UP = "$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));"


def _setting(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"


def _arguments(point: HoldPoint) -> str:
    fields = {
        "called": "|".join(point.called),
        "after": "1" * bool(point.after),
        "argument": point.injection,
        "within": point.within,
        "nth": str(point.nth) * (point.nth > 1),
        "fails": point.fails and str(getattr(errno, point.fails)),
        "library": point.library and f"{point.library}.so",
    }
    return ", ".join(f"{name} => {quoted(value)}" for name, value in fields.items() if value)


def _sql(text: str, step: Step) -> str:
    text = PARAMETER.sub(lambda match: match[0] if match[1] else as_text(step.own[match[2]]), text)
    taken = [match for match in PARAMETER.finditer(text) if match[1]]
    return quoted(text, {m[0]: f"$row{{{quoted(step.names(m[1]))}}}{{{m[2]}}}" for m in taken})


def _as_psql_prints(value: Datum) -> str:
    if isinstance(value, list):
        return "{" + ",".join(map(_as_psql_prints, value)) + "}"
    return "ft"[value] if isinstance(value, bool) else str(value)
