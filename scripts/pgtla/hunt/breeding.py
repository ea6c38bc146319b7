"""A batch of schedules, and between them variations of those that came nearest to the patch.

Each batch learns by itself, from its own schedules in their order. A footprint also depends on
what the server has run before, so a review gives each batch new servers that run nothing else.
"""

import itertools
import math
import random
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pgtla.hunt.interface import Breeder, Schedule
from pgtla.postgres.source.footprints import Branch

_DRAWN_PER_ROUND = 6
_PARENTS_PER_ROUND = 10
_ROUNDS_OF_OFFSPRING = 3  # at most, between two of drawn schedules
_OFFSPRING_SHARE = 2  # Offspring cost at most so many times what the drawn schedules do.
_RIVALS = 2  # The cheapest of so many schedules that take a branch becomes a parent.


class Entry(NamedTuple):
    schedule: Schedule
    is_bred: bool
    number: int  # among those that were drawn, or those that were bred


class Population:
    """The schedules that have taken each branch near the patch."""

    def __init__(self) -> None:
        self._takers: dict[Branch, list[Schedule]] = defaultdict(list)
        self._nearness: dict[Branch, float] = {}
        self._drawn = 0
        self._by_chance: Counter[Branch] = Counter()  # how many of the takers were drawn

    def add(self, entry: Entry, footprint: Mapping[Branch, float]) -> None:
        self._nearness |= footprint
        for branch in footprint:
            self._takers[branch].append(entry.schedule)
        if not entry.is_bred:
            self._drawn += 1
            self._by_chance.update(footprint.keys())

    def parents(self, breeder: Breeder[Any], dice: random.Random) -> list[Schedule]:
        """Few or none if chance takes the branches anyway."""
        if not (branches := sorted(self._takers)):
            return []
        aims = dice.choices(branches, list(map(self._promise, branches)), k=_PARENTS_PER_ROUND)
        rare = [aim for aim in aims if dice.random() * self._drawn > self._by_chance[aim]]
        return [min(dice.choices(self._takers[aim], k=_RIVALS), key=breeder.cost) for aim in rare]

    def _promise(self, branch: Branch) -> float:
        """Most for what is near the patch and what chance seldom reaches, until it is worn out."""
        tries = len(self._takers[branch])
        return self._nearness[branch] / (1 + self._by_chance[branch]) / math.sqrt(tries)


def with_offspring(
    drawn: Sequence[Schedule],
    breeder: Breeder[Any] | None,
    population: Population,
    dice: random.Random,
    stop: threading.Event,
) -> Iterator[Entry]:
    """The caller adds to `population` what has run without a fault, before it asks for more."""
    numbers, credit = itertools.count(), 0
    for number, schedule in enumerate(drawn):
        yield Entry(schedule, False, number)
        if not breeder:
            continue
        credit += _OFFSPRING_SHARE * breeder.cost(schedule)
        for _ in range(_ROUNDS_OF_OFFSPRING if (number + 1) % _DRAWN_PER_ROUND == 0 else 0):
            if credit > 0 and (parents := population.parents(breeder, dice)):
                for child in _thrifty_offspring(parents, breeder, dice, stop):
                    credit -= breeder.cost(child)
                    yield Entry(child, True, next(numbers))


def _thrifty_offspring(
    parents: Sequence[Schedule], breeder: Breeder[Any], dice: random.Random, stop: threading.Event
) -> list[Schedule]:
    """A child that is much dearer than its parent seldom runs."""
    pairs = zip(parents, breeder.offspring(parents, dice, stop), strict=True)
    cost = breeder.cost
    return [child for parent, child in pairs if dice.random() * cost(child) < 2 * cost(parent)]
