"""Finds the module that captures, validates or hunts in an area."""

import importlib
from types import ModuleType
from typing import Literal

from pgtla.errors import BadInputError

AREAS = ("decoding", "smgr", "procarray")
DEFAULT_AREA = "decoding"
# The area whose schedules exercise each folder of specs/. What is common belongs to none.
AREA_OF_FOLDER = {"xip": "decoding", **{area: area for area in AREAS}}


def area_module(job: Literal["capture", "validate", "hunt"], area: str) -> ModuleType:
    if area not in AREAS:
        raise BadInputError(f"unknown area {area!r}; the areas are {', '.join(AREAS)}")
    return importlib.import_module(f"pgtla.workflows.{area}.{job}")
