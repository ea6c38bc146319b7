"""Schedules that TLC draws from the models of specs/recovery, and shorter ones."""

import fnmatch
import itertools
import random
import threading
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from pgtla.areas.races.formats import Step
from pgtla.areas.races.recovery.formats import Model, Scenario, models, scenario_of
from pgtla.engines.tlc.evaluate import module_text
from pgtla.engines.tlc.recall import recall
from pgtla.hunt.interface import Aim, Fault
from pgtla.tla.values import Value, format_value

_BATCH = 4  # schedules


def draw(seed: int, batch: int, stop: threading.Event, aim: Aim | None = None) -> list[Scenario]:
    turns = itertools.islice(_turns(seed, aim), batch * _BATCH, (batch + 1) * _BATCH)
    dice = random.Random(f"{seed}/{batch}")
    return [drawn(model, theme, dice.randrange(1, 2**31 - 1), stop) for model, theme in turns]


def draw_for(seed: int, batch: int, stop: threading.Event, aim: Aim) -> list[Scenario]:
    return draw(seed, batch, stop, aim)


def drawn(model: Model, theme: str, seed: int, stop: threading.Event | None) -> Scenario:
    walk = f"Phrases!Walk(Start, Moves, After, Themes!{theme}, {seed})"
    instances = "Phrases == INSTANCE Phrases\nThemes == INSTANCE RecoveryThemes\n"
    moves = _asked(model.contract, walk, instances, stop)
    return scenario_of(model, theme, [Step(**move) for move in moves])


def _turns(seed: int, aim: Aim | None) -> Iterator[tuple[Model, str]]:
    """In each round the themes that aim at the patch come three times, and then the others."""
    usable = [model for model in models().values() if not aim or model.since <= aim.major]
    changed = [f"{PurePath(file).name}:{name}" for file, name in (aim.changed if aim else ())]
    themes = [(model, theme) for model in usable for theme in model.themes]
    random.Random(seed).shuffle(themes)
    themes.sort(key=lambda pair: list(pair[0].themes).index(pair[1]))  # Each model comes early.
    near = [pair for pair in themes if any(fnmatch.filter(changed, each) for each in pair[0].aims)]
    return itertools.cycle(near * 3 + [pair for pair in themes if pair not in near])


def allowed(schedule: Scenario, steps: Sequence[Step], stop: threading.Event | None) -> list[int]:
    """The indexes of the steps that remain if each that the model does not allow is left out."""
    moves = format_value([{"op": step.op, **step.own} for step in steps])
    places = _asked(schedule.contract, f"Allowed(Start, Moves, After, {moves})", "", stop)
    return [place - 1 for place in places]


def simpler(schedule: Scenario, fault: Fault, stop: threading.Event) -> Iterator[Scenario]:
    """Without a stretch of steps, the longest and the latest first, and without what needs them."""
    steps, length = schedule.steps, schedule.size
    while length > 1:
        length = (length + 1) // 2
        for end in range(len(steps), 0, -length):
            rest = steps[: max(0, end - length)] + steps[end:]
            if kept := [rest[index] for index in allowed(schedule, rest, stop)]:
                yield schedule.model_copy(update={"steps": kept})


def _asked(contract: str, expression: str, instances: str, stop: threading.Event | None) -> Value:
    definitions = (
        f"{instances}VARIABLE isTold\nToldInit == isTold = PrintT(ToString({expression}))\n"
        "ToldNext == UNCHANGED isTold"
    )
    [answer] = recall(
        "Told",
        "INIT ToldInit NEXT ToldNext",
        purpose=f"make a schedule of {contract}",
        generated=module_text("Told", contract, definitions),
        stop=stop,
    )
    return answer
