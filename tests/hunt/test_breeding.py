"""Which schedules get offspring, on an area of numbers."""

import random
import threading
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from pgtla.hunt import review, schedule_runner
from pgtla.hunt.breeding import Population, with_offspring
from pgtla.hunt.review_result import Request
from pgtla.patches.evidence import Evidence, Observed
from pgtla.postgres.installs import Install
from pgtla.postgres.source.footprints import Branch, Watchlist

BREEDER = SimpleNamespace(
    cost=lambda number: 10,
    offspring=lambda parents, dice, stop: [each + dice.randint(-3, 3) for each in parents],
)
DRAWN = [*range(0, 1200, 10)]


def run(footprint, seed=0):
    population, ran = Population(), []
    for entry in with_offspring(DRAWN, BREEDER, population, random.Random(seed), threading.Event()):
        population.add(entry, footprint(entry.schedule))
        ran.append(entry)
    assert [each.schedule for each in ran if not each.is_bred] == DRAWN
    return [each.schedule for each in ran if each.is_bred]


def ladder(number):
    """Each rung is a branch inside the last one. Chance takes only the first."""
    return {Branch("", rung, 0): 1.0 for rung in range(number - 49) if number < 58}


def test_offspring_climb_to_a_branch_that_no_drawn_schedule_takes():
    bred = run(ladder)
    assert 57 in bred and len(bred) <= 2 * len(DRAWN) + 10
    assert bred == run(ladder) != run(ladder, seed=1)


def test_nearer_branch_gets_more_offspring():
    bred = run(lambda n: {Branch("", n // 25, 0): 0.1 if n < 25 else 1.0} if 0 <= n < 50 else {})
    assert sum(n >= 25 for n in bred) > 2 * sum(n < 25 for n in bred) > 0


def test_no_offspring_if_no_schedule_or_every_one_comes_near():
    assert run(lambda number: {}) == run(lambda number: {Branch("", 0, 0): 1.0}) == []


class Numbered(NamedTuple):
    batch: tuple[str, int]
    number: int
    features = frozenset()


def test_a_seed_gives_the_same_variations_however_the_batches_take_turns(monkeypatch):
    """These servers' footprints depend on how many schedules they have run."""

    def runner(box):
        def run(schedule):
            histories[box.folder].append(schedule.number)
            ran[box.install.version, schedule.batch].append(schedule.number)
            return []

        return run

    def footprints(box, watchlist):
        history = histories[box.folder]
        return SimpleNamespace(take=lambda: ladder(sum(history[-1:]) + len(history) % 3))

    def offspring(parents, dice, stop):
        return [each._replace(number=each.number + dice.randint(-3, 3)) for each in parents]

    def area(name):
        def draw(seed, batch, stop, aim):
            return [Numbered((name, batch), n) for n in DRAWN[:30]]

        parts = {"hunter": lambda: hunter, "breeder": lambda: breeder, "disturber": lambda: None}
        return SimpleNamespace(company=1, draw=draw, **parts)

    hunter = SimpleNamespace(HANG_SECONDS=60, PREFERS_MEMORY=False, runner=runner, scenario=str)
    breeder = SimpleNamespace(cost=BREEDER.cost, offspring=offspring)
    areas = {name: area(name) for name in ("one", "other")}
    instruments = Watchlist({}, {}), Watchlist({}, {}), Evidence(Observed(), Observed())
    monkeypatch.setattr("pgtla.areas.server_areas", lambda: areas)
    monkeypatch.setattr(review, "_instruments", lambda request, say: instruments)
    monkeypatch.setattr(review, "_TURN", 0)
    monkeypatch.setattr(schedule_runner, "Footprints", footprints)
    installs = [Install(name, *[Path("/")] * 4) for name in ("patched", "base")]
    reviews = []
    for jobs in (1, 2):
        histories, ran = defaultdict(list), defaultdict(list)
        review.review(Request(*installs, dict.fromkeys(areas, 1), 60, batches=4, jobs=jobs), print)
        reviews.append(ran)
    assert reviews[0] == reviews[1]
    assert len(ran) == 16 and all(len(each) > 30 for each in ran.values())
