"""The files of traces/recovery, and scenarios. See docs/recovery.md."""

import functools
import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

import pydantic

from pgtla.areas.races.formats import END, Name, ServerName, Step, known_contract
from pgtla.capture.manifest import read_toml
from pgtla.errors import nearest
from pgtla.paths import project_root
from pgtla.postgres.clusters import SUPERUSER

_Settings = dict[Annotated[str, pydantic.Field(pattern=r"^[\w.]+$")], str]
_Contract = Annotated[Name, pydantic.AfterValidator(known_contract)]
_OneOrMore = pydantic.BeforeValidator(lambda value: value if type(value) is list else [value])


class _Table(pydantic.BaseModel, extra="forbid", strict=True):
    pass


class Process(_Table):
    server: ServerName = "primary"
    database: str = "postgres"
    user: str = SUPERUSER


class Operation(_Table):
    """Its parts come in this order."""

    sql: Annotated[list[str], _OneOrMore] = []
    until: str | None = None
    do: (
        Literal["crash", "restart", "power-loss", "power-off", "single-user", "wrap-xids"]
        | Literal["begin-backup", "end-backup", "catch-up", "promote", "disconnect"]
        | None
    ) = None
    waits: bool = False  # Later steps are taken while it waits.
    errors: dict[str, re.Pattern[str]] = {}
    feature: str | None = None

    def allowed(self, message: str) -> str:
        """The name of this error, if the operation may fail with it."""
        return next((name for name, each in self.errors.items() if each.search(message)), "")


class Stage(_Table):
    """What the words of steps mean on a server."""

    setup: list[str] = []
    settings: _Settings = {}
    processes: dict[str, Process] = {}
    operations: dict[str, Operation]


class Model(Stage):
    """A file of traces/recovery."""

    contract: _Contract
    since: int = 14
    aims: list[str]  # patterns of FILE:FUNCTION
    themes: dict[Name, _Settings]


class Scenario(Stage):
    """A schedule, with all that it takes to run it."""

    area: Literal["recovery"]
    contract: _Contract
    since: int = 14
    steps: list[Step] = pydantic.Field(min_length=1)

    @pydantic.model_validator(mode="after")
    def _knows_its_words(self) -> Self:
        for number, step in enumerate(self.steps, 1):
            if step.op not in self.operations:
                hint = nearest(step.op, self.operations)
                raise ValueError(f"step {number}: there is no operation {step.op!r}.{hint}")
            if step.to != END:
                raise ValueError(f"step {number}: this area has no hold points")
        return self

    @property
    def size(self) -> int:
        return len(self.steps)

    @property
    def features(self) -> frozenset[str]:
        return frozenset(filter(None, (self.operations[step.op].feature for step in self.steps)))


@functools.cache
def models() -> Mapping[str, Model]:
    paths = sorted((project_root() / "traces/recovery/models").glob("*.toml"))
    return {path.stem: read_toml(path, Model) for path in paths}


def scenario_of(model: Model, theme: str, steps: list[Step]) -> Scenario:
    shared = read_toml(project_root() / "traces/recovery/server-pair.toml", Stage)
    return Scenario(
        area="recovery",
        contract=model.contract,
        since=model.since,
        setup=shared.setup + model.setup,
        settings=shared.settings | model.settings | model.themes[theme],
        processes=shared.processes | model.processes,
        operations=shared.operations | model.operations,
        steps=steps,
    )
