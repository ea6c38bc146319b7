"""Checking a file's tables against a pydantic model, and saying what is wrong in its own terms."""

from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from pgtla.errors import BadInputError, nearest

Model = TypeVar("Model", bound=BaseModel)


class Table(BaseModel):
    """One that a user writes."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


def validated(model: type[Model], table: object, where: object) -> Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise BadInputError(f"{where}: {first_problem(error, model)}") from error


def first_problem(error: ValidationError, model: type[BaseModel] | None = None) -> str:
    """With its place, as in "step 2: sql: ...". A list's items are counted from 1."""
    # A mistyped key is also reported as a missing one; the former says more.
    first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    keys, message = list(first["loc"]), first["msg"].removeprefix("Value error, ")
    if first["type"] == "missing" and isinstance(keys[-1], str):
        message = f"`{keys.pop()}` is missing"
    elif first["type"] == "extra_forbidden":
        key = str(keys.pop())
        message = f"unknown key `{key}`.{nearest(key, set(_keys_within(model)) - {key})}"
    place = "".join(f" {key + 1}" if isinstance(key, int) else f": {key}" for key in keys)
    return f"{place}: {message}".lstrip(": ")


def _keys_within(annotation: Any) -> Iterator[str]:
    """Of all the tables that a type can hold, without the fields that are marked `exclude`."""
    for name, field in getattr(annotation, "model_fields", {}).items():
        if not field.exclude:
            yield field.alias or name
            yield from _keys_within(field.annotation)
    for argument in get_args(annotation):
        yield from _keys_within(argument)
