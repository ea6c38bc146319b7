"""A procarray scenario, and its capture: what sessions asked of a server, and its answers."""

from pathlib import Path
from typing import Annotated, Literal, Self

import pydantic

from pgtla.capture.manifest import Manifest
from pgtla.errors import BadInputError
from pgtla.tables import first_problem
from pgtla.text_files import bad_line, read_lines

CALLS_NAME = "calls.jsonl"
MAX_SESSIONS = 8
MAX_CACHED_SUBXIDS = 64  # PGPROC_MAX_CACHED_SUBXIDS
# The start of a TLC config for a real server.
STOCK = f"CHECK_DEADLOCK FALSE CONSTANT MaxCachedSubxids = {MAX_CACHED_SUBXIDS}"

# TLC's integers have 32 bits.
Number = Annotated[int, pydantic.Field(ge=1, lt=10**9, strict=True)]
Operation = Literal[
    "write",
    "read",
    "rollback-to",
    "commit",
    "rollback",
    "prepare",
    "commit-prepared",
    "rollback-prepared",
    "reconnect",
    "vacuum",
]


class Scenario(pydantic.BaseModel, extra="forbid", strict=True):
    area: Literal["procarray"] = "procarray"
    seed: int
    sessions: int = pydantic.Field(ge=1, le=MAX_SESSIONS)
    transactions: int = pydantic.Field(ge=1, le=1000)


class CallsManifest(Manifest):
    first_xid: Number
    calls: Number


class Call(pydantic.BaseModel, extra="forbid"):
    """`start` and `end` come from one counter that all sessions share."""

    session: int = pydantic.Field(ge=1, le=MAX_SESSIONS)
    start: Number
    end: Number
    op: Operation
    xid: Number | None = None
    deletes: list[Number] = []
    snapshot: str | None = pydantic.Field(
        None, pattern=r"^[0-9]{1,9}:[0-9]{1,9}:([0-9]{1,9}(,[0-9]{1,9})*)?$"
    )
    rows: list[Number] = []
    repeatable: bool = False

    @pydantic.model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.end <= self.start:
            raise ValueError("the call ends before it starts")
        if self.op in ("write", "rollback-to") and self.xid is None:
            raise ValueError(f"{self.op} needs an xid")
        if self.op == "read" and self.snapshot is None:
            raise ValueError("read needs a snapshot")
        if len(set(self.rows)) < len(self.rows):
            raise ValueError("a row is listed twice")
        return self


def write_calls(folder: Path, calls: list[Call]) -> None:
    lines = (call.model_dump_json(exclude_defaults=True) + "\n" for call in calls)
    (folder / CALLS_NAME).write_text("".join(lines), "utf-8")


def read_calls(path: Path, manifest: CallsManifest) -> dict[int, Call]:
    """The calls by line number."""
    calls: dict[int, Call] = {}
    last_end: dict[int, int] = {}
    ticks: set[int] = set()
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            call = calls[number] = Call.model_validate_json(line)
        except pydantic.ValidationError as error:
            raise bad_line(path, number, first_problem(error)) from error
        if call.start < last_end.get(call.session, 0):
            raise bad_line(path, number, "the session's previous call has not ended yet")
        if not ticks.isdisjoint((call.start, call.end)):
            raise bad_line(path, number, "another call has the same start or end")
        last_end[call.session] = call.end
        ticks |= {call.start, call.end}
    if len(calls) != manifest.calls:
        raise BadInputError(
            f"{path}: has {len(calls)} calls, and the capture made {manifest.calls}"
        )
    return calls
