"""The decoding passes in a server log, and the lines that each one wrote."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from pgtla.postgres.lsn import LSN_PATTERN, parse_lsn
from pgtla.postgres.releases import VERSION_PATTERN
from pgtla.postgres.server_logs import LogEntry, read_log, translated
from pgtla.text_files import WHOLE, Access, bad_line

# The names are those of the lines that specs/decoding logs. A field is an LSN if its name says so.
_WORDINGS = {
    "start": 'starting logical decoding for slot "{slot}"\n'
    "Streaming transactions committing after {start_lsn}, reading WAL from {lsn}.",
    "create": "searching for logical decoding starting point, starting at {lsn}",
    "distribute": "adding a new snapshot(?: and invalidations)? to {xid} at {lsn}",
    "distribute_invals": "adding invalidations to {xid} at {lsn}",
    "catalog_subxact": "found subtransaction {xid}:{subxid} with catalog changes",
    "catalog_commit": "found top level transaction {xid}, with catalog changes",
    "forced_by_subxact": "forced transaction {xid} to do timetravel due to one of its.*",
    "forced": "forced transaction {xid} to do timetravel",
    "purge": "purged committed transactions from {from} to {to}, xmin: {xmin}, xmax: {xmax}",
    "purge_catchange": "purged catalog modifying transactions from {from} to {to}, "
    "xmin: {xmin}, xmax: {xmax}",
    "xmin": r"xmin: {xmin}, xmax: {xmax}, oldest running: \d+, oldest xmin: {oldestXmin}",
    "horizon_too_low": "skipping snapshot at {lsn} while building.*"
    "\ninitial xmin horizon of {horizon} .*",
    "building_snapshot": "logical decoding found initial starting point at {lsn}"
    "\n.* older than {nextXid} to end.",
    "full_snapshot": "logical decoding found initial consistent point at {lsn}"
    "\n.* older than {nextXid} to end.",
    "consistent": "logical decoding found consistent point at {lsn}\n.*{route}.*",
    "serialize": "serializing snapshot to pg_logical/snapshots/{file_lsn}.snap",
    "remove_file": "removing snapbuild snapshot pg_logical/snapshots/{file_lsn}.snap",
    "spill": "spill {count} changes in XID {xid} to disk",
    "restore": r"restored {count}/\d+ changes from disk",
    "abort_old": "aborting old transaction {xid}",
    # From 19, mem_exceeded_count stands before the last two.
    "statistics": r"UpdateDecodingStats: updating stats \S+ \d+ \d+ \d+ \d+ {streamed} "
    r"{streamed_bytes}(?: \d+)? {replayed} {bytes}(?!\d| \d).*",
    "other_statistics": "UpdateDecodingStats: .*",
    "probe": "pgtla probe: row at {lsn}, columns {columns}, command {command}, "
    "xmin {xmin}, xmax {xmax}, xip{xip}",
}
_FIELDS = {
    "lsn": LSN_PATTERN,
    "start_lsn": LSN_PATTERN,
    "file_lsn": LSN_PATTERN.replace("/", "-"),
    "slot": r"\w+",
    "route": "no running transactions|no old transactions|saved snapshot",
    "streamed_bytes": r"\d{1,19}",
    "bytes": r"\d{1,19}",
    "xip": r"(?: \d{1,10})*",
}
_PATTERNS = {
    name: re.compile(
        re.sub(r"{(\w+)}", lambda m: f"(?P<{m[1]}>{_FIELDS.get(m[1], '[0-9]{1,10}')})", text)
    )
    for name, text in _WORDINGS.items()
}
_FIRST_WORDS = {name: text.partition(" ")[0] for name, text in _WORDINGS.items()}
_BY_FIRST_WORD = {
    word: [name for name, own in _FIRST_WORDS.items() if own == word]
    for word in _FIRST_WORDS.values()
}
_ENTRIES_TO_TELL_BACKENDS = 100_000
_NEEDS_DETAIL = ("starting logical decoding for slot", "logical decoding found ")
_DEBUG2_LINES = {
    "distribute",
    "catalog_commit",
    "spill",
    "abort_old",
    "statistics",
    "other_statistics",
}
_TIMES_AND_VIRTUAL_XIDS = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d[.\d]*|\d{10}\.\d{3}\b|\d+/\d+"
)
_STARTING = re.compile(rf"starting PostgreSQL ({VERSION_PATTERN})")
_TWO_LSNS = re.compile(rf"{LSN_PATTERN}\D+{LSN_PATTERN}")


class Line(NamedTuple):
    path: Path
    line: int
    name: str
    fields: dict[str, int]
    text: str
    word: str = ""  # the slot, or the route to a consistent point
    xip: tuple[int, ...] = ()


@dataclass
class LoggedPass:
    opening: Line | None  # None: the log starts in the middle of it
    number: int  # it has the n-th "start" line; 0 if it has none
    lines: list[Line] = field(default_factory=list)
    statement: str = ""
    error: Line | None = None
    level: int = 0  # the DEBUG level that its backend is seen to have
    blocks: int = 0  # how many it streamed, without empty ones
    replays: int = 0  # how many transactions it replayed, at least
    has_counts: bool = True  # If not, its statistics lines are of a newer form.
    cut: Literal["never", "between", "anywhere"] = "anywhere"  # where the log may stop short
    began: int = 0  # places in the whole log
    ended: int = 0


@dataclass
class DecodingLog:
    paths: Sequence[Path]
    passes: list[LoggedPass]  # in the order in which they ended
    removals: list[tuple[int, int]]  # each removed snapshot file's place in the log, and LSN
    version: Line | None  # Its text is the release that the server started as.
    column: int = 0  # see _backend_column


_Entry = tuple[Path, LogEntry, Line | None]


def read_decoding_log(paths: Sequence[Path], access: Access = WHOLE) -> DecodingLog:
    """Several files are the parts of one log, in this order."""
    entries = _entries(paths, access)
    first = list(itertools.islice(entries, _ENTRIES_TO_TELL_BACKENDS))
    log = DecodingLog(paths, [], [], None, _backend_column([e for _, e, line in first if line]))
    _fill(log, itertools.chain(first, entries))
    log.passes.sort(key=lambda each: each.ended)
    return log


def follow_decoding_log(log: DecodingLog, access: Access) -> None:
    """Fills an empty log from a file that grows. Its passes stay in the order of their starts."""
    _fill(log, _entries(log.paths, access))


def _entries(paths: Sequence[Path], access: Access) -> Iterator[_Entry]:
    """Those that may matter."""
    for path in paths:
        for entry in read_log(path, access):
            line = _recognise(path, entry)
            if line or entry.level in ("ERROR", "FATAL") or entry.message.startswith("starting P"):
                yield path, entry, line


def _fill(log: DecodingLog, entries: Iterable[_Entry]) -> None:
    latest: dict[str, LoggedPass] = {}
    levels: Counter[str] = Counter()
    owned: defaultdict[str, list[LoggedPass]] = defaultdict(list)
    starts = itertools.count(1)
    for place, (path, entry, line) in enumerate(entries):
        backend = "".join(_tokens(entry.prefix)[log.column : log.column + 1])
        current = latest.get(backend)
        if not line and (version := _STARTING.match(entry.message)):
            log.version = Line(path, entry.line, "version", {}, version[1])
        if line is None:
            if current and entry.level in ("ERROR", "FATAL") and _ends(current, entry):
                current.error = Line(path, entry.line, "error", {}, entry.message)
                current.cut = "never"
        elif line.name == "remove_file":
            log.removals.append((place, line.fields["lsn"]))
        else:
            opens = line.name in ("start", "create")
            if current and opens:
                current.cut = "never"
            if opens or current is None:
                number = next(starts) if line.name == "start" else 0
                current = LoggedPass(line if opens else None, number, began=place)
                latest[backend], current.level = current, levels[backend]
                log.passes.append(current)
                owned[backend].append(current)
            _add(current, line, entry, place)
            if _level(line) > levels[backend]:
                levels[backend] = _level(line)
                for each in owned[backend]:
                    each.level = levels[backend]


def _add(current: LoggedPass, line: Line, entry: LogEntry, place: int) -> None:
    current.statement = current.statement or entry.statement
    current.ended = place
    current.cut = "between" if line.name.endswith("statistics") else "anywhere"
    if line.name == "other_statistics":
        current.has_counts = False
    elif line.name == "statistics":
        current.blocks += _follows_block(line.fields)
        current.replays += line.fields["replayed"]
    elif line is not current.opening:
        if line.name == "spill":
            line.fields["blocks"] = current.blocks
        current.lines.append(line)


def _follows_block(counts: dict[str, int]) -> bool:
    """Each block with changes gets a statistics line. An empty one is only added to the next.

    A block that came wholly from disk has no streamed bytes.
    """
    from_disk = counts["bytes"] and not counts["replayed"]
    return bool(counts["streamed"] and (counts["streamed_bytes"] or from_disk))


def _level(line: Line) -> int:
    return 3 if line.name in ("purge", "xmin") else 2 if line.name in _DEBUG2_LINES else 0


def _ends(current: LoggedPass, error: LogEntry) -> bool:
    """Whether the error is this pass's, and not that of a later statement in its session."""
    same = error.statement == current.statement or not error.statement or not current.statement
    is_left_over = "_callback_list slots" in error.message  # Earlier passes have used them up.
    return current.error is None and (same or is_left_over)


def _recognise(path: Path, entry: LogEntry) -> Line | None:
    if entry.level not in ("DEBUG", "LOG"):
        return None
    if names := _BY_FIRST_WORD.get(entry.message.partition(" ")[0]):
        text = f"{entry.message}\n{entry.detail}".rstrip()
        for name in names:
            if match := _PATTERNS[name].fullmatch(text):
                return _line(path, entry, name, match.groupdict())
        if entry.message.startswith(_NEEDS_DETAIL):
            raise bad_line(
                path, entry.line, "this entry lacks its DETAIL; is log_error_verbosity terse?"
            )
    if entry.detail and _TWO_LSNS.search(entry.detail) and not _is_english(entry.detail):
        raise translated(path, entry.line)
    return None


def _is_english(text: str) -> bool:
    return bool(re.search(r"\b(the|is|from|at|to|and|of|parameters)\b", text, re.IGNORECASE))


def _line(path: Path, entry: LogEntry, name: str, found: dict[str, str]) -> Line:
    word = found.pop("slot", "") or found.pop("route", "")
    xip = tuple(map(int, found.pop("xip", "").split()))
    fields = {
        key.removeprefix("file_"): parse_lsn(text.replace("-", "/")) if "lsn" in key else int(text)
        for key, text in found.items()
    }
    text = f"{entry.message} ({entry.detail})" if entry.detail else entry.message
    return Line(path, entry.line, name, fields, text, word, xip)


@functools.lru_cache(maxsize=64)
def _tokens(prefix: str) -> list[str]:
    return re.findall(
        r"\b[0-9a-f]{8}\.[0-9a-f]+\b|\b\d+\b", _TIMES_AND_VIRTUAL_XIDS.sub("", prefix)
    )


def _backend_column(entries: Sequence[LogEntry]) -> int:
    """Which number of an unknown log_line_prefix tells backends apart.

    A process id often stays the same from one line to the next, which a line counter never does.
    """
    rows = [_tokens(entry.prefix) for entry in entries]
    columns = list(zip(*rows, strict=False))

    def merit(index: int) -> tuple[bool, int]:
        column = columns[index]
        repeats = sum(a == b for a, b in itertools.pairwise(column))
        return 4 * repeats >= len(column), len(set(column))

    best = max(range(len(columns)), key=merit, default=None)
    return best if best is not None and merit(best)[0] else 1000
