"""Disturbing the patched server in the changed functions, and the base alike if that goes wrong."""

import errno
import os
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pgtla.hunt.interface import (
    CannotForceError,
    Disturbance,
    DisturbanceKind,
    Disturber,
    Fault,
    Passage,
    Schedule,
)
from pgtla.hunt.schedule_runner import FAILURE, ScheduleRunner
from pgtla.postgres.holds import FAILURES, Point
from pgtla.postgres.source.footprints import Branch, Line
from pgtla.postgres.symbols import Body, bodies

_OVERDRAFT = 10  # seconds, for schedules that reach new code
_PER_SURVEY = 6
_FAR = 0.1  # Any line of a changed function counts so much, against the nearest that was passed.
_WEIGHTS: dict[DisturbanceKind, float] = {
    "hold": 8,
    "failure": 8,
    "crash": 1,
    "power loss": 1,
    "cancel": 1,
    "terminate": 1,
}
_REPEATS = 3  # on the patched server, all of which must be wrong again
_NEAREST = 3  # places of the base, at which it must be right twice, in every respect


class Side(NamedTuple):
    """A server, and how near each line of its changed functions is to a change."""

    runner: ScheduleRunner
    nearness: Mapping[Line, float]

    @property
    def functions(self) -> dict[str, Body]:
        """The changed ones."""
        known = bodies(self.runner.install.program("postgres"))
        return {
            name: body
            for name, body in known.items()
            if any((body.file, line) in self.nearness for line in body.starts)
        }


class UnmatchedError(Exception):
    """The patched server fails steadily where it is disturbed, and the base has no such place."""


class Disturbing:
    """For one thread's servers."""

    def __init__(self, area: Disturber[Any], patched: Side, base: Side) -> None:
        self._area, self._patched, self._base = area, patched.runner, base.runner
        self._nearness = patched.nearness
        self._functions, self._base_functions = patched.functions, base.functions
        self._tries: Counter[tuple[Disturbance, str]] = Counter()  # by operation too
        self._blocks: set[int] = set()
        self._credit = 0.0  # seconds

    def trials(
        self, passed: Schedule, seconds: float, footprint: Mapping[Branch, float], seed: str
    ) -> Iterator[tuple[Schedule, Sequence[Fault]]]:
        """Runs variations of a schedule that took so long, if its turn has come or it is novel."""
        blocks = {branch.block for branch in footprint}
        self._credit += self._area.share(passed) * seconds
        least = 0 if blocks <= self._blocks else -_OVERDRAFT
        if not (blocks and self._functions) or self._credit < least:
            return
        self._blocks |= blocks
        start, dice = time.monotonic(), random.Random(seed)
        plain = self._area.surveyed(passed, ())
        if faults := _faults(self._patched, self._area.surveyed(passed, list(self._functions))):
            yield plain, faults
        elif passages := self._patched.passages:
            for _ in range(_PER_SURVEY):
                kind, passage = self._choice(plain, passages, dice)
                schedule = self._area.disturbed(plain, passage, kind, passages, dice)
                if (faults := _faults(self._patched, schedule)) is not None:
                    yield schedule, faults
        self._credit -= time.monotonic() - start

    def disturbance(self, schedule: Schedule) -> Disturbance | None:
        found = self._area.disturbance(schedule)
        return found and self._named(found[0], found[1].point)

    def _named(self, kind: DisturbanceKind, point: Point) -> Disturbance:
        function = str(point.within)
        call = f"{point.before} fails with {point.fails}" if point.fails else ""
        return Disturbance(kind, self._functions[function].file, function, point.line or 0, call)

    def _choice(
        self, schedule: Schedule, passages: Sequence[Passage], dice: random.Random
    ) -> tuple[DisturbanceKind, Passage]:
        """Mostly what is near a change and has seldom been tried."""
        shuffled = dice.sample(passages, len(passages))  # Of those that are alike, one is enough.
        passages = list({(each.operation, _place(each.point)): each for each in shuffled}.values())
        crowds = Counter(_place(each.point) for each in passages)  # They share its weight.
        promise: dict[DisturbanceKind, dict[Passage, float]] = defaultdict(dict)
        lines = ((self._functions[str(p.within)].file, p.line or 0) for *_, p in passages)
        nearest = max(self._nearness.get(line, 0) for line in lines) or 1
        for passage in passages:
            crowd = crowds[_place(passage.point)]
            for kind in self._area.kinds(schedule, passage):
                named = self._named(kind, passage.point)
                nearness = max(self._nearness.get((named.file, named.line), 0) / nearest, _FAR)
                # What comes of a hold depends most on the other steps, so it wears out slowly.
                wear = (1 + self._tries[named, passage.operation]) ** (1 if kind == "hold" else 2)
                promise[kind][passage] = (nearness if named.line else 1) / wear / crowd
        weights = [_WEIGHTS[kind] * max(each.values()) for kind, each in promise.items()]
        [kind] = dice.choices(list(promise), weights)
        [passage] = dice.choices(list(promise[kind]), list(promise[kind].values()))
        self._tries[self._named(kind, passage.point), passage.operation] += 1
        nth = dice.choice([1, dice.randint(1, passage.point.nth)])
        return kind, passage._replace(point=passage.point.model_copy(update={"nth": nth}))

    def is_introduced(
        self, schedule: Schedule, fault: Fault, check: Callable[[], object], is_thorough: bool
    ) -> bool:
        """Whether the patch is to blame. `check` is called before each run, and may raise.

        No line of the base need be the very same place, and stock has windows of its own. So the
        base must not show the fault wherever in the changed functions that operation is disturbed.
        """

        def run(runner: ScheduleRunner, variation: Schedule) -> Sequence[Fault] | None:
            check()
            return _faults(runner, variation)

        def shows(faults: Sequence[Fault] | None) -> bool:
            return fault.kind in {each.kind for each in faults or ()}

        alike = self._counterparts(schedule)
        right = 0
        for variation in alike[:_NEAREST] * (1 + is_thorough):
            if of_base := run(self._base, variation):
                return False
            right += of_base is not None
        for _ in range(_REPEATS if is_thorough else 1):
            if is_thorough:
                self._patched.start_afresh()
            if not shows(run(self._patched, schedule)):
                return False
        for variation in alike[_NEAREST:] if is_thorough else ():
            if shows(of_base := run(self._base, variation)):
                return False
            right += of_base == []
        if not right:
            raise UnmatchedError
        return True

    def _counterparts(self, schedule: Schedule) -> list[Schedule]:
        """The same disturbance at each place that the base passes, the likeliest match first."""
        if not (found := self._area.disturbance(schedule)):
            return [schedule] * _NEAREST
        number, _, point = found[1]

        def places(runner: ScheduleRunner, functions: Mapping[str, Body]) -> list[Point]:
            _faults(runner, self._area.surveyed(schedule, list(functions)))
            own = (each.point for each in runner.passages if each.number == number)
            return [each for each in own if bool(each.fails) == bool(point.fails)]

        ours = [_place(each) for each in places(self._patched, self._functions)]
        theirs = places(self._base, self._base_functions)
        rank = ours.index(_place(point)) if _place(point) in ours else 0
        from_the_end = rank + len(theirs) - len(ours)

        def distance(index: int) -> tuple[bool, int]:
            is_other = (theirs[index].within, theirs[index].before) != (point.within, point.before)
            return is_other, min(abs(index - rank), abs(index - from_the_end))

        ordered = [theirs[index] for index in sorted(range(len(theirs)), key=distance)]
        passes = [(each, min(each.nth, point.nth)) for each in ordered]
        if point.fails:  # The patch may have added or removed one of the calls.
            nths = range(1, 2 * point.nth + 2)
            passes += [(each, nth) for each in ordered for nth in nths if nth <= each.nth]
        points = (each.model_copy(update={"nth": nth}) for each, nth in dict.fromkeys(passes))
        return [self._area.moved(schedule, each) for each in points]


def _place(point: Point) -> object:
    return point.within, point.line, point.before


def _is_mishap(fault: Fault) -> bool:
    """A client has lost its session, or the failed call has made an error's cleanup panic."""
    errors = (os.strerror(getattr(errno, name)) for name in FAILURES.values())
    is_panic = fault.actual.startswith("PANIC") and fault.actual.endswith(tuple(errors))
    return fault.kind == FAILURE or is_panic


def _faults(runner: ScheduleRunner, schedule: Schedule) -> Sequence[Fault] | None:
    """None if no process came to the place, or if the run was cut short without a fault."""
    with suppress(CannotForceError):
        faults = list(runner.run(schedule))
        return None if any(map(_is_mishap, faults)) else faults
    return None
