"""Server logs: stderr with any log_line_prefix, csvlog and jsonlog."""

import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pgtla.errors import BadInputError
from pgtla.text_files import MARKUP, MAX_LINE_CHARS, WHOLE, Access, bad_line, read_lines

_LEVELS = {"DEBUG", "LOG", "INFO", "NOTICE", "WARNING", "ERROR", "FATAL", "PANIC"}
_PARTS = {"DETAIL", "HINT", "QUERY", "CONTEXT", "LOCATION", "STATEMENT", "BACKTRACE"}
_TRANSLATED = "FEHLER|ANWEISUNG|ERREUR|INSTRUCTION|DETALLE|SENTENCIA|DETTAGLI|DETALJ|DETALHE"
_LABEL = re.compile(
    rf"({'|'.join(_LEVELS | _PARTS)}|{_TRANSLATED}|[A-Z]*[^\x00-\x7f\W]\w*):  (?:[0-9A-Z]{{5}}: )?"
)
_CSV_ROW = re.compile(r'"?\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[^,]*(,[^,]*){4},"?[0-9a-f]+\.[0-9a-f]+"?,')
_PID = re.compile(r"(?:\[|pid[=: ]|^(?=\d+$))(\d{1,10})", re.IGNORECASE)


@dataclass(slots=True)
class LogEntry:
    line: int
    prefix: str  # log_line_prefix as printed; in the other formats, the process id
    level: str
    message: str
    detail: str = ""
    statement: str = ""

    @property
    def pid(self) -> int | None:
        found = _PID.search(self.prefix)
        return int(found[1]) if found else None


def is_log_line(line: str) -> bool:
    return _is_json(line) or bool(_CSV_ROW.match(line) or _LABEL.search(_plain(line)))


def translated(path: Path, line: int) -> BadInputError:
    return bad_line(path, line, "the log is translated; capture again with lc_messages = 'C'")


def read_log(path: Path, access: Access = WHOLE) -> Iterator[LogEntry]:
    numbered = enumerate(map(_plain, read_lines(path, access)), 1)
    lines = itertools.dropwhile(lambda pair: not is_log_line(pair[1]), numbered)
    if first := next(lines, None):
        read = _jsonlog if _is_json(first[1]) else _csvlog if _CSV_ROW.match(first[1]) else _stderr
        for entry in read(path, itertools.chain([first], lines)):
            if entry.level not in _LEVELS:
                raise translated(path, entry.line)
            yield entry


def _plain(line: str) -> str:
    """As it was before a web page or a terminal marked it up."""
    return MARKUP.sub("", line.replace("\xa0", " ")) if "\x1b" in line or "\xa0" in line else line


def _is_json(line: str) -> bool:
    return line.lstrip().startswith("{") and '"error_severity"' in line


def _stderr(path: Path, lines: Iterable[tuple[int, str]]) -> Iterator[LogEntry]:
    entry, part = None, ""
    for number, line in lines:
        if line.startswith("\t"):
            text = "\n" + line[1:].rstrip()
        elif label := _LABEL.search(line, line.rfind(" ", 0, line.find(":  ")) + 1):
            text, part = line[label.end() :].rstrip(), label[1]
            if part not in _PARTS:
                if entry:
                    yield entry
                entry = LogEntry(number, line[: label.start()], part, "")
        else:
            continue
        if entry is None:
            continue
        if part == "DETAIL":
            entry.detail += text
        elif part == "STATEMENT":
            entry.statement += text
        elif part not in _PARTS:
            entry.message += text
    if entry:
        yield entry


def _csvlog(path: Path, lines: Iterator[tuple[int, str]]) -> Iterator[LogEntry]:
    csv.field_size_limit(MAX_LINE_CHARS)
    for number, line in lines:
        if not _CSV_ROW.match(line):
            continue
        try:
            row = next(
                csv.reader(itertools.chain([line], (text for _, text in lines)), strict=True)
            )
            yield LogEntry(number, row[3], row[11], row[13], row[14], row[19])
        except (csv.Error, IndexError) as error:
            raise bad_line(path, number, "a damaged or cut-off csvlog entry") from error


def _jsonlog(path: Path, lines: Iterable[tuple[int, str]]) -> Iterator[LogEntry]:
    keys = ("pid", "error_severity", "message", "detail", "statement")
    for number, line in lines:
        if line.lstrip().startswith("{"):
            try:
                fields = json.loads(line)
                entry = LogEntry(number, *(str(fields.get(key, "")) for key in keys))
            except (ValueError, RecursionError) as error:
                raise bad_line(path, number, "a damaged or cut-off jsonlog entry") from error
            if not entry.level:
                raise bad_line(path, number, "a jsonlog entry without error_severity")
            yield entry
