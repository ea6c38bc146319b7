"""capture.json: the part that every area shares. An area adds its own fields in a subclass."""

import tomllib
from pathlib import Path
from typing import Literal, TypeVar

import pydantic

from pgtla import files
from pgtla.errors import BadInputError
from pgtla.postgres.releases import VERSION_PATTERN
from pgtla.tables import Model, first_problem, validated
from pgtla.text_files import read_lines

MANIFEST_NAME = "capture.json"


class Manifest(pydantic.BaseModel):
    format: Literal[1] = 1
    area: str
    scenario: str
    server_version: str = pydantic.Field(pattern=f"^{VERSION_PATTERN}$")
    catalog_version: int | None = None  # It dates a build that has no minor number.

    def write(self, folder: Path) -> None:
        (folder / MANIFEST_NAME).write_text(self.model_dump_json(indent=1) + "\n", "utf-8")


M = TypeVar("M", bound=Manifest)


def read_manifest(path: Path, model: type[M]) -> M:
    return read_json(path, model)


def read_json(path: Path, model: type[Model], kind: str = "capture") -> Model:
    try:
        return model.model_validate_json("".join(read_lines(path)))
    except pydantic.ValidationError as error:
        if error.errors()[0]["loc"] == ("format",):
            raise BadInputError(f"{path}: this pgtla reads only {kind} format 1") from error
        raise BadInputError(f"{path}: {first_problem(error)}") from error


def read_toml(path: Path, model: type[Model]) -> Model:
    try:
        return validated(model, tomllib.loads(files.read_text(path)), path)
    except tomllib.TOMLDecodeError as error:
        raise BadInputError(f"{path}: not TOML: {error}") from error
