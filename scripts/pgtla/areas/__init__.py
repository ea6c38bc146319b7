"""The registry: the one place that names the areas. Each is a folder of this package."""

from pathlib import PurePath

from pgtla.areas import decoding, procarray, races, smgr, xip
from pgtla.areas.interface import Area, ServerArea
from pgtla.errors import BadInputError

AREAS: list[Area] = [
    decoding.Decoding(),
    decoding.Pgoutput(),
    smgr.Smgr(),
    procarray.ProcArray(),
    races.Races(),
    races.Slots(),
    races.Recovery(),
    xip.Xip(),
]


def server_areas() -> dict[str, ServerArea]:
    return {area.name: area for area in AREAS if isinstance(area, ServerArea)}


def find_server_area(name: str | None) -> ServerArea:
    """The first one serves scenarios and files that name none."""
    areas = server_areas()
    if name is None:
        return next(iter(areas.values()))
    if name not in areas:
        raise BadInputError(f"unknown area {name!r}; the areas are {', '.join(areas)}")
    return areas[name]


def exercising(folder: str) -> str | None:
    """The area whose schedules exercise a folder of specs/. What is common belongs to none."""
    areas = server_areas().values()
    return next((area.name for area in areas if folder in (area.name, *area.also_exercises)), None)


def selected_by(path: str) -> set[str]:
    """The areas that name this C file or header as theirs, with or without marks in it."""
    stem = PurePath(path).with_suffix("")
    return {name for name, area in server_areas().items() if any(map(stem.match, area.selected_by))}
