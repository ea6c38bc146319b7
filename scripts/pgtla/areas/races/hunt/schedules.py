"""Schedules from the specs' behaviours: a counterexample, or random walks. And simpler ones."""

import functools
import random
import threading
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import pydantic

from pgtla.areas.races.formats import END, Draw, Scenario, Stage, Step, System, systems
from pgtla.claims.schema import Reproducing
from pgtla.engines.tlc.evaluate import evaluate, module_text
from pgtla.hunt.interface import Aim, CannotForceError, Fault
from pgtla.paths import library_folders, project_root
from pgtla.tables import first_problem
from pgtla.tla.configs import Config, read_config
from pgtla.tla.counterexamples import Counterexample
from pgtla.tla.library import Library
from pgtla.tla.values import Value, in_order

# In a batch. One that is aimed at a patch is short, so that each system soon has its turn.
_WALKS, _AIMED_WALKS = 30, 5


def from_counterexample(counterexample: Counterexample, how: Reproducing) -> list[Scenario]:
    for system in systems().values():
        if counterexample.module in system.modules:
            own = (state["step"] for state in counterexample.states[1:])
            return [_schedule(system, _translated(system, counterexample) or own)]
    raise CannotForceError(f"no file of traces/races has the steps of {counterexample.module}")


def unseen(counterexample: Counterexample) -> str | None:
    """Only a claim can tell."""
    return None


def draw(seed: int, batch: int, stop: threading.Event) -> list[Scenario]:
    return _drawn(*_turn(seed, batch, None), seed, batch, stop, _WALKS)


def draw_for(seed: int, batch: int, stop: threading.Event, aim: Aim) -> list[Scenario]:
    count = _AIMED_WALKS if aim.changed else _WALKS
    return _drawn(*_turn(seed, batch, aim), seed, batch, stop, count)


def _drawn(
    system: System, chosen: Draw, seed: int, batch: int, stop: threading.Event, count: int
) -> list[Scenario]:
    walks = _walks(chosen, random.Random(f"{seed}/{batch}").randrange(2**31), stop, count)
    drawn = (_schedule(system, walk) for walk in dict.fromkeys(walks))
    return [each.model_copy(update={"hasty": True}) for each in drawn]


def _turn(seed: int, batch: int, aim: Aim | None) -> tuple[System, Draw]:
    """Three batches in five go to the specs that mirror a changed function, one to those that
    mirror another in its file, and one to any. Within each kind they take turns."""
    usable = [each for each in systems().values() if not aim or each.since <= aim.major]
    draws = [(system, each) for system in usable for each in system.draw]
    random.Random(seed).shuffle(draws)
    changed = set(aim.changed if aim else ())
    files = {file for file, _ in changed}
    near = [each for each in draws if files & {file for file, _ in _mirrored(each[1].module)}]
    exact = [each for each in near if changed & _mirrored(each[1].module)]
    suited = [each for each in draws if {PurePath(file).name for file in files} & {*each[1].files}]
    exact = suited + exact
    kinds = [exact or near or draws] * 3 + [near or draws, draws]
    rounds, place = divmod(batch, len(kinds))
    kind = kinds[place]
    return kind[(rounds * kinds.count(kind) + kinds[:place].count(kind)) % len(kind)]


@functools.cache
def _mirrored(root: str) -> set[tuple[str, str]]:
    modules = Library(library_folders()).with_imports([root])
    return {(mark.file, mark.function) for module in modules for mark in module.marks}


def simpler(schedule: Scenario, fault: Fault, stop: threading.Event) -> Iterator[Scenario]:
    """Without a process, an operation, or one stop on an operation's way."""
    steps, operations = schedule.steps, schedule.by_operation()
    processes = dict.fromkeys(step.who for step in steps)
    parts = [[index for index, step in enumerate(steps) if step.who == who] for who in processes]
    for part in [*parts, *reversed(operations)]:
        if kept := [step for index, step in enumerate(steps) if index not in part]:
            yield schedule.with_steps(kept)
    for first, *later in operations:
        for index, following in zip([first, *later], later, strict=False):
            merged = steps[index].model_copy(update={"to": steps[following].to})
            kept = [*steps[:index], merged, *steps[index + 1 :]]
            yield schedule.with_steps(kept[:following] + kept[following + 1 :])


def _walks(chosen: Draw, seed: int, stop: threading.Event, count: int = _WALKS) -> list[Value]:
    _, config = read_config(project_root() / "models/races" / chosen.config)
    walk = f"VARIABLE walked\nWalk == INSTANCE RandomWalks WITH Depth <- {chosen.depth}\n"
    walk += f"WalkInit == Walk!Start(Init)\nWalkNext == Walk!Continue({chosen.next})"
    sections = {"INIT": ("WalkInit",), "NEXT": ("WalkNext",), "CHECK_DEADLOCK": ("FALSE",)}
    return evaluate(
        "Walked",
        Config(config.constants, config.overrides, sections).text,
        purpose=f"draw schedules from {chosen.config}",
        generated=module_text("Walked", chosen.module, walk),
        is_enough=bool,
        tlc_options=["-simulate", f"num={count}", "-depth", "1000", "-seed", str(seed)],
        stop=stop,
    )


def _translated(system: System, counterexample: Counterexample) -> list[Value]:
    translated = []
    for field, table in system.translation.items():
        for number, state in enumerate(counterexample.states):
            taken = {**state["step"], "violated": counterexample.violated}
            steps = table.get(taken[field], "its file in traces/races does not translate it")
            if isinstance(steps, str):
                raise CannotForceError(
                    f'no hold can force step {number}, "{taken[field]}": {steps}'
                )
            translated += [
                {key: text.format_map(taken) if type(text) is str else text for key, text in step}
                for step in steps
            ]
    return translated


def _schedule(system: System, behaviour: Iterable[Value]) -> Scenario:
    """A step that ends at no hold point is taken with its process's next one."""
    steps: list[Step] = []
    put_off: dict[str, dict[str, Value]] = {}
    try:
        for taken in (each for each in behaviour if each["op"]):
            fields = {name: _plain(value) for name, value in taken.items() if name != "says"}
            earlier = put_off.pop(fields["who"], {})
            if earlier.get("op") == fields["op"]:
                fields = fields | earlier | {"to": fields["to"]}
            if fields["to"] in system.unheld:
                put_off[fields["who"]] = fields
            else:
                steps.append(Step(**fields))
        steps += (Step(**fields | {"to": END}) for fields in put_off.values())
        stage = {name: getattr(system, name) for name in Stage.model_fields}
        whole = Scenario(area="races", steps=[*steps, *system.closing], **stage)
    except pydantic.ValidationError as error:
        raise CannotForceError(first_problem(error)) from error
    return whole.with_steps([*whole.with_steps(steps).finished().steps, *system.closing])


def _plain(value: Value) -> Value:
    if isinstance(value, frozenset | tuple):
        return list(map(_plain, value if isinstance(value, tuple) else in_order(value)))
    return str(value) if isinstance(value, str) else value
