"""Schedules from the generators of models/slots/schedules. And simpler ones."""

import random
import threading
from collections.abc import Collection, Iterator
from pathlib import PurePath

from pgtla.areas.races.formats import Scenario, Stage, Step, System, systems
from pgtla.areas.races.hunt import schedules
from pgtla.engines.tlc.evaluate import module_text
from pgtla.engines.tlc.recall import recall
from pgtla.hunt.interface import Aim, Fault

_FAVOURED, _OTHER = 8, 2  # schedules of a system in a batch
_NEWEST = 99  # in place of a major release, where no server is named


def draw(seed: int, batch: int, stop: threading.Event) -> list[Scenario]:
    return _batch(seed, batch, _NEWEST, (), stop)


def draw_for(seed: int, batch: int, stop: threading.Event, aim: Aim) -> list[Scenario]:
    return _batch(seed, batch, aim.major, {PurePath(file).stem for file, _ in aim.changed}, stop)


def _batch(
    seed: int, batch: int, major: int, files: Collection[str], stop: threading.Event
) -> list[Scenario]:
    """Most are of the systems that are aimed at these files. Each system is spread evenly."""
    dice = random.Random(f"{seed}/{batch}")
    usable = [each for each in systems().values() if each.generator]
    favoured = [each for each in usable if set(files) & set(each.aimed_at)] or usable
    placed = []
    for system in usable:
        count = _FAVOURED if system in favoured else _OTHER
        seeds = [dice.randrange(1, 2**31 - 1) for _ in range(count)]
        drawn = generated(system, major, seeds, stop)
        placed += [(number / count, each) for number, each in enumerate(drawn, 1)]
    return [each for _, each in sorted(placed, key=lambda pair: pair[0])]


def generated(
    system: System, major: int, seeds: list[int], stop: threading.Event | None
) -> list[Scenario]:
    told = "".join(f"ASSUME PrintT(ToString(Schedule({major}, {seed})))\n" for seed in seeds)
    still = "VARIABLE isDrawn\nDrawnInit == isDrawn = TRUE\nDrawnNext == UNCHANGED isDrawn"
    games = recall(
        "Drawn",
        "INIT DrawnInit NEXT DrawnNext",
        purpose=f"draw schedules from {system.generator}",
        generated=module_text("Drawn", str(system.generator), told + still),
        stop=stop,
    )
    stage = {name: getattr(system, name) for name in Stage.model_fields}
    return [
        Scenario(area="races", steps=[Step(**step) for step in game], **stage) for game in games
    ]


def simpler(schedule: Scenario, fault: Fault, stop: threading.Event) -> Iterator[Scenario]:
    """A schedule has hundreds of steps, so first without long stretches of them."""
    steps, length = schedule.steps, schedule.size // 2
    while length > 1:
        for end in range(len(steps), 0, -length):
            yield schedule.with_steps(steps[: max(end - length, 0)] + steps[end:])
        length //= 2
    yield from schedules.simpler(schedule, fault, stop)
