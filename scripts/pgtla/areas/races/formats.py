"""The files of traces/races, scenarios, and what clients saw of one. See docs/races.md."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import pydantic

from pgtla.capture.manifest import read_toml
from pgtla.errors import nearest
from pgtla.hunt.interface import DisturbanceKind
from pgtla.paths import project_root
from pgtla.postgres.holds import Point

END = "end"  # in place of a hold point: the operation returns
STOPS = ("crash", "restart", "power-loss")  # They end every session of a server.
PARAMETER = re.compile(r"\{(?:(\w+)\.)?([A-Za-z]\w*)\}")

Name = Annotated[str, pydantic.Field(pattern=r"^[A-Za-z]\w*$")]
Number = Annotated[int, pydantic.Field(gt=-(2**31), lt=2**31)]  # as in TLC
Datum = bool | Number | str | list[Number] | list[str]
ServerName = Literal["primary", "standby"]
_OneOrMore = pydantic.BeforeValidator(lambda value: value if type(value) is list else [value])
_Settings = dict[
    Annotated[str, pydantic.Field(pattern=r"^[\w.]+$")],
    Annotated[str, pydantic.BeforeValidator(str)],
]


class _Table(pydantic.BaseModel, extra="forbid", strict=True):
    pass


class Process(_Table):
    server: ServerName = "primary"
    replication: bool = False
    database: str = "postgres"


class Stream(_Table):
    """What a replication client does in one operation, in this order."""

    start: str | None = None  # the command
    until: str | None = None  # an LSN that the server must have read up to
    feedback: str | None = None  # an xid to hold back, as a standby would
    confirm: str | None = None  # an LSN
    end: bool = False
    rows: re.Pattern[str] | None = None  # A message that matches gives a row of its named numbers.

    @property
    def texts(self) -> list[str]:
        return list(filter(None, [self.start, self.until, self.feedback, self.confirm]))


class Operation(_Table):
    sql: Annotated[list[str], _OneOrMore] = []
    until: str | None = None
    do: (
        Literal["crash", "restart", "power-loss", "catch-up", "promote"]
        | Literal["disconnect", "cancel", "terminate", "confirm", "end-stream"]
        | None
    ) = None
    only: list[str] = ["*"]  # the files that a power loss may harm
    target: str | None = None  # the process whose session it acts on
    position: str | None = None  # the LSN to confirm, as a number
    stream: Stream | None = None
    settings: _Settings = {}  # for the start that follows a stop, and for all later ones
    waits: bool = False  # In an orderly schedule, it may have to wait for a later step.
    holds: str | None = None
    errors: dict[str, re.Pattern[str]] = {}
    feature: str | None = None

    @pydantic.model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if bool(self.do) == bool(self.sql or self.until or self.stream):
            raise ValueError("an operation has either `do`, or `sql` or `until` or `stream`")
        if self.settings and self.do not in STOPS:
            raise ValueError("just a crash, a restart and a power loss have `settings`")
        if bool(self.target) != (self.do in ("cancel", "terminate", "confirm", "end-stream")):
            raise ValueError("just cancel, terminate, confirm and end-stream have a `target`")
        if bool(self.position) != (self.do == "confirm"):
            raise ValueError("just confirm has a `position`")
        return self

    @property
    def texts(self) -> list[str]:
        """Those that may have parameters."""
        streamed = self.stream.texts if self.stream else []
        return [*self.sql, *streamed, *filter(None, [self.until, self.target, self.position])]

    def allowed(self, message: str) -> str | None:
        """The name of this error, if the operation may fail with it."""
        return next((name for name, each in self.errors.items() if each.search(message)), None)


class HoldPoint(Point, frozen=True):
    optional: bool | Literal["after a wait"] = False  # A correct server may pass it by.
    hint: str = ""  # why a server may lack it
    disturbance: DisturbanceKind | None = None  # what befalls a process here


class Step(pydantic.BaseModel, extra="allow", strict=True):
    __pydantic_extra__: dict[Name, Datum] = pydantic.Field(init=False)
    who: str
    op: str
    to: str = END

    @property
    def parameters(self) -> Mapping[str, Datum]:
        return self.__pydantic_extra__

    @property
    def own(self) -> Mapping[str, Datum]:
        """What its SQL may have in braces."""
        return {"who": self.who, **self.parameters}

    def names(self, source: str) -> str:
        """The process that `{source.COLUMN}` means."""
        return str(self.own.get(source, source))

    def filled(self, text: str, saved: Mapping[str, Mapping[str, Datum]]) -> str:
        """`saved` has each process's last row. A value that is missing raises KeyError."""

        def value(match: re.Match[str]) -> str:
            source, name = match.groups()
            return as_text(saved[self.names(source)][name] if source else self.own[name])

        return PARAMETER.sub(value, text)


class Stage(_Table):
    """What the words of steps mean on a server."""

    contract: Name
    since: int = 14
    setup: list[str] = []
    settings: _Settings = {}
    standby_settings: _Settings = {}
    fresh: bool = False
    orderly: bool = False  # Steps seldom overlap, and a session connects whenever it needs to.
    processes: dict[str, Process] = {}
    errors: dict[str, re.Pattern[str]] = {}  # allowed in any statement
    operations: dict[str, Operation]
    points: dict[str, Annotated[list[HoldPoint], _OneOrMore, pydantic.Field(min_length=1)]] = {}

    @pydantic.field_validator("contract")
    @classmethod
    def _is_a_module(cls, name: str) -> str:
        return known_contract(name)

    def process(self, who: str) -> Process:
        return self.processes.get(who, Process())

    def allowed(self, operation: Operation, message: str) -> str | None:
        common = (name for name, each in self.errors.items() if each.search(message))
        return operation.allowed(message) or next(common, None)


class Draw(_Table):
    module: Name
    config: str
    next: Name = "Next"
    depth: int = pydantic.Field(30, ge=1)
    files: list[str] = []  # It suits any patch to these C files, whatever its module mirrors.


class System(Stage):
    """A file of traces/races."""

    modules: list[Name]
    closing: list[Step] = []
    unheld: list[str] = []
    draw: list[Draw] = []
    generator: Name | None = None  # Its Schedule(major, seed) gives a schedule of the area `slots`.
    aimed_at: list[str] = []  # the C files, less .c, for which that area favours it
    # By a field of another area's steps and its value: the steps that force one, or why none can.
    translation: dict[str, dict[str, list[Step] | str]] = pydantic.Field({}, max_length=1)


class Scenario(Stage):
    """A schedule, with all that it takes to run it."""

    area: Literal["races"]
    hasty: bool = False  # A step is soon taken to wait, as suits thousands of drawn schedules.
    survey: list[str] = []  # The functions in which a review wants to know each operation's way.
    steps: list[Step] = pydantic.Field(min_length=1)

    @pydantic.model_validator(mode="after")
    def _knows_its_words(self) -> Self:
        for number, step in enumerate(self.steps, 1):
            if problem := next(self._problems(step), None):
                raise ValueError(f"step {number}: {problem}")
        return self

    def _problems(self, step: Step) -> Iterator[str]:
        if step.op not in self.operations:
            yield f"there is no operation {step.op!r}.{nearest(step.op, self.operations)}"
        if step.to not in (END, *self.points):
            yield f"there is no hold point {step.to!r}.{nearest(step.to, self.points)}"
        does = self.operations[step.op].do
        if step.to != END and does in STOPS:
            yield f"a {does} has no hold points"
        if does in ("catch-up", "promote") and self.process(step.who).server != "standby":
            yield f"{does} is for a process of the standby"

    @property
    def size(self) -> int:
        return len(self.steps)

    @property
    def features(self) -> frozenset[str]:
        return frozenset(filter(None, (self.operations[step.op].feature for step in self.steps)))

    @property
    def has_standby(self) -> bool:
        named = {step.who for step in self.steps} if self.orderly else self.processes
        return any(self.process(who).server == "standby" for who in named)

    def sessions(self, server: str) -> list[str]:
        """In the order in which they connect, which is that of their PGPROCs on a new server."""
        named = [step.who for step in self.steps if self.process(step.who).server == server]
        return [who for who in dict.fromkeys([*self.processes, *named]) if who in named]

    def by_operation(self) -> list[list[int]]:
        """The steps of each operation, as indexes."""
        operations: list[list[int]] = []
        unfinished: dict[str, list[int]] = {}
        for index, step in enumerate(self.steps):
            begun = unfinished.pop(step.who, [])
            if not begun or self.steps[begun[0]].op != step.op:
                operations.append(begun := [])
            begun.append(index)
            if step.to != END:
                unfinished[step.who] = begun
            if self.operations[step.op].do in STOPS:
                server = self.process(step.who).server
                unfinished = {
                    w: s for w, s in unfinished.items() if self.process(w).server != server
                }
        return operations

    def with_steps(self, steps: Sequence[Step]) -> "Scenario":
        return self.model_copy(update={"steps": list(steps)})

    def finished(self) -> "Scenario":
        """With last steps that let go of every process that is still held."""
        last = [self.steps[operation[-1]] for operation in self.by_operation()]
        ends = [Step(who=step.who, op=step.op) for step in last if step.to != END]
        longer = (self.with_steps([*self.steps, end]) for end in ends)
        kept = [each.steps[-1] for each in longer if len(each.by_operation()) == len(last)]
        return self.with_steps([*self.steps, *{end.who: end for end in kept}.values()])


class Call(_Table):
    """An operation as its client saw it. specs/races/Calls.tla explains the fields."""

    who: str
    op: str
    parameters: dict[Name, Datum]
    start: Number
    end: Number | None = None
    error: str = ""
    failure: str = ""  # the message of an error that is not allowed
    sqlstate: str = ""  # of that error
    disturbance: DisturbanceKind | None = None
    rows: list[dict[str, Datum]] = []


def as_text(value: Datum) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def known_contract(name: str) -> str:
    specs = project_root() / "specs"
    known = [path.stem for path in specs.glob("races/*.tla")]
    known += [path.stem for path in specs.glob("slots/*.tla")]
    known += [path.stem for path in specs.glob("recovery/*.tla")]
    if name not in known:
        raise ValueError(f"specs/races has no module {name}.{nearest(name, known)}")
    return name


@functools.cache
def systems() -> Mapping[str, System]:
    paths = sorted((project_root() / "traces/races").glob("*.toml"))
    return {path.stem: read_toml(path, System) for path in paths}


def plain(table: pydantic.BaseModel) -> dict[str, Any]:
    return table.model_dump(mode="json", exclude_defaults=True)
