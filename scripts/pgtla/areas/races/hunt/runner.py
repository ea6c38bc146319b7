"""Forces schedules on one sandbox's servers, and has the contract judge them."""

from dataclasses import replace

from pgtla.areas.races.contract import judge
from pgtla.areas.races.formats import END, HoldPoint, Scenario
from pgtla.areas.races.hunt.run import Run
from pgtla.areas.races.hunt.servers import Servers
from pgtla.areas.races.hunt.tap import tap_test
from pgtla.hunt.interface import CannotForceError, Fault, Passage
from pgtla.postgres.clusters import Sandbox
from pgtla.postgres.holds import Holds


class Runner:
    def __init__(self, box: Sandbox) -> None:
        self._box, self._holds = box, Holds(box)
        self._servers: Servers | None = None
        self.passages: list[Passage] = []

    def __call__(self, schedule: Scenario) -> list[Fault]:
        """A fault is one whatever was missed. But without one, a missed hold point is no pass."""
        run = self.force(schedule)
        faults = judge(schedule.contract, run.calls)
        if (faults or run.missed) and self._servers:
            self._servers.is_spoilt = True  # A second try must not depend on what they have run.
        if run.missed and not faults:
            raise CannotForceError(run.missed[0])
        major = self._box.install.major
        return [replace(fault, tap_test=tap_test(run, fault, major)) for fault in faults]

    def force(self, schedule: Scenario) -> Run:
        self.passages = []
        if self._box.install.major < schedule.since:
            raise CannotForceError(f"the schedule needs PostgreSQL {schedule.since} or later")
        names = [step.to for step in schedule.steps if step.to != END]
        points = {name: self._point(name, schedule.points[name]) for name in names}
        if self._servers and not self._servers.fit(schedule):
            self._servers.discard()
            self._servers = None
        self._servers = self._servers or Servers(self._box, schedule)
        run = Run(schedule.finished(), points, self._servers, self._holds)
        self.passages = run.passages
        run.take_steps()
        return run

    def _point(self, name: str, choices: list[HoldPoint]) -> HoldPoint:
        if point := next(filter(self._holds.has, choices), None):
            return point
        places = " or ".join(f"{each}; {each.hint}".removesuffix("; ") for each in choices)
        raise CannotForceError(f'the server has no symbols for "{name}", which is {places}')
