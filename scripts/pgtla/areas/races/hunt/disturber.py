"""Schedules in which one process is disturbed at any line. See `hunt.interface.Disturber`."""

import itertools
import random
from collections.abc import Iterator, Sequence

from pgtla.areas.races.formats import END, STOPS, HoldPoint, Operation, Process, Scenario, Step
from pgtla.hunt.interface import DisturbanceKind, Passage
from pgtla.postgres.holds import Point

_PLACE, _OWN = "the disturbance", "disturber"  # a hold point, and who takes the added steps
_HINT = "a line needs the same source, built with CFLAGS='-O0 -g1'"
_STEPS_THAT_PASS = (1, 2, 3, 5, 8)
_LAST_STEPS = 3  # They read back what has happened, so they wait for a process that is held.
_STOPS = {"crash": Operation(do="crash"), "power loss": Operation(do="power-loss")}
_OPERATIONS = {
    "checkpoint": Operation(sql=["CHECKPOINT"], holds="checkpointer"),
    "last restart": Operation(do="restart"),
}


def share(schedule: Scenario) -> float:
    """Under this contract a schedule tells little until it is disturbed."""
    return 8 if schedule.contract == "SurvivalContract" else 2


def surveyed(schedule: Scenario, functions: Sequence[str]) -> Scenario:
    firsts = (schedule.steps[operation[0]] for operation in schedule.by_operation())
    changes = {
        "steps": [step.model_copy(update={"to": END}) for step in firsts],
        "settings": schedule.settings | {"fsync": "on"},
        "survey": list(functions),
    }
    return schedule.model_copy(update=changes)


def kinds(schedule: Scenario, passage: Passage) -> Sequence[DisturbanceKind]:
    """To any other process than a backend, the signals mean something else."""
    if passage.point.fails:
        return ["failure"]
    stops = {each.do for each in schedule.operations.values()}
    may_crash = "crash" in stops or "power-loss" not in stops  # Else the contract knows no crash.
    found: list[DisturbanceKind] = ["hold", "power loss"]
    if may_crash:
        found.append("crash")
    if not schedule.operations[passage.operation].holds:
        found += ["cancel", "terminate"]
    return found


def disturbed(
    schedule: Scenario,
    passage: Passage,
    kind: DisturbanceKind,
    others: Sequence[Passage],
    dice: random.Random,
) -> Scenario:
    earlier, (step, *later) = schedule.steps[: passage.number], schedule.steps[passage.number :]
    server = schedule.process(step.who).server
    operations = _OPERATIONS | schedule.operations
    checkpoint, restart = (Step(who=_OWN, op=op) for op in ("checkpoint", "last restart"))
    spare = [checkpoint] * (operations[step.op].holds != "checkpointer")
    if spare and "switch" in operations and dice.random() < 0.7:  # It can then remove WAL.
        spare.insert(0, Step(who=_OWN, op="switch"))
    extra = dice.choice([spare, []])
    if kind == "hold":
        alike = {each.number for each in others if _is_same_place(each.point, passage.point)}
        following = _passing(schedule, passage.number, alike, spare, dice)
    elif kind in _STOPS:
        own = [op for op, each in operations.items() if each.do == _STOPS[kind].do]
        stop = dice.choice([op for op in own if not operations[op].settings] or ["crash"])
        if stop not in own:
            operations[stop] = _STOPS[kind]
        following = [*extra, Step(who=_OWN, op=stop), step, *later]
        following += [checkpoint, restart]
    else:
        following = [_ending(step), step, *extra, *later, checkpoint, restart]
    changes = {
        "steps": [*earlier, _held(step), *following],
        "processes": schedule.processes | {_OWN: Process(server=server)},
        "operations": operations,
        "points": {_PLACE: [HoldPoint(**dict(passage.point), disturbance=kind, hint=_HINT)]},
        "survey": [],
    }
    return schedule.model_copy(update=changes)


def disturbance(schedule: Scenario) -> tuple[DisturbanceKind, Passage] | None:
    for number, (first, *_) in enumerate(schedule.by_operation()):
        step = schedule.steps[first]
        if step.to != END and (point := schedule.points[step.to][0]).disturbance:
            return point.disturbance, Passage(number, step.op, point)
    return None


def moved(schedule: Scenario, point: Point) -> Scenario:
    [old] = schedule.points[_PLACE]
    points = {_PLACE: [HoldPoint(**dict(point), disturbance=old.disturbance)]}
    return schedule.model_copy(update={"points": points})


def _passing(
    schedule: Scenario, number: int, alike: set[int], spare: list[Step], dice: random.Random
) -> list[Step]:
    """What follows a hold: other processes' next steps, of which one may be held there too."""
    steps, own = schedule.steps, schedule.steps[number]
    until_stop = _until_stop(schedule, range(number + 1, len(steps) - _LAST_STEPS))
    others = [i for i in until_stop if steps[i].who != own.who]
    passing = others[: dice.choice(_STEPS_THAT_PASS)]
    twins = [i for i in others[: max(_STEPS_THAT_PASS)] if i in alike]
    if twins and not schedule.operations[own.op].holds and dice.random() < 0.5:
        *between, twin = passing = others[: others.index(twins[0]) + 1]
        endings = dice.sample([_ending(own), _ending(steps[twin])], 2)
        meanwhile = [*(steps[i] for i in between), _held(steps[twin]), *endings]
    else:
        meanwhile = [steps[i] for i in passing]
        extra = dice.choice([spare, spare, []]) if passing else spare
        place = dice.randint(0, len(meanwhile))
        meanwhile = [*meanwhile[:place], *extra, *meanwhile[place:], _ending(own)]
    return [*meanwhile, *(steps[i] for i in range(number + 1, len(steps)) if i not in passing)]


def _until_stop(schedule: Scenario, indexes: range) -> Iterator[int]:
    steps, operations = schedule.steps, schedule.operations
    return itertools.takewhile(lambda i: operations[steps[i].op].do not in STOPS, indexes)


def _is_same_place(one: Point, other: Point) -> bool:
    return (one.within, one.line) == (other.within, other.line) and one.nth >= other.nth


def _held(step: Step) -> Step:
    return step.model_copy(update={"to": _PLACE})


def _ending(step: Step) -> Step:
    return Step(who=step.who, op=step.op)
