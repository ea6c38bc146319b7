"""What a claims file may say. docs/formats.md describes each key."""

# ruff: noqa: RUF012 (pydantic copies the defaults)

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pgtla.paths import claims_folders
from pgtla.tables import Table

EngineName = Literal["tlc", "apalache", "tlaps"]
ADDRESS = r"https?://[^\s<>]+"


def as_constant(value: Any) -> Any:
    if isinstance(value, list):
        return frozenset(map(as_constant, value))
    if not isinstance(value, str | int):
        raise ValueError("a constant is a string, an integer, a boolean or an array of those")
    return value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_!]+$")]
Text = Annotated[str, Field(pattern=r"\S"), AfterValidator(lambda text: " ".join(text.split()))]
Constants = dict[Name, Annotated[Any, AfterValidator(as_constant)]]


class Twin(Table):
    """The one change that makes a holding check fail."""

    set: Constants = {}
    override: dict[Name, Text] = {}
    module: Name | None = None
    options: dict[str, Any] = {}
    violates: Name | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.set or self.override or self.module or self.options):
            raise ValueError("a twin needs `set` or `override`")
        return self


class Check(Table):
    engine: EngineName = "tlc"
    config: Text | None = None
    module: Name | None = None
    set: Constants = {}
    override: dict[Name, Text] = {}
    options: dict[str, Any] = {}
    properties: Annotated[list[Name], Field(min_length=1)]
    witnesses: list[Name] = []
    twin: Annotated[list[Twin], BeforeValidator(_as_list)] = []
    deep: Constants = {}
    refines: Name | None = None  # The core that this check ties to the full spec.

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.config is None and (self.engine == "tlc" or self.module is None):
            raise ValueError("`config` is missing")
        if self.engine == "tlc" and (self.options or any(twin.options for twin in self.twin)):
            raise ValueError("TLC takes no `options`")
        if self.refines and self.engine != "tlc":
            raise ValueError("only a check by TLC takes `refines`")
        if "fails_in" in self.options:
            raise ValueError("`fails_in` is an option of a twin")
        for twin in self.twin:
            if twin.violates and twin.violates not in self.properties:
                raise ValueError(f"the twin violates {twin.violates}, which is not in `properties`")
        return self


class Sign(Table):
    """How a review knows the fault in a schedule that it has shrunk."""

    symptoms: Annotated[list[Text], Field(min_length=1)]  # A finding's kind has one of these.
    features: list[Text]  # The schedule has all of these,
    may_have: list[Text] = []  # and no others but these.


class Reproducing(Table):
    """What `reproduce` must know of the refuted property, and no counterexample tells."""

    unseen: Text | None = None  # why no client sees the fault, even on a server that has it
    area: Name | None = None  # whose schedules force it, if the claim's own area's cannot
    strict: bool = False  # The property asks for more than the area's contract does.
    needs: list[Name] = []  # what a scenario must add to show the fault, in the area's words
    signs: list[Sign] = []


class Upstream(Table):
    """What the PostgreSQL project knows of a fault of stock PostgreSQL."""

    status: Literal["fixed", "reported", "unknown"]
    report: Text | None = None
    links: list[Annotated[str, Field(pattern=f"^{ADDRESS}$")]] = []
    fixes: list[Text] = []  # names in specs/releases.toml, which has their commits and releases
    commits: list[Annotated[str, Field(pattern=r"^[0-9a-f]{7,40}$")]] = []
    releases: list[Text] = []
    note: Text | None = None

    @model_validator(mode="after")
    def _supports_its_status(self) -> Self:
        if (self.status == "fixed") != bool(self.fixes or self.commits or self.releases):
            raise ValueError(
                "the status `fixed`, and no other, has `fixes`, `commits` or `releases`"
            )
        if self.status != "fixed" and (self.status == "reported") != bool(self.report):
            raise ValueError("the status `reported` has a `report`, and `unknown` has none")
        return self


class Claim(Table):
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
    statement: Text
    source: Text
    expected: Literal["holds", "refuted"]
    assumptions: list[Text] = []
    without: list[Text] = []  # The features that the statement excludes.
    keeps: list[Name] = []  # The settings whose values the statement gives.
    reproduce: Reproducing = Reproducing()
    upstream: Upstream | None = None
    check: Annotated[list[Check], Field(min_length=1)]
    # The loader fills these in: the claims file, and those of its `links` that `source` names.
    file: Path = Field(exclude=True)
    links: dict[str, str] = Field({}, exclude=True)

    @property
    def engines(self) -> list[str]:
        return list(dict.fromkeys(check.engine for check in self.check))

    @property
    def area(self) -> str:
        return self.file.parent.name

    @property
    def is_own(self) -> bool:
        """Whether the claim is pgtla's own, and so covered by its commit."""
        return any(map(self.file.resolve().is_relative_to, claims_folders()))

    @model_validator(mode="after")
    def _only_a_fault_is_upstream(self) -> Self:
        if self.upstream and self.expected == "holds":
            raise ValueError("only a refuted claim has `upstream`")
        return self

    @model_validator(mode="after")
    def _has_the_right_twins(self) -> Self:
        for check in self.check:
            if self.expected == "holds" and not check.twin:
                raise ValueError("each check of a claim that holds needs a `twin` that fails")
            if self.expected == "refuted" and check.twin:
                raise ValueError("a refuted claim has no `twin`")
            if self.expected == "refuted" and check.engine == "tlaps":
                raise ValueError("TLAPS cannot refute a claim")
        return self
