"""Features files: what a model can have on or off, and how it is simulated.

docs/formats.md describes each key.
"""

# ruff: noqa: RUF012 (pydantic copies the defaults)

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from pgtla import files
from pgtla.claims.conditions import Condition, parse_condition
from pgtla.claims.schema import Claim, Constants, Name, Text, as_constant
from pgtla.errors import nearest
from pgtla.paths import claims_folders
from pgtla.tables import Table, validated
from pgtla.tla.configs import Config
from pgtla.tla.modules import Module, root_and_extended

FORMAT = 1

_Condition = Annotated[Condition, PlainValidator(parse_condition)]
_Choices = Annotated[list[Annotated[Any, AfterValidator(as_constant)]], Field(min_length=1)]


class Feature(Table):
    name: Text
    on: Annotated[list[_Condition], Field(min_length=1)]  # It is on if any of these is true.
    draw: dict[Name, _Choices] = {}
    chance: Annotated[float, Field(gt=0, le=1)] = 1  # how often it is drawn, against the others
    breaks: list[Name] = []  # properties that it falsifies by design


class Simulation(Table):
    model: Annotated[list[Name], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
    config: Text | None = None
    needless: list[Name] = []  # overrides that the config's module does without
    steps: Annotated[int, Field(ge=1, le=10_000)] = 100
    set: Constants = {}
    draw: dict[Name, _Choices] = {}


class Fault(Table):
    """A known fault, which would hide all others from a simulation."""

    claims: list[Text]  # those that are about it
    repair: _Condition


class Apart(Table):
    """Why no check has the first feature on with each of the others."""

    features: Annotated[list[Text], Field(min_length=2)]
    reason: Text


class FeaturesFile(Table):
    simulation: Annotated[list[Simulation], Field(min_length=1)]
    feature: list[Feature] = []
    fault: list[Fault] = []
    apart: list[Apart] = []
    file: Path = Field(exclude=True)  # The loader fills this in.

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.feature]

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for name in self.names:
            if self.names.count(name) > 1:
                raise ValueError(f"two features are named '{name}'")
        for name in (name for apart in self.apart for name in apart.features):
            if name not in self.names:
                raise ValueError(f"`apart` has no feature '{name}'.{nearest(name, self.names)}")
        return self

    def simulations_of(self, modules: Sequence[Module]) -> list[Simulation]:
        """The file covers a model that has any."""
        extended = extended_names(modules)
        return [each for each in self.simulation if extended.intersection(each.model)]

    def features_on(self, config: Config, modules: Sequence[Module]) -> list[str]:
        extended = extended_names(modules)
        return [
            feature.name
            for feature in self.feature
            if any(condition.is_true(config.constants, extended) for condition in feature.on)
        ]


def extended_names(modules: Sequence[Module]) -> set[str]:
    return {module.name for module in root_and_extended(modules)}


def features_for(claim: Claim, modules: Sequence[Module]) -> FeaturesFile | None:
    """The file that covers one of a claim's models: one beside the claim, or else pgtla's own."""
    paths = [*sorted(claim.file.parent.glob("*features.toml")), *own_features_files()]
    found = (read_features(path) for path in paths)
    return next((file for file in found if file.simulations_of(modules)), None)


@cache
def own_features_files() -> list[Path]:
    return sorted(path for folder in claims_folders() for path in folder.glob("*/*features.toml"))


def read_features(path: Path) -> FeaturesFile:
    return _parsed(path, files.sha256(path))


@cache
def _parsed(path: Path, digest: str) -> FeaturesFile:
    return validated(FeaturesFile, {**files.read_toml(path, FORMAT), "file": path}, path)
